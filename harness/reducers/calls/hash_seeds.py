"""One helper process for each hash seed. They serve every reducer of a run."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import cloudpickle  # type: ignore[import-untyped,unused-ignore]

from ...isolation.child import CAN_FORK, Child
from ...usercode.places import is_library
from .helper import Answer, Mode, serve

SEEDS = (1, 2, 3)


class Unavailable(Exception):
    """Why the helpers cannot call this reducer."""


class Helpers:
    """A fork may ask them too, while its parent waits."""

    def __init__(self, sources: Sequence[str], files: dict[str, str | None], scratch: str) -> None:
        self.scratch = scratch
        self._work = partial(serve, list(sources), files, scratch)
        self._children: list[Child] = []

    def start(self) -> None:
        """Anew, if a fork was cut off: it may have left them busy, or a message half sent."""
        self.stop()
        for seed in SEEDS if CAN_FORK else ():
            self._children.append(Child.python(self._work, seed))

    def stop(self) -> None:
        while self._children:
            self._children.pop().stop()

    def answers(self, reducer: Any, calls: Sequence[tuple[Any, Any]], mode: Mode) -> list[Answer]:
        """One for each seed. Only the time limit of the fork that asks ends the wait."""
        if not self._children:
            raise Unavailable("helper processes need a POSIX system")
        try:
            request = cloudpickle.dumps((reducer, calls, mode))
            for child in self._children:
                child.line.send_bytes(request)
            replies = [child.line.recv() for child in self._children]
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
