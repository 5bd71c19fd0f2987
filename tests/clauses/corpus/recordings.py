"""Histories that were played once and kept, so that judging them needs no engine."""

from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Literal

from stepstorm.harness.model.record import Record
from stepstorm.harness.model.replay import BriefHistory, BriefScenario
from stepstorm.harness.model.scenario import twin_of
from stepstorm.harness.model.trace import trace_of

FILE = Path(__file__).with_name("recordings.jsonl")


class Recording(Record):
    format: Literal[1] = 1
    origin: str
    """The engine that it was played on."""
    scenario: BriefScenario
    history: BriefHistory
    twin: BriefHistory = ()

    def trace(self):
        """All new each time, or a memo would answer in place of a mutated clause."""
        scenario = self.scenario.model_copy(deep=True)
        twin = twin_of(scenario)
        return trace_of(scenario, self.history, twin and trace_of(twin, self.twin))

    def name(self):
        digest = sha256(self.model_dump_json().encode()).hexdigest()
        return f"{self.origin}-{digest[:6]}"


@cache
def stored():
    """By name. Each line of the file is a name, a tab and a recording."""
    rows = (line.split(b"\t") for line in FILE.read_bytes().splitlines())
    return {name.decode(): Recording.model_validate_json(text) for name, text in rows}


def store(recordings):
    lines = (f"{name}\t{each.model_dump_json()}\n" for name, each in sorted(recordings.items()))
    FILE.write_text("".join(lines), encoding="utf-8")
    stored.cache_clear()
