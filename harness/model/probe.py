"""A fixed scenario that checks an adapter: any working engine plays it in the same way."""

from dataclasses import dataclass
from typing import Literal

from .history import Values
from .scenario import Scenario


@dataclass(frozen=True, slots=True)
class Probe:
    name: str
    duty: str
    """What the adapter must do to pass."""
    scenario: Scenario
    expected: tuple[Values, ...]
    """In order, every event of the kinds that appear here, by the fields that matter.

    Invocation numbers are the adapter's choice, so `a#2` here is the second invocation of `a`,
    in ids and in tokens alike. The client's tokens have no number: `input`, `answer`.
    """


@dataclass(frozen=True, slots=True)
class ProbeResult:
    probe: Probe
    outcome: Literal["ok", "wrong", "unsupported", "error"]
    details: tuple[str, ...] = ()
