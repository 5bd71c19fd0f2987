"""A scenario as a tree of records and tuples: walk it, change one place, measure it."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from pydantic import ValidationError

from ..model.graph import Node
from ..model.record import R, Record, changed, set_fields
from ..model.replay import fingerprint
from ..model.scenario import Scenario

T = TypeVar("T")

Path = tuple[str | int, ...]
Size = tuple[int, int, float, int, str]


def walk(value: object, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Everything that is set, each thing before its parts."""
    yield path, value
    if isinstance(value, Record):
        for name, part in set_fields(value):
            yield from walk(part, (*path, name))
    elif isinstance(value, tuple):
        for index, part in enumerate(value):
            yield from walk(part, (*path, index))


def find(root: Record, kind: type[R]) -> Iterator[tuple[Path, R]]:
    return ((path, value) for path, value in walk(root) if isinstance(value, kind))


def replaced(root: T, path: Path, new: Any) -> T:
    """A copy with `new` at `path`. Nothing is validated."""
    result: Any = new
    if path and isinstance(root, tuple) and isinstance(index := path[0], int):
        result = (*root[:index], replaced(root[index], path[1:], new), *root[index + 1 :])
    elif path and isinstance(root, Record) and isinstance(name := path[0], str):
        result = changed(root, **{name: replaced(getattr(root, name), path[1:], new)})
    return result  # type: ignore[no-any-return]


def rewritten(record: R, rewrite: Callable[[Record, str, Any], Any]) -> R:
    """A copy in which `rewrite(record, name, value)` has had its say on every field that is set."""

    def within(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(within, value))
        return rewritten(value, rewrite) if isinstance(value, Record) else value

    return changed(record, **{n: rewrite(record, n, within(v)) for n, v in set_fields(record)})


def validated(scenario: Scenario) -> Scenario | None:
    try:
        return Scenario.model_validate(scenario.model_dump(exclude_defaults=True, warnings=False))
    except ValidationError:
        return None


def size_of(scenario: Scenario) -> Size:
    """Smaller is simpler: by nodes, then by how much is set, by numbers, and by text."""
    parts = [value for _, value in walk(scenario) if not isinstance(value, tuple)]
    nodes = sum(isinstance(part, Node) for part in parts)
    magnitude = sum(abs(part) for part in parts if isinstance(part, int | float))
    text = fingerprint(scenario)
    return nodes, len(parts), magnitude, len(text), text
