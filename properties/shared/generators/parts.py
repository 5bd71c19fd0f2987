"""Small parts of graphs and scenarios, which several suites share.

Work lasts a multiple of 100 ms and limits end in 50, so that no body ties with its deadline.
"""

from itertools import pairwise

from ....harness.model.graph import Fail, Graph, Handler, Node, Result, Route, Sleep, Step
from ....harness.model.policies import Retry, Timeout
from ....harness.model.scenario import Call, Options, Scenario, Store, StreamMode
from ....harness.model.suite import Case
from .choices import Dice
from .errors import final_error, transient_error

_STREAMS: tuple[tuple[StreamMode, ...], ...] = (
    ("values",),
    ("updates", "values"),
    ("custom", "values"),
    ("updates",),
)


def work(dice: Dice) -> tuple[Step, ...]:
    """At most 300 ms of it."""
    ms = dice.one(0, 100, 200, 300)
    return (Sleep(ms=ms),) if ms else ()


def overrun(dice: Dice, times: int | None = None) -> Sleep:
    """Outlasts every `limit`."""
    return Sleep(ms=dice.one(2000, 5000), times=times)


def limit(dice: Dice, choices: tuple[int, ...] = (450, 750, 1250)) -> Timeout:
    """By default it leaves room for `work`."""
    ms = dice.pick(choices)
    return dice.one(
        Timeout(run_ms=ms),
        Timeout(run_ms=ms, bare=True),
        Timeout(idle_ms=ms),
        Timeout(idle_ms=ms, refresh_on="heartbeat"),
        Timeout(run_ms=ms + 200, idle_ms=ms),
    )


def retries(dice: Dice) -> Retry:
    return Retry(
        max_attempts=dice.one(None, 2, 4),
        initial_ms=dice.one(None, 100, 400),
        jitter=dice.one(False, None),
        retry_on=dice.one("default", "default", "default", "always", "app-error"),
    )


def failure(dice: Dice) -> Fail:
    """Raised on every pass."""
    return Fail(error=dice.one(transient_error, transient_error, final_error)(dice))


def hiccup(dice: Dice) -> Fail:
    """Raised once or twice."""
    return Fail(error=transient_error(dice), times=dice.one(1, 1, 2))


def stumble(dice: Dice) -> Fail:
    """Raised once."""
    return Fail(error=transient_error(dice), times=1)


def trouble(dice: Dice) -> Fail:
    return dice.one(failure, hiccup)(dice)


def rescuer(dice: Dice, *goto: str) -> Handler:
    """A handler that succeeds."""
    result = Result(
        form=dice.one("update", "command", "commands"), goto=(Route(to=goto),) if goto else ()
    )
    return Handler(steps=work(dice), result=result, ignores_error=dice.chance(15))


def chain(*nodes: Node) -> Graph:
    linked = [node.model_copy(update={"next": (after.name,)}) for node, after in pairwise(nodes)]
    return Graph(nodes=(*linked, nodes[-1]), entry=(nodes[0].name,))


def side_by_side(*nodes: Node) -> Graph:
    return Graph(nodes=nodes, entry=tuple(node.name for node in nodes))


def any_options(dice: Dice, **fixed: object) -> Options:
    """Ways of calling that must not change the outcome."""
    stream = dice.pick(_STREAMS) if dice.chance(45) else ()
    chosen = {
        "stream": stream,
        "stream_subgraphs": bool(stream) and dice.chance(25),
        "durability": dice.one(None, "sync", "async", "exit"),
        "max_concurrency": dice.between(1, 2) if dice.chance(8) else None,
    }
    return Options.model_validate(chosen | fixed)


def any_store(dice: Dice) -> Store:
    if dice.chance(35):
        return Store(checkpoint_ms=(dice.one(3, 7),), writes_ms=(dice.one(0, 3, 11),))
    return Store()


def healed(
    dice: Dice,
    graph: Graph,
    calls: tuple[Call, ...] = (Call(),),
    store: Store | None = None,
    *,
    sync_percent: int = 8,
    **fixed: object,
) -> Case:
    """Run on a store and resumed to its end, now and then through the sync calls.

    There is no concurrency limit unless it is given: it would keep the branches from meeting.
    """
    fixed = {"max_concurrency": None, **fixed}
    aborted = any(call.cut and call.cut.kind == "abort" for call in calls)
    if not aborted and not any(graph.timeouts()) and dice.chance(sync_percent):
        fixed = {"sync_calls": True, "stream": (), "stream_subgraphs": False, **fixed}
    scenario = Scenario(
        graph=graph,
        calls=calls,
        store=store or any_store(dice),
        heal=True,
        options=any_options(dice, **fixed),
        seed=dice.seed(),
    )
    return Case(scenario)
