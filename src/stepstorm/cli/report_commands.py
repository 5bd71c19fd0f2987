"""The commands that read reports: `report` and `diff`."""

from collections.abc import Sequence
from pathlib import Path

from ..api import reports
from ..harness.errors import UsageError
from ..harness.report.diff import diff_lines
from .outputs import Outputs
from .terminal import Terminal


def report(files: Sequence[Path], outputs: Outputs) -> int:
    outputs.check(*files)
    whole = reports.load_whole_runs(files)
    if "json" in outputs.files and len(whole) > 1:
        raise UsageError(
            f"--json holds one run, and these files hold {len(whole)}. "
            "Leave it out, or give only the shards of one run."
        )
    return outputs.deliver(*whole)


def diff(old_file: Path, new_file: Path) -> int:
    difference, terminal = reports.diff(old_file, new_file), Terminal()
    terminal.show(diff_lines(difference, terminal.text_width))
    return difference.exit_code
