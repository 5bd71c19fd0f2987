"""What the source of a graph reads of its state, context and config, and which keys it writes.

It only guides what is made up for a run, so it may miss a read, or see one that never happens.
"""

import ast
import linecache
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, Literal

from .graphs import function_in, is_compiled, unwrapped
from .hints import code_of, innermost
from .places import is_library
from .structure import START, actions_of, structure_of

Steps = tuple[str, ...]
"""It starts with `state`, `context` or `configurable`."""
ITEM = "[]"
"""The step into a list."""

_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Place = tuple[str, int]
_MAX_CALL_DEPTH = 3


@dataclass(frozen=True, slots=True)
class Read:
    steps: Steps
    how: Literal["demands", "gets", "defaults", "compares", "iterates"]
    """`a["b"]` and `a.b` demand, and `a.get("b")` gets unless it has a default."""
    compared: tuple[Any, ...] = ()
    """The constants that it is compared with."""


@dataclass(frozen=True)
class Source:
    """It holds only places, so it pickles, and nothing is parsed until it is asked for."""

    files: tuple[str, ...]
    nodes: frozenset[_Place]
    """The routers too."""
    tools: frozenset[_Place]
    first: frozenset[_Place]
    """The nodes and routers that see the input before any node has changed it."""

    @cached_property
    def reads(self) -> list[Read]:
        functions = self._functions.items()
        return [it for place, each in functions for it in self._reads(place, each)]

    @cached_property
    def first_reads(self) -> list[Read]:
        functions = (it for it in self._functions.items() if it[0] in self.first)
        return [it for place, each in functions for it in self._reads(place, each)]

    @cached_property
    def written(self) -> set[str]:
        nodes = [function for place, function in self._functions.items() if place in self.nodes]
        calls = (it for node in nodes for it in ast.walk(node) if isinstance(it, ast.Call))
        helpers = filter(None, (self._by_name.get(_name_of(it.func) or "?") for it in calls))
        nodes += [helper for helper in helpers if "state" in _parameters(helper)]
        return {key for it in self._functions.values() for key in _written(it, it in nodes)}

    @cached_property
    def _functions(self) -> dict[_Place, _Function]:
        return {
            (file, min(it.lineno for it in (node, *getattr(node, "decorator_list", ())))): node
            for file in self.files
            for node in _functions_in("".join(linecache.getlines(file)))
        }

    @cached_property
    def _by_name(self) -> dict[str, _Function]:
        return {getattr(it, "name", ""): it for it in self._functions.values()}

    def _reads(self, place: _Place, function: _Function) -> Iterator[Read]:
        """A helper's `state` counts only where a node passes it: it may be another graph's."""
        names = _parameters(function)
        states = [it for it in names if "state" in it and place in self.nodes | self.tools]
        states = states or (names[:1] if place in self.nodes else [])
        return self._reads_with(function, dict.fromkeys(states, ("state",)), 0)

    def _reads_with(
        self, function: _Function, names: dict[str, Steps], depth: int
    ) -> Iterator[Read]:
        nodes = list(ast.walk(function))
        for name, value, is_item in _bindings(nodes):
            if read := _read(value, names):
                names.setdefault(name, (*read.steps, *[ITEM] * is_item))
                yield from [replace(read, how="iterates")] * is_item
        either = (it for it in nodes if isinstance(it, ast.BoolOp) and isinstance(it.op, ast.Or))
        with_fallback = {it.values[0] for it in either}
        methods = {node.func for node in nodes if isinstance(node, ast.Call)}
        for node in nodes:
            if isinstance(node, ast.Compare) and (read := _read(node.left, names)):
                yield replace(read, how="compares", compared=_constants(node.comparators[0]))
            elif node not in methods and not isinstance(node, ast.Name | ast.BoolOp):
                if (read := _read(node, names)) and read.how == "gets" and node in with_fallback:
                    read = replace(read, how="defaults")
                yield from [read] if read else []
            called = isinstance(node, ast.Call) and self._by_name.get(_name_of(node.func) or "?")
            if isinstance(node, ast.Call) and called and depth < _MAX_CALL_DEPTH:
                given = [*zip(_parameters(called), node.args, strict=False)]
                given += ((it.arg or "", it.value) for it in node.keywords)
                if inner := {name: r.steps for name, it in given if (r := _read(it, names))}:
                    yield from self._reads_with(called, inner, depth + 1)


def source_of(graph: Any) -> Source:
    actions = list(_actions_in([graph]))
    tools = [it for action in actions for it in getattr(action, "tools_by_name", {}).values()]
    functions = [function_in(it) or it for it in (*actions, *tools)]
    homes = (sys.modules.get(getattr(innermost(it), "__module__", "")) for it in functions)
    files = tuple(sorted(_users_files(homes)))
    return Source(files, _places(actions), _places(tools), _places(_first_actions(graph)))


def _actions_in(actions: Iterable[Any]) -> Iterator[Any]:
    """Those of nodes and routers, also in subgraphs."""
    for action in map(unwrapped, actions):
        if is_compiled(action):
            nodes = structure.nodes.values() if (structure := structure_of(action)) else ()
            routers = (router.action for node in nodes for router in node.routers)
            yield from _actions_in((*actions_of(action), *routers))
        else:
            yield action


def _first_actions(graph: Any) -> Iterator[Any]:
    if (structure := structure_of(graph)) is None:
        yield from _actions_in(actions_of(graph))
        return
    start = structure.nodes[START]
    yield from _actions_in(router.action for router in start.routers)
    routed = (name for router in start.routers for name in (router.paths or {}).values())
    for name in {*start.edges, *routed} & structure.nodes.keys():
        action = unwrapped(structure.nodes[name].action)
        yield from _first_actions(action) if is_compiled(action) else _actions_in([action])


def _places(actions: Iterable[Any]) -> frozenset[_Place]:
    functions = (function_in(action) or action for action in actions)
    codes: Iterable[CodeType] = filter(None, map(code_of, functions))
    return frozenset((code.co_filename, code.co_firstlineno) for code in codes)


def _users_files(modules: Iterable[ModuleType | None]) -> set[str]:
    """These, and those that they import from."""
    files, waiting = set(), list(modules)
    while waiting:
        names = getattr(waiting.pop(), "__dict__", {})
        if (file := names.get("__file__")) and file not in files and not is_library(file):
            files.add(file)
            for thing in names.values():
                if issubclass(type(thing), ModuleType):  # `isinstance` would wake a lazy proxy.
                    waiting.append(thing)
                elif issubclass(type(thing), type | FunctionType):
                    waiting.append(sys.modules.get(thing.__module__))
    return files


@lru_cache(maxsize=256)
def _functions_in(text: str) -> list[_Function]:
    return [node for node in ast.walk(ast.parse(text)) if isinstance(node, _Function)]


def _parameters(function: _Function) -> list[str]:
    names = (it.arg for it in (*function.args.posonlyargs, *function.args.args))
    return [name for name in names if name not in ("self", "cls")]


def _bindings(nodes: list[ast.AST]) -> list[tuple[str, ast.expr, bool]]:
    """Each name in the order of the source, with its value or the list that it goes through."""
    found = []
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                found += [(name, value, False)] if value else []
            case ast.For(ast.Name(name), items) | ast.comprehension(ast.Name(name), items):
                found.append((name, items, True))
    return sorted(found, key=lambda it: it[1].lineno)


def _read(node: ast.AST, names: Mapping[str, Steps]) -> Read | None:
    how: Any = "demands"
    match node:
        case ast.Name(name):
            return Read(names[name], how) if name in names else None
        case ast.BoolOp(ast.Or(), [first, *_]):
            return _read(first, names)
        case ast.Subscript(outer, ast.Constant(str(step)), ast.Load()):
            pass
        case ast.Subscript(outer, ast.Constant() | ast.UnaryOp() | ast.Name(), ast.Load()):
            step = "" if isinstance(node.slice, ast.Name) else ITEM
        case ast.Attribute(outer, step, ast.Load()):
            if step in ("context", "state") and _is_runtime(outer):
                return Read((step,), how)
        case ast.Call(ast.Attribute(outer, "get"), [ast.Constant(str(step)), *default]):
            how = "defaults" if default and ast.unparse(default[0]) != "None" else "gets"
        case _:
            return None
    if step == "configurable":
        return Read((step,), how)
    read = _read(outer, names)
    return Read((*read.steps, step), how) if read and step else None


def _is_runtime(node: ast.expr) -> bool:
    name = _name_of(node.func if isinstance(node, ast.Call) else node)
    return "runtime" in name or name in ("request", "rt")


def _constants(node: ast.expr) -> tuple[Any, ...]:
    parts = node.elts if isinstance(node, ast.Tuple | ast.List | ast.Set) else [node]
    return tuple(it.value for it in parts if isinstance(it, ast.Constant) and it.value is not None)


def _written(function: _Function, is_node: bool) -> Iterator[str]:
    nodes = list(ast.walk(function))
    updates = [function.body] if isinstance(function, ast.Lambda) else []
    updates += (it.value for it in nodes if isinstance(it, ast.Return) and it.value)
    updates *= is_node  # What a tool or a helper returns is no update.
    updates += (it.value for it in nodes if isinstance(it, ast.keyword) and it.arg == "update")
    variables = {"state", *map(_name_of, updates)}
    updates += (value for name, value, _ in _bindings(nodes) if name in variables)
    for node in updates:
        match node:
            case ast.IfExp(_, one, other) | ast.BinOp(one, _, other):
                updates += (one, other)
            case ast.Dict(keys, values):
                pairs = zip(keys, values, strict=True)
                yield from (key for it, value in pairs if (key := _changed_key(it, value)))
            case ast.Call(ast.Name(name), [], keywords) if name == "dict" or "State" in name:
                yield from (it.arg for it in keywords if it.arg)
    for part in nodes:
        match part:
            case ast.Subscript(ast.Name(name), ast.Constant(str(key)), ast.Store()):
                yield from [key] if name in variables else []
            case ast.Attribute(ast.Name("state"), key, ast.Store()):
                yield key
            case ast.Attribute(held, "append" | "extend" | "add" | "update"):
                read = _read(held, {"state": ("state",)}) if is_node else None
                yield from read.steps[1:2] if read and len(read.steps) == 2 else ()


def _changed_key(key: ast.expr | None, value: ast.expr) -> str | None:
    """Not one that is only passed on, as in `{"topic": state["topic"]}`."""
    if not (isinstance(key, ast.Constant) and isinstance(key.value, str)):
        return None
    read = _read(value, {"state": ("state",)})
    return None if read and read.steps == ("state", key.value) else key.value


def _name_of(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else getattr(node, "attr", "")
