from dataclasses import replace

from judging import Rejection, change, drop

from stepstorm.harness.model.calls import Options
from stepstorm.harness.model.graph import (
    Ask,
    Defaults,
    Fail,
    Graph,
    Handler,
    Node,
    Result,
    Route,
    Router,
    Sleep,
)
from stepstorm.harness.model.history import Began, CallEnded, Ended, ErrorView, Rejected, Streamed
from stepstorm.harness.model.policies import Retry, Timeout
from stepstorm.harness.model.scenario import Scenario, Store

FAILS, SLOW, RESCUE = (Fail(),), (Sleep(ms=900),), Handler()
TWICE, THRICE = Retry(max_attempts=2, jitter=False), Retry(jitter=False)
SHORT, LONG = Timeout(run_ms=450), Timeout(run_ms=5000)
STRANGE = ErrorView(type="Strange")
FIRST_FAILURE = ErrorView(type="AppError", origin=2, injected="body")


def scenario(*nodes, entry=("a",), stream=(), **defaults):
    graph = Graph(nodes=nodes, entry=entry, defaults=Defaults(**defaults))
    return Scenario(graph=graph, store=Store(), options=Options(stream=stream))


def lone(steps=FAILS, defaults=None, **policies):
    return scenario(Node(name="a", steps=steps, **policies), **(defaults or {}))


def pair(b_steps, a_steps=FAILS, handler=RESCUE, **b_policies):
    a = Node(name="a", steps=a_steps, handler=handler)
    return scenario(a, Node(name="b", steps=b_steps, **b_policies), entry=("a", "b"))


def routed(*goto, following=()):
    handler = Handler(result=Result(goto=(Route(to=goto),) if goto else ()))
    return scenario(Node(name="a", steps=FAILS, handler=handler, next=following), Node(name="z"))


def final_log(edit):
    return change(CallEnded, {"values": lambda values: {"log": edit(values["log"])}})


def without(label):
    return final_log(lambda log: [token for token in log if not token.startswith(f"{label}#")])


def a_ends(how):
    return change(Ended, {"how": how, "error": None, "fault": None}, label="a")


def ends(how, error=None):
    return change(CallEnded, {"how": how, "error": error})


def renamed_handler(chunk):
    return {"rescue": next(iter(chunk.values()))}


def refused(events):
    return [Rejected(seq=0, at=0, error=STRANGE, stage="recompile")]


def held_back(events):
    return [replace(e, at=e.at + 400_000) if isinstance(e, CallEnded) else e for e in events]


HANDLED = lone(handler=RESCUE)
FAILING_HANDLER = lone(handler=Handler(steps=FAILS))
BESIDE_A_SIBLING = pair(SLOW)

CASES = [
    Rejection("handler.order", "skipped", HANDLED, played=lone()),
    Rejection("handler.order", "needless", HANDLED, (a_ends("returned"),)),
    Rejection("handler.order", "early", lone(handler=RESCUE, retry=TWICE), played=HANDLED),
    Rejection("handler.node-error", "node", HANDLED, (change(Began, {"failed_node": "b"}, nth=1),)),
    Rejection("handler.node-error", "error", HANDLED, (change(Began, {"error": STRANGE}, nth=1),)),
    Rejection("handler.absorbs", "raised-anyway", HANDLED, (ends("raised", FIRST_FAILURE),)),
    Rejection(
        "handler.interrupt",
        "interrupt",
        lone((Ask(),), handler=RESCUE),
        (a_ends("paused"),),
        played=HANDLED,
    ),
    Rejection("handler.throws", "swallowed", FAILING_HANDLER, (ends("returned"),)),
    Rejection("handler.throws", "replaced", FAILING_HANDLER, (ends("raised", FIRST_FAILURE),)),
    Rejection(
        "handler.throws",
        "retried",
        FAILING_HANDLER,
        played=lone(handler=Handler(steps=FAILS), defaults={"retry": TWICE}),
    ),
    Rejection("handler.command", "update-lost", HANDLED, (without("a:handler"),)),
    Rejection("handler.command", "goto-ignored", routed("z"), (drop(Began, label="z"),)),
    Rejection("handler.static-edges", "fired", routed(following=("z",)), played=routed("z")),
    Rejection("handler.step", "state", HANDLED, (change(Began, {"seen": {}}, nth=1),)),
    Rejection(
        "handler.step",
        "stream-name",
        scenario(Node(name="a", steps=FAILS, handler=RESCUE), stream=("updates",)),
        (change(Streamed, {"chunk": renamed_handler}, nth=-1),),
    ),
    Rejection(
        "handler.router-failure",
        "update-lost",
        lone((), router=Router(steps=FAILS), handler=RESCUE),
        (without("a"),),
    ),
    Rejection(
        "handler.sibling-running",
        "late",
        BESIDE_A_SIBLING,
        (change(Began, {"at": 900_000}, label="a:handler"),),
    ),
    Rejection(
        "handler.sibling-running",
        "stopped",
        BESIDE_A_SIBLING,
        (change(Ended, {"how": "cancelled"}, label="b"),),
    ),
    Rejection(
        "handler.sibling-running", "position", BESIDE_A_SIBLING, (final_log(lambda log: log[::-1]),)
    ),
    Rejection(
        "handler.both-handled",
        "count",
        scenario(*(Node(name=n, steps=FAILS) for n in "ab"), entry=("a", "b"), handler=RESCUE),
        (drop(Began, label="b:handler"),),
    ),
    Rejection("defaults.apply", "retry", lone(defaults={"retry": TWICE}), played=lone()),
    Rejection("defaults.apply", "handler", lone(defaults={"handler": RESCUE}), played=lone()),
    Rejection(
        "defaults.apply", "timeout", lone(SLOW, defaults={"timeout": SHORT}), played=lone(SLOW)
    ),
    Rejection(
        "defaults.precedence",
        "retry",
        lone(retry=TWICE, defaults={"retry": THRICE}),
        played=lone(retry=THRICE),
    ),
    Rejection(
        "defaults.precedence",
        "timeout",
        lone((Sleep(ms=9000),), timeout=LONG, defaults={"timeout": SHORT}),
        played=lone((Sleep(ms=9000),), timeout=SHORT),
    ),
    Rejection(
        "defaults.precedence",
        "handler",
        lone(handler=RESCUE, defaults={"handler": RESCUE}),
        played=lone(defaults={"handler": RESCUE}),
    ),
    Rejection(
        "defaults.handler-retry",
        "ignored",
        lone(handler=Handler(steps=FAILS), defaults={"retry": TWICE}),
        played=lone(handler=Handler(steps=FAILS), retry=TWICE),
    ),
    Rejection(
        "defaults.handler-timeout",
        "ignored",
        lone(handler=Handler(steps=SLOW), defaults={"timeout": SHORT}),
        played=lone(handler=Handler(steps=SLOW)),
    ),
    Rejection(
        "defaults.handler-handler",
        "caught",
        lone(defaults={"handler": Handler(steps=FAILS)}),
        (change(Began, {"node": "the-handler"}, nth=-1),),
        played=lone(defaults={"handler": Handler(steps=FAILS), "retry": TWICE}),
    ),
    Rejection(
        "defaults.recompile",
        "refused",
        lone(defaults={"handler": RESCUE}).model_copy(
            update={"options": Options(compile_twice=True)}
        ),
        (refused,),
    ),
    Rejection("fail.multiple", "other", pair(FAILS, handler=None), (ends("raised", STRANGE),)),
    Rejection(
        "fail.sibling-backoff",
        "held",
        pair(FAILS, a_steps=(Sleep(ms=100), Fail()), handler=None, retry=TWICE),
        (held_back,),
    ),
]
