"""How virtual time waits for what takes real time: an answer that goes on, or a program.

Timers stand still at first, so that a slow machine sets none off. After that they run at the real
rate, so that a wait for what never ends meets its time-out, as it really would.
"""

import asyncio
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from ...sim import Stuck, real_monotonic
from ...sim.loop import VirtualLoop
from ...sim.world import give_up, here, watchdog_paused
from .unfinished import MAX_BYTES, Attend, Leave

STILL_SECONDS = 10.0
_STILL_IF_ENDLESS_SECONDS = 1.0
_LIMIT_SECONDS = 60.0
_GLANCE_SECONDS = 0.2
_SLICE_SECONDS = 0.02
_LATENCY_SECONDS = 0.005
"""A timer as near as this is the wire's own."""

State = tuple[str, int, int, int]
"""A source's name, its number among those of that name, and what it has said and been told."""


class TooLong(Stuck):
    """The real world has used up what a trial may wait. Its text is the whole reason."""


@dataclass(slots=True)
class Seen:
    """What real waits have shown, so that each later trial need not sit through them again."""

    silences: dict[State, float] = field(default_factory=dict)
    """For how long nothing came. It is negative once something has come sooner."""
    endless: set[str] = field(default_factory=set)
    """The sources that still spoke when timers ran again, and did not end."""


class Source(ABC):
    """Something real that the application reads."""

    def __init__(self, waits: "Waits", name: str, shown: str) -> None:
        waits.opened[name] += 1
        self.name, self.number, self.shown = name, waits.opened[name], shown
        self.received = 0
        self.has_ended = False
        is_endless = name in waits.seen.endless
        self.still_seconds = _STILL_IF_ENDLESS_SECONDS if is_endless else STILL_SECONDS
        self.waited = 0.0
        self.state: State = (name, 0, 0, 0)
        self.silent = self.passed = 0.0
        """The real and the virtual seconds for which it has been waited for in this state."""

    @property
    @abstractmethod
    def told(self) -> int:
        """Grows with each act of the application that could make it speak."""

    @property
    def holds_time(self) -> bool:
        """If nothing can be waiting for it, it is heard only while another is waited for."""
        return True

    @abstractmethod
    def poll(self, seconds: float) -> bool:
        """Really wait for it, for no longer than this. Has something come?"""


@dataclass(eq=False, slots=True)
class Waits:
    """Those of one process of a trial."""

    attend: Attend = lambda aside: None
    seen: Seen = field(default_factory=Seen)
    requests: int = 0
    opened: Counter[str] = field(default_factory=Counter)
    asked: Counter[str] = field(default_factory=Counter)
    """How many replies each MCP session has been promised on its stream."""
    hanging: set[object] = field(default_factory=set)
    """The connections on which a fault keeps the application waiting."""
    left: list[str] = field(default_factory=list)
    """Closed answers. The relay is told later, since a garbage collector may close one."""
    _watched: dict[asyncio.Future[None], Source] = field(default_factory=dict)

    def note_request(self) -> None:
        self.requests += 1
        while self.left:
            self.attend(Leave(handle=self.left.pop()))

    def arrival(self, source: Source) -> asyncio.Future[None]:
        """The source is polled when the loop has nothing else to do."""
        loop = asyncio.get_running_loop()
        assert isinstance(loop, VirtualLoop)
        loop.wait_outside = partial(self._when_idle, loop)
        self._watched[future := loop.create_future()] = source
        return future

    def _when_idle(self, loop: VirtualLoop, seconds: float) -> bool:
        self._watched = {it: source for it, source in self._watched.items() if not it.done()}
        watched = {source: it for it, source in self._watched.items() if it.get_loop() is loop}
        if spoke := self.first_of(list(watched), seconds):
            watched[spoke].set_result(None)
        return spoke is not None

    def first_of(self, sources: Sequence[Source], seconds: float) -> Source | None:
        """The first to speak. With None, the caller is to let these virtual seconds pass."""
        for source in sources:
            state = (source.name, source.number, source.received, source.told)
            if state != source.state:
                source.state, source.silent, source.passed = state, 0.0, 0.0
        while awaited := [it for it in sources if self._owed(it, seconds) > 0]:
            for source in awaited:
                _check_limits(source)
            began, each = real_monotonic(), min(self._owed(awaited[0], seconds), _SLICE_SECONDS)
            with watchdog_paused():
                spoke = next((it for it in sources if it.poll(each * (it is awaited[0]))), None)
            took = real_monotonic() - began
            for source in sources:
                source.waited, source.silent = source.waited + took, source.silent + took
            if spoke:
                self._heard(spoke, seconds)
                return spoke
        silences = self.seen.silences
        for source in sources:
            known = silences.get(source.state, 0)
            if known >= 0 and source.silent >= _GLANCE_SECONDS:
                silences[source.state] = max(known, source.silent)
            source.passed = min(source.passed + seconds, max(known, source.silent))
        return None

    def _owed(self, source: Source, seconds: float) -> float:
        """The real seconds for which it must stay silent before so many virtual ones may pass."""
        if not source.holds_time:
            return 0
        due = source.passed + seconds
        if self.hanging:  # The application is known to wait for something else.
            due = min(due, source.still_seconds)
        if self.seen.silences.get(source.state, 0) >= due:
            return min(due, _GLANCE_SECONDS) - source.silent
        still = source.still_seconds - source.waited if seconds > _LATENCY_SECONDS else 0
        return still if self.hanging else max(still, due - source.silent)

    def _heard(self, source: Source, seconds: float) -> None:
        if source.silent < self.seen.silences.get(source.state, 0):
            self.seen.silences[source.state] = -1
        if source.has_ended:
            self.seen.endless.discard(source.name)
        elif source.waited > STILL_SECONDS:
            self.seen.endless.add(source.name)
        if source.waited > source.still_seconds and here.world:
            late = min(source.silent - source.passed, source.waited - source.still_seconds)
            here.world.sleep(min(max(late, 0), seconds))


def _limit_seconds() -> float:
    return max(_LIMIT_SECONDS, here.world.limits.watchdog_seconds if here.world else 0)


def _check_limits(source: Source) -> None:
    limit = _limit_seconds()
    if source.received > MAX_BYTES:
        reason = f"had given over {MAX_BYTES >> 20} MB, and the application still read on"
        remedy = "Have it give less for this test."
    elif source.waited > limit:
        reason = f"had not ended after {limit:g} real seconds, and the application still waited"
        remedy = (
            "If it never ends, give the wait a shorter time-out, or use a stub for this test. "
            "If it needs longer, set STEPSTORM_WATCHDOG_SECONDS."
        )
    else:
        return
    give_up(TooLong("blocked", f"{source.shown} {reason}. {remedy}"))
