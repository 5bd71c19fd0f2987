from judging import Rejection, change, drop

from stepstorm.harness.model.calls import Call, Options
from stepstorm.harness.model.graph import (
    Defaults,
    Fail,
    Graph,
    Handler,
    Nest,
    Node,
    Result,
    Route,
    Sleep,
)
from stepstorm.harness.model.history import Began, CallEnded, ErrorView, Received
from stepstorm.harness.model.policies import Retry, Timeout
from stepstorm.harness.model.scenario import Scenario

SHORT, LONG = Timeout(run_ms=450), Timeout(run_ms=5000)


def child(*steps, **fields):
    y = Node(name="y", steps=steps, **fields)
    return (Nest(graph=Graph(nodes=(Node(name="x", next=("y",)), y), entry=("x",))),)


def wrapping(steps, defaults=None, **policies):
    nodes = (Node(name="a", steps=steps, **policies), Node(name="z"))
    return Scenario(graph=Graph(nodes=nodes, entry=("a",), defaults=Defaults(**(defaults or {}))))


def two_writers(*keys):
    steps = child(result=Result(keys=keys, to_parent=True))
    nodes = (Node(name="a", steps=steps), Node(name="b", steps=steps))
    return Scenario(graph=Graph(nodes=nodes, entry=("a", "b")))


FAILING = child(Fail())
HANDLED = wrapping(FAILING, handler=Handler())
UPWARD = wrapping(child(result=Result(goto=(Route(to=("z",)),), to_parent=True)))
SUBGRAPH_RETURNS = change(Received, {"how": "returned", "error": None})
ECHOING = Scenario(
    graph=Graph(nodes=(Node(name="a"),), entry=("a",)),
    calls=(Call(keys=("echo",)),),
    options=Options(nested=True),
)

CASES = [
    Rejection("handler.subgraph", "skipped", HANDLED, played=wrapping(FAILING)),
    Rejection("handler.subgraph", "lost", HANDLED, (SUBGRAPH_RETURNS,)),
    Rejection("handler.subgraph", "node", HANDLED, (change(Began, {"failed_node": "y"}, nth=-1),)),
    Rejection(
        "handler.subgraph",
        "error",
        HANDLED,
        (change(Began, {"error": ErrorView(type="Wrapper")}, nth=-1),),
    ),
    Rejection(
        "retry.subgraph",
        "resumed",
        wrapping(child(Fail(times=1)), retry=Retry()),
        (drop(Began, nth=1, label="a|x"),),
    ),
    Rejection(
        "retry.subgraph",
        "resumed",
        wrapping(child(Fail(times=1)), retry=Retry()),
        (change(Began, {"seen": {"log": ["a|x#3"]}}, nth=1, label="a|x"),),
    ),
    Rejection(
        "defaults.subgraph",
        "retry",
        wrapping(FAILING, {"retry": Retry()}),
        played=wrapping(child(Fail(), retry=Retry())),
    ),
    Rejection(
        "defaults.subgraph",
        "handler",
        wrapping(FAILING, {"handler": Handler()}),
        (SUBGRAPH_RETURNS,),
    ),
    Rejection(
        "defaults.subgraph",
        "timeout",
        wrapping(child(Sleep(ms=900)), {"timeout": SHORT}, timeout=LONG),
        played=wrapping(child(Sleep(ms=900), timeout=SHORT)),
    ),
    Rejection("command.parent", "ignored", UPWARD, (SUBGRAPH_RETURNS,)),
    Rejection("command.parent", "route-lost", UPWARD, (drop(Began, label="z"),)),
    Rejection(
        "command.parent", "update-lost", UPWARD, (change(Began, {"seen": {"log": []}}, label="z"),)
    ),
    Rejection(
        "command.parent",
        "clash-ignored",
        two_writers("note"),
        (change(CallEnded, {"how": "returned", "error": None, "values": {"log": []}}),),
    ),
    Rejection(
        "subgraph.shared-reducer",
        "count",
        ECHOING,
        (change(CallEnded, {"values": lambda values: {"echo": values["echo"][:1]}}),),
    ),
]
