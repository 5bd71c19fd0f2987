"""What a node, handler or router may write and where it may send the run, read from its result."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from ..usercode.places import Place
from ..usercode.structure import END
from .conditions import GUESS, UNGUARDED, Claim, Guard, cases
from .operations import dict_of_pairs, truth
from .values import (
    IMPOSSIBLE,
    Choices,
    Command,
    Dict,
    Either,
    Known,
    List,
    Part,
    Send,
    Unknown,
    Value,
    alternatives,
    holders,
    is_empty,
    opened,
)

MAX_CASES = 128


@dataclass(frozen=True, slots=True)
class Write:
    key: str
    guard: Guard
    place: Place | None
    if_set: bool
    """It hands back what the state held, if it held anything."""
    echo: Unknown | None
    """The key's own earlier value, if the update contains it."""
    empty: bool


@dataclass(frozen=True, slots=True)
class Route:
    target: str | None
    """None if it cannot be read."""
    guard: Guard
    place: Place | None
    sent: bool = False
    payload: frozenset[str] | None = None
    """The keys that a Send is known to carry."""
    carried: frozenset[str] = frozenset()
    """Those of them that hold the state's value."""


@dataclass(slots=True)
class FunctionInfo:
    """What a node's function, a handler or a router may do."""

    place: Place | None = None
    writes: list[Write] = field(default_factory=list)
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
    choices: Choices
    paths: Mapping[Any, str] | None = None
    """A router's path map."""

    def node_result(self, result: Part) -> None:
        for way in self._ways(result):
            if isinstance(value := way.value, Command):
                self._command(value, way.guard, value.place or way.place)
            elif isinstance(value, List):
                for part in value.parts:
                    self.node_result(replace(way, value=part.value, guard=way.guard | part.guard))
            elif not isinstance(value, Unknown):
                self._update(way)
            else:
                self.into.unread = True
                if self.into.declared:
                    self._route(way)

    def _command(self, command: Command, guard: Guard, place: Place | None) -> None:
        if truth(command.graph) is not False:
            self.into.to_parent.append((guard, command))
            return
        self._update(Part(command.update, guard=guard, place=place))
        if truth(command.goto) is not False:
            self.routing(Part(command.goto, guard=guard, place=place))

    def _update(self, update: Part) -> None:
        for way in self._ways(update):
            value = dict_of_pairs(way.value) if isinstance(way.value, List) else way.value
            if not isinstance(value, Dict):
                self.into.unread |= truth(value) is not False
                continue
            self.into.unread |= value.open
            for part in value.parts:
                guard, place = way.guard | part.guard, part.place or way.place
                write = Write(
                    part.key, guard, place, part.if_set, _echo(part), is_empty(part.value)
                )
                self.into.writes.append(write)

    def routing(self, result: Part, many: bool = False) -> None:
        """`many`: the result may be one of several, or a list, for all that is known."""
        for way in self._ways(result):
            if isinstance(value := way.value, List):
                for part in value.parts:
                    among_others = many or part.spread or len(value.parts) > 1
                    item = Unknown(several=True) if part.spread else part.value
                    self.routing(
                        replace(way, value=item, guard=way.guard | part.guard), among_others
                    )
            elif isinstance(value, Send):
                self._send(value, way, many)
            else:
                self._route(way, many)

    def _send(self, send: Send, way: Part, many: bool) -> None:
        before = len(self.into.routes)
        for node in self._ways(replace(way, value=send.node)):
            replace(self, paths=None)._route(replace(node, place=way.place), many)
        parts = table.parts if isinstance(table := opened(send.payload), Dict) else ()
        keys = frozenset(part.key for part in parts if not part.if_set)
        carried = frozenset(part.key for part in parts if _echo(part))
        self.into.routes[before:] = [
            replace(route, sent=True, payload=keys, carried=carried)
            for route in self.into.routes[before:]
        ]

    def _route(self, way: Part, many: bool = False) -> None:
        if not (isinstance(value := way.value, Known) and value.is_scalar):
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
                self._add(target, way, self.choices.only_if(self.choices.unreadable(), GUESS))
        else:
            self.into.may_fork |= many is None and not getattr(way.value, "claim", None)
            labels = [frozenset({self._is_label(way.value, label)}) for label in paths]
            for target, guard in zip(paths.values(), self.choices.among(labels), strict=True):
                self._add(target, way, guard)

    def _add(self, target: str | None, way: Part, guard: Guard = UNGUARDED) -> None:
        self.into.routes.append(Route(target, way.guard | guard, way.place))

    def _is_label(self, value: Value, label: Any) -> Claim:
        if isinstance(value, Unknown) and value.claim and isinstance(label, bool):
            return value.claim if label else value.claim.negated()
        if isinstance(value, Unknown) and value.text and self.paths:
            return Claim(value.text, value.keys, "==", label)
        return self.choices.unreadable()

    def _ways(self, result: Part) -> Iterator[Part]:
        """Each value that it may be."""
        for part in alternatives(result.value):
            guard, place = result.guard | part.guard, part.place or result.place
            way = Part(opened(part.value), guard=guard, place=place)
            if part.value is IMPOSSIBLE:
                self.into.impossible.append(guard)
            else:
                yield from self._ways(way) if isinstance(way.value, Either) else [way]


def _echo(entry: Part) -> Unknown | None:
    return next((held for held in holders(entry.value) if held.holds == entry.key), None)
