"""A report of any command, in words and in one shape. Every format works from this."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import Literal

from rich.text import Text

from ..errors import EXIT_CLEAN, EXIT_FINDINGS, EXIT_UNTESTED
from ..model.baseline import BaselineResult, Known
from ..model.bug import BugReport
from .blocks import FindingText, Kind
from .bugs import BugText, by_bug, counted, known_count
from .records import Report
from .words import joined, plural

Tone = Literal["good", "bad", "known", "warn", "untested", "broken"]

_TONES: dict[int, Tone] = {EXIT_CLEAN: "good", EXIT_FINDINGS: "bad", EXIT_UNTESTED: "broken"}


class Mark(Enum):
    """How a verdict is shown. Every format reads this, so that none is kinder than another."""

    FAIL = "fail", "bad", "It was violated."
    KNOWN = "fail (known)", "known", "It was violated only in ways that the baseline accepts."
    DIFFERS = "differs", "warn", "The engine departs from the specification, as it may."
    ADVICE = "advice", "warn", "Worth a look, but it does not fail the run."
    INCONCLUSIVE = "inconclusive", "broken", "The harness could not judge it."
    UNCONFIRMED = "unconfirmed", "untested", "It held, but in a run that could not test."
    UNSUPPORTED = "unsupported", "untested", "The target lacks what it needs."
    NOT_EXERCISED = "not exercised", "untested", "Nothing put it to the test."
    NOT_APPLICABLE = "not applicable", "untested", "The law has no meaning for this reducer."
    PASS = "pass", "good", "It was exercised, and it held."

    def __init__(self, word: str, tone: Tone, meaning: str) -> None:
        self.word, self.tone, self.meaning = word, tone, meaning

    @classmethod
    def of(cls, verdict: str) -> "Mark":
        """For a clause's verdict, or a reducer's status under a law."""
        same = {"holds": "pass", "broken": "fail", "not-tested": "not-exercised"}
        return cls[same.get(verdict, verdict).upper().replace("-", "_")]


@dataclass(frozen=True, slots=True)
class Check:
    id: str
    suite: str
    mark: Mark
    exercised: int
    note: str = ""
    findings: tuple[FindingText, ...] = ()
    advice: tuple[FindingText, ...] = ()
    known: tuple[Known, ...] = ()


@dataclass(frozen=True)
class Outline:
    report: Report
    command: str
    """A replay counts as the command that made its file."""
    title: str
    facts: str
    """How much was done, and with what."""
    closing: Callable[[int], Iterable[Text]]
    """For a width, the lines after the findings: what was covered, and the outcome."""
    findings: Sequence[FindingText]
    advice: Sequence[FindingText] = ()
    errors: Sequence[FindingText] = ()
    advice_first: bool = False
    stable_title: str = ""
    """If the title has a version in it, one that outlasts an upgrade."""
    by_subject: Sequence[Check] = ()
    """Each reducer under each law, with the reducer's name as the suite."""
    opening: str = ""
    """What the reader must know before all else."""
    brief: Callable[[int], Iterable[Text]] | None = None
    """For a width, what stands on one screen in place of the findings and the closing lines."""
    caveat: str = ""
    """Why a lack of findings says little, in a few words."""
    bugs: Sequence[BugReport] = ()
    """The engine's known bugs, worst first. Each gets the findings that name it, if any do."""
    catalogued: bool = False
    """Whether it is news that a finding names no bug."""

    @property
    def name(self) -> str:
        return self.stable_title or self.title

    @property
    def noun(self) -> str:
        return {"run": "clause", "reducers": "law"}.get(self.command, "check")

    @property
    def baseline(self) -> BaselineResult:
        return self.report.baseline or BaselineResult(file="")

    @property
    def remarks(self) -> list[tuple[Kind, FindingText]]:
        """In order of importance."""
        kinds: dict[Kind, Sequence[FindingText]]
        kinds = {"FAIL": self.findings, "HARNESS ERROR": self.errors, "ADVICE": self.advice}
        return [(kind, text) for kind, texts in kinds.items() for text in texts]

    @property
    def loose(self) -> list[FindingText]:
        """The findings that belong to no known bug. They come first."""
        return by_bug(self.bugs, self.findings)[0]

    @cached_property
    def failing(self) -> list[BugText]:
        return by_bug(self.bugs, self.findings)[1]

    @cached_property
    def possible(self) -> list[BugText]:
        """The bugs that the user's graph can meet. They have no findings, and fail no run."""
        told, advice = {it.bug.id for it in self.failing}, {it.id for it in self.advice}
        return [BugText(it) for it in self.bugs if it.id not in told and advice >= {*it.findings}]

    @property
    def bug_noun(self) -> str:
        """The other commands test the user's code, whose bugs these are not."""
        return "bug" if self.command == "run" else "engine bug"

    @property
    def found(self) -> str:
        """As in "1 unknown finding, 26 bugs (38 findings)"."""
        new = "new " if self.report.baseline else ""
        loose = len(self.loose)
        noun = "unknown finding" if self.catalogued else f"{new}finding"
        bugs = counted(len(self.failing), len(self.findings) - loose, new + self.bug_noun)
        return joined((loose and plural(loose, noun), bugs))

    @cached_property
    def tone(self) -> Tone:
        return _TONES[self.report.exit_code]

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        listed = {}
        for it in self.report.clauses:
            note = getattr(it, "note", "")
            listed[it.id] = Check(it.id, it.suite, Mark.of(it.verdict), it.exercised, note)
        # Some checks, such as that a reducer terminates, are reported only if they find something.
        for name in [it.check for it in self.findings] + [it.check for it in self.baseline.known]:
            listed.setdefault(name, Check(name, self.command, Mark.FAIL, 1))
        return tuple(self._judged(check, "check", check.id) for check in listed.values())

    @cached_property
    def laws(self) -> tuple[Check, ...]:
        return tuple(self._judged(it, "id", f"{it.id}/{it.suite}") for it in self.by_subject)

    @property
    def finest(self) -> tuple[Check, ...]:
        """A law that passes over all reducers may still be untested for one of them."""
        return self.laws or self.checks

    @property
    def headline(self) -> str:
        new = "new " if self.report.baseline else ""
        stale = len(self.baseline.stale)
        clean = "Not reproduced" if self.report.command == "replay" else f"No {new}findings"
        parts = (
            self.tone == "broken" and "Could not test",
            self.tone == "good" and joined((clean, self.caveat), ", but "),
            self.found,
            self.possible and f"{plural(len(self.possible), self.bug_noun)} to watch for",
            stale and f"{stale:,} stale baseline {'entry' if stale == 1 else 'entries'}",
            self.baseline.known and known_count(self.baseline),
            self.errors and plural(len(self.errors), "harness error"),
            getattr(self.report, "interrupted", False) and "interrupted",
        )
        return joined(parts) or "Failed"

    def why_stale(self, entry_id: str) -> str:
        """What follows the id. An entry of `run` for a known bug is called `CLAUSE/KIND/BUG`."""
        bug = joined(entry_id.split("/")[2:], "/") if self.command == "run" else ""
        if not bug:
            return "no longer shows"
        if any(it.id == bug for it in (*self.bugs, *self.baseline.bugs)):
            return f"no longer shows, though the bug {bug} still does in another way"
        return f"no longer shows, so the bug {bug} looks fixed"

    def stale_words(self, entry_id: str, subject: str = "") -> str:
        said = f"{subject or entry_id} {self.why_stale(entry_id)}"
        return f"{said}. Drop its entry from {self.baseline.file}."

    def _judged(self, check: Check, key: str, value: str) -> Check:
        """The check with all that was said of it, and the mark that this earns it."""

        def is_about(it: FindingText | Known) -> bool:
            return getattr(it, key) == value or (it.group == value and it.id.startswith(value))

        findings = tuple(filter(is_about, self.findings))
        advice = tuple(filter(is_about, self.advice))
        known = tuple(filter(is_about, self.baseline.known))
        mark = check.mark
        if findings or known:
            mark = Mark.FAIL if findings else Mark.KNOWN
        elif advice and mark is not Mark.NOT_EXERCISED:
            mark = Mark.ADVICE
        elif mark is Mark.PASS and self.tone == "broken":
            mark = Mark.UNCONFIRMED
        return replace(check, mark=mark, findings=findings, advice=advice, known=known)


def distinct(outlines: Sequence[Outline]) -> list[Outline]:
    """No two have the same name or title."""
    titles, names = Counter(o.title for o in outlines), Counter(o.name for o in outlines)
    renamed = []
    for number, outline in enumerate(outlines, 1):
        title = outline.title + (f" ({number})" if titles[outline.title] > 1 else "")
        stable = "" if names[outline.name] > 1 else outline.name
        renamed.append(replace(outline, title=title, stable_title=stable))
    return renamed


def tally(checks: Sequence[Check]) -> list[tuple[Mark, int]]:
    counts = Counter(check.mark for check in checks)
    return [(mark, counts[mark]) for mark in Mark if counts[mark]]


@dataclass(frozen=True, slots=True)
class Row:
    id: str
    suite: str
    cells: tuple[Check, ...]

    @property
    def held(self) -> bool:
        return all(cell.mark in (Mark.PASS, Mark.UNCONFIRMED) for cell in self.cells)


class Matrix:
    """Checks down the side, and a column for each report of one command."""

    def __init__(self, columns: Sequence[Outline]) -> None:
        self.columns, self.command, self.noun = columns, columns[0].command, columns[0].noun
        by_id = [{check.id: check for check in outline.checks} for outline in columns]
        homes = {check.id: check.suite for outline in columns for check in outline.checks}
        self.suites: dict[str, list[Row]] = {}
        for name, suite in homes.items():
            absent = Check(name, suite, Mark.NOT_EXERCISED, 0, "It was no part of this run.")
            row = Row(name, suite, tuple(checks.get(name, absent) for checks in by_id))
            self.suites.setdefault(suite, []).append(row)
        self.rows = [row for rows in self.suites.values() for row in rows]

    @property
    def held_words(self) -> str:
        """What to call the rows that are folded away."""
        held = [row for row in self.rows if row.held]
        doubtful = any(cell.mark is Mark.UNCONFIRMED for row in held for cell in row.cells)
        verb = "held, but unconfirmed" if doubtful else "passed"
        return f"{plural(len(held), self.noun)} that {verb}"


def matrices(outlines: Sequence[Outline]) -> list[Matrix]:
    """One for each command that has checks, since no two commands have one in common."""
    commands = dict.fromkeys(outline.command for outline in outlines)
    each = (Matrix([it for it in outlines if it.command == name]) for name in commands)
    return [matrix for matrix in each if matrix.rows]
