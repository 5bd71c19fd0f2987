"""Output that holds no secret, and survives any encoding and a closed pipe."""

import os
import sys
from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from ..harness.redaction import SECRETS, RedactedStream
from ..harness.report.words import TEXT_WIDTH, line


class Terminal(Console):
    def __init__(self, *, stderr: bool = False) -> None:
        stream = sys.stderr if stderr else sys.stdout
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
        # That stream would take stepstorm's own words for the application's.
        file = stream.underlying if isinstance(stream, RedactedStream) else None
        super().__init__(file=file, stderr=stderr, markup=False, emoji=False, highlight=False)

    @property
    def text_width(self) -> int:
        return min(self.width, TEXT_WIDTH) if self.is_terminal else TEXT_WIDTH

    def show(self, lines: Iterable[Text | str]) -> None:
        """Long lines stay whole, so that a command can be copied."""
        for each in lines:
            plain = each if isinstance(each, str) else each.plain
            safe = SECRETS.text(plain)
            self.print(each if safe == plain else safe, soft_wrap=True)

    def on_broken_pipe(self) -> None:
        # The reader has left, but the files and the exit code are still owed.
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


def complain(message: str, *evidence: str) -> None:
    rows = (line(f"  {row}") for row in evidence)
    Terminal(stderr=True).show([line(("stepstorm: ", "bold red"), message), *rows])
