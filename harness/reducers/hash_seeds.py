"""One helper process for each hash seed. They serve every reducer of a run."""

import os
import pickle
import select
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from multiprocessing import Pipe
from typing import Any

import cloudpickle  # type: ignore[import-untyped,unused-ignore]

from .clues import is_library

SEEDS = (1, 2, 3)
_PATIENCE_SECONDS = 120
_START = (
    "import sys; sys.path[:] = sys.argv[2:];"
    f"from {__package__}.helper import serve; serve(int(sys.argv[1]))"
)


class Unavailable(Exception):
    """Why the helpers cannot call this reducer."""


class Helpers:
    """A fork may ask them too, while its parent waits."""

    def __init__(self, lines: Sequence[Any]) -> None:
        self._lines = lines

    def results(self, function: Any, calls: Sequence[tuple[Any, Any]]) -> list[tuple[Any, ...]]:
        """For each call, its outcome under each seed."""
        if not self._lines:
            raise Unavailable("helper processes need a POSIX system")
        # The reply to a fork that was cut off may still be on its way.
        token = os.urandom(8)
        try:
            request = (token, cloudpickle.dumps((function, calls)))
            for line in self._lines:
                line.send(request)
        except Exception as error:
            raise Unavailable(f"{type(error).__name__}: {error}") from None
        replies = [_reply(line, token) for line in self._lines]
        if failure := next((reply for reply in replies if isinstance(reply, str)), None):
            raise Unavailable(failure)
        return list(zip(*replies, strict=True))


def _reply(line: Any, token: bytes) -> Any:
    # The line's own `poll` would wait for ever on a frozen clock.
    while select.select([line], [], [], _PATIENCE_SECONDS)[0]:
        try:
            answered, reply = pickle.loads(line.recv_bytes())
        except (EOFError, OSError):
            return "the process ended"
        if answered == token:
            return reply
    return f"no answer within {_PATIENCE_SECONDS} s"


@contextmanager
def started(sources: Sequence[str]) -> Iterator[Helpers]:
    """`sources` are the modules and files that the run loaded, in that order."""
    files, importing = {}, []
    for name, module in list(sys.modules.items()):
        held = getattr(module, "__dict__", {})
        path = held.get("__file__")
        if name != "__main__" and not name.startswith("stepstorm") and not is_library(path or ""):
            files[name] = path
            # Importing it again would come back here, and start more helpers.
            if path and getattr(held.get("__spec__"), "_initializing", False):
                importing.append(module)
    with ExitStack() as stack:
        for module in importing:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        lines = [stack.enter_context(_helper(seed)) for seed in SEEDS if os.name == "posix"]
        for line in lines:
            line.send((list(sources), files))
        yield Helpers(lines)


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
    )
    theirs.close()
    try:
        yield ours
    finally:
        process.kill()
        process.wait()
        ours.close()
