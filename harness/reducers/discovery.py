"""Finds the reducers in a function, a module, a state schema or a graph."""

import inspect
import re
import sys
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import redirect_stdout
from dataclasses import is_dataclass, replace
from functools import partial
from types import ModuleType
from typing import Any, get_origin

from ..isolation.guard import Allowed, Guard
from ..usercode.factories import has_factory_name, is_factory, lacking
from ..usercode.graphs import engine_of, function_in, is_a, is_builder, is_graph, unwrapped
from ..usercode.hints import UNKNOWN, bare, class_hints, innermost, positional
from ..usercode.loading import (
    GraphSource,
    factories_in,
    graphs_in,
    label_of,
    made_beside,
    named_by,
)
from ..usercode.specs import BadSpec, split_spec, users_errors
from ..usercode.structure import actions_of, channel_key, keys_of
from .inputs.code_facts import facts_of
from .reducer import Field, Reducer

_WANTED = "Name a function of (state, update), a module, a state schema, a graph or its factory."
_INJECTED = re.compile(r"\b(RunnableConfig|Runtime|BaseStore|StreamWriter|NodeError)\b")
_INJECTED_NAMES = ("config", "runtime", "store", "writer")
_REDUCING_CHANNELS = ("BinaryOperatorAggregate", "DeltaChannel")


def discover(
    targets: Sequence[Any], all_functions: bool = False, named: Collection[str] = ()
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
            thing, reducers = _reducers(target)
        if isinstance(thing, ModuleType):
            modules.append((target, thing, reducers))
        for reducer in reducers:
            key = (reducer.name, id(reducer.function), repr([it.hint for it in reducer.fields]))
            if key not in found or (reducer.is_declared and not found[key].is_declared):
                found[key] = reducer
            else:
                fields = map(_in_both, found[key].fields, reducer.fields)
                found[key] = replace(found[key], fields=tuple(fields))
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
        return discover(others, all_functions, named)
    return chosen


def _factory_in(target: Any, module: ModuleType) -> Any:
    """As a target. It is for a module that holds nothing else."""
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


def _reducers(target: Any) -> tuple[Any, list[Reducer]]:
    """What the target names, and the reducers in that."""
    if not isinstance(target, str):
        home = sys.modules.get(getattr(innermost(target), "__module__", None) or "")
        return target, _guarded(GraphSource(_name_of(target), target, home), None)
    source = named_by(target)
    reducers = _guarded(source, split_spec(target)[1])
    return source.found, [replace(it, spec=target) for it in reducers]


def _guarded(source: GraphSource, name: str | None) -> list[Reducer]:
    """A factory is called, an annotation is any expression, and a lazy object may connect."""
    guard, reducers = Guard(Allowed()), []
    try:
        with guard.active():
            reducers = list(_inside(source, name))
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


def _inside(source: GraphSource, name: str | None) -> Iterator[Reducer]:
    """`name` is the attribute that a SPEC gave."""
    thing, module = source.found, source.module
    if isinstance(thing, ModuleType):
        yield from _in_module(thing)
    elif source.project:  # What it lists is a graph or a factory, whatever its name.
        yield from map(_of_field, _graph_fields(source.read()))
    elif _is_schema(thing):
        yield from map(_of_field, _schema_fields(thing))
    elif field := _annotated_field("", thing) or _channel_field(thing):
        yield _of_field(replace(field, key=name or _name_of(field.function)))
    elif reducer := _as_reducer(thing, name, module):
        yield reducer
    elif is_graph(thing) or is_factory(thing) or has_factory_name(name or ""):
        yield from map(_of_field, _graph_fields(source.read()))
    else:
        raise BadSpec(f"{name or _name_of(thing)} is no reducer, and holds none. {_WANTED}")


def _as_reducer(thing: Any, name: str | None, module: ModuleType | None) -> Reducer | None:
    if not callable(thing) or inspect.isclass(thing) or positional(thing) is None:
        return None
    fields = _module_fields(module)[0] if module else []
    own = tuple(field for field in fields if field.function == thing)
    if not own and is_factory(thing):
        return None
    home = (module.__name__, name) if module and name else _home_of(thing)
    return Reducer(name or _name_of(thing), thing, own, home)


def _in_module(module: ModuleType) -> Iterator[Reducer]:
    fields, unread = _module_fields(module)
    for name, thing in list(vars(module).items()):
        if not name.startswith("_") and _is_own_reducer(thing, module):
            own = tuple(field for field in fields if field.function is thing)
            fields = [field for field in fields if field.function is not thing]
            if own or not (_is_node(thing) or is_factory(thing)):
                yield Reducer(name, thing, own, (module.__name__, name), is_declared=bool(own))
    yield from map(_of_field, fields)
    yield from unread


def _module_fields(module: ModuleType) -> tuple[list[Field], list[Reducer]]:
    """The keys of its graphs and of its own schemas, and the schemas that cannot be read."""
    graphs = sorted(graphs_in(module).values(), key=is_builder)
    fields = [field for graph in graphs for field in _graph_fields(graph)]
    unread = []
    for schema in list(vars(module).values()):
        if _is_schema(schema) and schema.__module__ == module.__name__:
            try:
                fields += _schema_fields(schema)
            except Exception as error:  # An annotation is any expression.
                obstacle = f"Its annotations raised {type(error).__name__}: {error}."
                unread.append(Reducer(schema.__name__, UNKNOWN, obstacle=obstacle))
    if fields or graphs:  # Otherwise `discover` takes the factory as the target.
        # A schema that the factory defines is a new class at each call.
        names = {_of_field(field).name for field in fields}
        made = (field for graph in made_beside(module).values() for field in _graph_fields(graph))
        fields += (field for field in made if _of_field(field).name not in names)
    unique: dict[tuple[int, str], Field] = {}
    for field in fields:
        key = (id(field.schema or field.function), field.key)
        unique[key] = _in_both(unique[key], field) if key in unique else field
    return list(unique.values()), unread


def _in_both(field: Field, again: Field) -> Field:
    return replace(field, graphs=(*field.graphs, *again.graphs))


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


def _of_field(field: Field) -> Reducer:
    return Reducer(field.name, field.function, (field,), _home_of(field.function))


def _name_of(function: Any) -> str:
    if isinstance(function, partial):
        return _name_of(function.func)
    home = _home_of(function)
    return home[1] if home else getattr(function, "__name__", type(function).__name__)


def _home_of(function: Any) -> tuple[str, str] | None:
    """The module and the name that lead to this very object."""
    name = getattr(innermost(function), "__module__", None) or ""
    module = sys.modules.get("operator" if name == "_operator" else name)
    held = vars(module).items() if module else ()
    names = sorted((key for key, value in held if value is function), key=lambda k: k[0] == "_")
    return (module.__name__, names[0]) if module and names else None


def _is_schema(thing: Any) -> bool:
    if not isinstance(thing, type):
        return False
    is_record = issubclass(thing, dict) and hasattr(thing, "__total__")
    return is_record or is_dataclass(thing) or hasattr(thing, "model_fields")


def _schema_fields(schema: Any) -> list[Field]:
    hints = class_hints(schema)
    return [field for name in hints if (field := _annotated_field(name, hints[name], schema))]


def _annotated_field(name: str, annotation: Any, schema: Any = None) -> Field | None:
    """As in LangGraph, a channel among the marks comes before any function."""
    hint, marks = bare(annotation)
    for mark in marks:
        kinds = {cls.__name__ for cls in (mark if isinstance(mark, type) else type(mark)).__mro__}
        if "BaseChannel" in kinds or "UntrackedValue" in kinds:
            # A subclass supplies its reducer when it is made.
            is_made_here = isinstance(mark, type) and kinds.intersection(_REDUCING_CHANNELS)
            field = _channel_field(mark(hint) if is_made_here else mark)
            return field and replace(field, key=name, hint=hint, schema=schema)
    for mark in reversed(marks):
        if callable(mark) and not inspect.isclass(mark) and positional(mark) is not None:
            return Field(name, hint, mark, schema)
    return None


def _channel_field(thing: Any) -> Field | None:
    if not is_a(thing, *_REDUCING_CHANNELS):
        return None
    key = channel_key("", thing)
    return Field("", bare(key.annotation)[0], key.reducer, batched=key.batched)


def _graph_fields(graph: Any) -> Iterator[Field]:
    """Subgraphs count whether they are nodes or a node's function calls them."""
    graphs = [graph := unwrapped(graph)]
    engine, serde = engine_of(graph), getattr(getattr(graph, "checkpointer", None), "serde", None)
    for each in graphs:
        for inner in map(unwrapped, filter(is_graph, _reached_from(each))):
            if not any(inner is known for known in graphs):
                graphs.append(inner)
    for each, key in ((it, key) for it in graphs for key in keys_of(it) if key.reducer is not None):
        # The schema comes first, since a DeltaChannel forgets the type's arguments.
        hints = class_hints(key.schema) if _is_schema(key.schema) else {}
        hint, _ = bare(hints.get(key.name, key.annotation))
        yield Field(key.name, hint, key.reducer, key.schema, key.batched, engine, serde, (each,))


def _reached_from(graph: Any) -> Iterator[Any]:
    for action in map(unwrapped, actions_of(graph)):
        for step in action.steps if is_a(action, "RunnableSequence", "RunnableSeq") else [action]:
            for part in (step, function_in(step)):
                yield from facts_of(part).objects
