"""Standard output and standard error, for whatever else in the process prints."""

import sys
import traceback
from collections.abc import Callable, Iterable
from typing import Any, TextIO, cast

from .secrets import SECRETS


def redact_standard_streams() -> None:
    """For the rest of the process, since exit hooks print too."""
    sys.stdout = cast(TextIO, _Redacted(sys.stdout, SECRETS.text))
    sys.stderr = cast(TextIO, _Redacted(sys.stderr, SECRETS.data))


class _Redacted:
    def __init__(self, stream: TextIO, hide: Callable[[str], str]) -> None:
        self._stream = stream
        self._hide = hide

    def write(self, text: str) -> int:
        if text.strip():
            # The code that prints may be a module that is not yet through its import.
            SECRETS.learn_frames(traceback.walk_stack(None))
        self._stream.write(self._hide(text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
