"""The base of every stored record, and the field types that several of them share."""

from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field


class Record(BaseModel):
    """Frozen and strict about field names. A field's default is always its simplest value."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        """Without the defaults, which would bury a scenario that Hypothesis prints."""
        return set_fields(self)


R = TypeVar("R", bound=Record)


@cache
def defaults_of(kind: type[Record]) -> dict[str, object]:
    optional = {name: field for name, field in kind.model_fields.items() if not field.is_required()}
    return {name: field.get_default(call_default_factory=True) for name, field in optional.items()}


def set_fields(record: Record) -> Iterator[tuple[str, Any]]:
    """The fields that are required or differ from their default."""
    defaults = defaults_of(type(record))
    return ((name, v) for name, v in record if name not in defaults or v != defaults[name])


def changed(record: R, **fields: object) -> R:
    """A copy. Nothing is validated."""
    return record.model_copy(update=fields)


DAY_MS = 86_400_000

Millis = Annotated[int, Field(ge=0, le=DAY_MS)]
Count = Annotated[int, Field(ge=0, le=100_000)]
Positive = Annotated[int, Field(ge=1, le=100_000)]

# Labels join names with ':' and '|', which LangGraph reserves too.
Name = Annotated[str, Field(pattern=r"^[^:|]+$", max_length=200)]
