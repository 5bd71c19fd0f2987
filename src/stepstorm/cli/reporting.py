"""The commands that read reports: `report` and `diff`."""

from collections.abc import Sequence
from pathlib import Path

from ..api.gating import bad_file_as_usage
from ..harness.conformance.shards import BadShards, whole_runs
from ..harness.documents import load_report, load_report_as
from ..harness.errors import UsageError
from ..harness.model.report import Report
from ..harness.report.diff import Outline, compare
from ..harness.report.diff_text import diff_lines
from .outputs import Outputs
from .terminal import Terminal


def report(files: Sequence[Path], outputs: Outputs) -> int:
    outputs.check(*files)
    with bad_file_as_usage():
        given = [load_report(file) for file in files]
    shards = [each for each in given if isinstance(each, Report) and each.shard]
    reports = [each for each in given if not (isinstance(each, Report) and each.shard)]
    try:
        reports += whole_runs(shards)
    except BadShards as error:
        raise UsageError(str(error)) from None
    if outputs.json and len(reports) > 1:
        raise UsageError(
            f"--json holds one run, and these files hold {len(reports)}. "
            "Leave it out, or give only the shards of one run."
        )
    return outputs.deliver(*reports)


def diff(old_file: Path, new_file: Path) -> int:
    with bad_file_as_usage():
        old, new = (load_report_as(Outline, file) for file in (old_file, new_file))
    if old.command != new.command:
        raise UsageError(
            f"{old_file} is a report of `{old.command}`, and {new_file} of `{new.command}`. "
            "Give two reports of one command."
        )
    for file, outline in ((old_file, old), (new_file, new)):
        if outline.shard:
            raise UsageError(
                f"{file} is one shard of a run. Merge them first with `stepstorm report --json`."
            )
    difference, terminal = compare(old, new), Terminal()
    terminal.show(diff_lines(difference, terminal.text_width))
    return difference.exit_code
