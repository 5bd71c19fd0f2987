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
    """Of all the turns that the user gave, since an invariant speaks of the whole thread."""
    log = view.log
    turns = [it for it in log.turns if it is log or not it.is_generated]
    views = (view if it is log else View(it, view.normalizer) for it in turns)
    writes = [Write("ledger", entry) for it in turns for entry in it.ledger or ()]
    for sent in (effect.exchange for it in views for effect in it.effects if effect.exchange):
        body, key = document_in(sent.request.body), key_of(sent.request)
        value = key.value if key else None
        writes.append(Write(sent.endpoint, body, sent.request.url, value, sent.attempt.node))
    nodes = tuple(attempt.node for it in turns for attempt in it.attempts)
    is_finished = all(it.finished for it in turns)
    state = next((it.state for it in turns[::-1] if it.state is not None), None)
    # Trials share their large values, and the user's code may change what it is given.
    return kind(log.point, is_finished, *deepcopy((state, tuple(writes))), nodes, **more)
