"""`export`: a replay file in, a standalone script out."""

import sys
from collections.abc import Iterator
from pathlib import Path

from ..harness.export import CannotExport, js_script, plan_for, python_script
from ..harness.model.replay import Evidence, Replay
from ..harness.model.report import EXIT_CLEAN
from ..harness.runner.files import BadReplayFile, load_replay
from ..harness.targets.builtin import TARGETS
from ..harness.targets.target import Target, TargetUnavailable
from ..properties import registry
from ..properties.profiles import PROFILES
from . import api
from .terminal import Terminal
from .usage import UsageError, choose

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
    try:
        replay = load_replay(file)
    except BadReplayFile as error:
        raise UsageError(str(error)) from None
    if replay.check is None:
        raise UsageError(
            f"{file} holds a harness error, not a finding. Give a file from .stepstorm/findings."
        )
    choose("clause", replay.check, {clause.id: clause for clause in registry.CLAUSES})
    profile = choose("profile", replay.profile, PROFILES)
    write = js_script if _JS in (replay.target.name, replay.profile) else python_script
    try:
        replay = replay if replay.evidence else _played_again(replay, file)
        return write(plan_for(replay, registry.CLAUSES, profile, _witnesses()))
    except CannotExport as error:
        raise UsageError(
            f"cannot export {file}: {error}. Report it with the output of `stepstorm replay`."
        ) from None


def _played_again(replay: Replay, file: Path) -> Replay:
    """A file that someone wrote or trimmed has no history, but its engine can make one."""
    if replay.target.name not in TARGETS:
        raise CannotExport(f"it has no evidence, and {replay.target.name!r} is no built-in target")
    report = api.replay(file)
    if not report.findings:
        raise CannotExport("it has no evidence, and its finding does not show when it is replayed")
    found = report.findings[0]
    evidence = Evidence.model_construct(events=found.events, history=found.history)
    seen = {"target": report.target, "kind": found.kind, "summary": found.summary}
    return replay.model_copy(update={"evidence": evidence, **seen})


def _witnesses() -> Iterator[Target]:
    """The reference engine and then, for a bug that it has itself, LangGraph."""
    for name in ("reference", "langgraph"):
        try:
            yield TARGETS[name].load()
        except TargetUnavailable:
            continue
