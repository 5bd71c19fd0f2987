"""The one way to start a process: a fork, a fresh Python, or another program.

Each leads a process group, so Ctrl-C and CI's SIGTERM reach only the parent, which decides what
they mean, and what a child starts is stopped with it. None outlives its parent, even a killed one.
"""

import _thread
import atexit
import math
import os
import select
import signal
import sys
import traceback
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from subprocess import DEVNULL, PIPE, Popen, TimeoutExpired
from typing import Any, NoReturn, Self

from ..system import ctrl_c_postponed
from .scope import unguarded

CAN_FORK = hasattr(os, "fork")
POLL_SECONDS = 0.1
GRACE_SECONDS = 1.0
"""For a child to clean up in, before it is killed."""
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)

Work = Callable[[Connection], object]
"""What a child does, given its end of the line to the parent."""

# The parent's path comes last at first, or a user's `queue.py` could stand in for Python's.
_PYTHON = f"import sys; sys.path += sys.argv[3:]; from {__name__} import _main; _main()"
# Another program cannot watch its parent, so this leads its group, and kills it once we are gone.
_GROUP_LEADER = ("/bin/sh", "-c", "read line; kill -s KILL 0")

_running: set["Process"] = set()


class Ended(Exception):
    """A child is gone. Its `code` is -N for signal N, and the message reads on from its name."""

    def __init__(self, code: int) -> None:
        super().__init__(code)
        self.code = code

    def __str__(self) -> str:
        code = self.code
        return f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}"


def elapsed() -> float:
    """Real seconds, which neither a simulation nor a test's frozen clock can stop."""
    return os.times().elapsed


class Fork:
    """A bare fork, with Popen's methods. Only what must outlive its parent is not a `Child`."""

    def __init__(self, work: Callable[[], object]) -> None:
        self.returncode: int | None = None
        _flush()  # Or both would print what is waiting.
        # Python swallows a Ctrl-C that lands in one of the hooks that run at a fork.
        with ctrl_c_postponed(), warnings.catch_warnings(), ExitStack() as undo:
            # Our other threads, such as the watchdog, start afresh in a fork.
            warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
            # No signal must find the child before it is ready for it.
            before = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
            self.pid = os.fork()
            if self.pid == 0:
                _run_and_exit(work)

    def poll(self) -> int | None:
        return self._reap(os.WNOHANG)

    def wait(self) -> int | None:
        return self._reap(0)

    def kill(self) -> None:
        if self.poll() is None:
            os.kill(self.pid, signal.SIGKILL)

    def _reap(self, options: int) -> int | None:
        if self.returncode is None and (found := os.waitpid(self.pid, options))[0]:
            self.returncode = os.waitstatus_to_exitcode(found[1])
        return self.returncode


class Process(ABC):
    """What a `Child` and a `Program` share. As a context manager, it is stopped at the end."""

    process: Fork | Popen[bytes]
    _group: int | None = None

    @contextmanager
    def _starting(self) -> Iterator[ExitStack]:
        """It yields a place for what is to be closed when the process has ended."""
        self._resources = ExitStack()
        try:
            with ctrl_c_postponed():
                yield self._resources
                _running.add(self)
        except BaseException:
            self.stop()
            self._resources.close()
            raise

    @property
    def is_ours(self) -> bool:
        """Not once it has been stopped, nor in a fork of its parent."""
        return self in _running

    @abstractmethod
    def wait(self, seconds: float = math.inf) -> None:
        """Let it end by itself, and stop it if it has not done so in time."""

    def stop(self) -> None:
        """Kill it now, with all that it started."""
        with ctrl_c_postponed(), unguarded():
            if self.is_ours:
                _running.remove(self)
                self.process.kill()
                if self._group:
                    with suppress(ProcessLookupError, PermissionError):
                        os.killpg(self._group, signal.SIGKILL)
                self.process.wait()
                self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


class Child(Process):
    """Our own code in another process, and a line for pickled messages to and from it."""

    line: Connection

    @classmethod
    def fork(cls, work: Work, *, own_group: bool = True) -> Self:
        """A child's child that stays in its group is killed with it, even if it cannot run."""
        child, parent = cls(), os.getpid()

        def live() -> None:
            child.line.close()
            if own_group:
                os.setpgid(0, 0)
            _belong_to(parent)
            work(theirs)

        with child._starting() as resources:
            child.line, theirs = Pipe()
            resources.enter_context(child.line)
            with theirs:
                child.process = Fork(live)
            child._group = child.process.pid if own_group else None
        return child

    @classmethod
    def python(cls, work: Work, hash_seed: int) -> Self:
        """A fresh interpreter, which prints nothing. `work` must pickle."""
        child = cls()
        with child._starting() as resources, unguarded():
            child.line, theirs = Pipe()
            resources.enter_context(child.line)
            arguments = map(str, (theirs.fileno(), os.getpid(), *sys.path))
            with theirs:
                child.process = Popen(
                    [sys.executable, "-P", "-c", _PYTHON, *arguments],
                    env={**os.environ, "PYTHONHASHSEED": str(hash_seed)},
                    stdout=DEVNULL,
                    stderr=DEVNULL,
                    pass_fds=[theirs.fileno()],
                    process_group=0,
                )
            child._group = child.process.pid
        child.send(work)
        return child

    def send(self, message: object) -> None:
        with suppress(OSError):  # `receive` will tell how it ended.
            self.line.send(message)

    def receive(self, seconds: float = math.inf) -> Any:
        """The next message. May raise TimeoutError, or Ended."""
        if not ready([self], seconds):
            raise TimeoutError
        with suppress(EOFError, OSError):
            if _readable([self], 0):
                return self.line.recv()
        self.stop()
        raise Ended(self.code)

    def wait(self, seconds: float = math.inf) -> None:
        deadline = elapsed() + seconds
        with self, suppress(TimeoutError, Ended):
            while self.is_ours and (left := deadline - elapsed()) > 0:
                self.receive(left)

    @property
    def code(self) -> int:
        assert self.process.returncode is not None, "it has been stopped"
        return self.process.returncode


class Program(Process):
    """Any program, with pipes for its three streams unless `options` for Popen differ.

    May raise OSError.
    """

    process: Popen[bytes]

    def __init__(
        self, command: Sequence[str], env: Mapping[str, str] | None = None, **options: Any
    ) -> None:
        pipes: dict[str, Any] = {"bufsize": 0, "stdin": PIPE, "stdout": PIPE, "stderr": PIPE}
        with self._starting() as resources:
            leader = resources.enter_context(Popen(_GROUP_LEADER, process_group=0, **pipes))
            self._group = leader.pid
            self.process = Popen(command, env=env, process_group=leader.pid, **pipes | options)
            resources.enter_context(self.process)

    def wait(self, seconds: float = math.inf) -> None:
        """The end of its input tells it to end."""
        with self, suppress(TimeoutExpired):
            if self.is_ours and self.process.stdin:
                self.process.stdin.close()
                self.process.wait(seconds)


def ready(children: Collection[Child], seconds: float) -> list[Child]:
    """Waits for those that have a message, or have ended."""
    deadline = elapsed() + seconds
    while True:
        found = _readable(children, min(max(deadline - elapsed(), 0), POLL_SECONDS))
        # A line stays open for as long as a fork of the child holds it.
        found = found or [child for child in children if child.process.poll() is not None]
        if found or elapsed() >= deadline:
            return found


def wait_for_all(processes: Iterable[Process], seconds: float) -> None:
    deadline = elapsed() + seconds
    with ExitStack() as stopping:
        for process in [stopping.enter_context(process) for process in processes]:
            process.wait(deadline - elapsed())


def exit_child(code: int = 0) -> NoReturn:
    """With none of the exit hooks that a fork has inherited."""
    with unguarded():  # A profiler or coverage.py saves its data on the way out.
        try:
            wait_for_all(_running, GRACE_SECONDS)
            _flush()
        finally:
            os._exit(code)


def _readable(children: Collection[Child], seconds: float) -> list[Child]:
    lines = select.poll()
    for child in children:
        lines.register(child.line, select.POLLIN)
    events = dict(lines.poll(seconds * 1000))
    return [child for child in children if child.line.fileno() in events]


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()


def _run_and_exit(work: Callable[[], object]) -> NoReturn:
    code = 1
    try:
        with suppress(EOFError, ConnectionError):  # The parent has hung up.
            work()
        code = 0
    except BaseException:
        traceback.print_exc()
    finally:
        exit_child(code)


def _main() -> NoReturn:
    """Of `Child.python`."""
    _, descriptor, parent, *path = sys.argv
    del sys.argv[1:]
    _belong_to(int(parent))
    line = Connection(int(descriptor))
    work = line.recv()
    sys.path[:] = path
    _run_and_exit(lambda: work(line))


def _belong_to(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            select.select([], [], [], POLL_SECONDS)
        with unguarded():
            (os.killpg if os.getpgrp() == os.getpid() else os.kill)(os.getpid(), signal.SIGKILL)

    # Some CI runners signal each process of a job. Unlike SIG_IGN, a handler is not handed down.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    with open(os.devnull) as null:  # To read the terminal from another group would suspend it.
        os.dup2(null.fileno(), 0)
    _thread.start_new_thread(watch, ())  # Unknown to `threading`, it is never waited for.


atexit.register(wait_for_all, _running, GRACE_SECONDS)
if CAN_FORK:
    os.register_at_fork(after_in_child=_running.clear)
