"""A turn begins at the graph's entry."""

from collections.abc import Iterator

from ...harness.model.clause import Check, Clause, expect
from ...harness.model.graph import START
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ..shared.checks.supersteps import caching, starts_afresh


def entry_router(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A router on START is asked where to begin: no run on a new thread finishes without it."""
    if trace.scenario.graph.entry_router is None or caching(trace):
        return
    for call in trace.calls:
        if call.finished and starts_afresh(call):
            asked = any(
                s.role == "router" and s.first.began.node == START for s in call.root.task_runs
            )
            expected, observed = "the entry router runs", "the run finished without it"
            yield expect(asked, "skipped", expected, observed, call.began, call.ended)


CLAUSES = (Clause("route.entry", "routing", "invariant", entry_router),)
