"""From a SPEC, a module, a factory or a graph to the graphs that every command works on.

`find_graph` and `find_graphs` choose, and call nothing. A `GraphSource` then makes its graph.
Every kind of SPEC becomes a `GraphSource` in `_named`.
"""

import asyncio
import copy
import inspect
import logging
import sys
from collections.abc import AsyncIterator, Coroutine, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

from ..isolation.guard import Allowed, Guard
from . import factories
from .graphs import is_builder, is_compiled, is_graph, layers_of, unwrapped
from .hints import innermost
from .project import Project, project_of
from .server import configurable_of, under
from .specs import BadSpec, load_module, load_with_module, users_errors
from .structure import compile_copy, is_compiled_from

_USUAL_NAMES = ("graph", "app", "agent", "builder", "workflow")
_USUAL_FACTORIES = ("make_graph", "build_graph", "create_graph", "get_graph", "build")
# A factory's clean-up is no part of the graph, and after a simulated crash it is bound to fail.
_CLEAN_UP_ERRORS = (Exception, BaseExceptionGroup)


@dataclass(frozen=True, slots=True)
class GraphSource:
    """A graph, or a factory that is yet to be called."""

    name: str
    """What the user gave, or its name in the module that they gave."""
    found: Any
    module: ModuleType | None = None
    """The one that the user named."""
    project: Project | None = None
    """The one whose file lists it."""

    @property
    def store_index(self) -> dict[str, Any] | None:
        """Its project's `store.index`, with an `embed` that names a file loaded."""
        if not (self.project and self.project.index):
            return None
        index = dict(self.project.index)
        file, is_code, name = str(index.get("embed")).rpartition(".py:")
        if is_code:
            module = load_module(f"{file}.py", self.project)
            with users_errors(f"reading store.index of {self.project.file}"):
                index["embed"] = getattr(module, name)
        return index

    @property
    def is_factory(self) -> bool:
        return not is_graph(self.found) and callable(self.found)

    def read(self, config: Mapping[str, Any] | None = None) -> Any:
        """The graph, to be looked at and not run: a context manager has been left by then."""

        async def awaited() -> Any:
            async with self.entered(made) as graph:
                return graph

        with self.called(config or {}) as made, users_errors(f"calling {self.name}"):
            is_async = inspect.isawaitable(made) or hasattr(type(made), "__aenter__")
            return _run(awaited()) if is_async else self._checked(made)

    @contextmanager
    def called(
        self, config: Mapping[str, Any], checkpointer: Any = None, store: Any = None
    ) -> Iterator[Any]:
        """The first half of making a graph. It is outside any loop, as a factory may start one."""
        made, stack = self.found, ExitStack()
        if self.is_factory:
            if lacking := factories.lacking(made, is_served=bool(self.project)):
                raise BadSpec(
                    f"{self.name} needs the argument {lacking[0]!r}. Name a graph, or a function "
                    "that takes no more than config, runtime, checkpointer and store."
                )
            with users_errors(f"calling {self.name}"):
                served = under(config, configurable_of(self.project)) if self.project else None
                made = factories.call(made, config, checkpointer, store, served)
                if hasattr(type(made), "__enter__"):
                    made = stack.enter_context(made)
        try:
            yield made
        finally:
            with suppress(*_CLEAN_UP_ERRORS):
                stack.close()

    @asynccontextmanager
    async def entered(self, made: Any) -> AsyncIterator[Any]:
        """The second half. What an async factory opens belongs to a loop: run the graph on it."""
        stack = AsyncExitStack()
        with users_errors(f"calling {self.name}"):
            if inspect.isawaitable(made):
                made = await made
            if hasattr(type(made), "__aenter__"):
                made = await stack.enter_async_context(made)
        try:
            yield self._checked(made)
        finally:
            with suppress(*_CLEAN_UP_ERRORS):
                await stack.aclose()

    def runnable(self, graph: Any, config: Mapping[str, Any]) -> Any:
        """A compiled graph that the caller may change, with the config that its wrappers bind."""
        *wrappers, graph = layers_of(self.compiled(graph))
        for wrapper in reversed(wrappers):
            listeners = (make(config) for make in vars(wrapper).get("config_factories", ()))
            for bound in (vars(wrapper).get("config"), *listeners):
                graph = graph.with_config(bound)
        return copy.copy(graph)

    def compiled(self, graph: Any) -> Any:
        """A builder as the application compiles it, if it does: with its store and breakpoints."""
        if not is_builder(graph):
            return graph
        modules = reversed(list(sys.modules.values())) if getattr(graph, "compiled", False) else ()
        holders = (it for it in modules if any(held is graph for held in _names(it).values()))
        for module in (self.module, *holders):
            if made := _compiled_in(module, graph):
                return min(made.values(), key=lambda it: not is_compiled(it))
        with users_errors(f"compiling {self.name}"):
            return compile_copy(graph)

    def _checked(self, made: Any) -> Any:
        if not is_graph(made):
            raise BadSpec(
                f"{self.name} gives a {type(made).__name__}, not a graph. Name a StateGraph, a "
                "compiled graph, or a function that makes one."
            )
        return made


def label_of(given: object) -> str:
    name = getattr(given, "__name__", None) or getattr(given, "name", None)
    return given if isinstance(given, str) else name or type(given).__name__


def find_graph(given: object) -> GraphSource:
    """For a command that runs one graph. Of a module's, it is the one that stands out."""
    source = _named(given)
    if not isinstance(module := source.found, ModuleType):
        return source
    graphs = {name: it for name, it in vars(module).items() if is_graph(it)}
    bare = {name: it for name, it in graphs.items() if it is unwrapped(it)}
    usual = _usual_factories(module)
    fit = [] if usual and factories.lacking(getattr(module, usual[0])) else usual
    # Beside a factory that does more than compile it, a builder is only a part of the graph.
    is_whole = len(fit) == 1 and not _only_compiles(getattr(module, fit[0]), bare)
    for names in (
        _usual_name({name: it for name, it in bare.items() if is_compiled(it) or not is_whole}),
        fit,
        [name for name in bare if is_compiled(bare[name])],
        list(bare),
        _usual_name(graphs),
        list(graphs),
    ):
        if len(names) == 1:
            return _attribute(source, names[0])
    if graphs:
        raise BadSpec(
            f"{source.name} has several graphs: {', '.join(graphs)}. "
            f"Name one, as {source.name}:NAME."
        )
    return _only_factory(source)


def find_graphs(given: object) -> dict[str, GraphSource]:
    """For a command that reads graphs: all of a module's by name, or else its one factory."""
    source = _named(given)
    found, module = source.found, source.module
    if not isinstance(found, ModuleType):
        # What the module compiled from a builder also shows the cache and the breakpoints.
        graphs = _compiled_in(module, found) if is_builder(found) else {}
    elif not (graphs := graphs_in(module := found)):
        source = _only_factory(source)
    sources = {name: GraphSource(name, graph, module) for name, graph in graphs.items()}
    return sources or {source.name: source}


def made_beside(module: ModuleType) -> dict[str, Any]:
    """The graph that a module with other graphs or states would be run for, if a factory makes it.

    Nobody named the factory, so it is called under the guard, and its failure is only told.
    """
    try:
        source = find_graph(module)
    except BadSpec:
        return {}
    if not source.is_factory:
        return {}
    guard, made, trouble = Guard(Allowed()), {}, None
    try:
        with guard.active():
            made = {source.name.rpartition(":")[2]: source.read()}
    except BadSpec as error:
        trouble = str(error).removesuffix(" Fix that first.")
    finally:
        guard.close()
    if guard.refusals or trouble:
        why = f"it tried to {guard.refusals[0].attempt}." if guard.refusals else trouble
        logging.getLogger("stepstorm").warning("Not checked: %s, since %s", source.name, why)
    return made


def graphs_in(module: ModuleType | None) -> dict[str, Any]:
    """Each under the first of its names."""
    graphs: dict[int, tuple[str, Any]] = {}
    for name, thing in _names(module).items():
        if is_graph(thing):
            graphs.setdefault(id(thing), (name, thing))
    return dict(graphs.values())


def factories_in(module: ModuleType) -> list[str]:
    """The likeliest by their names. Any that can be called come before those that cannot."""
    own = [
        name
        for name, thing in vars(module).items()
        if factories.has_factory_name(name) and inspect.isfunction(thing)
        if thing.__module__ == module.__name__
    ]
    usual = _usual_factories(module)
    fit = [[n for n in names if not factories.lacking(vars(module)[n])] for names in (own, usual)]
    return next((names for names in fit if len(names) == 1), fit[0] or own or usual)


def _named(given: object) -> GraphSource:
    return named_by(given) if isinstance(given, str) else GraphSource(label_of(given), given)


def named_by(spec: str) -> GraphSource:
    """What it names may be anything, such as a module."""
    return GraphSource(spec, *load_with_module(spec), project_of(spec))


def _only_factory(source: GraphSource) -> GraphSource:
    label, module = source.name, source.found
    names = factories_in(module)
    spec = f"{label}:{names[0] if names else 'NAME'}"
    if len(names) > 1:
        raise BadSpec(f"{label} has several factories: {', '.join(names)}. Name one, as {spec}.")
    if not names:
        raise BadSpec(f"{label} has no graph. Name the function that makes one, as {spec}.")
    return _attribute(source, names[0])


def _attribute(of_module: GraphSource, name: str) -> GraphSource:
    label = of_module.name if of_module.project else f"{of_module.name}:{name}"
    return replace(
        of_module, name=label, found=getattr(of_module.found, name), module=of_module.found
    )


def _usual_name(graphs: Mapping[str, Any]) -> list[str]:
    usual = (name for name in _USUAL_NAMES if name in graphs)
    return sorted(usual, key=lambda name: is_builder(graphs[name]))[:1]


def _usual_factories(module: ModuleType) -> list[str]:
    """Or else a function with a graph's usual name, as LangGraph's server takes one."""
    usual = [name for name in _USUAL_FACTORIES if callable(vars(module).get(name))]
    functions = (name for name in _USUAL_NAMES if inspect.isfunction(vars(module).get(name)))
    return usual or [name for name in functions if factories.is_factory(vars(module)[name])]


def _only_compiles(factory: Any, builders: Iterable[str]) -> bool:
    named = set(getattr(getattr(innermost(factory), "__code__", None), "co_names", ()))
    adds = "StateGraph" in named or factories.takes_store(factory)
    return not adds and not named.isdisjoint(builders)


def _run(coroutine: Coroutine[Any, Any, Any]) -> Any:
    """In a notebook or an async test, this thread has a loop already."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, coroutine).result()
    return asyncio.run(coroutine)


def _compiled_in(module: ModuleType | None, builder: Any) -> dict[str, Any]:
    graphs = graphs_in(module).items()
    return {name: it for name, it in graphs if is_compiled_from(unwrapped(it), builder)}


def _names(module: object) -> dict[str, Any]:
    return dict(getattr(module, "__dict__", {}))
