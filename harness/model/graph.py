"""A graph whose every piece of user code is a script from a closed set of steps."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from .memo import MEMO_SLOTS, remembered
from .policies import Cache, ErrorSpec, Retry, Timeout
from .record import Count, Millis, Name, Positive, Record

START = "__start__"
END = "__end__"
NOWHERE = "__nowhere__"
"""A routing target that names no node, on purpose."""

Key = Literal[
    "note",  # plain: takes one write in a superstep
    "tally",  # a reducer whose update (a string) is not of the state's type (counts by string)
    "votes",  # an appending reducer to which every writer gives the same value
    "brittle",  # a reducer that raises
    "scratch",  # untracked, guarded
    "loose",  # untracked, unguarded
    "private",  # plain; left out of the input and output schemas under `narrow_io`
    "echo",  # an appending reducer, which the outer graph of a nested run shares
    "mistyped",  # declared an integer, written a string
    "unknown",  # in no schema
]
"""State keys beside `log`, the append-only list of tokens that every graph has."""

SignalKind = Literal["heartbeat", "stream", "write", "task", "callback"]
ValidForm = Literal["update", "command", "commands"]
InvalidForm = Literal[
    "none",
    "list",
    "empty-list",
    "string",
    "empty-string",
    "one",
    "zero",
    "true",
    "false",
    "message",
]


class Tagged(Record):
    do: str

    @model_serializer(mode="wrap")
    def _keep_the_tag(self, dump: SerializerFunctionWrapHandler) -> dict[str, object]:
        """Files leave defaults out, but a step cannot be read back without `do`."""
        return {"do": self.do, **dump(self)}


class Passing(Tagged):
    """A step that acts only on some passes. The count is by label and survives crashes."""

    skip: Count = 0
    times: Positive | None = None


class Sleep(Passing):
    do: Literal["sleep"] = "sleep"
    ms: Millis


class Block(Passing):
    """Hold the thread without yielding to the event loop."""

    do: Literal["block"] = "block"
    ms: Millis


class Hang(Passing):
    do: Literal["hang"] = "hang"


class Fail(Passing):
    do: Literal["fail"] = "fail"
    error: ErrorSpec = ErrorSpec()


class Signal(Passing):
    """Show progress. A `write` appends to the state key `draft`."""

    do: Literal["signal"] = "signal"
    kind: SignalKind = "heartbeat"


class Drain(Passing):
    do: Literal["drain"] = "drain"
    reason: str | None = None


class Ask(Tagged):
    """Call `interrupt`."""

    do: Literal["ask"] = "ask"
    text: str = ""


class Spawn(Tagged):
    """Start child tasks together, then await them all."""

    do: Literal["spawn"] = "spawn"
    tasks: Annotated[tuple[Task, ...], Field(min_length=1)]
    catch: bool = False


class Nest(Tagged):
    """Invoke a subgraph on an empty log of its own."""

    do: Literal["nest"] = "nest"
    graph: Graph


class UseTools(Tagged):
    """Have a ToolNode answer one model message that calls each of these tools."""

    do: Literal["tools"] = "tools"
    tools: Annotated[tuple[Tool, ...], Field(min_length=1)]


Step = Annotated[
    Sleep | Block | Hang | Fail | Signal | Drain | Ask | Spawn | Nest | UseTools,
    Field(discriminator="do"),
]


class Task(Record):
    steps: tuple[Step, ...] = ()
    retry: Retry | None = None
    timeout: Timeout | None = None
    returns_none: bool = False


class Tool(Record):
    steps: tuple[Step, ...] = ()
    reply: Literal["text", "command", "unpaired-command", "bare-command"] = "text"
    """An unpaired Command answers another call; a bare one leaves the messages alone."""


class Dispatch(Record):
    """One Send."""

    node: Name
    text: str = ""
    timeout: Timeout | None = None


class Route(Record):
    """Where to go. Of several routes, the first that applies is taken."""

    to: tuple[Name, ...] = ()
    sends: tuple[Dispatch, ...] = ()
    laps: Positive | None = None
    """Applies only while the log holds fewer than this many of the node's earlier tokens."""


class MessageEdit(Record):
    id: str | None = None
    form: Literal["dict", "tuple", "remove"] = "dict"
    text: str = ""


class Result(Record):
    """What a body returns once its steps are through. With `goto` it is always a Command."""

    form: ValidForm | InvalidForm = "update"
    silent: bool = False
    """Leave `log` alone."""
    keys: tuple[Key, ...] = ()
    text: str = ""
    messages: tuple[MessageEdit, ...] = ()
    goto: tuple[Route, ...] = ()
    to_parent: bool = False


class Body(Record):
    steps: tuple[Step, ...] = ()
    result: Result = Result()
    linger_ms: Millis | None = None
    """Swallow a cancellation, wait this long, stream, and return all the same."""
    sync: bool = False


class Handler(Body):
    ignores_error: bool = False
    """Declare no `error` parameter. A default handler always declares one."""


class Router(Record):
    steps: tuple[Step, ...] = ()
    routes: tuple[Route, ...] = ()


class Policies(Record):
    retry: Retry | None = None
    timeout: Timeout | None = None
    handler: Handler | None = None
    cache: Cache | None = None


class Defaults(Policies):
    order: Literal["first", "last", "split"] = "first"
    """Set before the nodes are added, after them, or one at a time between them."""


class Node(Body, Policies):
    name: Name
    next: tuple[Name, ...] = ()
    router: Router | None = None
    pause_before: bool = False
    pause_after: bool = False
    undeclared: bool = False
    """Leave the targets of `result.goto` out of the node's declared destinations."""


class Join(Record):
    sources: Annotated[tuple[Name, ...], Field(min_length=2)]
    target: Name


class Graph(Record):
    __slots__ = MEMO_SLOTS

    nodes: Annotated[tuple[Node, ...], Field(min_length=1, max_length=1000)]
    entry: tuple[Name, ...] = ()
    entry_router: Router | None = None
    joins: tuple[Join, ...] = ()
    defaults: Defaults = Field(default_factory=Defaults)
    state: Literal["typed-dict", "dataclass", "pydantic"] = "typed-dict"
    narrow_io: bool = False
    entrypoint: bool = False
    """Run the only node through the functional API."""

    @model_validator(mode="after")
    def _holds_together(self) -> Self:
        names = [node.name for node in self.nodes]
        if len(set(names)) != len(names) or {START, END, NOWHERE} & set(names):
            raise ValueError(f"node names must be unique and not reserved: {names}")
        if not self.entry and self.entry_router is None:
            raise ValueError("a graph needs an entry or an entry_router")
        wired = {*self.entry, *(name for node in self.nodes for name in node.next if name != END)}
        wired.update(name for join in self.joins for name in (*join.sources, join.target))
        routed = {name for route in self.routes() for name in targets(route)} - {END, NOWHERE}
        if unknown := (wired | routed) - set(names):
            raise ValueError(f"edges or routes name missing nodes: {sorted(unknown)}")
        if self.entrypoint and not self._is_a_lone_function():
            raise ValueError("an entrypoint is one node with only steps, a retry and a timeout")
        return self

    def _is_a_lone_function(self) -> bool:
        node = self.nodes[0]
        lone = Node(name=node.name, steps=node.steps, retry=node.retry, timeout=node.timeout)
        wiring = (self.joins, self.entry_router, self.defaults)
        return self.nodes == (lone,) and wiring == ((), None, Defaults())

    def node(self, name: str) -> Node | None:
        return self._nodes_by_name().get(name)

    @remembered
    def _nodes_by_name(self) -> dict[str, Node]:
        return {node.name: node for node in reversed(self.nodes)}

    @remembered
    def bodies(self) -> tuple[Body, ...]:
        """This graph's nodes and handlers, without those of its subgraphs."""
        owners: tuple[Policies, ...] = (*self.nodes, self.defaults)
        return (*self.nodes, *(owner.handler for owner in owners if owner.handler))

    def routers(self) -> Iterator[Router]:
        routers = (self.entry_router, *(node.router for node in self.nodes))
        return (router for router in routers if router)

    def routes(self) -> Iterator[Route]:
        """Every route that ends in this graph, a subgraph's commands to its parent included."""
        for router in self.routers():
            yield from router.routes
        for body in self.bodies():
            if not body.result.to_parent:
                yield from body.result.goto
            yield from routes_from_below(body.steps)

    def timeouts(self) -> Iterator[Timeout]:
        """Of this graph's nodes, defaults and Sends, and of tasks at any depth."""
        tasks = (t for step in self.all_steps() if isinstance(step, Spawn) for t in step.tasks)
        sends = (send for route in self.routes() for send in route.sends)
        owners: list[Policies | Task | Dispatch] = [*self.nodes, self.defaults, *tasks, *sends]
        return (owner.timeout for owner in owners if owner.timeout)

    @remembered
    def all_steps(self) -> tuple[Step, ...]:
        """Every step at any depth."""
        scripts: tuple[Script, ...] = (*self.bodies(), *self.routers())
        return tuple(step for script in scripts for step in steps_within(script.steps))

    def all_graphs(self) -> tuple[Graph, ...]:
        return (self, *(step.graph for step in self.all_steps() if isinstance(step, Nest)))

    def has_breakpoints(self) -> bool:
        """At any depth, as for `interrupts`."""
        nodes = (node for graph in self.all_graphs() for node in graph.nodes)
        return any(node.pause_before or node.pause_after for node in nodes)

    def interrupts(self) -> bool:
        return self.has_breakpoints() or any(isinstance(step, Ask) for step in self.all_steps())


Script = Body | Router | Task | Tool


def labelled(
    graph: Graph, prefix: str = "", *, as_run: bool = True
) -> Iterator[tuple[str, Graph | Script]]:
    """The graph, then each function with its label, followed by all that the function calls.

    A graph's label is the prefix of those within it. `as_run` gives the labels of a history,
    without the keys of Sends. Otherwise the default handler comes once, and not for each node.
    """
    yield prefix, graph
    default = graph.defaults.handler
    scripts: list[tuple[str, Script | None]]
    scripts = [(f"{START if as_run else 'START'}:router", graph.entry_router)]
    scripts += [] if as_run else [("defaults:handler", default)]
    for node in graph.nodes:
        scripts += [(node.name, node), (f"{node.name}:router", node.router)]
        scripts += [(f"{node.name}:handler", node.handler or (default if as_run else None))]
    for label, script in scripts:
        if script:
            yield from _with_callees(prefix + label, script, as_run)


def _with_callees(label: str, script: Script, as_run: bool) -> Iterator[tuple[str, Graph | Script]]:
    yield label, script
    for number, nest in enumerate((step for step in script.steps if isinstance(step, Nest)), 1):
        prefix = f"{label}|" if number == 1 else f"{label}:{number}|"
        yield from labelled(nest.graph, prefix, as_run=as_run)
    children = [child for step in script.steps for child in children_of(step)]
    for role, kind in (("task", Task), ("tool", Tool)):
        for number, child in enumerate((it for it in children if isinstance(it, kind)), 1):
            yield from _with_callees(f"{label}:{role}{number}", child, as_run)


def targets(route: Route) -> tuple[str, ...]:
    return (*route.to, *(send.node for send in route.sends))


def routes_from_below(steps: tuple[Step, ...]) -> Iterator[Route]:
    for step in steps:
        if isinstance(step, Nest):
            for body in step.graph.bodies():
                if body.result.to_parent:
                    yield from body.result.goto


def children_of(step: Step) -> tuple[Task | Tool, ...]:
    """The tasks or tools that a step calls."""
    return step.tasks if isinstance(step, Spawn) else getattr(step, "tools", ())


def steps_within(steps: tuple[Step, ...]) -> Iterator[Step]:
    for step in steps:
        yield step
        if isinstance(step, Nest):
            yield from step.graph.all_steps()
        for child in children_of(step):
            yield from steps_within(child.steps)


for _model in (Spawn, Nest, UseTools, Task, Tool, Body, Handler, Router, Defaults, Node, Graph):
    _model.model_rebuild()
