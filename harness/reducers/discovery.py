"""Finds the reducers in a function, a module, a state schema or a graph."""

import inspect
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any, get_origin

from ..isolation.guard import Allowed, Guard
from ..usercode.factories import has_factory_name, is_factory, lacking
from ..usercode.graphs import is_builder, is_graph
from ..usercode.hints import UNKNOWN, innermost, positional
from ..usercode.loading import GraphSource, factories_in, graphs_in, label_of
from ..usercode.specs import BadSpec, load_with_module, split_spec, users_errors
from .graphs import annotated_field, channel_field, graph_fields, is_schema, schema_fields
from .reducer import Field, Reducer, Serializer

_WANTED = "Name a function of (state, update), a module, a state schema, a graph or its factory."
_INJECTED = re.compile(r"\b(RunnableConfig|Runtime|BaseStore|StreamWriter|NodeError)\b")
_INJECTED_NAMES = ("config", "runtime", "store", "writer")


def discover(
    targets: Sequence[Any],
    reference: Serializer,
    *,
    all_functions: bool = False,
    named: Collection[str] = (),
) -> list[Reducer]:
    """A target is a SPEC or the thing itself. Each reducer gets a name of its own.

    A function that nothing declares counts only with `all_functions`, or if a stored file has
    `named` it. It takes its number in any case, so that no name depends on the mode.
    """
    found: dict[tuple[str, int, str], Reducer] = {}
    modules: list[tuple[Any, ModuleType, list[Reducer]]] = []
    for target in targets:
        # What the user's code prints is no part of the report.
        with users_errors(f"reading {target}"), redirect_stdout(sys.stderr):
            thing, reducers = _reducers(target, reference)
        if isinstance(thing, ModuleType):
            modules.append((target, thing, reducers))
        for reducer in reducers:
            key = (reducer.name, id(reducer.function), repr([it.hint for it in reducer.fields]))
            if key not in found or (reducer.is_declared and not found[key].is_declared):
                found[key] = reducer
    seen: Counter[str] = Counter()
    chosen = []
    for reducer in found.values():
        seen[reducer.name] += 1
        name = f"{reducer.name}#{seen[reducer.name]}" if seen[reducer.name] > 1 else reducer.name
        if reducer.is_declared or all_functions or name in named:
            chosen.append(replace(reducer, name=name))
    functions = {id(reducer.function) for reducer in chosen}
    for target, module, reducers in modules:
        # One of several may be empty, as an `__init__.py` is, or hold what another one declares.
        if functions.intersection(id(it.function) for it in reducers) or (chosen and not reducers):
            continue
        if (factory := _factory_in(target, module)) is None:
            raise BadSpec(_declares_none(label_of(target), [it.name for it in reducers]))
        others = [factory if it is target else it for it in targets]
        return discover(others, reference, all_functions=all_functions, named=named)
    return chosen


def _factory_in(target: Any, module: ModuleType) -> Any:
    """As a target. Only its name vouches for it, so it is called only for want of anything else."""
    names = [] if graphs_in(module) else factories_in(module)
    if len(names) != 1 or lacking(factory := getattr(module, names[0])):
        return None
    return f"{target}:{names[0]}" if isinstance(target, str) else factory


def _declares_none(module: str, candidates: list[str]) -> str:
    cause = f"{module} declares no reducer: no state in it has a key like Annotated[list, merge]."
    if not candidates:
        return f"{cause} Name the module that holds the state, or a reducer as {module}:NAME."
    return (
        f"{cause} These take two arguments, and were not called: {', '.join(candidates)}. "
        f"Name each that is a reducer, as in {module}:{candidates[0]}, or try them all with "
        "--all-functions."
    )


def _reducers(target: Any, reference: Serializer) -> tuple[Any, list[Reducer]]:
    """What the target names, and the reducers in that."""
    if not isinstance(target, str):
        home = sys.modules.get(getattr(innermost(target), "__module__", None) or "")
        return target, _guarded(GraphSource(name_of(target), target, home), None, reference)
    thing, module = load_with_module(target)
    reducers = _guarded(GraphSource(target, thing, module), split_spec(target)[1], reference)
    return thing, [replace(it, spec=target) for it in reducers]


def _guarded(source: GraphSource, name: str | None, reference: Serializer) -> list[Reducer]:
    """A factory is called, an annotation is any expression, and a lazy object may connect."""
    guard, reducers = Guard(Allowed()), []
    try:
        with guard.active():
            reducers = list(_inside(source, name, reference))
    except BadSpec:
        if not guard.refusals:
            raise
    finally:
        guard.close()
    if refused := guard.refusals:
        obstacle = (
            f"Reading it tried to {refused[0].attempt}, which was refused. "
            "Name the reducers, or the state that declares them."
        )
        reducers.append(Reducer(source.name, UNKNOWN, obstacle=obstacle))
    return reducers


def _inside(source: GraphSource, name: str | None, reference: Serializer) -> Iterator[Reducer]:
    """`name` is the attribute that a SPEC gave."""
    thing, module = source.found, source.module
    if isinstance(thing, ModuleType):
        yield from _in_module(thing, reference)
    elif is_schema(thing):
        yield from map(_of_field, schema_fields(thing))
    elif field := annotated_field("", thing) or channel_field(thing):
        yield _of_field(replace(field, key=name or name_of(field.function)))
    elif reducer := _as_reducer(thing, name, module, reference):
        yield reducer
    elif is_graph(thing) or is_factory(thing) or has_factory_name(name or ""):
        yield from map(_of_field, graph_fields(source.read(), reference))
    else:
        raise BadSpec(f"{name or name_of(thing)} is no reducer, and holds none. {_WANTED}")


def _as_reducer(
    thing: Any, name: str | None, module: ModuleType | None, reference: Serializer
) -> Reducer | None:
    if not callable(thing) or inspect.isclass(thing) or positional(thing) is None:
        return None
    fields = _module_fields(module, reference)[0] if module else []
    own = tuple(field for field in fields if field.function == thing)
    if not own and is_factory(thing):
        return None
    home = (module.__name__, name) if module and name else home_of(thing)
    return Reducer(name or name_of(thing), thing, own, home, obstacle=_obstacle(thing))


def _in_module(module: ModuleType, reference: Serializer) -> Iterator[Reducer]:
    fields, unread = _module_fields(module, reference)
    for name, thing in list(vars(module).items()):
        if not name.startswith("_") and _is_own_reducer(thing, module):
            own = tuple(field for field in fields if field.function is thing)
            fields = [field for field in fields if field.function is not thing]
            if own or not (_is_node(thing) or is_factory(thing)):
                home, obstacle = (module.__name__, name), _obstacle(thing)
                yield Reducer(name, thing, own, home, obstacle=obstacle, is_declared=bool(own))
    yield from map(_of_field, fields)
    yield from unread


def _module_fields(module: ModuleType, reference: Serializer) -> tuple[list[Field], list[Reducer]]:
    """The keys of its graphs and of its own schemas, and the schemas that cannot be read."""
    graphs = sorted(graphs_in(module).values(), key=is_builder)
    fields = [field for graph in graphs for field in graph_fields(graph, reference)]
    unread = []
    for schema in list(vars(module).values()):
        if is_schema(schema) and schema.__module__ == module.__name__:
            try:
                fields += schema_fields(schema)
            except Exception as error:  # An annotation is any expression.
                obstacle = f"Its annotations raised {type(error).__name__}: {error}."
                unread.append(Reducer(schema.__name__, UNKNOWN, obstacle=obstacle))
    unique: dict[tuple[int, str], Field] = {}
    for field in fields:
        unique.setdefault((id(field.schema or field.function), field.key), field)
    return list(unique.values()), unread


def _is_own_reducer(thing: Any, module: ModuleType) -> bool:
    if not callable(thing) or inspect.isclass(thing) or get_origin(thing):
        return False
    inner = innermost(thing)
    made_here = isinstance(thing, partial) or "<locals>" in getattr(inner, "__qualname__", "")
    is_library = str(getattr(inner, "__module__", "")).startswith(("langgraph", "langchain"))
    own = getattr(inner, "__module__", None) == module.__name__ or (made_here and not is_library)
    return own and len(positional(thing) or ()) >= 2


def _is_node(function: Any) -> bool:
    """One that takes what an engine injects is not even a candidate."""
    first, second, *_ = positional(function) or []
    if _INJECTED.search(str(second.annotation)):
        return True
    return first.name == "state" and second.name in _INJECTED_NAMES


def _obstacle(function: Any) -> str | None:
    if inspect.iscoroutinefunction(innermost(function)):
        return "It is async, and an engine does not await a reducer. Define it with plain `def`."
    return None


def _of_field(field: Field) -> Reducer:
    function = field.function
    return Reducer(field.name, function, (field,), home_of(function), obstacle=_obstacle(function))


def name_of(function: Any) -> str:
    if isinstance(function, partial):
        return name_of(function.func)
    home = home_of(function)
    return home[1] if home else getattr(function, "__name__", type(function).__name__)


def home_of(function: Any) -> tuple[str, str] | None:
    """The module and the name that lead to this very object."""
    name = getattr(innermost(function), "__module__", None) or ""
    module = sys.modules.get("operator" if name == "_operator" else name)
    held = vars(module).items() if module else ()
    names = sorted((key for key, value in held if value is function), key=lambda k: k[0] == "_")
    return (module.__name__, names[0]) if module and names else None
