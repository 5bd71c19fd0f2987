"""From a SPEC, a module or a factory to the graphs that it holds."""

import asyncio
import inspect
from collections.abc import Iterator
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from functools import partial
from types import ModuleType
from typing import Any

from ..annotations import signature_of
from ..usercode.specs import BadSpec, load_module, load_spec, split_spec, users_code
from .engines import is_builder, is_compiled, is_compiled_from, unbound

_FACTORY_VERBS = ("build", "make", "create", "get", "compile")
_FACTORY_NOUNS = ("graph", "workflow", "app", "agent")
_NEEDLESS = ("checkpointer", "saver", "store")


def graphs_of(given: object) -> tuple[dict[str, Any], list[str]]:
    """The builders and compiled graphs by name, and the files that may have wired them."""
    label = given if isinstance(given, str) else getattr(given, "__name__", "the graph")
    module = load_module(split_spec(given)[0]) if isinstance(given, str) else None
    found = load_spec(given) if isinstance(given, str) else given
    homes = (module, found if isinstance(found, ModuleType) else inspect.getmodule(found))
    files = [file for home in homes if (file := getattr(home, "__file__", None))]
    if isinstance(found, ModuleType):
        return _in_module(found, label), files
    if is_builder(found) and module:
        # What the module compiled from it also shows the cache and the breakpoints.
        compiled = {
            name: graph
            for name, graph in _graphs_in(module)
            if users_code(f"compiling {label}", partial(is_compiled_from, graph, found))
        }
        return compiled or {label: found}, files
    return {label: _made(found, label)}, files


def _is_graph(thing: object) -> bool:
    return is_builder(thing) or is_compiled(unbound(thing))


def _graphs_in(module: ModuleType) -> Iterator[tuple[str, Any]]:
    seen = set()
    for name, thing in vars(module).items():
        if _is_graph(thing) and id(thing) not in seen:
            seen.add(id(thing))
            yield name, unbound(thing)


def _in_module(module: ModuleType, label: str) -> dict[str, Any]:
    if graphs := dict(_graphs_in(module)):
        return graphs
    factories = [
        name
        for name, thing in vars(module).items()
        if inspect.isfunction(thing) and thing.__module__ == module.__name__
        if name in (*_FACTORY_VERBS, *_FACTORY_NOUNS)
        or (name.startswith(_FACTORY_VERBS) and name.endswith(_FACTORY_NOUNS))
    ]
    if len(factories) != 1:
        example = factories[0] if factories else "NAME"
        raise BadSpec(
            f"{label} holds no graph. Name the function that makes one, as {label}:{example}."
        )
    return {factories[0]: _made(getattr(module, factories[0]), f"{label}:{factories[0]}")}


def _made(found: Any, label: str) -> Any:
    if not _is_graph(found) and callable(found):
        arguments = _arguments(found, label)
        found = users_code(f"calling {label}", lambda: _awaited(found(**arguments)))
    if not _is_graph(found):
        raise BadSpec(
            f"{label} gives a {type(found).__name__}, not a graph. "
            "Name a StateGraph, a compiled graph, or a function that returns one."
        )
    return unbound(found)


def _arguments(factory: Any, label: str) -> dict[str, Any]:
    offers: dict[str, object] = {"config": {"configurable": {}}, **dict.fromkeys(_NEEDLESS)}
    needed = [
        name
        for name, parameter in users_code(label, lambda: signature_of(factory)).parameters.items()
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]
    if lacking := [name for name in needed if name not in offers]:
        raise BadSpec(
            f"{label} needs the argument {lacking[0]!r}. "
            "Name a graph, or a function that takes nothing, a config or a checkpointer."
        )
    return {name: offers[name] for name in needed}


def _awaited(made: Any) -> Any:
    async def entered() -> Any:
        async with made as graph:
            return graph

    if isinstance(made, AbstractContextManager):
        with made as graph:
            return graph
    if isinstance(made, AbstractAsyncContextManager):
        return asyncio.run(entered())
    return asyncio.run(made) if inspect.iscoroutine(made) else made
