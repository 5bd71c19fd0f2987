"""What a script can observe, and what a history says that it would find."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from ...model import history as h
from .timeline import Timeline

StartTopic = Literal["runs", "read", "given", "claim", "kept", "had", "start", "wait"]
FunctionTopic = StartTopic | Literal["finishes", "cancelled", "answers", "got", "drain"]
CallTopic = Literal[
    "outcome", "error", "reason", "asks", "interrupts", "result", "chunks", "end", "stored", "late"
]
StateTopic = Literal["state", "next", "open"]
Topic = FunctionTopic | CallTopic | StateTopic | Literal["build", "consulted", "warnings"]

COUNTED = ("runs", "finishes", "cancelled", "consulted", "warnings")
LIMITS = ("timeout", "run_timeout", "idle_timeout")
ERROR_FIELDS = (
    *("class", "origin", "cause", "status", "code", "detail", "kind", "node", "elapsed"),
    *(*LIMITS, "constructor"),
)
CLAIMS = ("attempt", "run_id", "thread_id", "context")
LASTING_CLAIMS = ("task_id", "checkpoint_id", "checkpoint_ns", "first_attempt_at")


@dataclass(frozen=True, slots=True)
class Note:
    topic: Topic
    site: str = ""
    call: int | None = None
    """None for a note inside a function, which adds to a list each time that it is reached."""
    detail: str = ""
    """A state key, a field of an error, a stream mode, a question, a token or an outcome."""
    token: str = ""
    """For `result`: count only this entry of a list."""
    since: int = 1
    """The first call in which a note inside a function counts."""
    ms: int = 0
    """For `start`, `end` and `wait`: the time that counts as late."""
    nth: int = 0
    """For `wait`: which run of the site it precedes."""
    chance: float | None = None
    """For `wait`: the value at which the script fixes the engine's random numbers."""


def value_of(note: Note, timeline: Timeline) -> Any:
    """What the script has in hand at its end, if it ran as this history did."""
    if note.topic == "build":
        return bool(timeline.trace.rejected)
    if note.call is not None:
        value = timeline.in_script(next(_after_call(note, timeline, note.call), None))
        return (value or []).count(note.token) if note.token else value
    found = _in_functions(note, timeline)
    values = [value for event, value in found if timeline.call_of(event) >= note.since]
    return len(values) if note.topic in COUNTED else timeline.in_script(values)


def outcome_of(timeline: Timeline, call: int) -> str:
    ended = next(timeline.events(h.CallEnded, call), None)
    if ended is None:
        return "crashed"
    if ended.how == "raised" and ended.error:
        return f"raised {ended.error.type}"
    return "paused" if ended.questions else ended.how


def _in_functions(note: Note, timeline: Timeline) -> Iterator[tuple[h.Event, Any]]:
    starts = timeline.starts(note.site)
    for event in timeline.history:
        if timeline.site_of(event) != note.site:
            continue
        match note.topic, event:
            case ("runs", h.Began()) | ("consulted", h.Consulted()) | ("warnings", h.Logged()):
                yield event, None
            case ("finishes", h.Ended(how="returned")) | ("cancelled", h.Cancelled()):
                yield event, None
            case "read", h.Began():
                yield event, event.seen.get(note.detail) or None
            case "given", h.Began() if note.detail == "node":
                yield event, timeline.names.node_near(note.site, event.failed_node)
            case "given", h.Began():
                yield event, error_field(event.error, note.detail, timeline)
            case "claim", h.Began() if note.detail == "step":
                yield event, event.step
            case "claim", h.Began():
                claim = getattr(event.claims, note.detail)
                yield event, bool(claim) if note.detail.endswith("_id") else claim
            case "kept", h.Began():
                first, claim = (getattr(e.claims, note.detail) for e in (starts[0], event))
                yield event, None if claim is None else claim == first
            case "drain", h.Ended(how="returned"):
                yield event, event.drain_reason
            case "wait", h.Began() if event is starts[note.nth - 1]:
                yield event, gaps_ms(timeline, note.site)[note.nth - 2] > note.ms
            case "had", h.Began():
                yield event, _was_stored(note.detail, timeline, event)
            case "start", h.Began():
                yield event, ms_into_call(timeline, event) > note.ms
            case "answers", h.Asked(answered=True):
                if note.detail in ("", timeline.in_script(event.question)):
                    yield event, event.answer
            case "got", h.Received(how="returned") if not _is_from_tools(timeline, event):
                value = event.value
                yield event, value.get("log") if isinstance(value, dict) else value


def _after_call(note: Note, timeline: Timeline, number: int) -> Iterator[Any]:
    if number > len(timeline.trace.calls):
        return
    call = timeline.trace.calls[number - 1]
    ended, after = call.ended, call.after
    if ended is None:
        return
    match note.topic:
        case "outcome":
            yield outcome_of(timeline, number) == note.detail
        case "asks":
            yield note.detail in timeline.in_script(ended.questions)
        case "error":
            yield error_field(ended.error, note.detail, timeline)
        case "reason":
            yield ended.reason if ended.how == "drained" else None
        case "interrupts":
            yield sorted(timeline.in_script(list(set(ended.questions))))
        case "result":
            yield (ended.values or {}).get(note.detail) or None
        case "chunks":
            chunks = (e for e in call.streamed if e.mode == note.detail and not e.from_subgraph)
            shown = [event.chunk for event in chunks if event.chunk]
            if note.detail == "updates":
                shown = [
                    {timeline.names.node_near("", n): v for n, v in it.items()} for it in shown
                ]
            yield shown
        case "end":
            yield ms_into_call(timeline, ended) > note.ms
        case "stored":
            yield _was_stored(note.detail, timeline, after or ended)
        case "late":
            yield any(e.phase == "applied" and e.seq > ended.seq for e in call.stored)
        case _ if after and after.error:
            yield "unreadable"
        case "state" if after:
            yield after.values.get(note.detail) or None
        case "next" if after:
            # Engines name a handler that is due in their own ways.
            yield bool(after.next)
        case "open" if after:
            yield sorted(timeline.in_script(list(set(after.questions))))


def ms_into_call(timeline: Timeline, event: h.Moment) -> int:
    began = timeline.trace.calls[timeline.call_of(event) - 1].began
    return (event.at - began.at) // h.MICROS_PER_MS


def gaps_ms(timeline: Timeline, site: str) -> list[int]:
    """From each start of the site to the next."""
    return [round((b.at - a.at) / h.MICROS_PER_MS) for a, b in pairwise(timeline.starts(site))]


def error_field(error: h.ErrorView | None, field: str, timeline: Timeline) -> Any:
    if error is None:
        return None
    if field == "class":
        return error.type
    if field == "constructor":  # In JS an error can keep its name, and yet lose its class.
        return error.lineage[0].rpartition(".")[2] if error.lineage else error.type
    if field == "cause":
        return error.cause and error.cause.type
    if field == "origin":
        # Only which function raised it: engines word their own errors as they like.
        site = timeline.sites.get(error.origin or 0)
        return timeline.names.of(site) if site and error.injected == "body" else None
    timeout = error.timeout
    if field in LIMITS:
        return round(1000 * (getattr(timeout, field, None) or 0))
    if field == "elapsed":
        elapsed, limit = (getattr(timeout, name, None) or 0 for name in ("elapsed", "timeout"))
        return 0.9 * limit <= elapsed <= 2 * limit + 1
    if timeout and field in ("kind", "node"):
        return timeout.kind if field == "kind" else timeline.names.node_near("", timeout.node)
    return error.attributes.get(field) or None


def _was_stored(token: str, timeline: Timeline, before: h.Moment) -> bool:
    writes = (e for e in timeline.events(h.Stored) if e.phase == "applied" and e.seq < before.seq)
    return any(token in timeline.in_script(write.tokens) for write in writes)


def _is_from_tools(timeline: Timeline, event: h.Received) -> bool:
    return timeline.trace.by_id[event.id].script.steps[event.slot].do == "tools"
