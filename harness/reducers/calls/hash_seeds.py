"""One helper process for each hash seed, and both ends of the line to it.

They serve every reducer of a run. Each calls it in a fork, and answers with plain data.
"""

import ast
import gc
import os
import pickle
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import machinery, util
from multiprocessing.connection import Connection
from types import CodeType
from typing import Any, Literal, NamedTuple

import cloudpickle  # type: ignore[import-untyped,unused-ignore]

from ...isolation.child import CAN_FORK, Child, Ended
from ...usercode.places import is_library
from ...usercode.specs import BadSpec, load_module
from .caller import Attempt, Caller, Prevented, Raised, ReducerGuard
from .clock import Clock
from .fork import isolated
from .tracing import Outcome, controlled_call, in_common, outcome_of
from .values import restore, snapshot

SEEDS = (1, 2, 3)
Mode = Literal["plain", "steady", "trace"]
"""`steady` keeps what several controlled calls have in common, and `trace` follows one."""

_skipped: list[str] = []
_SKIPPING = f"""
try: pass
except Exception: __import__("sys").modules[{__name__!r}].note_skipped()
"""


class Answer(NamedTuple):
    outcomes: list[Outcome | None]
    """None for a call that the guard ended."""
    attempts: list[tuple[int | None, Attempt]]
    """Each with the index of its call."""
    skipped: str | None
    """The error of the first statement that an import had to skip."""


class Unavailable(Exception):
    """Why the helpers cannot call this reducer."""


class Helpers:
    """A fork may ask them too, while its parent waits."""

    def __init__(self, sources: Sequence[str], files: dict[str, str | None], scratch: str) -> None:
        self.scratch = scratch
        self._work = partial(_serve, list(sources), files, scratch)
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


def note_skipped() -> None:
    _skipped.append(str(Raised(sys.exception() or Exception())))


class _Forgiving(machinery.SourceFileLoader):
    """A module may open a log or a database as it is imported, which is refused here.

    Its reducers seldom need that, so a statement that fails is skipped.
    """

    def get_code(self, fullname: str) -> CodeType:
        tree = ast.parse(self.get_data(self.path), self.path)
        for index, statement in enumerate(tree.body):
            is_future = isinstance(statement, ast.ImportFrom) and statement.module == "__future__"
            if not is_future and (index or ast.get_docstring(tree) is None):
                wrapper: Any = ast.parse(_SKIPPING).body[0]
                wrapper.body = [statement]
                tree.body[index] = wrapper
        return compile(tree, self.path, "exec", dont_inherit=True)


class _UsersModules:
    """Finds the parent's, also those that it imported by their paths, as pytest does."""

    def __init__(self, files: dict[str, str | None]) -> None:
        self.files = files

    def find_spec(self, name: str, *_: Any) -> machinery.ModuleSpec | None:
        path = self.files.get(name)
        if path and path.endswith(".py"):
            return util.spec_from_file_location(name, path, loader=_Forgiving(name, path))
        return None


class _Packages(_UsersModules):
    """The last resort, for a folder that has no `__init__.py` and is not on the path."""

    def find_spec(self, name: str, *_: Any) -> machinery.ModuleSpec | None:
        is_folder = name in self.files and not self.files[name]
        return machinery.ModuleSpec(name, None, is_package=True) if is_folder else None


def _serve(
    sources: list[str], files: dict[str, str | None], scratch: str, line: Connection
) -> None:
    guard = ReducerGuard(tempfile.mkdtemp(dir=scratch))
    guard.activate_for_good()
    sys.meta_path[:] = [_UsersModules(files), *sys.meta_path, _Packages(files)]
    for source in sources:
        with suppress(BadSpec):  # It will fail again, and say why, if a reducer needs it.
            load_module(source)
    with Clock().in_use():  # freezegun remembers where the clocks are, so no fork has to look.
        pass
    gc.freeze()
    while True:
        line.send(_answer(line.recv_bytes(), guard))


def _answer(request: bytes, guard: ReducerGuard) -> Answer | str:
    try:
        (function, ignore_ids), calls, mode = pickle.loads(request)
        guard.take()  # The parent has already let the imports do what they do.
        return isolated(
            lambda: _outcomes(Caller(function, guard, ignore_ids), calls, mode), own_group=False
        )
    except Ended:
        return "there it ended the process"
    except (Exception, SystemExit) as error:
        return f"{type(error).__name__}: {error}"


def _outcomes(caller: Caller, calls: Sequence[tuple[Any, Any]], mode: Mode) -> Answer:
    outcomes: list[Outcome | None] = []
    attempts: list[tuple[int | None, Attempt]] = []
    caller.on_attempt = lambda it: attempts.append((caller.arguments and len(outcomes), it))
    caller.steps.on_out_of_memory = lambda loop: os._exit(1)
    caller.steps.start_timer()
    with caller.clock.in_use():
        for arguments in calls:
            state, update = map(snapshot, arguments)
            try:
                outcome = outcome_of(caller, caller.call(state, update))
            except Raised as raised:
                if isinstance(raised, Prevented) and not caller.steps.was_cut_off:
                    outcomes.append(None)
                    continue
                outcome = outcome_of(caller, raised)
            if mode != "plain" and not caller.steps.was_cut_off:
                with suppress(Raised):
                    call = partial(controlled_call, caller, state, update)
                    outcome = (
                        call(traced=True)
                        if mode == "trace"
                        else in_common([call() for _ in range(3)])
                    )
            outcomes.append(outcome._replace(value=_portable(outcome.value)))
    return Answer(outcomes, attempts, next(iter(_skipped), None))


def _portable(value: bytes | None) -> bytes | None:
    try:
        return value and pickle.dumps(restore(value))
    except Exception:
        return None
