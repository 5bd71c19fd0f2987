"""The report of `reducers`, and its replay file."""

from typing import Annotated, Literal, get_args

from pydantic import Field

from ..model.record import Record
from ..report import records
from ..report.records import HarnessError

Law = Literal[
    "deterministic",
    "no-mutation",
    "round-trip",
    "associative",
    "order-independent",
    "idempotent",
    "batching-invariant",
]
LAWS: tuple[Law, ...] = get_args(Law)
BATCHING: Law = "batching-invariant"
"""It is in a report only if it was required, or some reducer is a `DeltaChannel`'s."""
COMMON_LAWS = LAWS[:6]
ALWAYS_REQUIRED = (*LAWS[:3], BATCHING)
Incident = Literal["terminates", "no-effects", "raises"]
"""Checks that have no column. They fail the run, but for `raises` on input that may never come."""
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


class Evidence(records.Finding):
    """A finding, or a piece of advice. It has a `replay` if its reducer was named by a SPEC.

    Its id is `CHECK/REDUCER`. Where several statements break a check, the later ones have `entry`.
    """

    group: str | None = None
    """`CHECK/REDUCER`, if the check tells causes apart."""
    entry: str | None = None
    """`CHECK/REDUCER/MARK`, by which a baseline names this cause and no other."""
    check: Law | Incident
    replay_command: str | None = None
    reducer: str
    source: Place | None = None
    counterexample: str | None = None
    """Python that fails for as long as the law is broken."""
    observed: tuple[Observation, ...] = ()
    consequence: str
    fix: str

    @property
    def entry_id(self) -> str:
        return self.entry or self.id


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


class LawResult(records.CheckResult):
    """Its verdict is `differs` where a law that is only advice is broken."""

    id: Law
    suite: Literal["reducers"] = "reducers"
    required: bool


class ReducersReport(records.Report):
    """Its `target` is the engine whose serializer is the default."""

    command: Literal["reducers", "replay"] = "reducers"
    specs: tuple[str, ...] = ()
    clauses: tuple[LawResult, ...]
    findings: tuple[Evidence, ...]
    advice: tuple[Evidence, ...]
    reducers: tuple[ReducerResult, ...]
    errors: tuple[HarnessError, ...] = ()
    untested: str | None = None
    """Names the reducers that are `incomplete`."""
    interrupted: bool = False

    @property
    def _is_void(self) -> bool:
        return self.interrupted

    @property
    def _is_complete(self) -> bool:
        statuses = {status for reducer in self.reducers for status in reducer.laws.values()}
        # What is inconclusive without being `untested` is so because of a known finding.
        tested = statuses & {"holds", "broken", "inconclusive"}
        return bool(tested) and not self.errors and not self.untested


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
