"""What the hints say that a reducer's states and updates are, and what they leave to guess."""

import importlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import Any

from hypothesis.strategies import SearchStrategy

from .clues import Clues, is_add_messages
from .fitting import is_open_dict, is_within, refined
from .hints import argument_hints
from .pools import given_pool, pool_of
from .recipes import Group, Leaf, Marker, Recipe, leaves, recipe_of
from .shapes import (
    ANY,
    NONE,
    TEXT,
    Shape,
    list_of,
    messages,
    removal,
    shape_of,
    union,
    with_details,
)
from .subject import UNKNOWN, Field, Options, Subject

_MESSAGE_NAMES = {"content", "tool_calls", "tool_call_id", "id", "type"}
_SCALARS = (shape_of(float), shape_of(int), TEXT)


@dataclass(frozen=True, eq=False)
class Reading:
    states: tuple[Recipe, ...]
    updates: tuple[Recipe, ...]
    update_is_state: bool
    state: Shape = ANY
    empty: Recipe | None = None
    """The state that a run starts from, if its type has one."""
    extras: tuple[Recipe, ...] = ()
    """Updates that the hints do not promise, such as a text that the reducer looks for."""
    guessed: bool = False
    fallback: bool = False
    """Whether it counts only if the readings before it fail."""

    @property
    def nullable(self) -> bool:
        return NONE in self.state.options

    @cached_property
    def has_holes(self) -> bool:
        recipes = (*self.states, *self.updates)
        return any(leaf.kind in ("any", "dict") for it in recipes for leaf in leaves(it))


def readings_of(subject: Subject, clues: Clues, options: Options) -> list[Reading]:
    """Empty if nothing says what the reducer takes."""
    states, updates = options.states, options.updates
    if options.pairs and states is updates is None and not _shapes(subject, None, clues, options):
        states, updates = map(list, zip(*options.pairs, strict=True))
    if _is_values(states) or _is_values(updates):
        return [_given(subject, clues, replace(options, states=states, updates=updates))]
    fields: list[Field | None] = [*subject.fields] or [None]
    found = dict.fromkeys(it for field in fields for it in _shapes(subject, field, clues, options))
    return [_reading(*each, subject, clues, options.seed) for each in found]


def _is_values(given: Any) -> bool:
    return isinstance(given, SearchStrategy | list | tuple)


def _given(subject: Subject, clues: Clues, options: Options) -> Reading:
    """A side that is neither given nor hinted is taken to be like the other."""
    given = (options.states, options.updates)
    typed = replace(options, states=None, updates=None)
    hinted = _shapes(subject, next(iter(subject.fields), None), clues, typed)
    pools: list[tuple[Recipe, ...]] = []
    for side, it in enumerate(given):
        if _is_values(it):
            pools.append(given_pool(it, options.seed))
        elif it is not None or hinted:
            shape: Any = hinted[0][side] if it is None else shape_of(it)
            pools.append(pool_of(shape, options.seed))
    states, updates = pools[0], pools[-1]
    if hinted:
        return Reading(states, updates, is_within(hinted[0][1], hinted[0][0]))
    return Reading(states, updates, _classes(updates) <= _classes(states))


def _classes(pool: tuple[Recipe, ...]) -> set[Any]:
    return {it.maker if isinstance(it, Group) else type(it.value) for it in pool} - {type(None)}


def _shapes(
    subject: Subject, field: Field | None, clues: Clues, options: Options
) -> list[tuple[Shape, Shape, bool, bool]]:
    """The state, the update, whether the update is a guess, and whether a second choice."""
    own = (UNKNOWN, UNKNOWN) if is_add_messages(subject.function) else None
    hints = [
        hint if given is None or _is_values(given) else given
        for hint, given in zip(
            own or argument_hints(subject.function), (options.states, options.updates), strict=True
        )
    ]
    state, update = (None if hint is UNKNOWN else shape_of(hint) for hint in hints)
    if own:
        state = list_of(ANY)
    elif field is not None:
        declared = shape_of(field.hint)
        if update is not None:
            update = declared if update == state == ANY else refined_update(update, declared)
        state = refined(state, declared) if state else declared
    state = state or update
    if state is None:
        return []
    found = list(_with_updates(state, update, batched=bool(field and field.batched)))
    module = _messages_module(clues)
    if module is None:
        return found
    usual = list_of(messages(module))
    spoken = [(refined(s, usual), refined_update(u, usual), g, f) for s, u, g, f in found]
    return spoken if clues.messages_engine else [*found, *spoken]


def refined_update(update: Shape, state: Shape) -> Shape:
    """An update hinted as `Any` may be a state, or anything else."""
    return union(state, ANY) if update == ANY else refined(update, state)


def _with_updates(
    state: Shape, update: Shape | None, *, batched: bool
) -> Iterator[tuple[Shape, Shape, bool, bool]]:
    if update is not None or batched:
        yield state, update or list_of(state), False, False
        if update and any(map(is_open_dict, update.options)):
            yield from ((state, patch, True, False) for patch in _patches(state))
        return
    yield state, state, False, False
    items = [option.parts[0] for option in state.options if option.kind == "items"]
    loose = (*_SCALARS, shape_of(dict), list_of(ANY))
    others = (*items, *map(list_of, items), *_patches(state), *loose)
    yield from ((state, other, True, True) for other in others if other != state)


def _patches(state: Shape) -> Iterator[Shape]:
    """Dicts with some of the fields of an object."""
    for option in state.options:
        if option.kind == "object":
            members = tuple(member._replace(optional=True) for member in option.members)
            yield Shape("record", members=members)


def _messages_module(clues: Clues) -> ModuleType | None:
    if (clues.messages_engine or "").startswith("stepstorm"):
        return sys.modules[clues.messages_engine or ""]
    if clues.messages_engine:
        return importlib.import_module("langchain_core.messages")
    named = any(name.endswith("Message") for name in clues.names)
    loaded = sys.modules.get("langchain_core.messages")
    return loaded if named or clues.names & _MESSAGE_NAMES else None


def _reading(
    state: Shape,
    update: Shape,
    guessed: bool,
    fallback: bool,
    subject: Subject,
    clues: Clues,
    seed: int,
) -> Reading:
    named = {*clues.names, *clues.texts}
    state, update = with_details(state, named), with_details(update, named)
    extras: list[Recipe] = []
    if argument_hints(subject.function)[1] is UNKNOWN or ANY in update.options:
        extras += [Leaf(text) for text in clues.texts if text not in clues.keys]
        extras += [Leaf(None)] if clues.none_matters else []
    extras += [Leaf(Marker(*name)) for name in clues.sentinels]
    module = _messages_module(clues)
    if module and (clues.messages_engine or "RemoveMessage" in clues.names):
        extras += pool_of(list_of(removal(module)), seed)[:8]
    return Reading(
        pool_of(state, seed),
        pool_of(update, seed),
        is_within(update, state),
        state,
        _empty(state),
        tuple(extras),
        guessed,
        fallback,
    )


def _empty(state: Shape) -> Recipe | None:
    options = [option for option in state.options if option != NONE]
    if len(options) != 1 or options[0].kind not in ("items", "pairs"):
        return None
    if options[0].cls is dict:
        return recipe_of({})
    drawn = pool_of(options[0], 0)[0]
    return drawn.holding(()) if isinstance(drawn, Group) else None
