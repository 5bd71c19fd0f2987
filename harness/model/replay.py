"""A replay file: one scenario, and the violation that it showed."""

import json
from typing import Annotated, Any, Literal

from pydantic import PlainSerializer

from .record import Record
from .scenario import Scenario

REPLAY_FORMAT = 1


def brief(scenario: Scenario) -> dict[str, Any]:
    """The scenario as JSON, with its defaults left out."""
    return {"format": scenario.format, **scenario.model_dump(mode="json", exclude_defaults=True)}


def fingerprint(scenario: Scenario) -> str:
    """An identity for sets and caches. Equality would confuse the answers 0 and false."""
    return json.dumps(brief(scenario))


BriefScenario = Annotated[Scenario, PlainSerializer(brief)]


class TargetId(Record):
    name: str
    version: str


class Replay(Record):
    format: Literal[1] = 1
    target: TargetId
    profile: str
    check: str | None
    """The clause that was violated; None for a scenario saved after a harness error."""
    kind: str | None
    """None stands for any kind of violation."""
    summary: str = ""
    scenario: BriefScenario
