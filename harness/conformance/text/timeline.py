"""A history as a short timeline: the offending events, what led to them, and little else."""

from collections.abc import Collection, Iterator

from ...model import history as h
from ...model.calls import ACTIONS
from ...report.timeline import TimelineRow, abridged
from ...report.words import clipped, duration, joined, quoted, some_of
from .scenario import error_words

MAX_MOMENTS = 16

_ACTORS = {
    "call-began": "client",
    "call-ended": "call",
    "stored": "checkpointer",
    "snapshot": "checkpointer",
    "struck": "fault",
}
_ENDINGS = {
    "returned": "returns",
    "raised": "raises",
    "paused": "pauses",
    "drained": "is drained",
    "to-parent": "passes a command to the parent graph",
    "cancelled": "ends by cancellation",
    "aborted": "is aborted",
    "crashed": "dies with the process",
    "stuck": "is stuck",
}


def timeline(history: h.History, offending: Collection[int]) -> Iterator[TimelineRow]:
    labels = {event.id: event.label for event in history if isinstance(event, h.Began)}
    marked = [event for event in history if event.seq in offending]
    telling = [event for event in history if event.seq in offending or _tells(event, marked)]
    rows = [TimelineRow(e.at, _who(e, labels), what(e), e.seq in offending) for e in telling]
    return abridged(rows, _nearest(telling, offending))


def _tells(event: h.Event, marked: list[h.Event]) -> bool:
    """Routine events are worth a line only beside an offending one of their sort."""
    among_marked = any(type(other) is type(event) for other in marked)
    if isinstance(event, h.Stored):
        return event.phase == "failed" or (among_marked and event.phase == "applied")
    if isinstance(event, h.Snapshot | h.Streamed | h.Logged):
        return among_marked
    return True


def _nearest(events: list[h.Event], offending: Collection[int]) -> set[int]:
    """Offending events first, then calls and faults, then whatever lies closest to an offender."""
    centres = [i for i, event in enumerate(events) if event.seq in offending] or [len(events)]

    def rank(index: int) -> int:
        distance = min(abs(index - centre) for centre in centres)
        landmark = isinstance(events[index], h.CallBegan | h.CallEnded | h.Struck)
        return min(distance, 2) if landmark else distance

    kept = set(sorted(range(len(events)), key=rank)[:MAX_MOMENTS])
    # Leaving out a lone event would save no line.
    edges = kept | {-1, len(events)}
    return {i for i in range(len(events)) if i in kept or {i - 1, i + 1} <= edges}


def _who(event: h.Event, labels: dict[int, str]) -> str:
    return labels.get(getattr(event, "id", -1)) or _ACTORS.get(event.event, "engine")


def what(event: h.Event) -> str:
    match event:
        case h.Rejected():
            return f"refuses to {event.stage} the graph: {_error(event.error)}"
        case h.CallBegan():
            writes = event.writes and f"with {_state(event.writes)}"
            answers = event.answers and f"answering {quoted(event.answers)}"
            return joined((ACTIONS[event.action].words, writes, answers), " ")
        case h.CallEnded() if event.questions:
            return f"pauses, asking {some_of(event.questions, 3)}"
        case h.CallEnded():
            outcome = _error(event.error) if event.error else _state(event.values)
            return joined((_ENDINGS[event.how], outcome, event.reason and f"({event.reason})"), " ")
        case h.Snapshot():
            return _snapshot(event)
        case h.Began():
            return _began(event)
        case h.Ended():
            return _ended(event)
        case h.Signalled():
            return f"signals by {event.kind}"
        case h.Blocked():
            return f"blocks the thread for {duration(event.ms)}"
        case h.Asked():
            answer = f"is answered {quoted(event.answer)}" if event.answered else "gets no answer"
            return f"asks {event.question} and {answer}"
        case h.Received():
            if event.how == "returned":
                return f"gets back {_state(event.value) or 'nothing'}"
            if event.how == "raised" and event.error:
                return f"gets back the error {_error(event.error)}"
            return f"called something that {_ENDINGS[event.how]}"
        case h.Cancelled():
            return "is told to stop"
        case h.Consulted():
            answer = {True: "yes", False: "no", None: "it raises"}[event.answer]
            return f"asks the retry predicate about {event.error.type}: {answer}"
        case h.Logged():
            return f"logs {quoted(event.message)}"
        case h.Streamed():
            return f"streams {event.mode} {_state(event.chunk)}"
        case h.Stored():
            verb = {"issued": "is sent", "applied": "saves", "failed": "fails to save"}[event.phase]
            data = "a checkpoint" if event.kind == "checkpoint" else "a task's writes"
            return joined((f"{verb} {data}", some_of(event.tokens, 5)), ": ")
        case h.Struck():
            deed = event.kind if event.id is None else f"requests a {event.kind}"
            return joined((deed, event.reason and quoted(event.reason)), " ")


def _snapshot(event: h.Snapshot) -> str:
    if event.error:
        return f"cannot be read: {_error(event.error)}"
    waiting = event.next and f"next {some_of(event.next, 5)}"
    asking = event.questions and f"asking {some_of(event.questions, 3)}"
    return joined((f"holds {_state(event.values) or 'nothing'}", waiting, asking), "; ")


def _began(event: h.Began) -> str:
    attempt = event.claims.attempt
    parts = (
        f"starts (#{event.id})",
        attempt and attempt > 1 and f"as attempt {attempt}",
        event.error and f"given {_error(event.error)}",
        not event.error and _state(event.seen) and f"seeing {_state(event.seen)}",
    )
    return joined(parts, " ")


def _ended(event: h.Ended) -> str:
    if event.how == "raised" and event.fault:
        return f"raises {error_words(event.fault)}"
    if event.how == "raised" and event.error:
        return f"raises {_error(event.error)}"
    ends = (*event.goto, *(f"Send({sent.node})" for sent in event.sends))
    parts = (
        _ENDINGS[event.how],
        event.form != "update" and event.form,
        _state(event.writes),
        ends and f"-> {some_of(ends, 5)}",
        event.to_parent and "in the parent graph",
    )
    return joined(parts, " ")


def _error(error: h.ErrorView) -> str:
    if error.timeout:
        return f"{error.type}({joined((error.timeout.node, error.timeout.kind))})"
    headline = error.message.partition("\n")[0]
    return f"{error.type}({quoted(headline, 120)})" if headline else error.type


def _state(value: object) -> str:
    """State without its empty keys, and with tokens unquoted."""
    if not isinstance(value, dict):
        return "" if value is None else clipped(_part(value), 120)
    filled = ((key, part) for key, part in value.items() if part not in (None, "", [], {}))
    return clipped(" ".join(f"{key}={_part(part)}" for key, part in filled), 120)


def _part(value: object) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_part, value))}]"
    return value if isinstance(value, str) and h.token_number(value) is not None else quoted(value)
