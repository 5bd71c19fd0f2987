"""Small parts of graphs and scenarios, which several suites share.

Work lasts a multiple of 100 ms and limits end in 50, so that no function ties with its deadline.
"""

from itertools import pairwise

from ....harness.model.calls import Call, Options, StreamMode
from ....harness.model.graph import Fail, Graph, Handler, Node, Result, Route, Sleep, Step
from ....harness.model.policies import Retry, Timeout
from ....harness.model.scenario import Scenario, Store
from ....harness.model.suite import Drawn
from .choices import Choices
from .errors import final_error, transient_error

_STREAMS: tuple[tuple[StreamMode, ...], ...] = (
    ("values",),
    ("updates", "values"),
    ("custom", "values"),
    ("updates",),
)


def work(draw: Choices) -> tuple[Step, ...]:
    """At most 300 ms of it."""
    ms = draw.one(0, 100, 200, 300)
    return (Sleep(ms=ms),) if ms else ()


def overrun(draw: Choices, times: int | None = None) -> Sleep:
    """Outlasts every `limit`."""
    return Sleep(ms=draw.one(2000, 5000), times=times)


def limit(draw: Choices, choices: tuple[int, ...] = (450, 750, 1250)) -> Timeout:
    """By default it leaves room for `work`."""
    ms = draw.pick(choices)
    return draw.one(
        Timeout(run_ms=ms),
        Timeout(run_ms=ms, bare=True),
        Timeout(idle_ms=ms),
        Timeout(idle_ms=ms, refresh_on="heartbeat"),
        Timeout(run_ms=ms + 200, idle_ms=ms),
    )


def retries(draw: Choices) -> Retry:
    return Retry(
        max_attempts=draw.one(None, 2, 4),
        initial_ms=draw.one(None, 100, 400),
        jitter=draw.one(False, None),
        retry_on=draw.one("default", "default", "default", "always", "app-error"),
    )


def failure(draw: Choices) -> Fail:
    """Raised on every pass."""
    return Fail(error=draw.one(transient_error, transient_error, final_error)(draw))


def fails_briefly(draw: Choices) -> Fail:
    """Raised once or twice."""
    return Fail(error=transient_error(draw), times=draw.one(1, 1, 2))


def fails_once(draw: Choices) -> Fail:
    """Raised once."""
    return Fail(error=transient_error(draw), times=1)


def some_failure(draw: Choices) -> Fail:
    return draw.one(failure, fails_briefly)(draw)


def good_handler(draw: Choices, *goto: str) -> Handler:
    """A handler that succeeds."""
    result = Result(
        form=draw.one("update", "command", "commands"), goto=(Route(to=goto),) if goto else ()
    )
    return Handler(steps=work(draw), result=result, ignores_error=draw.chance(15))


def chain(*nodes: Node) -> Graph:
    linked = [node.model_copy(update={"next": (after.name,)}) for node, after in pairwise(nodes)]
    return Graph(nodes=(*linked, nodes[-1]), entry=(nodes[0].name,))


def side_by_side(*nodes: Node) -> Graph:
    return Graph(nodes=nodes, entry=tuple(node.name for node in nodes))


def any_options(draw: Choices, **fixed: object) -> Options:
    """Ways of calling that must not change the outcome."""
    stream = draw.pick(_STREAMS) if draw.chance(45) else ()
    chosen = {
        "stream": stream,
        "stream_subgraphs": bool(stream) and draw.chance(25),
        "durability": draw.one(None, "sync", "async", "exit"),
        "max_concurrency": draw.between(1, 2) if draw.chance(8) else None,
    }
    return Options.model_validate(chosen | fixed)


def any_checkpointer(draw: Choices) -> Store:
    if draw.chance(35):
        return Store(checkpoint_ms=(draw.one(3, 7),), writes_ms=(draw.one(0, 3, 11),))
    return Store()


def resumed(
    draw: Choices,
    graph: Graph,
    calls: tuple[Call, ...] = (Call(),),
    store: Store | None = None,
    *,
    sync_percent: int = 8,
    **fixed: object,
) -> Drawn:
    """Run with a checkpointer and resumed to its end, now and then through the sync calls.

    There is no concurrency limit unless it is given: it would keep the branches from meeting.
    """
    fixed = {"max_concurrency": None, **fixed}
    aborted = any(call.cut and call.cut.kind == "abort" for call in calls)
    if not aborted and not any(graph.timeouts()) and draw.chance(sync_percent):
        fixed = {"sync_calls": True, "stream": (), "stream_subgraphs": False, **fixed}
    scenario = Scenario(
        graph=graph,
        calls=calls,
        store=store or any_checkpointer(draw),
        heal=True,
        options=any_options(draw, **fixed),
        seed=draw.seed(),
    )
    return Drawn(scenario)
