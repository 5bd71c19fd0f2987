"""Work out what a call may return, by reading the callee. Nothing is called."""

import ast
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import dropwhile, islice
from types import FunctionType, MethodType
from typing import Any

from ..usercode.graphs import function_in, is_a, is_compiled, unwrapped
from ..usercode.places import Place, is_library
from .expressions import Nested, Scope, Variables
from .library import Call, changed_by, known_result, method_result
from .operations import with_entry
from .results import FunctionInfo
from .source import Definition, assigned_in, changed_in, definition_of
from .statements import Branches
from .values import (
    NONE,
    UNKNOWN,
    Choices,
    Dict,
    Either,
    Known,
    List,
    Part,
    Unknown,
    Value,
    alternatives,
    each,
    opened,
)

_MAX_DEPTH = 8
_MAX_VALUES = 50_000
_INJECTED = {"config", "runtime", "writer", "store", "previous", "error"}


class TooLong(Exception):
    """The function and its helpers are more than is worth reading."""


@dataclass
class Interpreter:
    """One reading of a node, router, handler or tool, with the helpers that it calls."""

    into: FunctionInfo
    """Takes what is learnt on the way, such as that it may pause."""
    choices: Choices
    subgraph: Callable[[Any, Value], Value]
    """What a compiled graph returns for an input."""
    _package: str | None = None
    _active: list[Definition] = field(default_factory=list)
    _spent: int = 0
    _changed: dict[Value, Value] = field(default_factory=dict)
    """What the last helper made of the dicts and lists that it changed in place."""

    def result(self, action: Any, arguments: Sequence[Value]) -> Value:
        try:
            return self._apply(Known(action), Call(arguments))
        except (TooLong, RecursionError):
            self.into.pauses = self.into.raises = True
            return UNKNOWN

    def spend(self, values: int) -> None:
        self._spent += values
        if self._spent > _MAX_VALUES:
            raise TooLong

    def note_read(self, value: Value) -> None:
        if isinstance(value, Unknown) and value.holds:
            self.into.reads.add(value.holds)

    def call(self, scope: Scope, node: ast.Call) -> Value:
        result = self._call(scope, node.func, _arguments(scope, node))
        for name, value in scope.variables.items() if self._changed else ():
            scope.variables[name] = self._changed.get(value, value)
        self._changed = {}
        return result

    def _call(self, scope: Scope, callee: ast.expr, call: Call) -> Value:
        if not isinstance(callee, ast.Attribute):
            return each(scope.value(callee), partial(self._apply, call=call))
        holder, name = callee.value, callee.attr
        if ast.unparse(holder) == "super()":
            return self._apply(_inherited(scope, name), call)

        def answer(owner: Value) -> Value:
            if isinstance(owner, Known) and name in ("invoke", "ainvoke"):
                given = call.given[0] if call.given else call.named.get("input", UNKNOWN)
                return self._apply(owner, call.of(given))
            found = method_result(owner, name, call, self.choices)
            return found or self._apply(scope.attribute(owner, name), call)

        result = each(owners := scope.value(holder), answer)
        if (changed := changed_by(owners, name, call)) is not None:
            scope.bind(holder, changed)
        return result

    def _apply(self, callee: Value, call: Call) -> Value:
        if isinstance(callee, Nested):
            return self._read(callee.definition, callee.scope.branch(), call, None)
        if not isinstance(callee, Known):
            return UNKNOWN
        thing, given = unwrapped(callee.thing), call.given
        if is_compiled(thing):
            return self.subgraph(thing, given[0] if given else UNKNOWN)
        if is_a(thing, "RunnableParallel"):
            return Dict(tuple(Part(UNKNOWN, key) for key in thing.steps__))
        if isinstance(thing, FunctionType) and thing.__name__ == "interrupt":
            self.into.pauses = True
            return UNKNOWN
        if thing is setattr and len(given) == 3 and isinstance(given[0], Dict):
            entry = Part(given[2], place=call.place)
            self._changed = {given[0]: with_entry(given[0], given[1], entry)}
            return NONE
        if made := known_result(thing, call, self.choices, self._apply):
            return made
        if inner := _passed_on(thing, call):
            return self._apply(Known(inner[0]), inner[1])
        if isinstance(thing, FunctionType):
            return self._function(thing, call)
        method = inspect.getattr_static(type(thing), "__call__", None)
        if isinstance(method, FunctionType) and not isinstance(thing, type):
            return self._function(method, replace(call, given=[callee, *given]))
        return UNKNOWN

    def _function(self, function: FunctionType, call: Call) -> Value:
        code, package = function.__code__, function.__globals__.get("__name__", "").split(".")[0]
        if is_library(code.co_filename):
            if hasattr(function, "__wrapped__"):  # A library's decorator passes the result on.
                return self._apply(Known(function.__wrapped__), replace(call, place=None))
            if self._package not in (None, package):
                return UNKNOWN
        self._package, place = self._package or package, self.into.place
        if not place or is_library(place.file) or hasattr(function, "__wrapped__"):
            own = getattr(inspect.unwrap(function), "__code__", code)
            self.into.place = Place(own.co_filename, own.co_firstlineno)
        definition = definition_of(code)
        if definition is None or code.co_flags & inspect.CO_ASYNC_GENERATOR:
            return UNKNOWN
        return self._read(definition, Scope(self, function, {}), call, function)

    def _read(
        self, definition: Definition, scope: Scope, call: Call, function: FunctionType | None
    ) -> Value:
        if definition in self._active or len(self._active) >= _MAX_DEPTH:
            return UNKNOWN
        # The arguments of a tool are a model's to choose, whatever their defaults.
        defaults = _defaults(function) if function and (call.given or self._active) else {}
        scope.variables.update(_parameters(definition.args, call, defaults))
        before, walk = dict(scope.variables), Branches()
        self._active.append(definition)
        result = walk.result(definition, scope)
        self._active.pop()
        self._changed = {
            old: walk.last_value(name) if name not in assigned_in(definition) else _blurred(old)
            for name in changed_in(definition)
            if isinstance(old := before.get(name), Dict | List)
        }
        only = isinstance(result, Either) and len(walk.returns) == len(result.parts) == 1
        return alternatives(result)[0].value if only and self._active else result


def _arguments(scope: Scope, node: ast.Call) -> Call:
    given = [
        UNKNOWN if part.spread or part.guard else part.value for part in scope.parts(node.args)
    ]
    named: Variables = {}
    for keyword in node.keywords:
        value = scope.value(keyword.value)
        if keyword.arg:
            named[keyword.arg] = value
        elif isinstance(table := opened(value), Dict):
            named |= {part.key: part.value for part in table.parts if not part.guard}
        else:
            named["**"] = UNKNOWN
    return Call(given, named, scope.place(node))


def _passed_on(thing: Any, call: Call) -> tuple[Any, Call] | None:
    """What a partial, a method, a runnable or a tool calls in its turn, and with what."""
    if isinstance(thing, partial):
        named = {name: Known(value) for name, value in thing.keywords.items()} | dict(call.named)
        return thing.func, Call([*map(Known, thing.args), *call.given], named, call.place)
    if isinstance(thing, MethodType):
        return thing.__func__, replace(call, given=[Known(thing.__self__), *call.given])
    if is_a(thing, "RunnableSequence"):
        return thing.last, call.of(UNKNOWN)
    if is_a(thing, "RunnableCallable", "RunnableLambda"):
        return function_in(thing), call
    if is_a(thing, "StructuredTool", "Tool"):
        return function_in(thing), replace(call, given=[])
    return None


def _blurred(value: Value) -> Value:
    return replace(value, open=True) if isinstance(value, Dict) else UNKNOWN


def _inherited(scope: Scope, name: str) -> Value:
    """The method that `super()` finds."""
    owner = scope.value(ast.Name("__class__"))
    instance = scope.variables.get(next(iter(scope.function.__code__.co_varnames), ""))
    if not (isinstance(owner, Known) and isinstance(instance, Known)):
        return UNKNOWN
    classes = dropwhile(lambda cls: cls is not owner.thing, type(instance.thing).__mro__)
    method = next((vars(cls)[name] for cls in islice(classes, 1, None) if name in vars(cls)), None)
    return Known(MethodType(method, instance.thing)) if inspect.isfunction(method) else UNKNOWN


def _defaults(function: FunctionType) -> dict[str, Any]:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    positional = zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)
    return dict(positional) | (function.__kwdefaults__ or {})


def _parameters(signature: ast.arguments, call: Call, defaults: dict[str, Any]) -> Variables:
    given, named = call.given, call.named
    positional = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
    names = [*positional, *(parameter.arg for parameter in signature.kwonlyargs)]
    bound: Variables = dict.fromkeys(names, UNKNOWN)
    if "**" not in named:
        bound |= {name: Known(value) for name, value in defaults.items() if name not in _INJECTED}
    bound |= {name: value for name, value in named.items() if name in names}
    bound |= zip(positional, given, strict=False)
    if signature.vararg:
        bound[signature.vararg.arg] = List(tuple(map(Part, given[len(positional) :])))
    if signature.kwarg:
        rest = (Part(value, name) for name, value in named.items() if name not in names)
        bound[signature.kwarg.arg] = Dict(tuple(rest))
    return bound
