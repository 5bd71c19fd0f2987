"""Where a command's result goes: the terminal, the files that were asked for, and the baseline."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..api.gating import Gate, open_gate
from ..api.reports import lines_of, outlines
from ..api.writing import check_findings_folder, check_writable, write
from ..harness.errors import UsageError
from ..harness.model.baseline import Command
from ..harness.model.replay import TargetId
from ..harness.redaction import SECRETS
from ..harness.report.files import is_stream, json_text
from ..harness.report.formats import text_of
from ..harness.report.records import Report
from .interruption import INTERRUPTION
from .terminal import Terminal, complain


@dataclass(frozen=True, slots=True)
class Outputs:
    files: Mapping[str, Path]
    """By format."""
    gate: Gate | None = None
    brief: bool = False
    """The terminal gets one screen."""

    def with_baseline(self, command: Command, given: Path | None, update: bool) -> "Outputs":
        gate = open_gate(command, given, update)
        return replace(
            self, gate=gate and replace(gate, settle=INTERRUPTION.settled, warn=complain)
        )

    def check(self, *inputs: str | Path) -> None:
        """Find out before a long run. No report may overwrite an input, or another report."""
        inputs += (self.gate.path,) if self.gate else ()
        taken = {os.path.realpath(path): f"the input {path}" for path in inputs}
        for name, path in self.files.items():
            remedy = f"Give --{name} another path."
            check_writable(path, remedy)
            if is_stream(path):
                continue
            if other := taken.get(os.path.realpath(path)):
                raise UsageError(f"the report would overwrite {other}. {remedy}")
            taken[os.path.realpath(path)] = f"the file of --{name}"

    def begin_work(self, model: type[Report], target: str = "unknown", **keys: Any) -> None:
        """From here on a signal stops the command, which then delivers at least an empty report."""
        check_findings_folder()
        empty = model(scenarios=0, target=TargetId(name=target, version=""), **keys)
        INTERRUPTION.begin(lambda: self.deliver(empty))

    def deliver(self, *reports: Report) -> int:
        """Returns the worst exit code. The text is shown even if a file cannot be written."""
        reports = tuple(SECRETS.document(INTERRUPTION.settled(report)) for report in reports)
        terminal = Terminal()
        try:
            for name, path in self.files.items():
                if name == "json":  # It comes first, so that a slip in wording cannot cost it.
                    text = json_text(reports[0].model_dump(mode="json"))
                else:
                    text = text_of(name, outlines(reports), path)
                write(path, text, f"Give --{name} another path.")
        finally:
            for position, report in enumerate(reports):
                terminal.show([""] if position else [])
                terminal.show(lines_of(report, terminal.text_width, brief=self.brief))
        return max(report.exit_code for report in reports)
