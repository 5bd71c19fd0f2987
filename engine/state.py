"""A graph's state: which updates it accepts, how they fold, and what callers see of it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

from .commands import Command, Send
from .errors import InvalidUpdateError
from .messages import add_all_messages, add_messages, identified
from .schema import Channel, Schema, read_schema, schema_kind

Values = dict[str, Any]
Write = tuple[str, Any]
Keys = str | Sequence[str] | None

_CONCATENATIONS: dict[type, Callable[..., Any]] = {
    list: lambda *parts: list(chain(*parts)),
    tuple: lambda *parts: tuple(chain(*parts)),
    str: lambda *parts: "".join(parts),
}
_UNIONS: dict[type, Callable[..., Any]] = {
    dict: lambda *parts: {key: value for part in parts for key, value in part.items()},
    set: set.union,
    frozenset: frozenset.union,
}


class StateLayout:
    """The channels of all of a graph's schemas together."""

    def __init__(self, schemas: Iterable[Schema], input: Schema, output: Schema) -> None:
        self.input = input
        self.output = output
        self.channels: dict[str, Channel] = {}
        self.models: list[Schema] = []
        for schema in schemas:
            self._add(schema)
        self.untracked = frozenset(key for key, ch in self.channels.items() if ch.untracked)
        self._chats = {key for key, ch in self.channels.items() if ch.reducer is add_messages}

    def _add(self, schema: Schema) -> None:
        if schema.kind == "pydantic":
            self.models.append(schema)
        for key, channel in schema.channels.items():
            known = self.channels.setdefault(key, channel)
            if channel is known or (channel.reducer is None and not channel.untracked):
                continue
            if known.reducer is None and not known.untracked:
                self.channels[key] = channel
            elif (known.reducer, known.guard) != (channel.reducer, channel.guard):
                raise ValueError(
                    f"Two schemas give the key {key!r} different reducers. Declare it once."
                )

    def initial(self) -> Values:
        return {key: channel.empty() for key, channel in self.channels.items() if channel.empty}

    def writes_in(self, update: Any) -> list[Write] | None:
        """The writes to known keys that an update holds, or None if it is no update."""
        if type(update) is not dict and not isinstance(update, Mapping):
            update = self._fields_of(update)
            if update is None or (update and not any(key in self.channels for key in update)):
                return None
        channels = self.channels
        return [write for write in update.items() if write[0] in channels]

    def _fields_of(self, update: Any) -> Values | None:
        if schema_kind(type(update)) is None or _is_message(update):
            return None
        cls: Any = type(update)
        schema = read_schema(cls)
        fields = {key: getattr(update, key) for key in schema.channels}
        if schema.kind != "pydantic":
            return fields
        # A None that nobody set is the model's default, not a wish to erase the key.
        return {k: v for k, v in fields.items() if v is not None or k in update.model_fields_set}

    def accept_input(self, given: Any) -> Values:
        fields = given if isinstance(given, (dict, Mapping)) else self._fields_of(given)
        if fields is None or isinstance(given, Command):
            raise InvalidUpdateError(
                f"The graph's input is a {type(given).__name__}. Pass a dict of state keys."
            )
        return {key: value for key, value in fields.items() if key in self.input.channels}

    def with_message_ids(self, writes: Sequence[Write]) -> Sequence[Write]:
        """A saved write is folded many times: for routers, snapshots and each resume."""
        if not self._chats:
            return writes
        return [(key, identified(value) if key in self._chats else value) for key, value in writes]

    def validate(self, values: Values, writes: Sequence[Write], writer: str) -> None:
        """Check writes to plain keys. What a reducer accepts is the reducer's business."""
        for key, value in writes:
            channel = self.channels[key]
            if channel.fits is not None and value is not None and not channel.fits(value):
                raise InvalidUpdateError(
                    f"{writer!r} wrote {value!r:.80} to the key {key!r}, which is declared as "
                    f"{channel.annotation!r}. Fix the value or widen the annotation."
                )
        for model in self.models:
            plain = {
                k: v for k, v in writes if k in model.channels and not self.channels[k].reducer
            }
            if plain:
                _validate_fields(model, values, plain)

    def fold(self, values: Values, writes: Iterable[Write]) -> Values:
        """The state after one step's writes, which arrive in fold order."""
        by_key: dict[str, list[Any]] = {}
        for key, value in writes:
            by_key.setdefault(key, []).append(value)
        folded = dict(values)
        for key, updates in by_key.items():
            channel = self.channels[key]
            if channel.reducer is None:
                folded[key] = overwrite(key, channel, updates)
            elif key in values:
                folded[key] = reduce_updates(channel.reducer, values[key], updates)
            else:
                folded[key] = reduce_updates(channel.reducer, updates[0], updates[1:])
        return folded

    def tracked(self, values: Values) -> Values:
        """A copy without the keys that must never reach the store."""
        if not self.untracked:
            return dict(values)
        return {key: value for key, value in values.items() if key not in self.untracked}

    def tracked_route(self, route: str | Send) -> str | Send:
        if self.untracked and isinstance(route, Send) and isinstance(route.arg, dict):
            return Send(route.node, self.tracked(route.arg), timeout=route.timeout)
        return route

    def show(self, values: Values, keys: Keys = None) -> Any:
        """The state as `get_state` and the values stream show it: private keys included."""
        if isinstance(keys, str):
            return values.get(keys)
        return {
            key: values[key] for key in (self.channels if keys is None else keys) if key in values
        }

    def has_state_keys(self, keys: Keys) -> bool:
        """Is what `show` gives a dict of state keys, to which `__interrupt__` can be added?"""
        return not isinstance(keys, str)

    def shows_change(self, writes: Sequence[Write], keys: Keys) -> bool:
        """Do these writes merit a chunk in the values stream?"""
        watched = self.channels if keys is None else [keys] if isinstance(keys, str) else keys
        return any(key in watched for key, _ in writes)

    def show_update(self, writes: Sequence[Write], keys: Keys = None) -> Any:
        """A task's writes as the updates stream shows them: output keys only, by default."""
        if isinstance(keys, str):
            return dict(writes).get(keys)
        visible = self.output.channels if keys is None else keys
        shown = [write for write in writes if write[0] in visible]
        merged = dict(shown)
        if len(merged) < len(shown):
            return [{key: value} for key, value in shown]
        return merged or None

    def result(self, values: Values, keys: Keys, paused: bool) -> Any:
        """What `invoke` returns."""
        return self.show(values, list(self.output.channels) if keys is None else keys)


def overwrite(key: str, channel: Channel, updates: Sequence[Any]) -> Any:
    if len(updates) > 1 and channel.guard:
        remedy = "UntrackedValue(T, guard=False)" if channel.untracked else "a reducer"
        raise InvalidUpdateError(
            f"The key {key!r} got {len(updates)} writes in one step but holds a single value. "
            f"Annotate it with {remedy}, or let each node write its own key.",
            "INVALID_CONCURRENT_GRAPH_UPDATE",
        )
    return updates[-1]


def reduce_updates(reducer: Any, current: Any, updates: Sequence[Any]) -> Any:
    # One by one, each update would copy all before it: quadratic in the width of a Send.
    if len(updates) > 1 and (at_once := _reducing_at_once(reducer, current, updates)):
        return at_once(current, *updates)
    for update in updates:
        current = reducer(current, update)
    return current


def _reducing_at_once(
    reducer: Any, current: Any, updates: Sequence[Any]
) -> Callable[..., Any] | None:
    """What gives this reducer's result in one pass, if the reducer is a known one."""
    if reducer is add_messages:
        return add_all_messages
    kind = type(current)
    if any(type(update) is not kind for update in updates):
        return None
    if reducer is operator.add or reducer is operator.concat:
        return _CONCATENATIONS.get(kind)
    return _UNIONS.get(kind) if reducer is operator.or_ else None


def _is_message(value: object) -> bool:
    return all(hasattr(value, name) for name in ("content", "type", "id", "additional_kwargs"))


def _validate_fields(model: Schema, values: Values, written: Values) -> None:
    from pydantic import ValidationError

    try:
        model.read({**values, **written})
    except ValidationError as error:
        # Other keys may still be missing, or be written by a sibling in this very step.
        if any(problem["loc"] and problem["loc"][0] in written for problem in error.errors()):
            raise
