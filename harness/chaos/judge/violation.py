"""What a check is given, and what it yields."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...redaction import SECRETS
from ...report.words import clipped
from ..log import Exchange, Log
from ..values import leaves, path_text
from .changes import ABSENT, Change
from .senders import sender_of
from .views import Normalizer, View
from .writes import Rules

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

    @property
    def group(self) -> str:
        return f"{self.check}/{self.subject}"

    @property
    def id(self) -> str:
        return self.group + self.detail

    def as_advice(self, summary: str, remedy: str) -> "Violation":
        """For when only the meaning of some words could tell whether it is a bug."""
        return Violation(self.subject, self.node, self.place, summary, remedy, is_advice=True)


@dataclass(frozen=True, slots=True)
class CheckContext:
    view: View
    fewer: Sequence[View]
    """The trials with none of its faults, with its first, and so on, up to all but its last."""
    normalizer: Normalizer

    @property
    def base(self) -> View | None:
        """The comparison run. The fault-free run has none."""
        return self.fewer[-1] if self.fewer else None

    @property
    def has_recovered(self) -> bool:
        """A later fault can bring a retry that gets past an earlier one, and so ends better."""
        view, earlier = self.view, self.fewer[:-1]
        return any(it.signatures <= view.signatures and not view.changes_from(it) for it in earlier)

    @property
    def log(self) -> Log:
        return self.view.log

    @property
    def fault_free(self) -> Log:
        return self.normalizer.fault_free

    @property
    def rules(self) -> Rules:
        return self.normalizer.rules

    @property
    def trigger(self) -> frozenset[str]:
        """The request whose failure led here, as a part of a finding that does not name it."""
        sent = self.log.struck
        if not isinstance(sent, Exchange):
            return frozenset()
        is_failure = not (sent.fault.stops or sent.fault.delays or sent.fault.ending == "hang")
        return frozenset([f"a failure of {sent.endpoint} in {sent.attempt.node}"] * is_failure)

    def statement(self, exchange: Exchange) -> str:
        return sender_of(exchange, self.fault_free, self.log).name

    def ledger_kind(self, entry: Any) -> str:
        """A detail for an entry of the ledger, unless it is of the same kind as the first."""
        first = (self.fault_free.ledger or [entry])[0]
        return "" if _kind_of(entry) == _kind_of(first) else f"/{_kind_of(entry)}"


def described(change: Change) -> str:
    key = path_text(change.path) or "the result"
    after, before = (
        shown(value if value is ABSENT else SECRETS.data(value, under=change.path))
        for value in (change.after, change.before)
    )
    if change.path[-1] == "*" and change.after is ABSENT:
        return f"{key[:-2]} lacks {before}"
    if change.path[-1] == "*" and change.before is ABSENT:
        return f"{key[:-2]} has an extra {after}"
    return f"{key} is {after}, not {before}"


def _kind_of(entry: Any) -> str:
    """Its first plain word, as in "charge" or "/emails", or else its fields."""
    rows = list(leaves(entry))
    texts = (leaf for _, leaf in rows if isinstance(leaf, str))
    words = (re.match(r"/?([^\W\d_]+)($|[ :/])", text) for text in texts)
    fields = ",".join(sorted({path[0] for path, _ in rows if path}))
    return next((word[1] for word in words if word), fields)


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
