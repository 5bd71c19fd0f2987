"""What a check is given, and what it yields."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ...redaction import Secrets
from ...render.words import clipped
from ..log import Log
from .changes import ABSENT, Change
from .views import Lens, View

_LONGEST_TEXT = 2**15


@dataclass(frozen=True, slots=True)
class Violation:
    check: str
    subject: str
    """With the check, it names the cause, and so is the same in each trial that shows it."""
    node: str
    place: str
    summary: str
    remedy: str
    marks: frozenset[int] = frozenset()
    """The `seq` of the events that show it."""
    is_advice: bool = False

    @property
    def id(self) -> str:
        return f"{self.check}/{self.subject}"


@dataclass(frozen=True, slots=True)
class Case:
    view: View
    base: View | None
    """The trial without its last fault. None for the fault-free run."""
    lens: Lens
    secrets: Secrets = field(repr=False)
    earlier: tuple[View, ...] = ()
    """The trials with still fewer faults than `base`."""

    @property
    def has_come_round(self) -> bool:
        """A later fault can bring a retry that gets past an earlier one, and so ends better."""
        view = self.view
        return any(
            other.signatures <= view.signatures and not view.changes_from(other)
            for other in self.earlier
        )

    @property
    def log(self) -> Log:
        return self.view.log

    def show(self, value: Any, limit: int = 80) -> str:
        return shown(value, self.secrets, limit)

    def tell(self, change: Change) -> str:
        key = ".".join(change.path).replace(".*", "[]") or "the result"
        after, before = (
            self.show(value if value is ABSENT else self.secrets.data(value, under=change.path))
            for value in (change.after, change.before)
        )
        if change.path[-1] == "*" and ABSENT in (change.before, change.after):
            return (
                f"{key[:-2]} lacks {before}"
                if change.after is ABSENT
                else f"{key[:-2]} has an extra {after}"
            )
        return f"{key} is {after}, not {before}"


def shown(value: Any, secrets: Secrets, limit: int) -> str:
    """Credentials go before the text is clipped, or a part of one would stay."""
    if value is ABSENT:
        return "absent"
    safe = secrets.data(_beginning(value, iter(range(limit))))
    return clipped(json.dumps(safe, ensure_ascii=False, separators=(",", ":")), limit)


def _beginning(value: Any, room: Iterator[int]) -> Any:
    """More than can be shown, but not a whole upload. Each part takes one of `room`."""
    if isinstance(value, dict):
        pairs = zip(value.items(), room, strict=False)
        return {key: _beginning(part, room) for (key, part), _ in pairs}
    if isinstance(value, list):
        return [_beginning(item, room) for item, _ in zip(value, room, strict=False)]
    return value[:_LONGEST_TEXT] if isinstance(value, str) else value
