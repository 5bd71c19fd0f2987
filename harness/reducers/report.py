"""The report of `stepstorm reducers`, and its replay file."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from ..model.baseline import BaselineResult, is_stale
from ..model.clause import Verdict
from ..model.record import Record
from ..model.replay import TargetId
from ..model.report import EXIT_CLEAN, EXIT_FINDINGS, EXIT_UNTESTED, HarnessError

Law = Literal[
    "deterministic", "no-mutation", "round-trip", "associative", "order-independent", "idempotent"
]
LAWS: tuple[Law, ...] = get_args(Law)
ALWAYS_REQUIRED = LAWS[:3]
Incident = Literal["terminates", "no-effects"]
"""Checks that have no column, and always fail the run."""
INCIDENTS: tuple[Incident, ...] = get_args(Incident)
Status = Literal["holds", "broken", "not-applicable", "not-tested", "inconclusive"]
UNSETTLED = frozenset(("not-tested", "inconclusive"))

DEFAULT_EXAMPLES = 400
MAX_EXAMPLES = 20_000


class Place(Record):
    file: str
    line: int
    code: str


class Observation(Record):
    label: str
    value: str


class Evidence(Record):
    """A finding, or a piece of advice."""

    id: str
    """`CHECK/REDUCER`. If several statements break one check, each but the first has `entry`."""
    group: str | None = None
    """`CHECK/REDUCER`, if the check tells causes apart."""
    entry: str | None = None
    """`CHECK/REDUCER/MARK`, by which a baseline names this cause and no other."""
    check: Law | Incident | Literal["raises"]
    summary: str
    replay: str | None = None
    """Each finding has one, if its reducer was named by a SPEC."""
    replay_command: str | None = None
    reducer: str
    source: Place | None = None
    counterexample: str | None = None
    """Python that fails for as long as the law is broken."""
    observed: tuple[Observation, ...] = ()
    consequence: str
    fix: str


class ReducerResult(Record):
    name: str
    laws: dict[Law, Status]
    exercised: dict[Law, int] = Field(default_factory=dict)
    """How many cases tested each law. The search ends at the first that breaks it."""
    cases: int = 0
    spec: str | None = None
    keys: tuple[str, ...] = ()
    """The state keys that use it."""
    source: Place | None = None
    serializer: str | None = None
    notes: tuple[str, ...] = ()
    """Why a law was not tested, and what to do about it."""
    incomplete: bool = False
    """Whether something required went untested that no finding accounts for."""


class LawResult(Record):
    id: Law
    suite: Literal["reducers"] = "reducers"
    verdict: Verdict
    """`differs` where a law that is only advice is broken."""
    exercised: int
    required: bool


class ReducersReport(Record):
    format: Literal[1] = 1
    command: Literal["reducers", "replay"] = "reducers"
    seed: int
    scenarios: int
    target: TargetId
    """The engine whose serializer is the default."""
    specs: tuple[str, ...] = ()
    clauses: tuple[LawResult, ...]
    findings: tuple[Evidence, ...]
    advice: tuple[Evidence, ...]
    reducers: tuple[ReducerResult, ...]
    errors: tuple[HarnessError, ...] = ()
    baseline: BaselineResult | None = None
    untested: str | None = None
    """Names the reducers that are `incomplete`."""
    interrupted: bool = False

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return EXIT_UNTESTED
        if self.findings or is_stale(self.baseline):
            return EXIT_FINDINGS
        statuses = {status for reducer in self.reducers for status in reducer.laws.values()}
        # What is inconclusive without being `untested` is so because of a known finding.
        tested = statuses & {"holds", "broken", "inconclusive"}
        return EXIT_CLEAN if tested and not self.errors and not self.untested else EXIT_UNTESTED


class ReducerReplay(Record):
    """It holds the search and not its result, so that a fix may change the reducer's types."""

    format: Literal[1] = 1
    command: Literal["reducers"] = "reducers"
    spec: str
    reducer: str
    check: Law | Incident
    seed: int
    examples: Annotated[int, Field(ge=1, le=MAX_EXAMPLES)]
    summary: str = ""
    counterexample: str | None = None
    """What `export` prints. A replay never runs it."""
