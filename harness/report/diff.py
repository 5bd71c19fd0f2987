"""What changed between two reports, from the keys that every report has, and its text."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from ..errors import EXIT_CLEAN, EXIT_FINDINGS, EXIT_UNTESTED
from ..model.clause import EVERY_SUITE, Verdict
from .bare import BareBaseline, BareFinding, BareReport
from .bugs import BugText
from .causes import Cause, causes_in, only_in
from .terminal import bug_facts, facts_lines
from .words import joined, line, plural, wrapped

_JUDGED: tuple[Verdict, ...] = ("pass", "fail", "differs")
_UNSETTLED = frozenset(("not-tested", "inconclusive"))


class Diff:
    def __init__(self, old: BareReport, new: BareReport) -> None:
        self.old, self.new = old, new
        old_found, new_found = causes_in(old), causes_in(new)
        before, after = _tested(old, old_found), _tested(new, new_found)
        ids_hide_bugs = not (old.tells_bugs_apart and new.tells_bugs_apart)
        # What the catalogue cannot explain is news, if it explains the old finding with that id.
        unknown = [it for it in new_found if new.tells_bugs_apart and not it.bug]
        appeared = only_in(unknown, old_found, ids_hide_bugs=False)
        appeared += only_in([it for it in new_found if it not in unknown], old_found, ids_hide_bugs)
        gone = only_in(old_found, new_found, ids_hide_bugs)
        with_finding = {check for cause in new_found for check in cause.checks}
        for name, verdict in after.items():
            if verdict == "fail" != before.get(name) and name not in with_finding:
                summary = "It fails, and the report holds no finding for it."
                appeared.append(Cause(name, [BareFinding(id=name, check=name, summary=summary)]))
        # The other commands test the user's code, which may have had nothing to judge before.
        self.broken = [it for it in appeared if it.checks & {*before} or old.command != "run"]
        # Under clauses that the old run did not test, so they may have been there.
        self.uncovered = [it for it in appeared if it not in self.broken]
        self.remaining = [it for it in new_found if it not in appeared]
        self.fixed = [it for it in gone if self._would_show(it, after)]
        # What the new run could not see, and the clauses that only the old one tested.
        unseen = (it for it in gone if it not in self.fixed)
        self.untested = [it.id for it in unseen if it.bug or it.checks <= after.keys()]
        settled = {*after, *(check for cause in self.fixed for check in cause.checks)}
        self.untested += (name for name in before if name not in settled)
        self.changed = [
            f"{name} ({verdict} to {after[name]})"
            for name, verdict in before.items()
            if {verdict, after.get(name)} == {"pass", "differs"}
        ]
        self.compared = len(before.keys() & after.keys())

    def _would_show(self, cause: Cause, tested: dict[str, Verdict]) -> bool:
        if not cause.bug:
            return _would_show(cause.findings[0], self.new, tested)
        gate, entry = self.new.baseline or BareBaseline(), f"/{cause.id}"
        if any(stale.id.endswith(entry) for stale in gate.stale):
            return True  # Its own example was played.
        if any(name.endswith(entry) for name in gate.unchecked):
            return False
        # An invariant is exercised in any suite, and not only in those that reach the bug.
        left_out = {it.name for it in self.old.suites} - {it.name for it in self.new.suites}
        homes = {it.suite for it in self.new.clauses if it.id in cause.checks}
        is_out_of_reach = self.new.suites and left_out and homes <= {EVERY_SUITE}
        return cause.checks <= tested.keys() and not is_out_of_reach

    @property
    def exit_code(self) -> int:
        if self.new.has_broken_adapter:
            return EXIT_UNTESTED  # As for the run itself: its findings rest on that adapter's word.
        if self.broken:
            return EXIT_FINDINGS
        return EXIT_CLEAN if self.compared and not self.new.is_partial else EXIT_UNTESTED


def _tested(report: BareReport, found: Sequence[Cause]) -> dict[str, Verdict]:
    """With every check that has a finding, since a few have no row among the clauses."""
    judged = {clause.id: clause.verdict for clause in report.clauses if clause.verdict in _JUDGED}
    judged.update((finding.check, "fail") for cause in found for finding in cause.findings)
    return judged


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
    yield from _possible_bugs(diff, width)
    yield from _names("Still failing", [cause.id for cause in diff.remaining], width)
    yield from _causes("Fixes", "green", diff.fixed, diff.old, width)
    yield from _names("Leaves untested", diff.untested, width)
    yield from _names("Changes, without failing", diff.changed, width)
    yield from _causes(
        "Fails, and was not tested before", "yellow", diff.uncovered, diff.new, width
    )
    yield from _causes("Breaks", "red", diff.broken, diff.new, width)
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


def _causes(
    title: str, colour: str, causes: Sequence[Cause], report: BareReport, width: int
) -> Iterator[Text]:
    if not causes:
        return
    yield line((f"{title} ({len(causes)})", f"bold {colour}"))
    for cause in causes:
        if bug := cause.bug:
            yield line("  ", (bug.id, colour), f"  {bug.harm}".rstrip())
            yield from wrapped(line("    "), bug.title, width, "bold") if bug.title else ()
            if colour != "green":  # Nobody needs a way around what is fixed.
                facts = bug_facts(BugText(bug))
                yield from (line("  ") + row for row in facts_lines(width - 2, *facts))
        else:
            yield line("  ", (cause.id, colour), "  unknown" if report.catalogued else "")
            yield from wrapped(line("    "), cause.findings[0].summary, width, "dim")
        for finding in cause.findings:
            yield from [line(("    finding     ", "dim"), finding.id)] if bug else ()
            if finding.replay_command:
                yield line(" " * (16 if bug else 4), (finding.replay_command, "cyan"))
    yield line()


def _possible_bugs(diff: Diff, width: int) -> Iterator[Text]:
    """Those of `lint`, which have no findings and break nothing."""
    if diff.new.command == "lint" and all(
        "bugs" in it.model_fields_set for it in (diff.old, diff.new)
    ):
        old, new = ([bug.id for bug in it.bugs] for it in (diff.old, diff.new))
        gone, come = [it for it in old if it not in new], [it for it in new if it not in old]
        yield from _names("Engine bugs that the graph can no longer meet", gone, width)
        yield from _names("Engine bugs that the graph can now meet", come, width)


def _caveats(diff: Diff) -> Iterator[str]:
    if diff.old.seed != diff.new.seed and (diff.broken or diff.fixed):
        yield (
            "The seeds differ, so a rare finding may be in one report by chance. "
            "Replay it on the other engine to be sure."
        )
    if any(it.bug for it in diff.fixed) and diff.new.scenarios < diff.old.scenarios:
        yield "The new run played fewer scenarios, so it may have missed a bug that is still there."
    if (diff.old.baseline is None) != (diff.new.baseline is None) and (diff.broken or diff.fixed):
        yield (
            "Only one run had a baseline and played its examples, so the other may have missed "
            "a rare finding. Give both the same --baseline."
        )
    if diff.old.tells_bugs_apart != diff.new.tells_bugs_apart and diff.remaining:
        yield (
            "Only one run had the catalogue of known bugs, so findings with one id count as the "
            "same, and a second bug may hide behind one."
        )
    if diff.old.profile and diff.new.profile and diff.old.profile != diff.new.profile:
        yield f"The profiles differ: {diff.old.profile} and {diff.new.profile}."
    for name, report in (("old", diff.old), ("new", diff.new)):
        if report.is_partial:
            yield f"The {name} run was cut short or had harness errors, so it may lack findings."
