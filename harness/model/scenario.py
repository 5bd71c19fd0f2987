"""A scenario: a graph, its checkpointer and options, and what the client does."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from .calls import Call, Option, Options, Place, options_set
from .graph import Drain, Graph, Hang
from .record import Millis, Record, changed

HEALING_CALLS = 30
"""The most resumes that `heal` stands for."""


class Argument(NamedTuple):
    """An option as a call passes it."""

    place: Place
    option: Option
    value: Any
    is_ms: bool


class Store(Record):
    """The checkpointer. Successive writes take the listed times in turn."""

    kind: Literal["memory", "sqlite"] = "memory"
    checkpoint_ms: tuple[Millis, ...] = ()
    writes_ms: tuple[Millis, ...] = ()

    @property
    def instant(self) -> bool:
        return not any((*self.checkpoint_ms, *self.writes_ms))


class Twin(Record):
    """A second run of the same graph that must end in the same state."""

    options: Options = Options()
    seed: int = 0
    calm: bool = False
    """Leave out every fault and all the checkpointer's latency."""


class Scenario(Record):
    format: Literal[1] = 1
    graph: Graph
    calls: Annotated[tuple[Call, ...], Field(min_length=1, max_length=100)] = (Call(),)
    store: Store | None = None
    heal: bool = False
    """After the calls, resume without faults until the run ends or makes no more progress."""
    options: Options = Options()
    seed: int = 0
    """Picks the jitter and the scheduling order."""
    twin: Twin | None = None

    @model_validator(mode="after")
    def _can_be_driven(self) -> Self:
        if self.store is None and (self.heal or any(c.action != "start" for c in self.calls)):
            raise ValueError("only a scenario with a store can resume, update or heal")
        if self.calls[0].action not in ("start", "update"):
            raise ValueError("the first call must be a start or an update")
        if any(call.goto and not self.graph.node(call.goto) for call in self.calls):
            raise ValueError("a call's goto names a missing node")
        if self.options.cache and any(map(_caches_a_router, self.graph.all_graphs())):
            raise ValueError("a cached node takes no router: what a hit does to one is unspecified")
        for options in (self.options, *([self.twin.options] if self.twin else [])):
            if (options.nested or self.graph.entrypoint) and not self._is_one_turn():
                raise ValueError("a nested graph or an entrypoint takes one start, then resumes")
            if options.sync_calls and self._needs_a_loop():
                raise ValueError("sync calls take no hang, abort, delayed cut or entrypoint")
        return self

    def arguments(self, record: Call | Options) -> Iterator[Argument]:
        """What the engine is given for the options of one call, or for those of all."""
        present = {None: True, "store": self.store, "stream": self.options.stream}
        for name, option, own in options_set(record):
            if option.place and present[option.only_with]:
                moved = option.misplaced_by and getattr(self.options, option.misplaced_by)
                value = own if option.value is None else option.value
                value = list(value) if isinstance(value, tuple) else value
                place: Place = "configurable" if moved else option.place
                yield Argument(place, option, value, name.endswith("_ms"))

    def drains(self) -> bool:
        """Other scenarios pass no RunControl, as most callers do not."""
        from_outside = any(call.cut and call.cut.kind == "drain" for call in self.calls)
        return from_outside or any(isinstance(step, Drain) for step in self.graph.all_steps())

    def interrupts_without_a_store(self) -> bool:
        """That is a misuse of the engine. No run makes such a scenario, but a file may hold one."""
        return self.store is None and self.graph.interrupts()

    def _is_one_turn(self) -> bool:
        first, *rest = self.calls
        later = all(c.action in ("resume", "repeat") and not c.with_update for c in rest)
        return first.action == "start" and later

    def _needs_a_loop(self) -> bool:
        cuts = [call.cut for call in self.calls if call.cut]
        timed = any(cut.kind == "abort" or cut.at.delay_ms for cut in cuts)
        hangs = any(isinstance(step, Hang) for step in self.graph.all_steps())
        # An entrypoint may wait for its stream on a second thread, which the simulator cannot give.
        return timed or hangs or self.graph.entrypoint


def _caches_a_router(graph: Graph) -> bool:
    return any(node.router and (node.cache or graph.defaults.cache) for node in graph.nodes)


def twin_of(scenario: Scenario) -> Scenario | None:
    """The scenario that `scenario.twin` describes."""
    twin = scenario.twin
    if twin is None:
        return None
    other = changed(scenario, twin=None, options=twin.options, seed=twin.seed)
    if not twin.calm:
        return other
    calls = tuple(changed(call, cut=None) for call in scenario.calls)
    return changed(other, calls=calls, store=scenario.store and Store(kind=scenario.store.kind))
