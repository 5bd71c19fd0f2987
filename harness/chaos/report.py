"""The report of `chaos`, and its replay file."""

import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from ..model.bug import BugReport, worst_first
from ..model.record import Record, changed
from ..report import records
from .faults import Point

Outcome = Literal[
    "recovered",
    "compensated",
    "degraded",
    "failed-loudly",
    "given-up",
    "hung",
    "not-fired",
    "inconclusive",
    "finding",
]

NOT_TESTED = "Not tested: "
"""How such a note begins."""

ADVICE_FOR = {
    "unserializable": "changed-by-checkpoint",
    "duplicate-effect": "possible-duplicate",
    "lost-effect": "success-despite-failure",
    "diverged-after-resume": "possible-divergence",
    "dangling-tool-call": "flawed-history",
    "refused-history": "flawed-history",
    "concurrent-update": "parallel-calls-clash",
    "stuck": "turn-fails",
    "invariant": "invariant-unmet",
    "unsafe-deployment": "deployment-risk",
}
"""What a check gives in place of a finding, where the harm is not certain or does not last."""


class Event(Record):
    at: float
    """Virtual seconds since the trial began."""
    node: str
    """Empty for what happens to the whole run."""
    text: str
    marked: bool = False
    """A fault struck here, or the finding shows here."""


class Advice(records.Remark):
    remedy: str
    node: str
    place: str
    """`FILE:LINE` in the user's code, if it is known."""
    fault: str
    """In words: the faults of the first trial that showed it."""
    trials: tuple[str, ...]
    """The id of each trial that showed it."""
    nodes: tuple[str, ...] = ()
    places: tuple[str, ...] = ()
    """Of advice, or of a `bug`: all in which its cause shows. `node` and `place` are the first."""
    bug: str | None = None
    """The engine's known bug, if that caused it in each of its trials."""


def without_digests(name: str) -> str:
    """An id or a part, without what tells apart a node's statements that send to one endpoint."""
    return re.sub(r" \([0-9a-f]{6}\)", "", name)


class Finding(Advice, records.Finding):
    replay: str
    timeline: tuple[Event, ...]
    group: str | None = None
    """The id without what tells apart the bugs of one node or key."""
    parts: tuple[str, ...] = ()
    """What the bug reaches, where the id does not say it all."""
    statements: tuple[str, ...] = ()
    """Digests of the source of those that the id and the parts name, each before its name."""


def links_of(bug: BugReport) -> str:
    """How a remedy ends."""
    return f"See {' and '.join(bug.upstream)}" if bug.upstream else ""


def bugs_in(bugs: Iterable[BugReport], remarks: Sequence[Advice]) -> tuple[BugReport, ...]:
    shown = {}
    for bug in bugs:
        if own := [it for it in remarks if it.bug == bug.id]:
            ids = tuple(it.id for it in own if isinstance(it, Finding))
            nodes = tuple(dict.fromkeys(node for it in own for node in it.nodes))
            shown[bug.id] = changed(bug, findings=ids, nodes=nodes)
    return worst_first(shown.values())


class CheckResult(records.CheckResult):
    suite: Literal["chaos"] = "chaos"


class TrialSummary(Record):
    id: str
    fault: str
    outcome: Outcome
    findings: tuple[str, ...] = ()
    virtual_seconds: float
    alias: str | None = None
    """Another id for it, if it strikes an operation: one that counts all requests to the path."""

    @property
    def is_fault_free(self) -> bool:
        return self.fault.partition(" (")[0] == "none"


class Endpoint(Record):
    name: str
    writes: bool
    layer: str
    """What decided whether it writes."""
    answered_by: Literal["model", "stand-in"] | None = None
    """Set if stepstorm made up its answers: the built-in model, or the plain stand-in."""
    host: str = ""
    """Where the first such request was going."""


class ChaosReport(records.Report):
    """Its `scenarios` count the fault-free trial too, and its `target` is the graph's engine."""

    command: Literal["chaos"] = "chaos"
    graph: str
    clauses: tuple[CheckResult, ...] = ()
    findings: tuple[Finding, ...] = ()
    advice: tuple[Advice, ...] = ()
    bugs: tuple[BugReport, ...] = ()
    """The engine's known bugs that its findings and its advice belong to, worst first."""
    trials: tuple[TrialSummary, ...] = ()
    endpoints: tuple[Endpoint, ...] = ()
    nodes: tuple[str, ...] = ()
    unreached: tuple[str, ...] = ()
    """The nodes and handlers that ran in no trial."""
    uncalled_tools: tuple[str, ...] = ()
    """Those that a model was offered, and called in no trial."""
    gaps: tuple[str, ...] = ()
    """Those of the `notes` that tell of the application's own work that was not tested."""
    left_out: tuple[str, ...] = ()
    """The ids of the trials for which the time budget did not last."""
    paths: tuple[str, ...] = ()
    """The choices of each run that took another path than the fault-free one, and had no fault."""
    made_up_input: Any = None
    """Set if no input was given."""
    turns: int = 1
    """The most that one thread had without faults."""
    next_input: Any = None
    """What the generated turn was sent, if one was played."""
    placeholders: tuple[str, ...] = ()
    """The environment variables that were given a placeholder for a key."""
    graphs: tuple["ChaosReport", ...] = ()
    """For a project with several: the report of each, without its findings, advice and trials."""
    masked: tuple[str, ...] = ()
    """The parts of the state that differ between fault-free runs."""
    notes: tuple[str, ...] = ()
    """What was assumed, and what was not observed or not tested."""
    inconclusive: tuple[str, ...] = ()
    """What was seen to happen and could not be judged, each with its remedy."""
    replayed: str | None = None
    """The replay file, if the report comes from one."""
    untested: str | None = None
    """Why there is no verdict."""
    virtual_seconds: float = 0
    """How long the application ran in all, without the pauses before each resume."""
    real_seconds: float = 0

    def with_bugs(self, bugs: Iterable[BugReport]) -> Self:
        """Those of them that it shows, each with its own findings and nodes."""
        return changed(self, bugs=bugs_in(bugs, (*self.findings, *self.advice)))

    @property
    def failing_bugs(self) -> tuple[BugReport, ...]:
        return tuple(bug for bug in self.bugs if bug.findings)

    @property
    def _is_void(self) -> bool:
        return bool(self.untested)

    @property
    def _is_complete(self) -> bool:
        return not self.inconclusive

    @property
    def reached_few(self) -> bool:
        """Did a third of the nodes, or more, never run?"""
        return 3 * len(self.unreached) >= len(self.nodes) > 0

    def as_interrupted(self) -> Self:
        return self.model_copy(update={"untested": "the sweep was interrupted."})


class Hidden(Record):
    """A secret that was taken out of a replay file's settings."""

    place: Annotated[tuple[str | int, ...], Field(min_length=1)]
    """The setting's name, and the keys and indexes within it."""
    variable: str | None = None
    """The environment variable that had this value."""


class ChaosReplay(Record):
    format: Literal[1] = 1
    kind: Literal["chaos"] = "chaos"
    finding: str
    summary: str
    point: Point
    settings: dict[str, Any]
    unsaved: tuple[str, ...] = ()
    """The settings that held credentials or Python objects, and so are not in the file whole."""
    hidden: tuple[Hidden, ...] = ()
    find_point_by_id: bool = False
    """The point's endpoint had a secret in it, so the point does not fit the request as it is."""

    @model_validator(mode="after")
    def _names_its_graph_and_input(self) -> Self:
        for name in ("graph", "input"):
            if name not in (*self.settings, *self.unsaved):
                raise ValueError(f"settings.{name}: missing")
        return self
