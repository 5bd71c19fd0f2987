"""Work out what an expression may evaluate to."""

import ast
import builtins
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum
from functools import partial
from types import FunctionType
from typing import TYPE_CHECKING

from ..usercode.places import Place
from .conditions import ALWAYS, UNGUARDED, Claims, Guard, any_holds
from .operations import attribute, combine, compare, look_up, truth, with_entry
from .source import Definition, source_of
from .values import (
    UNKNOWN,
    Dict,
    Known,
    List,
    Part,
    Unknown,
    Value,
    alternatives,
    claim_of,
    derived,
    each,
    items_of,
    members_of,
    merged,
)

if TYPE_CHECKING:
    from .calls import Interpreter

Variables = dict[str, Value]


@dataclass(frozen=True, eq=False)
class Nested(Value):
    """A function that is defined inside the one being read."""

    definition: Definition
    scope: "Scope"


@dataclass(frozen=True, slots=True)
class Scope:
    """One point in a function: its variables, and the conditions that lead there."""

    interpreter: "Interpreter"
    function: FunctionType
    variables: Variables
    path: Claims = ALWAYS

    def branch(self, claims: Claims = ALWAYS) -> "Scope":
        return Scope(self.interpreter, self.function, dict(self.variables), self.path | claims)

    def place(self, node: ast.expr | ast.stmt) -> Place:
        return Place(self.function.__code__.co_filename, node.lineno)

    def is_rebound(self, name: str) -> bool:
        return name in source_of(self.function.__code__.co_filename).rebound

    def bind(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.variables[name] = value
            case ast.Tuple(targets) | ast.List(targets):
                starred = any(isinstance(one, ast.Starred) for one in targets)
                for index, one in enumerate(targets):
                    item = partial(self._item, key=Known(index))
                    self.bind(one, UNKNOWN if starred else each(value, item))
            case ast.Subscript(ast.Name(name), key):
                self._set(name, self.value(key), Part(value, place=self.place(target)))
            case ast.Attribute(ast.Name(name), field):
                self._set(name, Known(field), Part(value, place=self.place(target)))

    def _set(self, name: str, key: Value, part: Part) -> None:
        def changed(old: Value) -> Value:
            is_live = isinstance(old, Known) and not old.is_scalar
            return old if is_live else with_entry(old, key, part)

        self.variables[name] = each(self._variable(name), changed)
        if isinstance(held := self.variables[name], Known) and isinstance(held.thing, dict | list):
            self.variables[name] = UNKNOWN

    def test(self, node: ast.expr) -> tuple[Claims | None, Claims | None]:
        """What holds if it is true, and what if it is false. None where that cannot be."""
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                yes, no = self.test(operand)
                return no, yes
            case ast.BoolOp(operator, operands):
                way = 1 if isinstance(operator, ast.And) else -1
                tests = [self.test(operand)[::way] for operand in operands]
                through = [passed for passed, _ in tests if passed is not None]
                stops = [stopped for _, stopped in tests if stopped is not None]
                all_pass = ALWAYS.union(*through) if len(through) == len(tests) else None
                if len(stops) > 1:
                    some = any_holds(stops) or self.interpreter.choices.unreadable()
                    stops = [frozenset({some})]
                    if some.keys and all_pass is not None:
                        all_pass |= {some.negated()}
                one_stops = ALWAYS if all_pass is None else stops[0] if stops else None
                return (all_pass, one_stops) if way == 1 else (one_stops, all_pass)
        return self._sides(self.value(node))

    def _sides(self, value: Value) -> tuple[Claims | None, Claims | None]:
        if (answer := truth(value)) is not None:
            return (ALWAYS, None) if answer else (None, ALWAYS)
        claim = claim_of(value, self.interpreter.choices)
        return frozenset({claim}), frozenset({claim.negated()})

    def value(self, node: ast.expr) -> Value:
        found = self._value(node)
        self.interpreter.spend(len(alternatives(found)))
        return found

    def _value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(thing):
                return Known(thing)
            case ast.Name(name):
                return self._variable(name)
            case ast.Await(inner):
                return self.value(inner)
            case ast.NamedExpr(target, inner):
                self.bind(target, found := self.value(inner))
                return found
            case ast.Call():
                return self.interpreter.call(self, node)
            case ast.Lambda():
                return Nested(node, self)
            case ast.Attribute(owner, name):
                return each(self.value(owner), partial(self.attribute, name=name))
            case ast.Subscript(owner, ast.Slice(None, ast.Constant(1), None)):
                return List((Part(UNKNOWN),))
            case ast.Subscript(owner, ast.Slice()):
                return Unknown(several=True)
            case ast.Subscript(owner, key):
                found = each(self.value(owner), partial(self._item, key=self.value(key)))
                self.interpreter.note_read(found)
                return found
            case ast.Dict(keys, values):
                return self._table(keys, values)
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return List(tuple(self.parts(items)))
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                rounds = self._rounds(loops, UNGUARDED)
                return List(tuple(Part(scope.value(item), guard=g) for scope, g in rounds))
            case ast.DictComp(key, item, loops):
                table: Value = Dict()
                for scope, guard in self._rounds(loops, UNGUARDED):
                    part = Part(scope.value(item), guard=guard, place=self.place(key))
                    table = with_entry(table, scope.value(key), part)
                return table
        return self._computed(node)

    def _computed(self, node: ast.expr) -> Value:
        match node:
            case ast.IfExp(test, yes, no):
                sides = zip(self.test(test), (yes, no), strict=True)
                return self._one_of([(c, self.value(side)) for c, side in sides if c is not None])
            case ast.BoolOp(ast.Or(), [first, *rest]):
                value = self.value(first)
                other = self.value(ast.BoolOp(ast.Or(), rest) if rest[1:] else rest[0])
                ways = zip(self._sides(value), (value, other), strict=True)
                return self._one_of([(claims, way) for claims, way in ways if claims is not None])
            case ast.UnaryOp(ast.Not(), operand):
                value = self.value(operand)
                if (answer := truth(value)) is not None:
                    return Known(not answer)
                return Unknown(claim=claim_of(value, self.interpreter.choices).negated())
            case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
                return Known(-number)
            case ast.Compare(left, [comparison], [right]):
                other = self.value(right)
                return each(self.value(left), lambda one: compare(one, comparison, other))
            case ast.BinOp(left, operator, right):
                other = self.value(right)
                return each(self.value(left), lambda one: combine(one, operator, other))
            case ast.JoinedStr(pieces):
                text: Value = Known("")
                for piece in pieces:
                    text = _joined(text, self.value(piece))
                return text
            case ast.FormattedValue(inner, -1, None):
                return each(self.value(inner), _as_text)
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.value(child)  # It may pause, or call a subgraph.
        return UNKNOWN

    def _one_of(self, ways: list[tuple[Claims, Value]]) -> Value:
        guards = self.interpreter.choices.among([claims for claims, _ in ways])
        return merged([value for _, value in ways], guards) if ways else UNKNOWN

    def _variable(self, name: str) -> Value:
        function, code = self.function, self.function.__code__
        if name in self.variables and not (name in code.co_cellvars and self.is_rebound(name)):
            return self.variables[name]
        if name in code.co_varnames or name in code.co_cellvars or self.is_rebound(name):
            return UNKNOWN
        if name in code.co_freevars and function.__closure__:
            with suppress(ValueError):  # The cell is still empty.
                cell = function.__closure__[code.co_freevars.index(name)]
                return self._outer(name, Known(cell.cell_contents))
            return UNKNOWN
        for names in (function.__globals__, vars(builtins)):
            if name in names:
                return self._outer(name, Known(names[name]))
        return UNKNOWN

    def _outer(self, name: str, value: Value) -> Value:
        """A container that outlives the call holds what it holds now, unless something fills it."""
        if not (isinstance(value, Known) and isinstance(value.thing, dict | list | set)):
            return value
        self.interpreter.into.assumes = True
        return UNKNOWN if name in source_of(self.function.__code__.co_filename).filled else value

    def attribute(self, owner: Value, name: str) -> Value:
        found = attribute(owner, name, self.interpreter.choices)
        self.interpreter.note_read(found)
        if not (isinstance(found, Known) and isinstance(owner, Known)):
            return found
        is_enum = isinstance(found.thing, Enum) or isinstance(owner.thing, Enum)
        self.interpreter.into.assumes |= found.is_scalar and not is_enum
        is_data = found.is_scalar or isinstance(found.thing, dict | list | set)
        return UNKNOWN if is_data and self.is_rebound(f".{name}") else self._outer(name, found)

    def _item(self, container: Value, key: Value) -> Value:
        return each(key, lambda one: look_up(container, one, None, self.interpreter.choices))

    def _table(self, keys: list[ast.expr | None], values: list[ast.expr]) -> Value:
        table: Value = Dict()
        for key, item in zip(keys, values, strict=True):
            if key is not None:
                part = Part(self.value(item), place=self.place(key))
                table = with_entry(table, self.value(key), part)
            elif isinstance(table, Dict):
                table = table.updated(self.value(item))
        return table

    def parts(self, items: list[ast.expr]) -> Iterator[Part]:
        for item in items:
            if isinstance(item, ast.Starred):
                yield from items_of(self.value(item.value))
            else:
                yield Part(self.value(item))

    def members(self, iterable: ast.expr) -> Iterator[Part]:
        return members_of(self.value(iterable), self.interpreter.choices)

    def _rounds(
        self, loops: list[ast.comprehension], guard: Guard
    ) -> Iterator[tuple["Scope", Guard]]:
        if not loops:
            yield self, guard
            return
        for member in self.members(loops[0].iter):
            inner = self.branch()
            inner.bind(loops[0].target, member.value)
            yes, no = inner.test(ast.BoolOp(ast.And(), loops[0].ifs))
            if yes is not None:
                kept = UNGUARDED if no is None else self.interpreter.choices.among([yes, no])[0]
                yield from inner._rounds(loops[1:], guard | member.guard | kept)


def _joined(text: Value, piece: Value) -> Value:
    return each(text, lambda start: each(piece, lambda end: combine(start, ast.Add(), end)))


def _as_text(value: Value) -> Value:
    if isinstance(value, Known) and type(value.thing) in (str, int):
        return Known(str(value.thing))
    held = value.holds if isinstance(value, Unknown) else None
    return replace(derived("str", value), holds=held)
