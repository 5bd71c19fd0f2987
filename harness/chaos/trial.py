"""One trial, as the Python API and users' invariants see it."""

from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .endpoints import key_of
from .faults import Point
from .judge.views import View
from .report import Advice, Event, Finding, Outcome
from .wire.messages import document_in


@dataclass(frozen=True, slots=True)
class Write:
    """One effect that was committed. Requests that share an idempotency key are one."""

    endpoint: str
    """Such as `POST /charges` or `CALL send_mail`; `ledger` for an entry of the user's ledger."""
    body: Any
    url: str = ""
    key: str | None = None
    node: str = ""


@dataclass(frozen=True, slots=True)
class Run:
    """What an invariant is given."""

    point: Point
    finished: bool
    state: Any = field(repr=False)
    """When the run last returned, as dicts, lists and scalars. None if it never did."""
    effects: tuple[Write, ...] = field(repr=False)
    """These and the state are as they were, secrets included, so a failed test leaves them out."""
    nodes: tuple[str, ...]
    """One for each attempt, in order."""


@dataclass(frozen=True, slots=True)
class Trial(Run):
    outcome: Outcome
    findings: tuple[Finding, ...]
    advice: tuple[Advice, ...]
    timeline: tuple[Event, ...]


R = TypeVar("R", bound=Run)


def run_of(view: View, kind: type[R], **more: Any) -> R:
    log = view.log
    writes = [Write("ledger", entry) for entry in log.ledger or ()]
    for sent in (effect.exchange for effect in view.effects if effect.exchange):
        body, key = document_in(sent.request.body), key_of(sent.request)
        value = key.value if key else None
        writes.append(Write(sent.endpoint, body, sent.request.url, value, sent.attempt.node))
    nodes = tuple(attempt.node for attempt in log.attempts)
    # Trials share their large values, and the user's code may change what it is given.
    return kind(log.point, log.finished, *deepcopy((log.state, tuple(writes))), nodes, **more)
