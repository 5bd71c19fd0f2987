"""Nodes and entrypoints that call tasks, which may fail, time out or ask."""

from ...harness.model.graph import Ask, Graph, Node, Spawn, Task
from ...harness.model.scenario import Scenario
from ...harness.model.suite import Case, Suite
from ..shared.generators.choices import Dice, rolled
from ..shared.generators.parts import (
    any_options,
    any_store,
    hiccup,
    limit,
    overrun,
    rescuer,
    retries,
    trouble,
    work,
)


def _sound(dice: Dice) -> Task:
    steps = work(dice) if dice.chance(85) else (Spawn(tasks=(Task(steps=work(dice)),)),)
    return Task(
        steps=steps, returns_none=dice.chance(15), timeout=dice.maybe(25, lambda: limit(dice))
    )


def _troubled(dice: Dice) -> Task:
    retry = dice.maybe(55, lambda: retries(dice))
    if dice.chance(40):
        return Task(steps=(overrun(dice, dice.one(None, 1)),), timeout=limit(dice), retry=retry)
    return Task(steps=(*work(dice), trouble(dice)), retry=retry)


def _case(dice: Dice, node: Node, *, resumes: bool = False) -> Case:
    """Run the node as an entrypoint, alone in a graph, or beside a sibling."""
    if dice.chance(35):
        graph = Graph(nodes=(node,), entry=("a",), entrypoint=True)
    else:
        node = node.model_copy(update={"handler": dice.maybe(50, lambda: rescuer(dice))})
        peers = dice.several(0, 1, lambda: Node(name="b", steps=work(dice)))
        graph = Graph(nodes=(node, *peers), entry=("a", *(peer.name for peer in peers)))
    store = dice.maybe(100 if resumes else 30, lambda: any_store(dice))
    options = any_options(dice, max_concurrency=None)
    return Case(Scenario(graph=graph, store=store, heal=resumes, options=options, seed=dice.seed()))


def failing_task(dice: Dice) -> Case:
    """One of the tasks is in trouble, and its caller may catch that, retry, or have a handler."""
    tasks = (*dice.several(0, 2, lambda: _sound(dice)), _troubled(dice))
    spawn = Spawn(tasks=dice.sample(tasks, len(tasks)), catch=dice.chance(35))
    retry = dice.maybe(50, lambda: retries(dice))
    return _case(dice, Node(name="a", steps=(spawn, *work(dice)), retry=retry))


def failing_caller(dice: Dice) -> Case:
    """The caller fails or times out once its tasks are done, and is retried."""
    spawn = Spawn(tasks=dice.several(1, 2, lambda: _sound(dice)))
    slow = dice.chance(50)
    node = Node(
        name="a",
        steps=(spawn, overrun(dice, dice.one(1, None)) if slow else hiccup(dice)),
        retry=dice.maybe(80, lambda: retries(dice)),
        timeout=limit(dice) if slow else None,
    )
    return _case(dice, node)


def paused_caller(dice: Dice) -> Case:
    """Tasks finish on both sides of a question, so that some results come from the store."""

    def spawn() -> Spawn:
        return Spawn(tasks=dice.several(1, 2, lambda: _sound(dice)))

    ask = Ask(text=dice.text())
    beforehand = (spawn(),) if dice.chance(60) else work(dice)
    in_a_task = Spawn(tasks=(_sound(dice), Task(steps=(*beforehand, ask))))
    pause = in_a_task if dice.chance(50) else ask
    stumble = dice.several(0, 1, lambda: hiccup(dice))
    node = Node(name="a", steps=(spawn(), *stumble, pause, spawn()), retry=retries(dice))
    return _case(dice, node, resumes=True)


SUITE = Suite(
    "tasks",
    "Tasks and entrypoints: retries, timeouts, results and errors",
    rolled(failing_task, failing_task, failing_caller, paused_caller),
    examples=180,
)
