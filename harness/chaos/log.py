"""What happened in a trial. It is plain data, so that it can outlive a killed process."""

from collections import Counter
from copy import copy
from dataclasses import dataclass, field
from typing import Any, Literal

from .choices import Choices
from .declarations import Declared
from .deployments.record import Deployment
from .faults import NO_FAULT, Kind, Point
from .round_trips import Severity
from .wire.messages import Request, Response, Site
from .wire.operations import result_of
from .wire.waiting import Seen

AttemptEnd = Literal["running", "returned", "paused", "raised", "cancelled"]
CallEnd = Literal["finished", "paused", "raised", "aborted", "drained", "crashed", "hung", "stuck"]
Evidence = Literal["effects", "end"]
"""All the effects of a trial, or its end."""
MemoryChange = Literal["adds", "sets", "unseen"]

_OF_ONE_TURN = (
    *("point", "attempts", "exchanges", "calls", "mutations", "choices", "tool_ends", "state"),
    *("counts", "fired", "lifted", "interrupts", "reads", "over", "is_endless"),
    "histories_given",
)
"""The fields of a log that each turn starts afresh. The turns of a trial share the others."""
ERROR = "__error__"
"""The channel in which LangGraph saves the error of a node."""
_NO_RESULTS = {ERROR, "__error_source_node__", "__interrupt__", "__resume__"}
_RUNNING_COUNTS = ("event", "held", "interrupt", "watchdog")


@dataclass(eq=False, slots=True)
class Attempt:
    """One run of a node, a handler or a task."""

    seq: int
    node: str
    nth: int
    """Among this node's attempts in the trial."""
    task: str
    step: int
    parent: "Attempt | None"
    call: int
    process: int
    """Which of the trial's processes ran it. A crash or a drain starts the next."""
    began: float
    place: str
    is_handler: bool
    idle_limit: float | None
    has_timeout: bool
    has_retry: bool = False
    retries_by_default: bool = False
    """Its policies leave it to the engine which errors are retried."""
    is_task: bool = False
    """Its parent has called it as a `@task`."""
    module: str = ""
    """That of its function. It tells a prebuilt agent's nodes, which take no policy."""
    how: AttemptEnd = "running"
    ended: float = 0
    ended_seq: int = 0
    error: str = ""
    error_module: str = ""
    raised_at: str = ""
    """The user's innermost line that the error passed."""
    is_deliberate: bool = False
    """The error comes from a `raise` or an `assert` in the user's own code, or from their limit."""
    timed_out: str = ""
    """The kind of limit: "idle" or "run"."""
    struck: bool = False
    unstarted: set[str] = field(default_factory=set)
    """The ids of the tasks that it has called, and that the engine has yet to start."""
    wrote: tuple[str, ...] = ()
    """The keys of its update."""
    saved: frozenset[str] = frozenset()
    """The channels of the writes that the checkpointer has stored for it."""
    mutated: dict[str, str] = field(default_factory=dict)
    """The keys whose values it changed in place, though the engine holds them too, and where."""
    inherited: dict[str, str] = field(default_factory=dict)
    """The keys of its input that an earlier attempt had changed, and where."""

    def lineage(self) -> list["Attempt"]:
        return [self, *(self.parent.lineage() if self.parent else ())]

    @property
    def is_saved(self) -> bool:
        """With an update or a result, so that a resume takes it for done."""
        return not self.saved <= _NO_RESULTS

    @property
    def where(self) -> str:
        return f"{self.node} ({self.place})" if self.place else self.node

    @property
    def superstep(self) -> tuple[tuple[str, int], ...]:
        """Unlike the task's id, it is the same again after a checkpoint was lost."""
        return tuple((attempt.node, attempt.step) for attempt in self.lineage())


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str = ""
    id: str = ""
    """Empty if the application itself invoked the tool."""


@dataclass(eq=False, slots=True)
class Exchange:
    """One HTTP request, or one call of a named function."""

    seq: int
    attempt: Attempt
    request: Request
    endpoint: str
    nth: int
    place: str
    sent: float
    key_parts: frozenset[str]
    """The texts in the node's input that also stand in the request's idempotency key."""
    stack: frozenset[tuple[str, int]] = frozenset()
    """The user's lines that led to it."""
    route: str = ""
    """The endpoint without its operation."""
    nth_on_route: int = 0
    declared: Declared = field(default_factory=dict)
    """The trial's own table, so it also holds what was declared after this request."""
    memory: MemoryChange = "unseen"
    """What a call of a named function did to the application's data."""
    inner: tuple["Exchange", ...] = ()
    """What was sent or done inside that call."""
    tool: ToolCall = field(default_factory=ToolCall)
    """The innermost LangChain tool that was running in its node, if any."""
    fault: Kind = NO_FAULT
    delay: float = 0
    """The `seconds` of that fault."""
    answer: Response | None = None
    """None if the service never saw the request."""
    normal: Response | None = None
    """What a model would have answered. A bad answer has it, and so has the one that mends it."""
    ended: float | None = None
    """When the client read the end, if it waited for that."""

    @property
    def status(self) -> int:
        return self.answer.status if self.answer else 0

    @property
    def text(self) -> str:
        """The request, to search for ids in."""
        return f"{self.request.url} {self.request.body!r}"

    def result(self) -> Any:
        return result_of(self.request, self.answer) if self.answer else None

    @property
    def disturbed(self) -> bool:
        return not self.fault.is_heard

    @property
    def heard(self) -> bool:
        """Did the application get the service's own answer?"""
        return self.answer is not None and self.ended is not None and not self.disturbed


@dataclass(frozen=True, slots=True)
class Call:
    """How one `ainvoke` ended."""

    seq: int
    how: CallEnd
    at: float
    detail: str = ""
    is_deliberate: bool = False
    """As for an attempt. An entry router, a reducer or a validator raises outside any."""
    is_out_of_answers: bool = False
    """The error is that of a chat model which found no answer, as a scripted one may not."""


@dataclass(frozen=True, slots=True)
class Mutation:
    """A reducer changed one of its arguments."""

    key: str
    reducer: str
    argument: str
    place: str


@dataclass(frozen=True, slots=True)
class Unsaved:
    """A value that the checkpointer refused, or would not give back as it was."""

    source: Literal["state", "input", "send", "interrupt", "result"]
    name: str
    """The key, the node that is sent to, or the task."""
    path: tuple[str, ...]
    kind: str
    severity: Severity
    outcome: str
    attempt: Attempt | None = field(compare=False)


@dataclass(frozen=True, slots=True)
class Inconclusive:
    """Something happened that cannot be judged, so the checks that need it are inconclusive."""

    about: Evidence
    reason: str
    """Whole sentences, with the remedy."""


@dataclass(slots=True)
class Invention:
    """An endpoint for which the stand-in answered, as one piece of code asked."""

    pattern: str
    """As a key of stubs."""
    place: str
    answer: Response
    lines: frozenset[tuple[str, int]]
    """Where that code uses the answer."""
    is_usual: bool
    """Otherwise it tells of something, such as a failure, at which the code may well stop."""
    problem: str = ""
    """Why the application could not go on with it."""
    is_unforeseen: bool = False


@dataclass(frozen=True, slots=True)
class Send:
    """A call in the user's source that looks like a request that writes."""

    method: str
    file: str
    lines: range


@dataclass(frozen=True, slots=True)
class UsualEnd:
    """How a turn ends without faults, given that the next one then works."""

    state: str
    """Without ids and times."""
    is_chat: bool
    answers: int
    """How many interrupts the thread has had by then."""


@dataclass(frozen=True, slots=True)
class Leftover:
    """Keys that an earlier turn left in the state, and that send a turn down another route."""

    keys: tuple[str, ...]
    rerouted: "Log"
    without: "Log"
    """The same turn, once they have been taken out."""


@dataclass(eq=False, slots=True)
class Log:
    """One turn. While a trial is played, the same object goes from each turn on to the next."""

    point: Point
    """In a turn other than the trial's own, it has no faults."""
    seed: int
    answers: tuple[Any, ...]
    """For interrupts, in order. The last one repeats."""
    thread: str = ""
    now: float = 0
    latency: float = 0.001
    allowance: int | None = None
    """How many attempts and requests the fault-free run made, if that is known."""
    usual: UsualEnd | None = None
    """Without it, no turn is generated after the trial's own."""
    forgotten: dict[int, tuple[str, ...]] = field(default_factory=dict)
    """Keys to take out of the saved state before a turn, to see what they change."""
    kept_whole: frozenset[str] = frozenset()
    """The names of values to save by pickling, to see what the serializer's changes cause."""
    is_alone: bool = False
    """Only the trial's own turn is played, on a new thread."""
    deployment: Deployment | None = None

    trial: Point = field(init=False)
    earlier: list["Log"] = field(default_factory=list)
    later: list["Log"] = field(default_factory=list)
    """Only the log of the trial's own turn has these."""
    fresh: "Log | None" = None
    """The same input on a new thread. The fault-free run of each turn but the first has it."""
    emptied: "Log | None" = None
    """If that run fails: the same turn after the same earlier ones, without their saved state."""
    leftovers: tuple["Leftover", ...] = ()
    input: Any = None
    """In plain data."""
    is_generated: bool = False
    """stepstorm made this turn up, from the last input that it was given."""
    began_at: str | None = None
    """The id of the checkpoint from which the turn started."""
    began_with: dict[str, Any] = field(default_factory=dict)
    """The state in that checkpoint, in plain data."""

    attempts: list[Attempt] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    mutations: list[Mutation] = field(default_factory=list)
    unsaved: list[Unsaved] = field(default_factory=list)
    harmed_by: frozenset[str] = frozenset()
    """The names of those values whose change made the run fail or differ."""
    needs_errors: frozenset[str] = frozenset()
    """The ids of the violations that go once the errors of nodes are saved whole."""
    inconclusive: list[Inconclusive] = field(default_factory=list)
    notes: set[str] = field(default_factory=set)
    """For the report, in whole sentences: what was assumed, or is "Not tested: ..."."""
    choices: Choices = field(init=False)
    inventions: dict[tuple[str, tuple[Site, ...]], Invention] = field(default_factory=dict)
    sends: dict[str, frozenset[Send]] = field(default_factory=dict)
    """Of each node and tool that ran without faults, whether or not it came to them."""
    tool_ends: list[tuple[str, str]] = field(default_factory=list)
    """The name and the error, if any, of each call of a tool."""
    histories_given: set[Literal["open", "answered", "unseen"]] = field(default_factory=set)
    """To LangChain's chat models: whether their tool calls had results."""
    state: Any = None
    """As last read, in plain data."""
    ledger: list[Any] | None = None

    process: int = 0
    seconds: float = 0
    """The virtual time for which the application ran, without the pauses between its calls."""
    counts: Counter[Any] = field(default_factory=Counter)
    fired: dict[int, Attempt | Exchange | None] = field(default_factory=dict)
    """What each fault struck first, by its index in the point."""
    lifted: set[int] = field(default_factory=set)
    interrupts: dict[str, int] = field(default_factory=dict)
    """The index of the answer that each interrupt gets."""
    issued: set[str] = field(default_factory=set)
    """The ids that services have handed out."""
    declared: Declared = field(default_factory=dict)
    waited: Seen = field(default_factory=Seen)
    """The sweep's own record of real waits, which a real process needs too."""
    played: set[int] = field(default_factory=set)
    """The interactions of the cassette that were used."""
    store: bytes = b""
    """The application's store, packed, as it passes from one real process to the next."""
    reads: set[tuple[str, str, int]] = field(default_factory=set)
    """Each node, what it asked of a store or a table, and how often the trial had changed that."""
    over: bool = False
    is_endless: bool = False
    """The trial was given up in a loop."""

    def __post_init__(self) -> None:
        self.choices, self.trial = Choices(dict(self.point.choices)), self.point

    def begin_turn(self, turn: int) -> None:
        """What has been logged so far moves to `earlier`."""
        if self.calls:
            self.earlier = [*self.earlier, copy(self)]
        blank = Log(self.trial if turn == self.trial.turn else self.trial.path_in(turn), 0, ())
        blank.choices.taken = self.choices.taken
        blank.counts.update({key: n for key, n in self.counts.items() if key[0] in _RUNNING_COUNTS})
        for name in _OF_ONE_TURN:
            setattr(self, name, getattr(blank, name))

    def own_turn(self) -> "Log":
        """Of a trial that is over. If it never came to that turn, the last one stands for it."""
        turns = [*self.earlier, self]
        own = next((it for it in turns if it.point.turn == self.trial.turn), self)
        own.point, own.later = self.trial, turns[turns.index(own) + 1 :]
        own.counts["watchdog",], own.seconds = self.counts["watchdog",], self.seconds
        return own

    @property
    def turns(self) -> list["Log"]:
        return [*self.earlier, self, *self.later]

    def count(self, *subject: object) -> int:
        self.counts[subject] += 1
        return self.counts[subject]

    def attempts_that(self, how: AttemptEnd) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.how == how]

    def exchanges_under(self, attempt: Attempt) -> list[Exchange]:
        return [sent for sent in self.exchanges if attempt in sent.attempt.lineage()]

    @property
    def struck(self) -> Attempt | Exchange | None:
        """By the last fault."""
        return self.fired.get(len(self.point.faults) - 1)

    @property
    def finished(self) -> bool:
        return self.calls[-1].how == "finished"

    @property
    def is_unforeseen(self) -> bool:
        """Has the thread come to where the user's stubs or cassette need have no answer?"""
        struck = (it.point.faults[index] for it in (*self.earlier, self) for index in it.fired)
        return self.is_generated or any(it.leaves_the_script for it in struck)

    @property
    def all_fired(self) -> bool:
        return len(self.fired) == len(self.point.faults)
