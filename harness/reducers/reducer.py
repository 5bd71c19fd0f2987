"""A reducer to test, and what is known about it beforehand."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import metadata
from typing import Any

from .report import BATCHING

_LEAST_SECONDS, _SECONDS_PER_CASE = 120, 0.3


@dataclass(frozen=True)
class Serializer:
    name: str
    trip: Callable[[Any], Any]
    """Saves a value and loads it again."""
    version: str
    code: tuple[str, ...]
    """Lines of Python that define the same as `saved(value)`."""


def langgraph_serializer(serde: Any = None) -> Serializer | None:
    """LangGraph's default, or a checkpointer's own. None if LangGraph is not installed."""
    try:
        from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

        version = metadata.version("langgraph")
    except ImportError:
        return None
    remark = "" if serde is None else "  # or graph.checkpointer.serde, which was tested"
    code = (
        "from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer",
        f"serde = JsonPlusSerializer(){remark}",
        "saved = lambda value: serde.loads_typed(serde.dumps_typed(value))",
    )
    serde = JsonPlusSerializer() if serde is None else serde
    return Serializer("langgraph", lambda v: serde.loads_typed(serde.dumps_typed(v)), version, code)


@dataclass(frozen=True)
class Field:
    """A state key with a reducer."""

    key: str
    hint: Any
    function: Any
    schema: Any = None
    batched: bool = False
    """Whether the reducer takes a list of writes, as a `DeltaChannel`'s does."""
    engine: str | None = None
    serde: Any = None
    """That of its graph's checkpointer."""
    graphs: tuple[Any, ...] = ()
    """Those that are known to have the key."""

    @property
    def name(self) -> str:
        return f"{self.schema.__name__}.{self.key}" if isinstance(self.schema, type) else self.key


@dataclass(frozen=True)
class Reducer:
    name: str
    function: Any
    fields: tuple[Field, ...] = ()
    """The keys that use it."""
    home: tuple[str, str] | None = None
    """The module and the name to import it by."""
    spec: str | None = None
    """The SPEC that it was found by."""
    obstacle: str | None = None
    """Why it cannot be tested."""
    is_declared: bool = True
    """False for a function that only has the look of a reducer."""

    def is_batched(self, options: "Options") -> bool:
        """Where no key says, to require the law is to say that it takes lists of writes."""
        if self.fields:
            return all(field.batched for field in self.fields)
        return BATCHING in options.require


@dataclass(frozen=True)
class Options:
    seed: int
    examples: int
    require: frozenset[str] = frozenset()
    states: Any = None
    """A strategy, a list of values or a type, in place of the hint. So is `updates`."""
    updates: Any = None
    pairs: tuple[tuple[Any, Any], ...] = ()
    """States with an update each, tried before anything else."""
    equal: Callable[[Any, Any], bool] | None = None
    time_limit: float | None = None
    parallel_writers: Callable[[Any, str], Sequence[str]] = lambda graph, key: ()
    """The nodes of a graph that may write a key in one superstep. Lint knows."""

    @property
    def seconds(self) -> float:
        """The real time after which a reducer is given up as inconclusive."""
        return self.time_limit or max(_LEAST_SECONDS, _SECONDS_PER_CASE * self.examples)
