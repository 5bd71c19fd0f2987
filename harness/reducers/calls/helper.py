"""The other end of `hash_seeds`: calls a reducer, and answers with plain data."""

import ast
import os
import pickle
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from importlib import machinery, util
from multiprocessing.connection import Connection
from types import CodeType
from typing import Any, Literal, NamedTuple

from ...isolation.child import Ended
from ...usercode.specs import BadSpec, load_module
from .caller import Attempt, Caller, Prevented, Raised, ReducerGuard
from .clock import Clock
from .fork import isolated
from .tracing import Outcome, controlled_call, in_common, outcome_of
from .values import restore, snapshot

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


def serve(sources: list[str], files: dict[str, str | None], scratch: str, line: Connection) -> None:
    guard = ReducerGuard(tempfile.mkdtemp(dir=scratch))
    guard.activate_for_good()
    sys.meta_path[:] = [_UsersModules(files), *sys.meta_path, _Packages(files)]
    for source in sources:
        with suppress(BadSpec):  # It will fail again, and say why, if a reducer needs it.
            load_module(source)
    with Clock().in_use():  # freezegun remembers where the clocks are, so no fork has to look.
        pass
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
