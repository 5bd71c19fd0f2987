"""What differs between fault-free runs is no evidence of anything, and is masked."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..large import once_if_large
from ..values import GENERATED, ITEM, Path
from .changes import ABSENT, changes

MASKED = "<>"


@once_if_large
def scrubbed(value: Any, stable: frozenset[str]) -> Any:
    """Without the ids and times that a run made up."""
    if isinstance(value, dict):
        rows: dict[str, Any] = {}
        for key, part in value.items():
            name = scrubbed(key, stable)
            rows[f"{name}{len(rows)}" if name in rows else name] = scrubbed(part, stable)
        return rows
    if isinstance(value, list):
        return [scrubbed(item, stable) for item in value]
    if value is None or not GENERATED.search(text := str(value)):
        return value
    masked = GENERATED.sub(lambda match: match[0] if match[0] in stable else MASKED, text)
    return value if masked == text else masked


@dataclass(frozen=True, slots=True)
class Mask:
    paths: frozenset[Path] = frozenset()

    @classmethod
    def between(cls, first: Any, others: Iterable[Any]) -> "Mask":
        paths = set()
        for other in others:
            for change in changes(first, other):
                # If parts come and go, so may others that these runs did not show.
                is_reshaped = change.before is ABSENT or change.after is ABSENT
                paths.add(change.path[:-1] if is_reshaped and len(change.path) > 1 else change.path)
        return cls(frozenset(paths))

    def covers(self, path: Path) -> bool:
        return any(path[:length] in self.paths for length in range(1, len(path) + 1))

    def over(self, value: Any, path: Path = ()) -> Any:
        if path in self.paths:
            return MASKED
        if not any(masked[: len(path)] == path for masked in self.paths):
            return value
        if isinstance(value, dict):
            return {key: self.over(part, (*path, key)) for key, part in value.items()}
        if isinstance(value, list):
            return [self.over(item, (*path, ITEM)) for item in value]
        return value
