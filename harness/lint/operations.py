"""Python's operators and lookups, on values that may be unknown. No user code runs."""

import ast
import inspect
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from .conditions import TESTS, Claim, only_if, unreadable
from .values import UNKNOWN, Command, Dict, Either, Item, Known, List, Part, Send, Unknown, Value

_COMPARISONS: dict[type[ast.cmpop], str] = {
    **dict.fromkeys((ast.Eq, ast.NotEq, ast.Is, ast.IsNot), "=="),
    **dict.fromkeys((ast.In, ast.NotIn), "in"),
    **dict.fromkeys((ast.Lt, ast.GtE), "<"),
    **dict.fromkeys((ast.Gt, ast.LtE), ">"),
}
_NEGATED = (ast.NotEq, ast.IsNot, ast.NotIn, ast.GtE, ast.LtE)
_MIRRORED = {"==": "==", "<": ">", ">": "<"}
_MISSING = object()


def truth(value: Value) -> bool | None:
    if isinstance(value, Either):
        answers = {truth(part.value) for part in value.possible_alternatives()}
        return answers.pop() if len(answers) == 1 else None
    if value.is_scalar or type(value.thing) in (tuple, frozenset, FunctionType):
        return bool(value.thing)
    if isinstance(value, Dict | List):
        return any(not (p.guard or p.if_set or p.spread) for p in value.parts) or None
    return True if isinstance(value, Command | Send) else None


def claim_of(value: Value) -> Claim:
    """What it means that the value is true."""
    if isinstance(value := value.opened(), Unknown) and (value.claim or value.text):
        return value.claim or Claim(str(value.text), value.keys)
    return unreadable()


def derived(form: str, *operands: Value) -> Unknown:
    """The result of a pure operation. It has a spelling if all of its operands have one."""
    texts, keys = [], frozenset[str]()
    for operand in operands:
        if operand.is_scalar:
            texts.append(repr(operand.thing))
        elif isinstance(operand, Unknown) and operand.text:
            texts.append(operand.text)
            keys |= operand.keys
        else:
            return UNKNOWN
    text = f"{form}({', '.join(texts)})"
    return Unknown(text, keys) if keys and len(text) < 500 else UNKNOWN


def compare(left: Value, operator: ast.cmpop, right: Value) -> Value:
    test, holds = _COMPARISONS[type(operator)], not isinstance(operator, _NEGATED)
    if isinstance(left, Known) and isinstance(right, Unknown) and test in _MIRRORED:
        left, test, right = right, _MIRRORED[test], left
    if test == "in" and left.item == Item(getattr(right, "holds", None) or ""):
        return Known(holds)
    operand = _operand(right, test)
    if operand is not _MISSING and left.is_scalar:
        try:
            return Known(bool(TESTS[test](left.thing, operand)) == holds)
        except TypeError:
            return UNKNOWN
    if operand is None and isinstance(left, Known | Dict | List | Command | Send):
        return Known(not holds)
    if operand is not _MISSING and isinstance(left, Unknown) and left.text:
        return Unknown(claim=Claim(left.text, left.keys, test, operand, holds))
    whole = derived(test, left, right)
    return Unknown(claim=Claim(whole.text, whole.keys, holds=holds)) if whole.text else UNKNOWN


def _operand(value: Value, test: str) -> Any:
    if test != "in":
        return value.thing if value.is_scalar else _MISSING
    if isinstance(value, Known) and not isinstance(value.thing, tuple | frozenset):
        return _MISSING
    members = value.items()
    is_known = members and all(part.value.is_scalar and not part.guard for part in members)
    return tuple(part.value.thing for part in members) if is_known else _MISSING


def combine(left: Value, operator: ast.operator, right: Value) -> Value:
    one, other = left.opened(), right.opened()
    if isinstance(operator, ast.BitOr) and (isinstance(one, Dict) or one.item):
        return Dict().updated(one).updated(other)
    if not isinstance(operator, ast.Add):
        return derived(type(operator).__name__, left, right)
    if isinstance(one, List) or isinstance(other, List) or one.member() or other.member():
        return List([*one.items(), *other.items()])
    if isinstance(one.thing, str) and isinstance(other.thing, str):
        return Known(one.thing + other.thing)
    held, total = (*one.holders(), *other.holders(), UNKNOWN)[0], derived("+", one, other)
    return replace(held, text=total.text, keys=total.keys, made_of=None)


def members_of(iterable: Value) -> Iterator[Part]:
    """What a loop meets. An unknown list has either no items or two, which stand for many."""
    for part in iterable.items():
        if part.spread:
            member = Unknown(item=item) if (item := part.value.member()) else UNKNOWN
            yield from [Part(member, guard=part.guard | only_if(claim_of(part.value)))] * 2
        else:
            yield part


def look_up(container: Value, keys: Value, *default: Value) -> Value:
    table = container.opened()

    def under(key: Value) -> Value:
        if not isinstance(table, Dict | List) or any(part.spread for part in table.parts):
            item, member = derived("item", container, key), table.member()
            return replace(item, item=Item(member.key, "picked")) if member else item
        if not key.is_scalar:
            others = [UNKNOWN] if isinstance(table, Dict) and table.open else []
            return Either.any_of([*(part.value for part in table.parts), *default, *others])
        if isinstance(table, List):
            plain = isinstance(key.thing, int) and not any(part.guard for part in table.parts)
            within = plain and -len(table.parts) <= key.thing < len(table.parts)
            return table.parts[key.thing].value if within else UNKNOWN
        found = [part for part in table.parts if part.key == key.thing]
        return found[0].value if len(found) == 1 and not found[0].guard else UNKNOWN

    return keys.each(under)


def attribute(owner: Value, name: str) -> Value:
    if isinstance(owner, Dict):
        return look_up(owner, Known(name))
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


def without(table: Value, key: Value) -> Value:
    if not (isinstance(table, Dict) and key.is_scalar):
        item, member = table.item, table.member()
        return Unknown(item=item, made_of=member) if item or member else UNKNOWN
    return replace(table, parts=[part for part in table.parts if part.key != key.thing])
