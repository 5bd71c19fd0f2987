"""Records for the path that every task takes.

Slots are quicker to fill and to read than a named tuple or a frozen dataclass. So these records
are frozen for the type checker alone.
"""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar, cast, dataclass_transform

T = TypeVar("T")


class Record:
    __slots__ = ()

    def _replace(self, **changes: Any) -> Self:
        return cast(Self, replace(cast(Any, self), **changes))


@dataclass_transform(frozen_default=True)
def record(cls: type[T]) -> type[T]:
    return dataclass(slots=True)(cls)
