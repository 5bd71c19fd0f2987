"""The reports and replay files of all the commands: which model reads one, and who words it."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rich.text import Text

from ..harness.chaos.report import ChaosReplay, ChaosReport
from ..harness.chaos.text import chaos_outline
from ..harness.conformance.rematching import rematched
from ..harness.conformance.report import RunReport
from ..harness.conformance.shards import whole_runs
from ..harness.conformance.text.report import run_outline
from ..harness.errors import UsageError
from ..harness.lint.report import LintReport
from ..harness.lint.text import lint_outline
from ..harness.model.record import Record
from ..harness.model.replay import Replay
from ..harness.reducers.report import ReducerReplay, ReducersReport
from ..harness.reducers.text import reducers_outline
from ..harness.report.bare import BareReport, bare_outline
from ..harness.report.diff import Diff
from ..harness.report.files import BadFile, read_json, validated
from ..harness.report.outline import Outline, distinct
from ..harness.report.records import Report
from ..harness.report.terminal import report_lines
from ..harness.report.words import TEXT_WIDTH

OUTLINES: dict[type[Report], Callable[[Any], Outline]] = {
    RunReport: run_outline,
    ChaosReport: chaos_outline,
    ReducersReport: reducers_outline,
    LintReport: lint_outline,
    BareReport: bare_outline,
}
REPLAYS: dict[str, type[Record]] = {"run": Replay, "chaos": ChaosReplay, "reducers": ReducerReplay}

MAX_REPORT_BYTES = 64 * 2**20
_REMEDY = "Give a file that --json wrote."


def outlines(reports: Sequence[Report]) -> list[Outline]:
    if not reports:
        raise ValueError("there is no report to publish")
    return distinct([OUTLINES[type(report)](report) for report in reports])


def lines_of(report: Report, width: int = TEXT_WIDTH, *, brief: bool = False) -> Iterator[Text]:
    return report_lines(outlines([report])[0], width, brief=brief)


def load_report(path: Path) -> Report:
    document = _report_in(path)
    try:
        return validated(path, document, _model_of(document), "report", _REMEDY)
    except BadFile as bad:
        if not bad.lacks_keys or document.get("shard"):  # Shards can be merged only whole.
            raise
    return _bare(path, document)


def load_whole_runs(files: Sequence[Path]) -> list[Report]:
    """The reports in the files, with the shards of each run merged into one."""
    given = [load_report(file) for file in files]
    shards = [each for each in given if isinstance(each, RunReport) and each.shard]
    others = [each for each in given if not (isinstance(each, RunReport) and each.shard)]
    return [*others, *whole_runs(shards)]


def diff(old_file: Path, new_file: Path) -> Diff:
    old, new = (_bare(file, _report_in(file)) for file in (old_file, new_file))
    if old.command != new.command:
        raise UsageError(
            f"{old_file} is a report of `{old.command}`, and {new_file} of `{new.command}`. "
            "Give two reports of one command."
        )
    for file, report in ((old_file, old), (new_file, new)):
        if report.shard:
            raise UsageError(
                f"{file} is one shard of a run. Merge them first with `stepstorm report --json`."
            )
    if old.tells_bugs_apart != new.tells_bugs_apart:
        old, new = (it if it.tells_bugs_apart else _rematched(it) for it in (old, new))
    return Diff(old, new)


def _rematched(report: BareReport) -> BareReport:
    from ..properties.bugs.catalogue import catalogue_for  # Every command imports this module.

    target = report.target
    return rematched(
        report, catalogue_for(target.name, report.profile or "", version=target.version)
    )


def _report_in(path: Path) -> dict[str, Any]:
    document = read_json(path, _REMEDY, MAX_REPORT_BYTES)
    if not isinstance(document, dict) or not {"command", "findings"} <= document.keys():
        raise BadFile(f"{path} is JSON but no report. {_REMEDY}")
    return document


def _bare(path: Path, document: dict[str, Any]) -> BareReport:
    return validated(path, document, BareReport, "report", _REMEDY, strict=False)


def _model_of(document: dict[str, Any]) -> type[Report]:
    """The `command` of a replay does not tell whose it is."""
    if "reducers" in document:
        return ReducersReport
    if "trials" in document:
        return ChaosReport
    return LintReport if document["command"] == "lint" else RunReport
