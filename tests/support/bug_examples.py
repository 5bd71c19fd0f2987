"""Shrunk scenarios of the known bugs: a file for each bug, and a line for each way that it shows.

A line of a pinned engine is played. One of an older release holds the history that it made there.
"""

import json
from contextlib import chdir
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace

from node_side import JS_FOLDER
from pydantic import TypeAdapter

from stepstorm.api.engines import planned, profile_for
from stepstorm.harness.conformance.runner import Runner
from stepstorm.harness.model.history import History
from stepstorm.harness.model.scenario import Scenario
from stepstorm.harness.sim import frozen_wall_clock
from stepstorm.properties.bugs.catalogue import catalogue_for
from stepstorm.properties.registry import CLAUSES

FOLDER = Path(__file__).parents[1] / "bugs" / "examples"
_HISTORY = TypeAdapter(History)


@dataclass(frozen=True, eq=False)
class Example:
    bug: str
    engine: str
    version: str
    finding: str
    scenario: Scenario
    history: list | None = None
    twin: list | None = None

    @property
    def key(self):
        return tuple(self.finding.split("/"))

    def __str__(self):
        return f"{self.engine}-{self.version}:{self.bug}:{self.finding}"


@cache
def examples():
    rows = (
        (path.stem, json.loads(line))
        for path in sorted(FOLDER.glob("*.jsonl"))
        for line in path.read_text(encoding="utf-8").splitlines()
    )
    return [
        Example(bug, **row | {"scenario": Scenario.model_validate(row["scenario"])})
        for bug, row in rows
    ]


@cache
def played(engine):
    """Each example of this engine, judged. They are played once in a process."""
    own = [it for it in examples() if it.engine == engine]
    with chdir(JS_FOLDER), planned(engine, (), None, 1, None) as plan, frozen_wall_clock():
        return {it: _judged(it, _recording(it) if it.history else plan.target) for it in own}


def _judged(example, target):
    catalogue = catalogue_for(example.engine, version=example.version)
    runner = Runner(target, profile_for(example.engine, None), CLAUSES, catalogue=catalogue)
    return runner.examine(example.scenario)


def _recording(example):
    def run(scenario):
        is_own = scenario is example.scenario
        return _HISTORY.validate_python(example.history if is_own else example.twin)

    return SimpleNamespace(name=example.engine, version=example.version, run=run)
