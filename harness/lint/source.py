"""From live functions and classes to their syntax trees and lines."""

import ast
import inspect
import linecache
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import CodeType
from typing import Any

from ..usercode.places import Place, is_library

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

ADDING_METHODS = ("append", "extend", "insert", "add", "setdefault")
REMOVING_METHODS = ("pop", "popitem", "remove", "clear", "discard")
_CHANGING_METHODS = (*ADDING_METHODS, *REMOVING_METHODS, "update")
_LOGGING_METHODS = ("debug", "info", "warning", "error", "exception", "critical")


class Facts:
    """What a function does itself, apart from the functions in it."""

    def __init__(self, definition: Definition) -> None:
        self.is_generator = False
        self.assigned: set[str] = set()
        """Its variables, and each attribute that it sets, as `.name`."""
        self.changed: set[str] = set()
        """The variables and attributes whose content it changes in place."""
        self.has_effects = False
        """It changes something outside itself, or calls for an effect other than logging."""
        for node in _own_nodes(definition):
            match node:
                case ast.Expr(ast.Call(ast.Attribute(_, method))) if method in _LOGGING_METHODS:
                    pass
                case ast.Expr(ast.Call() | ast.Await()) | ast.Global() | ast.Nonlocal():
                    self.has_effects = True
                case ast.Yield() | ast.YieldFrom():
                    self.is_generator = True
                case ast.Name(name, ast.Store()):
                    self.assigned.add(name)
                case ast.Call(ast.Name("setattr"), [_, ast.Constant(str(name)), _]):
                    self.assigned.add(f".{name}")
                case ast.Attribute(holder, name, ast.Store()):
                    self.assigned.add(f".{name}")
                    self.changed.add(_name_of(holder))
                case ast.Subscript(holder, _, ast.Store() | ast.Del()):
                    self.changed.add(_name_of(holder))
                case ast.Call(ast.Attribute(holder, method)) if method in _CHANGING_METHODS:
                    self.changed.add(_name_of(holder))
        self.has_effects |= bool(self.changed - self.assigned)


class Source:
    """A file."""

    def __init__(self, text: str) -> None:
        try:
            self.nodes = list(ast.walk(ast.parse(text)))
        except SyntaxError:  # It has been edited since it was imported.
            self.nodes = []
        self.definitions: dict[int, list[Definition]] = {}
        """By first line, which is that of the first decorator."""
        self.rebound: set[str] = set()
        """Outer variables and attributes that a function assigns to, and so no constants."""
        self.filled: set[str] = set()
        """The names of the outer containers that a function changes."""
        for node in self.nodes:
            if isinstance(node, ast.Global | ast.Nonlocal):
                self.rebound.update(node.names)
            elif isinstance(node, Definition):
                first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
                self.definitions.setdefault(first, []).append(node)
                if getattr(node, "name", "") not in ("__init__", "__post_init__"):
                    facts = facts_of(node)
                    self.rebound.update(name for name in facts.assigned if name.startswith("."))
                    self.filled |= facts.changed - facts.assigned


facts_of = lru_cache(maxsize=1024)(Facts)
_parsed = lru_cache(maxsize=64)(Source)


def source_of(file: str) -> Source:
    linecache.checkcache(file)
    return _parsed("".join(linecache.getlines(file)))


def _own_nodes(tree: ast.AST) -> Iterator[ast.AST]:
    for node in ast.iter_child_nodes(tree):
        if not isinstance(node, Definition):
            yield node
            yield from _own_nodes(node)


def _name_of(holder: ast.expr) -> str:
    if isinstance(holder, ast.Subscript):
        return _name_of(holder.value)
    return getattr(holder, "id", None) or getattr(holder, "attr", "")


def definition_of(code: CodeType) -> Definition | None:
    on_its_line = source_of(code.co_filename).definitions.get(code.co_firstlineno, [])
    named = [each for each in on_its_line if getattr(each, "name", "<lambda>") == code.co_name]
    if len(named) < 2:
        return named[0] if named else None
    # Of several lambdas on a line, it is the innermost whose body holds all of its instructions.
    starts = [(row, column) for row, _, column, end in code.co_positions() if column or end]
    holding = [each for each in named if all(_holds(each, start) for start in starts)]
    return holding[-1] if holding and starts else None


def _holds(definition: Definition, position: tuple[Any, Any]) -> bool:
    body: Any = definition.body
    return bool((body.lineno, body.col_offset) <= position < (body.end_lineno, body.end_col_offset))


def call_place(files: Iterable[str], method: str, *names: str, near: Place | None) -> Place | None:
    """Where a builder's method is called with these names, if they are spelled out."""
    places = [
        Place(file, call.func.end_lineno or call.lineno)
        for file in files
        for call in source_of(file).nodes
        if isinstance(call, ast.Call)
        and isinstance(call.func, ast.Attribute)
        and call.func.attr == method
        and len(call.args) >= len(names)
        and all(name in _names_in(given) for name, given in zip(names, call.args, strict=False))
    ]
    # A file may build several graphs. Each is wired after its functions are defined.
    later = [place for place in places if near and place.file == near.file and place >= near]
    return min(later or places, default=near)


def is_spelled_at(place: Place, name: object) -> bool:
    """Whether what starts on this line has the name in it, and not a variable that holds it."""
    starting = (n for n in source_of(place.file).nodes if getattr(n, "lineno", 0) == place.line)
    return any(isinstance(node, ast.expr) and name in _names_in(node) for node in starting)


def _names_in(argument: ast.expr) -> set[object]:
    parts = list(ast.walk(argument))
    spelled: set[object] = {part.value for part in parts if isinstance(part, ast.Constant)}
    variables = [part.id for part in parts if isinstance(part, ast.Name)]
    return spelled.union(variables, (f"__{name.lower()}__" for name in variables))


def file_of(thing: object) -> str | None:
    return getattr(inspect.getmodule(thing), "__file__", None)


def key_place(schemas: Iterable[Any], key: str) -> Place | None:
    for schema in schemas:
        file = file_of(schema)
        for node in source_of(file).nodes if file and not is_library(file) else ():
            if isinstance(node, ast.ClassDef) and node.name == getattr(schema, "__name__", None):
                for field in node.body:
                    if isinstance(field, ast.AnnAssign) and getattr(field.target, "id", "") == key:
                        return Place(str(file), field.lineno)
    return None
