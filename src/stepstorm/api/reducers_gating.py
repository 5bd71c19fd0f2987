"""A baseline of reducers. Each entry excuses one cause."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ..harness.model.baseline import Entry
from ..harness.reducers.checks.explanations import SUMMARIES
from ..harness.reducers.reducer import Options, Reducer
from ..harness.reducers.report import (
    ALWAYS_REQUIRED,
    MAX_EXAMPLES,
    UNSETTLED,
    Evidence,
    ReducersReport,
)
from ..harness.reducers.run import examine_all
from ..harness.report.baselines import excused
from ..harness.usercode.hints import UNKNOWN
from .gating import Gate
from .reducers import REFERENCE, SEEDS_PER_SEARCH

_MARK = re.compile(r"/[0-9a-f]{6}$")


def reducer_in(entry_id: str) -> str:
    return _MARK.sub("", entry_id.partition("/")[2])


def gated(
    report: ReducersReport,
    gate: Gate,
    subjects: Sequence[Reducer],
    options: Options,
    only: str | None = None,
) -> ReducersReport:
    """With `only`, the entries of other reducers are left unchecked."""
    examples = _Examples(report, {subject.name: subject for subject in subjects}, options, only)
    found = {it.entry_id for it in report.findings}
    # Before the gate decides anything, since it must not update a file on half a search.
    for entry in gate.baseline.entries:
        if entry.id not in found:
            examples.still_shows(entry)
    report = report.model_copy(update={"interrupted": examples.interrupted})
    file = gate.path.as_posix()
    judged = excused(report, gate.redacted, file, examples.still_shows, examples.shows)
    return gate.updated(judged, lambda _: {"seed": options.seed, "examples": options.examples})


@dataclass
class _Examples:
    """An entry's example is a search, which is repeated: this run's seed may miss a rare case."""

    report: ReducersReport
    subjects: dict[str, Reducer]
    options: Options
    only: str | None
    _repeated: dict[tuple[str, int, int], ReducersReport] = field(default_factory=dict)

    @property
    def interrupted(self) -> bool:
        return any(it.interrupted for it in (self.report, *self._repeated.values()))

    def shows(self, entry: Entry, finding: Evidence) -> bool:
        shown, _ = self._search(entry)
        return shown is not None and shown.entry == finding.entry

    def still_shows(self, entry: Entry) -> bool | None:
        name = reducer_in(entry.id)
        if self.only not in (None, name):
            return None
        if name not in self.subjects:  # It may be in what could not be read.
            return None if any(it.function is UNKNOWN for it in self.subjects.values()) else False
        # A law that this run does not require may be broken, and get no advice.
        check = entry.id.partition("/")[0]
        own = (it.laws.items() for it in self.report.reducers if it.name == name)
        if check not in ALWAYS_REQUIRED and any((check, "broken") in laws for laws in own):
            return True
        shown, is_settled = self._search(entry)
        return True if shown else False if is_settled else None

    def _search(self, entry: Entry) -> tuple[Evidence | None, bool]:
        """The entry's finding if a search meets it, and whether each search could have."""
        check, name = entry.id.partition("/")[0], reducer_in(entry.id)
        for report in self._reports(name, entry):
            if shown := _shown(report, entry):
                return shown, True
            [result] = [it for it in report.reducers if it.name == name]
            status = next((it for law, it in result.laws.items() if law == check), None)
            if status in UNSETTLED or not result.exercised or result.incomplete or self.interrupted:
                return None, False
        return None, True

    def _reports(self, name: str, entry: Entry) -> Iterator[ReducersReport]:
        match entry.witness:
            case {"seed": int(first), "examples": int(examples)} if 1 <= examples <= MAX_EXAMPLES:
                for seed in range(first, first + SEEDS_PER_SEARCH):
                    key = (name, seed, examples)
                    again = replace(self.options, seed=seed, examples=examples)
                    is_this_run = (seed, examples) == (self.options.seed, self.options.examples)
                    if not (key in self._repeated or is_this_run or self.interrupted):
                        subjects, specs = [self.subjects[name]], self.report.specs
                        self._repeated[key] = examine_all(subjects, again, REFERENCE, specs)
                    yield self._repeated.get(key, self.report)
            case _:
                yield self.report


def _shown(report: ReducersReport, entry: Entry) -> Evidence | None:
    """An entry that names no cause stands for the first that its search meets."""
    findings, name = (*report.findings, *report.advice), reducer_in(entry.id)
    found = [it for it in findings if entry.id in (it.entry, it.group or it.id)]
    # Unless it was edited, the reason of such an entry tells what kind of bug that was.
    if not _MARK.search(entry.id) and entry.reason.removeprefix(f"{name} ") in SUMMARIES:
        found = [it for it in found if it.summary == entry.reason]
    return next(iter(found), None)
