"""Chat messages as state: LangChain's classes if the user has loaded them, else our own."""

from __future__ import annotations

import random
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, TypedDict
from uuid import UUID

REMOVE_ALL_MESSAGES = "__remove_all__"

_TYPES = {"user": "human", "assistant": "ai", "developer": "system"} | {
    name: name for name in ("human", "ai", "system", "tool", "remove")
}


@dataclass
class Message:
    """A message with the attribute names that LangChain's have."""

    type: str
    content: Any = ""
    id: str | None = None
    name: str | None = None
    tool_calls: list[dict[str, Any]] = field(default_factory=list)
    tool_call_id: str | None = None
    status: str | None = None
    additional_kwargs: dict[str, Any] = field(default_factory=dict)


@dataclass
class RemoveMessage:
    """As an update, deletes the message with this id."""

    id: str
    type: str = field(default="remove", init=False)


def to_message(given: Any) -> Any:
    """Coerce a string, a (role, content) pair or a dict. Message objects pass as they are."""
    if isinstance(given, str):
        given = {"role": "user", "content": given}
    elif isinstance(given, tuple) and len(given) == 2:
        given = {"role": given[0], "content": given[1]}
    if not isinstance(given, Mapping):
        if hasattr(given, "type") and hasattr(given, "id"):
            return given
        raise ValueError(
            f"{given!r:.80} is no message. Use a message, a string, a (role, content) pair or a "
            "dict with role and content."
        )
    kind = _TYPES.get(given.get("role", given.get("type")))
    if kind is None:
        raise ValueError(f"The message {given!r:.80} needs a role: one of {list(_TYPES)}.")
    if kind == "remove":
        return RemoveMessage(given["id"])
    if "langchain_core.messages" in sys.modules:
        return sys.modules["langchain_core.messages"].convert_to_messages([dict(given)])[0]
    names = [known.name for known in fields(Message)]
    extra = {key: value for key, value in given.items() if key not in (*names, "role")}
    own = {key: given[key] for key in names if key in given}
    return Message(**{"additional_kwargs": extra, **own, "type": kind})


def _with_ids(given: Any) -> list[Any]:
    messages = [to_message(item) for item in (given if isinstance(given, list) else [given])]
    for message in messages:
        if message.id is None:
            message.id = str(UUID(int=random.getrandbits(128), version=4))
    return messages


def add_messages(left: Any, right: Any) -> list[Any]:
    """Append new messages, replace those whose id is known, and apply removals."""
    merged = {message.id: message for message in _with_ids(left)}
    removed: set[str] = set()
    for message in _with_ids(right):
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
    return [message for key, message in merged.items() if key not in removed]


class MessagesState(TypedDict):
    """A state with one key, `messages`."""

    messages: Annotated[list[Any], add_messages]
