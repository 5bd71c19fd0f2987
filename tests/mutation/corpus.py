"""The scenarios of `stepstorm run --seed 1`, each with what it reaches in the unmutated engine."""

import hashlib
import json
import pickle
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from stepstorm import engine
from stepstorm.api.engines import planned
from stepstorm.harness.conformance.totals import digest_of
from stepstorm.harness.conformance.work import judge_all
from stepstorm.properties.registry import CLAUSES

from .measurement import ROOT

SEED = 1
_CONVICTING = [clause.id for clause in CLAUSES if clause.convicts]
_ENGINE = Path(engine.__file__).parent
_FREE_FIELDS = {
    "name",
    "node",
    "label",
    "text",
    "seed",
    "reason",
    "goto",
    "id",
    "values",
    "message",
}
_FEW = 4


class Entry(NamedTuple):
    name: str
    suite: str
    scenario: str
    digest: str
    events: int
    """Of its run and its comparison run. They stand for its cost, and are the same each time."""
    traits: int
    """A bit for each arc of the engine that it takes, each setting, and each turn of events."""
    clauses: int
    """A bit for each clause that it exercises, of those that can fail a run."""


class Corpus(NamedTuple):
    entries: list[Entry]
    reaching: dict[tuple[str, int], int]
    """For a file's name and a line, a bit for each entry that runs it."""


def default_run():
    return planned("reference", (), None, SEED, None)


def failure_of(judged):
    """Why a run with this trial would not exit 0, if it would not: a kind, and a source."""
    if broken := next((name for name in _CONVICTING if judged.violation(name, None)), None):
        return "violation", broken
    return ("harness error", judged.errors[0].source) if judged.errors else None


def load(files):
    """Drawn again whenever the source changes, by a process that imports no mutated copy."""
    folders = ("engine", "harness", "properties", "fixtures")
    sources = sorted(path for folder in folders for path in (ROOT / folder).rglob("*.py"))
    text = b"".join(path.read_bytes() for path in (Path(__file__), *sources)) + repr(files).encode()
    saved = Path(f"corpus-{hashlib.sha256(text).hexdigest()[:12]}.pickle").resolve()
    if not saved.exists():
        print("Drawing the default run's scenarios", flush=True)
        for old in Path().glob("corpus-*.pickle"):
            old.unlink()
        command = [sys.executable, "-m", __name__, saved, *files]
        subprocess.run(command, cwd=ROOT / "tests", check=True)
    entries, reaching = pickle.loads(saved.read_bytes())
    return Corpus([Entry(*entry) for entry in entries], reaching)


class _Traced:
    """A target that lists the lines that its runs take in some files of the engine."""

    def __init__(self, target, files):
        self._target = target
        self.lines = {file: [] for file in files}
        self._tracers = {str(_ENGINE / file): _tracer(seen) for file, seen in self.lines.items()}

    def __getattr__(self, name):
        return getattr(self._target, name)

    def run(self, scenario):
        tracer_of = self._tracers.get
        sys.settrace(lambda frame, event, argument: tracer_of(frame.f_code.co_filename))
        try:
            return self._target.run(scenario)
        finally:
            sys.settrace(None)

    def take_arcs(self):
        """How often each line came straight after another of its file, since the last call."""
        arcs = {}
        for file, seen in self.lines.items():
            arcs |= {(file, *arc): n for arc, n in Counter(pairwise([0, *seen])).items()}
            seen.clear()
        return arcs


def _tracer(seen):
    def on_line(frame, event, argument):
        seen.append(frame.f_lineno)
        return on_line

    return on_line


def _settings(value, path=()):
    """The scenario's choices, each under the last two names of its path."""
    if isinstance(value, dict):
        for key in value.keys() - _FREE_FIELDS:
            yield from _settings(value[key], (*path[-1:], key))
    elif isinstance(value, list):
        yield *path, min(len(value), _FEW)
        for item in value if path[-1] not in ("next", "to", "entry", "sources") else ():
            yield from _settings(item, path)
    elif path[-1] == "message":
        yield "message", value[:_FEW]
    else:
        yield *path, bool(value) if path[-1].endswith("ms") else value


def _turns(history):
    """Which kind of event came straight after which, leaving the checkpointer's aside."""
    seen = (event for event in history if event.event != "stored")
    return pairwise((e.event, getattr(e, "how", None), getattr(e, "action", None)) for e in seen)


def _trials(plan):
    for suite in plan.suites:
        for number, judged in enumerate(judge_all(replace(plan, suites=[suite]))):
            yield f"{suite.name}/{number}", suite.name, judged


def _draw(files):
    entries, reaching, bits = [], defaultdict(int), {}
    with default_run() as plan:
        target = _Traced(plan.target, files)
        for name, suite, judged in _trials(replace(plan, target=target)):
            arcs = target.take_arcs()
            if found := failure_of(judged):
                sys.exit(f"with no mutant, scenario {name} ends in a {' of '.join(found)}")
            if not judged.trace:
                continue
            bit = 1 << len(entries)
            for line in {(file, line) for file, _, line in arcs}:
                reaching[line] |= bit
            text = judged.scenario.model_dump_json(exclude_defaults=True)
            traits = {*arcs, *_settings(json.loads(text)), *_turns(judged.trace.history)}
            mask = sum(1 << bits.setdefault(trait, len(bits)) for trait in traits)
            clauses = sum(1 << n for n, name in enumerate(_CONVICTING) if name in judged.checks)
            events = judged.trace.history + judged.twin_history
            entries.append((name, suite, text, digest_of(events), len(events), mask, clauses))
    return entries, dict(reaching)


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(pickle.dumps(_draw(sys.argv[2:])))
