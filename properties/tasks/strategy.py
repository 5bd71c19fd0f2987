"""Nodes and entrypoints that call tasks, which may fail, time out or ask."""

from ...harness.model.graph import Ask, Graph, Node, Spawn, Task
from ...harness.model.scenario import Scenario
from ...harness.model.suite import Drawn, Suite
from ..shared.generators.choices import Choices, drawn_from
from ..shared.generators.parts import (
    any_checkpointer,
    any_options,
    fails_briefly,
    good_handler,
    limit,
    overrun,
    retries,
    some_failure,
    work,
)


def _sound(draw: Choices) -> Task:
    steps = work(draw) if draw.chance(85) else (Spawn(tasks=(Task(steps=work(draw)),)),)
    return Task(
        steps=steps, returns_none=draw.chance(15), timeout=draw.maybe(25, lambda: limit(draw))
    )


def _troubled(draw: Choices) -> Task:
    retry = draw.maybe(55, lambda: retries(draw))
    if draw.chance(40):
        return Task(steps=(overrun(draw, draw.one(None, 1)),), timeout=limit(draw), retry=retry)
    return Task(steps=(*work(draw), some_failure(draw)), retry=retry)


def _drawn(draw: Choices, node: Node, *, resumes: bool = False) -> Drawn:
    """Run the node as an entrypoint, alone in a graph, or beside a sibling."""
    if draw.chance(35):
        graph = Graph(nodes=(node,), entry=("a",), entrypoint=True)
    else:
        node = node.model_copy(update={"handler": draw.maybe(50, lambda: good_handler(draw))})
        peers = draw.several(0, 1, lambda: Node(name="b", steps=work(draw)))
        graph = Graph(nodes=(node, *peers), entry=("a", *(peer.name for peer in peers)))
    store = draw.maybe(100 if resumes else 30, lambda: any_checkpointer(draw))
    options = any_options(draw, max_concurrency=None)
    return Drawn(
        Scenario(graph=graph, store=store, heal=resumes, options=options, seed=draw.seed())
    )


def failing_task(draw: Choices) -> Drawn:
    """One of the tasks is in trouble, and its caller may catch that, retry, or have a handler."""
    tasks = (*draw.several(0, 2, lambda: _sound(draw)), _troubled(draw))
    spawn = Spawn(tasks=draw.sample(tasks, len(tasks)), catch=draw.chance(35))
    retry = draw.maybe(50, lambda: retries(draw))
    return _drawn(draw, Node(name="a", steps=(spawn, *work(draw)), retry=retry))


def failing_caller(draw: Choices) -> Drawn:
    """The caller fails or times out once its tasks are done, and is retried."""
    spawn = Spawn(tasks=draw.several(1, 2, lambda: _sound(draw)))
    slow = draw.chance(50)
    node = Node(
        name="a",
        steps=(spawn, overrun(draw, draw.one(1, None)) if slow else fails_briefly(draw)),
        retry=draw.maybe(80, lambda: retries(draw)),
        timeout=limit(draw) if slow else None,
    )
    return _drawn(draw, node)


def paused_caller(draw: Choices) -> Drawn:
    """Tasks finish on both sides of an interrupt, so that some results are read back."""

    def spawn() -> Spawn:
        return Spawn(tasks=draw.several(1, 2, lambda: _sound(draw)))

    ask = Ask(text=draw.text())
    beforehand = (spawn(),) if draw.chance(60) else work(draw)
    in_a_task = Spawn(tasks=(_sound(draw), Task(steps=(*beforehand, ask))))
    pause = in_a_task if draw.chance(50) else ask
    failures = draw.several(0, 1, lambda: fails_briefly(draw))
    node = Node(name="a", steps=(spawn(), *failures, pause, spawn()), retry=retries(draw))
    return _drawn(draw, node, resumes=True)


SUITE = Suite(
    "tasks",
    "Tasks and entrypoints: retries, timeouts, results and errors",
    drawn_from(failing_task, failing_task, failing_caller, paused_caller),
    examples=180,
)
