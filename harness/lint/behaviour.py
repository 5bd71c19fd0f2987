"""What a node, handler or router may write and where it may send the run, read from its result."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from ..usercode.places import Place
from ..usercode.structure import END
from .conditions import GUESS, UNGUARDED, Claim, Guard, cases
from .operations import table_of_pairs, truth
from .values import (
    IMPOSSIBLE,
    Choices,
    Command,
    Either,
    Items,
    Known,
    Send,
    Table,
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
class Behaviour:
    place: Place | None = None
    writes: list[Write] = field(default_factory=list)
    routes: list[Route] = field(default_factory=list)
    to_parent: list[tuple[Guard, Command]] = field(default_factory=list)
    strays: list[tuple[Any, Place | None]] = field(default_factory=list)
    """What a router returns that its path map lacks."""
    impossible: list[Guard] = field(default_factory=list)
    declared: Sequence[str] = ()
    reads: frozenset[str] = frozenset()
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
class Interpreter:
    """Fills a behaviour from a result."""

    into: Behaviour
    choices: Choices
    paths: Mapping[Any, str] | None = None
    """A router's path map."""

    def node_result(self, result: Value, guard: Guard, place: Place | None) -> None:
        for value, own_guard, own_place in self._ways(result, guard, place):
            if isinstance(value, Command):
                self._command(value, own_guard, value.place or own_place)
            elif isinstance(value, Items):
                for part in value.parts:
                    self.node_result(part.value, own_guard | part.guard, own_place)
            elif not isinstance(value, Unknown):
                self._update(value, own_guard, own_place)
            else:
                self.into.unread = True
                if self.into.declared:
                    self._route(value, own_guard, own_place)

    def _command(self, command: Command, guard: Guard, place: Place | None) -> None:
        if truth(command.graph) is not False:
            self.into.to_parent.append((guard, command))
            return
        self._update(command.update, guard, place)
        if truth(command.goto) is not False:
            self.routing(command.goto, guard, place)

    def _update(self, update: Value, guard: Guard, place: Place | None) -> None:
        for value, own_guard, own_place in self._ways(update, guard, place):
            if isinstance(value, Items):
                value = table_of_pairs(value)
            if not isinstance(value, Table):
                self.into.unread |= truth(value) is not False
                continue
            self.into.unread |= value.open
            for part in value.parts:
                echo = next((held for held in holders(part.value) if held.holds == part.key), None)
                where = part.place or own_place
                self.into.writes.append(
                    Write(
                        part.key,
                        own_guard | part.guard,
                        where,
                        part.if_set,
                        echo,
                        is_empty(part.value),
                    )
                )

    def routing(self, result: Value, guard: Guard, place: Place | None, many: bool = False) -> None:
        """`many`: the result may be one of several, or a list, for all that is known."""
        for value, own_guard, own_place in self._ways(result, guard, place):
            if isinstance(value, Items):
                for part in value.parts:
                    among_others = many or part.spread or len(value.parts) > 1
                    item = Unknown(several=True) if part.spread else part.value
                    self.routing(item, own_guard | part.guard, own_place, among_others)
            elif isinstance(value, Send):
                self._send(value, own_guard, own_place, many)
            else:
                self._route(value, own_guard, own_place, many)

    def _send(self, send: Send, guard: Guard, place: Place | None, many: bool) -> None:
        before = len(self.into.routes)
        for node, own_guard, _ in self._ways(send.node, guard, place):
            replace(self, paths=None)._route(node, own_guard, place, many)
        parts = table.parts if isinstance(table := opened(send.payload), Table) else ()
        keys = frozenset(part.key for part in parts if not part.if_set)
        carried = frozenset(p.key for p in parts if any(h.holds == p.key for h in holders(p.value)))
        self.into.routes[before:] = [
            replace(route, sent=True, payload=keys, carried=carried)
            for route in self.into.routes[before:]
        ]

    def _route(self, value: Value, guard: Guard, place: Place | None, many: bool = False) -> None:
        if not (isinstance(value, Known) and value.is_scalar):
            self._unknown_route(value, guard, place, many or getattr(value, "several", None))
        elif self.paths is not None and value.thing in self.paths:
            self.into.routes.append(Route(self.paths[value.thing], guard, place))
        elif value.thing is None or (self.paths is not None and self.into.prebuilt):
            # It fell off a chain of tests that its author knows to be whole, or a library left
            # out of its map what cannot happen.
            self.into.impossible.append(guard)
        elif self.paths is not None:
            self.into.strays.append((value.thing, place))
            self.into.routes.append(Route(END, guard, place))
        else:
            name = str(getattr(value.thing, "value", value.thing))
            self.into.routes.append(Route(name, guard, place))

    def _unknown_route(
        self, value: Value, guard: Guard, place: Place | None, many: bool | None
    ) -> None:
        paths = self.paths or {name: name for name in self.into.declared}
        if not paths:
            self.into.routes.append(Route(None, guard, place))
        elif many:
            for target in dict.fromkeys(paths.values()):
                chosen = self.choices.unreadable()
                ways = [frozenset({chosen, GUESS}), frozenset({chosen.negated()})]
                self.into.routes.append(Route(target, guard | self.choices.among(ways)[0], place))
        else:
            self.into.may_fork |= many is None and not getattr(value, "claim", None)
            ways = [frozenset({self._is_label(value, label)}) for label in paths]
            for target, own in zip(paths.values(), self.choices.among(ways), strict=True):
                self.into.routes.append(Route(target, guard | own, place))

    def _is_label(self, value: Value, label: Any) -> Claim:
        if isinstance(value, Unknown) and value.claim and isinstance(label, bool):
            return value.claim if label else value.claim.negated()
        if isinstance(value, Unknown) and value.text and self.paths:
            return Claim(value.text, value.keys, "==", label)
        return self.choices.unreadable()

    def _ways(
        self, value: Value, guard: Guard, place: Place | None
    ) -> Iterator[tuple[Value, Guard, Place | None]]:
        for part in alternatives(value):
            if part.value is IMPOSSIBLE:
                self.into.impossible.append(guard | part.guard)
            elif isinstance(inner := opened(part.value), Either):
                yield from self._ways(inner, guard | part.guard, part.place or place)
            else:
                yield inner, guard | part.guard, part.place or place
