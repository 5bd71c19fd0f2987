"""What a check yields, and how it quotes a value."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...redaction import SECRETS
from ...report.words import clipped
from ..values import path_text
from .changes import ABSENT, Change

_LONGEST_TEXT = 2**15


@dataclass(frozen=True, slots=True)
class Violation:
    subject: str
    """What the check found fault with, such as a node or a key of the state."""
    node: str
    place: str
    summary: str
    remedy: str
    marks: tuple[int, ...] = ()
    """The `seq` of the events that show it."""
    check: str = ""
    """The judge fills in the check's name, or that of its advice, unless one is given."""
    is_advice: bool = False
    detail: str = ""
    """What tells the subject's bugs apart, after a separator. Each trial gives the same."""
    parts: frozenset[str] = frozenset()
    """What the bug reaches in this trial. A baseline entry covers the parts that it lists."""
    hosts: frozenset[tuple[str, int]] = frozenset()
    """Where the writes that it repeats or loses go, as `host_of` gives it."""
    harm: str = ""
    """The summary without its cause, if it names one in the application."""
    bug: str | None = None
    """The engine's known bug that causes it. Only a report sets this, and the next."""
    sequel: str = ""
    """What follows the summary, to tell of such a bug."""

    @property
    def group(self) -> str:
        return f"{self.check}/{self.subject}"

    @property
    def id(self) -> str:
        return self.group + self.detail

    @property
    def whole_summary(self) -> str:
        return self.summary + self.sequel

    def as_advice(self, summary: str, remedy: str) -> "Violation":
        """For when only the meaning of some words could tell whether it is a bug."""
        return Violation(self.subject, self.node, self.place, summary, remedy, is_advice=True)


def described(change: Change) -> str:
    key = path_text(change.path) or "the result"
    after, before = (
        shown(value if value is ABSENT else SECRETS.data(_gist(value), under=change.path))
        for value in (change.after, change.before)
    )
    if change.path[-1] == "*" and change.after is ABSENT:
        return f"{key[:-2]} lacks {before}"
    if change.path[-1] == "*" and change.before is ABSENT:
        return f"{key[:-2]} has an extra {after}"
    return f"{key} is {after}, not {before}"


def _gist(value: Any) -> Any:
    """A message's empty fields would leave no room for what it says."""
    match value:
        case {"type": kind, "content": content, "additional_kwargs": _}:
            calls = [call.get("name") for call in value.get("tool_calls") or ()]
            return {"type": kind} | ({"tool_calls": calls} if calls else {"content": content})
    return value


def shown(value: Any, limit: int = 80) -> str:
    """Credentials go before the text is clipped, or a part of one would stay."""
    if value is ABSENT:
        return "absent"
    safe = SECRETS.data(_beginning(value, iter(range(limit))))
    return clipped(json.dumps(safe, ensure_ascii=False, separators=(",", ":")), limit)


def _beginning(value: Any, room: Iterator[int]) -> Any:
    """More than can be shown, but not a whole upload. Each part takes one of `room`."""
    if isinstance(value, dict):
        pairs = zip(value.items(), room, strict=False)
        return {key: _beginning(part, room) for (key, part), _ in pairs}
    if isinstance(value, list):
        return [_beginning(item, room) for item, _ in zip(value, room, strict=False)]
    return value[:_LONGEST_TEXT] if isinstance(value, str) else value
