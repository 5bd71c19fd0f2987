"""Python's operators and lookups, on values that may be unknown. No user code runs."""

import ast
import inspect
from dataclasses import replace
from enum import Enum
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from .conditions import TESTS, Claim
from .values import (
    IMPOSSIBLE,
    UNKNOWN,
    Choices,
    Command,
    Dict,
    Known,
    List,
    Part,
    Send,
    Unknown,
    Value,
    alternatives,
    derived,
    holders,
    items_of,
    opened,
)

_COMPARISONS: dict[type[ast.cmpop], tuple[str, bool]] = {
    ast.Eq: ("==", True),
    ast.NotEq: ("==", False),
    ast.Is: ("==", True),
    ast.IsNot: ("==", False),
    ast.In: ("in", True),
    ast.NotIn: ("in", False),
    ast.Lt: ("<", True),
    ast.GtE: ("<", False),
    ast.Gt: (">", True),
    ast.LtE: (">", False),
}
_MIRRORED = {"==": "==", "<": ">", ">": "<"}
_MISSING = object()


def truth(value: Value) -> bool | None:
    answers = {_truth(part.value) for part in alternatives(value) if part.value is not IMPOSSIBLE}
    return answers.pop() if len(answers) == 1 else None


def _truth(value: Value) -> bool | None:
    if isinstance(value, Known):
        if value.is_scalar or type(value.thing) in (tuple, frozenset, FunctionType):
            return bool(value.thing)
    elif isinstance(value, Dict | List):
        return any(not (p.guard or p.if_set or p.spread) for p in value.parts) or None
    return True if isinstance(value, Command | Send) else None


def compare(left: Value, operator: ast.cmpop, right: Value) -> Value:
    test, holds = _COMPARISONS[type(operator)]
    if isinstance(left, Known) and isinstance(right, Unknown) and test in _MIRRORED:
        left, test, right = right, _MIRRORED[test], left
    operand = _operand(right, test)
    if operand is not _MISSING:
        if isinstance(left, Known) and (left.is_scalar or operand is None):
            try:
                return Known(
                    bool(TESTS[test](left.thing if left.is_scalar else 1, operand)) == holds
                )
            except TypeError:
                return UNKNOWN
        if operand is None and isinstance(left, Dict | List | Command | Send):
            return Known(not holds)
        if isinstance(left, Unknown) and left.text:
            return Unknown(claim=Claim(left.text, left.keys, test, operand, holds))
    whole = derived(test, left, right)
    return Unknown(claim=Claim(whole.text, whole.keys, holds=holds)) if whole.text else UNKNOWN


def _operand(value: Value, test: str) -> Any:
    if test != "in":
        return value.thing if isinstance(value, Known) and value.is_scalar else _MISSING
    if isinstance(value, Known) and not isinstance(value.thing, tuple | frozenset):
        return _MISSING
    members = [None if part.guard else part.value for part in items_of(value)]
    known = [member.thing for member in members if isinstance(member, Known) and member.is_scalar]
    return tuple(known) if known and len(known) == len(members) else _MISSING


def combine(left: Value, operator: ast.operator, right: Value) -> Value:
    one, other = opened(left), opened(right)
    if isinstance(operator, ast.BitOr) and isinstance(one, Dict):
        return one.updated(other)
    if not isinstance(operator, ast.Add):
        return derived(type(operator).__name__, left, right)
    if isinstance(one, List) or isinstance(other, List):
        return List((*items_of(one), *items_of(other)))
    if isinstance(one, Known) and isinstance(other, Known):
        both_text = isinstance(one.thing, str) and isinstance(other.thing, str)
        return Known(one.thing + other.thing) if both_text else UNKNOWN
    held = (*holders(one), *holders(other), UNKNOWN)[0]
    total = derived("+", one, other)
    return replace(total, holds=held.holds, through=held.through, several=held.several)


def look_up(container: Value, key: Value, default: Value | None, choices: Choices) -> Value:
    table = opened(container)
    if not isinstance(table, Dict | List) or any(part.spread for part in table.parts):
        return derived("item", container, key)
    if not (isinstance(key, Known) and key.is_scalar):
        values = [*(part.value for part in table.parts), *([default] if default else [])]
        return choices.any_of([*values, UNKNOWN] if getattr(table, "open", False) else values)
    if isinstance(table, List):
        plain = isinstance(key.thing, int) and not any(part.guard for part in table.parts)
        within = plain and -len(table.parts) <= key.thing < len(table.parts)
        return table.parts[key.thing].value if within else UNKNOWN
    found = [part for part in table.parts if part.key == key.thing]
    return found[0].value if len(found) == 1 and not found[0].guard else UNKNOWN


def attribute(owner: Value, name: str, choices: Choices) -> Value:
    if isinstance(owner, Dict):
        return look_up(owner, Known(name), None, choices)
    if not isinstance(owner, Known):
        return derived(f".{name}", owner)
    thing = owner.thing
    if isinstance(thing, ModuleType):
        return Known(vars(thing)[name]) if name in vars(thing) else UNKNOWN
    if isinstance(thing, Enum) and name in ("value", "name"):
        return Known(getattr(thing, name))
    if isinstance(thing, type) and issubclass(thing, Enum) and name in thing.__members__:
        return Known(thing[name])
    found = Known(inspect.getattr_static(thing, name, _MISSING)).thing
    if isinstance(found, staticmethod):
        return Known(found.__func__)
    if isinstance(found, classmethod):
        return Known(MethodType(found.__func__, thing if isinstance(thing, type) else type(thing)))
    if isinstance(found, FunctionType):
        is_method = inspect.getattr_static(type(thing), name, None) is found
        return Known(MethodType(found, thing) if is_method else found)
    if isinstance(found, MemberDescriptorType):
        found = getattr(thing, name, _MISSING)
    # A property would have to run.
    return UNKNOWN if found is _MISSING or hasattr(type(found), "__get__") else Known(found)


def dict_of_pairs(pairs: List) -> Value:
    table: Value = Dict()
    for pair in pairs.parts:
        if pair.spread or len(both := items_of(pair.value)) != 2:
            return UNKNOWN
        table = with_entry(table, both[0].value, Part(both[1].value, guard=pair.guard))
    return table


def with_entry(table: Value, key: Value, part: Part) -> Value:
    if not isinstance(table, Dict):
        return UNKNOWN
    names = [name for name in alternatives(key) if name.value is not IMPOSSIBLE]
    entries = tuple(
        replace(part, key=name.value.thing, guard=part.guard | name.guard)
        for name in names
        if isinstance(name.value, Known) and name.value.is_scalar
    )
    return table.updated(Dict(entries, open=len(entries) < len(names)))


def without(table: Value, key: Value) -> Value:
    if not (isinstance(table, Dict) and isinstance(key, Known) and key.is_scalar):
        return UNKNOWN
    return replace(table, parts=tuple(part for part in table.parts if part.key != key.thing))
