"""Tell a graph from other objects. No engine is imported: each is known by its classes' names."""

from collections.abc import Iterator
from typing import Any

REFERENCE_ENGINE = f"{__name__.partition('.')[0]}.engine"


def is_a(thing: object, *class_names: str) -> bool:
    return any(cls.__name__ in class_names for cls in type(thing).__mro__)


def engine_of(graph: object) -> str:
    """`reference`, `langgraph`, or else the package of a fork."""
    modules = [cls.__module__ for cls in type(graph).__mro__]
    if any(module.startswith(f"{REFERENCE_ENGINE}.") for module in modules):
        return "reference"
    packages = [module.partition(".")[0] for module in modules]
    return "langgraph" if "langgraph" in packages else packages[0]


def is_builder(thing: object) -> bool:
    return is_a(thing, "StateGraph")


def is_compiled(thing: object) -> bool:
    is_reference = is_a(thing, "CompiledGraph") and engine_of(thing) == "reference"
    return is_reference or is_a(thing, "Pregel")


def is_graph(thing: object) -> bool:
    """A builder or a compiled graph, wrapped or not."""
    return is_builder(thing) or is_compiled(unwrapped(thing))


def layers_of(runnable: Any) -> Iterator[Any]:
    """The object, then what is inside each wrapper that `with_retry`, `bind` or the like made."""
    yield runnable
    if is_a(runnable, "RunnableBindingBase"):
        yield from layers_of(runnable.bound)
    elif is_a(runnable, "RunnableWithFallbacks"):
        yield from layers_of(runnable.runnable)


def unwrapped(runnable: Any) -> Any:
    return [*layers_of(runnable)][-1]


def function_in(runnable: Any) -> Any:
    """The function that LangGraph or LangChain has made a node or a tool of, if there is one."""
    # `with_fallbacks` would evaluate the function's type hints, which may raise.
    inner = unwrapped(runnable)
    functions = (getattr(inner, name, None) for name in ("func", "afunc", "coroutine"))
    return next((function for function in functions if function is not None), None)
