"""Histories that break the clauses on the recursion limit and the node cache."""

from judging import Rejection, change, drop

from stepstorm.harness.model.calls import Call, Options
from stepstorm.harness.model.graph import Defaults, Fail, Graph, Handler, Node, Result, Route
from stepstorm.harness.model.history import Began, CallEnded
from stepstorm.harness.model.policies import Cache
from stepstorm.harness.model.scenario import Scenario, Store

from .state import UNCODED


def looping(supersteps, limit, misplaced=False, **scenario):
    loop = Node(name="a", result=Result(goto=(Route(to=("a",), laps=supersteps - 1),)))
    options = Options(recursion_limit=limit, misplace_limit=misplaced)
    return Scenario(graph=Graph(nodes=(loop,), entry=("a",)), options=options, **scenario)


def twice(policy, cache=True, same_input=True, **again):
    graph = Graph(nodes=(Node(name="a", cache=policy),), entry=("a",))
    calls = (Call(), Call(same_input=same_input, **again))
    return Scenario(graph=graph, calls=calls, options=Options(cache=cache))


RESUMED = looping(12, 2, calls=(Call(), Call(action="resume")), store=Store())
CACHED, UNCACHED = twice(Cache()), twice(None)
HANDLED = CACHED.model_copy(
    update={
        "graph": Graph(
            nodes=(Node(name="a", steps=(Fail(),), handler=Handler()),),
            entry=("a",),
            defaults=Defaults(cache=Cache()),
        )
    }
)
NOT_RUN_AGAIN = (drop(Began, nth=1),)

CASES = [
    Rejection("limit.default", "wrong-limit", looping(27, None), played=looping(27, 30)),
    Rejection("limit.boundary", "late", looping(5, 3), played=looping(5, 4)),
    Rejection("limit.boundary", "early", looping(5, 3), played=looping(5, 2)),
    Rejection("limit.boundary", "uncoded", looping(5, 3), (UNCODED,)),
    Rejection("limit.resume", "count", RESUMED, (drop(Began, nth=-1),)),
    Rejection("limit.placement", "obeyed", looping(4, 2, misplaced=True), played=looping(4, 2)),
    Rejection("limit.zero", "accepted", looping(2, 0), played=looping(2, 9)),
    Rejection("limit.step", "first", looping(2, 9), (change(Began, {"step": 0}),)),
    Rejection("limit.step", "gap", looping(2, 9), (change(Began, {"step": 3}, nth=1),)),
    Rejection("cache.both-ends", "missed", CACHED, played=UNCACHED),
    Rejection("cache.both-ends", "one-end", UNCACHED, played=CACHED),
    Rejection(
        "cache.both-ends",
        "update-lost",
        CACHED,
        (change(CallEnded, {"values": {"log": ["input#1"]}}, nth=1),),
    ),
    Rejection("cache.key", "other-input", twice(Cache(), same_input=False), NOT_RUN_AGAIN),
    Rejection("cache.key", "expired", twice(Cache(ttl_s=1), wait_ms=2000), NOT_RUN_AGAIN),
    Rejection(
        "cache.key", "context", twice(Cache(), context=True), played=twice(None, context=True)
    ),
    Rejection(
        "defaults.handler-cache",
        "reused",
        HANDLED,
        (change(CallEnded, {"values": {"log": ["input#1", "a:handler#3"]}}, nth=1),),
    ),
]
