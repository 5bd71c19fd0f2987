"""What one measurement is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mutmut.runners.harness import TestRunner

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True, kw_only=True)
class Measurement:
    name: str
    files: tuple[str, ...]
    """Globs for the files to mutate, from the repository's root."""
    left_out: tuple[str, ...] = ()
    """Globs for the ends of paths."""
    tests: Callable[[], TestRunner]
    """Called once the mutated copy is the one to import. Nothing may import stepstorm sooner."""

    def sources(self):
        found = (path for pattern in self.files for path in ROOT.glob(pattern))
        kept = (path for path in found if not any(map(path.match, self.left_out)))
        return sorted(path.relative_to(ROOT) for path in kept)
