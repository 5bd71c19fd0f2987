"""What happened, as the harness's own functions, checkpointer and client saw it.

Each invocation and each client write gets a number, and writes the token `label#number`.
Labels read: `a` a node, `a:handler`, `a:router`, `a:task1`, `a:tool1`, `a|x` (node x in a's
subgraph; `a:2|x` in its second), `w:(a:router:0)` (node w, for the first Send of a's router).
"""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

from .calls import Action, CutKind, StreamMode
from .graph import InvalidForm, SignalKind, ValidForm
from .policies import ErrorSpec, Timeout

MICROS_PER_MS = 1000
MICROS_PER_SECOND = 1_000_000

Values = dict[str, Any]
"""State as JSON. Messages read {"id", "role", "content"}."""

Role = Literal["node", "handler", "router", "task", "tool"]
Ending = Literal["returned", "raised", "paused", "drained", "to-parent", "cancelled"]
CallEnding = Literal["returned", "raised", "drained", "aborted", "crashed", "stuck"]


def token_number(token: str) -> int | None:
    _, mark, number = token.rpartition("#")
    return int(number) if mark and number.isdecimal() else None


def token_label(token: str) -> str:
    return token.rpartition("#")[0]


@dataclass(frozen=True, slots=True, kw_only=True)
class TimeoutView:
    """The fields of a NodeTimeoutError, in seconds."""

    node: str | None
    kind: str | None
    elapsed: float | None
    timeout: float | None
    run_timeout: float | None
    idle_timeout: float | None


@dataclass(frozen=True, slots=True, kw_only=True)
class ErrorView:
    """An error as its receiver found it."""

    type: str
    message: str = ""
    lineage: tuple[str, ...] = ()
    """Its class and base classes, as `module.Name`. Empty for a value that is no exception."""
    origin: int | None = None
    """The invocation that raised it, read from the marker in an injected error's message."""
    injected: Literal["body", "predicate", "reducer", "store"] | None = None
    attributes: Values = field(default_factory=dict)
    cause: "ErrorView | None" = None
    timeout: TimeoutView | None = None
    members: "tuple[ErrorView, ...]" = ()
    """The errors that it bundles, as an AggregateError or an ExceptionGroup does."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Claims:
    """What the engine told a body about itself. These are claims to check, not facts."""

    attempt: int | None = None
    first_attempt_at: int | None = None
    """On the history's clock."""
    task_id: str | None = None
    checkpoint_id: str | None = None
    checkpoint_ns: str | None = None
    thread_id: str | None = None
    run_id: str | None = None
    context: str | None = None
    has_control: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Sent:
    node: str
    key: str
    """Goes into the label of the task that the Send starts."""
    payload: Values
    timeout: Timeout | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Moment:
    seq: int
    """Position in the history."""
    at: int
    """Virtual microseconds since the scenario began."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Rejected(Moment):
    """The engine refused to build the graph."""

    event: Literal["rejected"] = "rejected"
    error: ErrorView
    stage: Literal["build", "recompile"] = "build"


@dataclass(frozen=True, slots=True, kw_only=True)
class CallBegan(Moment):
    event: Literal["call-began"] = "call-began"
    action: Action
    """What was sent: a resume that had to send input again reads `start`."""
    scripted: int | None
    """Index into the scenario's calls; None for a resume that `heal` stands for."""
    thread: str
    writes: Values = field(default_factory=dict)
    answers: Values = field(default_factory=dict)
    """By what was asked."""
    by_id: bool = False
    """The answers were addressed by interrupt id."""
    run_id: str | None = None
    context: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class CallEnded(Moment):
    event: Literal["call-ended"] = "call-ended"
    how: CallEnding
    values: Values | None = None
    """The result, or the last chunk of a values stream."""
    questions: tuple[str, ...] = ()
    error: ErrorView | None = None
    reason: str | None = None
    """Why it drained, or how it is stuck."""
    drain_requested: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot(Moment):
    """`get_state`, read after each call once all is quiet."""

    event: Literal["snapshot"] = "snapshot"
    values: Values = field(default_factory=dict)
    next: tuple[str, ...] = ()
    questions: tuple[str, ...] = ()
    step: int | None = None
    """The last superstep that was saved whole; None for a thread with no checkpoint."""
    error: ErrorView | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Began(Moment):
    event: Literal["began"] = "began"
    id: int
    role: Role
    label: str
    node: str
    """The node that this is, handles, routes from, or was started by."""
    scope: str
    """The thread, or for a subgraph, task or tool, the step of the task that called it."""
    step: int
    """The superstep, as the engine numbers it within the scope."""
    parent: int | None = None
    """The invocation that called this one's subgraph, task or tool."""
    slot: int = 0
    """Which of the parent's steps did so."""
    index: int = 0
    """Position among the tasks or tools of that step."""
    owner: int | None = None
    """For a router, the invocation of its node."""
    key: str | None = None
    """For the target of a Send, and for its handler and router."""
    seen: Values = field(default_factory=dict)
    claims: Claims = Claims()
    default: bool = False
    """For a handler: it is the graph's default one."""
    failed_node: str | None = None
    error: ErrorView | None = None
    """For a handler: its NodeError's two fields."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Signalled(Moment):
    event: Literal["signalled"] = "signalled"
    id: int
    kind: SignalKind
    value: str
    missing: bool = False
    """The engine gave the function no means to send it, so nothing was sent."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Blocked(Moment):
    """A body is about to hold the thread, so other timers may fire late."""

    event: Literal["blocked"] = "blocked"
    id: int
    ms: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Asked(Moment):
    """An `interrupt` call came back: with an answer, or by pausing."""

    event: Literal["asked"] = "asked"
    id: int
    question: str
    answered: bool = False
    answer: Any = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Received(Moment):
    """A subgraph, task or ToolNode gave control back to the body that called it."""

    event: Literal["received"] = "received"
    id: int
    slot: int
    index: int = 0
    how: Ending = "returned"
    value: Any = None
    error: ErrorView | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Cancelled(Moment):
    """A body was told to stop."""

    event: Literal["cancelled"] = "cancelled"
    id: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Ended(Moment):
    event: Literal["ended"] = "ended"
    id: int
    how: Ending = "returned"
    form: ValidForm | InvalidForm = "update"
    writes: Values = field(default_factory=dict)
    goto: tuple[str, ...] = ()
    sends: tuple[Sent, ...] = ()
    to_parent: bool = False
    error: ErrorView | None = None
    fault: ErrorSpec | None = None
    """Set when the function's own script raised `error`."""
    lasting: bool = False
    """That fault will be raised on every later pass too."""
    drain_reason: str | None = None
    """As the function's runtime showed it at the end."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Consulted(Moment):
    """A custom retry predicate was called. An answer of None means that it raised."""

    event: Literal["consulted"] = "consulted"
    error: ErrorView
    answer: bool | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Logged(Moment):
    """The engine logged at warning level or above."""

    event: Literal["logged"] = "logged"
    message: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Streamed(Moment):
    event: Literal["streamed"] = "streamed"
    mode: StreamMode
    chunk: Any
    from_subgraph: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Stored(Moment):
    """One phase of one store write."""

    event: Literal["stored"] = "stored"
    phase: Literal["issued", "applied", "failed"]
    number: int
    kind: Literal["checkpoint", "writes"]
    namespace: str = ""
    checkpoint_id: str = ""
    task_id: str | None = None
    tokens: tuple[str, ...] = ()
    """Each string in the data that ends like a token."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Struck(Moment):
    """A cut fired, or the body `id` requested a drain."""

    event: Literal["struck"] = "struck"
    kind: CutKind
    reason: str | None = None
    id: int | None = None


Event = Annotated[
    Rejected
    | CallBegan
    | CallEnded
    | Snapshot
    | Began
    | Signalled
    | Blocked
    | Asked
    | Received
    | Cancelled
    | Ended
    | Consulted
    | Logged
    | Streamed
    | Stored
    | Struck,
    Field(discriminator="event"),
]
History = tuple[Event, ...]
