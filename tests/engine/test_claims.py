"""One call at a time on a thread, and no claim that outlasts its call."""

import asyncio
import copy
import gc
import os
import signal
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

import engine_kit
import pytest
from engine_kit import THREAD, Script, beside, chain, saved, single, tapped

from stepstorm.engine import (
    Command,
    InMemorySaver,
    SqliteSaver,
    ThreadBusyError,
    get_stream_writer,
    interrupt,
)
from stepstorm.engine.storage import file_locks
from stepstorm.faults import Crash, Fence, faulty_store

OTHER = {"configurable": {"thread_id": "other"}}
YES = Command(resume="yes")


class OwnSaver:
    """Has LangGraph's methods, and no base class."""

    def __init__(self):
        inner = InMemorySaver()
        for name in ("put", "put_writes", "aput", "aput_writes", "aget_tuple", "alist"):
            setattr(self, name, getattr(inner, name))


def slow(saver):
    return tapped(saver, lambda *_: asyncio.sleep(1))


def other_path(path, how):
    if how == "file":
        return path
    path.touch()
    getattr(os, how)(path, path.with_name("other.db"))
    return path.with_name("other.db")


@pytest.fixture(params=["memory", "copy", "wrapped", "own", "connection", "file", "symlink"])
def savers(request, tmp_path):
    """Two ways to one checkpointer."""
    memory, own, path = InMemorySaver(), OwnSaver(), tmp_path / "x.db"
    with ExitStack() as stack:

        def connected(where):
            conn = sqlite3.connect(where, check_same_thread=False)
            stack.enter_context(closing(conn)).execute("PRAGMA synchronous=OFF")
            return conn

        if request.param == "connection":
            conn = connected(":memory:")
            yield SqliteSaver(conn), SqliteSaver(conn)
        elif request.param in ("file", "symlink"):
            yield [SqliteSaver(connected(p)) for p in (path, other_path(path, request.param))]
        else:
            yield {
                "memory": (memory, memory),
                "copy": (memory, copy.copy(memory)),
                "wrapped": (faulty_store(memory, latency=0.001), faulty_store(memory)),
                "own": (own, own),
            }[request.param]


def paying(paid, pay=lambda: asyncio.sleep(1)):
    async def node(state):
        paid.append(interrupt("pay?"))
        await pay()
        return {"log": ["paid"]}

    return single(node)


async def drained(stream):
    return [chunk async for chunk in stream]


RIVALS = {
    "resume": lambda graph: graph.ainvoke(YES, THREAD),
    "turn": lambda graph: graph.ainvoke({}, THREAD),
    "stream": lambda graph: drained(graph.astream(None, THREAD)),
    "edit": lambda graph: graph.aupdate_state(THREAD, {"x": 1}),
}


@pytest.mark.parametrize("rival", RIVALS)
def test_the_second_of_two_calls_is_refused_and_does_nothing(sim, savers, rival):
    paid = []
    one, other = (paying(paid).compile(saver) for saver in savers)

    async def both():
        await one.ainvoke({}, THREAD)
        calls = one.ainvoke(YES, THREAD), RIVALS[rival](other)
        return await asyncio.gather(*calls, return_exceptions=True)

    result, refusal = sim.run(both())
    assert isinstance(refusal, ThreadBusyError)
    assert "'t' is busy: a call in this process" in str(refusal)
    assert (paid, result) == (["yes"], {"log": ["paid"]})
    assert sim.run(other.ainvoke(None, THREAD)) == result


def test_a_sync_call_hinders_neither_reads_nor_other_threads(savers):
    started, go_on = threading.Event(), threading.Event()

    def node(state):
        if state["x"]:
            started.set()
            assert go_on.wait(60)
        return {"log": ["n"]}

    one, other = (single(single(node).compile()).compile(saver) for saver in savers)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(one.invoke, {"x": 1}, THREAD, durability="sync")
        try:
            assert started.wait(60)
            with pytest.raises(ThreadBusyError):
                other.invoke(None, THREAD)
            assert other.get_state(THREAD).next == ("n",)
            assert other.invoke({"x": 0}, OTHER)["log"] == ["n"]
            assert saved(single(node)).invoke({"x": 0}, THREAD)["log"] == ["n"]
        finally:
            go_on.set()
    assert running.result()["log"] == ["n"]


def test_a_node_cannot_edit_its_own_thread(sim):
    async def node(state):
        await graph.aupdate_state(THREAD, {"x": 1})

    graph = saved(single(node))
    with pytest.raises(ThreadBusyError):
        sim.run(graph.ainvoke({}, THREAD))


@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize(
    "start", [lambda g: g.ainvoke, lambda g: lambda *a, **k: drained(g.astream(*a, **k))]
)
def test_a_cancelled_call_saves_its_work_and_makes_way(sim, start, durability):
    a, b = Script("a"), Script("b", delay=9)
    graph = chain(a, b).compile(slow(InMemorySaver()))

    async def main():
        running = asyncio.ensure_future(start(graph)({}, THREAD, durability=durability))
        await asyncio.sleep(0.5)
        running.cancel()
        return await graph.ainvoke(None, THREAD)

    assert (sim.run(main()), a.runs) == ({"log": ["a", "b"]}, 1)


def test_a_call_that_ignores_its_cancellation_keeps_the_thread(sim):
    async def stubborn(state):
        with suppress(asyncio.CancelledError):
            await asyncio.sleep(99)
        await asyncio.sleep(99)

    async def main(graph):
        running = asyncio.ensure_future(graph.ainvoke({}, THREAD))
        await asyncio.sleep(1)
        running.cancel()
        await graph.ainvoke(None, THREAD)

    with pytest.raises(ThreadBusyError):
        sim.run(main(saved(single(stubborn))))


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_call_on_a_closed_loop_holds_nothing():
    async def node(state):
        if not stopped:
            stopped.append(loop.stop())
            await loop.create_future()
        return {"log": ["n"]}

    loop, stopped, graph = asyncio.new_event_loop(), [], saved(single(node))
    loop.set_exception_handler(lambda *_: None)
    task = loop.create_task(graph.ainvoke({}, THREAD))
    loop.run_forever()
    loop.close()
    assert graph.invoke(None, THREAD) == {"log": ["n"]}
    assert not task.done()
    del task
    gc.collect()


@pytest.mark.parametrize("fenced", [True, False])
def test_a_simulated_crash_frees_the_thread_at_once(sim, fenced):
    fence, saver = Fence(), InMemorySaver()

    async def dies(state):
        fence.close()
        try:
            await asyncio.sleep(99)
        finally:
            await asyncio.sleep(99 if fenced else 1)

    async def main():
        checkpointer = faulty_store(saver, fence=fence) if fenced else saver
        with pytest.raises(Crash):
            await fence.run(single(dies).compile(checkpointer).ainvoke({}, THREAD))
        return await single(Script("n")).compile(saver).ainvoke(None, THREAD)

    assert sim.run(main()) == {"log": ["n"]}
    assert sim.now == (0 if fenced else 1)


@pytest.mark.parametrize("durability", ["sync", "async", "exit"])
@pytest.mark.parametrize("checkpointer", [lambda saver: saver, slow])
@pytest.mark.parametrize("ending", ["dropped", "closed", "kept"])
def test_a_sync_stream_that_its_reader_left(sim, ending, checkpointer, durability):
    a, b = Script("a"), Script("b")
    graph = chain(a, b).compile(checkpointer(InMemorySaver()))
    stream = graph.stream({}, THREAD, durability=durability)
    assert next(stream) == {"a": {"log": ["a"]}}
    if ending == "dropped":
        del stream
    elif ending == "closed":
        stream.close()
    assert graph.invoke(None, THREAD) == {"log": ["a", "b"]}
    if ending == "kept":
        with pytest.raises(ThreadBusyError, match="ended by a later call"):
            next(stream)
    assert (a.runs, b.runs) == (1, 1)


@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize("then", ["invoke", "ainvoke", "astream"])
@pytest.mark.parametrize("kept", [True, False])
def test_an_async_stream_that_its_reader_left(sim, kept, then, durability):
    a, b, sibling = Script("a"), Script("b"), Script("sibling", delay=0 if kept else 5)
    graph = saved(beside(chain(a, b), sibling))

    async def main():
        streams = [graph.astream({}, THREAD, durability=durability)]
        async for _ in streams[0] if kept else streams.pop():
            break
        if then == "invoke":
            graph.invoke(None, THREAD)
        elif then == "ainvoke":
            await graph.ainvoke(None, THREAD)
        else:
            await drained(graph.astream(None, THREAD))
        await asyncio.sleep(9)

    sim.run(main())
    assert graph.get_state(THREAD).values == {"log": ["a", "sibling", "b"]}
    assert (a.runs, b.runs) == (1, 1)


def test_a_stream_inside_a_dropped_generator_makes_way(sim):
    graph = saved(beside(single(Script("n")), Script("sibling", delay=5)))

    async def relayed(stream):
        async for chunk in stream:
            yield chunk

    async def main():
        async for _ in relayed(relayed(graph.astream({}, THREAD))):
            break
        return await graph.ainvoke(None, THREAD)

    assert sim.run(main()) == {"log": ["n", "sibling"]}


def test_a_slow_reader_keeps_the_thread_from_other_callers(sim):
    graph = saved(chain(Script("a"), Script("b")))

    async def read():
        return [await asyncio.sleep(2, chunk) async for chunk in graph.astream({}, THREAD)]

    async def main():
        reading = asyncio.ensure_future(read())
        await asyncio.sleep(1)
        with pytest.raises(ThreadBusyError):
            await graph.ainvoke(None, THREAD)
        with pytest.raises(ThreadBusyError):
            graph.invoke(None, THREAD)
        return await reading

    assert len(sim.run(main())) == 2


def test_a_stream_keeps_the_thread_while_a_node_runs(sim):
    async def pay():
        get_stream_writer()("paying")
        await asyncio.sleep(1)

    graph = saved(paying(paid := [], pay))
    graph.invoke({}, THREAD)
    for _ in graph.stream(YES, THREAD, stream_mode="custom"):
        with pytest.raises(ThreadBusyError):
            graph.invoke(YES, THREAD)
    assert paid == ["yes"]


@pytest.mark.parametrize("checkpointer", [lambda saver: saver, slow])
def test_the_last_chunk_of_a_stream_may_be_answered_inside_the_loop(sim, checkpointer):
    graph = paying(paid := []).compile(checkpointer(InMemorySaver()))
    for _ in graph.stream({}, THREAD):
        for _ in graph.stream(YES, THREAD):
            graph.update_state(THREAD, {"x": 1})
    assert (paid, graph.get_state(THREAD).values) == (["yes"], {"log": ["paid"], "x": 1})


HOLDER = """
import os, sys
from engine_kit import THREAD, single
from stepstorm.engine import SqliteSaver

def node(state):
    if os.fork():  # The child outlives its parent, and must not keep the claim alive.
        print("running", flush=True)
    sys.stdin.buffer.raw.read()
    os._exit(0)

with SqliteSaver.from_conn_string(sys.argv[1]) as saver:
    single(node).compile(saver).invoke({}, THREAD)
"""


@pytest.mark.parametrize("how", ["file", "symlink", "link"])
def test_another_process_holds_the_thread_until_it_is_killed(tmp_path, how):
    path, node = tmp_path / "x.db", Script("n")
    command = [sys.executable, "-W", "ignore", "-c", HOLDER, other_path(path, how)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=Path(engine_kit.__file__).parent, **pipes) as holder:
        assert holder.stdout.readline() == b"running\n"
        with SqliteSaver.from_conn_string(path) as saver:
            graph = single(node).compile(saver)
            with pytest.raises(ThreadBusyError, match="another process"):
                graph.invoke(None, THREAD)
            assert graph.invoke({}, OTHER) == {"log": ["n"]}
            with pytest.raises(ThreadBusyError, match="another process"):
                graph.update_state(THREAD, {"x": 1})
            holder.kill()
            assert holder.wait() == -signal.SIGKILL
            assert graph.invoke(None, THREAD) == {"log": ["n"]}
    assert node.runs == 2
    assert not list(tmp_path.glob("x.db-*"))


def test_without_fcntl_each_name_gets_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(file_locks, "fcntl", None)
    lock = partial(file_locks.locked, str(tmp_path / "claims"), 0o600)
    for _ in range(2):
        with lock("a"), lock("b"), pytest.raises(BlockingIOError), lock("a"):
            pass
