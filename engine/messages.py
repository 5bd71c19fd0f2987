"""Chat messages as state: LangChain's classes if the user has loaded them, else our own."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Annotated, Any, ClassVar, TypedDict
from uuid import uuid4

REMOVE_ALL_MESSAGES = "__remove_all__"


@dataclass
class Message:
    """The base of the engine's messages, which have LangChain's names and attributes."""

    type: ClassVar[str]

    content: Any = ""
    _: KW_ONLY
    id: str | None = None
    name: str | None = None
    additional_kwargs: dict[str, Any] = field(default_factory=dict)


class HumanMessage(Message):
    type = "human"


class SystemMessage(Message):
    type = "system"


@dataclass(kw_only=True)
class AIMessage(Message):
    type = "ai"

    tool_calls: list[dict[str, Any]] = field(default_factory=list)


@dataclass(kw_only=True)
class ToolMessage(Message):
    type = "tool"

    tool_call_id: str
    status: str = "success"


class RemoveMessage(Message):
    """As an update, deletes the message with this id."""

    type = "remove"

    def __init__(self, id: str) -> None:
        super().__init__(id=id)


_CLASSES: dict[Any, type[Message]] = {
    "user": HumanMessage,
    "assistant": AIMessage,
    "developer": SystemMessage,
    **{cls.type: cls for cls in Message.__subclasses__()},
}


def to_message(given: Any) -> Any:
    """Coerce a string, a (role, content) pair or a dict. Message objects pass as they are."""
    if isinstance(given, str):
        given = {"role": "user", "content": given}
    elif isinstance(given, tuple | list) and len(given) == 2:
        given = {"role": given[0], "content": given[1]}
    if not isinstance(given, Mapping):
        if hasattr(given, "type") and hasattr(given, "id"):
            langchain = sys.modules.get("langchain_core.messages")
            return given if langchain is None else langchain.message_chunk_to_message(given)
        raise ValueError(
            f"{given!r:.80} is no message. Use a message, a string, a (role, content) pair or a "
            "dict with role and content."
        )
    cls = _CLASSES.get(given.get("role", given.get("type")))
    if cls is None:
        raise ValueError(f"The message {given!r:.80} needs a role: one of {list(_CLASSES)}.")
    if cls is RemoveMessage:
        return RemoveMessage(given["id"])
    if "langchain_core.messages" in sys.modules:
        return sys.modules["langchain_core.messages"].convert_to_messages([dict(given)])[0]
    names = [known.name for known in fields(cls)]
    extra = {key: value for key, value in given.items() if key not in (*names, "role", "type")}
    own = {key: given[key] for key in names if key in given}
    return cls(**{"additional_kwargs": extra, **own})


def _with_ids(given: Any) -> list[Any]:
    messages = [to_message(item) for item in (given if isinstance(given, list) else [given])]
    for message in messages:
        if message.id is None:
            message.id = _new_id()
    return messages


def _new_id() -> str:
    # Not from `random`: after a node had seeded it, a new message would replace an old one.
    return str(uuid4())


def identified(update: Any) -> Any:
    """An update for `add_messages`, with ids that every fold of it will agree on."""
    return list(map(_identified, update)) if isinstance(update, list) else _identified(update)


def _identified(given: Any) -> Any:
    if isinstance(given, dict):
        return given if given.get("id") is not None else {**given, "id": _new_id()}
    try:
        return _with_ids([given])[0]
    except ValueError:  # The reducer refuses it, outside the node's attempt.
        return given


def add_messages(left: Any, right: Any) -> list[Any]:
    """Append new messages, replace those whose id is known, and apply removals."""
    return add_all_messages(left, right)


def add_all_messages(left: Any, *updates: Any) -> list[Any]:
    """`add_messages` with each update in turn."""
    merged = {message.id: message for message in _with_ids(left)}
    for update in updates:
        _merge_into(merged, update)
    return list(merged.values())


def _merge_into(merged: dict[str, Any], update: Any) -> None:
    removed: set[str] = set()
    for message in _with_ids(update):
        if message.type != "remove":
            merged[message.id] = message
            removed.discard(message.id)
        elif message.id == REMOVE_ALL_MESSAGES:
            merged.clear()
        elif message.id in merged:
            removed.add(message.id)
        else:
            raise ValueError(
                f"No message has the id {message.id!r}, so it cannot be removed. "
                "Take the id from a message in the state."
            )
    for key in removed:
        merged.pop(key, None)


class MessagesState(TypedDict):
    """A state with one key, `messages`."""

    messages: Annotated[list[Any], add_messages]
