"""Functions that make a graph: how one is known without calling it, and what it is given."""

import ast
import inspect
import re
import sys
import textwrap
from collections.abc import Callable, Mapping
from contextlib import suppress
from inspect import Parameter
from typing import Any, get_args

from ..annotations import signature_of
from .graphs import REFERENCE_ENGINE
from .hints import innermost, positional, resolved, with_defaults
from .server import Fields, ServerRuntime, under

_VERBS = ("build", "make", "create", "get", "compile")
_NOUNS = ("graph", "workflow", "app", "agent")
_GRAPH_TYPES = re.compile("StateGraph|CompiledGraph|Pregel")
_TYPES = {
    "config": "RunnableConfig",
    "runtime": r"ServerRuntime|_ExecutionRuntime",
    "checkpointer": r"\b(Checkpointer|BaseCheckpointSaver|(In)?MemorySaver)\b",
    "store": r"\b(Base|InMemory)Store\b",
}
"""What a factory may ask for, by name or by one of these annotations."""


def has_factory_name(name: str) -> bool:
    return name in (*_VERBS, *_NOUNS) or (name.startswith(_VERBS) and name.endswith(_NOUNS))


def lacking(factory: Callable[..., Any], is_served: bool = False) -> list[str]:
    """The arguments that it needs, and that there is nothing to give for."""
    parameters = _parameters(factory)
    names = [p.name for p in parameters if p.default is p.empty and not _role(p)]
    # The server gives its config to a parameter of any name.
    return names[1:] if is_served and "config" not in map(_role, parameters) else names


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
        sum(bool(_role(parameter)) for parameter in parameters[:2]) == 2
        or has_factory_name(getattr(function, "__name__", ""))
        or bool(_GRAPH_TYPES.search(f"{signature_of(thing).return_annotation} {named}"))
        or inspect.iscoroutinefunction(function)
        or inspect.isasyncgenfunction(function)
    )


def takes_store(factory: Callable[..., Any]) -> bool:
    return not {"store", "runtime"}.isdisjoint(_wanted(factory, has_config=False).values())


def call(
    factory: Callable[..., Any],
    config: Mapping[str, Any],
    checkpointer: Any,
    store: Any,
    served: Mapping[str, Any] | None = None,
) -> Any:
    """A checkpointer or a store that is None is made here, if the factory takes one.

    `served` is the config with the server's keys, for a project's factory.
    """
    given: dict[str, Any] = {}
    whole = under(served or config, {"thread_id": "stepstorm"})
    store = in_memory_store() if store is None and takes_store(factory) else store
    wanted = _wanted(factory, bool(config)) | dict.fromkeys(lacking(factory), "config")
    for name, role in wanted.items():
        if role == "config":
            given[name] = whole
        elif role == "runtime":
            context = _context(factory, name) | dict(config.get("configurable", {}))
            user = whole["configurable"].get("langgraph_auth_user")
            given[name] = ServerRuntime(store, Fields(context), user)
        elif role == "store":
            given[name] = store
        else:
            given[name] = _in_memory_saver() if checkpointer is None else checkpointer
    in_order = [p for p in _parameters(factory) if p.kind is p.POSITIONAL_ONLY]
    return factory(*[given.pop(p.name, p.default) for p in in_order], **given)


def _context(factory: Callable[..., Any], parameter: str) -> dict[str, Any]:
    """The defaults of the `Context` in `ServerRuntime[Context]`."""
    namespace = {"ServerRuntime": list, **getattr(innermost(factory), "__globals__", {})}
    hint = resolved(signature_of(factory).parameters[parameter].annotation, namespace)
    return with_defaults(next(iter(get_args(hint)), None))


def _parameters(factory: Callable[..., Any]) -> list[Parameter]:
    try:
        parameters = signature_of(factory).parameters.values()
    except ValueError:  # Some built-ins publish no signature.
        return []
    return [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]


def _role(parameter: Parameter) -> str | None:
    name = "checkpointer" if parameter.name == "saver" else parameter.name
    hinted = (role for role in _TYPES if re.search(_TYPES[role], str(parameter.annotation)))
    return name if name in _TYPES else next(hinted, None)


def _wanted(factory: Callable[..., Any], has_config: bool) -> dict[str, str]:
    """The role of each parameter that is to be filled.

    An optional `config` or `store` is often the application's own kind, and not LangGraph's.
    """
    parameters, code = _parameters(factory), _syntax_of(factory)
    words: set[object] = {it.arg for it in code if isinstance(it, ast.keyword)}
    words |= {it.value for it in code if isinstance(it, ast.Constant)}
    # What shows that one without a telling annotation is LangGraph's.
    is_evident = {
        "config": "configurable" in words,
        "runtime": False,
        "checkpointer": True,
        "store": "store" in words or "checkpointer" in map(_role, parameters),
    }
    wanted = {}
    for parameter in parameters:
        if not (role := _role(parameter)):
            continue
        hint = "" if parameter.annotation is parameter.empty else str(parameter.annotation)
        is_vague = re.search(r"^$|^(typing\.)?Any\b|[Dd]ict|Mapping", hint)
        is_langgraphs = re.search(_TYPES[role], hint) or (is_vague and is_evident[role])
        # An empty config would displace the one that the factory falls back on.
        displaces = role == "config" and not has_config and _is_tested(parameter.name, code)
        is_open = parameter.default is None and is_langgraphs and not displaces
        if is_open or parameter.default is parameter.empty:
            wanted[parameter.name] = role
    return wanted


def _syntax_of(factory: Callable[..., Any]) -> list[ast.AST]:
    with suppress(OSError, TypeError, SyntaxError):
        return list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(innermost(factory))))))
    return []


def _is_tested(name: str, code: list[ast.AST]) -> bool:
    tests = [it.test for it in code if isinstance(it, ast.If | ast.IfExp)]
    tests += (it.values[0] for it in code if isinstance(it, ast.BoolOp))
    return any(re.fullmatch(rf"(not )?{name}( is( not)? None)?", ast.unparse(it)) for it in tests)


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
