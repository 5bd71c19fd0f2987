"""Two runs of one graph that must end alike."""

from collections.abc import Iterator
from itertools import pairwise

from ...harness.model.calls import Options
from ...harness.model.clause import EVERY_SUITE, Check, Clause, expect
from ...harness.model.history import token_label
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ..shared.checks.callers import has_rival_commands, tampered_threads
from .provenance import went_astray

_NEUTRAL_OPTIONS = (
    "nested",
    "sync_calls",
    "max_concurrency",
    "stream",
    "stream_subgraphs",
    "durability",
    "compile_twice",
)


def _final_labels(trace: Trace) -> list[str] | None:
    """The final log without invocation numbers, if every turn ran to its end."""
    if not trace.calls or not trace.calls[-1].finished or tampered_threads(trace):
        return None
    for previous, call in pairwise(trace.calls):
        abandons = call.spec and call.spec.action == "start" and not previous.finished
        if abandons or (call.began.action != "start" and call.began.writes):
            return None
    last = trace.calls[-1]
    values = last.root.value
    if values is None and last.after:
        values = last.after.values
    return None if values is None else [token_label(token) for token in values.get("log", ())]


def _one_legal_outcome(one: Trace, other: Trace) -> bool:
    """A node that was handled once and succeeded another time may leave either mark."""
    attempts = (*one.attempts, *other.attempts)
    handled = {a.label.removesuffix(":handler") for a in attempts if a.began.role == "handler"}
    returned = {a.label for a in attempts if a.ended and a.ended.how in ("returned", "to-parent")}
    return not handled & returned and not has_rival_commands(one)


def _same_end(trace: Trace, profile: Profile, kind: str, how: str) -> Iterator[Check]:
    twin = trace.twin
    ours, theirs = _final_labels(trace), twin and _final_labels(twin)
    if twin is None or ours is None or theirs is None or not _one_legal_outcome(trace, twin):
        return
    if ours != theirs and went_astray(twin, profile):
        return
    yield expect(ours == theirs, kind, f"{theirs}, as {how}", f"{ours}", trace.calls[-1].ended)


def _differences(ours: Options, theirs: Options) -> list[str]:
    return [name for name in Options.model_fields if getattr(ours, name) != getattr(theirs, name)]


def options_are_neutral(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Stream mode, durability, a concurrency limit, sync or async calls, nesting the graph in
    another and compiling it twice never change the final state."""
    if twin := trace.scenario.twin:
        changed = _differences(trace.scenario.options, twin.options)
        if changed and all(name in _NEUTRAL_OPTIONS for name in changed):
            name = next(name for name in _NEUTRAL_OPTIONS if name in changed)
            how = f"with {name}={getattr(twin.options, name)!r}"
            yield from _same_end(trace, profile, name.replace("_", "-"), how)


def faults_leave_no_mark(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A run that is resumed to its end after crashes, aborts, drains or checkpointer failures has
    the final state of a run without them."""
    twin = trace.scenario.twin
    struck = any(cut.id is None for call in trace.calls for cut in call.struck)
    if twin and twin.calm and struck and twin.options == trace.scenario.options:
        yield from _same_end(trace, profile, "differs", "without outside faults")


CLAUSES = (
    Clause("options.same-outcome", EVERY_SUITE, "invariant", options_are_neutral),
    Clause("resume.fault-free-result", EVERY_SUITE, "invariant", faults_leave_no_mark),
)
