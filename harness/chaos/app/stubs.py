"""The user's stubs and cassette, which also answer while the file of the stubs is imported."""

import ast
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from ...isolation.scope import unguarded
from ...usercode.specs import load_module, load_spec, split_spec
from ..errors import Untestable
from ..settings import Settings
from ..wire.cassettes import Cassette
from ..wire.documents import names_a_document, read_document
from ..wire.messages import Request
from ..wire.services import Answer, Source, stubs_from
from .snapshot import Snapshot

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Stubs:
    def __init__(self, settings: Settings) -> None:
        self._given = settings.stubs
        self._cassette = Cassette(Path(settings.cassette)) if settings.cassette else None
        self._stubs: Source = self._before_they_are_loaded
        self._thread = threading.get_ident()
        # The caller may change an object between trials, and a reset or a ledger has its own plan.
        self._is_ours = isinstance(self._given, str) and not (settings.reset or settings.ledger)
        self.as_loaded = Snapshot(None)

    def load(self) -> object:
        """Returns them as the user wrote them."""
        found: object = self._given
        if isinstance(found, str):
            is_data = names_a_document(found)
            found = read_document(Path(found), "--stubs") if is_data else load_spec(found)
        if self._given is not None:
            self._stubs = stubs_from(found)
        if self._is_ours:
            self.as_loaded = Snapshot(found)
        return found

    def sources(self, played: set[int]) -> list[Source]:
        stubs = [] if self._given is None else [self._answer]
        return [*stubs, partial(self._cassette.play, played)] if self._cassette else [*stubs]

    def _answer(self, request: Request) -> Answer:
        """The user named them, so they may keep files and run programs. Hosts need their flag."""
        with unguarded("all but hosts"):
            return self._stubs(request)

    def _before_they_are_loaded(self, request: Request) -> Answer:
        if threading.get_ident() != self._thread:  # It would wait for the import's lock.
            return None
        self._stubs = _too_early  # For what they themselves ask meanwhile.
        source, name = split_spec(str(self._given))
        with suppress(Exception):
            self._stubs = stubs_from(_ahead_of_its_import(load_module(source), name or ""))
        return self._stubs(request)


def _too_early(request: Request) -> Answer:
    raise Untestable(
        f"{request.method} {request.url} came before the stubs could be defined. "
        "Move them to a file of their own."
    )


def _ahead_of_its_import(module: ModuleType, name: str) -> Any:
    """Runs, on a copy of the globals, just those statements to come that the name needs."""
    file, names = str(module.__file__), dict(vars(module))
    statements = ast.parse(Path(file).read_bytes(), file).body
    wanted, needed = [name.partition(".")[0]], set[ast.stmt]()
    for each in wanted:
        for statement in statements:
            # What exists may still call what does not, so it is defined again, on the copy.
            is_due = each == wanted[0] or each not in names or isinstance(statement, _DEFINITIONS)
            if is_due and each in _set_by(statement):
                needed.add(statement)
                used = (it.id for it in ast.walk(statement) if isinstance(it, ast.Name))
                wanted += [it for it in dict.fromkeys(used) if it not in wanted]
    body = [statement for statement in statements if statement in needed]
    exec(compile(ast.Module(body, []), file, "exec"), names)
    return eval(name, names)


def _set_by(statement: ast.stmt) -> Iterator[str]:
    """The names that it binds or changes."""
    if isinstance(statement, _DEFINITIONS):
        yield statement.name
        return
    for node in ast.walk(statement):
        match node:
            case ast.alias():
                yield node.asname or node.name.partition(".")[0]
            case (
                ast.Name(id=name, ctx=ast.Store())
                | ast.Subscript(value=ast.Name(id=name), ctx=ast.Store())
                | ast.Expr(ast.Call(ast.Attribute(ast.Name(id=name), "update")))
            ):
                yield name
