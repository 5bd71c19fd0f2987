"""A fault and where it strikes, as data."""

from typing import Literal

from ..model.record import Record
from .wire.messages import ACTIONS

WireKind = Literal["401", "429", "503", "reset", "hang", "truncated", "lost"]
Kind = Literal[WireKind, "slow", "steady", "outage", "error", "abort", "drain", "crash"]
Moment = Literal["request", "start", "end", "throughout", "store"]

STOPS = ("abort", "drain", "crash")
"""These stop the run from outside. Nothing that the application does has failed."""
CALL = "CALL"
"""Stands for the HTTP method in a call of a function that the user named as an effect."""

_WHAT = {
    "401": "was refused with 401",
    "429": "was refused with 429",
    "503": "was refused with 503",
    "reset": "met a connection reset before the service saw it",
    "hang": "reached the service, and no response ever came",
    "truncated": "reached the service, and its response was cut short",
    "lost": "reached the service, and its response was dropped",
    "error": "raised an error",
}
_STOPPED = {
    "abort": "the run was cancelled",
    "drain": "a drain was requested",
    "crash": "the process died",
}


class Fault(Record):
    kind: Kind
    moment: Moment
    nodes: tuple[str, ...] = ()
    """Paths such as `provision/invite`. An outage has several, and a store write has none."""
    endpoint: str = ""
    nth: int = 1
    """Which of the node's attempts, of its requests to the endpoint, or of the store's writes."""
    lasting: bool = False
    """Strikes each repeat as well, until the run fails."""
    seconds: float = 0
    """What each response takes, or each event of a streamed one."""
    slow_store: bool = False
    real_signal: bool = False

    @property
    def id(self) -> str:
        node = ",".join(self.nodes)
        place = {
            "request": f"{node}:{self.endpoint}#{self.nth}",
            "start": f"{node}#{self.nth}:start",
            "end": f"{node}#{self.nth}:end",
            "throughout": node,
            "store": f"store#{self.nth}",
        }[self.moment]
        always = self.lasting and self.moment != "throughout"
        traits = {"always": always, "slow-store": self.slow_store, "signal": self.real_signal}
        return "-".join([f"{place}:{self.kind}", *(name for name in traits if traits[name])])

    @property
    def description(self) -> str:
        text = self._stop() if self.kind in STOPS else self._failure()
        if self.real_signal:
            text += f" (by a real {'SIGKILL' if self.kind == 'crash' else 'SIGTERM'})"
        return text + (", with a slow checkpointer" if self.slow_store else "")

    def _stop(self) -> str:
        node = ", ".join(self.nodes)
        when = {
            "request": f"in {node}, once {self.endpoint} #{self.nth} had reached the service",
            "start": f"as {node} #{self.nth} began",
            "end": f"as {node} #{self.nth} returned",
            "store": f"after the checkpointer's write #{self.nth}",
        }[self.moment]
        if self.endpoint.partition(" ")[0] in ACTIONS:
            when = f"in {node}, just before {self.endpoint} #{self.nth}"
        return f"{_STOPPED[self.kind]} {when}"

    def _failure(self) -> str:
        node = ", ".join(self.nodes)
        again = ", and so on each retry" if self.lasting else ""
        if self.kind == "outage":
            return f"every request of the parallel tasks of {node} failed"
        if self.moment == "throughout":
            return f"each response to {node} came steadily, and took {self.seconds:.3g} s"
        if self.moment == "request":
            return f"{self.endpoint} #{self.nth} of {node} {_WHAT[self.kind]}{again}"
        when = "before" if self.moment == "start" else "after"
        return f"{node} #{self.nth} raised an error {when} doing its work{again}"


class Point(Record):
    """One trial. Each fault but the last is there to reveal the path that the next one strikes."""

    faults: tuple[Fault, ...] = ()

    @property
    def id(self) -> str:
        return " + ".join(fault.id for fault in self.faults) or "fault-free"

    @property
    def description(self) -> str:
        return "; then ".join(fault.description for fault in self.faults) or "none"

    @property
    def parent(self) -> "Point":
        return Point(faults=self.faults[:-1])
