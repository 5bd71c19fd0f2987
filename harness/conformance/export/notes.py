"""The notes that a script can take, and what a history says that they would record."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from ...model import history as h
from .timeline import Timeline

StartTopic = Literal["runs", "read", "given", "claim", "kept", "had", "start", "wait"]
FunctionTopic = StartTopic | Literal["finishes", "answers", "got", "drain"]
CallTopic = Literal[
    "outcome", "error", "reason", "interrupts", "result", "chunks", "end", "stored", "late"
]
StateTopic = Literal["state", "next", "open"]
Topic = FunctionTopic | CallTopic | StateTopic | Literal["build", "consulted", "warnings"]

WITHOUT_VALUES = ("runs", "finishes", "outcome", "consulted", "warnings", "build")
LIMITS = ("timeout", "run_timeout", "idle_timeout")
ERROR_FIELDS = (
    *("class", "origin", "cause", "status", "code", "detail", "kind", "node", "elapsed"),
    *LIMITS,
)
BUILT, REFUSED = "the graph was built", "the graph was refused with"
CLAIMS = ("attempt", "run_id", "thread_id", "context")
LASTING_CLAIMS = ("task_id", "checkpoint_id", "checkpoint_ns", "first_attempt_at")

_WORDS: dict[Topic, str] = {
    "runs": "{site} started",
    "finishes": "{site} finished",
    "read": "{site} read {detail}",
    "given": "{site} was given an error with {detail}",
    "claim": "{site} was told its {detail}",
    "kept": "{site} was told the same {detail} as at first",
    "drain": "{site} saw the drain reason",
    "wait": "{site} started run {nth} over {seconds} s after the one before",
    "reason": "the call drained for the reason",
    "answers": "{site} got the answer",
    "got": "{site} got back",
    "had": "when {site} started, the checkpointer had {detail}",
    "start": "{site} started after {seconds} s",
    "outcome": "",
    "error": "the call's error has {detail}",
    "interrupts": "the call's interrupts were",
    "result": "the result has {detail}",
    "chunks": "the {detail} stream gave",
    "end": "the call took over {seconds} s",
    "stored": "the checkpointer was given {detail}",
    "late": "a write landed after the call had ended",
    "state": "get_state has {detail}",
    "next": "get_state has work left",
    "open": "get_state has the interrupts",
    "build": "",
    "consulted": "retry_on was called",
    "warnings": "a warning was logged",
}
_DETAILS = {"elapsed": "a fitting elapsed time", **{name: f"{name} in ms" for name in LIMITS}}


@dataclass(frozen=True, slots=True)
class Note:
    topic: Topic
    site: str = ""
    call: int | None = None
    """None for a note inside a function, which is taken in every call."""
    detail: str = ""
    """A state key, a field of an error, a stream mode or a token."""
    ms: int = 0
    """For `start`, `end` and `wait`: the time that counts as late."""
    nth: int = 0
    """For `wait`: which run of the site it precedes."""
    chance: float | None = None
    """For `wait`: the value at which the script fixes the engine's random numbers."""

    @property
    def words(self) -> str:
        detail = _DETAILS.get(self.detail) if self.topic in ("given", "error") else None
        return _WORDS[self.topic].format(
            site=self.site, detail=detail or self.detail, nth=self.nth, seconds=self.ms / 1000
        )


def line_of(note: Note, call: int, values: tuple[Any, ...]) -> str:
    """As a script's `note` function spells it."""
    if note.topic == "build":
        return str(values[0])
    if not note.words:
        return f"call {call}: {values[0]}"
    shown = (
        json.dumps(v, sort_keys=True, ensure_ascii=False, separators=(",", ":")) for v in values
    )
    return ": ".join((f"call {call}", note.words, *shown))


def taken(note: Note, timeline: Timeline) -> list[tuple[int, tuple[Any, ...]]]:
    """Each time that a script would take the note: the number of the call, and the values."""
    if note.topic == "build":
        rejected = timeline.trace.rejected
        return [(0, (f"{REFUSED} {rejected.error.type}" if rejected else BUILT,))]
    if note.call is None:
        found = ((timeline.call_of(e), values) for e, values in _in_functions(note, timeline))
    else:
        found = ((note.call, (value,)) for value in _after_call(note, timeline, note.call))
    return [(call, tuple(timeline.in_script(values))) for call, values in found]


def _in_functions(note: Note, timeline: Timeline) -> Iterator[tuple[h.Event, tuple[Any, ...]]]:
    starts = timeline.starts(note.site)
    for event in timeline.history:
        if timeline.site_of(event) != note.site:
            continue
        match note.topic, event:
            case ("runs", h.Began()) | ("consulted", h.Consulted()) | ("warnings", h.Logged()):
                yield event, ()
            case "finishes", h.Ended(how="returned"):
                yield event, ()
            case "read", h.Began():
                yield event, (event.seen.get(note.detail) or None,)
            case "given", h.Began() if note.detail == "node":
                yield event, (event.failed_node,)
            case "given", h.Began():
                yield event, (_error_field(event.error, note.detail, timeline),)
            case "claim", h.Began() if note.detail == "step":
                yield event, (event.step,)
            case "claim", h.Began():
                claim = getattr(event.claims, note.detail)
                yield event, (bool(claim) if note.detail.endswith("_id") else claim,)
            case "kept", h.Began():
                first, claim = (getattr(e.claims, note.detail) for e in (starts[0], event))
                yield event, (None if claim is None else claim == first,)
            case "drain", h.Ended(how="returned"):
                yield event, (event.drain_reason,)
            case "wait", h.Began() if event is starts[note.nth - 1]:
                yield event, (gaps_ms(timeline, note.site)[note.nth - 2] > note.ms,)
            case "had", h.Began():
                yield event, (_was_stored(note.detail, timeline, event),)
            case "start", h.Began():
                yield event, (ms_into_call(timeline, event) > note.ms,)
            case "answers", h.Asked(answered=True):
                yield event, (event.question, event.answer)
            case "got", h.Received(how="returned") if not _is_from_tools(timeline, event):
                value = event.value
                yield event, (value.get("log") if isinstance(value, dict) else value,)


def _after_call(note: Note, timeline: Timeline, number: int) -> Iterator[Any]:
    if number > len(timeline.trace.calls):
        return
    call = timeline.trace.calls[number - 1]
    ended, after = call.ended, call.after
    if ended is None:
        return
    match note.topic:
        case "outcome" if ended.how == "raised" and ended.error:
            yield f"raised {ended.error.type}"
        case "outcome":
            yield "paused" if ended.questions else "hung" if ended.how == "stuck" else ended.how
        case "error":
            yield _error_field(ended.error, note.detail, timeline)
        case "reason":
            yield ended.reason if ended.how == "drained" else None
        case "interrupts":
            yield sorted(timeline.in_script(ended.questions))
        case "result":
            yield (ended.values or {}).get(note.detail) or None
        case "chunks":
            chunks = (e for e in call.streamed if e.mode == note.detail and not e.from_subgraph)
            yield [event.chunk for event in chunks if event.chunk]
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
            yield sorted(timeline.in_script(after.questions))


def ms_into_call(timeline: Timeline, event: h.Moment) -> int:
    began = timeline.trace.calls[timeline.call_of(event) - 1].began
    return (event.at - began.at) // h.MICROS_PER_MS


def gaps_ms(timeline: Timeline, site: str) -> list[int]:
    """From each start of the site to the next."""
    return [round((b.at - a.at) / h.MICROS_PER_MS) for a, b in pairwise(timeline.starts(site))]


def _error_field(error: h.ErrorView | None, field: str, timeline: Timeline) -> Any:
    if error is None:
        return None
    if field == "class":
        return error.type
    if field == "cause":
        return error.cause and error.cause.type
    if field == "origin":
        # Only which function raised it: engines word their own errors as they like.
        return timeline.sites.get(error.origin or 0) if error.injected == "body" else None
    timeout = error.timeout
    if field in LIMITS:
        return round(1000 * (getattr(timeout, field, None) or 0))
    if field == "elapsed":
        elapsed, limit = (getattr(timeout, name, None) or 0 for name in ("elapsed", "timeout"))
        return 0.9 * limit <= elapsed <= 2 * limit + 1
    if timeout and field in ("kind", "node"):
        return getattr(timeout, field)
    return error.attributes.get(field) or None


def _was_stored(token: str, timeline: Timeline, before: h.Moment) -> bool:
    writes = (e for e in timeline.events(h.Stored) if e.phase == "applied" and e.seq < before.seq)
    return any(token in timeline.in_script(write.tokens) for write in writes)


def _is_from_tools(timeline: Timeline, event: h.Received) -> bool:
    return timeline.trace.by_id[event.id].script.steps[event.slot].do == "tools"
