"""The plain things that a script can watch, and what a history says it would have seen."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from ...model import history as h
from .story import Story

StartTopic = Literal["runs", "read", "given", "claim", "kept", "had", "start", "wait"]
BodyTopic = StartTopic | Literal["finishes", "answers", "got", "drain"]
CallTopic = Literal[
    "outcome", "error", "reason", "questions", "result", "chunks", "end", "stored", "late"
]
StateTopic = Literal["state", "next", "open"]
Topic = BodyTopic | CallTopic | StateTopic | Literal["build", "consulted", "warnings"]

WITHOUT_VALUES = ("runs", "finishes", "outcome", "consulted", "warnings", "build")
LIMITS = ("timeout", "run_timeout", "idle_timeout")
ERROR_FACETS = (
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
    "had": "when {site} started, the store had {detail}",
    "start": "{site} started after {seconds} s",
    "outcome": "",
    "error": "the call's error has {detail}",
    "questions": "the call asked",
    "result": "the result has {detail}",
    "chunks": "the {detail} stream gave",
    "end": "the call took over {seconds} s",
    "stored": "the store was given {detail}",
    "late": "a write landed after the call had ended",
    "state": "get_state has {detail}",
    "next": "get_state has work left",
    "open": "get_state has the questions",
    "build": "",
    "consulted": "retry_on was called",
    "warnings": "a warning was logged",
}
_DETAILS = {"elapsed": "a fitting elapsed time", **{name: f"{name} in ms" for name in LIMITS}}


@dataclass(frozen=True, slots=True)
class Probe:
    topic: Topic
    site: str = ""
    call: int | None = None
    """None for a probe inside a function, which notes in every call."""
    detail: str = ""
    """A state key, a facet of an error, a stream mode or a token."""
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


Note = tuple[int, tuple[Any, ...]]
"""The number of a call, and the value noted in it, if the probe has one."""


def line_of(probe: Probe, note: Note) -> str:
    """As a script's `note` function spells it."""
    call, values = note
    if probe.topic == "build":
        return str(values[0])
    if not probe.words:
        return f"call {call}: {values[0]}"
    shown = (
        json.dumps(v, sort_keys=True, ensure_ascii=False, separators=(",", ":")) for v in values
    )
    return ": ".join((f"call {call}", probe.words, *shown))


def notes_of(probe: Probe, story: Story, numbered: bool) -> list[Note]:
    if probe.topic == "build":
        rejected = story.trace.rejected
        return [(0, (f"{REFUSED} {rejected.error.type}" if rejected else BUILT,))]
    if probe.call is None:
        found = ((story.call_of(e), values) for e, values in _in_functions(probe, story, numbered))
    else:
        found = ((probe.call, (value,)) for value in _after_call(probe, story, numbered))
    return [(call, tuple(story.retold(values, numbered))) for call, values in found]


def _in_functions(
    probe: Probe, story: Story, numbered: bool
) -> Iterator[tuple[h.Event, tuple[Any, ...]]]:
    starts = story.starts(probe.site)
    for event in story.trace.history:
        if story.sites.get(getattr(event, "id", 0), "") != probe.site:
            continue
        match probe.topic, event:
            case ("runs", h.Began()) | ("consulted", h.Consulted()) | ("warnings", h.Logged()):
                yield event, ()
            case "finishes", h.Ended(how="returned"):
                yield event, ()
            case "read", h.Began():
                yield event, (event.seen.get(probe.detail) or None,)
            case "given", h.Began() if probe.detail == "node":
                yield event, (event.failed_node,)
            case "given", h.Began():
                yield event, (_facet(event.error, probe.detail, story),)
            case "claim", h.Began() if probe.detail == "step":
                yield event, (event.step,)
            case "claim", h.Began():
                claim = getattr(event.claims, probe.detail)
                yield event, (bool(claim) if probe.detail.endswith("_id") else claim,)
            case "kept", h.Began():
                first, claim = (getattr(e.claims, probe.detail) for e in (starts[0], event))
                yield event, (None if claim is None else claim == first,)
            case "drain", h.Ended(how="returned"):
                yield event, (event.drain_reason,)
            case "wait", h.Began() if event is starts[probe.nth - 1]:
                yield event, (gaps_ms(story, probe.site)[probe.nth - 2] > probe.ms,)
            case "had", h.Began():
                yield event, (probe.detail in _stored(story, event.seq, numbered),)
            case "start", h.Began():
                yield event, (ms_into_call(story, event) > probe.ms,)
            case "answers", h.Asked(answered=True):
                yield event, (event.question, event.answer)
            case "got", h.Received(how="returned") if not _is_from_tools(story, event):
                value = event.value
                yield event, (value.get("log") if isinstance(value, dict) else value,)


def _after_call(probe: Probe, story: Story, numbered: bool) -> Iterator[Any]:
    assert probe.call
    if probe.call > len(story.trace.calls):
        return
    call = story.trace.calls[probe.call - 1]
    ended, after = call.ended, call.after
    if ended is None:
        return
    match probe.topic:
        case "outcome":
            yield outcome_of(ended)
        case "error":
            yield _facet(ended.error, probe.detail, story)
        case "reason":
            yield ended.reason if ended.how == "drained" else None
        case "questions":
            yield sorted(story.retold(ended.questions))
        case "result":
            yield (ended.values or {}).get(probe.detail) or None
        case "chunks":
            chunks = (e for e in call.streamed if e.mode == probe.detail and not e.from_subgraph)
            yield [event.chunk for event in chunks if event.chunk]
        case "end":
            yield ms_into_call(story, ended) > probe.ms
        case "stored":
            yield probe.detail in _stored(story, (after or ended).seq, numbered)
        case "late":
            yield any(e.phase == "applied" and e.seq > ended.seq for e in call.stored)
        case _ if after and after.error:
            yield "unreadable"
        case "state" if after:
            yield after.values.get(probe.detail) or None
        case "next" if after:
            # Engines name a handler that is due in their own ways.
            yield bool(after.next)
        case "open" if after:
            yield sorted(story.retold(after.questions))


def outcome_of(ended: h.CallEnded) -> str:
    if ended.how == "raised" and ended.error:
        return f"raised {ended.error.type}"
    return "paused" if ended.questions else "hung" if ended.how == "stuck" else ended.how


def ms_into_call(story: Story, event: h.Moment) -> int:
    return (event.at - story.trace.calls[story.call_of(event) - 1].began.at) // h.MICROS_PER_MS


def gaps_ms(story: Story, site: str) -> list[int]:
    """From each start of the site to the next."""
    return [round((b.at - a.at) / h.MICROS_PER_MS) for a, b in pairwise(story.starts(site))]


def failure_text(site: str, message: str) -> str:
    """The message of an error that a script raises."""
    return f"{message} ({site} failed)".lstrip()


def _facet(error: h.ErrorView | None, facet: str, story: Story) -> Any:
    if error is None:
        return None
    if facet == "class":
        return error.type
    if facet == "cause":
        return error.cause and error.cause.type
    if facet == "origin":
        # Only which function raised it: engines word their own errors as they like.
        return story.sites.get(error.origin or 0) if error.injected == "body" else None
    timeout = error.timeout
    if facet in LIMITS:
        return round(1000 * (getattr(timeout, facet, None) or 0))
    if facet == "elapsed":
        elapsed, limit = (getattr(timeout, name, None) or 0 for name in ("elapsed", "timeout"))
        return 0.9 * limit <= elapsed <= 2 * limit + 1
    if timeout and facet in ("kind", "node"):
        return getattr(timeout, facet)
    return error.attributes.get(facet) or None


def _stored(story: Story, before: int, numbered: bool) -> set[str]:
    writes = (e for e in story.events(h.Stored) if e.phase == "applied" and e.seq < before)
    return {story.retold(token, numbered) for write in writes for token in write.tokens}


def _is_from_tools(story: Story, event: h.Received) -> bool:
    return story.trace.by_id[event.id].script.steps[event.slot].do == "tools"
