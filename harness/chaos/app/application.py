"""The user's application, which can be started again as a new process would start it."""

import copy
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from ...usercode.specs import BadSpec, load_module, load_spec, split_spec
from ..settings import Settings
from .engines import engine_of
from .graphs import compiled_graph
from .places import UsersCode


class Application:
    """A SPEC's modules are imported anew for each start, so that what they remember is lost.

    A module that was imported before is used as it is, since its importer holds parts of it.
    """

    def __init__(self, settings: Settings) -> None:
        self._given = settings.graph
        self._config = dict(settings.config)
        self._before = set(sys.modules)
        self.label = self._given if isinstance(self._given, str) else _name_of(self._given)
        module = load_module(split_spec(self._given)[0]) if isinstance(self._given, str) else None
        self.code = UsersCode(_home(module))
        self._found = load_spec(self._given) if module else self._given
        self._graph = compiled_graph(self._found, self.label, self._config)
        engine = engine_of(self._graph)
        assert engine
        self.engine = engine
        self.nodes = list(dict.fromkeys(engine.nodes(self._graph)))
        self._kept = self._users_modules(self._before)
        self.reimports = bool(
            module and module.__name__ not in self._before and not settings.keep_modules
        )
        self.reimports = self.reimports and self._can_reimport()
        if not self.reimports:
            self._kept |= self._own_modules()

    def start(self) -> Any:
        """A compiled graph that the caller may change."""
        if self.reimports:
            self.forget()
            self._found = load_spec(self._given)
        if self.reimports or (engine_of(self._found) is None and callable(self._found)):
            self._graph = compiled_graph(self._found, self.label, self._config)
        return copy.copy(self._graph)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        # What the caller has imported in the meantime is the caller's.
        self._before |= sys.modules.keys()
        try:
            yield
        finally:
            self.forget()

    def modules(self) -> list[ModuleType]:
        return [*self._kept.values(), *self._own_modules().values()]

    def forget(self) -> None:
        """Leave none of the application's modules behind, if they are imported anew each time."""
        for name in self._own_modules() if self.reimports else ():
            module = sys.modules.pop(name)
            # Or `from package import module` would find the old one.
            package, _, attribute = name.rpartition(".")
            if getattr(sys.modules.get(package), attribute, None) is module:
                delattr(sys.modules[package], attribute)

    def _can_reimport(self) -> bool:
        """Not if, say, the import registers a metric that a library accepts only once."""
        first = self._own_modules()
        self.forget()
        with suppress(BadSpec):
            load_spec(self._given)
            return True
        sys.modules.update(first)
        return False

    def _own_modules(self) -> dict[str, ModuleType]:
        new = sys.modules.keys() - self._before
        own = self._users_modules(new)
        self._before |= new - own.keys()
        return own

    def _users_modules(self, names: set[str]) -> dict[str, ModuleType]:
        files = {
            name: getattr(sys.modules.get(name), "__dict__", {}).get("__file__") for name in names
        }
        return {
            name: sys.modules[name]
            for name, file in files.items()
            if self.code.holds(file) and not _is_ours(name)
        }


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == "stepstorm" and not module.startswith("stepstorm.fixtures.")


def _home(module: ModuleType | None) -> Path | None:
    if module is None or not module.__file__:
        return None
    file = Path(module.__file__).resolve()
    return file.parent if module.__package__ else file


def _name_of(graph: object) -> str:
    name = getattr(graph, "__name__", None) or getattr(graph, "name", None)
    return name or type(graph).__name__
