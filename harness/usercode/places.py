"""Which code is the user's, and how to point at a line of it."""

import os
import sys
import sysconfig
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_HARNESS = Path(__file__).parents[1]
_NOT_USERS = {
    spelling
    for folder in (_HARNESS, _HARNESS.with_name("engine"), Path(sysconfig.get_path("stdlib")))
    for spelling in (folder, folder.resolve())
}


@dataclass(frozen=True, slots=True, order=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{shortest(self.file)}:{self.line}"


def shortest(path: str) -> str:
    """Relative if it is inside the current folder."""
    return path.removeprefix(os.path.join(os.getcwd(), ""))


@cache
@cache  # Each sweep asks about every loaded module.
def is_library(file: str) -> bool:
    """Whether it is Python's, stepstorm's, or that of an installed package."""
    return file.startswith("<frozen") or _is_among_libraries(Path(file).parent)


@cache
def _is_among_libraries(folder: Path) -> bool:
    if folder in _NOT_USERS or _holds_libraries(folder):
        return True
    return folder != folder.parent and _is_among_libraries(folder.parent)


def _holds_libraries(folder: Path) -> bool:
    if folder.name in ("site-packages", "dist-packages"):
        return True
    # As `pip install --target` leaves it. The current folder is the user's, whatever it holds.
    is_searched = folder != Path.cwd() and any(folder == Path(p).resolve() for p in sys.path)
    return is_searched and any(folder.glob("*.dist-info"))
