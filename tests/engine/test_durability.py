import asyncio
import itertools

import pytest
from engine_kit import RETRY, THREAD, Crash, Script, abort_after, beside, chain, single, tapped

from stepstorm.engine import InMemorySaver, task

MODES = ["sync", "async", "exit"]


def slow(saver):
    return tapped(saver, lambda *_: asyncio.sleep(1))


@pytest.mark.parametrize(("mode", "gap", "end"), [("sync", 2, 6), ("async", 0, 6), ("exit", 0, 1)])
def test_when_each_mode_waits_for_the_checkpointer(sim, mode, gap, end):
    a, b = Script("a"), Script("b")
    graph = chain(a, b).compile(slow(InMemorySaver()))
    sim.run(graph.ainvoke({}, THREAD, durability=mode))
    assert (b.starts[0] - a.starts[0], sim.now) == (gap, end)
    assert graph.get_state(THREAD).values == {"log": ["a", "b"]}


@pytest.mark.parametrize("mode", MODES)
def test_an_abort_leaves_nothing_unsaved(sim, mode):
    graph = beside(single(Script("n", delay=99)), Script("done")).compile(slow(InMemorySaver()))
    sim.run(abort_after(2.5, graph.ainvoke({}, THREAD, durability=mode)))
    state = graph.get_state(THREAD)
    assert (state.values, state.next) == ({"log": ["done"]}, ("n",))


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_a_checkpointer_failure_in_a_subgraph_is_no_node_failure(sim, mode):
    async def fail(kind, payload):
        if payload == [("log", ["inner"])]:
            raise OSError("disk full")

    inner, handler = Script("inner"), Script("h")
    builder = single(chain(inner).compile(), retry_policy=RETRY, error_handler=handler)
    with pytest.raises(OSError, match="disk full"):
        sim.run(builder.compile(tapped(InMemorySaver(), fail)).ainvoke({}, THREAD, durability=mode))
    assert (inner.runs, handler.runs) == (1, 0)


def test_a_crash_in_a_task_that_nobody_awaits_ends_the_run(sim):
    async def node(state):
        task(Script("doomed", Crash(), delay=1))({})
        await asyncio.sleep(99)

    with pytest.raises(Crash):
        sim.run(single(node, error_handler=Script("h")).compile().ainvoke({}))
    assert sim.now == 1


def saga():
    """A subgraph beside a failing node. Returns the graph, and the nodes that log a result."""
    a, b, handler, last = nodes = [Script(name, delay=1) for name in ("a", "b", "h", "last")]
    builder = single(chain(a, b).compile()).add_node(last).add_edge("n", "last")
    builder.add_node("bad", lambda _: 1 / 0, error_handler=handler).set_entry_point("bad")
    return builder, nodes


def crash_at_write(point, acknowledged):
    count = itertools.count()

    async def before_write(kind, payload):
        await asyncio.sleep(0.3)
        if next(count) >= point:
            raise Crash
        acknowledged.append(payload)

    return before_write


@pytest.mark.parametrize("mode", ["sync", "async"])
@pytest.mark.parametrize("point", range(1, 14))
def test_a_crash_at_any_write_loses_nothing_and_repeats_nothing_saved(sim, mode, point):
    saver, acknowledged = InMemorySaver(), []
    doomed = saga()[0].compile(tapped(saver, crash_at_write(point, acknowledged)))
    with pytest.raises(Crash):
        sim.run(doomed.ainvoke({}, THREAD, durability=mode))
    builder, nodes = saga()
    assert sim.run(builder.compile(saver).ainvoke(None, THREAD))["log"] == ["h", "a", "b", "last"]
    for node in nodes:
        assert node.runs == (0 if [("log", [node.name])] in acknowledged else 1)


def test_a_crash_before_a_breakpoint_was_reported_does_not_skip_it(sim):
    saver, builder = InMemorySaver(), chain(Script("a"), Script("b"))
    doomed = builder.compile(tapped(saver, crash_at_write(4, [])), interrupt_before=["b"])
    with pytest.raises(Crash):
        sim.run(doomed.ainvoke({}, THREAD))
    graph = builder.compile(saver, interrupt_before=["b"])
    assert [graph.invoke(None, THREAD)["log"] for _ in range(2)] == [["a"], ["a", "b"]]
