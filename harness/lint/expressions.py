"""Work out what an expression may evaluate to."""

import ast
import builtins
from collections import ChainMap
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum
from functools import reduce
from types import FunctionType
from typing import TYPE_CHECKING

from ..usercode.places import Place
from .conditions import ALWAYS, UNGUARDED, Claim, Claims, Guard, among, any_holds
from .copies import mapped, sliced
from .operations import (
    attribute,
    claim_of,
    combine,
    compare,
    derived,
    look_up,
    members_of,
    truth,
    without,
)
from .source import Definition, Source
from .values import NONE, UNKNOWN, Dict, Known, List, Part, Unknown, Value, merged

if TYPE_CHECKING:
    from .calls import Interpreter

Sides = tuple[Claims | None, Claims | None]
"""What holds if a test is true, and what if it is false. None where that cannot be."""


@dataclass(frozen=True, eq=False)
class Closure(Value):
    """A function's source, with the variables that it can see."""

    definition: Definition
    scope: "Scope"


@dataclass(frozen=True, slots=True)
class Scope:
    """One point in a function: its variables, and the conditions that lead there."""

    interpreter: "Interpreter"
    function: FunctionType
    source: Source
    """Of the function's file."""
    variables: dict[str, Value]
    path: Claims = ALWAYS

    def branch(self, *claims: Claim) -> "Scope":
        return replace(self, variables=dict(self.variables), path=self.path.union(claims))

    def _if(self, claims: Claims) -> "Scope":
        return replace(self, path=self.path | claims)

    def place(self, node: ast.expr | ast.stmt) -> Place:
        return Place(self.function.__code__.co_filename, node.lineno)

    def bind(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.variables[name] = value
            case ast.Tuple(targets) | ast.List(targets):
                starred = any(isinstance(one, ast.Starred) for one in targets)
                for index, one in enumerate(targets):
                    if isinstance(one, ast.Starred):
                        self.bind(one.value, Unknown(several=True, made_of=value.member()))
                    else:
                        self.bind(one, UNKNOWN if starred else _item(value, Known(index)))
            case ast.Subscript(ast.Name(name), key):
                self._set(name, self.value(key), value, self.place(target))
            case ast.Attribute(ast.Name(name), field):
                self._set(name, Known(field), value, self.place(target))

    def _set(self, name: str, key: Value, value: Value, place: Place) -> None:
        def changed(old: Value) -> Value:
            if isinstance(old, Dict):
                return old.with_entry(key, value, place)
            is_data = old.is_scalar or isinstance(old.thing, dict | list)
            return old if isinstance(old, Known) and not is_data else without(old, UNKNOWN)

        self.variables[name] = self._variable(name).each(changed)

    def test(self, node: ast.expr) -> Sides:
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return self.test(operand)[::-1]
            case ast.BoolOp(ast.And(), operands):
                return _all_of([self.test(operand) for operand in operands])
            case ast.BoolOp(ast.Or(), operands):
                return _all_of([self.test(operand)[::-1] for operand in operands])[::-1]
        return _sides(self.value(node))

    def value(self, node: ast.expr) -> Value:
        found = self._value(node)
        self.interpreter.spend(len(found.alternatives()))
        return found

    def _value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(thing):
                return Known(thing)
            case ast.Name(name):
                return self._variable(name)
            case ast.Await(inner):
                return self.interpreter.awaited(self.value(inner))
            case ast.NamedExpr(target, inner):
                self.bind(target, found := self.value(inner))
                return found
            case ast.Call():
                return self.interpreter.call(self, node)
            case ast.Lambda():
                return Closure(node, self)
            case ast.Attribute(owner, name):
                return self.value(owner).each(lambda one: self.attribute(one, name))
            case ast.Subscript(owner, ast.Slice(lower, upper)):
                start, stop = (self.value(end) if end else NONE for end in (lower, upper))
                return sliced(self.value(owner), start, stop)
            case ast.Subscript(owner, key):
                self.interpreter.looked_up(held := self.value(owner), index := self.value(key))
                return self._noted(_item(held, index))
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return List(list(self.parts(items)))
            case (
                ast.ListComp(item, loops) | ast.GeneratorExp(item, loops) | ast.SetComp(item, loops)
            ):
                over = self.value(loops[0].iter)
                made = [Part(it.value(item), guard=g) for it, g in self._rounds(loops, over)]
                return List(made) if loops[1:] or loops[0].ifs else mapped(made, over)
            case ast.Dict(keys, values):
                table = Dict()
                for label, value in zip(keys, map(self.value, values), strict=True):
                    if label is None:
                        table = table.updated(value)
                    else:
                        table = table.with_entry(self.value(label), value, self.place(label))
                return table
            case ast.DictComp(key, item, loops):
                table, place = Dict(), self.place(key)
                for scope, guard in self._rounds(loops):
                    table = table.with_entry(scope.value(key), scope.value(item), place, guard)
                return table
        return self._computed(node)

    def _computed(self, node: ast.expr) -> Value:
        match node:
            case ast.IfExp(test, yes, no):
                sides = zip(self.test(test), (yes, no), strict=True)
                return _one_of((c, self._if(c).value(side)) for c, side in sides if c is not None)
            case ast.BoolOp(ast.Or(), [first, *rest]):
                value = self.value(first)
                other = self.value(ast.BoolOp(ast.Or(), rest) if rest[1:] else rest[0])
                return _one_of(zip(_sides(value), (value, other), strict=True))
            case ast.UnaryOp(ast.Not(), operand):
                if (answer := truth(value := self.value(operand))) is not None:
                    return Known(not answer)
                return Unknown(claim=claim_of(value).negated())
            case ast.UnaryOp(ast.USub(), operand):
                number = self.value(operand).thing
                return Known(-number) if isinstance(number, int | float) else UNKNOWN
            case ast.Compare(left, [comparison], [right]):
                other = self.value(right)
                return self.value(left).each(lambda one: compare(one, comparison, other))
            case ast.BinOp(left, operator, right):
                other = self.value(right)
                return self.value(left).each(lambda one: combine(one, operator, other))
            case ast.JoinedStr(pieces):
                return reduce(_joined, [Known(""), *map(self.value, pieces)])
            case ast.FormattedValue(inner, -1, None):
                return self.value(inner).each(_as_text)
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.value(child)  # It may pause, or call a subgraph.
        return UNKNOWN

    def _variable(self, name: str) -> Value:
        function, code = self.function, self.function.__code__
        is_rebound = name in self.source.rebound
        if name in self.variables and not (name in code.co_cellvars and is_rebound):
            return self.variables[name]
        if name in code.co_varnames or name in code.co_cellvars or is_rebound:
            return UNKNOWN
        with suppress(ValueError, KeyError):  # Its cell is still empty, or it is not defined.
            if name in code.co_freevars and function.__closure__:
                cell = function.__closure__[code.co_freevars.index(name)]
                return self._outer(name, Known(cell.cell_contents))
            found = Known(ChainMap(function.__globals__, vars(builtins))[name])
            return self._outer(name, self.interpreter.global_value(name, found))
        return UNKNOWN

    def _outer(self, name: str, value: Value) -> Value:
        """A container that outlives the call holds what it holds now, unless something fills it."""
        if not isinstance(value.thing, dict | list | set):
            return value
        self.interpreter.into.assumes = True
        return UNKNOWN if name in self.source.filled else value

    def attribute(self, owner: Value, name: str) -> Value:
        self.interpreter.looked_up(owner, None)
        found = self._noted(attribute(owner, name))
        if not isinstance(owner, Known):
            return found
        is_enum = isinstance(found.thing, Enum) or isinstance(owner.thing, Enum)
        self.interpreter.into.assumes |= found.is_scalar and not is_enum
        is_data = found.is_scalar or isinstance(found.thing, dict | list | set)
        is_rebound = is_data and f".{name}" in self.source.rebound
        return UNKNOWN if is_rebound else self._outer(name, found)

    def _noted(self, found: Value) -> Value:
        if isinstance(found, Unknown) and found.holds:
            self.interpreter.into.reads.add(found.holds)
        return found

    def parts(self, items: list[ast.expr]) -> Iterator[Part]:
        for item in items:
            if isinstance(item, ast.Starred):
                yield from self.value(item.value).items()
            else:
                yield Part(self.value(item))

    def _rounds(
        self, loops: list[ast.comprehension], over: Value | None = None
    ) -> Iterator[tuple["Scope", Guard]]:
        if not loops:
            yield self, UNGUARDED
            return
        for member in members_of(over or self.value(loops[0].iter)):
            inner = self.branch()
            inner.bind(loops[0].target, member.value)
            yes, no = inner.test(ast.BoolOp(ast.And(), loops[0].ifs))
            if yes is not None:
                kept = member.guard | (UNGUARDED if no is None else among([yes, no])[0])
                yield from ((scope, kept | guard) for scope, guard in inner._rounds(loops[1:]))


def _sides(value: Value) -> Sides:
    if (answer := truth(value)) is not None:
        return (ALWAYS, None) if answer else (None, ALWAYS)
    claim = claim_of(value)
    return frozenset({claim}), frozenset({claim.negated()})


def _all_of(tests: list[Sides]) -> Sides:
    passes = [yes for yes, _ in tests if yes is not None]
    fails = [no for _, no in tests if no is not None]
    if len(passes) < len(tests):
        return None, ALWAYS
    if len(fails) < 2:
        return ALWAYS.union(*passes), fails[0] if fails else None
    one_fails = any_holds(fails)
    none_fails = [one_fails.negated()] if one_fails.keys else []
    return ALWAYS.union(*passes, none_fails), frozenset({one_fails})


def _one_of(ways: Iterable[tuple[Claims | None, Value]]) -> Value:
    live = [(claims, value) for claims, value in ways if claims is not None]
    return merged([value for _, value in live], among([c for c, _ in live])) if live else UNKNOWN


def _item(container: Value, key: Value) -> Value:
    return container.each(lambda one: look_up(one, key))


def _joined(text: Value, piece: Value) -> Value:
    return text.each(lambda start: piece.each(lambda end: combine(start, ast.Add(), end)))


def _as_text(value: Value) -> Value:
    if type(value.thing) in (str, int):
        return Known(str(value.thing))
    return replace(derived("str", value), holds=getattr(value, "holds", None))
