"""A graph's structure together with what its functions may do, and the same for its subgraphs."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, product
from typing import Any, Literal, get_args, get_origin

from ..annotations import annotations_of
from ..usercode.graphs import function_in, is_a, unwrapped
from ..usercode.hints import innermost, members, resolved
from ..usercode.places import is_library
from ..usercode.structure import END, START, Node, Router, Structure, structure_of
from . import reducers
from .calls import Interpreter
from .conditions import ALWAYS, FAILURE, UNGUARDED, Claims, among, claims_of, unreadable
from .copies import items_in
from .results import MAX_CASES, FunctionInfo, ResultReader, Route
from .values import IMPOSSIBLE, NONE, UNKNOWN, Command, Dict, Either, Item, Part, Unknown, Value


@dataclass(frozen=True, slots=True)
class Outcome:
    """One set of tasks that a node may start, each with what that takes."""

    starts: tuple[tuple[Route, Claims], ...] = ()
    failed: bool = False
    """The node failed, so its handler routes and its edges do not."""
    leaves: bool = False
    """It hands control to the parent graph."""

    @property
    def needs(self) -> Claims:
        return ALWAYS.union(*(needs for _, needs in self.starts))


class NodeInfo:
    """All that is known of one node."""

    def __init__(self, node: Node, read: Callable[..., FunctionInfo]) -> None:
        self.node = node
        self.subgraphs: list[Analysis] = []
        has_action = node.action is not None
        self.function = read(self, node.action, node.destinations) if has_action else FunctionInfo()
        self.handler = None if node.handler is None else read(self, node.handler)
        self.routers = [read(self, router) for router in node.routers]
        self.updaters = [self.function, *filter(None, [self.handler])]
        self.functions = [*self.updaters, *self.routers]
        self.writes = [write for updater in self.updaters for write in updater.writes]
        self.routes = [route for function in self.functions for route in function.routes]
        self.unread = any(updater.unread for updater in self.updaters)
        """It may write what is not known."""
        self.targets = {*node.edges, *(route.target for route in self.routes if route.target)}
        """Where it may lead, other than through a join."""
        self.complete = True
        """The outcomes are all that there are."""
        self.outcomes = list(self._outcomes())

    def _outcomes(self) -> Iterator[Outcome]:
        edges = [(Route(target, UNGUARDED, None), ALWAYS) for target in self.node.edges]
        each_own = map(self._outcomes_of, (self.function, *self.routers))
        combinations = list(islice(product(*each_own), MAX_CASES + 1))
        self.complete &= len(combinations) <= MAX_CASES
        for chosen in combinations:
            starts = (*edges, *(start for outcome in chosen for start in outcome.starts))
            yield Outcome(leaves=True) if chosen[0].leaves else Outcome(starts)
        for outcome in self._outcomes_of(self.handler) if self.handler else ():
            starts = tuple((route, needs | {FAILURE}) for route, needs in outcome.starts)
            yield Outcome(starts, failed=True, leaves=outcome.leaves)

    def _outcomes_of(self, function: FunctionInfo) -> list[Outcome]:
        routes, changed = function.routes, {write.key for write in function.writes}
        guards = [route.guard for route in routes] + [guard for guard, _ in function.to_parent]
        found, complete = function.cases(guards)
        self.complete &= complete
        live = [[routes[position] for position in case if position < len(routes)] for case in found]
        certain = set.intersection(*({r.target for r in case} for case in live)) if live else set()
        outcomes: dict[object, Outcome] = {}
        for case, chosen in zip(found, live, strict=True):
            # What a function starts together shares its conditions: they were written to combine.
            claims = claims_of(branch for route in chosen for branch in route.guard)
            needs = frozenset(c.past() if c.keys & changed or not c.keys else c for c in claims)
            sure = complete and len(chosen) == 1
            starts = tuple((r, ALWAYS if sure and r.target in certain else needs) for r in chosen)
            outcome = Outcome(starts, leaves=len(chosen) < len(case))
            targets = tuple((r.target, r.sent and r.given, own) for r, own in starts)
            outcomes.setdefault((outcome.leaves, targets), outcome)
        return list(outcomes.values()) or [Outcome()]


class Analysis:
    def __init__(self, structure: Structure, known: dict[int, "Analysis | None"]) -> None:
        self.structure, self._known = structure, known
        self._lists = {name: _may_be_list(key.annotation) for name, key in structure.keys.items()}
        self.nodes = {name: NodeInfo(node, self._read) for name, node in structure.nodes.items()}
        self.functions = [f for info in self.nodes.values() for f in info.functions]
        self.places = [f.place for f in self.functions if f.place and not is_library(f.place.file)]
        self.files = sorted({place.file for place in self.places})
        self.pauses = structure.breakpoints or any(n.function.pauses for n in self.nodes.values())
        self.unread = any(info.function.unread for info in self.nodes.values())
        self.successors = {name: n.targets & self.nodes.keys() for name, n in self.nodes.items()}
        for join in structure.joins:
            for source in join.sources if join.target != END else ():
                self.successors[source].add(join.target)
        self.after = cache(lambda name: reachable(name, self.successors.__getitem__))
        """The nodes that some path leads to from this one."""
        self.writers: dict[str, set[str]] = defaultdict(set)
        """By key, the nodes that may give it a new value."""
        self.family = {self: (tuple[str, ...](), structure.has_cache)}
        """It and all its subgraphs, each with its path, and whether it has or inherits a cache."""
        for name, info in self.nodes.items():
            for key in (write.key for write in info.writes if not write.if_set):
                self.writers[key].add(name)
            for inner in info.subgraphs:
                for graph, (path, has_cache) in inner.family.items():
                    self.family.setdefault(graph, ((name, *path), has_cache or structure.has_cache))

    def writes_when_sent(self, node: str, sent: Value) -> list[Part]:
        info = self.nodes[node]
        if info.function.runs_tools:  # A tool is read without its arguments.
            return info.function.writes
        return self._read(info, info.node.action, sent=sent).writes

    def _read(
        self, info: NodeInfo, action: Any, declared: Sequence[str] = (), sent: Value | None = None
    ) -> FunctionInfo:
        router, action = (action, action.action) if isinstance(action, Router) else (None, action)
        paths, (hint, prebuilt) = router.paths if router else None, _origin(action)
        declared = tuple(dict.fromkeys(paths.values())) if paths else declared
        function = FunctionInfo(declared=declared or _destinations_in(hint), prebuilt=prebuilt)
        for_parent: list[Value] = []

        def subgraph(graph: Any, given: Value) -> Value:
            inner = self._analysis_of(graph)
            function.pauses |= inner is None or inner.pauses
            if inner and inner not in info.subgraphs:
                info.subgraphs.append(inner)
                commands = (command for f in inner.functions for _, command in f.to_parent)
                for_parent.extend(replace(command, graph=NONE) for command in commands)
            return inner._result_for(given) if inner else UNKNOWN

        interpreter = Interpreter(function, subgraph)
        if is_a(unwrapped(action), "ToolNode"):
            tools = unwrapped(action).tools_by_name.values()
            results = [part for it in tools for part in interpreter.result(it, []).alternatives()]
            for_parent += [part.value for part in results if isinstance(part.value, Command)]
            result: Value = Dict()
            function.runs_tools, function.raises = True, False
        else:
            given = self.structure.keys if router else info.node.reads
            result = interpreter.result(action, [sent or Dict([*map(self._entry, given)])])
        reader = ResultReader(function, paths)
        if router:
            reader.routing(Part(result), many=bool(_may_be_list(hint)))
            function.may_fork &= _may_be_list(hint) is None
        else:
            reader.node_result(Part(Either.any_of([result, *for_parent])))
        function.writes = [write for write in function.writes if write.key in self.structure.keys]
        return function

    def _entry(self, key: str) -> Part:
        """Of the state that a function is given."""
        several = self._lists.get(key)
        member = Item(key) if several else None
        held = Unknown(repr(key), frozenset({key}), holds=key, several=several, made_of=member)
        return Part(held, key, if_set=True)

    def _analysis_of(self, graph: Any) -> "Analysis | None":
        if id(graph) not in self._known:
            self._known[id(graph)] = None  # A graph may call itself.
            if structure := structure_of(graph):
                self._known[id(graph)] = Analysis(structure, self._known)
        return self._known[id(graph)]

    def _result_for(self, given: Value) -> Value:
        """What the graph returns: the value of each output key, whether it wrote that or not."""
        if START in self.inevitable(lambda info, outcome: outcome.leaves):
            return IMPOSSIBLE
        incoming = {part.key: part for part in Dict().updated(given).parts}
        parts = []
        for key in self.structure.outputs:
            arrived = incoming.get(key) if key in self.structure.inputs else None
            value = UNKNOWN
            held = arrived.value.holders() if arrived else []
            passed = next(items_in(arrived.value), None) if arrived else None
            if (held or passed) and self._keeps(key):
                value = Unknown(
                    holds=held[0].holds if held else None, made_of=passed, from_subgraph=True
                )
            if self._always_writes(key):
                parts.append(Part(value, key))
                continue
            if arrived:
                parts.append(Part(value, key, arrived.guard, if_set=arrived.if_set))
            if self.writers[key]:
                parts.append(Part(value, key, among([{unreadable()}, ALWAYS])[0]))
        return Dict(parts, self.unread)

    def _always_writes(self, key: str) -> bool:
        def always(own: FunctionInfo) -> bool:
            return own.always([w.guard for w in own.writes if w.key == key and not w.if_set])

        sure = {name for name in self.writers[key] if always(self.nodes[name].function)}
        return bool(sure) and START in self.inevitable(lambda n, outcome: n.node.name in sure)

    def _keeps(self, key: str) -> bool:
        writes = [w for n in self.nodes.values() for w in n.function.writes if w.key == key]
        only_echoes = all(write.echo for write in writes) and not self.unread
        return reducers.keeps(self.structure.keys[key]) or only_echoes

    def inevitable(self, happens: Callable[[NodeInfo, Outcome], bool]) -> set[str]:
        """The nodes after which a run cannot end, short of failing, unless the thing happens."""
        left = {name for name, info in self.nodes.items() if info.complete}
        joins = [join for join in self.structure.joins if self._is_dependable(join.sources)]

        def is_bound(info: NodeInfo, outcome: Outcome) -> bool:
            onward = {route.target for route, _ in outcome.starts}
            onward.update(join.target for join in joins if info.node.name in join.sources)
            goes_on = not outcome.leaves and not left.isdisjoint(onward)
            return outcome.failed or happens(info, outcome) or goes_on

        before = None
        while before != len(left):
            before = len(left)
            for name, info in reversed(self.nodes.items()):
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


def _origin(action: Any) -> tuple[Any, bool]:
    """Its return annotation, and whether a library's factory made it for one graph."""
    is_runnable = is_a(action := unwrapped(action), "RunnableCallable", "RunnableLambda")
    if not inspect.isfunction(own := innermost(function_in(action) if is_runnable else action)):
        return None, False
    prebuilt = "<locals>" in own.__code__.co_qualname and is_library(own.__code__.co_filename)
    return resolved(annotations_of(own).get("return", Any), own.__globals__), prebuilt


def _may_be_list(hint: Any) -> bool | None:
    """None if the hint does not say."""
    kinds = [get_origin(member) or member for member in members(hint)]
    if any(kind in (list, tuple, Sequence) for kind in kinds):
        return True
    return False if all(kind in (str, bool, int, Literal, type(None)) for kind in kinds) else None


def _destinations_in(hint: Any) -> tuple[str, ...]:
    """The names in `Command[Literal[...]]`."""
    commands = [m for m in members(hint) if getattr(get_origin(m), "__name__", "") == "Command"]
    literals = [member for command in commands for member in members(get_args(command)[0])]
    return tuple(name for one in literals if get_origin(one) is Literal for name in get_args(one))
