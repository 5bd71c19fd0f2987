"""The plain values that inputs are made of. There are few, so that keys and ids collide."""

import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from pathlib import Path
from random import Random
from typing import Any
from uuid import UUID

from .clues import Clues
from .recipes import Leaf

OPEN: dict[str, tuple[Any, ...]] = {
    "str": ("a", "b", "c", "", "A", " a", "ab"),
    # 8 shares a slot with 0 in a small set.
    "int": (0, 1, 2, 3, -1, -3, 8),
    "float": (0.0, 1.0, 0.5, 0.1, 0.2, -1.5, 2.5, 0.125, 0.333),
    "count": (1, 2, 3),
    "id": ("1", "2", "3", None),
    "iso": ("2024-01-01T00:00:00", "2024-01-01T00:00:01", "2025-06-02T12:30:00"),
    "email": ("a@example.com", "b@example.com"),
    "url": ("https://example.com/a", "https://example.com/b"),
}
CLOSED: dict[type, tuple[Any, ...]] = {
    bool: (False, True),
    bytes: (b"a", b"b", b""),
    datetime: (datetime(2024, 1, 1), datetime(2024, 1, 1, 0, 0, 1), datetime(2025, 6, 2, 12, 30)),
    date: (date(2024, 1, 1), date(2024, 1, 2), date(2025, 6, 2)),
    time: (time(0), time(12, 30)),
    timedelta: (timedelta(0), timedelta(seconds=1), timedelta(days=2)),
    Decimal: (Decimal(0), Decimal(1), Decimal("0.10"), Decimal("-2.5")),
    UUID: (UUID(int=1), UUID(int=2), UUID(int=3)),
    Path: (Path("a"), Path("b"), Path("a/b.txt")),
}
_ZONE_NAMES = {"utc", "UTC", "tzinfo", "astimezone", "ZoneInfo"}
# What a reducer that uses one of these names needs to find in a text.
_PARSED = {
    "fromisoformat": OPEN["iso"],
    "loads": ('{"a": 1}', '{"a": 2, "b": 1}', "[1]"),
    "int": ("1", "2", "10"),
    "float": ("1", "2.5"),
    "split": ("a b", "b c a"),
    "splitlines": ("a\nb", "b\nc\na"),
}
_MAX_TEXT = 200_000
_PATTERN_NAMES = {"match", "fullmatch", "search", "findall", "finditer", "sub"}
_NAN_NAMES = {"isnan", "isfinite", "nan"}


@cache
def realistic_texts(seed: int) -> tuple[str, ...]:
    from faker import Faker

    fake = Faker()
    fake.seed_instance(seed)
    return (fake.name(), fake.email(), fake.sentence(), fake.url(), fake.iso8601(), fake.emoji())


class Alphabet:
    """The handful of values that one case is written in."""

    def __init__(self, clues: Clues, realistic: tuple[str, ...], chance: Random) -> None:
        self.chance, self.clues = chance, clues
        plain = chance.random() < 0.5
        count = chance.choice((1, 2, 2, 3, 4)) if plain else chance.choice((2, 3, 4))
        self.letters = {
            kind: list(values[:count]) if plain and kind == "str" else self._some(values, count + 1)
            for kind, values in OPEN.items()
        }
        self.keys = self.letters["str"][:count]
        self.letters["str"] += [chance.choice((*realistic, *OPEN["str"]))] if not plain else ["b"]
        self.trunk = chance.choice((0, 0, 0, 1, 1, 2))
        """How many levels of a tree have one and the same key, so that trees meet below them."""
        self._magic_rate = chance.choice((0, 0.15, 0.3, 0.6, 1))
        self._aware = bool(clues.names & _ZONE_NAMES) and chance.random() < 0.8
        if chance.random() < 0.6:  # So that two messages can be told to be one.
            self.letters["id"] = ["1", "2", "3"]
        magic = _magic(clues, self)
        if clues.names & _PATTERN_NAMES:  # Most patterns look for an address, a date or a name.
            magic["str"] += realistic
        self._magic = {kind: self._some(found, 3) for kind, found in magic.items()}

    def _some(self, values: Any, count: int) -> list[Any]:
        return self.chance.sample(values, min(count, len(values)))

    def pick(self, kind: str) -> Any:
        magic = self._magic.get(kind)
        use_magic = magic and self.chance.random() < self._magic_rate
        return self.chance.choice(magic if magic and use_magic else self.letters[kind])

    def key(self) -> Leaf:
        plain = self.chance.random() >= self._magic_rate
        return Leaf(self.chance.choice(self.keys) if plain else self.pick("str"), "str")

    def respelled(self, leaf: Leaf) -> Leaf:
        if leaf.kind in OPEN:
            return self.leaf(leaf.kind)
        return self.one_of(leaf.choices) if leaf.choices else leaf

    def leaf(self, kind: str) -> Leaf:
        value = self.pick(kind)
        return Leaf(f"{value}+00:00" if kind == "iso" and self._aware else value, kind)

    def one_of(self, choices: tuple[Any, ...]) -> Leaf:
        if self._aware and choices[0] is CLOSED[datetime][0]:
            choices = tuple(moment.replace(tzinfo=UTC) for moment in choices)
        return Leaf(self.chance.choice(choices), "", choices)


def _magic(clues: Clues, alphabet: Alphabet) -> dict[str, list[Any]]:
    """The reducer's own constants, their neighbours, and texts that they begin or end."""
    word = alphabet.keys[0]
    marks = [text for text in clues.texts if not (text[0].isalnum() and text[-1].isalnum())]
    if clues.names & {"startswith", "endswith"}:
        marks = clues.texts
    glued = [alphabet.chance.choice((m + word, m + word, word + m, word + m + word)) for m in marks]
    whole = [int(n) + step for n in clues.numbers for step in (0, 1, -1)]
    parsed = [text for name, texts in _PARSED.items() if name in clues.names for text in texts]
    odd = [math.nan] if _NAN_NAMES & {*clues.names, *clues.texts} else []
    limits = [n for n in clues.numbers if type(n) is int and 3 <= n <= _MAX_TEXT]
    # The second is past the limit in words too, and in tokens of four letters.
    long = [text for n in limits if clues.measures for text in ("x" * (n + 1), "x " * (2 * n + 2))]
    return {
        "str": [*clues.texts, *glued, *parsed, *long],
        "int": whole,
        "count": [n for n in whole if n > 0],
        "float": [*(n + step for n in clues.numbers for step in (0.0, 0.25, -0.25)), *odd],
    }


def fresh(leaf: Leaf, number: int) -> Leaf:
    """A value that no other `number` gives, so that a collection can grow."""
    if leaf.kind in ("int", "count", "float"):
        return Leaf(float(number) if leaf.kind == "float" else number, leaf.kind)
    if leaf.kind in ("str", "id"):
        return Leaf(f"k{number}", leaf.kind)
    if leaf.kind in ("email", "url"):
        return Leaf(leaf.value.replace("example", f"k{number}.example"), leaf.kind)
    return Leaf(UUID(int=number), "", leaf.choices) if isinstance(leaf.value, UUID) else leaf
