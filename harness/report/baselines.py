"""Read, apply, update and write a baseline, for the report of any command."""

import json
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from ..chaos.report import ChaosReport
from ..conformance.plan import RegressionCase
from ..lint.report import LintReport
from ..model.baseline import BASELINE_FORMAT, Baseline, BaselineResult, Command, Entry, Known
from ..model.replay import brief
from ..model.report import Report
from ..model.scenario import Scenario
from ..reducers.report import ReducersReport
from .entries import Entries
from .files import MAX_REPLAY_BYTES, BadFile, first_problem, read_json, refuse_newer_format

R = TypeVar("R", Report, ReducersReport, LintReport, ChaosReport)

StillShows = Callable[[Entry], bool | None]
"""Asked about an entry that the run did not report. None if there is no telling."""

WitnessShows = Callable[[Entry, Any], bool]
"""Does the entry's witness show this finding? Asked if the entry names the finding's `group`."""

_REMEDY = "Mend it, or delete it and make a new one with --update-baseline."


def load_baseline(path: Path, command: Command) -> Baseline:
    try:
        document = read_json(path, _REMEDY)
    except BadFile:
        _refuse_conflict(path)
        raise
    refuse_newer_format(path, document, BASELINE_FORMAT)
    if not isinstance(document, dict) or "entries" not in document:
        raise BadFile(f"{path} is JSON but no baseline. Give --baseline another path.")
    try:
        baseline = Baseline.model_validate(document)
    except ValidationError as error:
        problem = first_problem(error)
        raise BadFile(f"{path} is not a valid baseline ({problem}). {_REMEDY}") from None
    if baseline.command != command:
        raise BadFile(
            f"{path} is a baseline for `{baseline.command}`. Give `{command}` a file of its own."
        )
    ids = [entry.id for entry in baseline.entries]
    if len(set(ids)) < len(ids):
        twice = next(a for a, b in zip(sorted(ids), sorted(ids)[1:], strict=False) if a == b)
        raise BadFile(f"{path} has two entries for {twice}. Delete one.")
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


def leads_of(baseline: Baseline, path: Path) -> list[RegressionCase]:
    """The witnesses of a baseline for `run`."""
    regressions = []
    for entry in baseline.entries:
        try:
            scenario = Scenario.model_validate(entry.witness)
        except ValidationError as error:
            raise BadFile(
                f"in {path}, the witness of {entry.id} is not a valid scenario "
                f"({first_problem(error)}). Mend the entry, or delete it."
            ) from None
        check, _, kind = entry.id.partition("/")
        regressions.append(RegressionCase(check, kind, scenario, entry))
    return regressions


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
    witness_shows: WitnessShows | None = None,
    covers: WitnessShows | None = None,
) -> R:
    """The report with its known findings set aside. `run` does this by itself, before shrinking.

    `covers` is asked about an entry and the finding with the same id.
    """
    entries = Entries()
    groups: dict[str | None, list[Any]] = defaultdict(list)
    found: dict[str, Any] = {finding.id: finding for finding in report.findings}
    for finding in found.values():
        groups[_group_of(finding)].append(finding)
    own = {
        entry.id: found.pop(entry.id)
        for entry in baseline.entries
        if entry.id in found and (covers is None or covers(entry, found[entry.id]))
    }
    for entry in baseline.entries:
        shown = [own[entry.id]] if entry.id in own else []
        shown += (f for f in groups[entry.id] if witness_shows and witness_shows(entry, f))
        for finding in shown:
            if finding.id == entry.id or found.pop(finding.id, None):
                entries.known.append(_known(finding, entry.reason))
        if not shown:
            check, summary = entry.id.partition("/")[0], "only the entry's own witness showed it"
            entries.add(entry, None if entry.id in found else still_shows(entry), check, summary)
    result = entries.result(file)
    return report.model_copy(update={"findings": tuple(found.values()), "baseline": result})


def _group_of(finding: Any) -> str | None:
    group: str | None = getattr(finding, "group", None)
    return None if group == finding.id else group


def _known(finding: Any, reason: str) -> Known:
    fields = {name: getattr(finding, name) for name in ("id", "check", "summary")}
    return Known(**fields, reason=reason, group=_group_of(finding))


def accepted(
    report: R, baseline: Baseline, witness_of: Callable[[Any], dict[str, Any] | None]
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
    narrowed: dict[str, Entry] = {
        it.id: old[it.group] for it in known if it.group and it.id not in old
    }
    entries |= {name: entry.model_copy(update={"id": name}) for name, entry in narrowed.items()}
    for finding in report.findings:
        reason = old[finding.id].reason if finding.id in old else finding.summary
        entries[finding.id] = Entry(id=finding.id, reason=reason, witness=witness_of(finding))
        known.append(_known(finding, reason))
    added = (*narrowed, *(finding.id for finding in report.findings))
    result = BaselineResult(
        file=judged.file,
        known=tuple(sorted(known, key=lambda entry: entry.id)),
        unchecked=tuple(name for name in judged.unchecked if name not in added),
        added=added,
        dropped=tuple(name for name in old if name not in entries),
    )
    engine = f"{report.target.name} {report.target.version}"
    return (
        report.model_copy(update={"findings": (), "baseline": result}),
        Baseline(command=baseline.command, made_on=engine, entries=tuple(entries.values())),
    )


def scenario_of(finding: Any) -> dict[str, Any]:
    return brief(finding.scenario)
