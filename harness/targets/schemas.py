"""State schemas with the keys that a scenario uses, and the values written to them."""

import dataclasses
import operator
from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, Any, TypedDict

from pydantic import Field, create_model

from ..model.calls import Call
from ..model.graph import MessageEdit, Result, Signal
from ..model.history import Values
from ..model.scenario import Scenario
from .api import EngineApi
from .errors import FatalError, marker

LIST_KEYS = ("log", "draft", "echo", "votes", "brittle")
VOTE = "aye"
STARTS_EMPTY: dict[str, type] = {**dict.fromkeys((*LIST_KEYS, "messages"), list), "tally": dict}


def keys_used(scenario: Scenario) -> tuple[str, ...]:
    """Only these go into the schema, because every key costs the engine time in every step."""
    results = [body.result for graph in scenario.graph.all_graphs() for body in graph.bodies()]
    writers: list[Result | Call] = [*results, *scenario.calls]
    keys = {"log", *(key for writer in writers for key in writer.keys)}
    if any(writer.messages for writer in writers):
        keys.add("messages")
    if any(isinstance(s, Signal) and s.kind == "write" for s in scenario.graph.all_steps()):
        keys.add("draft")
    return tuple(sorted(keys - {"unknown"}))


def update_for(token: str, keys: Iterable[str], text: str) -> Values:
    """Each value but a vote ends in the token and names its key, so that it can be traced."""
    values = {key: VOTE if key == "votes" else f"{text}{key}={token}" for key in keys}
    return {key: [v] if key in LIST_KEYS else v for key, v in values.items()}


def message_update(api: EngineApi, token: str, edits: Iterable[MessageEdit]) -> list[Any]:
    return [_message(api, f"{edit.text}{token}", edit) for edit in edits]


def _message(api: EngineApi, content: str, edit: MessageEdit) -> Any:
    if edit.form == "remove":
        return api.lib.RemoveMessage(id=f"id-{edit.id}")
    if edit.form == "tuple":
        return ("user", content)
    return {"role": "user", "content": content, **({"id": f"id-{edit.id}"} if edit.id else {})}


def _count(counts: dict[str, int], value: str) -> dict[str, int]:
    return {**counts, value: counts.get(value, 0) + 1}


def _break(items: list[str], more: list[str]) -> list[str]:
    raise FatalError(f"the reducer broke {marker(0, 'reducer')}")


def _annotation(api: EngineApi, key: str) -> Any:
    match key:
        case "log" | "draft" | "echo" | "votes":
            return Annotated[list[str], operator.add]
        case "brittle":
            return Annotated[list[str], _break]
        case "tally":
            return Annotated[dict[str, int], _count]
        case "messages":
            return Annotated[list[Any], api.lib.add_messages]
        case "scratch" | "loose":
            return Annotated[str | None, api.lib.UntrackedValue(str, guard=key == "scratch")]
        case "mistyped":
            return int | None
    return str | None


@lru_cache(maxsize=512)
def state_schema(api: EngineApi, kind: str, keys: tuple[str, ...]) -> Any:
    types = {key: _annotation(api, key) for key in keys}
    if kind == "typed-dict":
        return TypedDict("State", types, total=False)  # type: ignore[operator]
    name = "_".join(("State", api.name, kind, *keys))
    makers = {key: STARTS_EMPTY.get(key, type(None)) for key in keys}
    if kind == "dataclass":
        fields = [(key, types[key], dataclasses.field(default_factory=makers[key])) for key in keys]
        schema = dataclasses.make_dataclass(name, fields)
    else:
        defined: Values = {key: (types[key], Field(default_factory=makers[key])) for key in keys}
        schema = create_model(name, **defined)
    # A user's state class can be found by its name, and a cache that pickles its keys needs that.
    schema.__module__ = __name__
    globals()[name] = schema
    return schema


@lru_cache(maxsize=512)
def outer_schema(api: EngineApi, keys: tuple[str, ...]) -> Any:
    """Around a nested graph: takes each key whole from it, but for the shared `echo` reducer."""
    types = {key: _annotation(api, key) if key == "echo" else Any for key in keys}
    return TypedDict("Outer", types, total=False)  # type: ignore[operator]
