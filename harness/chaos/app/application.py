"""The user's application, which can be started again as a new process would start it."""

import copy
import os
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    ExitStack,
    asynccontextmanager,
    contextmanager,
    suppress,
)
from dataclasses import replace
from types import ModuleType
from typing import Any, Self

from ...faults.crashes import Crash
from ...usercode.graphs import engine_of, is_graph, layers_of
from ...usercode.loading import find_graph, label_of
from ...usercode.specs import BadSpec
from ..patching import patched
from ..settings import Settings
from . import async_sqlite
from .engines import engine_named, node_paths
from .memory import HooksMemory
from .places import UsersCode
from .storage import Storage


class Application:
    """A SPEC's modules are imported anew for each start, so that what they remember is lost.

    A module that was imported before is used as it is, since its importer holds parts of it.
    """

    def __init__(self, settings: Settings, hooks: list[object], before_hooks: set[str]) -> None:
        """`hooks` are the user's stubs and functions, whose loading may have imported it."""
        self._given = settings.graph
        self._config = dict(settings.config)
        self._before = set(sys.modules)
        module = self._find()
        self._memory = self._share_modules(module, hooks, before_hooks, settings)
        self._shared: list[str] = []
        self._split: str | None = None
        self._kept = self._users_modules(self._before)
        self.reimports = module is not None and module.__name__ not in self._before
        self.reimports = self.reimports and not settings.keep_modules and self._can_reimport()
        if not self.reimports:
            self._kept |= self._own_modules()

    def _find(self) -> ModuleType | None:
        self.label = label_of(self._given)
        self._source = find_graph(self._given)
        module = self._source.module if isinstance(self._given, str) else None
        self.code, self.file = UsersCode(module), module.__file__ if module else None
        compiled = self._source.compiled(self._source.read(self._config))
        if not self._source.is_factory:  # A builder is compiled once for all trials.
            self._source = replace(self._source, found=compiled)
        *self._wrappers, self.graph = layers_of(compiled)
        self.engine = engine_named(engine_of(self.graph))
        self.nodes = list(dict.fromkeys(node_paths(self.graph)))
        return module

    def beside(self, given: Any) -> Self:
        """Another graph of the same tree, which shares its modules and its hooks' memory."""
        other = copy.copy(self)
        other._given, other.reimports = given, self.reimports and isinstance(given, str)
        with patched(self._memory.patches() if self.reimports else ()):
            other._find()
        if not other.reimports:
            other._kept |= other._own_modules()
        return other

    @contextmanager
    def process(self, storage: Storage) -> Iterator[AbstractAsyncContextManager[Any]]:
        """Enter what this gives on the loop that runs the graph, for a graph to change and run."""
        with ExitStack() as undo:
            async_sqlite.run_inline(undo)
            if self.reimports:
                self.forget()
                undo.enter_context(patched(self._memory.patches()))
                self._source = find_graph(self._given)
            source, saver = self._source, storage.saver
            if saver is None:
                saver = self.engine.api.lib.InMemorySaver()
            store = undo.enter_context(storage.opened(source, self.modules))

            @asynccontextmanager
            async def opening() -> AsyncIterator[Any]:
                async with source.entered(made) as graph:
                    yield storage.connected(source.runnable(graph, self._config), saver)

            # A factory's clean-up also runs after a crash, and ends at its first request.
            with suppress(Crash), source.called(self._config, saver, store) as made:
                yield opening()

    def notes(self) -> Iterator[str]:
        if self._split:
            yield (
                f"The modules stayed loaded, since both your hooks and the graph hold on to "
                f"{self._split}. Move it to a module of its own."
            )
        elif self._shared and self.reimports:
            yield f"Not tested: the loss of {', '.join(self._shared)}, which your hooks use too."
        # A wrapper may start the run again, or another graph, where chaos would resume it.
        for wrapper in self._wrappers:
            kind, arguments = type(wrapper).__name__, ", ".join(vars(wrapper).get("kwargs", ()))
            if kind != "RunnableBinding":
                yield f"Not tested: the {kind} around the graph, which ran without it."
            if arguments:
                yield f"Not tested: the arguments that are bound to the graph ({arguments})."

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

    def _share_modules(
        self, module: ModuleType | None, hooks: list[object], before: set[str], settings: Settings
    ) -> HooksMemory:
        """The hooks' modules stay loaded, unless the graph came with them."""
        loaded = self._users_modules(self._before - before)
        with_graphs = {
            name
            for name, it in loaded.items()
            if it is module or any(map(is_graph, list(vars(it).values())))
        }
        if not with_graphs or settings.keep_modules:
            return HooksMemory([], [])
        specs = (settings.stubs, settings.reset, settings.ledger, *settings.invariants)
        sources = [it.rpartition(":")[0] for it in specs if isinstance(it, str)]
        named = {*sources, *map(os.path.realpath, sources)}
        own = {name for name, it in loaded.items() if named & {name, it.__file__}}
        self._before -= loaded.keys() - (own - with_graphs)
        return HooksMemory(hooks, list(loaded.values()))

    def _can_reimport(self) -> bool:
        """Not if, say, the import registers a metric that a library accepts only once."""
        first = self._own_modules()
        self.forget()
        with suppress(BadSpec), patched(self._memory.patches()):
            graph = find_graph(self._given).found
            self._shared = self._memory.shared_with(graph)
            self._split = self._memory.split_from(graph)
            if not self._split:
                return True
        self._memory.restore()
        sys.modules.update(first)
        return False

    def _own_modules(self) -> dict[str, ModuleType]:
        new = sys.modules.keys() - self._before
        own = self._users_modules(new)
        self._before |= new - own.keys()
        return own

    def _users_modules(self, names: set[str]) -> dict[str, ModuleType]:
        modules = {name: sys.modules.get(name) for name in names if not _is_ours(name)}
        files = {name: getattr(it, "__dict__", {}).get("__file__") for name, it in modules.items()}
        return {name: sys.modules[name] for name, file in files.items() if self.code.holds(file)}


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == "stepstorm" and not module.startswith("stepstorm.fixtures.")
