"""One helper process for each hash seed. They serve every reducer of a run."""

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import Pipe
from typing import Any, Literal, NamedTuple

import cloudpickle  # type: ignore[import-untyped,unused-ignore]

from .attempts import Attempt
from .clues import is_library
from .isolation import uninterrupted
from .pinning import Pinned

SEEDS = (1, 2, 3)
_START = (
    "import sys; sys.path[:] = sys.argv[2:];"
    f"from {__package__}.helper import serve; serve(int(sys.argv[1]))"
)

Mode = Literal["plain", "steady", "trail"]
"""`steady` keeps what several pinned calls have in common, and `trail` follows one."""


class Unavailable(Exception):
    """Why the helpers cannot call this reducer."""


class Answer(NamedTuple):
    outcomes: list[Pinned | None]
    """None for a call that the guard ended."""
    attempts: list[tuple[int | None, Attempt]]
    """Each with the index of its call."""
    skipped: str | None
    """The error of the first statement that an import had to skip."""


class Helpers:
    """A fork may ask them too, while its parent waits."""

    def __init__(self, sources: Sequence[str], files: dict[str, str | None], scratch: str) -> None:
        self._greeting = (list(sources), files, scratch)
        self._lines: list[Any] = []
        self._running = ExitStack()

    def start(self) -> None:
        """Anew, if a fork was cut off: it may have left them busy, or a message half sent."""
        self.stop()
        for seed in SEEDS if os.name == "posix" else ():
            with uninterrupted():
                self._lines.append(self._running.enter_context(_helper(seed)))
        for line in self._lines:
            line.send(self._greeting)

    def stop(self) -> None:
        self._lines.clear()
        self._running.close()

    def answers(self, reducer: Any, calls: Sequence[tuple[Any, Any]], mode: Mode) -> list[Answer]:
        """One for each seed. Only the time limit of the fork that asks ends the wait."""
        if not self._lines:
            raise Unavailable("helper processes need a POSIX system")
        try:
            request = cloudpickle.dumps((reducer, calls, mode))
            for line in self._lines:
                line.send_bytes(request)
            replies = [pickle.loads(line.recv_bytes()) for line in self._lines]
        except EOFError:
            raise Unavailable("the process ended") from None
        except Exception as error:
            raise Unavailable(f"{type(error).__name__}: {error}") from None
        if failure := next((reply for reply in replies if isinstance(reply, str)), None):
            raise Unavailable(failure)
        return replies


@contextmanager
def started(sources: Sequence[str], scratch: str) -> Iterator[Helpers]:
    """`sources` are the modules and files that the run loaded, in that order."""
    files, importing = {}, []
    packages = {source.partition(".")[0] for source in sources}
    for name, module in list(sys.modules.items()):
        held, package = getattr(module, "__dict__", {}), name.partition(".")[0]
        path = held.get("__file__")
        is_users = not is_library(path or "") or package in packages - sys.stdlib_module_names
        if name != "__main__" and package not in ("stepstorm", "langgraph") and is_users:
            files[name] = path
            # Importing it again would come back here, and start more helpers.
            if path and getattr(held.get("__spec__"), "_initializing", False):
                importing.append(module)
    with ExitStack() as stack:
        for module in importing:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        helpers = Helpers(sources, files, scratch)
        stack.callback(helpers.stop)
        helpers.start()
        yield helpers


@contextmanager
def _helper(seed: int) -> Iterator[Any]:
    ours, theirs = Pipe()
    process = subprocess.Popen(
        [sys.executable, "-c", _START, str(theirs.fileno()), *map(str, sys.path)],
        env={**os.environ, "PYTHONHASHSEED": str(seed)},
        pass_fds=[theirs.fileno()],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        process_group=0,
    )
    theirs.close()
    try:
        yield ours
    finally:
        with uninterrupted():
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            ours.close()
