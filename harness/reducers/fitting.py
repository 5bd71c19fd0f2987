"""How shapes relate to each other and to values."""

from dataclasses import replace
from typing import Any

from .shapes import ANY, NONE, Shape, union


def refined(vague: Shape, precise: Shape) -> Shape:
    """A function's hint, with its gaps filled from the type of the field."""
    if vague == ANY:
        return precise
    if vague.kind == "union":
        return union(*(part if part == ANY else refined(part, precise) for part in vague.parts))
    for option in precise.options:
        if vague.kind == option.kind == "items":
            item = vague.parts[0] if vague.cls in (set, frozenset) else None
            return replace(vague, parts=(option.parts[0] if item else _inside(vague, option, 0),))
        if vague.kind == option.kind == "pairs" and vague.parts[1] != option.parts[1]:
            return replace(vague, parts=(option.parts[0], _inside(vague, option, 1)))
        if is_open_dict(vague) and option.kind == "record":
            return option
    items = [option.parts[0] for option in precise.options if option.kind == "items"]
    return refined(vague, items[0]) if items and is_open_dict(vague) else vague


def _inside(vague: Shape, precise: Shape, index: int) -> Shape:
    return refined(vague.parts[index], precise.parts[index])


def is_open_dict(shape: Shape) -> bool:
    is_dict = shape.kind == "pairs" and shape.cls is dict
    return is_dict and shape.parts[0].alphabet == "str" and shape.parts[1] == ANY


def is_within(update: Shape, state: Shape) -> bool:
    """Whether each such update, None aside, would also do as a state."""
    options = [option for option in update.options if option != NONE]
    return all(any(_within(option, whole) for whole in state.options) for option in options)


def _within(part: Shape, whole: Shape) -> bool:
    if whole in (ANY, part):
        return True
    if part.kind == whole.kind == "leaf":
        if whole.alphabet:
            return part.cls is whole.cls or (part.cls, whole.cls) == (int, float)
        return bool(part.choices) and all(choice in whole.choices for choice in part.choices)
    if part.kind == whole.kind and part.kind in ("items", "pairs", "tuple"):
        alike = part.kind == "pairs" or part.cls is whole.cls
        pairs = zip(part.parts, whole.parts, strict=False)
        return alike and len(part.parts) == len(whole.parts) and all(_holds(*p) for p in pairs)
    if part.kind == whole.kind == "object":
        return issubclass(part.cls, whole.cls)
    return False


def _holds(part: Shape, whole: Shape) -> bool:
    options = part.options
    return part == ANY or all(any(_within(p, w) for w in whole.options) for p in options)


def fits(value: Any, shape: Shape) -> bool:
    """A rough check: enough to tell a list of items from a list of lists."""
    match shape.kind:
        case "union":
            return any(fits(value, part) for part in shape.parts)
        case "leaf":
            return isinstance(value, int | float if shape.cls in (int, float) else shape.cls)
        case "items" | "tuple":
            if not isinstance(value, list | tuple | set | frozenset | shape.cls):
                return False
            return all(fits(item, union(*shape.parts)) for item in value)
        case "pairs" | "record":
            return isinstance(value, dict)
        case "object":
            return isinstance(value, shape.cls)
    return True
