"""The plain values that inputs are made of. There are few, so that keys and ids collide."""

import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path
from random import Random
from typing import Any
from uuid import UUID

from .code_facts import CodeFacts
from .expressions import Leaf

VALUES: dict[Any, tuple[Any, ...]] = {
    str: ("a", "b", "c", "", "A", " a", "ab"),
    # 8 shares a slot with 0 in a small set.
    int: (0, 1, 2, 3, -1, -3, 8),
    float: (0.0, 1.0, 0.5, 0.1, 0.2, -1.5, 2.5, 0.125, 0.333),
    bool: (False, True),
    bytes: (b"a", b"b", b""),
    datetime: (datetime(2024, 1, 1), datetime(2024, 1, 1, 0, 0, 1), datetime(2025, 6, 2, 12, 30)),
    date: (date(2024, 1, 1), date(2024, 1, 2), date(2025, 6, 2)),
    time: (time(0), time(12, 30)),
    timedelta: (timedelta(0), timedelta(seconds=1), timedelta(days=2)),
    Decimal: (Decimal(0), Decimal(1), Decimal("0.10"), Decimal("-2.5")),
    UUID: (UUID(int=1), UUID(int=2), UUID(int=3)),
    Path: (Path("a"), Path("b"), Path("a/b.txt")),
    "id": ("1", "2", "3", None),
    "count": (1, 2, 3),
    "iso": ("2024-01-01T00:00:00", "2024-01-01T00:00:01", "2025-06-02T12:30:00"),
    "email": ("a@example.com", "b@example.com"),
    "url": ("https://example.com/a", "https://example.com/b"),
}
"""By type, or by what a field's name suggests. The simplest comes first."""
_TYPE_OF = {"count": int, "iso": str, "email": str, "url": str}
_ZONE_NAMES = {"utc", "UTC", "tzinfo", "astimezone", "ZoneInfo"}
# What a reducer that uses one of these names needs to find in a text.
_PARSED = {
    "fromisoformat": VALUES["iso"],
    "loads": ('{"a": 1}', '{"a": 2, "b": 1}', "[1]"),
    "int": ("1", "2", "10"),
    "float": ("1", "2.5"),
    "split": ("a b", "b c a"),
    "splitlines": ("a\nb", "b\nc\na"),
}
_PATTERN_NAMES = {"match", "fullmatch", "search", "findall", "finditer", "sub"}
_MAX_TEXT = 200_000


@cache
def realistic_texts(seed: int) -> tuple[str, ...]:
    from faker import Faker

    fake = Faker()
    fake.seed_instance(seed)
    return (fake.name(), fake.email(), fake.sentence(), fake.url(), fake.iso8601(), fake.emoji())


class Scalars:
    """The handful of values that one case is made of."""

    def __init__(self, facts: CodeFacts, seed: int, rng: Random) -> None:
        self.rng, self.facts, self._realistic = rng, facts, realistic_texts(seed)
        self._count = rng.choice((1, 2, 2, 2, 3, 3, 4))
        if rng.random() < 0.5:
            texts = [*VALUES[str][: self._count], "b"]
        else:
            texts = [*self._some(VALUES[str]), rng.choice((*self._realistic, *VALUES[str]))]
        self.keys = texts[: self._count]
        self.shared_depth = rng.choice((0, 0, 0, 1, 1, 2))
        """How many levels of a tree have one and the same key, so that trees meet below them."""
        self._usual: dict[Any, list[Any]] = {str: texts}
        self._constants: dict[Any, list[Any]] = {}
        self._constant_rate = rng.choice((0, 0.15, 0.3, 0.6, 1))
        self._unlikely_rate = rng.choice((0, 0, 0, 0.7))
        self._aware = bool(facts.names & _ZONE_NAMES) and rng.random() < 0.8

    def leaf(self, kind: Any) -> Leaf:
        if kind in _TYPE_OF and self.rng.random() < self._unlikely_rate:
            return Leaf(self._pick(_TYPE_OF[kind]), kind, unlikely=True)
        value = self._pick(kind)
        if self._aware and kind in ("iso", datetime):
            value = f"{value}+00:00" if kind == "iso" else value.replace(tzinfo=UTC)
        return Leaf(value, kind)

    def key(self) -> Leaf:
        is_usual = self.rng.random() >= self._constant_rate
        return Leaf(self.rng.choice(self.keys), str) if is_usual else self.leaf(str)

    def redrawn(self, leaf: Leaf) -> Leaf:
        if leaf.choices:
            return Leaf(self.rng.choice(leaf.choices), choices=leaf.choices)
        return self.leaf(leaf.kind) if leaf.kind else leaf

    def _some(self, values: Any, count: int = 0) -> list[Any]:
        return self.rng.sample(values, min(count or self._count + 1, len(values)))

    def _pick(self, kind: Any) -> Any:
        if kind not in self._constants:
            self._constants[kind] = self._some(self._constants_of(kind), 3)
            self._usual.setdefault(kind, self._some(VALUES[kind]))
        is_constant = self._constants[kind] and self.rng.random() < self._constant_rate
        return self.rng.choice(self._constants[kind] if is_constant else self._usual[kind])

    def _constants_of(self, kind: Any) -> list[Any]:
        """The reducer's own constants, their neighbours, and texts that they begin or end."""
        facts, word = self.facts, self.keys[0]
        if kind in (int, "count"):
            near = [int(n) + step for n in facts.numbers for step in (0, 1, -1)]
            return [n for n in near if n > 0 or kind is int]
        if kind is float:
            odd = [math.nan] * bool({"isnan", "isfinite", "nan"} & {*facts.names, *facts.texts})
            return [*(n + step for n in facts.numbers for step in (0.0, 0.25, -0.25)), *odd]
        if kind is not str:
            return []
        ends = [it for it in facts.texts if not (it[0].isalnum() and it[-1].isalnum())]
        ends = facts.texts if facts.names & {"startswith", "endswith"} else ends
        joined = [self.rng.choice((e + word, e + word, word + e, word + e + word)) for e in ends]
        parsed = [text for name, texts in _PARSED.items() if name in facts.names for text in texts]
        # Most patterns look for an address, a date or a name.
        parsed += self._realistic if facts.names & _PATTERN_NAMES else ()
        limits = [n for n in facts.numbers if type(n) is int and 3 <= n <= _MAX_TEXT]
        # The second is past the limit in words too, and in tokens of four letters.
        long = [it for n in limits if facts.measures for it in ("x" * (n + 1), "x " * (2 * n + 2))]
        return [*facts.texts, *joined, *parsed, *long]


def numbered(leaf: Leaf, number: int) -> Leaf:
    """A value that no other `number` gives, so that a collection can grow."""
    if leaf.kind in (int, "count", float):
        return Leaf(float(number) if leaf.kind is float else number, leaf.kind)
    if leaf.kind in (str, "id"):
        return Leaf(f"k{number}", leaf.kind)
    if leaf.kind in ("email", "url"):
        return Leaf(VALUES[leaf.kind][0].replace("example", f"k{number}.example"), leaf.kind)
    return Leaf(UUID(int=number), UUID) if leaf.kind is UUID else leaf
