"""The base of every stored record, and the field types that several of them share."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field


class Record(BaseModel):
    """Frozen and strict about field names. A field's default is always its simplest value."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def __repr_args__(self) -> Iterator[tuple[str | None, Any]]:
        """Without the defaults, which would bury a scenario that Hypothesis prints."""
        fields = type(self).model_fields
        return (
            (name, value)
            for name, value in self
            if value != fields[name].get_default(call_default_factory=True)
        )


DAY_MS = 86_400_000

Millis = Annotated[int, Field(ge=0, le=DAY_MS)]
Count = Annotated[int, Field(ge=0, le=100_000)]
Positive = Annotated[int, Field(ge=1, le=100_000)]

# Labels join names with ':' and '|', which LangGraph reserves too.
Name = Annotated[str, Field(pattern=r"^[^:|]+$", max_length=200)]
