"""From live functions and classes to their syntax trees and lines."""

import ast
import inspect
import linecache
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType
from typing import Any

from ..usercode.places import Place, is_library

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

ADDING_METHODS = ("append", "extend", "insert", "add", "setdefault")
REMOVING_METHODS = ("pop", "popitem", "remove", "clear", "discard")
CHANGING_METHODS = (*ADDING_METHODS, *REMOVING_METHODS, "update")


@dataclass(frozen=True, slots=True)
class Source:
    nodes: tuple[ast.AST, ...]
    definitions: dict[int, list[Definition]]
    """By first line, which is that of the first decorator."""
    rebound: frozenset[str]
    """Outer variables and attributes that a function assigns to, so that they are no constants."""
    filled: frozenset[str]
    """The names of the outer containers that a function changes."""


def source_of(file: str) -> Source:
    linecache.checkcache(file)
    return _parsed("".join(linecache.getlines(file)))


@lru_cache(maxsize=64)
def _parsed(text: str) -> Source:
    try:
        nodes = tuple(ast.walk(ast.parse(text)))
    except SyntaxError:  # It has been edited since it was imported.
        nodes = ()
    definitions: dict[int, list[Definition]] = {}
    rebound: set[str] = set()
    filled: set[str] = set()
    for node in nodes:
        if isinstance(node, ast.Global | ast.Nonlocal):
            rebound.update(node.names)
        elif isinstance(node, Definition):
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            definitions.setdefault(first, []).append(node)
            if getattr(node, "name", "") not in ("__init__", "__post_init__"):
                rebound.update(_attributes_set_in(node))
                filled.update(changed_in(node) - assigned_in(node))
    return Source(nodes, definitions, frozenset(rebound), frozenset(filled))


def own_nodes(tree: ast.AST) -> Iterator[ast.AST]:
    """Those of a function, without those of the functions in it."""
    for node in ast.iter_child_nodes(tree):
        if not isinstance(node, Definition):
            yield node
            yield from own_nodes(node)


@lru_cache(maxsize=1024)
def is_generator(definition: Definition) -> bool:
    return any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(definition))


@lru_cache(maxsize=1024)
def assigned_in(definition: Definition) -> set[str]:
    names = (node for node in own_nodes(definition) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


@lru_cache(maxsize=1024)
def changed_in(definition: Definition) -> set[str]:
    """The variables and attributes whose content it changes in place."""
    names = set()
    for node in own_nodes(definition):
        match node:
            case ast.Subscript(holder, _, ast.Store() | ast.Del()) | ast.Attribute(
                holder, _, ast.Store()
            ):
                pass
            case ast.Call(ast.Attribute(holder, method)) if method in CHANGING_METHODS:
                pass
            case _:
                continue
        while isinstance(holder, ast.Subscript):
            holder = holder.value
        names.add(getattr(holder, "id", None) or getattr(holder, "attr", ""))
    return names


def _attributes_set_in(tree: ast.AST) -> Iterator[str]:
    for node in own_nodes(tree):
        match node:
            case ast.Attribute(_, name, ast.Store()):
                yield f".{name}"
            case ast.Call(ast.Name("setattr"), [_, ast.Constant(str(name)), _]):
                yield f".{name}"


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


def key_place(schemas: Iterable[Any], key: str) -> Place | None:
    for schema in schemas:
        file = getattr(inspect.getmodule(schema), "__file__", None)
        for node in source_of(file).nodes if file and not is_library(file) else ():
            if isinstance(node, ast.ClassDef) and node.name == getattr(schema, "__name__", None):
                for field in node.body:
                    if isinstance(field, ast.AnnAssign) and getattr(field.target, "id", "") == key:
                        return Place(str(file), field.lineno)
    return None
