"""Writes that a function makes in the middle of an attempt, ahead of the update that it returns."""

from collections.abc import Iterator

from ...harness.model.clause import Check, Clause, expect
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ..shared.checks.supersteps import result_of, starts_afresh, supersteps


def early_writes(trace: Trace, profile: Profile) -> Iterator[Check]:
    """What an attempt writes before it returns reaches the state once, if the attempt succeeds."""
    if trace.scenario.options.nested:
        return
    for step in supersteps(trace):
        call = step.scope_run.call
        writes = [s for w in step.writers for s in w.signals if s.kind == "write" and not s.missing]
        if not (writes and step.scope_run is call.root and call.finished and starts_afresh(call)):
            continue
        result = result_of(trace, call.root)
        if result is None or not result.shows("draft") or step.scope_run.graph.narrow_io:
            continue
        draft = list(result.values.get("draft") or ())
        for write in writes:
            count = draft.count(write.value)
            kind, expected = "twice" if count else "lost", f"draft holds {write.value} once"
            yield expect(count == 1, kind, expected, f"{draft}", write, result.event)


CLAUSES = (Clause("state.early-writes", "idle-timeout", "invariant", early_writes),)
