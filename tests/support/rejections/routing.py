"""Histories that break the clauses on routing, input and streams."""

from judging import Rejection, change, drop

from stepstorm.harness.model.calls import Call, Options
from stepstorm.harness.model.graph import (
    END,
    NOWHERE,
    Dispatch,
    Graph,
    Join,
    Node,
    Result,
    Route,
    Router,
    Signal,
    Sleep,
)
from stepstorm.harness.model.history import Began, CallEnded, Ended, ErrorView, Snapshot, Streamed
from stepstorm.harness.model.scenario import Scenario, Store

B, C = Node(name="b"), Node(name="c")


def from_a(*others, entry=("a",), joins=(), scenario=None, **fields):
    graph = Graph(nodes=(Node(name="a", **fields), *others), entry=entry, joins=joins)
    return Scenario(graph=graph, **(scenario or {}))


def goto(*names):
    return Result(goto=(Route(to=names),))


def revisited(*calls):
    return from_a(scenario={"calls": calls, "store": Store()})


def streaming(*modes):
    options = Options(stream=modes)
    return from_a(B, next=("b",), steps=(Signal(kind="stream"),), scenario={"options": options})


def crowded(limit):
    nodes = tuple(Node(name=name, steps=(Sleep(ms=10),)) for name in "abc")
    graph = Graph(nodes=nodes, entry=("a", "b", "c"))
    return Scenario(graph=graph, options=Options(max_concurrency=limit))


def meeting(**wiring):
    """`a` finishes a superstep before `c`."""
    others = (Node(name="b", next=("c",)), C, Node(name="meet"))
    return from_a(*others, entry=("a", "b"), **wiring)


def holds(*log):
    return change(Snapshot, {"values": {"log": list(log)}}, nth=-1)


NO_B = (drop(Began, label="b"),)
CHAIN = from_a(B, next=("b",))
ROUTED = from_a(B, router=Router(routes=(Route(to=("b",)),)))
SENT = from_a(B, result=Result(goto=(Route(sends=(Dispatch(node="b"),)),)))
JOINED = meeting(joins=(Join(sources=("a", "c"), target="meet"),))
STORED = {"store": Store()}
BREAKING = from_a(Node(name="b", pause_before=True), next=("b",), scenario=STORED)
ORPHAN = from_a(result=Result(to_parent=True), scenario=STORED)
UPDATED = revisited(Call(), Call(action="update"))
CLASH = ErrorView(type="InvalidUpdateError", message="At key 'note'")
CLASHED = change(CallEnded, {"how": "raised", "error": CLASH}, nth=1)
LOST_WAY = change(CallEnded, {"how": "raised", "error": ErrorView(type="E", message=NOWHERE)})

CASES = [
    Rejection("route.edges", "skipped", CHAIN, NO_B),
    Rejection(
        "route.edges", "uncalled", from_a(B, C, next=("b",)), played=from_a(B, C, next=("b", "c"))
    ),
    Rejection("route.conditional", "skipped", ROUTED, NO_B),
    Rejection(
        "route.conditional",
        "wrong-state",
        ROUTED,
        (change(Began, {"seen": {"log": ["input#1"]}}, role="router"),),
    ),
    Rejection("route.send", "skipped", SENT, (drop(Began, node="b"),)),
    Rejection("route.send", "payload", SENT, (change(Began, {"seen": {"log": []}}, node="b"),)),
    Rejection("route.goto", "skipped", from_a(B, result=goto("b")), NO_B),
    Rejection("route.static-plus-goto", "skipped", from_a(B, next=("b",), result=goto(END)), NO_B),
    Rejection("route.ends", "skipped", from_a(B, result=goto("b"), undeclared=True), NO_B),
    Rejection("route.unknown", "raised", from_a(result=goto(NOWHERE)), (LOST_WAY,)),
    Rejection("route.join", "skipped", JOINED, (drop(Began, label="meet"),)),
    Rejection("route.join", "early", JOINED, played=meeting(next=("meet",))),
    Rejection("route.breakpoint", "ignored", BREAKING, played=CHAIN),
    Rejection(
        "route.breakpoint",
        "ignored",
        from_a(B, next=("b",), pause_after=True, scenario=STORED),
        played=CHAIN,
    ),
    Rejection("route.breakpoint", "wrong-next", BREAKING, (change(Snapshot, {"next": ()}),)),
    Rejection("route.concurrency", "exceeded", crowded(2), played=crowded(None)),
    Rejection("command.parent-at-root", "applied", ORPHAN, (holds("input#1", "a#2"),)),
    Rejection(
        "command.parent-at-root",
        "quiet",
        ORPHAN,
        (change(Ended, {"to_parent": True}), holds("input#1")),
        from_a(scenario=STORED),
    ),
    Rejection("input.update-saved", "refused", UPDATED, (CLASHED,)),
    Rejection("input.update-saved", "misapplied", UPDATED, (holds("input#1", "a#2"),)),
    Rejection(
        "input.update-saved",
        "lost",
        revisited(Call(), Call(action="update"), Call(action="edit")),
        (holds("input#1", "a#2", "edit#4"),),
    ),
    Rejection(
        "input.update", "ran", UPDATED, played=revisited(Call(), Call(action="update", goto="a"))
    ),
    Rejection(
        "input.update-fresh",
        "duplicated",
        revisited(Call(action="update")),
        (holds("update#1", "update#1"),),
    ),
    Rejection("input.plain", "no-turn", revisited(Call(), Call()), (drop(Began, nth=1),)),
    Rejection(
        "input.plain",
        "input",
        revisited(Call(), Call()),
        (change(Began, {"seen": {"log": ["input#3"]}}, nth=1),),
    ),
    Rejection("input.plain", "edit", revisited(Call(), Call(action="edit")), (holds("edit#3"),)),
    Rejection("stream.values", "missing", streaming("values"), (drop(Streamed, nth=-2),)),
    Rejection("stream.updates", "missing", streaming("updates"), (drop(Streamed),)),
    Rejection(
        "stream.updates",
        "wrong-update",
        streaming("updates"),
        (change(Streamed, {"chunk": lambda old: {"b": old["a"]}}),),
    ),
    Rejection(
        "stream.updates",
        "wrong-update",
        from_a(result=Result(keys=("note",)), scenario={"options": Options(stream=("updates",))}),
        (change(Streamed, {"chunk": {"a": {"log": ["a#2"]}}}),),
    ),
    Rejection(
        "stream.custom",
        "wrong-chunks",
        streaming("updates", "custom"),
        (drop(Streamed, mode="custom"),),
    ),
]
