"""A graph's shape together with what its functions may do, and the same for its subgraphs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, product
from typing import Any

from ..usercode.graphs import is_a, unwrapped
from ..usercode.places import is_library
from ..usercode.structure import END, START, Node, Router, Structure, structure_of
from . import reducers
from .behaviour import MAX_CASES, Behaviour, Interpreter, Route
from .calls import Reading
from .conditions import ALWAYS, FAILURE, UNGUARDED, Claims, claims_of
from .hints import destinations_in, is_prebuilt, may_be_list, result_hint
from .values import (
    IMPOSSIBLE,
    NONE,
    UNKNOWN,
    Choices,
    Command,
    Part,
    Table,
    Unknown,
    Value,
    alternatives,
    holders,
    opened,
    state_table,
)


@dataclass(frozen=True, slots=True)
class Option:
    """One set of tasks that a node may start, each with what that takes."""

    starts: tuple[tuple[Route, Claims], ...] = ()
    failed: bool = False
    """The node failed, so its handler routes and its edges do not."""
    leaves: bool = False
    """It hands control to the parent graph."""


@dataclass(slots=True)
class Conduct:
    """All that is known of one node."""

    node: Node
    body: Behaviour = field(default_factory=Behaviour)
    handler: Behaviour | None = None
    routers: list[Behaviour] = field(default_factory=list)
    subgraphs: list["Analysis"] = field(default_factory=list)
    options: list[Option] = field(default_factory=list)
    complete: bool = True
    """The options are all that there are."""

    @property
    def actors(self) -> list[Behaviour]:
        return [self.body, *filter(None, [self.handler])]

    @property
    def behaviours(self) -> list[Behaviour]:
        return [*self.actors, *self.routers]

    @property
    def targets(self) -> set[str]:
        """Where it may lead, other than through a join."""
        routed = (route.target for b in self.behaviours for route in b.routes)
        return {*self.node.edges, *filter(None, routed)}

    def always_writes(self, key: str) -> bool:
        return self.body.always(
            [w.guard for w in self.body.writes if w.key == key and not w.if_set]
        )


class Analysis:
    def __init__(
        self, shape: Structure, known: dict[int, "Analysis | None"], choices: Choices
    ) -> None:
        self.shape = shape
        self._known, self._choices = known, choices
        self._lists = {name: may_be_list(key.annotation) for name, key in shape.keys.items()}
        self.nodes = {name: self._conduct(node) for name, node in shape.nodes.items()}

    def _conduct(self, node: Node) -> Conduct:
        conduct = Conduct(node)
        if node.action is not None:
            conduct.body = self._behaviour(conduct, node.action, node.destinations)
        if node.handler is not None:
            conduct.handler = self._behaviour(conduct, node.handler, ())
        conduct.routers = [self._behaviour(conduct, router, ()) for router in node.routers]
        _list_options(conduct)
        return conduct

    def _behaviour(self, conduct: Conduct, action: Any, declared: Sequence[str]) -> Behaviour:
        router, action = (action, action.action) if isinstance(action, Router) else (None, action)
        bubbled: list[Value] = []

        def subgraph(graph: Any, given: Value) -> Value:
            if (inner := self._analysis_of(graph)) is None:
                reading.pauses = True
                return UNKNOWN
            if inner not in conduct.subgraphs:
                conduct.subgraphs.append(inner)
                bubbled.extend(inner._commands_for_parent())
            reading.pauses |= inner.pauses
            return inner._result_for(given)

        reading, hint = Reading(self._choices, subgraph), result_hint(action)
        state = state_table(self.shape.keys if router else conduct.node.reads, self._lists)
        if runs_tools := is_a(unwrapped(action), "ToolNode"):
            tools = unwrapped(action).tools_by_name.values()
            results = [part for tool in tools for part in alternatives(reading.result(tool, []))]
            bubbled += [part.value for part in results if isinstance(part.value, Command)]
            result: Value = Table()
            reading.raises = False
        else:
            result = reading.result(action, [state])
        if router:
            declared = tuple(dict.fromkeys((router.paths or {}).values()))
        behaviour = Behaviour(
            place=reading.place,
            declared=declared or destinations_in(hint),
            reads=frozenset(reading.reads),
            pauses=reading.pauses,
            raises=reading.raises,
            assumes=reading.assumes,
            prebuilt=is_prebuilt(action),
            runs_tools=runs_tools,
        )
        interpreter = Interpreter(behaviour, self._choices, router.paths if router else None)
        if router:
            interpreter.routing(result, UNGUARDED, None, many=bool(may_be_list(hint)))
            behaviour.may_fork &= may_be_list(hint) is None
        else:
            interpreter.node_result(self._choices.any_of([result, *bubbled]), UNGUARDED, None)
        behaviour.writes = [write for write in behaviour.writes if write.key in self.shape.keys]
        return behaviour

    def _analysis_of(self, graph: Any) -> "Analysis | None":
        if id(graph) not in self._known:
            self._known[id(graph)] = None  # A graph may call itself.
            if shape := structure_of(graph):
                self._known[id(graph)] = Analysis(shape, self._known, self._choices)
        return self._known[id(graph)]

    def _commands_for_parent(self) -> Iterator[Value]:
        for conduct in self.nodes.values():
            for actor in conduct.actors:
                yield from (replace(command, graph=NONE) for _, command in actor.to_parent)

    def _result_for(self, given: Value) -> Value:
        """What the graph returns: the value of each output key, whether it wrote that or not."""
        if START in self.inevitable(lambda conduct, option: option.leaves):
            return IMPOSSIBLE
        table = opened(given)
        incoming = {part.key: part for part in table.parts} if isinstance(table, Table) else {}
        parts = []
        for key in self.shape.outputs:
            arrived = incoming.get(key) if key in self.shape.inputs else None
            held = arrived and next(holders(arrived.value), None)
            value = Unknown(holds=held.holds, through=key) if held and self._keeps(key) else UNKNOWN
            if arrived:
                parts.append(Part(value, key, arrived.guard, if_set=arrived.if_set))
            if self._always_writes(key):
                parts[len(parts) - bool(arrived) :] = [Part(value, key)]
            elif self.writers(key):
                written = self._choices.unreadable()
                [guard, _] = self._choices.among([frozenset({written}), ALWAYS])
                parts.append(Part(value, key, guard))
        return Table(tuple(parts), any(conduct.body.unread for conduct in self.nodes.values()))

    def _always_writes(self, key: str) -> bool:
        sure = {name for name in self.writers(key) if self.nodes[name].always_writes(key)}
        return bool(sure) and START in self.inevitable(lambda c, option: c.node.name in sure)

    def _keeps(self, key: str) -> bool:
        writes = [w for c in self.nodes.values() for w in c.body.writes if w.key == key]
        unread = any(conduct.body.unread for conduct in self.nodes.values())
        return reducers.keeps(self.shape.keys[key]) or (all(w.echo for w in writes) and not unread)

    def writers(self, key: str) -> list[str]:
        return self._writers.get(key, [])

    @cached_property
    def _writers(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name, conduct in self.nodes.items():
            for key in {w.key for actor in conduct.actors for w in actor.writes if not w.if_set}:
                found.setdefault(key, []).append(name)
        return found

    @cached_property
    def pauses(self) -> bool:
        return self.shape.breakpoints or any(c.body.pauses for c in self.nodes.values())

    @cached_property
    def files(self) -> list[str]:
        places = (b.place for conduct in self.nodes.values() for b in conduct.behaviours)
        return sorted({place.file for place in places if place and not is_library(place.file)})

    @cached_property
    def successors(self) -> dict[str, set[str]]:
        found = {name: c.targets & self.nodes.keys() for name, c in self.nodes.items()}
        for join in self.shape.joins:
            for source in join.sources if join.target != END else ():
                found[source].add(join.target)
        return found

    def after(self, name: str) -> frozenset[str]:
        """The nodes that some path leads to from this one."""
        if name not in self._after:
            self._after[name] = reachable(name, self.successors.__getitem__)
        return self._after[name]

    @cached_property
    def _after(self) -> dict[str, frozenset[str]]:
        return {}

    def inevitable(self, happens: Callable[[Conduct, Option], bool]) -> set[str]:
        """The nodes after which a run cannot end, short of failing, unless the thing happens."""
        left = {name for name, conduct in self.nodes.items() if conduct.complete}
        joined: dict[str, set[str]] = {}
        for join in self.shape.joins:
            if self._is_dependable(join.sources):
                for source in join.sources:
                    joined.setdefault(source, set()).add(join.target)

        def is_bound(conduct: Conduct, option: Option) -> bool:
            targets = {route.target for route, _ in option.starts}
            onward = () if option.leaves else targets | joined.get(conduct.node.name, set())
            return option.failed or happens(conduct, option) or not left.isdisjoint(onward)

        before = None
        while before != len(left):
            before = len(left)
            for name in reversed(self.nodes):
                conduct = self.nodes[name]
                if name in left and not all(is_bound(conduct, o) for o in conduct.options):
                    left.discard(name)
        return left

    def _is_dependable(self, sources: Sequence[str]) -> bool:
        """Whether plain edges alone lead from one node to all of a join's sources."""

        def before(name: str) -> list[str]:
            leading = [other for other, targets in self.successors.items() if name in targets]
            return (
                leading if len(leading) == 1 and name in self.nodes[leading[0]].node.edges else []
            )

        return bool(frozenset.intersection(*(reachable(s, before) | {s} for s in sources)))


def reachable(start: str, successors: Callable[[str], Any]) -> frozenset[str]:
    seen: set[str] = set()
    stack = [start]
    while stack:
        fresh = set(successors(stack.pop())) - seen
        seen |= fresh
        stack += fresh
    return frozenset(seen)


def _list_options(conduct: Conduct) -> None:
    edges = tuple((Route(target, UNGUARDED, None), ALWAYS) for target in conduct.node.edges)
    written = {write.key for write in conduct.body.writes}
    own = _options_of(conduct, conduct.body, written)
    routed = [_options_of(conduct, router, set()) for router in conduct.routers]
    combinations = list(islice(product(own, *routed), MAX_CASES + 1))
    conduct.complete &= len(combinations) <= MAX_CASES
    for chosen in combinations:
        starts = (*edges, *(start for option in chosen for start in option.starts))
        conduct.options.append(Option(leaves=True) if chosen[0].leaves else Option(starts))
    if conduct.handler:
        written = {write.key for write in conduct.handler.writes}
        for option in _options_of(conduct, conduct.handler, written):
            starts = tuple((route, needs | {FAILURE}) for route, needs in option.starts)
            conduct.options.append(Option(starts, failed=True, leaves=option.leaves))


def _options_of(conduct: Conduct, behaviour: Behaviour, changed: set[str]) -> list[Option]:
    routes = behaviour.routes
    found, complete = behaviour.cases(
        [r.guard for r in routes] + [g for g, _ in behaviour.to_parent]
    )
    conduct.complete &= complete
    live = [[routes[position] for position in case if position < len(routes)] for case in found]
    certain = set.intersection(*({r.target for r in case} for case in live)) if live else set()
    options: dict[object, Option] = {}
    for case, chosen in zip(found, live, strict=True):
        # What one function starts together shares its conditions: they were written to combine.
        claims = claims_of(pick for route in chosen for pick in route.guard)
        needs = frozenset(c if c.keys and not c.keys & changed else c.past() for c in claims)
        sure = complete and len(chosen) == 1
        starts = tuple((r, ALWAYS if sure and r.target in certain else needs) for r in chosen)
        option = Option(starts, leaves=len(chosen) < len(case))
        options.setdefault((option.leaves, *((r.target, r.payload, n) for r, n in starts)), option)
    return list(options.values()) or [Option()]
