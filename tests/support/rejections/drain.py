from dataclasses import replace

from judging import Rejection, change, drop, find

from stepstorm.harness.model.calls import Call, Cut, Options
from stepstorm.harness.model.graph import Ask, Drain, Fail, Graph, Nest, Node, Sleep
from stepstorm.harness.model.history import Began, CallEnded, Ended, Snapshot
from stepstorm.harness.model.policies import Retry
from stepstorm.harness.model.scenario import Scenario, Store

REQUEST = Drain(reason="deploy", times=1)


def two_steps(*steps, pause=False, **policies):
    a = Node(name="a", steps=steps, next=("b",), **policies)
    return Graph(nodes=(a, Node(name="b", pause_before=pause)), entry=("a",))


def scenario(graph, cut=None, **options):
    calls = (Call(cut=cut),)
    return Scenario(graph=graph, calls=calls, store=Store(), heal=True, options=Options(**options))


def ends(how, **fields):
    return change(CallEnded, {"how": how, **fields})


def as_one_call(events):
    """Erase the end of the drained call, so that the resumed work seems to belong to it."""
    first = next(index for index, event in enumerate(events) if isinstance(event, CallEnded))
    return [*events[:first], *events[first + 3 :]]


def b_starts_before_the_drain_ends(events):
    began, end = events[find(events, Began, label="b")], find(events, CallEnded)
    early = replace(began, at=events[end].at)
    return [*events[:end], early, *(event for event in events[end:] if event is not began)]


DRAINED = scenario(two_steps(REQUEST, Sleep(ms=100)))
LAST = scenario(Graph(nodes=(Node(name="a", steps=(REQUEST,)),), entry=("a",)))
EARLY = scenario(two_steps(), Cut(kind="drain"))
BELOW = scenario(two_steps(Nest(graph=two_steps(REQUEST))))
TWO_REASONS = scenario(two_steps(REQUEST, Drain(reason="outage", times=1)))
DRAINS = ends("drained", reason="deploy", error=None, questions=())

CASES = [
    Rejection("drain.running-node", "cut-short", DRAINED, (change(Ended, {"how": "cancelled"}),)),
    Rejection(
        "drain.retrying",
        "retry",
        scenario(two_steps(REQUEST, Fail(times=1), retry=Retry())),
        (drop(Began, nth=1),),
    ),
    Rejection("drain.retrying", "error-hidden", scenario(two_steps(REQUEST, Fail())), (DRAINS,)),
    Rejection("drain.last-step", "drained", LAST, (DRAINS,)),
    Rejection("drain.last-step", "flag", LAST, (ends("returned", drain_requested=False),)),
    Rejection("drain.more-steps", "ran-on", DRAINED, (as_one_call,)),
    Rejection("drain.more-steps", "returned", DRAINED, (ends("returned"),)),
    Rejection("drain.more-steps", "reason", DRAINED, (ends("drained", reason="other"),)),
    Rejection("drain.more-steps", "unsaved", DRAINED, (change(Snapshot, {"values": {}}),)),
    Rejection("drain.more-steps", "no-resume", DRAINED, (drop(Began, label="b"),)),
    Rejection("drain.subgraph", "parent-ran-on", BELOW, (ends("returned"),)),
    Rejection("drain.subgraph", "parent-ran-on", BELOW, (b_starts_before_the_drain_ends,)),
    Rejection("drain.subgraph", "as-failure", BELOW, (as_one_call,)),
    Rejection("drain.runtime", "reason", DRAINED, (change(Ended, {"drain_reason": None}),)),
    Rejection("drain.early", "ran", EARLY, (as_one_call,)),
    Rejection("drain.early", "input-lost", EARLY, (change(Snapshot, {"next": ()}),)),
    Rejection("drain.early", "reason", EARLY, (ends("drained", reason="other"),)),
    Rejection("drain.early", "reason", TWO_REASONS, (DRAINS,)),
    Rejection("drain.priority", "interrupt", scenario(two_steps(REQUEST, Ask())), (DRAINS,)),
    Rejection(
        "drain.priority", "limit", scenario(two_steps(REQUEST), recursion_limit=1), (DRAINS,)
    ),
    Rejection(
        "drain.breakpoint", "skipped", scenario(two_steps(REQUEST, pause=True)), played=DRAINED
    ),
]
