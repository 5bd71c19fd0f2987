from dataclasses import replace

from judging import Rejection, change, drop, find

from stepstorm.harness.model import history as h
from stepstorm.harness.model.calls import Anchor, Call, Cut, Options
from stepstorm.harness.model.graph import Ask, Fail, Graph, Handler, Node, Sleep, Spawn, Task
from stepstorm.harness.model.policies import ErrorSpec, Retry
from stepstorm.harness.model.scenario import Scenario, Store, Twin


def durable(*nodes, entry=("a",), calls=(Call(),), durability=None, **more):
    options = more.pop("options", Options(durability=durability))
    graph = Graph(nodes=nodes, entry=entry)
    return Scenario(graph=graph, store=Store(), heal=True, calls=calls, options=options, **more)


def log(*tokens):
    return {"log": list(tokens)}


def rerun(label, before):
    """An edit: the function `label` runs once more, just before the last start of `before`."""

    def edit(events):
        began, ended = (events[find(events, kind, label=label)] for kind in (h.Began, h.Ended))
        index = find(events, h.Began, -1, label=before)
        host = events[index]
        inside = {"parent": host.id} if began.parent else {}
        again = [replace(began, id=99, at=host.at, **inside), replace(ended, id=99, at=host.at)]
        index += bool(inside)
        return [*events[:index], *again, *events[index:]]

    return edit


def without_later_calls(events):
    return events[: find(events, h.CallBegan, 1)]


def no_store_writes(events):
    return [event for event in events if not isinstance(event, h.Stored)]


def last_write_after_the_end(events):
    write = events.pop(find(events, h.Stored, -1, phase="applied"))
    return [*events[:-1], write, events[-1]]


A_THEN_B = (Node(name="a", next=("b",)), Node(name="b", steps=(Sleep(ms=10),)))
CHAIN = durable(*A_THEN_B)
RETRIED = durable(Node(name="a", steps=(Fail(times=1),), retry=Retry()))
ASKS = Node(name="b", steps=(Ask(),))
ASKING = durable(Node(name="a"), ASKS, entry=("a", "b"))
ASKS_TWICE = Node(name="a", steps=(Ask(), Ask()))
FAILING = Scenario(graph=Graph(nodes=(Node(name="a", steps=(Fail(),)),), entry=("a",)))
SIBLING_FAILS = durable(
    Node(name="a"), Node(name="b", steps=(Sleep(ms=10), Fail(times=1))), entry=("a", "b")
)
RICH_ERROR = ErrorSpec(status=503, cause=ErrorSpec(type="OSError"))
SAGA = durable(Node(name="a", steps=(Fail(error=RICH_ERROR),), handler=Handler(steps=(Ask(),))))
SLOW_A = Node(name="a", steps=(Sleep(ms=50),), handler=Handler())
BYSTANDER = durable(SLOW_A, Node(name="b", steps=(Sleep(ms=10), Fail(times=1))), entry=("a", "b"))
ABORTED = durable(SLOW_A, calls=(Call(cut=Cut(kind="abort", at=Anchor(label="a", delay_ms=5))),))
CRASH_IN_B = (Call(cut=Cut(at=Anchor(label="b", delay_ms=5))),)
AS_HANDLER = change(h.Began, {"role": "handler", "label": "a:handler"}, -1, label="a")
ONE_AT_A_TIME = Options(max_concurrency=1)
RETURNS = {"how": "returned", "error": None}


def resumed_error(**changes):
    return change(h.Began, {"error": lambda e: replace(e, **changes)}, -1, label="a:handler")


def answer(nth, **changes):
    return change(h.Asked, changes, nth)


CASES = [
    Rejection("run.writes-once", "lost", CHAIN, (change(h.Began, {"seen": log("input#1")}, 1),)),
    Rejection("run.writes-once", "input-lost", CHAIN, (change(h.Began, {"seen": log()}),)),
    Rejection(
        "run.writes-once",
        "twice",
        CHAIN,
        (change(h.CallEnded, {"values": log("input#1", "a#2", "a#2", "b#3")}),),
    ),
    Rejection(
        "run.writes-once",
        "leaked",
        RETRIED,
        (change(h.CallEnded, {"values": log("input#1", "a#2", "a#3")}),),
    ),
    Rejection("run.no-skipped-work", "never-started", CHAIN, (drop(h.Began, label="b"),)),
    Rejection(
        "run.no-skipped-work",
        "left-queued",
        durable(Node(name="a"), Node(name="b"), entry=("a", "b"), options=ONE_AT_A_TIME),
        (drop(h.Began, label="b"),),
    ),
    Rejection("run.no-skipped-work", "node-unfinished", CHAIN, (drop(h.Ended, label="b"),)),
    Rejection(
        "run.no-extra-work",
        "untriggered",
        durable(Node(name="a"), Node(name="b")),
        played=CHAIN,
    ),
    Rejection("run.failure-surfaces", "node-returned", FAILING, (change(h.CallEnded, RETURNS),)),
    Rejection(
        "run.no-invented-error",
        "KeyError",
        CHAIN,
        (change(h.CallEnded, {"how": "raised", "error": h.ErrorView(type="KeyError")}),),
    ),
    Rejection(
        "run.no-invented-error",
        "stale",
        SIBLING_FAILS,
        (
            lambda events: change(
                h.CallEnded, {"how": "raised", "error": events[find(events, h.CallEnded)].error}, 1
            )(events),
        ),
    ),
    Rejection("run.ends", "hangs", ASKING, (change(h.CallEnded, {"how": "stuck"}, -1),)),
    Rejection(
        "run.ends", "never-finishes", ASKING, (change(h.CallEnded, {"questions": ("b?1@1",)}, -1),)
    ),
    Rejection("resume.saved-work", "redone", ASKING, (rerun("a", before="b"),)),
    Rejection("fail.siblings", "unsaved", SIBLING_FAILS, (no_store_writes, rerun("a", before="b"))),
    Rejection(
        "handler.rerun",
        "redone",
        durable(Node(name="a", steps=(Fail(),), handler=Handler()), ASKS, entry=("a", "b")),
        (rerun("a:handler", before="b"),),
    ),
    Rejection(
        "task.reuse",
        "redone",
        durable(Node(name="a", steps=(Spawn(tasks=(Task(),)), Ask()))),
        (rerun("a:task1", before="a"),),
    ),
    Rejection("handler.resume", "node-rerun", SAGA, (rerun("a", before="a:handler"),)),
    Rejection("handler.resume-error", "class", SAGA, (resumed_error(type="str", lineage=()),)),
    Rejection("handler.resume-error", "message", SAGA, (resumed_error(message=""),)),
    Rejection("handler.resume-error", "attributes", SAGA, (resumed_error(attributes={}),)),
    Rejection("handler.resume-error", "cause", SAGA, (resumed_error(cause=None),)),
    Rejection(
        "handler.resume-error",
        "node",
        SAGA,
        (change(h.Began, {"failed_node": "b"}, -1, label="a:handler"),),
    ),
    Rejection("handler.pending-next", "empty", SAGA, (change(h.Snapshot, {"next": ()}),)),
    Rejection("handler.sibling-unhandled", "handled", BYSTANDER, (AS_HANDLER,)),
    Rejection("abort.resume", "handled", ABORTED, (AS_HANDLER,)),
    Rejection("abort.resume", "skipped", ABORTED, (drop(h.Began, -1, label="a"),)),
    Rejection("input.resume", "ignored", ASKING, (answer(-1, answered=False),)),
    Rejection(
        "interrupt.reaches-caller",
        "hidden-node",
        ASKING,
        (change(h.CallEnded, {"questions": ()}),),
    ),
    Rejection(
        "interrupt.reaches-caller",
        "answered",
        ASKING,
        (change(h.CallEnded, {"questions": ("b?1@1",)}, -1),),
    ),
    Rejection(
        "interrupt.own-answer",
        "altered",
        durable(Node(name="a", steps=(Ask(),)), calls=(Call(), Call(action="resume", values=(0,)))),
        (answer(-1, answer=False),),
    ),
    Rejection(
        "interrupt.answer-kept", "asked-again", durable(ASKS_TWICE), (answer(-2, answered=False),)
    ),
    Rejection(
        "interrupt.duplicate-resume",
        "reused",
        durable(
            ASKS_TWICE, calls=(Call(), Call(action="resume", by_id=True), Call(action="repeat"))
        ),
        (answer(4, answered=True, answer="answer#3"),),
    ),
    Rejection("store.matches-result", "state", CHAIN, (change(h.Snapshot, {"values": log()}),)),
    Rejection("store.matches-result", "work-left", CHAIN, (change(h.Snapshot, {"next": ("b",)}),)),
    Rejection(
        "store.matches-result", "question-missing", ASKING, (change(h.Snapshot, {"questions": ()}),)
    ),
    Rejection(
        "store.failure-reported",
        "silent-when-finished",
        durable(*A_THEN_B, calls=(Call(cut=Cut(kind="store-error")),)),
        (without_later_calls, change(h.CallEnded, RETURNS)),
    ),
    Rejection(
        "durability.sync",
        "runs-ahead",
        durable(*A_THEN_B, durability="sync"),
        played=durable(*A_THEN_B, durability="exit"),
    ),
    Rejection(
        "durability.async",
        "lost-in-crash",
        durable(*A_THEN_B, calls=CRASH_IN_B),
        played=durable(*A_THEN_B, calls=CRASH_IN_B, durability="exit"),
    ),
    Rejection("durability.async", "late-write", CHAIN, (last_write_after_the_end,)),
    Rejection(
        "durability.exit",
        "unsaved-at-end",
        durable(*A_THEN_B, durability="exit"),
        (change(h.Snapshot, {"values": log("input#1")}),),
    ),
    Rejection(
        "options.same-outcome",
        "nested",
        durable(*A_THEN_B, options=Options(nested=True), twin=Twin()),
        (change(h.CallEnded, {"values": log("input#1", "b#3", "a#2")}),),
    ),
    Rejection(
        "resume.fault-free-result",
        "differs",
        durable(*A_THEN_B, calls=CRASH_IN_B, twin=Twin(calm=True)),
        (change(h.CallEnded, {"values": log("input#1", "a#2")}, -1),),
    ),
]
