"""Standard output and standard error, for whatever else in the process prints."""

import inspect
import sys
import traceback
from collections.abc import Iterable
from typing import Any, TextIO, cast

from .secrets import SECRETS


def redact_standard_streams() -> None:
    """For the rest of the process, since exit hooks print too."""
    sys.stdout, sys.stderr = (
        stream and cast(TextIO, RedactedStream(stream)) for stream in (sys.stdout, sys.stderr)
    )


class RedactedStream:
    def __init__(self, stream: TextIO) -> None:
        self.underlying = stream

    def write(self, text: str) -> int:
        if text.strip():
            # The code that prints may be a module that is not yet through its import.
            SECRETS.learn_frames(traceback.walk_stack(inspect.currentframe()))
        self.underlying.write(SECRETS.data(text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.underlying, name)
