"""A replay file: one scenario, and the violation that it showed."""

import json
from typing import Annotated, Any, Literal

from pydantic import Field, PlainSerializer, TypeAdapter

from .history import History
from .record import Record
from .scenario import Scenario

_HISTORY: TypeAdapter[History] = TypeAdapter(History)


def brief_history(history: History) -> list[dict[str, Any]]:
    """The events as JSON, with their defaults left out."""
    rows = _HISTORY.dump_python(history, mode="json", exclude_defaults=True, warnings=False)
    return [{"event": event.event, **row} for event, row in zip(history, rows, strict=True)]


def brief(scenario: Scenario) -> dict[str, Any]:
    """The scenario as JSON, with its defaults left out."""
    return {"format": scenario.format, **scenario.model_dump(mode="json", exclude_defaults=True)}


def fingerprint(scenario: Scenario) -> str:
    """An identity for sets and caches. Equality would confuse the answers 0 and false."""
    return json.dumps(brief(scenario))


BriefScenario = Annotated[Scenario, PlainSerializer(brief)]
BriefHistory = Annotated[History, PlainSerializer(brief_history)]
ModuleName = Annotated[str, Field(pattern=r"^\w+(\.\w+)*$", max_length=200)]


class TargetId(Record):
    name: str
    version: str

    @property
    def title(self) -> str:
        return f"{self.name} {self.version}".strip()


class Evidence(Record):
    """What the engine did, so that a finding can be exported without running it again."""

    events: tuple[int, ...]
    """The `seq` of each offending event."""
    history: BriefHistory
    twin: BriefHistory = ()
    """When two runs disagree, the wrong one may be the twin."""
    imports: dict[str, ModuleName] = Field(default_factory=dict)
    """Where an engine other than LangGraph keeps each name. Printed in scripts, never imported."""


class Replay(Record):
    format: Literal[1] = 1
    target: TargetId
    target_option: str | None = None
    """The SPEC or command that was given as `--target`. It is only ever shown, never run."""
    profile: str
    process: bool = False
    """Whether its crashes and drains were real signals."""
    check: str | None
    """The clause that was violated; None for a scenario saved after a harness error."""
    kind: str | None
    """None stands for any kind of violation."""
    bug: str | None = None
    """The known bug that the finding was matched to."""
    summary: str = ""
    scenario: BriefScenario
    evidence: Evidence | None = None
