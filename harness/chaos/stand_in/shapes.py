"""What code expects of an answer, as far as its source shows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal, NamedTuple, TypeVar


class Lacking(Enum):
    EMPTY = auto()
    ABSENT = auto()


class Aim(NamedTuple):
    """The outcome of a test with which the code gets on, if one can be told."""

    outcome: bool = True
    reason: Literal["", "work", "error", "loop"] = ""
    """The other outcome would skip work, raise an error, or stay in a loop."""

    def opposite(self) -> "Aim":
        return Aim(not self.outcome, self.reason)


class Test(NamedTuple):
    holds: Callable[[Any], object]
    values: tuple[Any, ...]
    """With the value that its name suggests, these give both outcomes."""
    aim: Aim
    is_users: bool

    def outcome(self, value: Any) -> bool:
        try:
            return bool(self.holds(value))
        except (TypeError, ValueError):
            return not self.aim.outcome


@dataclass(eq=False, slots=True)
class Shape:
    fields: dict[str, "Shape"] = field(default_factory=dict)
    item: "Shape | None" = None
    length: int = 1
    any_field: "Shape | None" = None
    """Under a key that is computed."""
    keys: set[str] = field(default_factory=set)
    """The source of each such key."""
    kind: type | None = None
    alias: str = ""
    """A name that suggests its value better than its own does."""
    example: str = ""
    equals: tuple[str, str] | None = None
    """The source of what it must equal for the code to go on, and the place of that test."""
    model: type | None = None
    """The dataclass or pydantic model that is made from it."""
    tests: list[Test] = field(default_factory=list)
    is_derived: bool = False
    """It was computed from the answer, and is no part of it."""

    def at(self, key: str) -> "Shape":
        return self.fields.setdefault(key, Shape(is_derived=self.is_derived))

    def each(self) -> "Shape":
        self.item = self.item or Shape(is_derived=self.is_derived)
        return self.item

    def any(self) -> "Shape":
        self.any_field = self.any_field or Shape(is_derived=self.is_derived)
        return self.any_field


S = TypeVar("S", bound=Shape | None)


def of_kind(shape: S, kind: type | None) -> S:
    if isinstance(shape, Shape):
        shape.kind = shape.kind or kind
    return shape


@dataclass(frozen=True, slots=True)
class Expected:
    response: Shape = field(default_factory=Shape)
    """Stands for the client's own object."""
    document: Shape = field(default_factory=Shape)
    status: Shape = field(default_factory=Shape)
    headers: Shape = field(default_factory=Shape)
    lines: set[tuple[str, int]] = field(default_factory=set)
    """Where the application, or a library's tool, uses it."""
