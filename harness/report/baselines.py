"""Read, apply, update and write a baseline, for the report of any command."""

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from ..model.baseline import Baseline, BaselineResult, Command, Entry, Known, Stale, Withdrawn
from ..model.bug import worst_first
from ..model.record import changed
from .files import MAX_REPLAY_BYTES, BadFile, read_json, validated
from .records import Finding, Report, group_of
from .words import some_of

R = TypeVar("R", bound=Report)

StillShows = Callable[[Entry], bool | None]
"""Asked about an entry that the run did not report. None if there is no telling."""

ExampleShows = Callable[[Entry, Any], bool]
"""Does the entry's example show this finding? Asked if the entry names the finding's `group`."""

Outcome = Known | Stale | Withdrawn | str
"""What became of an entry. Its id alone says that it went unchecked."""

_MAX_NAMED = 5
_REMEDY = "Mend it, or delete it and make a new one with --update-baseline."


def outcome_of(entry: Entry, shows: bool | None, summary: str = "") -> Outcome:
    """`shows` is None if there is no telling. The summary is of a finding that shows."""
    if shows:
        check = entry.id.partition("/")[0]
        return Known(id=entry.id, check=check, summary=summary, reason=entry.reason)
    return entry.id if shows is None else Stale(id=entry.id, reason=entry.reason)


def result_of(file: str, outcomes: Sequence[Outcome]) -> BaselineResult:
    return BaselineResult(
        file=file,
        known=tuple(it for it in outcomes if isinstance(it, Known)),
        stale=tuple(it for it in outcomes if isinstance(it, Stale)),
        withdrawn=tuple(it for it in outcomes if isinstance(it, Withdrawn)),
        unchecked=tuple(it for it in outcomes if isinstance(it, str)),
    )


def load_baseline(path: Path, command: Command) -> Baseline:
    try:
        document = read_json(path, _REMEDY)
    except BadFile:
        _refuse_conflict(path)
        raise
    if not isinstance(document, dict) or "entries" not in document:
        raise BadFile(f"{path} is JSON but no baseline. Give --baseline another path.")
    baseline = validated(path, document, Baseline, "baseline", _REMEDY)
    if baseline.command != command:
        raise BadFile(
            f"{path} is a baseline for `{baseline.command}`. Give `{command}` a file of its own."
        )
    for name, count in Counter(entry.id for entry in baseline.entries).items():
        if count > 1:
            raise BadFile(f"{path} has two entries for {name}. Delete one.")
    return baseline


def _refuse_conflict(path: Path) -> None:
    """The usual remedy, a new file, would lose every reason that people wrote."""
    with suppress(OSError):
        data = path.read_bytes() if 0 < path.stat().st_size <= MAX_REPLAY_BYTES else b""
        if marker := re.search(rb"^(<{7}|={7}|>{7})", data, re.MULTILINE):
            row = data.count(b"\n", 0, marker.start()) + 1
            raise BadFile(
                f"{path} has a merge conflict at line {row}. Keep the entries of both sides, "
                "each id once, and then run with --update-baseline."
            )


def baseline_text(baseline: Baseline) -> str:
    """Sorted, with a line for each field of an entry, so that a change makes a short diff."""

    def fields(values: dict[str, Any], indent: str) -> str:
        return ",\n".join(
            f'{indent}"{key}": {json.dumps(value, ensure_ascii=False)}'
            for key, value in values.items()
            if value is not None
        )

    entries = (entry.model_dump() for entry in sorted(baseline.entries, key=lambda e: e.id))
    body = ",".join(f"\n    {{\n{fields(entry, ' ' * 6)}\n    }}" for entry in entries)
    head = fields(baseline.model_dump(exclude={"entries"}), "  ")
    return f'{{\n{head},\n  "entries": [{body}\n  ]\n}}\n'


def excused(
    report: R,
    baseline: Baseline,
    file: str,
    still_shows: StillShows,
    example_shows: ExampleShows | None = None,
    covers: ExampleShows | None = None,
) -> R:
    """The report with its known findings set aside. `run` does this by itself, before shrinking.

    `covers` is asked about an entry and the finding with the same id.
    """
    outcomes: list[Outcome] = []
    found: dict[str, Any] = {finding.entry_id: finding for finding in report.findings}
    every = list(found.values())
    own = {
        entry.id: found.pop(entry.id)
        for entry in baseline.entries
        if entry.id in found and (covers is None or covers(entry, found[entry.id]))
    }
    for entry in baseline.entries:
        shown = [own[entry.id]] if entry.id in own else []
        group = (it for it in every if _group_of(it) == entry.id)
        shown += (it for it in group if example_shows and example_shows(entry, it))
        for finding in shown:
            if finding.entry_id == entry.id or found.pop(finding.entry_id, None):
                outcomes.append(finding.as_known(entry.reason))
        if not shown:
            shows = None if entry.id in found else still_shows(entry)
            outcomes.append(outcome_of(entry, shows, "only the entry's own example showed it"))
    by_id = {entry.id: entry for entry in baseline.entries}
    left = tuple(_with_spread_told(it, by_id.get(it.id)) for it in found.values())
    return changed(report, findings=left, baseline=result_of(file, outcomes))


def _group_of(finding: Finding) -> str | None:
    return None if group_of(finding) == finding.entry_id else group_of(finding)


def accepted(
    report: R, baseline: Baseline, example_of: Callable[[Any], dict[str, Any] | None]
) -> tuple[R, Baseline]:
    """The baseline with the report's findings in it and its stale entries out, and that report."""
    judged: BaselineResult | None = report.baseline
    assert judged is not None
    old = {entry.id: entry for entry in baseline.entries}
    known: list[Known] = list(judged.known)
    # An entry for a group gives way to one for each bug that it excused.
    kept = {it.id for it in known} | set(judged.unchecked)
    replaced = {it.group for it in known} - kept
    gone = replaced | {it.id for it in judged.stale} | {it.id for it in judged.withdrawn}
    entries = {name: entry for name, entry in old.items() if name not in gone}
    narrowed = {it.id: old[it.group] for it in known if it.group and it.id not in old}
    entries |= {name: changed(entry, id=name) for name, entry in narrowed.items()}
    for finding in report.to_accept:
        name = finding.entry_id
        reason = old[name].reason if name in old else _reason(report, finding)
        entries[name] = Entry(id=name, reason=reason, witness=example_of(finding))
    for finding in report.findings:
        entry = entries.get(finding.entry_id)
        known.append(finding.as_known(entry.reason if entry else _reason(report, finding)))
    added = (*narrowed, *(finding.entry_id for finding in report.to_accept))
    result = BaselineResult(
        file=judged.file,
        known=tuple(sorted(known, key=lambda entry: entry.id)),
        bugs=worst_first((*judged.bugs, *report.failing_bugs)),
        unchecked=tuple(name for name in judged.unchecked if name not in added),
        added=added,
        dropped=tuple(name for name in old if name not in entries),
    )
    updated = changed(baseline, made_on=report.target.title, entries=tuple(entries.values()))
    failing = {"bugs": ()} if report.failing_bugs else {}
    return changed(report, findings=(), baseline=result, **failing), updated


def _reason(report: Report, finding: Finding) -> str:
    titles = (bug.title for bug in report.failing_bugs if finding.id in bug.findings)
    return next(titles, finding.summary)


def parts_of(entry: Entry | None) -> set[str] | None:
    """An entry may list what its finding reached, so that it does not cover it once it spreads."""
    parts = (entry.witness or {}).get("parts") if entry else None
    return set(map(str, parts)) if isinstance(parts, list) else None


def uncovered(entry: Entry | None, finding: Any) -> list[str]:
    listed = parts_of(entry)
    return [] if listed is None else sorted(set(finding.parts) - listed)


def _with_spread_told(finding: Finding, entry: Entry | None) -> Finding:
    """A finding that has an entry says why it fails all the same."""
    if not (new := hasattr(finding, "parts") and uncovered(entry, finding)):
        return finding
    told = f"{finding.summary} Its baseline entry does not cover {some_of(new, _MAX_NAMED)}."
    return changed(finding, summary=told)
