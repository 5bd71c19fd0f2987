"""Where a person might not resume a run, and send a new message on its thread."""

from collections.abc import Iterator
from functools import partial

from ..model.record import changed
from .faults import Fault, Point
from .judge.models import is_model_call
from .log import Attempt, Exchange, Log
from .plan import Reached
from .turns import is_chat
from .wire.messages import CALL, Action
from .wire.operations import STDIO

_fault = partial(Fault, new_message=True)


def points(log: Log, known: Reached) -> list[Point]:
    """One for each way to leave a node, and not for each fault: what is saved is the same."""
    faults = [*_questions(log, known), *_failures(log, known)]
    return [log.point.with_faults(fault) for fault in dict.fromkeys(faults)]


def variant_of(point: Point) -> Point:
    return point.with_faults(*point.faults[:-1], changed(point.faults[-1], new_message=True))


def after_bad_answer(log: Log) -> Point | None:
    """Only a trial tells whether a bad answer ends in an error that a person would see."""
    point = log.point
    is_seen = len(point.faults) == 1 and any(call.how == "raised" for call in log.calls)
    is_due = is_seen and point.has_bad_answer and not point.has_new_message and log.usual
    return variant_of(point) if is_due else None


def _questions(log: Log, known: Reached) -> Iterator[Fault]:
    paused, seen = log.attempts_that("paused"), set()
    calls = (number for number, call in enumerate(log.calls) if call.how == "paused")
    for nth, call in enumerate(calls, start=1):
        asking = [it for it in paused if it.call == call]
        nodes = tuple(sorted({it.node for it in asking if it not in _parents(asking)}))
        is_new = any((node, "") not in known for node in nodes) if nodes else not known
        if is_new and nodes not in seen:
            seen.add(nodes)
            yield _fault(kind="question", moment="pause", nodes=nodes, nth=nth)


def _failures(log: Log, known: Reached) -> Iterator[Fault]:
    """Only a chat has a stop button. Any graph can fail."""
    firsts: dict[tuple[str, str], Exchange] = {}
    for sent in log.exchanges:
        if (place := (sent.attempt.node, sent.endpoint)) not in known:
            firsts.setdefault(place, sent)
    can_stop, senders = is_chat(log), {sent.attempt.node for sent in log.exchanges}
    for (node, endpoint), sent in firsts.items():
        at = partial(_fault, moment="request", nodes=(node,), endpoint=endpoint, nth=sent.nth)
        is_action = isinstance(sent.request, Action)
        is_http = not is_action and sent.request.method not in (CALL, STDIO)
        if can_stop and not is_action:
            yield at(kind="abort")
        if not (can_stop and is_model_call(sent)):  # Its client's retries would cost the most.
            yield at(kind="503" if is_http else "error", lasting=True)
    skipped = senders | {it.node for it in _parents(log.attempts)}
    for attempt in log.attempts:
        if attempt.nth == 1 and attempt.node not in skipped and (attempt.node, "") not in known:
            kind = "abort" if can_stop else "error"
            yield _fault(kind=kind, moment="start", nodes=(attempt.node,), lasting=not can_stop)


def _parents(attempts: list[Attempt]) -> set[Attempt]:
    return {attempt.parent for attempt in attempts if attempt.parent}
