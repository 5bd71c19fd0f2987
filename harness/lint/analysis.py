"""A graph's structure together with what its functions may do, and the same for its subgraphs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import islice, product
from typing import Any

from ..usercode.graphs import is_a, unwrapped
from ..usercode.places import is_library
from ..usercode.structure import END, START, Node, Router, Structure, structure_of
from . import reducers
from .calls import Interpreter
from .conditions import ALWAYS, FAILURE, UNGUARDED, Claims, claims_of
from .hints import destinations_in, is_prebuilt, may_be_list, result_hint
from .results import MAX_CASES, FunctionInfo, ResultReader, Route, Write
from .values import (
    IMPOSSIBLE,
    NONE,
    UNKNOWN,
    Choices,
    Command,
    Dict,
    Part,
    Unknown,
    Value,
    alternatives,
    holders,
    opened,
)


@dataclass(frozen=True, slots=True)
class Outcome:
    """One set of tasks that a node may start, each with what that takes."""

    starts: tuple[tuple[Route, Claims], ...] = ()
    failed: bool = False
    """The node failed, so its handler routes and its edges do not."""
    leaves: bool = False
    """It hands control to the parent graph."""


@dataclass(slots=True)
class NodeInfo:
    """All that is known of one node."""

    node: Node
    function: FunctionInfo = field(default_factory=FunctionInfo)
    handler: FunctionInfo | None = None
    routers: list[FunctionInfo] = field(default_factory=list)
    subgraphs: list["Analysis"] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    complete: bool = True
    """The outcomes are all that there are."""

    @property
    def updaters(self) -> list[FunctionInfo]:
        return [self.function, *filter(None, [self.handler])]

    @property
    def functions(self) -> list[FunctionInfo]:
        return [*self.updaters, *self.routers]

    @property
    def writes(self) -> list[Write]:
        return [write for updater in self.updaters for write in updater.writes]

    @property
    def routes(self) -> list[Route]:
        return [route for function in self.functions for route in function.routes]

    @property
    def unread(self) -> bool:
        """It may write what is not known."""
        return any(updater.unread for updater in self.updaters)

    @property
    def targets(self) -> set[str]:
        """Where it may lead, other than through a join."""
        return {*self.node.edges, *(route.target for route in self.routes if route.target)}


class Analysis:
    def __init__(
        self, structure: Structure, known: dict[int, "Analysis | None"], choices: Choices
    ) -> None:
        self.structure = structure
        self._known, self._choices = known, choices
        self._lists = {name: may_be_list(key.annotation) for name, key in structure.keys.items()}
        self.nodes = {name: self._read_node(node) for name, node in structure.nodes.items()}
        self.functions = [f for info in self.nodes.values() for f in info.functions]
        self.places = [f.place for f in self.functions if f.place and not is_library(f.place.file)]
        self.files = sorted({place.file for place in self.places})
        self.pauses = structure.breakpoints or any(n.function.pauses for n in self.nodes.values())
        self._unread = any(info.function.unread for info in self.nodes.values())
        self.successors = {name: n.targets & self.nodes.keys() for name, n in self.nodes.items()}
        for join in structure.joins:
            for source in join.sources if join.target != END else ():
                self.successors[source].add(join.target)
        self.after = cache(lambda name: reachable(name, self.successors.__getitem__))
        """The nodes that some path leads to from this one."""
        self.writers = cache(self._writers)

    def _read_node(self, node: Node) -> NodeInfo:
        info = NodeInfo(node)
        if node.action is not None:
            info.function = self._read_function(info, node.action, node.destinations)
        if node.handler is not None:
            info.handler = self._read_function(info, node.handler)
        info.routers = [self._read_function(info, router) for router in node.routers]
        _list_outcomes(info)
        return info

    def _read_function(
        self, info: NodeInfo, action: Any, declared: Sequence[str] = ()
    ) -> FunctionInfo:
        router, action = (action, action.action) if isinstance(action, Router) else (None, action)
        hint, paths = result_hint(action), router.paths if router else None
        declared = tuple(dict.fromkeys(paths.values())) if paths else declared
        function = FunctionInfo(
            declared=declared or destinations_in(hint), prebuilt=is_prebuilt(action)
        )
        for_parent: list[Value] = []

        def subgraph(graph: Any, given: Value) -> Value:
            inner = self._analysis_of(graph)
            function.pauses |= inner is None or inner.pauses
            if inner and inner not in info.subgraphs:
                info.subgraphs.append(inner)
                for_parent.extend(inner._commands_for_parent())
            return inner._result_for(given) if inner else UNKNOWN

        interpreter = Interpreter(function, self._choices, subgraph)
        if is_a(unwrapped(action), "ToolNode"):
            tools = unwrapped(action).tools_by_name.values()
            results = [part for it in tools for part in alternatives(interpreter.result(it, []))]
            for_parent += [part.value for part in results if isinstance(part.value, Command)]
            result: Value = Dict()
            function.runs_tools, function.raises = True, False
        else:
            result = interpreter.result(action, [self._state(None if router else info.node)])
        reader = ResultReader(function, self._choices, paths)
        if router:
            reader.routing(Part(result), many=bool(may_be_list(hint)))
            function.may_fork &= may_be_list(hint) is None
        else:
            reader.node_result(Part(self._choices.any_of([result, *for_parent])))
        function.writes = [write for write in function.writes if write.key in self.structure.keys]
        return function

    def _state(self, node: Node | None) -> Dict:
        """As the node is given it. A router is given every key."""

        def held(key: str) -> Unknown:
            return Unknown(repr(key), frozenset({key}), holds=key, several=self._lists.get(key))

        keys = node.reads if node else self.structure.keys
        return Dict(tuple(Part(held(key), key, if_set=True) for key in keys))

    def _analysis_of(self, graph: Any) -> "Analysis | None":
        if id(graph) not in self._known:
            self._known[id(graph)] = None  # A graph may call itself.
            if structure := structure_of(graph):
                self._known[id(graph)] = Analysis(structure, self._known, self._choices)
        return self._known[id(graph)]

    def _commands_for_parent(self) -> Iterator[Value]:
        return (replace(command, graph=NONE) for f in self.functions for _, command in f.to_parent)

    def _result_for(self, given: Value) -> Value:
        """What the graph returns: the value of each output key, whether it wrote that or not."""
        if START in self.inevitable(lambda info, outcome: outcome.leaves):
            return IMPOSSIBLE
        table = opened(given)
        incoming = {part.key: part for part in table.parts} if isinstance(table, Dict) else {}
        parts = []
        for key in self.structure.outputs:
            arrived = incoming.get(key) if key in self.structure.inputs else None
            held = arrived and next(holders(arrived.value), None)
            value = Unknown(holds=held.holds, through=key) if held and self._keeps(key) else UNKNOWN
            if arrived:
                parts.append(Part(value, key, arrived.guard, if_set=arrived.if_set))
            if self._always_writes(key):
                parts[len(parts) - bool(arrived) :] = [Part(value, key)]
            elif self.writers(key):
                guard, _ = self._choices.among([frozenset({self._choices.unreadable()}), ALWAYS])
                parts.append(Part(value, key, guard))
        return Dict(tuple(parts), self._unread)

    def _always_writes(self, key: str) -> bool:
        def always(own: FunctionInfo) -> bool:
            return own.always([w.guard for w in own.writes if w.key == key and not w.if_set])

        sure = {name for name in self.writers(key) if always(self.nodes[name].function)}
        return bool(sure) and START in self.inevitable(lambda n, outcome: n.node.name in sure)

    def _keeps(self, key: str) -> bool:
        writes = [w for n in self.nodes.values() for w in n.function.writes if w.key == key]
        only_echoes = all(write.echo for write in writes) and not self._unread
        return reducers.keeps(self.structure.keys[key]) or only_echoes

    def _writers(self, key: str) -> list[str]:
        nodes = self.nodes.items()
        return [name for name, n in nodes if any(w.key == key and not w.if_set for w in n.writes)]

    def inevitable(self, happens: Callable[[NodeInfo, Outcome], bool]) -> set[str]:
        """The nodes after which a run cannot end, short of failing, unless the thing happens."""
        left = {name for name, info in self.nodes.items() if info.complete}
        joined: dict[str, set[str]] = {}
        for join in self.structure.joins:
            if self._is_dependable(join.sources):
                for source in join.sources:
                    joined.setdefault(source, set()).add(join.target)

        def is_bound(info: NodeInfo, outcome: Outcome) -> bool:
            targets = {route.target for route, _ in outcome.starts}
            onward = () if outcome.leaves else targets | joined.get(info.node.name, set())
            return outcome.failed or happens(info, outcome) or not left.isdisjoint(onward)

        before = None
        while before != len(left):
            before = len(left)
            for name in reversed(self.nodes):
                info = self.nodes[name]
                if name in left and not all(is_bound(info, o) for o in info.outcomes):
                    left.discard(name)
        return left

    def _is_dependable(self, sources: Sequence[str]) -> bool:
        """Whether plain edges alone lead from one node to all of a join's sources."""

        def before(name: str) -> list[str]:
            leading = [other for other, targets in self.successors.items() if name in targets]
            is_plain = len(leading) == 1 and name in self.nodes[leading[0]].node.edges
            return leading if is_plain else []

        return bool(frozenset.intersection(*(reachable(s, before) | {s} for s in sources)))


def reachable(start: str, successors: Callable[[str], Any]) -> frozenset[str]:
    seen: set[str] = set()
    stack = [start]
    while stack:
        fresh = set(successors(stack.pop())) - seen
        seen |= fresh
        stack += fresh
    return frozenset(seen)


def _list_outcomes(info: NodeInfo) -> None:
    edges = tuple((Route(target, UNGUARDED, None), ALWAYS) for target in info.node.edges)
    each_own = [_outcomes_of(info, function) for function in (info.function, *info.routers)]
    combinations = list(islice(product(*each_own), MAX_CASES + 1))
    info.complete &= len(combinations) <= MAX_CASES
    for chosen in combinations:
        starts = (*edges, *(start for outcome in chosen for start in outcome.starts))
        info.outcomes.append(Outcome(leaves=True) if chosen[0].leaves else Outcome(starts))
    if info.handler:
        for outcome in _outcomes_of(info, info.handler):
            starts = tuple((route, needs | {FAILURE}) for route, needs in outcome.starts)
            info.outcomes.append(Outcome(starts, failed=True, leaves=outcome.leaves))


def _outcomes_of(info: NodeInfo, function: FunctionInfo) -> list[Outcome]:
    routes, changed = function.routes, {write.key for write in function.writes}
    guards = [route.guard for route in routes] + [guard for guard, _ in function.to_parent]
    found, complete = function.cases(guards)
    info.complete &= complete
    live = [[routes[position] for position in case if position < len(routes)] for case in found]
    certain = set.intersection(*({r.target for r in case} for case in live)) if live else set()
    outcomes: dict[object, Outcome] = {}
    for case, chosen in zip(found, live, strict=True):
        # What one function starts together shares its conditions: they were written to combine.
        claims = claims_of(branch for route in chosen for branch in route.guard)
        needs = frozenset(c if c.keys and not c.keys & changed else c.past() for c in claims)
        sure = complete and len(chosen) == 1
        starts = tuple((r, ALWAYS if sure and r.target in certain else needs) for r in chosen)
        outcome = Outcome(starts, leaves=len(chosen) < len(case))
        targets = tuple((route.target, route.payload, own) for route, own in starts)
        outcomes.setdefault((outcome.leaves, targets), outcome)
    return list(outcomes.values()) or [Outcome()]
