"""The kinds of fault, in one table, and a fault and where it strikes, as data."""

from dataclasses import dataclass
from typing import Literal

from ..model.record import Record
from .choices import Taken
from .wire.messages import ACTIONS, Ending

Moment = Literal["request", "start", "end", "throughout", "store", "pause"]
Site = Literal["get", "send", "pipe", "call", "action", "start", "end", "store"]
"""A GET or HEAD, another request, a line to an MCP server, a named function, an `Action`, or a
moment of that name."""

MESSAGE = "injected by stepstorm"
ERROR_BODY = {"error": {"message": MESSAGE}}

PERSISTENCE = 25
"""How often a lasting bad answer comes. Then the model mends its ways, so that a loop ends."""

_HTTP: tuple[Site, ...] = ("get", "send")
_PACED = "each response to {node} came steadily, and took {seconds:.3g} s"


@dataclass(frozen=True, slots=True)
class Kind:
    name: str
    words: str = ""
    """In a fault's description. One that lasts throughout a node has the whole sentence."""
    shown: str = ""
    """After the request, in a timeline."""
    once: tuple[Site, ...] = ()
    lasting: tuple[Site, ...] = ()
    """Where a sweep tries it. One with no site is planned by a rule of its own."""
    prevents: bool = False
    """The service never sees the request. A node, a function or an action raises an error."""
    status: int = 0
    """Of the answer that is given in the service's place."""
    ending: Ending = "complete"
    delays: bool = False
    stops: bool = False
    """It stops the run from outside. Nothing that the application does has failed."""
    is_heard: bool = False
    """The application still gets the service's own answer."""
    transient: str = ""
    """How advice names it, if a retry is the right answer to it."""
    is_bad_answer: bool = False
    """A model answers, but not as it was asked to."""


def _refusal(status: int, is_transient: bool) -> Kind:
    words, shown = f"was refused with {status}", f"{status} (injected)"
    transient = f"a {status}" if is_transient else ""
    return Kind(str(status), words, shown, _HTTP, _HTTP, True, status, transient=transient)


def _bad_answer(name: str, words: str) -> Kind:
    return Kind(name, words, f"({name})", is_bad_answer=True)


NO_FAULT = Kind("", is_heard=True)
_KINDS = (  # In the order in which a sweep tries them.
    Kind(
        "lost",
        "reached the service, and its response was dropped",
        "(lost)",
        once=("send", "pipe", "call"),  # To lose the response to a GET is to reset it.
        lasting=("send", "pipe", "call"),
        ending="closed",
    ),
    Kind(
        "hang",
        "reached the service, and no response ever came",
        "(never delivered)",
        once=(*_HTTP, "pipe"),
        lasting=("send",),
        ending="hang",
    ),
    Kind(
        "truncated",
        "reached the service, and its response was cut short",
        "(cut short)",
        once=_HTTP,
        ending="truncated",
    ),
    Kind(
        "reset",
        "met a connection reset before the service saw it",
        "connection reset (injected)",
        once=_HTTP,
        prevents=True,
        ending="reset",
        transient="a connection reset",
    ),
    _refusal(503, is_transient=True),
    _refusal(429, is_transient=True),
    _refusal(401, is_transient=False),
    Kind(
        "error",
        "raised an error",
        "raised (injected)",
        once=("pipe", "call", "action", "start", "end"),
        lasting=("pipe", "call", "action", "start"),
        prevents=True,
    ),
    Kind(
        "drain",
        "a drain was requested",
        once=(*_HTTP, "pipe", "call", "action", "start"),
        stops=True,
        is_heard=True,
    ),
    # Nothing awaits an action, so it cannot be cancelled there.
    Kind("abort", "the run was cancelled", once=(*_HTTP, "pipe", "call", "start"), stops=True),
    Kind(
        "crash",
        "the process died",
        once=(*_HTTP, "pipe", "call", "action", "start", "end", "store"),
        stops=True,
    ),
    Kind("question", "nobody answered", stops=True),
    Kind("deploy", "the new graph took over", stops=True),
    _bad_answer("empty", "got an empty answer"),
    _bad_answer("capped", "got an answer that was cut off at the token limit"),
    _bad_answer("bad-arguments", "got a tool call with bad arguments"),
    _bad_answer("unknown-tool", "got a call of a tool that does not exist"),
    _bad_answer("prose", "got prose in place of a structure or a tool call"),
    _bad_answer("doubled", "got two calls of one tool at once"),
    Kind("reworded", "was asked again, and answered anew", "(answered anew)", is_heard=True),
    Kind("steady", _PACED, delays=True, is_heard=True),
    Kind("slow", _PACED, delays=True, is_heard=True),
    Kind(
        "outage",
        "every request of the parallel tasks of {node} failed",
        "failed (injected)",
        prevents=True,
        status=503,
    ),
)
KINDS = {kind.name: kind for kind in _KINDS}


class Fault(Record):
    kind: Literal[*KINDS]  # type: ignore[valid-type]
    moment: Moment
    nodes: tuple[str, ...] = ()
    """Paths such as `provision/invite`. An outage has several, and a checkpoint write has none."""
    endpoint: str = ""
    nth: int = 1
    """Which of the node's attempts or its requests to the endpoint. Or which write or pause."""
    lasting: bool = False
    """Strikes each repeat as well, until the run fails."""
    seconds: float = 0
    """What each response takes, or each event of a streamed one."""
    slow_store: bool = False
    real_signal: bool = False
    new_message: bool = False
    """The caller does not resume after it, but goes on to the next turn."""
    breaks_schema: bool = False
    """Bad arguments are JSON all the same."""

    @property
    def id(self) -> str:
        node = ",".join(self.nodes)
        place = {
            "request": f"{node}:{self.endpoint}#{self.nth}",
            "start": f"{node or 'input'}#{self.nth}:start",
            "end": f"{node}#{self.nth}:end",
            "throughout": node,
            "store": f"store#{self.nth}",
            "pause": f"{node or 'breakpoint'}#{self.nth}",
        }[self.moment]
        always = self.lasting and self.moment != "throughout"
        traits = {"schema": self.breaks_schema, "always": always, "slow-store": self.slow_store}
        traits |= {"signal": self.real_signal, "new-message": self.new_message}
        return "-".join([f"{place}:{self.kind}", *(name for name in traits if traits[name])])

    @property
    def description(self) -> str:
        kind, node = KINDS[self.kind], ", ".join(self.nodes)
        text = f"{kind.words} {self._when(node)}" if kind.stops else self._failure(kind, node)
        if self.real_signal:
            text += f" (by a real {'SIGKILL' if self.kind == 'crash' else 'SIGTERM'})"
        text += ", with a slow checkpointer" if self.slow_store else ""
        return text + ("; a new message came in place of a resume" if self.new_message else "")

    @property
    def leaves_the_script(self) -> bool:
        """It leads to other requests, and not only to the same ones again."""
        return self.new_message or KINDS[self.kind].is_bad_answer or self.kind == "reworded"

    def _when(self, node: str) -> str:
        if self.kind == "deploy" and self.moment == "start":
            return f"just before {node} #{self.nth}" if node else "between two turns"
        if self.kind == "deploy" and self.moment == "end":
            return f"when {node} #{self.nth} had done its work, and failed before that was saved"
        if self.endpoint.partition(" ")[0] in ACTIONS:
            return f"in {node}, just before {self.endpoint} #{self.nth}"
        return {
            "request": f"in {node}, once {self.endpoint} #{self.nth} had reached the service",
            "start": f"as {node} #{self.nth} began",
            "end": f"as {node} #{self.nth} returned",
            "store": f"after the checkpointer's write #{self.nth}",
            "pause": f"when {node or 'a breakpoint'} paused the run (pause #{self.nth})",
        }[self.moment]

    def _failure(self, kind: Kind, node: str) -> str:
        if self.moment == "throughout":
            return kind.words.format(node=node, seconds=self.seconds)
        again = ", and so on each retry" if self.lasting else ""
        if self.moment == "request":
            again = " (JSON that breaks the schema)" * self.breaks_schema + again
            return f"{self.endpoint} #{self.nth} of {node} {kind.words}{again}"
        when = "before" if self.moment == "start" else "after"
        return f"{node} #{self.nth} {kind.words} {when} doing its work{again}"


class Point(Record):
    """One trial. Each fault but the last is there to reveal the path that the next one strikes."""

    faults: tuple[Fault, ...] = ()
    choices: Taken = ()
    """The names and options of those that depart from the first option, and so set the path."""
    turn: int = 1
    """The turn of the thread in which the faults strike."""

    @property
    def id(self) -> str:
        turn = [f"turn {self.turn}"] * (self.turn > 1)
        choices = (f"with {name}={option}" for name, option in self.choices)
        return " + ".join((*turn, *choices, *(fault.id for fault in self.faults))) or "fault-free"

    @property
    def description(self) -> str:
        faults = "; then ".join(fault.description for fault in self.faults) or "none"
        where = [f"in turn {self.turn}"] * (self.turn > 1)
        where += ["with " + ", ".join(map("=".join, self.choices))] * bool(self.choices)
        return f"{faults} ({', '.join(where)})" if where else faults

    @property
    def parent(self) -> "Point":
        return self.with_faults(*self.faults[:-1])

    @property
    def path(self) -> "Point":
        return self.with_faults()

    @property
    def has_new_message(self) -> bool:
        return any(fault.new_message for fault in self.faults)

    @property
    def has_bad_answer(self) -> bool:
        return any(KINDS[fault.kind].is_bad_answer for fault in self.faults)

    def with_faults(self, *faults: Fault) -> "Point":
        return Point(faults=faults, choices=self.choices, turn=self.turn)

    def path_in(self, turn: int) -> "Point":
        return Point(choices=self.choices, turn=turn)


FAULT_FREE = Point()
