"""`export`: a replay file in, a standalone script out."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ..harness.conformance.export import (
    CannotExport,
    js_script,
    plainer_scenarios,
    python_script,
    reproduction_of,
    sighting_in,
)
from ..harness.conformance.runner import Runner
from ..harness.conformance.verdicts import evidence_of, summary_of
from ..harness.errors import UsageError, choose
from ..harness.model.bug import Catalogue
from ..harness.model.profile import Profile
from ..harness.model.replay import Replay, TargetId
from ..harness.model.scenario import Scenario
from ..harness.redaction import SECRETS
from ..harness.reducers.report import ReducerReplay
from ..harness.report.files import load_any_replay
from ..harness.sim import frozen_wall_clock
from ..harness.targets.builtin import TARGETS
from ..harness.targets.custom import COMMAND_PREFIX
from ..harness.targets.target import Target, TargetUnavailable
from ..properties import registry
from ..properties.bugs.catalogue import catalogue_for
from ..properties.profiles import PROFILES
from .targets import opened

_JS = "langgraph-js"


def script_for(file: Path) -> str:
    models: dict[str, type[Replay | ReducerReplay]] = {"run": Replay, "reducers": ReducerReplay}
    saved = load_any_replay(file, models)
    if isinstance(saved, Replay):
        return _engine_script(file, SECRETS.document(saved))
    if saved.counterexample is None:
        raise UsageError(f"{file} holds no input to export. Use `stepstorm replay` on it.")
    return f"{SECRETS.text(saved.counterexample)}\n"


def _engine_script(file: Path, replay: Replay) -> str:
    if replay.check is None:
        raise UsageError(
            f"{file} holds a harness error, not a finding. Give a file from .stepstorm/findings."
        )
    choose("clause", replay.check, {clause.id: clause for clause in registry.CLAUSES})
    profile = choose("profile", replay.profile, PROFILES)
    write = js_script if _is_js(replay) else python_script
    try:
        replay = replay if replay.evidence else _played_again(replay, profile)
        catalogue = catalogue_for(replay.target.name, replay.profile, version=replay.target.version)
        bug = catalogue.get(replay.bug or _bug_in(replay, profile, catalogue))
        plainest = _plainest(replay, profile, catalogue)
        repro = reproduction_of(plainest, registry.CLAUSES, profile, _correct_engines())
        return write(replace(repro, bug=bug.report(catalogue.engine) if bug else None))
    except CannotExport as error:
        raise UsageError(
            f"cannot export {file}: {error}. Report it with the output of `stepstorm replay`."
        ) from None


def _is_js(replay: Replay) -> bool:
    """Of an adapter program, only the profile that the user chose hints at the language."""
    is_program = (replay.target_option or "").startswith(COMMAND_PREFIX)
    return replay.target.name == _JS or (is_program and replay.profile == _JS)


def _played_again(replay: Replay, profile: Profile) -> Replay:
    """A file that someone wrote or trimmed has no history, but a built-in engine can make one."""
    if replay.target_option or replay.target.name not in TARGETS:
        raise CannotExport("it has no evidence, and its target is not built in")
    with opened(replay.target.name) as target:
        played = _played(replay, replay.scenario, target, profile)
    if played is None:
        raise CannotExport("it has no evidence, and its finding does not show when it is replayed")
    return played


def _bug_in(replay: Replay, profile: Profile, catalogue: Catalogue) -> str | None:
    sighting = sighting_in(replay, registry.CLAUSES, profile)
    return sighting and catalogue.match(*sighting)


def _plainest(replay: Replay, profile: Profile, catalogue: Catalogue) -> Replay:
    """Without async calls and state, as far as the very engine of the finding still has the bug.

    Nothing else can tell: a bug may be in an engine's async code alone.
    """
    is_fork = replay.target_option or (replay.evidence and replay.evidence.imports)
    if is_fork or replay.target.name != "langgraph":
        return replay
    try:
        target = TARGETS["langgraph"].load()
    except TargetUnavailable:
        return replay
    if target.version != replay.target.version:
        return replay
    bug = _bug_in(replay, profile, catalogue)
    for scenario in plainer_scenarios(replay.scenario):
        played = _played(replay, scenario, target, profile)
        if played and _bug_in(played, profile, catalogue) == bug:
            return played
    return replay


def _played(replay: Replay, scenario: Scenario, target: Target, profile: Profile) -> Replay | None:
    """The same finding in that scenario, if it shows."""
    with frozen_wall_clock():
        judged = Runner(target, profile, registry.CLAUSES, keep_symptoms=True).examine(scenario)
    found = judged.violation(replay.check or "", replay.kind)
    if found is None or judged.trace is None:
        return None
    changes = {
        "target": TargetId(name=target.name, version=target.version),
        "scenario": scenario,
        "kind": found.kind,
        "summary": summary_of(found),
        "evidence": evidence_of(target, found, judged.trace.history, judged.twin_history),
    }
    return replay.model_copy(update=changes)


def _correct_engines() -> Iterator[Target]:
    """The reference engine and then, for a bug that it has itself, LangGraph."""
    for name in ("reference", "langgraph"):
        try:
            yield TARGETS[name].load()
        except TargetUnavailable:
            continue
