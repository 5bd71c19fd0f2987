"""Find the StateGraph API in a module, flat or laid out like LangGraph, and what it can do."""

import importlib
import operator
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib import metadata
from types import ModuleType, SimpleNamespace
from typing import Annotated, Any, TypedDict

from .. import langgraph_hooks
from ..annotations import signature_of
from ..model.capabilities import CAPABILITIES, Capability
from ..model.graph import START
from .api import EngineApi
from .target import TargetUnavailable

# Each name, with the submodule in which LangGraph keeps it.
_FEATURES = {
    "StateGraph": "graph",
    "add_messages": "graph",
    "CachePolicy": "types",
    "Command": "types",
    "RetryPolicy": "types",
    "Send": "types",
    "TimeoutPolicy": "types",
    "interrupt": "types",
    "InMemoryCache": "cache.memory",
    "InMemorySaver": "checkpoint.memory",
    "SqliteSaver": "checkpoint.sqlite",
    "NodeError": "errors",
    "RunControl": "runtime",
    "ToolNode": "prebuilt",
    "UntrackedValue": "channels",
    "entrypoint": "func",
    "task": "func",
}
_SIGNALS = ("GraphBubbleUp", "GraphDrained", "GraphInterrupt", "ParentCommand")
_MESSAGES = ("AIMessage", "RemoveMessage", "ToolMessage")
# To leave out a feature's name says that the engine lacks it. These say nothing of the kind, so
# they are also sought in the engine that the module builds on.
_PLUMBING = {
    "get_config": "config",
    "get_runtime": "runtime",
    "Runtime": "runtime",
    **dict.fromkeys(_SIGNALS, "errors"),
    **dict.fromkeys(_MESSAGES, "messages"),
}
_HOOKS = ("write_state", "report_event")

# Names of the engine's, `method(parameter)` for the builder, and `graph.method` once compiled.
_REQUIREMENTS: dict[Capability, tuple[str, ...]] = {
    "store": ("InMemorySaver", "compile(checkpointer)", "graph.get_state"),
    "sqlite": ("SqliteSaver",),
    "edit": ("graph.aupdate_state",),
    "retry": ("RetryPolicy", "add_node(retry_policy)"),
    "retry-classes": ("RetryPolicy",),
    "timeouts": ("TimeoutPolicy", "add_node(timeout)"),
    "handlers": ("NodeError", "add_node(error_handler)"),
    "defaults": ("set_node_defaults()",),
    "cache": ("CachePolicy", "InMemoryCache", "add_node(cache_policy)", "compile(cache)"),
    "drain": ("RunControl", "GraphDrained"),
    "interrupts": ("interrupt", "Command", "GraphInterrupt"),
    "breakpoints": ("compile(interrupt_before)", "compile(interrupt_after)"),
    "commands": ("Command", "add_node(destinations)"),
    "sends": ("Send",),
    "tasks": ("task", "entrypoint", "get_runtime"),
    "tools": ("ToolNode", "AIMessage", "ToolMessage", "get_runtime"),
    "messages": ("add_messages", "AIMessage", "RemoveMessage"),
    "untracked": ("UntrackedValue",),
    "streams": ("graph.astream",),
    "mid-writes": ("write_state",),
    "callbacks": ("report_event",),
    "sync-calls": ("graph.invoke", "graph.stream"),
}


class _NeverRaised(Exception):
    """Stands for an exception class that the engine lacks."""


class _State(TypedDict):
    log: Annotated[list[str], operator.add]


def has_state_graph(engine: object) -> bool:
    return _find(engine, "StateGraph", "graph") is not None


def api_of(engine: object, name: str) -> EngineApi:
    """`engine` is a module, or any other object with the names as attributes."""
    names = {key: _find(engine, key, place) for key, place in _FEATURES.items()}
    base = _base_of(names["StateGraph"], _find(engine, "get_config", "config"))
    for key, place in _PLUMBING.items():
        names[key] = _find(engine, key, place) or _find(base, key, place)
    for key in ("StateGraph", "get_config"):
        if names[key] is None:
            raise TargetUnavailable(f"{name} has no {key}, which every engine needs. Export it.")
    is_langgraph = _submodule(base, "pregel") is not None
    inherited = _langgraph_parts(names) if is_langgraph else _runtime_hooks(names["Runtime"])
    names |= {key: getattr(engine, key, None) for key in _HOOKS}
    names |= {key: part for key, part in inherited.items() if names[key] is None}
    lib = SimpleNamespace(**names | {key: names[key] or _NeverRaised for key in _SIGNALS})
    package = base.__name__ if base else name
    return EngineApi(
        name=name,
        version=_version(engine),
        lib=lib,
        logger=package,
        write_state=lib.write_state,
        report_event=lib.report_event,
        can_silence_retries=_can_silence(lib.RetryPolicy),
        isolation=lambda: _isolated(package) if is_langgraph else nullcontext(),
        capabilities=_capabilities(names),
        imports=_imports(engine, base, is_langgraph),
    )


def _imports(engine: object, base: ModuleType | None, is_langgraph: bool) -> dict[str, str]:
    if not isinstance(engine, ModuleType) or engine.__name__ == "langgraph":
        return {}
    places = _FEATURES | _PLUMBING | dict.fromkeys(("START", "END", *_HOOKS), "graph")
    homes = {
        key: module.__name__ + ("" if getattr(module, key, None) is found else f".{place}")
        for module in (base, engine)
        for key, place in places.items()
        if module and (found := _find(module, key, place)) is not None
    }
    if is_langgraph:
        homes = dict.fromkeys(_MESSAGES, "langchain_core.messages") | homes
        homes["dispatch_custom_event"] = "langchain_core.callbacks"
    return homes


def _find(engine: object, name: str, place: str) -> Any:
    # A name that the module sets to None is left out on purpose.
    found = getattr(engine, name, Ellipsis)
    if found is Ellipsis or isinstance(found, ModuleType):
        return getattr(_submodule(engine, place), name, None)
    return found


def _submodule(package: object, place: str) -> ModuleType | None:
    if not (isinstance(package, ModuleType) and hasattr(package, "__path__")):
        return None
    name = f"{package.__name__}.{place}"
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if f"{name}.".startswith(f"{error.name}."):
            return None
        raise


def _base_of(state_graph: Any, get_config: Any) -> ModuleType | None:
    """The package that holds the engine proper, under any overrides."""
    for part in (*reversed(getattr(state_graph, "__mro__", ())), get_config):
        path = str(getattr(part, "__module__", "")).split(".")
        for length in range(1, len(path) + 1):
            package = sys.modules.get(".".join(path[:length]))
            if has_state_graph(package) and _find(package, "get_config", "config"):
                return package
    return None


def _runtime_hooks(runtime: Any) -> dict[str, Any]:
    methods = {"write_state": "write", "report_event": "report_event"}
    return {
        hook: lambda runtime, value, method=method: getattr(runtime, method)(value)
        for hook, method in methods.items()
        if callable(getattr(runtime, method, None))
    }


def _langgraph_parts(names: dict[str, Any]) -> dict[str, Any]:
    """What LangGraph and its forks leave to langchain-core, or offer under no public name."""
    from langchain_core import callbacks, messages

    return {
        **{key: getattr(messages, key) for key in _MESSAGES},
        "write_state": lambda _, update: langgraph_hooks.write_state(names["get_config"](), update),
        "report_event": lambda _, event: callbacks.dispatch_custom_event(event, None),
    }


@contextmanager
def _isolated(package: str) -> Iterator[None]:
    import langsmith

    # Thousands of made-up runs must not reach a user's tracing project.
    untraced = langsmith.tracing_context(enabled=False, parent=False)
    with untraced, langgraph_hooks.fresh_checkpoint_ids(package):
        yield


def _capabilities(names: dict[str, Any]) -> frozenset[Capability]:
    builder = names["StateGraph"](_State)
    builder.add_node("a", lambda state: {})
    builder.add_edge(START, "a")
    graph = builder.compile()

    def offers(requirement: str) -> bool:
        if requirement.startswith("graph."):
            return callable(getattr(graph, requirement.removeprefix("graph."), None))
        method, is_call, wanted = requirement.removesuffix(")").partition("(")
        if not is_call:
            return names[requirement] is not None
        if not callable(function := getattr(builder, method, None)):
            return False
        parameters = signature_of(function).parameters.values()
        return not wanted or any(p.name == wanted or p.kind is p.VAR_KEYWORD for p in parameters)

    return frozenset(c for c in CAPABILITIES if all(map(offers, _REQUIREMENTS.get(c, ()))))


def _can_silence(retry_policy: Any) -> bool:
    try:
        retry_policy(log_warning=False)
    except (TypeError, NotImplementedError):
        return False
    return True


def _version(engine: object) -> str:
    if version := getattr(engine, "__version__", None):
        return str(version)
    if isinstance(engine, ModuleType) and hasattr(engine, "__path__"):
        with suppress(metadata.PackageNotFoundError):
            return metadata.version(engine.__name__.partition(".")[0])
    return "unversioned"
