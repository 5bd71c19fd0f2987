"""Where a command's result goes: the terminal, and the files that were asked for."""

import os
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..harness.errors import UsageError
from ..harness.redaction import SECRETS
from .interruption import INTERRUPTION
from .terminal import Terminal

if TYPE_CHECKING:
    from ..harness.documents import AnyReport


@dataclass(frozen=True, slots=True)
class Outputs:
    json: Path | None = None
    junit: Path | None = None
    html: Path | None = None
    markdown: Path | None = None

    @property
    def files(self) -> dict[str, Path]:
        return {name: path for name in self.__slots__ if (path := getattr(self, name))}

    def check(self, *inputs: str | Path | None) -> None:
        """Find out before a long run. No report may overwrite an input, or another report."""
        from ..harness.report.files import is_stream

        taken = {os.path.realpath(path): f"the input {path}" for path in inputs if path}
        for name, path in self.files.items():
            remedy = f"Give --{name} another path."
            check_writable(path, remedy)
            if is_stream(path):
                continue
            if other := taken.get(os.path.realpath(path)):
                raise UsageError(f"the report would overwrite {other}. {remedy}")
            taken[os.path.realpath(path)] = f"the file of --{name}"

    def deliver(self, *reports: "AnyReport") -> int:
        """Returns the worst exit code. The text is shown even if a file cannot be written."""
        reports = tuple(map(INTERRUPTION.settled, reports))
        from ..harness.documents import lines_of

        terminal, reports = Terminal(), tuple(map(SECRETS.document, reports))
        try:
            for name, path in self.files.items():
                write(path, _rendered(name, reports, path), f"Give --{name} another path.")
        finally:
            for position, report in enumerate(reports):
                terminal.show([""] if position else [])
                terminal.show(lines_of(report, terminal.text_width))
        return max(report.exit_code for report in reports)


def _rendered(name: str, reports: Sequence["AnyReport"], path: Path) -> str:
    if name == "json":
        from ..harness.report.files import json_text

        return json_text(reports[0].model_dump(mode="json"))
    from ..harness.report.files import is_step_summary
    from ..harness.report.html import html
    from ..harness.report.junit import junit
    from ..harness.report.markdown import markdown

    if name == "markdown":
        is_shared = is_step_summary(path) and path.is_file()
        return markdown(reports, after=path.stat().st_size if is_shared else 0)
    return junit(reports) if name == "junit" else html(reports)


def check_findings_folder(folder: Path) -> None:
    check_writable(folder / "findings" / "*.json", "Run from a folder that you can write.")


def write(path: Path, text: str, remedy: str) -> None:
    from ..harness.report.files import write_text

    try:
        write_text(path, text)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}. {remedy}") from None


def check_writable(path: Path, remedy: str) -> None:
    """Leaves nothing behind."""
    try:
        obstacle = _obstacle(path)
    except OSError as error:
        obstacle = error.strerror
    if obstacle:
        raise UsageError(f"cannot write {path}: {obstacle}. {remedy}")


def _obstacle(path: Path) -> str | None:
    from ..harness.report.files import is_stream

    # From Python 3.14 on, the questions below take any error, such as too long a name, for a no.
    with suppress(FileNotFoundError, NotADirectoryError):
        path.stat()
    if path.is_dir():
        return "it is a folder"
    if path.exists() and not os.access(path, os.W_OK):
        return "it is read-only"
    if path.exists() and is_stream(path):
        return None
    folder = next(parent for parent in path.resolve().parents if parent.exists())
    if not folder.is_dir():
        return f"{folder} is not a folder"
    tempfile.TemporaryFile(dir=folder).close()
    return None
