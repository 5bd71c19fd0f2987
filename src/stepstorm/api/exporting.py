"""`export`: a replay file in, a standalone script out."""

import sys
from collections.abc import Iterator
from pathlib import Path

from ..cli.terminal import Terminal
from ..harness.conformance.export import CannotExport, js_script, plan_for, python_script
from ..harness.conformance.trial import Runner
from ..harness.conformance.verdicts import evidence_of, summary_of
from ..harness.errors import UsageError, choose
from ..harness.model.profile import Profile
from ..harness.model.replay import Replay, TargetId
from ..harness.model.report import EXIT_CLEAN
from ..harness.redaction import SECRETS
from ..harness.reducers.replays import reducer_replay_in
from ..harness.report.files import maker_of, read_json, replay_in
from ..harness.sim import frozen_wall_clock
from ..harness.targets.builtin import TARGETS
from ..harness.targets.custom import COMMAND_PREFIX
from ..harness.targets.target import Target, TargetUnavailable
from ..properties import registry
from ..properties.profiles import PROFILES
from .gating import bad_file_as_usage
from .targets import opened

_JS = "langgraph-js"


def export(file: Path) -> int:
    script = script_for(file)
    try:
        # Source files are UTF-8 whatever the terminal is.
        sys.stdout.buffer.write(script.encode("utf-8"))
        sys.stdout.flush()
    except BrokenPipeError:
        Terminal().on_broken_pipe()
    return EXIT_CLEAN


def script_for(file: Path) -> str:
    with bad_file_as_usage():
        document = read_json(file)
        if maker_of(document) == "reducers":
            return _reducer_script(file, document)
        replay = replay_in(file, document)
    return _engine_script(file, SECRETS.document(replay))


def _reducer_script(file: Path, document: object) -> str:
    script = reducer_replay_in(file, document).counterexample
    if script is None:
        raise UsageError(f"{file} holds no input to export. Use `stepstorm replay` on it.")
    return f"{SECRETS.text(script)}\n"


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
        return write(plan_for(replay, registry.CLAUSES, profile, _witnesses()))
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
    with opened(replay.target.name) as target, frozen_wall_clock():
        trial = Runner(target, profile, registry.CLAUSES, echoes=True).examine(replay.scenario)
    found = trial.violation(replay.check or "", replay.kind)
    if found is None or trial.trace is None:
        raise CannotExport("it has no evidence, and its finding does not show when it is replayed")
    changes = {
        "target": TargetId(name=target.name, version=target.version),
        "kind": found.kind,
        "summary": summary_of(found),
        "evidence": evidence_of(target, found, trial.trace.history, trial.twin_history),
    }
    return replay.model_copy(update=changes)


def _witnesses() -> Iterator[Target]:
    """The reference engine and then, for a bug that it has itself, LangGraph."""
    for name in ("reference", "langgraph"):
        try:
            yield TARGETS[name].load()
        except TargetUnavailable:
            continue
