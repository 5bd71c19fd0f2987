"""The error for code that will not finish, and the limits that lead to it."""

from dataclasses import dataclass, fields
from typing import Literal

StuckKind = Literal["deadlock", "livelock", "blocked"]


class Stuck(BaseException):
    """The simulated code will never finish. Not an Exception, so that no engine retries it."""

    def __init__(self, kind: StuckKind, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind

    def __str__(self) -> str:
        return str(self.args[1])


@dataclass(frozen=True, slots=True)
class Limits:
    """What one run may spend. A turn is one pass of an event loop, or one `time.sleep`."""

    max_seconds: float
    max_turns: int
    max_still_turns: int
    watchdog_seconds: float

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, int | float) or not value > 0:
                raise ValueError(
                    f"{field.name} is {value!r}: give a positive number, or math.inf for no limit"
                )
