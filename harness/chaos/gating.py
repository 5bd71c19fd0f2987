"""What the entries of a baseline mean for a sweep."""

import re
from collections.abc import Sequence
from typing import Any

from ..model.baseline import Baseline, Entry, Withdrawn
from ..model.record import changed
from ..report.baselines import StillShows, excused, parts_of, uncovered
from ..report.parts import unnamed
from ..usercode.project import graph_name
from .deployments.record import CHECK
from .faults import Point
from .report import ADVICE_FOR, Advice, ChaosReport, Finding, bugs_in, without_digests
from .settings import SEPARATOR

_WORDS = "only the meaning of some words could decide it, so it is advice."


def trial_of(entry: Entry) -> str:
    return str((entry.witness or {}).get("trial", ""))


def is_coarse(entry: Entry) -> bool:
    """An entry that lists no parts names a group of findings, and its trial tells which."""
    return parts_of(entry) is None


def first_faults(entry: Entry, points: Sequence[Point]) -> list[Point]:
    """The points with which the entry's trial may begin. It may name a path and no operation."""
    first = trial_of(entry).partition(" + ")[0]
    place, kind = first.rpartition("#")[0], first.rpartition(":")[2]
    alike = [it for it in points if it.id.startswith(f"{place} ") and it.id.endswith(f":{kind}")]
    return [point for point in points if point.id == first] or alike


def example_of(finding: Finding, earlier: Entry | None) -> dict[str, Any]:
    """A part of a sweep does not see all the parts, so it keeps those of the `earlier` entry."""
    graph, separator, trial = finding.trials[0].partition(SEPARATOR)
    return {
        "trial": trial if separator and unnamed(finding.id, graph) else finding.trials[0],
        "parts": sorted({*finding.parts, *(parts_of(earlier) or ())}),
        "statements": list(finding.statements),
        **({"bug": finding.bug} if finding.bug and (not earlier or _bug_of(earlier)) else {}),
    }


def _bug_of(entry: Entry) -> object:
    return (entry.witness or {}).get("bug")


def in_todays_names(baseline: Baseline, report: ChaosReport) -> Baseline:
    """A statement's name changes when it moves into a helper, or its node gains or loses one."""
    taken, entries = {entry.id for entry in baseline.entries}, []
    for entry in baseline.entries:
        bare = without_digests(entry.id)
        alike = (it for it in report.findings if without_digests(it.id) == bare)
        renamed = (
            new
            for finding in sorted(alike, key=lambda it: it.id != entry.id)
            if (new := _renamed(entry, finding)).id == finding.id
            if new.id == entry.id or new.id not in taken
        )
        entries.append(next(renamed, entry))
        taken.add(entries[-1].id)
    return changed(baseline, entries=tuple(entries))


def _renamed(entry: Entry, finding: Finding) -> Entry:
    example = entry.witness or {}
    listed = example.get("statements")
    today = {without_digests(it): it.partition(" ")[2] for it in finding.statements}
    names = {
        it.partition(" ")[2]: today[without_digests(it)]
        for it in map(str, listed if isinstance(listed, list) else ())
        if without_digests(it) in today
    }
    if not names or is_coarse(entry):
        return entry
    old = re.compile(f"({'|'.join(map(re.escape, names))})(?=$| after )")
    parts = sorted(names.get(part, part) for part in parts_of(entry) or ())
    id = old.sub(lambda match: names[match[0]], entry.id)
    return changed(entry, id=id, witness=example | {"parts": parts})


def entry_shows(report: ChaosReport, is_partial: bool, entry: Entry) -> bool | None:
    """A whole sweep that lacks the finding refutes it, and so does the entry's own trial."""
    if report.graphs:
        own = (it for it in report.graphs if unnamed(entry.id, graph_name(it.graph)))
        if (part := next(own, None)) is None:  # It was not swept, or is gone from the file.
            return None if is_partial or report.untested else False
        start = f"{graph_name(part.graph)}{SEPARATOR}"
        ids = {it.id.removeprefix(start): it for it in report.trials if it.id.startswith(start)}
        trials = tuple(changed(it, id=id) for id, it in ids.items())
        return entry_shows(changed(part, trials=trials), is_partial, entry)
    if report.left_out or not unnamed(entry.id, graph_name(report.graph)):
        return None
    verdicts = {check.id: check.verdict for check in report.clauses}
    if entry.id.startswith(f"{CHECK}/") and CHECK not in verdicts:  # No --from was given.
        return None
    is_unsure = report.inconclusive and verdicts.get(entry.id.partition("/")[0]) != "pass"
    is_cut_short = is_partial or report.inconclusive or len(report.trials) == 1
    was_played = not is_cut_short or any(trial_of(entry) in (t.id, t.alias) for t in report.trials)
    return False if was_played and not is_unsure and not report.untested else None


def excused_sweep(
    report: ChaosReport, baseline: Baseline, file: str, still_shows: StillShows, played: ChaosReport
) -> ChaosReport:
    """`played` is the report of a sweep that played the coarse entries' trials."""

    def shown(entry: Entry) -> list[str]:
        group = [it for it in played.findings if it.group == entry.id]
        own = [it for it in group if _is_in(entry, it, played)] if trial_of(entry) else group[:1]
        return [finding.id for finding in own]

    def shows(entry: Entry, finding: Finding) -> bool:
        return is_coarse(entry) and finding.id in shown(entry)

    def is_news(entry: Entry, finding: Finding) -> bool:
        """An entry for the engine's bug excuses none of the application's under the same id."""
        return entry.id == finding.id and bool(_bug_of(entry)) and not finding.bug

    def told(finding: Finding) -> Finding:
        entry = next((it for it in baseline.entries if is_news(it, finding)), None)
        only = entry and f" Its baseline entry covers only LangGraph's bug {_bug_of(entry)}."
        return changed(finding, summary=finding.summary + (only or ""))

    def covers(entry: Entry, finding: Finding) -> bool:
        if is_coarse(entry):
            return finding.id in (shown(entry) or [finding.id])
        return not uncovered(entry, finding) and not is_news(entry, finding)

    judged = excused(report, baseline, file, still_shows, shows, covers)
    assert judged.baseline
    advised = {entry.id for entry in baseline.entries if _is_advice(entry, played)}
    gone = judged.baseline.stale
    stale = tuple(it for it in gone if it.id not in advised)
    withdrawn = tuple(Withdrawn(id=it.id, why=_WORDS) for it in gone if it.id in advised)
    known = {it.id for it in judged.baseline.known}
    bugs = bugs_in(report.bugs, [it for it in report.findings if it.id in known])
    result = changed(judged.baseline, stale=stale, withdrawn=withdrawn, bugs=bugs)
    findings = tuple(map(told, judged.findings))
    return changed(judged, findings=findings, baseline=result).with_bugs(report.bugs)


def _is_advice(entry: Entry, played: ChaosReport) -> bool:
    check, _, subject = entry.id.partition("/")
    own = (it for it in played.advice if it.id == f"{ADVICE_FOR.get(check)}/{subject}")
    return is_coarse(entry) and any(_is_in(entry, advice, played) for advice in own)


def _is_in(entry: Entry, remark: Advice, played: ChaosReport) -> bool:
    """Whether the entry's trial showed it. If that turn of a loop was left out, another turn."""
    wanted = trial_of(entry)
    trials = {it.id for it in played.trials if wanted in (it.id, it.alias)} or {
        it.id for it in played.trials if _uncounted(it.alias or it.id) == _uncounted(wanted)
    }
    return not trials.isdisjoint(remark.trials)


def _uncounted(trial: str) -> str:
    return re.sub(r"#\d+", "", trial)
