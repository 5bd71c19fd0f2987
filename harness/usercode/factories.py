"""Functions that make a graph: how one is known without calling it, and what it is given."""

import inspect
import re
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from inspect import Parameter
from typing import Any

from ..annotations import signature_of
from .graphs import REFERENCE_ENGINE
from .hints import innermost, positional

_VERBS = ("build", "make", "create", "get", "compile")
_NOUNS = ("graph", "workflow", "app", "agent")
_GRAPH_TYPES = re.compile("StateGraph|CompiledGraph|Pregel")
# The parameters that a factory may have, each with the annotations that fit what it would get.
_OFFERED = {
    "config": "RunnableConfig|[Dd]ict|Mapping",
    "checkpointer": "Checkpoint|Saver",
    "saver": "Checkpoint|Saver",
    "store": r"\b(Base|InMemory)Store\b",
}


def has_factory_name(name: str) -> bool:
    return name in (*_VERBS, *_NOUNS) or (name.startswith(_VERBS) and name.endswith(_NOUNS))


def lacking(factory: Callable[..., Any]) -> list[str]:
    """The arguments that it needs, and that there is nothing to give for."""
    needed = (p.name for p in _parameters(factory) if p.default is p.empty)
    return [name for name in needed if name not in _OFFERED]


def is_factory(thing: Any) -> bool:
    """Whether it is to be called for a graph, where a reducer might have been meant."""
    if not callable(thing) or lacking(thing):
        return False
    parameters, function = positional(thing), innermost(thing)
    if parameters is None:
        return True
    # It can be called in both ways, as `merge(old=None, new=None)` and `make(config, store)` can.
    named = getattr(getattr(function, "__code__", None), "co_names", ())
    return bool(parameters) and (
        sum(parameter.name in _OFFERED for parameter in parameters[:2]) == 2
        or has_factory_name(getattr(function, "__name__", ""))
        or bool(_GRAPH_TYPES.search(f"{signature_of(thing).return_annotation} {named}"))
        or inspect.iscoroutinefunction(function)
        or inspect.isasyncgenfunction(function)
    )


def takes_store(factory: Callable[..., Any]) -> bool:
    return any(p.name == "store" and _takes(factory, p, False) for p in _parameters(factory))


def call(
    factory: Callable[..., Any], config: Mapping[str, Any], checkpointer: Any, store: Any
) -> Any:
    """A checkpointer or a store that is None is made here, if the factory takes one."""
    given: dict[str, Any] = {}
    for name in (p.name for p in _parameters(factory) if _takes(factory, p, bool(config))):
        if name == "config":
            given[name] = {**config, "configurable": dict(config.get("configurable", {}))}
        elif name == "store":
            given[name] = in_memory_store() if store is None else store
        else:
            given[name] = _in_memory_saver() if checkpointer is None else checkpointer
    in_order = [p for p in _parameters(factory) if p.kind is p.POSITIONAL_ONLY]
    return factory(*[given.pop(p.name, p.default) for p in in_order], **given)


def _parameters(factory: Callable[..., Any]) -> list[Parameter]:
    try:
        parameters = signature_of(factory).parameters.values()
    except ValueError:  # Some built-ins publish no signature.
        return []
    return [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def _takes(factory: Callable[..., Any], parameter: Parameter, has_config: bool) -> bool:
    """An optional `config` or `store` is often the application's own kind, and not LangGraph's."""
    name = parameter.name
    if name not in _OFFERED or parameter.default is not None:
        return parameter.default is parameter.empty
    hint = "" if parameter.annotation is parameter.empty else str(parameter.annotation)
    if not re.search(rf"{_OFFERED[name]}|^(typing\.)?Any\b|^$", hint):
        return False
    source = ""
    with suppress(OSError, TypeError):
        source = inspect.getsource(innermost(factory))
    makes_its_own = re.search(rf"\b{name} (or|is None|if {name})\b|\bnot {name}\b", source)
    if name == "config":
        return has_config or (not makes_its_own and "RunnableConfig" in hint)
    return not makes_its_own


def _in_memory_saver() -> Any:
    """The engine is not known until the factory returns, and both compile with LangGraph's."""
    with suppress(ImportError):
        from langgraph.checkpoint.memory import InMemorySaver

        return InMemorySaver()
    engine = sys.modules.get(REFERENCE_ENGINE)
    return engine and engine.InMemorySaver()


def in_memory_store() -> Any:
    """None without LangGraph: the reference engine takes any store, and has none of its own."""
    with suppress(ImportError):
        from langgraph.store.memory import InMemoryStore

        return InMemoryStore()
    return None
