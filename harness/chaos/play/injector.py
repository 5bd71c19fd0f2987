"""Decides which fault strikes what, and stops the run when a fault says so."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ...faults.checkpointers import Phase, StoreWrite, faulty_store
from ...faults.crashes import Fence
from ...sim import Simulation, Stuck, world
from ..choices import Step
from ..endpoints import identity_of
from ..faults import KINDS, PERSISTENCE, Fault, Kind, Moment
from ..log import Attempt, Exchange, Log
from ..wire.messages import Generated
from .bad_answers import to_mend
from .saves import SaveWatcher, Written

_SLOW_WRITE_SECONDS = 2.5
_PATIENT_REPEATS = 50
_HURRY_SECONDS = 600
_ENDLESS_REPEATS = 300
_FAULT_FREE_ALLOWANCE = 2_000
_MODEL_TURNS = 200


@dataclass(frozen=True, slots=True)
class Injector:
    """For one process of a trial."""

    log: Log
    sim: Simulation
    fence: Fence
    stops: Mapping[str, Callable[[], object]]
    """How each kind that stops the run does so."""
    written: Written = field(default_factory=list)

    def check_alive(self) -> None:
        """A process that has crashed, or was given up, must do nothing more."""
        if self.sim.given_up:
            self.fence.close()
        self.fence.check()

    def at_node(self, attempt: Attempt, moment: Moment) -> None:
        """Stops the run, or marks the attempt as `struck` if it is to raise."""
        if fault := self._strike(attempt, moment, partial(_hits_node, attempt)):
            self.stop(KINDS[fault.kind])
            attempt.struck = KINDS[fault.kind].prevents

    def at_exchange(self, sent: Exchange) -> None:
        self._bound_repeats(sent)
        self._bound_conversation(sent)
        nodes = {attempt.node for attempt in sent.attempt.lineage()}
        fault = self._strike(sent, "request", partial(_hits_exchange, self.log, sent))
        if fault := fault or self._strike(sent, "throughout", lambda it, _: nodes & {*it.nodes}):
            sent.fault, sent.delay = KINDS[fault.kind], fault.seconds
        is_heard = not sent.disturbed or sent.fault.is_bad_answer
        self.log.choices.step = Step(sent.attempt.node, sent.attempt.superstep, is_heard)

    def leaves_unanswered(self, pause: int) -> bool:
        wanted = ("question", pause)
        return bool(self._strike(None, "pause", lambda it, _: (it.kind, it.nth) == wanted))

    def checkpointer(self, saver: Any) -> Any:
        def latency(write: StoreWrite) -> float:
            return _SLOW_WRITE_SECONDS * any(fault.slow_store for _, fault in self._armed())

        def observe(phase: Phase, write: StoreWrite) -> None:
            if phase == "after":
                nth = self.log.count("store")
                if fault := self._strike(None, "store", lambda it, _: it.nth == nth):
                    self.stop(KINDS[fault.kind])

        saver = SaveWatcher(self.log, self.written).watching(saver)
        return faulty_store(saver, latency=latency, observer=observe, fence=self.fence)

    def stop(self, kind: Kind) -> None:
        if kind.stops:
            self.stops[kind.name]()

    def lift_fault(self) -> bool:
        """End the latest fault that still strikes, as an operator would before resuming."""
        striking = [n for n, fault in self._armed() if fault.lasting and n in self.log.fired]
        self.log.lifted.update(striking[:1])
        return bool(striking)

    def bound_attempts(self, attempt: Attempt) -> None:
        allowance = self.log.allowance
        if allowance is None and attempt.step > _FAULT_FREE_ALLOWANCE:
            self._give_up(f"the graph was still going after {_FAULT_FREE_ALLOWANCE:,} supersteps")
        if allowance is not None and attempt.nth > 10 * (allowance + _PATIENT_REPEATS):
            self._give_up(f"{attempt.node} had run {attempt.nth:,} times, and was still being run")

    def _bound_repeats(self, exchange: Exchange) -> None:
        """A loop with a deadline gets to meet it. A loop with none is stuck."""
        allowance = self.log.allowance
        repeats = self.log.count("repeat", identity_of(exchange.request))
        excess = repeats - (_FAULT_FREE_ALLOWANCE if allowance is None else allowance)
        if excess > _ENDLESS_REPEATS:
            self._give_up(
                f"{exchange.endpoint} was sent {repeats:,} times, with no sign of a limit"
            )
        if excess > _PATIENT_REPEATS:
            time.sleep(_HURRY_SECONDS)
            self.log.seconds -= _HURRY_SECONDS

    def _bound_conversation(self, sent: Exchange) -> None:
        """Each turn costs more than the last, and the built-in model has nothing new to say."""
        log = self.log
        if not log.point.faults and any(
            isinstance(s.answer, Generated) for s in log.exchanges[-2:]
        ):
            turns = max(sent.attempt.step, log.count("turn", sent.attempt.seq))
            if turns > _MODEL_TURNS:
                self._give_up(f"{sent.attempt.node} was still asking after {_MODEL_TURNS} turns")

    def _give_up(self, reason: str) -> None:
        self.log.is_endless = True
        world.give_up(Stuck("livelock", reason))

    def _armed(self) -> Iterator[tuple[int, Fault]]:
        """The latest first."""
        for index, fault in reversed(list(enumerate(self.log.point.faults))):
            lasts = fault.lasting or fault.kind == "reworded"
            if index not in self.log.lifted and (lasts or index not in self.log.fired):
                yield index, fault

    def _strike(
        self,
        faulted: Attempt | Exchange | None,
        moment: Moment,
        hits: Callable[[Fault, object], object],
    ) -> Fault | None:
        for index, fault in self._armed():
            if fault.moment == moment and hits(fault, self.log.fired.get(index)):
                self.log.fired.setdefault(index, faulted)
                return fault
        return None


def _hits_node(attempt: Attempt, fault: Fault, first: object) -> bool:
    if not isinstance(first, Attempt):
        return attempt.node in fault.nodes and attempt.nth == fault.nth
    redone = attempt.process != first.process and attempt.superstep == first.superstep
    return attempt.task == first.task or redone


def _hits_exchange(log: Log, exchange: Exchange, fault: Fault, first: object) -> bool:
    # A point that names a path and no operation counts every request to the path.
    counts = {exchange.endpoint: exchange.nth, exchange.route: exchange.nth_on_route}
    if exchange.attempt.node not in fault.nodes or fault.endpoint not in counts:
        return False
    if not isinstance(first, Exchange):
        return counts[fault.endpoint] == fault.nth
    if fault.kind == "reworded":  # An agent's later rounds are asked again too.
        return True
    if KINDS[fault.kind].is_bad_answer:
        given = sum(it.fault.is_bad_answer for it in log.exchanges)
        return given < PERSISTENCE and to_mend(exchange, log) is not None
    identity = identity_of(exchange.request)
    if identity == identity_of(first.request):
        return True
    # A retry may differ, as by a counter. What went through before the fault still goes through.
    earlier = (other for other in log.exchanges if other.seq < first.seq)
    is_new = all(identity_of(other.request) != identity for other in earlier)
    return exchange.attempt.task == first.attempt.task and is_new
