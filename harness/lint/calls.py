"""Work out what a call may return, by reading the callee. Nothing is called."""

import ast
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import dropwhile, islice
from types import FunctionType, MethodType
from typing import Any

from ..usercode.graphs import function_in, is_a, is_compiled, unwrapped
from ..usercode.places import Place, is_library
from .expressions import Nested, Scope, Variables
from .library import Call, known_result
from .methods import changed_by, method_result
from .operations import with_entry
from .source import Definition, assigned_in, changed_in, definition_of
from .statements import Walk
from .values import (
    NONE,
    UNKNOWN,
    Choices,
    Either,
    Items,
    Known,
    Part,
    Table,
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
class Reading:
    """One reading of a node, router, handler or tool, with the helpers that it calls."""

    choices: Choices
    subgraph: Callable[[Any, Value], Value]
    """What a compiled graph returns for an input."""
    place: Place | None = None
    pauses: bool = False
    raises: bool = False
    assumes: bool = False
    """It took a container or an attribute to stay as it is now."""
    reads: set[str] = field(default_factory=set)
    """The keys that it cannot do without."""
    _package: str | None = None
    _active: list[Definition] = field(default_factory=list)
    _spent: int = 0
    _changed: dict[Value, Value] = field(default_factory=dict)
    """What the last helper made of the dicts and lists that it changed in place."""

    def result(self, action: Any, arguments: Sequence[Value]) -> Value:
        try:
            return self._apply(Known(action), arguments, {}, None)
        except (TooLong, RecursionError):
            self.pauses = self.raises = True
            return UNKNOWN

    def spend(self, values: int) -> None:
        self._spent += values
        if self._spent > _MAX_VALUES:
            raise TooLong

    def note_read(self, value: Value) -> None:
        if isinstance(value, Unknown) and value.holds:
            self.reads.add(value.holds)

    def call(self, scope: Scope, call: ast.Call) -> Value:
        result = self._call(scope, call)
        for name, value in scope.variables.items() if self._changed else ():
            scope.variables[name] = self._changed.get(value, value)
        self._changed = {}
        return result

    def _call(self, scope: Scope, call: ast.Call) -> Value:
        parts = list(scope.parts(call.args))
        given = [UNKNOWN if part.spread or part.guard else part.value for part in parts]
        named: Variables = {}
        for keyword in call.keywords:
            value = scope.value(keyword.value)
            if keyword.arg:
                named[keyword.arg] = value
            elif isinstance(table := opened(value), Table):
                named |= {part.key: part.value for part in table.parts if not part.guard}
            else:
                named["**"] = UNKNOWN
        place = scope.place(call)
        if not isinstance(call.func, ast.Attribute):
            return each(scope.value(call.func), lambda one: self._apply(one, given, named, place))
        holder, name = call.func.value, call.func.attr
        if ast.unparse(holder) == "super()":
            return self._apply(_inherited(scope, name), given, named, place)

        def answer(owner: Value) -> Value:
            if isinstance(owner, Known) and name in ("invoke", "ainvoke"):
                return self._apply(owner, given[:1] or [named.get("input", UNKNOWN)], {}, place)
            found = method_result(owner, name, given, named, self.choices)
            return found or self._apply(scope.attribute(owner, name), given, named, place)

        owners = scope.value(holder)
        result = each(owners, answer)
        change = partial(changed_by, name=name, given=given, named=named, place=place)
        if (changed := change(owners)) is not None:
            scope.bind(holder, changed)
        return result

    def _apply(
        self, callee: Value, given: Sequence[Value], named: Mapping[str, Value], place: Place | None
    ) -> Value:
        if isinstance(callee, Nested):
            return self._read(callee.definition, callee.scope.branch(), given, named, None)
        if not isinstance(callee, Known):
            return UNKNOWN
        thing = unwrapped(callee.thing)
        if is_compiled(thing):
            return self.subgraph(thing, given[0] if given else UNKNOWN)
        if isinstance(thing, partial):
            fixed = {name: Known(value) for name, value in thing.keywords.items()}
            all_given = [*map(Known, thing.args), *given]
            return self._apply(Known(thing.func), all_given, {**fixed, **named}, place)
        if is_a(thing, "RunnableSequence"):
            return self._apply(Known(thing.last), [UNKNOWN], {}, place)
        if is_a(thing, "RunnableParallel"):
            return Table(tuple(Part(UNKNOWN, key) for key in thing.steps__))
        if is_a(thing, "RunnableCallable", "RunnableLambda", "StructuredTool", "Tool"):
            arguments = given if is_a(thing, "RunnableCallable", "RunnableLambda") else []
            return self._apply(Known(function_in(thing)), arguments, named, place)
        if isinstance(thing, FunctionType) and thing.__name__ == "interrupt":
            self.pauses = True
            return UNKNOWN
        if thing is setattr and len(given) == 3 and isinstance(given[0], Table):
            self._changed = {given[0]: with_entry(given[0], given[1], Part(given[2], place=place))}
            return NONE
        apply = partial(self._apply, place=place)
        if made := known_result(thing, Call(given, named, place), self.choices, apply):
            return made
        if isinstance(thing, MethodType):
            return self._apply(Known(thing.__func__), [Known(thing.__self__), *given], named, place)
        if isinstance(thing, FunctionType):
            return self._function(thing, given, named)
        method = inspect.getattr_static(type(thing), "__call__", None)
        if isinstance(method, FunctionType) and not isinstance(thing, type):
            return self._function(method, [callee, *given], named)
        return UNKNOWN

    def _function(
        self, function: FunctionType, given: Sequence[Value], named: Mapping[str, Value]
    ) -> Value:
        code, package = function.__code__, function.__globals__.get("__name__", "").split(".")[0]
        if is_library(code.co_filename):
            if hasattr(function, "__wrapped__"):  # A library's decorator passes the result on.
                return self._apply(Known(function.__wrapped__), given, named, None)
            if self._package not in (None, package):
                return UNKNOWN
        self._package = self._package or package
        if not self.place or is_library(self.place.file) or hasattr(function, "__wrapped__"):
            own = getattr(inspect.unwrap(function), "__code__", code)
            self.place = Place(own.co_filename, own.co_firstlineno)
        definition = definition_of(code)
        if definition is None or code.co_flags & inspect.CO_ASYNC_GENERATOR:
            return UNKNOWN
        return self._read(definition, Scope(self, function, {}), given, named, function)

    def _read(
        self,
        definition: Definition,
        scope: Scope,
        given: Sequence[Value],
        named: Mapping[str, Value],
        function: FunctionType | None,
    ) -> Value:
        if definition in self._active or len(self._active) >= _MAX_DEPTH:
            return UNKNOWN
        # The arguments of a tool are a model's to choose, whatever their defaults.
        defaults = _defaults(function) if function and (given or self._active) else {}
        scope.variables.update(_parameters(definition.args, given, named, defaults))
        before, walk = dict(scope.variables), Walk()
        self._active.append(definition)
        result = walk.result(definition, scope)
        self._active.pop()
        self.raises |= walk.raises
        self._changed = {
            old: walk.last_value(name) if name not in assigned_in(definition) else _blurred(old)
            for name in changed_in(definition)
            if isinstance(old := before.get(name), Table | Items)
        }
        only = isinstance(result, Either) and len(walk.returns) == len(result.parts) == 1
        return alternatives(result)[0].value if only and self._active else result


def _blurred(value: Value) -> Value:
    return replace(value, open=True) if isinstance(value, Table) else UNKNOWN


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


def _parameters(
    signature: ast.arguments,
    given: Sequence[Value],
    named: Mapping[str, Value],
    defaults: dict[str, Any],
) -> Variables:
    positional = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
    names = [*positional, *(parameter.arg for parameter in signature.kwonlyargs)]
    bound: Variables = dict.fromkeys(names, UNKNOWN)
    if "**" not in named:
        bound |= {name: Known(value) for name, value in defaults.items() if name not in _INJECTED}
    bound |= {name: value for name, value in named.items() if name in names}
    bound |= zip(positional, given, strict=False)
    if signature.vararg:
        bound[signature.vararg.arg] = Items(tuple(map(Part, given[len(positional) :])))
    if signature.kwarg:
        rest = (Part(value, name) for name, value in named.items() if name not in names)
        bound[signature.kwarg.arg] = Table(tuple(rest))
    return bound
