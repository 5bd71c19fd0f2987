"""Mostly, the engine is made to misbehave by playing another policy than the one judged."""

from dataclasses import replace

from judging import Rejection, change, drop

from stepstorm.harness.model import graph as g
from stepstorm.harness.model import history as h
from stepstorm.harness.model.calls import Anchor, Call, Cut, Options
from stepstorm.harness.model.policies import ErrorSpec, Retry
from stepstorm.harness.model.scenario import Scenario, Store

APP_ERROR = ErrorSpec()


def lone(node, **fields):
    return Scenario(graph=g.Graph(nodes=(node,), entry=(node.name,)), **fields)


def failing(error=APP_ERROR, times=None, scenario=None, handler=None, **policy):
    steps = (g.Fail(error=error, times=times),)
    node = g.Node(name="a", steps=steps, retry=Retry(**policy), handler=handler)
    return lone(node, **scenario or {})


def final(clause, kind="retried", **error):
    spec = ErrorSpec(**error)
    return Rejection(clause, kind, failing(spec), played=failing(spec, retry_on="always"))


def retryable(clause, **error):
    spec = ErrorSpec(**error)
    return Rejection(clause, "gave-up", failing(spec), played=failing(spec, retry_on="never"))


def policy(clause, kind, judged, played):
    return Rejection(clause, kind, failing(**judged), played=failing(**judged | played))


def told(nth=0, **claims):
    def rewrite(old):
        return replace(old, **claims)

    return (change(h.Began, {"claims": rewrite}, nth),)


def error_from(origin, injected="body"):
    return h.ErrorView(type="AppError", origin=origin, injected=injected)


def always(**node):
    return lone(g.Node(name="a", retry=Retry(retry_on="always"), **node))


def aborted(delay_ms, **fields):
    call = Call(cut=Cut(kind="abort", at=Anchor(delay_ms=delay_ms)))
    return failing(jitter=False, scenario={"calls": (call,)}, **fields)


def abort_moved_to(micros):
    def edit(events):
        abort = next(event for event in events if isinstance(event, h.Struck))
        rest = [event for event in events if event is not abort]
        place = next(n for n, event in enumerate(rest) if event.at > micros)
        return [*rest[:place], replace(abort, at=micros), *rest[place:]]

    return edit


NO_POLICY = lone(g.Node(name="a", steps=(g.Fail(),)))
STEADY = {"jitter": False}
ASKS = g.Node(name="a", steps=(g.Ask(), g.Fail(times=1)), retry=Retry(retry_on="always"))
ANSWERED = lone(ASKS, store=Store(), heal=True)
RESUMED = {"store": Store(), "calls": (Call(), Call(action="resume"))}
STUCK_HANDLER = g.Handler(steps=(g.Hang(),))
BAD_ROUTER = g.Router(steps=(g.Fail(),))
PAIR = Scenario(graph=g.Graph(nodes=(g.Node(name="a"), g.Node(name="b")), entry=("a", "b")))

CASES = [
    Rejection("retry.opt-in", "retried", NO_POLICY, played=failing()),
    Rejection("retry.opt-in", "gave-up", failing(), played=NO_POLICY),
    final("retry.default-status", "retried-requests", type="http", client="requests", status=404),
    retryable("retry.default-status", type="http", status=408),
    final("retry.status-lookup", status=503, response_status=404),
    retryable("retry.status-lookup", cause=ErrorSpec(type="http", status=404)),
    final("retry.default-abort", type="AbortError"),
    retryable("retry.default-abort", message="cancelled"),
    final("retry.default-graph-value", type="GraphValueError"),
    final("retry.default-code", code="ECONNABORTED"),
    retryable("retry.default-code", code="ECONNRESET"),
    final("retry.default-quota", "retried-openai", type="quota"),
    retryable("retry.default-quota", code="insufficient_quota"),
    retryable("retry.default-other", type="TypeError"),
    policy("retry.predicate", "retried", {"retry_on": "never"}, {"retry_on": "default"}),
    policy("retry.predicate", "gave-up", {"retry_on": "app-class"}, {"retry_on": "never"}),
    policy("retry.max-attempts", "too-many", {}, {"max_attempts": 4}),
    policy("retry.max-attempts", "too-few", {}, {"max_attempts": 2}),
    Rejection(
        "retry.max-attempts",
        "stale-error",
        failing(),
        (change(h.CallEnded, {"error": lambda last: error_from(last.origin - 1)}),),
    ),
    policy("retry.backoff", "too-short", STEADY, {"factor": 1}),
    policy("retry.backoff", "too-long", STEADY, {"initial_ms": 1000}),
    policy("retry.max-interval", "uncapped", STEADY | {"cap_ms": 600}, {"cap_ms": None}),
    policy(
        "retry.max-interval",
        "jitter-past-cap",
        {"cap_ms": 500},
        STEADY | {"initial_ms": 700, "cap_ms": 700},
    ),
    policy("retry.jitter", "absent", {"max_attempts": 4}, STEADY),
    policy("retry.jitter-size", "too-large", {}, {"initial_ms": 1600}),
    policy("retry.log-warning", "missing", {}, {"log_warning": False}),
    policy("retry.log-warning", "unwanted", {"log_warning": False}, {"log_warning": True}),
    Rejection(
        "retry.predicate-calls", "miscounted", failing(retry_on="always"), (drop(h.Consulted),)
    ),
    policy(
        "retry.predicate-calls",
        "after-the-last",
        {"retry_on": "never", "max_attempts": 1},
        {"max_attempts": 2},
    ),
    Rejection(
        "retry.predicate-throws",
        "hidden",
        failing(retry_on="throws"),
        (change(h.CallEnded, {"error": lambda error: error_from(error.origin)}),),
    ),
    Rejection(
        "retry.predicate-throws",
        "retried",
        failing(retry_on="throws"),
        (change(h.Consulted, {"answer": None}),),
        played=failing(retry_on="always"),
    ),
    Rejection(
        "retry.control-flow",
        "retried",
        ANSWERED,
        (change(h.Ended, {"how": "paused"}, how="raised"),),
    ),
    Rejection(
        "retry.control-flow",
        "consulted",
        ANSWERED,
        (change(h.Consulted, {"error": h.ErrorView(type="GraphInterrupt")}),),
    ),
    Rejection(
        "retry.control-flow", "answer-lost", ANSWERED, (change(h.Asked, {"answered": False}, -1),)
    ),
    Rejection(
        "retry.control-flow", "answer-lost", ANSWERED, (change(h.Asked, {"answer": "other"}, -1),)
    ),
    Rejection(
        "retry.scope",
        "router",
        always(router=BAD_ROUTER),
        played=lone(g.Node(name="a", router=BAD_ROUTER)),
    ),
    Rejection(
        "retry.scope",
        "return",
        always(result=g.Result(form="one")),
        played=lone(g.Node(name="a", result=g.Result(form="one"))),
    ),
    Rejection(
        "retry.scope",
        "return",
        always(result=g.Result(form="one"), handler=g.Handler()),
        played=lone(g.Node(name="a", result=g.Result(form="one"), handler=g.Handler())),
    ),
    Rejection(
        "retry.scope",
        "reducer",
        always(result=g.Result(keys=("brittle",))),
        (change(h.Ended, {"how": "returned", "writes": {"log": [], "brittle": []}}),),
        played=always(steps=(g.Fail(times=1),), result=g.Result(keys=("brittle",))),
    ),
    Rejection(
        "retry.budget-on-resume", "count-carried", failing(scenario=RESUMED), told(3, attempt=4)
    ),
    Rejection(
        "retry.budget-on-resume", "new-id", failing(scenario=RESUMED), told(3, task_id="new")
    ),
    policy("retry.budget-on-resume", "budget-carried", {"scenario": RESUMED}, {"max_attempts": 1}),
    Rejection("abort.retry", "retried", aborted(100), (abort_moved_to(100_000),), aborted(700)),
    Rejection(
        "abort.retry",
        "handled",
        aborted(100, handler=STUCK_HANDLER),
        (abort_moved_to(600_000), change(h.Began, {"at": 700_000}, role="handler")),
        played=aborted(900, max_attempts=2, handler=STUCK_HANDLER),
    ),
    Rejection("info.attempt", "wrong", failing(), told(1, attempt=1)),
    Rejection("info.first-time", "wrong", NO_POLICY, told(first_attempt_at=10**12)),
    Rejection("info.first-time", "moved", failing(), told(1, first_attempt_at=500_000)),
    Rejection("info.first-time", "moved", failing(), told(1, first_attempt_at=None)),
    Rejection("info.ids", "missing", NO_POLICY, told(checkpoint_id=None)),
    Rejection("info.ids", "changed", failing(), told(2, task_id="new")),
    Rejection("info.ids", "shared", PAIR, told(0, task_id="one") + told(1, task_id="one")),
    Rejection("info.thread-id", "without-store", NO_POLICY, told(thread_id="thread1")),
    Rejection("info.thread-id", "wrong", ANSWERED, told(thread_id=None)),
    Rejection("info.run-id", "wrong", NO_POLICY, told(run_id="made up")),
    Rejection(
        "info.run-id",
        "missing",
        lone(g.Node(name="a"), options=Options(run_id=True)),
        told(run_id=None),
    ),
]
