from judging import Rejection, change, drop

from stepstorm.harness.model import graph as g
from stepstorm.harness.model.calls import Options
from stepstorm.harness.model.history import Began, CallEnded
from stepstorm.harness.model.policies import Cache, Timeout
from stepstorm.harness.model.scenario import Scenario


def lone(*steps, **fields):
    return Scenario(graph=g.Graph(nodes=(g.Node(name="a", steps=steps, **fields),), entry=("a",)))


def draft_becomes(edit):
    return change(CallEnded, {"values": lambda values: values | {"draft": edit(values["draft"])}})


HUNG = lone(g.Hang(), timeout=Timeout(run_ms=250))
WRITES = lone(g.Signal(kind="write"), g.Signal(kind="write"))
CACHED_SENDS = Scenario(
    graph=g.Graph(
        nodes=(g.Node(name="w", cache=Cache()),),
        entry_router=g.Router(routes=(g.Route(sends=(g.Dispatch(node="w"),) * 2),)),
    ),
    options=Options(cache=True),
)
ROUTED = Scenario(graph=g.Graph(nodes=(g.Node(name="a"),), entry=("a",), entry_router=g.Router()))

CASES = [
    Rejection("route.entry", "skipped", ROUTED, (drop(Began, role="router"),)),
    Rejection("timeout.body-ran", "never-ran", HUNG, (drop(Began),)),
    Rejection("state.early-writes", "lost", WRITES, (draft_becomes(lambda draft: draft[1:]),)),
    Rejection("state.early-writes", "twice", WRITES, (draft_becomes(lambda draft: draft * 2),)),
    Rejection("cache.own-payload", "skipped", CACHED_SENDS, (drop(Began, nth=1, role="node"),)),
]
