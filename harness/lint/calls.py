"""Work out what a call may return, by reading the callee. Nothing is called."""

import ast
import inspect
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import dropwhile, islice
from types import FunctionType, MethodType
from typing import Any

from ..usercode.graphs import function_in, is_a, is_compiled, unwrapped
from ..usercode.places import Place, is_library
from .conditions import FAILURE
from .expressions import Closure, Scope
from .library import Call, changed_by, known_result, method_result
from .results import FunctionInfo
from .source import Definition, definition_of, facts_of, source_of
from .statements import Branches
from .values import NONE, UNKNOWN, Dict, Known, List, Part, Value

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
    subgraph: Callable[[Any, Value], Value]
    """What a compiled graph returns for an input."""
    _package: str | None = None
    _active: list[Definition] = field(default_factory=list)
    _spent: int = 0
    _changed: dict[Value, Value] = field(default_factory=dict)
    """What the last helper made of the dicts and lists that it changed in place."""

    def result(self, action: Any, arguments: Sequence[Value], **named: Value) -> Value:
        try:
            callee = action if isinstance(action, Closure) else Known(action)
            return self._apply(callee, Call(arguments, None, named))
        except (TooLong, RecursionError):
            self.into.pauses = self.into.raises = True
            return UNKNOWN

    def spend(self, values: int) -> None:
        self._spent += values
        if self._spent > _MAX_VALUES:
            raise TooLong

    def call(self, scope: Scope, node: ast.Call) -> Value:
        result = self._call(scope, node.func, _arguments(scope, node))
        for name, value in scope.variables.items() if self._changed else ():
            scope.variables[name] = self._changed.get(value, value)
        self._changed = {}
        return result

    def global_value(self, name: str, found: Value) -> Value:
        return found

    def looked_up(self, owner: Value, key: Value | None) -> None:
        """`key` is None for an attribute."""

    def awaited(self, value: Value) -> Value:
        return value

    def raised(self, scope: Scope, error: ast.expr | None) -> None:
        """`error` is None for an `assert` and for a bare `raise`."""
        self.into.raises |= error is not None and FAILURE not in scope.path

    def catching(
        self, scope: Scope, classes: Sequence[ast.expr | None]
    ) -> AbstractContextManager[None]:
        """Around a block whose errors of these classes go no further. None stands for all."""
        return nullcontext()

    def defined(self, scope: Scope, definition: ast.FunctionDef | ast.AsyncFunctionDef) -> Value:
        return UNKNOWN if definition.decorator_list else Closure(definition, scope)

    def _call(self, scope: Scope, callee: ast.expr, call: Call) -> Value:
        if not isinstance(callee, ast.Attribute):
            return scope.value(callee).each(partial(self._apply, call=call))
        holder, name = callee.value, callee.attr
        if ast.unparse(holder) == "super()":
            return self._apply(_inherited(scope, name), call)
        owners = scope.value(holder)
        result = owners.each(lambda owner: self._method(scope, owner, name, call))
        if (changed := changed_by(owners, name, call)) is not None:
            scope.bind(holder, changed)
        return result

    def _method(self, scope: Scope, owner: Value, name: str, call: Call) -> Value:
        if isinstance(owner, Known) and name in ("invoke", "ainvoke"):
            given = call.given[0] if call.given else call.named.get("input", UNKNOWN)
            return self._apply(owner, Call([given], call.place))
        found = method_result(owner, name, call)
        return found or self._apply(scope.attribute(owner, name), call)

    def _apply(self, callee: Value, call: Call) -> Value:
        if isinstance(callee, Closure):
            return self._read(callee, call, {})
        thing, given = unwrapped(callee.thing), call.given
        if is_compiled(thing):
            return self.subgraph(thing, given[0] if given else UNKNOWN)
        if is_a(thing, "RunnableParallel"):
            return Dict([Part(UNKNOWN, key) for key in thing.steps__])
        if isinstance(thing, FunctionType) and thing.__name__ == "interrupt":
            self.into.pauses = True
            return UNKNOWN
        if thing is setattr and len(given) == 3 and isinstance(given[0], Dict):
            self._changed = {given[0]: given[0].with_entry(given[1], given[2], call.place)}
            return NONE
        return known_result(thing, call, self._apply) or self._unpacked(thing, call)

    def _unpacked(self, thing: Any, call: Call) -> Value:
        """Go on to the function in a partial, a method, a runnable, a tool or a callable object."""
        if isinstance(thing, FunctionType):
            return self._function(thing, call)
        if isinstance(thing, partial):
            named = {name: Known(value) for name, value in thing.keywords.items()} | {**call.named}
            call = Call([*map(Known, thing.args), *call.given], call.place, named)
            inner: Any = thing.func
        elif isinstance(thing, MethodType):
            inner, call = thing.__func__, replace(call, given=[Known(thing.__self__), *call.given])
        elif is_a(thing, "RunnableSequence"):
            inner, call = thing.last, Call([UNKNOWN], call.place)
        elif is_a(thing, "RunnableCallable", "RunnableLambda"):
            inner = function_in(thing)
        elif is_a(thing, "StructuredTool", "Tool"):
            inner, call = function_in(thing), replace(call, given=[])
        else:
            method = inspect.getattr_static(type(thing), "__call__", None)
            if isinstance(thing, type) or not isinstance(method, FunctionType):
                return UNKNOWN
            inner = MethodType(method, thing)
        return self._apply(Known(inner), call)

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
        # The arguments of a tool are a model's to choose, whatever their defaults.
        defaults = _defaults(function) if call.given or self._active else {}
        scope = Scope(self, function, source_of(code.co_filename), {})
        return self._read(Closure(definition, scope), call, defaults)

    def _read(self, callee: Closure, call: Call, defaults: dict[str, Value]) -> Value:
        definition, scope = callee.definition, callee.scope.branch()
        if definition in self._active or len(self._active) >= _MAX_DEPTH:
            return UNKNOWN
        scope.variables.update(_parameters(definition.args, call, defaults))
        before, walk, facts = dict(scope.variables), Branches(), facts_of(definition)
        self._active.append(definition)
        result = walk.result(definition, scope)
        self._active.pop()
        self._changed = {
            old: _blurred(old) if name in facts.assigned else walk.last_value(name)
            for name in facts.changed
            if isinstance(old := before.get(name), Dict | List)
        }
        is_only = len(walk.returns) == len(result.alternatives()) == 1
        return result.alternatives()[0].value if is_only and self._active else result


def _arguments(scope: Scope, node: ast.Call) -> Call:
    given = [UNKNOWN if it.spread or it.guard else it.value for it in scope.parts(node.args)]
    named: dict[str, Value] = {}
    for keyword in node.keywords:
        value = scope.value(keyword.value)
        if keyword.arg:
            named[keyword.arg] = value
        elif isinstance(table := value.opened(), Dict):
            named |= {part.key: part.value for part in table.parts if not part.guard}
        else:
            named["**"] = UNKNOWN
    return Call(given, scope.place(node), named)


def _blurred(value: Value) -> Value:
    return replace(value, open=True) if isinstance(value, Dict) else UNKNOWN


def _inherited(scope: Scope, name: str) -> Value:
    """The method that `super()` finds."""
    owner = scope.value(ast.Name("__class__"))
    instance = scope.variables.get(next(iter(scope.function.__code__.co_varnames), ""), UNKNOWN)
    classes = dropwhile(lambda cls: cls is not owner.thing, type(instance.thing).__mro__)
    method = next((vars(cls)[name] for cls in islice(classes, 1, None) if name in vars(cls)), None)
    return Known(MethodType(method, instance.thing)) if inspect.isfunction(method) else UNKNOWN


def _defaults(function: FunctionType) -> dict[str, Value]:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    positional = zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)
    defaults = dict(positional) | (function.__kwdefaults__ or {})
    return {name: Known(value) for name, value in defaults.items() if name not in _INJECTED}


def _parameters(args: ast.arguments, call: Call, defaults: dict[str, Value]) -> dict[str, Value]:
    positional = [parameter.arg for parameter in (*args.posonlyargs, *args.args)]
    names = [*positional, *(parameter.arg for parameter in args.kwonlyargs)]
    offered = call.named if "**" in call.named else {**defaults, **call.named}
    bound = {name: offered.get(name, UNKNOWN) for name in names}
    bound |= zip(positional, call.given, strict=False)
    if args.vararg:
        bound[args.vararg.arg] = List.of(*call.given[len(positional) :])
    if args.kwarg:
        rest = [Part(value, name) for name, value in call.named.items() if name not in names]
        bound[args.kwarg.arg] = Dict(rest)
    return bound
