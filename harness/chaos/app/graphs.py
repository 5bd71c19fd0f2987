"""From a module, a factory or a builder to a compiled graph."""

import asyncio
import inspect
import sys
from functools import partial
from types import ModuleType
from typing import Any

from ...annotations import signature_of
from ...usercode.specs import users_code
from ..errors import BadSetting
from .engines import engine_of

_USUAL_NAMES = ("graph", "app", "agent", "builder", "workflow")
_USUAL_FACTORIES = ("make_graph", "build_graph", "create_graph", "get_graph", "build")


def compiled_graph(found: Any, label: str, config: dict[str, Any]) -> Any:
    if isinstance(found, ModuleType):
        found = _graph_in(found, label)
    if engine_of(found) is None and callable(found):
        found = users_code(f"calling {label}", partial(_made_by, found, label, config))
    if engine_of(found) is None:
        raise BadSetting(
            f"{label} gives a {type(found).__name__}, not a graph. Name a StateGraph, a compiled "
            "graph, or a function that returns one, of LangGraph or of stepstorm.engine."
        )
    return found if hasattr(found, "ainvoke") else _compile(found, label)


def _graph_in(module: ModuleType, label: str) -> Any:
    graphs = {name: value for name, value in vars(module).items() if engine_of(value)}
    compiled = [name for name in graphs if hasattr(graphs[name], "ainvoke")]
    factories = [name for name in _USUAL_FACTORIES if callable(getattr(module, name, None))]
    usual = [name for name in _USUAL_NAMES if name in graphs]
    for names in (
        sorted(usual, key=lambda name: name not in compiled)[:1],
        factories,
        compiled,
        list(graphs),
    ):
        if len(names) == 1:
            return getattr(module, names[0])
    if graphs:
        raise BadSetting(
            f"{label} has several graphs: {', '.join(graphs)}. Name one, as {label}:NAME."
        )
    raise BadSetting(f"{label} has no graph. Name the function that makes one, as {label}:NAME.")


def _made_by(factory: Any, label: str, config: dict[str, Any]) -> Any:
    offers, arguments = {"config": config, "checkpointer": None, "saver": None}, {}
    for name, parameter in signature_of(factory).parameters.items():
        is_optional = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if is_optional or parameter.default is not parameter.empty:
            continue
        if name not in offers:
            raise BadSetting(
                f"{label} needs the argument {name!r}. "
                "Name a graph, or a function that takes nothing, a config or a checkpointer."
            )
        arguments[name] = offers[name]
    made = factory(**arguments)
    return asyncio.run(made) if inspect.iscoroutine(made) else made


def _compile(builder: Any, label: str) -> Any:
    """The application's own compiled graph is preferred: it has the store and the breakpoints."""
    if getattr(builder, "compiled", False):
        for module in reversed(list(sys.modules.values())):
            values = list(getattr(module, "__dict__", {}).values())
            if any(value is builder for value in values):
                for graph in filter(engine_of, values):
                    if getattr(graph, "builder", None) is builder:
                        return graph
    return users_code(f"compiling {label}", builder.compile)
