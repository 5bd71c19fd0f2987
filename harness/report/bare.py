"""A report of any command, read for the keys that every release keeps.

A script may trim or write one, and `diff` needs no more.
"""

from collections.abc import Iterator
from typing import Self, get_args

from pydantic import model_validator
from rich.text import Text

from ..errors import EXIT_UNTESTED
from ..model.baseline import BaselineResult, Command, Known
from ..model.bug import BugReport
from ..model.record import Record, changed
from .blocks import Paragraph, error_text, finding_text, replay_block
from .bugs import harm_rank
from .outline import Outline
from .records import ADAPTER, CheckResult, Finding, HarnessError, Report, bug_of
from .words import command, joined, line, plural, wrapped


class BareFinding(Finding):
    summary: str = ""
    group: str | None = None
    entry: str | None = None
    bug: str | None = None

    @property
    def entry_id(self) -> str:
        return self.entry or self.id

    @property
    def plain_id(self) -> str:
        """Without the bug, which `run` adds where two share an id."""
        return self.entry or (self.id.removesuffix(f"/{self.bug}") if self.bug else self.id)

    @property
    def replay_command(self) -> str | None:
        is_file = self.replay and self.replay.endswith(".json")
        return command("replay", self.replay or "") if is_file else None


class BareBug(BugReport):
    title: str = ""
    harm: str = ""  # type: ignore[assignment]  # The format fixes the key, and not its words.
    trigger: str = ""
    workaround: str = ""


class BareSuite(Record):
    name: str = ""


class BareCheck(CheckResult):
    suite: str = ""
    exercised: int = 0


class BareError(HarnessError):
    error: str = ""


class BareKnown(Known):
    summary: str = ""
    reason: str = ""


class BareBaseline(BaselineResult):
    file: str = ""
    known: tuple[BareKnown, ...] = ()
    bugs: tuple[BareBug, ...] = ()


class BareReducer(Record):
    name: str
    laws: dict[str, str]


class BareReport(Report):
    """Validate it with `extra="allow"`. Whatever would make a whole one no pass still counts."""

    scenarios: int = 0
    baseline: BareBaseline | None = None
    clauses: tuple[BareCheck, ...] = ()
    findings: tuple[BareFinding, ...]
    reducers: tuple[BareReducer, ...] = ()
    profile: str | None = None
    errors: tuple[BareError, ...] = ()
    interrupted: bool = False
    untested: str | None = None
    inconclusive: tuple[str, ...] = ()
    shard: object = None
    suites: tuple[BareSuite, ...] = ()
    bugs: tuple[BareBug, ...] = ()
    catalogued: bool = False

    @model_validator(mode="after")
    def _with_what_goes_without_saying(self) -> Self:
        """A trimmed report may tell which findings a bug has from only one side."""
        named = {name: bug.id for bug in self.bugs for name in bug.findings}
        findings = tuple(changed(it, bug=it.bug or named.get(it.id)) for it in self.findings)
        known = self.baseline.known if self.baseline else ()
        has_bugs = self.is_of_engine and any(map(bug_of, (*findings, *known)))
        catalogued = has_bugs or (self.catalogued and "bugs" in self.model_fields_set)
        bugs = tuple(sorted(self.bugs, key=harm_rank))
        vars(self).update(findings=findings, bugs=bugs, catalogued=catalogued)
        return self

    @property
    def tells_bugs_apart(self) -> bool:
        """With `catalogued` trimmed away, even an empty `bugs` says that they were looked for."""
        keys = self.model_fields_set & {"bugs", "catalogued"}
        return self.catalogued or (self.is_of_engine and keys == {"bugs"})

    @property
    def is_of_engine(self) -> bool:
        """Whether `run` made it, or replayed one of its findings."""
        is_theirs = self.reducers or "trials" in (self.model_extra or {})
        return self.command == "run" or (self.command == "replay" and not is_theirs)

    @property
    def is_partial(self) -> bool:
        return self.interrupted or bool(self.errors) or bool(self.untested)

    @property
    def has_broken_adapter(self) -> bool:
        return any(error.source == ADAPTER for error in self.errors)

    @property
    def _is_void(self) -> bool:
        return self.has_broken_adapter

    @property
    def _is_complete(self) -> bool:
        tested = any(clause.exercised for clause in self.clauses)
        return tested and not self.is_partial and not self.inconclusive


def bare_outline(report: BareReport) -> Outline:
    # A replay counts as the command that made its file, as far as the keys tell.
    made_by = report.command if report.command in get_args(Command) else "run"
    made_by = "reducers" if report.reducers else made_by
    is_run, engine = made_by == "run", report.target.title
    facts = (plural(report.scenarios, "scenario"), not is_run and engine, f"seed {report.seed}")
    outline = Outline(
        report,
        made_by,
        engine if is_run else made_by,
        joined(facts),
        lambda width: _closing(report, outline, width),
        [
            finding_text(it, it.id, "", Paragraph(it.summary), replay_block(it.replay_command))
            for it in report.findings
        ],
        errors=[error_text(error) for error in report.errors],
        stable_title=report.target.name if is_run else "",
        bugs=report.bugs,
        catalogued=report.catalogued,
    )
    return outline


def _closing(report: BareReport, outline: Outline, width: int) -> Iterator[Text]:
    for verdict in dict.fromkeys(clause.verdict for clause in report.clauses):
        names = joined(clause.id for clause in report.clauses if clause.verdict == verdict)
        yield from wrapped(line((f"{verdict}: ", "bold")), names, width)
    for reducer in report.reducers:
        laws = joined(f"{law} {status}" for law, status in reducer.laws.items())
        yield from wrapped(line((f"{reducer.name}: ", "bold")), laws, width)
    is_untested = report.exit_code == EXIT_UNTESTED
    found = outline.found if outline.failing else plural(len(report.findings), "finding")
    headline = "Could not test" if is_untested else found
    work = f"{plural(report.scenarios, 'scenario')} on {report.target.title}, seed {report.seed}"
    yield line((headline, "bold"), f": {work}")
