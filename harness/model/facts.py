"""What a user's graph shows without being run: enough to tell which known bugs it can meet."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from .bug import BugReport

Kind = Literal[
    "interrupt",
    "breakpoint",
    "task",
    "subgraph",
    "parent",  # It makes a Command for the parent graph.
    "time-limit",  # It sets one with asyncio.
    "shield",  # With asyncio.
    "error",  # A handler reads its `NodeError`.
    "error-detail",  # It looks at more of the error than its text.
    "raise",  # Or it parses, or looks up, what may not fit.
    "cancellation",  # It raises asyncio's error, or awaits after it has cancelled something.
    "call",  # Of a model, a service or another library.
    "requests",  # A call with that library.
    "requests-status",  # Its `raise_for_status()`.
]

FAILURES: tuple[Kind, ...] = ("raise", "cancellation", "call", "requests", "requests-status")
PAUSES: tuple[Kind, ...] = ("interrupt", "breakpoint")


@dataclass(frozen=True, eq=False)
class Act:
    """Something that a function, or a helper or tool that it calls, may do."""

    kind: Kind
    after: tuple["Act", ...] = ()
    """What the same attempt may have done before."""
    beside: tuple["Act", ...] = ()
    """The tasks and subgraphs among those that may still be running."""
    inner: "Code | GraphFacts | None" = None
    """The task or the subgraph, if it could be read."""
    caught: bool = False
    """The function catches what it raises."""

    def does(self, *kinds: Kind) -> bool:
        """Itself, or at any depth inside. A failure counts only if it comes out."""
        own = {self.kind, *(self.inner.kinds if self.inner else ())}
        return not own.isdisjoint(set(kinds) - set(FAILURES if self.caught else ()))

    def follows(self, *kinds: Kind) -> bool:
        return any(act.does(*kinds) for act in self.after)


@dataclass(frozen=True, eq=False, kw_only=True)
class Code:
    """The function of a node, a handler, a router or a task, with its policies."""

    acts: tuple[Act, ...] = ()
    is_async: bool = False
    retry: Literal["default rule", "own rule"] | None = None
    has_timeout: bool = False
    is_cached: bool = False
    is_tool_node: bool = False
    is_prebuilt: bool = False
    """A library made it for this graph, and wired it."""

    def own(self, *kinds: Kind) -> list[Act]:
        return [act for act in self.acts if act.kind in kinds]

    def does(self, *kinds: Kind) -> bool:
        return not self.kinds.isdisjoint(kinds)

    @cached_property
    def kinds(self) -> frozenset[Kind]:
        """Of its acts, and of those of its tasks and subgraphs."""
        found = {kind for it in self.acts for kind in (it.kind, *getattr(it.inner, "kinds", ()))}
        return frozenset(kind for kind in found if any(act.does(kind) for act in self.acts))

    @cached_property
    def with_tasks(self) -> tuple["Code", ...]:
        """It, the tasks that it calls, and theirs."""
        tasks = (act.inner for act in self.acts if isinstance(act.inner, Code))
        return tuple(dict.fromkeys((self, *(code for task in tasks for code in task.with_tasks))))


@dataclass(frozen=True, eq=False, kw_only=True)
class NodeFacts:
    name: str
    body: Code = Code()
    handler: Code | None = None
    routers: tuple[Code, ...] = ()
    beside: frozenset[str] = frozenset()
    """The nodes that can run in its superstep. Several Sends put it there itself."""
    later: frozenset[str] = frozenset()
    """The nodes that some path leads to from it."""
    writes: frozenset[str] = frozenset()
    """The keys that its own function is seen to write."""
    updates: bool = False
    """Its function may return an update."""
    handler_only_routes: bool = False
    """Its handler returns a `goto`, and is not seen to update or change anything."""
    has_default_handler: bool = False
    has_breakpoint: bool = False
    """Before it."""
    clashes: bool = False
    """It and a node beside it can write a key that takes one write."""
    joins: bool = False
    """It is a source of a join, and another source comes before it."""
    is_entry: bool = False
    """It is START, and has only routers."""

    @cached_property
    def codes(self) -> tuple[Code, ...]:
        """All that runs for it in its own graph, tasks included."""
        own = (self.body, *filter(None, [self.handler]), *self.routers)
        return tuple(code for it in own for code in it.with_tasks)

    def does(self, *kinds: Kind) -> bool:
        return not self.kinds.isdisjoint(kinds)

    @cached_property
    def kinds(self) -> frozenset[Kind]:
        """Without the failures that its handler takes."""
        own = self.body.kinds - set(FAILURES if self.handler else ())
        return own.union(*(code.kinds for code in (self.handler, *self.routers) if code))


@dataclass(frozen=True, eq=False, kw_only=True)
class GraphFacts:
    nodes: tuple[NodeFacts, ...]
    """An `@entrypoint` has one."""
    checkpointer: bool | None = None
    """None if it was compiled without a word on that, so that it inherits its caller's."""
    has_breakpoints: bool = False
    keeps_builder: bool = False
    """The user's code holds on to its builder, and so can compile it again."""
    untracked: frozenset[str] = frozenset()
    inputs: frozenset[str] = frozenset()

    @cached_property
    def kinds(self) -> frozenset[Kind]:
        """What shows to a node that calls it. A Command for the parent shows one level up only."""
        found: set[Kind] = {"breakpoint"} if self.has_breakpoints else set()
        found.update(*(node.kinds for node in self.nodes))
        sends = any(code.own("parent") for node in self.nodes for code in node.body.with_tasks)
        return frozenset(found if sends else found - {"parent"})


@dataclass(frozen=True, slots=True, kw_only=True)
class Usage:
    """How the source around a graph calls it, as far as that is spelled out."""

    exit_durability: bool = False
    max_concurrency: bool = False
    drains: bool = False
    is_async: bool = False
    has_sqlite: bool = False
    answers_by_id: bool = False
    """It resumes, and never with a bare answer."""
    updates_on_resume: bool = False
    saved_builders: frozenset[str] = frozenset()
    """The variables on which it calls `compile` with a checkpointer."""


@dataclass(frozen=True, eq=False)
class Site:
    """A node, where it stands in the user's graph."""

    node: NodeFacts
    graph: GraphFacts
    is_saved: bool
    """Its graph runs with a checkpointer."""
    usage: Usage
    caller: "Site | None" = None

    @property
    def path(self) -> tuple[str, ...]:
        return (*(self.caller.path if self.caller else ()), self.node.name)

    @property
    def siblings(self) -> list[NodeFacts]:
        return [node for node in self.graph.nodes if node.name in self.node.beside]


@dataclass(frozen=True, slots=True)
class Exposure:
    """A bug of the installed engine, and whether a node can meet it."""

    bug: BugReport
    at: Callable[[Site], bool]


def sites_in(
    graph: GraphFacts, is_saved: bool, usage: Usage, caller: Site | None = None
) -> Iterator[Site]:
    """Its nodes, and those of its subgraphs at any depth."""
    for node in graph.nodes:
        yield (site := Site(node, graph, is_saved, usage, caller))
        for inner in subgraphs_of(node.codes):
            yield from sites_in(inner, is_saved and inner.checkpointer is not False, usage, site)


def subgraphs_of(codes: Iterable[Code]) -> list[GraphFacts]:
    inner = (act.inner for code in codes for act in code.acts)
    return list(dict.fromkeys(it for it in inner if isinstance(it, GraphFacts)))
