"""What the hints say that a reducer's states and updates are, and what they leave to guess."""

import importlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from types import ModuleType
from typing import Any

from hypothesis.strategies import SearchStrategy

from ...usercode.hints import UNKNOWN, argument_hints
from ..calls.values import shown
from ..reducer import Field, Options, Reducer
from .code_facts import CodeFacts, is_add_messages
from .expressions import Expr, Group, Leaf, Part, Sentinel, can_build, expr_of, walk
from .guessing import Layout
from .shapes import (
    ANY,
    NONE,
    REMOVED_IDS,
    Shape,
    any_message,
    empty_of,
    list_of,
    shape_of,
    union,
    with_details,
    with_roles,
)
from .strategies import drawn, structures

_MESSAGE_NAMES = {"content", "tool_calls", "tool_call_id", "id", "type"}
_MESSAGE_KEYS = re.compile(r"(.*_)?(messages|chat_history|conversation(_history)?)")


@dataclass(frozen=True)
class Signature:
    """One pair of types that the reducer may take."""

    state: Shape
    update: Shape
    guessed: bool = False
    fallback: bool = False
    """Whether it counts only if the signatures before it fail."""
    layout: Layout = field(default_factory=Layout)
    update_is_state: bool = False
    states: tuple[Expr, ...] = ()
    updates: tuple[Expr, ...] = ()
    empty: tuple[Expr, ...] = ()
    """The states that a run starts from, if its type has any."""
    extras: tuple[Expr, ...] = ()
    """Updates that the hints do not promise, such as a text that the reducer looks for."""
    hinted: bool = True
    batched: bool = False
    initial: Expr | None = None

    @property
    def has_placeholders(self) -> bool:
        inside = walk(*self.states, *self.updates)
        return any(isinstance(it, Leaf) and it.kind in ("any", "dict") for it in inside)


def signatures_of(reducer: Reducer, facts: CodeFacts, options: Options) -> list[Signature]:
    """Empty if nothing says what the reducer takes."""
    given: tuple[Any, ...] = (options.states, options.updates)
    own, keys = argument_hints(reducer.function), reducer.fields or (None,)
    if is_add_messages(reducer.function):
        own, keys = (UNKNOWN, UNKNOWN), (Field("", list, None),)
    is_batched = reducer.is_batched(options)
    hints = [it if g is None or _is_values(g) else g for it, g in zip(own, given, strict=True)]
    found = [*dict.fromkeys(it for key in keys for it in _of_key(hints, key, facts, is_batched))]
    if options.pairs and not found and options.states is options.updates is None:
        given = tuple(zip(*options.pairs, strict=True))
    if any(map(_is_values, given)):
        return [
            replace(_given(given, found[0] if found else None, options.seed), batched=is_batched)
        ]
    return [_with_inputs(it, hints[1] is UNKNOWN, facts, options.seed) for it in found]


def _is_values(given: Any) -> bool:
    return isinstance(given, SearchStrategy | list | tuple)


def _given(given: tuple[Any, ...], hinted: Signature | None, seed: int) -> Signature:
    """A side that is neither given nor hinted is taken to be like the other."""
    sides: list[tuple[Expr, ...]] = []
    for index, it in enumerate(given):
        if _is_values(it):  # They stay whole, since a part of one may not be valid.
            values = drawn(it, seed) if isinstance(it, SearchStrategy) else it
            choices = tuple(sorted(values, key=lambda value: len(shown(value))))
            sides.append(tuple(Leaf(value, choices=choices) for value in choices))
        elif hinted:
            sides.append(structures((hinted.state, hinted.update)[index], seed))
    states, updates = sides[0], sides[-1]
    is_state = _classes(updates) <= _classes(states)
    if hinted and all(it is None or _is_values(it) for it in given):
        is_state = _is_within(hinted.update, hinted.state)
    return Signature(ANY, ANY, update_is_state=is_state, states=states, updates=updates)


def _classes(exprs: tuple[Expr, ...]) -> set[Any]:
    found = {it.kind or type(it.value) if isinstance(it, Leaf) else it.cls for it in exprs}
    return found - {type(None)}


def _of_key(
    hints: list[Any], key: Field | None, facts: CodeFacts, is_batched: bool
) -> Iterator[Signature]:
    """The writes in a batch are of the types that plain updates would have."""
    state, update = (None if hint is UNKNOWN else shape_of(hint) for hint in hints)
    if is_batched:
        write = update.parts[0] if update and update.kind == "items" else ANY
        update = None if write == ANY else write
    start = shape_of(key.hint) if key else state
    for it in _hinted(state, update, key, facts):
        if key and _MESSAGE_KEYS.fullmatch(key.key):
            it = replace(it, state=with_roles(it.state), update=with_roles(it.update))
        yield replace(
            it,
            update=list_of(it.update) if is_batched else it.update,
            hinted=update is not None and ANY not in update.options,
            batched=is_batched,
            initial=_initial(start, is_declared=key is not None) if start else None,
        )


@cache
def _initial(shape: Shape, *, is_declared: bool) -> Expr | None:
    """An engine calls the key's type, so a TypedDict starts without its required keys."""
    if shape.kind in ("items", "pairs") or (is_declared and shape.kind in ("record", "object")):
        return empty if can_build(empty := empty_of(shape)) else None
    return Leaf(shape.cls()) if is_declared and shape.scalar in (int, float, str, bool) else None


def _hinted(
    state: Shape | None, update: Shape | None, key: Field | None, facts: CodeFacts
) -> list[Signature]:
    if key is not None:
        declared = shape_of(key.hint)
        if update is not None:
            update = declared if update == state == ANY else _refined_update(update, declared)
        state = _refined(state, declared) if state else declared
    if not (state := state or update):
        return []
    found = [Signature(state, update or state), *_other_updates(state, update)]
    if not (module := _messages_module(facts)):
        return found
    usual = list_of(any_message(module))
    with_messages = [
        replace(it, state=_refined(it.state, usual), update=_refined_update(it.update, usual))
        for it in found
    ]
    return with_messages if facts.messages_engine else [*found, *with_messages]


def _other_updates(state: Shape, update: Shape | None) -> list[Signature]:
    """A dict may hold some fields of the state, and an update without a hint may be anything."""
    fields = [it.members for it in state.options if it.kind == "object"]
    patches = [
        Shape("record", members=tuple(member._replace(optional=True) for member in members))
        for members in fields
    ]
    if update is not None:
        is_open = any(option.is_open_dict for option in update.options)
        return [Signature(state, patch, guessed=True) for patch in patches if is_open]
    items = [option.parts[0] for option in state.options if option.kind == "items"]
    others = (*items, *map(list_of, items), *patches, *map(shape_of, (float, int, str, dict, list)))
    return [Signature(state, it, guessed=True, fallback=True) for it in others if it != state]


def _messages_module(facts: CodeFacts) -> ModuleType | None:
    if engine := facts.messages_engine:
        is_reference = engine.startswith("stepstorm")
        return importlib.import_module(engine if is_reference else "langchain_core.messages")
    named = facts.names & _MESSAGE_NAMES or any(it.endswith("Message") for it in facts.names)
    return sys.modules.get("langchain_core.messages") if named else None


def _with_inputs(found: Signature, is_unhinted: bool, facts: CodeFacts, seed: int) -> Signature:
    named = {*facts.names, *facts.texts}
    state, update = with_details(found.state, named), with_details(found.update, named)
    extras: list[Expr] = [Leaf(Sentinel(*name)) for name in facts.sentinels]
    if is_unhinted or ANY in update.options:
        extras += [Leaf(text) for text in facts.texts if text not in facts.keys]
        extras += [Leaf(None)] if facts.tests_none else []
    module = _messages_module(facts)
    if module and (facts.messages_engine or "RemoveMessage" in facts.names):
        extras += [expr_of([module.RemoveMessage(id=it)]) for it in REMOVED_IDS]
    empty: tuple[Expr, ...] = ()
    match [option for option in state.options if option != NONE]:
        case [Shape(kind="items" | "pairs") as only]:
            empty = (empty_of(only),) * 2 + (Leaf(None, choices=NONE.choices),) * (
                NONE in state.options
            )
    updates = structures(update, seed)
    if found.batched:
        updates = tuple(it for it in updates if isinstance(it, Group) and it.parts)
        extras = [Group(list, "items", (Part(it),)) for it in extras]
    return replace(
        found,
        update_is_state=not found.batched and _is_within(update, state),
        states=structures(state, seed),
        updates=updates,
        empty=empty,
        extras=tuple(extras),
    )


def _refined(vague: Shape, precise: Shape) -> Shape:
    """A function's hint, with its gaps filled from the type of the field."""
    if vague == ANY:
        return precise
    if vague.kind == "union":
        return union(*(part if part == ANY else _refined(part, precise) for part in vague.parts))
    for option in precise.options:
        if vague.kind == option.kind == "items":
            is_set, item = vague.cls in (set, frozenset), option.parts[0]
            return replace(vague, parts=(item if is_set else _refined(vague.parts[0], item),))
        if vague.kind == option.kind == "pairs" and vague.parts[1] != option.parts[1]:
            value = _refined(vague.parts[1], option.parts[1])
            return replace(vague, parts=(option.parts[0], value))
        if vague.is_open_dict and option.kind == "record":
            return option
    items = [option.parts[0] for option in precise.options if option.kind == "items"]
    return _refined(vague, items[0]) if items and vague.is_open_dict else vague


def _refined_update(update: Shape, state: Shape) -> Shape:
    """An update hinted as `Any` may be a state, or anything else."""
    return union(state, ANY) if update == ANY else _refined(update, state)


def _is_within(update: Shape, state: Shape) -> bool:
    """Whether each such update, None aside, would also do as a state."""
    return all(_within(option, state) for option in update.options if option != NONE)


def _within(part: Shape, whole: Shape) -> bool:
    if part.kind == "union":
        return all(_within(option, whole) for option in part.parts)
    if whole.kind == "union":
        return any(_within(part, option) for option in whole.parts)
    if whole in (ANY, part) or part.kind != whole.kind:
        return whole in (ANY, part)
    if part.kind == "leaf" and whole.scalar:
        return part.cls is whole.cls or (part.cls, whole.cls) == (int, float)
    if part.kind == "leaf":
        return bool(part.choices) and all(choice in whole.choices for choice in part.choices)
    if len(part.parts) == len(whole.parts) > 0 and (part.kind == "pairs" or part.cls is whole.cls):
        return all(p == ANY or _within(p, w) for p, w in zip(part.parts, whole.parts, strict=True))
    return part.kind == "object" and issubclass(part.cls, whole.cls)
