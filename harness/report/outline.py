"""A report of any command, in words and in one shape. Every format works from this."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rich.text import Text

from ..errors import EXIT_CLEAN, EXIT_FINDINGS, EXIT_UNTESTED
from ..model.baseline import BaselineResult, Known
from . import marks
from .blocks import FindingText
from .marks import Mark, Tone
from .records import Report
from .words import joined, plural

_TONES: dict[int, Tone] = {EXIT_CLEAN: "good", EXIT_FINDINGS: "bad", EXIT_UNTESTED: "broken"}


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
    noun: str = "check"
    stable_title: str = ""
    """If the title has a version in it, one that outlasts an upgrade."""
    by_subject: Sequence[Check] = ()
    """Each reducer under each law, with the reducer's name as the suite."""

    @property
    def name(self) -> str:
        return self.stable_title or self.title

    @property
    def baseline(self) -> BaselineResult:
        return self.report.baseline or BaselineResult(file="")

    @cached_property
    def tone(self) -> Tone:
        return _TONES[self.report.exit_code]

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        listed = {
            it.id: Check(
                it.id, it.suite, marks.BY_VERDICT[it.verdict], it.exercised, getattr(it, "note", "")
            )
            for it in self.report.clauses
        }
        # Some checks, such as that a reducer terminates, are reported only if they find something.
        for name in [it.check for it in self.findings] + [it.check for it in self.baseline.known]:
            listed.setdefault(name, Check(name, self.command, marks.FAIL, 1))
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
            self.tone == "good" and clean,
            self.findings and plural(len(self.findings), f"{new}finding"),
            stale and f"{stale:,} stale baseline {'entry' if stale == 1 else 'entries'}",
            self.baseline.known and f"{len(self.baseline.known):,} known",
            self.errors and plural(len(self.errors), "harness error"),
            getattr(self.report, "interrupted", False) and "interrupted",
        )
        return joined(parts) or "Failed"

    def stale_words(self, entry_id: str) -> str:
        return f"{entry_id} no longer shows. Drop its entry from {self.baseline.file}."

    def _judged(self, check: Check, key: str, value: str) -> Check:
        """The check with all that was said of it, and the mark that this earns it."""

        def is_about(it: FindingText | Known) -> bool:
            return getattr(it, key) == value or (it.group == value and it.id.startswith(value))

        findings = tuple(filter(is_about, self.findings))
        advice = tuple(filter(is_about, self.advice))
        known = tuple(filter(is_about, self.baseline.known))
        mark = check.mark
        if findings or known:
            mark = marks.FAIL if findings else marks.KNOWN
        elif advice and mark is not marks.NOT_EXERCISED:
            mark = marks.ADVICE
        elif mark is marks.PASS and self.tone == "broken":
            mark = marks.UNCONFIRMED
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
    return [(mark, counts[mark]) for mark in marks.MARKS if counts[mark]]
