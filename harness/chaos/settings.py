"""Everything that a sweep is told."""

import sys
from collections.abc import Callable, Mapping
from enum import Enum
from os import PathLike, fspath
from typing import Any, Literal

from pydantic import TypeAdapter, field_validator

from ..model.record import Record
from .wire.patterns import is_pattern

Hook = str | Callable[..., Any]
"""A function, or its SPEC. Some settings take a URL too."""

SEPARATOR = "::"
"""Between a graph's name and a fault's id, where a project has several graphs."""


class Absent(Enum):
    INPUT = "made up"


ABSENT = Absent.INPUT
"""In place of an input. `None` is one."""


class Settings(Record):
    graph: Any
    """A SPEC, a builder, a compiled graph, or a function that makes either."""
    input: Any = ABSENT
    made_up: Any = None
    """No option: it holds what is made up where the user has given nothing."""
    later_inputs: tuple[Any, ...] = ()
    """Each is one more turn of the thread."""
    old_graph: Any = None
    """The graph that ran before a deployment, in any form that `graph` takes."""
    allow_hosts: tuple[str, ...] = ()
    allow_writes: tuple[str, ...] = ()
    allow_programs: tuple[str, ...] = ()
    reset: Hook | None = None
    resume: tuple[Any, ...] = ()
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    stubs: Hook | Mapping[str, Any] | None = None
    cassette: str | None = None
    effects: tuple[Any, ...] = ()
    """Functions and LangChain tools, or their SPECs."""
    ledger: Hook | None = None
    invariants: tuple[Hook, ...] = ()
    context: Any = None
    config: Mapping[str, Any] = {}
    durability: Literal["sync", "async", "exit"] | None = None
    process: bool = False
    checkpointer: Hook | None = None
    all_points: bool = False
    keep_modules: bool = False
    seed: int = 0

    @field_validator("graph", "old_graph", "stubs", "cassette", mode="before")
    @classmethod
    def _path_as_text(cls, value: object) -> object:
        return fspath(value) if isinstance(value, PathLike) else value

    @field_validator(
        "allow_hosts", "resume", "reads", "writes", "effects", "invariants", mode="before"
    )
    @classmethod
    def _one_or_several(cls, value: object) -> object:
        return value if isinstance(value, list | tuple | set) else (value,)

    @field_validator("allow_writes", "allow_programs", mode="plain")
    @classmethod
    def _paths_as_text(cls, value: Any) -> tuple[str, ...]:
        given = value if isinstance(value, list | tuple | set) else (value,)
        if not all(isinstance(path, str | PathLike) for path in given):
            raise ValueError("give a path or a name, or a list of them")
        return tuple(map(fspath, given))

    @field_validator("later_inputs", mode="before")
    @classmethod
    def _a_list(cls, value: object) -> object:
        if not isinstance(value, list | tuple):
            raise ValueError("give a list, with one input for each further turn")
        return value

    @field_validator("reads", "writes")
    @classmethod
    def _patterns(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for pattern in patterns:
            if not is_pattern(pattern):
                raise ValueError("write each as 'METHOD /path', in quotes")
        return patterns

    def portable(self) -> tuple[dict[str, Any], list[str]]:
        """The settings as JSON for another process, and the names of those that cannot be."""
        saved, unsaved = {}, []
        for name, value in self:
            if name == "made_up" or value is ABSENT:
                continue
            if name in ("graph", "input") or value != Settings.model_fields[name].default:
                try:
                    saved[name] = _portable(name, value)
                except ValueError:
                    unsaved.append(name)
        return saved, unsaved


_JSON: TypeAdapter[Any] = TypeAdapter(Any)


def _portable(name: str, value: Any) -> Any:
    if name in ("effects", "invariants"):
        return [spec_of(hook) for hook in value]
    if name in ("graph", "old_graph") or callable(value):
        return spec_of(value)
    return _JSON.dump_python(value, mode="json")


def spec_of(value: object) -> str:
    if isinstance(value, str):
        return value
    # `@tool` puts the tool under the name of its function.
    named = getattr(value, "func", None) or getattr(value, "coroutine", None) or value
    module = sys.modules.get(getattr(named, "__module__", ""))
    names = (name for name, it in getattr(module, "__dict__", {}).items() if it is value)
    name = getattr(value, "__qualname__", None) or next(names, "")
    if module is None or module.__name__ == "__main__" or getattr(module, name, None) is not value:
        raise ValueError(f"{value!r} cannot be imported by name")
    return f"{module.__name__}:{name}"
