"""Mostly, the engine is made to misbehave by playing another timeout than the one judged."""

from dataclasses import replace

from judging import Rejection, change, drop

from stepstorm.harness.model import graph as g
from stepstorm.harness.model import history as h
from stepstorm.harness.model.calls import Options
from stepstorm.harness.model.policies import Retry, Timeout
from stepstorm.harness.model.scenario import Scenario

RUN, IDLE = Timeout(run_ms=250), Timeout(idle_ms=250)
STRICT = Timeout(idle_ms=250, refresh_on="heartbeat")
TWICE = Retry(max_attempts=2, initial_ms=100, jitter=False)


def lone(timeout, *steps, stream=(), **fields):
    node = g.Node(name="a", steps=steps, timeout=timeout, **fields)
    return Scenario(graph=g.Graph(nodes=(node,), entry=("a",)), options=Options(stream=stream))


def swapped(clause, kind, judged, played, *steps, **fields):
    return Rejection(
        clause, kind, lone(judged, *steps, **fields), played=lone(played, *steps, **fields)
    )


def steady(kind):
    return g.Sleep(ms=200), g.Signal(kind=kind), g.Hang()


def sent(timeout):
    route = g.Route(sends=(g.Dispatch(node="w", timeout=timeout),))
    source = g.Node(name="a", result=g.Result(goto=(route,)))
    worker = g.Node(name="w", steps=(g.Hang(),), timeout=RUN)
    return Scenario(graph=g.Graph(nodes=(source, worker), entry=("a",)))


def ignored_send(kind, run_ms):
    timeout = Timeout(run_ms=run_ms)
    restore = change(h.Ended, {"sends": lambda sends: (replace(sends[0], timeout=timeout),)})
    return Rejection("timeout.send", kind, sent(timeout), (restore,), played=sent(None))


def misreported(kind, /, **fields):
    def rewrite(error):
        return replace(error, timeout=replace(error.timeout, **fields) if fields else None)

    scenario = lone(Timeout(run_ms=950, idle_ms=250), g.Hang(), handler=g.Handler())
    edit = change(h.Began, {"error": rewrite}, role="handler")
    return Rejection("timeout.error-fields", kind, scenario, (edit,))


def leaked(kind, pick, event_type, spoil):
    def edit(events):
        return change(event_type, spoil(pick(events)), -1)(events)

    return Rejection("timeout.discard-writes", kind, LINGERS, (edit,))


def signalled(kind):
    return lambda events: next(e.value for e in events if getattr(e, "kind", None) == kind)


def late_log(events):
    return next(e.writes["log"] for e in events if isinstance(e, h.Ended))


def refused(events):
    error = h.ErrorView(type="ValueError", message="No timeout here.")
    return [h.Rejected(seq=0, at=0, error=error)]


SLOW_START = (g.Signal(kind="write"), g.Hang(times=1))
LINGERS = lone(RUN, *SLOW_START, linger_ms=20, retry=TWICE, stream=("custom", "values"))
OUTSTAYS = lone(RUN, g.Hang(times=1), linger_ms=900, retry=TWICE)
NO_HEARTBEAT = {"how": "raised", "error": h.ErrorView(type="AttributeError")}

CASES = [
    swapped("timeout.run", "late", RUN, IDLE, *steady("heartbeat")),
    swapped("timeout.run", "early", RUN, Timeout(run_ms=150), g.Hang()),
    swapped("timeout.idle", "late", IDLE, None, g.Hang()),
    swapped("timeout.idle", "late", Timeout(idle_ms=150, run_ms=250), RUN, g.Hang()),
    swapped("timeout.idle", "early", IDLE, Timeout(idle_ms=150), g.Hang()),
    swapped("timeout.signal-write", "ignored", IDLE, STRICT, *steady("write")),
    swapped("timeout.signal-writer", "ignored", IDLE, STRICT, *steady("stream")),
    swapped("timeout.signal-task", "ignored", IDLE, STRICT, *steady("task")),
    swapped("timeout.signal-callback", "ignored", IDLE, STRICT, *steady("callback")),
    swapped("timeout.heartbeat-mode", "ignored", STRICT, RUN, *steady("heartbeat")),
    swapped("timeout.heartbeat-mode", "late", STRICT, IDLE, *steady("stream")),
    Rejection(
        "timeout.retryable", "gave-up", lone(RUN, g.Hang(), retry=TWICE), played=lone(RUN, g.Hang())
    ),
    Rejection(
        "timeout.retryable",
        "early",
        lone(RUN, g.Hang(), retry=TWICE),
        (change(h.Cancelled, {"at": 350_000}, 1),),
    ),
    ignored_send("early", 450),
    ignored_send("late", 150),
    misreported("type"),
    misreported("node", node="b"),
    misreported("kind", kind="run", timeout=0.95),
    misreported("elapsed", elapsed=250),
    misreported("limits", run_timeout=None),
    leaked("early-write", signalled("write"), h.CallEnded, lambda v: {"values": {"draft": [v]}}),
    leaked("late-write", late_log, h.CallEnded, lambda log: {"values": {"log": log}}),
    leaked("late-chunk", signalled("stream"), h.Streamed, lambda v: {"mode": "custom", "chunk": v}),
    Rejection("timeout.body", "not-told", OUTSTAYS, (drop(h.Cancelled),)),
    Rejection("timeout.body", "awaited", OUTSTAYS, (change(h.Began, {"at": 1_250_000}, 1),)),
    Rejection(
        "timeout.heartbeat-noop", "raised", lone(None, g.Signal()), (change(h.Ended, NO_HEARTBEAT),)
    ),
    swapped("timeout.blocking", "escaped", RUN, None, g.Block(ms=750)),
    Rejection("timeout.sync-node", "refused", lone(RUN, sync=True), (refused,)),
    swapped("timeout.validation", "accepted", Timeout(run_ms=0), None),
    Rejection("timeout.validation", "refused", lone(Timeout()), (refused,)),
]
