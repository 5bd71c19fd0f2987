"""What changed between two reports, from the keys that every report has, and its text."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from ..errors import EXIT_CLEAN, EXIT_FINDINGS, EXIT_UNTESTED
from ..model.clause import Verdict
from .bare import BareFinding, BareReport
from .words import joined, line, plural, wrapped

_JUDGED: tuple[Verdict, ...] = ("pass", "fail", "differs")
_UNSETTLED = frozenset(("not-tested", "inconclusive"))


class Diff:
    def __init__(self, old: BareReport, new: BareReport) -> None:
        self.old, self.new = old, new
        old_found, new_found = _found(old), _found(new)
        before, after = _tested(old), _tested(new)
        appeared, gone = _only_in(new_found, old_found), _only_in(old_found, new_found)
        with_finding = {finding.check for finding in new_found.values()}
        for name, verdict in after.items():
            if verdict == "fail" != before.get(name) and name not in with_finding:
                summary = "It fails, and the report holds no finding for it."
                appeared.append(BareFinding(id=name, check=name, summary=summary))
        # The other commands test the user's code, which may have had nothing to judge before.
        self.broken = [it for it in appeared if it.check in before or old.command != "run"]
        # Under clauses that the old run did not test, so they may have been there.
        self.uncovered = [it for it in appeared if it not in self.broken]
        self.remaining = [it for it in new_found.values() if it not in appeared]
        self.fixed = [it for it in gone if _would_show(it, new, after)]
        # The clauses that only the old run tested, and findings that the new one could not see.
        settled = {*after, *(finding.check for finding in self.fixed)}
        self.untested = [name for name in before if name not in settled]
        self.untested += (it.id for it in gone if it.check in after and it not in self.fixed)
        self.changed = [
            f"{name} ({verdict} to {after[name]})"
            for name, verdict in before.items()
            if {verdict, after.get(name)} == {"pass", "differs"}
        ]
        self.compared = len(before.keys() & after.keys())

    @property
    def exit_code(self) -> int:
        if self.new.has_broken_adapter:
            return EXIT_UNTESTED  # As for the run itself: its findings rest on that adapter's word.
        if self.broken:
            return EXIT_FINDINGS
        return EXIT_CLEAN if self.compared and not self.new.is_partial else EXIT_UNTESTED


def _found(report: BareReport) -> dict[str, BareFinding]:
    """A baseline decides what fails a run, and not what an engine does."""
    known = report.baseline.known if report.baseline else ()
    excused = (BareFinding(**it.model_dump(include=set(BareFinding.model_fields))) for it in known)
    return {finding.entry_id: finding for finding in (*report.findings, *excused)}


def _tested(report: BareReport) -> dict[str, Verdict]:
    """With every check that has a finding, since a few have no row among the clauses."""
    judged = {clause.id: clause.verdict for clause in report.clauses if clause.verdict in _JUDGED}
    judged.update((finding.check, "fail") for finding in _found(report).values())
    return judged


def _only_in(one: dict[str, BareFinding], other: dict[str, BareFinding]) -> list[BareFinding]:
    """A report may name only a finding's group."""
    groups = {finding.group for finding in other.values()}
    return [
        finding
        for name, finding in one.items()
        if name not in other and name not in groups and finding.group not in other
    ]


def _would_show(finding: BareFinding, report: BareReport, tested: dict[str, Verdict]) -> bool:
    """A law that holds for some reducers may be untested for the one that broke it."""
    for reducer in report.reducers:
        if (finding.group or finding.id) == f"{finding.check}/{reducer.name}":
            own = reducer.laws.get(finding.check)
            return not _UNSETTLED.issuperset([own] if own else reducer.laws.values())
    return finding.check in tested


def diff_lines(diff: Diff, width: int) -> Iterator[Text]:
    """What breaks comes last, to stay on the screen."""
    old, new = (f"{it.target.title} (seed {it.seed})" for it in (diff.old, diff.new))
    yield line((f"From {old} to {new}", "bold"))
    yield line()
    yield from _names("Still failing", [finding.id for finding in diff.remaining], width)
    yield from _findings("Fixes", "green", diff.fixed, width)
    yield from _names("Leaves untested", diff.untested, width)
    yield from _names("Changes, without failing", diff.changed, width)
    yield from _findings("Fails, and was not tested before", "yellow", diff.uncovered, width)
    yield from _findings("Breaks", "red", diff.broken, width)
    for caveat in _caveats(diff):
        yield from wrapped(line(), caveat, width, "yellow")
    if diff.exit_code == EXIT_UNTESTED:
        headline = ("Could not compare", "bold magenta")
    elif diff.broken:
        headline = (f"Breaks {len(diff.broken)}", "bold red")
    else:
        headline = ("Breaks nothing", "bold green")
    counts = (f"fixes {len(diff.fixed)}", f"leaves {len(diff.untested)} untested")
    yield line(headline, f": {joined(counts)}, of {plural(diff.compared, 'clause')} in both runs")


def _names(title: str, names: Sequence[str], width: int) -> Iterator[Text]:
    if names:
        yield line((f"{title} ({len(names)})", "bold"))
        yield from wrapped(line("  "), ", ".join(names), width)
        yield line()


def _findings(
    title: str, colour: str, findings: Sequence[BareFinding], width: int
) -> Iterator[Text]:
    if not findings:
        return
    yield line((f"{title} ({len(findings)})", f"bold {colour}"))
    for finding in findings:
        yield line("  ", (finding.id, colour))
        yield from wrapped(line("    "), finding.summary, width, "dim")
        if finding.replay_command:
            yield line("    ", (finding.replay_command, "cyan"))
    yield line()


def _caveats(diff: Diff) -> Iterator[str]:
    if diff.old.seed != diff.new.seed and (diff.broken or diff.fixed):
        yield (
            "The seeds differ, so a rare finding may be in one report by chance. "
            "Replay it on the other engine to be sure."
        )
    if (diff.old.baseline is None) != (diff.new.baseline is None) and (diff.broken or diff.fixed):
        yield (
            "Only one run had a baseline and played its examples, so the other may have missed "
            "a rare finding. Give both the same --baseline."
        )
    if diff.old.profile and diff.new.profile and diff.old.profile != diff.new.profile:
        yield f"The profiles differ: {diff.old.profile} and {diff.new.profile}."
    for name, report in (("old", diff.old), ("new", diff.new)):
        if report.is_partial:
            yield f"The {name} run was cut short or had harness errors, so it may lack findings."
