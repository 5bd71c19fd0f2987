"""The one way to run a child, and the ordered map that is built on it."""

import ast
import os
import select
import signal
import subprocess
import sys
import threading
from concurrent.futures import BrokenExecutor
from functools import partial
from itertools import count
from multiprocessing import Pipe
from pathlib import Path

import pytest

import stepstorm.harness
from stepstorm.harness.isolation.child import Child, Ended, Program
from stepstorm.harness.isolation.parallel import map_in_order
from stepstorm.harness.sim import Simulation, Stuck

HARNESS = Path(stepstorm.harness.__file__).parent
STARTERS = {
    "os": ("fork", "posix_spawn", "spawn", "exec", "system", "popen"),
    "subprocess": ("Popen", "run", "call", "check_", "getoutput", "getstatusoutput"),
    "multiprocessing": ("Process", "Pool", "Manager", "get_context"),
    "futures": ("ProcessPoolExecutor",),
    "asyncio": ("create_subprocess",),
    "pty": ("fork", "spawn"),
}


def starters_in(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute):
            owner, names = getattr(node.value, "id", getattr(node.value, "attr", "")), [node.attr]
        elif isinstance(node, ast.ImportFrom):
            owner, names = node.module or "", [alias.name for alias in node.names]
        else:
            continue
        known = tuple(name for part in owner.split(".") for name in STARTERS.get(part, ()))
        yield from (name for name in names if name.startswith(known))


def test_only_one_module_starts_processes():
    found = {
        path.relative_to(HARNESS).as_posix(): names
        for path in HARNESS.rglob("*.py")
        if (names := set(starters_in(path.read_text())))
    }
    # The fork server is a script for the user's own Python, which cannot import ours.
    assert found == {"isolation/child.py": {"fork", "Popen"}, "isolation/fork_server.py": {"fork"}}


@pytest.fixture
def all_gone():
    """Each fork inherits one end of a pipe, so the other end shows when all of them are gone."""
    reader, writer = os.pipe()

    def check():
        os.close(writer)
        return bool(select.select([reader], [], [], 60)[0])

    yield check
    os.close(reader)


def hang(*_):
    select.select([], [], [], 120)


def fork_one_that_hangs():
    if os.fork() == 0:
        hang()
        os._exit(0)


def test_messages_go_both_ways_and_the_end_is_told():
    def double(line):
        line.send(line.recv() * 2)
        os._exit(7)

    with Child.fork(double) as child:
        with pytest.raises(TimeoutError):
            child.receive(0.01)
        child.send(21)
        assert child.receive() == 42
        with pytest.raises(Ended, match="exited with code 7"):
            child.receive()


def test_an_error_in_a_child_is_printed(capfd):
    child = Child.fork(lambda line: 1 / 0)
    child.wait()
    assert (child.code, "ZeroDivisionError" in capfd.readouterr().err) == (1, True)


def test_a_child_that_is_late_is_killed():
    child = Child.fork(hang)
    child.wait(0.05)
    assert str(Ended(child.code)) == "was killed by signal 9"


def test_what_a_child_started_neither_hides_its_end_nor_outlives_it(all_gone):
    with Child.fork(lambda line: fork_one_that_hangs()) as child, pytest.raises(Ended):
        child.receive(60)
    assert all_gone()


def test_no_descendant_outlives_a_killed_parent(all_gone):
    def inner(outer_line, line):
        fork_one_that_hangs()
        outer_line.send("started")
        hang()

    with Child.fork(lambda line: Child.fork(partial(inner, line)).wait()) as parent:
        parent.receive()
        os.kill(parent.process.pid, signal.SIGKILL)
        assert all_gone()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signals_are_left_to_the_parent(number):
    with Child.fork(lambda line: line.send(line.recv())) as child:
        os.kill(child.process.pid, number)
        child.send("still here")
        assert child.receive() == "still here"


def test_a_program_can_be_signalled_and_is_left_alone_by_a_fork():
    with Program(["cat"]) as program:
        Child.fork(lambda line: program.stop()).wait()
        program.process.terminate()
        assert program.process.wait(60) == -signal.SIGTERM


def describe_python(line):
    line.send((os.environ["PYTHONHASHSEED"], sys.path))


def test_a_fresh_python_has_its_hash_seed_and_the_parents_path(tmp_path, monkeypatch):
    (tmp_path / "select.py").write_text("raise SystemExit('it shadows the real one')")
    monkeypatch.syspath_prepend(tmp_path)
    with Child.python(describe_python, hash_seed=7) as child:
        assert child.receive() == ("7", sys.path)
        child.wait()


def test_a_deadlock_is_known_in_a_child_too():
    def deadlock(line):
        (lock := threading.Lock()).acquire()
        with Simulation() as sim, pytest.raises(Stuck) as stuck:
            sim.call(lambda: lock.acquire())
        line.send(stuck.value.kind)

    with Child.fork(deadlock) as child:
        assert child.receive() == "deadlock"
        child.wait()


def test_without_fork_it_can_be_imported_and_maps_in_this_process(unmeasured_programs):
    program = (
        "import os, select, signal, subprocess\n"
        "del os.fork, os.register_at_fork, os.WNOHANG, os.killpg, select.poll\n"
        "del signal.SIGKILL, signal.pthread_sigmask\n"
        "from stepstorm.harness.isolation.parallel import map_in_order\n"
        "pids = map_in_order(lambda *_: os.getpid(), 'ab', bool, 2)\n"
        "assert list(pids) == [os.getpid()] * 2\n"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_results_come_in_order_though_they_are_not_made_in_order():
    reader, writer = Pipe()
    steps = []

    def work(item, progress):
        if item == 0:
            reader.recv()
        elif item == 3:
            writer.send("go on")
        progress(1)
        return item * item

    with reader, writer:
        results = list(map_in_order(work, range(20), lambda n: bool(steps.append(n)), 2))
    assert (results, sum(steps)) == ([item * item for item in range(20)], 20)


def test_a_stop_ends_the_items_under_way_and_starts_no_more(all_gone):
    steps = []

    def work(item, progress):
        progress(1)
        while not progress(0):
            select.select([], [], [], 0.01)
        return item

    def progress(more):
        steps.append(more)
        return sum(steps) == 2

    assert list(map_in_order(work, count(), progress, 2)) == [0, 1]
    assert all_gone()


def test_an_error_comes_in_its_turn_and_no_worker_is_waited_for(all_gone):
    results = map_in_order(lambda n, _: hang() if n < 0 else 1 / n, [1, 0, -1], bool, 3)
    assert next(results) == 1
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert all_gone()


def test_a_worker_that_dies_breaks_the_map():
    with pytest.raises(BrokenExecutor, match="exited with code 3"):
        list(map_in_order(lambda code, _: os._exit(code), [3], bool, 2))
