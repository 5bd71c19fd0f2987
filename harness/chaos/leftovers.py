"""Finds the keys that send a turn down another route, by playing it again without them."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from .judge.writes import Rules
from .log import Leftover, Log
from .turns import is_chat, is_history

Keys = tuple[str, ...]
Replay = Callable[[dict[int, Keys]], Log]
"""Plays the trial again, with these keys taken out before those turns."""

_MAX_KEYS = 24


def route_of(log: Log, rules: Rules) -> Counter[str]:
    """Each step and each write. A turn that fails has a route of its own."""
    steps = (it.node for it in log.attempts if it.how in ("returned", "paused"))
    writes = (it.endpoint for it in log.exchanges if rules.has_committed(it))
    return Counter([*steps, *writes, *[""] * (not log.finished)])


@dataclass(frozen=True, slots=True)
class Leftovers:
    """Many trials leave the same keys and lead to the same route. Only the first is replayed."""

    _known: dict[Hashable, tuple[Keys, Log]] = field(default_factory=dict)

    def of(self, turn: Log, usual: Log, rules: Rules, replay: Replay) -> tuple[Leftover, ...]:
        """`usual` is the same turn on a new thread, or after a turn without faults."""
        route, number = route_of(turn, rules), turn.point.turn
        if route == route_of(usual, rules) or not (keys := _suspects(turn, usual)):
            return ()

        def without(keys: Keys) -> Log:
            turns = replay({number: keys}).turns
            return next((it for it in turns if it.point.turn == number), turn)

        case = (turn.point, keys, frozenset(route.items()))
        if case not in self._known:
            other = without(keys)
            goal = route_of(other, rules) if other.finished else route
            for key in keys if goal != route else ():
                fewer = tuple(it for it in keys if it != key)
                keys = fewer if fewer and route_of(without(fewer), rules) == goal else keys
            self._known[case] = (keys if goal != route else (), other)
        keys, other = self._known[case]
        return (Leftover(keys, turn, other),) if keys else ()


def _suspects(turn: Log, usual: Log) -> Keys:
    """A conversation is meant to last, and so is what the caller gave. A job's thread is not."""
    if turn.is_generated and not any(map(is_chat, turn.earlier)):
        return ()
    given = [it.input for it in turn.earlier if isinstance(it.input, dict)]
    keys = (
        key
        for key, value in turn.began_with.items()
        if key != "messages" and not is_history(value)
        if not any(key in it and it[key] == value for it in (usual.began_with, *given))
    )
    return tuple(sorted(keys))[:_MAX_KEYS]
