"""A scenario: a graph, the store and options that it runs with, and what the client does."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from .graph import Graph, Hang, Key, MessageEdit
from .record import Count, Millis, Name, Positive, Record

SCENARIO_FORMAT = 1
HEALING_CALLS = 30
"""The most resumes that healing makes."""

StreamMode = Literal["values", "updates", "custom"]
CutKind = Literal["crash", "abort", "drain", "store-error", "store-outage"]
Action = Literal["start", "resume", "repeat", "update", "edit"]


class Anchor(Record):
    """A moment in one call, named by an event so that it survives shrinking."""

    label: str | None = None
    """The body whose start or end to wait for; None is the start of the call."""
    edge: Literal["start", "end"] = "start"
    nth: Positive = 1
    saves: Count = 0
    """Then let this many store boundaries pass. Each write has two: before it and after it."""
    delay_ms: Millis = 0


class Cut(Record):
    """An outside fault. A `store-error` fails the next write, an outage the rest of the call's."""

    kind: CutKind = "crash"
    at: Anchor = Anchor()
    reason: str | None = None


class Call(Record):
    """One thing that the client does.

    start   sends plain input.
    resume  answers what the last call asked, or sends None if it asked nothing. If the last
            input never reached the store, it sends input again.
    repeat  sends the latest answers again, by interrupt id.
    update  sends a Command with an update, and `goto` if given.
    edit    calls `update_state`, as the node in `goto` if given.
    """

    action: Action = "start"
    cut: Cut | None = None
    keys: tuple[Key, ...] = ()
    messages: tuple[MessageEdit, ...] = ()
    text: str = ""
    goto: Name | None = None
    answer: Literal["all", "first", "last", "none"] = "all"
    values: tuple[JsonValue, ...] = ()
    """Answers to give in turn, in place of unique tokens."""
    by_id: bool = False
    """Address a lone answer by interrupt id too."""
    with_update: bool = False
    """Have the answering Command append to the log as well."""
    new_thread: bool = False
    same_input: bool = False
    same_control: bool = False
    context: bool = False
    wait_ms: Millis = 0


class Store(Record):
    """The checkpointer. Successive writes take the listed times in turn."""

    kind: Literal["memory", "sqlite"] = "memory"
    checkpoint_ms: tuple[Millis, ...] = ()
    writes_ms: tuple[Millis, ...] = ()

    @property
    def instant(self) -> bool:
        return not any((*self.checkpoint_ms, *self.writes_ms))


class Options(Record):
    durability: Literal["sync", "async", "exit"] | None = None
    sync_calls: bool = False
    stream: tuple[StreamMode, ...] = ()
    """Stream in these modes in place of invoking."""
    stream_subgraphs: bool = False
    only_log: bool = False
    """Pass `output_keys=["log"]`."""
    max_concurrency: Positive | None = None
    recursion_limit: Annotated[int, Field(ge=0, le=1000)] | None = 40
    misplace_limit: bool = False
    """Put the recursion limit under `configurable`."""
    nested: bool = False
    """Make the compiled graph the only node of an outer graph."""
    compile_twice: bool = False
    cache: bool = False
    run_id: bool = False
    idle_thread_id: bool = False
    """Configure a thread id although there is no store."""
    stagger: Count = 0
    """Unless 0, picks a delay of under 50 ms for the start of each node."""

    @model_validator(mode="after")
    def _pauses_can_be_seen(self) -> Self:
        if self.stream == ("custom",):
            raise ValueError("a custom stream hides pauses: add 'values' or 'updates'")
        if self.sync_calls and ("custom" in self.stream or self.stream_subgraphs):
            raise ValueError("sync calls stream 'values' and 'updates' of the root graph only")
        return self


class Twin(Record):
    """A second run of the same graph that must end in the same state."""

    options: Options = Options()
    seed: int = 0
    calm: bool = False
    """Leave out every cut and all store latency."""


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
    changes: dict[str, object] = {"twin": None, "options": twin.options, "seed": twin.seed}
    if twin.calm:
        changes["calls"] = tuple(call.model_copy(update={"cut": None}) for call in scenario.calls)
        changes["store"] = scenario.store and Store(kind=scenario.store.kind)
    return scenario.model_copy(update=changes)
