"""A cache must tell one Send from another."""

from collections.abc import Iterator

from ...harness.model.clause import Check, Clause, expect
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ..shared.checks.supersteps import caching, sends_of


def own_payload(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A Send to a cached node runs if its payload is new: no other Send's result stands in.

    Only a first call that runs to its end is judged, because its cache starts empty.
    """
    if not (caching(trace) and trace.calls and trace.calls[0].finished):
        return
    call = trace.calls[0]
    started = {attempt.began.key for attempt in call.attempts}
    for task_run in call.root.task_runs:
        sender = task_run.last
        for sent in sends_of(sender) if sender.fate == "succeeded" else ():
            target = call.root.graph.node(sent.node)
            if target and (target.cache or call.root.graph.defaults.cache):
                expected = f"{sent.node} runs on the payload of {sent.key}"
                ran = sent.key in started
                yield expect(ran, "skipped", expected, "it did not", sender.stop, call.ended)


CLAUSES = (Clause("cache.own-payload", "corners", "invariant", own_payload),)
