"""What a node, handler or router may write and where it may send the run, read from its result."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from ..usercode.places import Place
from ..usercode.structure import END
from .conditions import GUESS, UNGUARDED, Claim, Guard, among, cases, only_if, unreadable
from .operations import truth
from .values import IMPOSSIBLE, Command, Dict, List, Part, Send, Unknown, Value

MAX_CASES = 128


@dataclass(frozen=True, slots=True)
class Route:
    target: str | None
    """None if it cannot be read."""
    guard: Guard
    place: Place | None
    sent: Value | None = None
    """For a Send, its argument."""

    @property
    def given(self) -> frozenset[str]:
        parts = Dict().updated(self.sent).parts if self.sent else ()
        return frozenset(part.key for part in parts if part.echo or not part.if_set)


@dataclass(slots=True)
class FunctionInfo:
    """What a node's function, a handler or a router may do."""

    place: Place | None = None
    writes: list[Part] = field(default_factory=list)
    routes: list[Route] = field(default_factory=list)
    to_parent: list[tuple[Guard, Command]] = field(default_factory=list)
    unmapped: list[tuple[Any, Place | None]] = field(default_factory=list)
    """What a router returns that its path map lacks."""
    impossible: list[Guard] = field(default_factory=list)
    declared: Sequence[str] = ()
    reads: set[str] = field(default_factory=set)
    """The keys that it cannot do without."""
    unread: bool = False
    """Part of its result could not be read."""
    may_fork: bool = False
    """A route that was taken to be one name may be a list of them."""
    pauses: bool = False
    raises: bool = False
    assumes: bool = False
    """What was read of it rests on containers or attributes that a run may change."""
    prebuilt: bool = False
    """A library made it for this graph, and wired it."""
    runs_tools: bool = False

    def cases(self, guards: Sequence[Guard]) -> tuple[list[list[int]], bool]:
        """Which of the guards hold in each case, and whether those are all the cases."""
        found = list(islice(cases([*guards, *self.impossible]), MAX_CASES + 1))
        real = [case for case in found if not case or case[-1] < len(guards)]
        return real, len(found) <= MAX_CASES

    def always(self, guards: Sequence[Guard]) -> bool:
        """Whether one of the guards holds in every case."""
        if UNGUARDED in guards or not guards:
            return bool(guards)
        found, complete = self.cases(guards)
        return complete and all(found)


@dataclass(frozen=True, slots=True)
class ResultReader:
    """Reads what a function returns. Here a Part is a value, with when and where it is made."""

    into: FunctionInfo
    paths: Mapping[Any, str] | None = None
    """A router's path map."""
    sent: Value | None = None
    """The argument of the Send whose node is being read."""

    def node_result(self, result: Part) -> None:
        for way in self._ways(result):
            match way.value:
                case Command(graph=graph) as command if truth(graph) is not False:
                    self.into.to_parent.append((way.guard, command))
                case Command(update, goto, _, place):
                    self._update(Part(update, guard=way.guard, place=place or way.place))
                    if truth(goto) is not False:
                        self.routing(Part(goto, guard=way.guard, place=place or way.place))
                case List(parts):
                    for part in parts:
                        self.node_result(part.under(way.guard, way.place))
                case value:
                    self._update(way)
                    if isinstance(value, Unknown) and self.into.declared:
                        self._route(way)

    def _update(self, update: Part) -> None:
        for way in self._ways(update):
            value = way.value.as_dict() if isinstance(way.value, List) else way.value
            if isinstance(value, Dict):
                self.into.writes += (part.under(way.guard, way.place) for part in value.parts)
            self.into.unread |= value.open if isinstance(value, Dict) else truth(value) is not False

    def routing(self, result: Part, many: bool = False) -> None:
        """`many`: the result may be one of several, or a list, for all that is known."""
        for way in self._ways(result):
            match way.value:
                case List(parts):
                    for part in parts:
                        item = replace(part, value=Unknown(several=True)) if part.spread else part
                        self.routing(item.under(way.guard, way.place), many or len(parts) > 1)
                case Send(node, payload):
                    sender = ResultReader(self.into, sent=payload)
                    for name in self._ways(replace(way, value=node)):
                        sender._route(replace(name, place=way.place), many)
                case _:
                    self._route(way, many)

    def _route(self, way: Part, many: bool = False) -> None:
        if not (value := way.value).is_scalar:
            self._unknown_route(way, many or getattr(value, "several", None))
        elif self.paths is not None and value.thing in self.paths:
            self._add(self.paths[value.thing], way)
        elif value.thing is None or (self.paths is not None and self.into.prebuilt):
            # It fell off a chain of tests that its author knows to be whole, or a library left
            # out of its map what cannot happen.
            self.into.impossible.append(way.guard)
        elif self.paths is not None:
            self.into.unmapped.append((value.thing, way.place))
            self._add(END, way)
        else:
            self._add(str(getattr(value.thing, "value", value.thing)), way)

    def _unknown_route(self, way: Part, many: bool | None) -> None:
        paths = self.paths or {name: name for name in self.into.declared}
        if not paths:
            self._add(None, way)
        elif many:
            for target in dict.fromkeys(paths.values()):
                self._add(target, way, only_if(unreadable(), GUESS))
        else:
            self.into.may_fork |= many is None and not getattr(way.value, "claim", None)
            labels = [{self._is_label(way.value, label)} for label in paths]
            for target, guard in zip(paths.values(), among(labels), strict=True):
                self._add(target, way, guard)

    def _add(self, target: str | None, way: Part, guard: Guard = UNGUARDED) -> None:
        self.into.routes.append(Route(target, way.guard | guard, way.place, self.sent))

    def _is_label(self, value: Value, label: Any) -> Claim:
        if isinstance(value, Unknown) and value.claim and isinstance(label, bool):
            return value.claim if label else value.claim.negated()
        if isinstance(value, Unknown) and value.text and self.paths:
            return Claim(value.text, value.keys, "==", label)
        return unreadable()

    def _ways(self, result: Part) -> Iterator[Part]:
        """Each value that it may be."""
        for part in result.value.alternatives():
            way = replace(part, value=part.value.opened()).under(result.guard, result.place)
            if part.value is IMPOSSIBLE:
                self.into.impossible.append(way.guard)
            else:
                yield way
