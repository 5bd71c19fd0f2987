"""A fresh folder for the guarded code's temporary files."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .scope import unguarded


class Scratch:
    def __init__(self, shared: str | None = None) -> None:
        """A `shared` folder is another process's, which also removes it."""
        with unguarded():
            self.path = shared or os.path.realpath(tempfile.mkdtemp(prefix="stepstorm-"))
        self.kept: set[str] = set()
        """What `clear` leaves: names that are random, and so cannot mislead a later run."""
        self.remove = weakref.finalize(self, _remove, self.path, None if shared else os.getpid())
        # tiktoken keeps its downloads among the temporary files, and could not fetch them again.
        self.downloads = os.path.realpath(os.path.join(tempfile.gettempdir(), "data-gym-cache"))

    @contextmanager
    def in_use(self) -> Iterator[None]:
        downloads = os.environ.get("DATA_GYM_CACHE_DIR", self.downloads)
        variables = {"TMPDIR": self.path, "DATA_GYM_CACHE_DIR": downloads}
        before = tempfile.tempdir, {name: os.environ.get(name) for name in variables}
        tempfile.tempdir = self.path
        os.environ.update(variables)
        try:
            yield
        finally:
            tempfile.tempdir = before[0]
            for name, value in before[1].items():
                os.environ.pop(name, None)
                os.environ.update({} if value is None else {name: value})

    def keep_all(self) -> None:
        self.kept.update(entry.path for entry in os.scandir(self.path))

    def clear(self) -> None:
        for entry in list(os.scandir(self.path)):
            if entry.path not in self.kept:
                with suppress(OSError):
                    (shutil.rmtree if entry.is_dir(follow_symlinks=False) else os.remove)(entry)


def _remove(path: str, owner: int | None) -> None:
    if os.getpid() == owner:
        with unguarded():
            shutil.rmtree(path, ignore_errors=True)
