"""Choose what a script asserts: the thing that the violation is about.

The candidates are what the offending events say, and what became of the functions that the
violation names. Other differences from a correct run may be a dialect, or another bug.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from ...model import history as h
from .notes import (
    CLAIMS,
    ERROR_FIELDS,
    LASTING_CLAIMS,
    Note,
    error_field,
    outcome_of,
    value_of,
)
from .timeline import E, Timeline

_CUES = {
    "runs": r"\b(ran|runs|not run|start(s|ed)|retry|attempt)\b|\bafter (?!it\b)[a-z]",
    "finishes": r"\b(finishes|its end|times out)\b",
    "cancelled": r"\bwas stopped\b",
    "outcome": r"\w+Error\b|\braise",
    "asks": r"\b(paused again|asked)\b",
    "answers": r"\b(gets an answer|returns)\b",
    "result": r"\b(holds|applied|is \[)",
    "got": r"\b(holds|no result|success)\b",
    "read": r"\b(reads?|starts on)\b",
    "open": r"\binterrupts\b",
    "next": r"\bnext\b",
    "stored": r"\bstored\b",
    "late": r"\bcame later\b",
}
"""Where an event says several things, a violation's words tell which it means. They only rank."""


class CannotExport(Exception):
    """The message is one line with the cause."""


class Comparison(NamedTuple):
    """The finding's run, and that of an engine without the bug on the same calls."""

    faulty: Timeline
    correct: Timeline

    def events(self, kind: type[E], call: int | None = None) -> list[E]:
        return [event for timeline in self for event in timeline.events(kind, call)]

    def expected(self, note: Note) -> Any:
        value = value_of(note, self.correct)
        if note.topic == "outcome":
            return self.expected_outcome(note.call or 0) == note.detail
        if note.detail not in ("class", "constructor"):
            return value
        names = self._class_names(note.detail)
        return [names.get(v, v) for v in value] if note.call is None else names.get(value, value)

    def expected_outcome(self, call: int) -> str:
        how, _, name = outcome_of(self.correct, call).partition(" ")
        return f"{how} {self._class_names().get(name, name)}".strip()

    def differs(self, note: Note) -> bool:
        values = value_of(note, self.faulty), self.expected(note)
        # The order in which functions happen to be reached is no difference.
        is_list = note.call is None and isinstance(values[0], list)
        ours, theirs = (sorted(map(repr, v)) if is_list else v for v in values)
        return bool(ours != theirs)

    def outcome(self, call: int) -> Note:
        return Note("outcome", call=call, detail=outcome_of(self.faulty, call))

    def focused(self, note: Note, call: int) -> Note:
        """Counting from that call, if an earlier one went differently too."""
        later = replace(note, since=call)
        if note.call is not None:
            return note
        ours, theirs = (_before(value_of(note, run), value_of(later, run)) for run in self)
        return note if ours == theirs else later

    def _class_names(self, field: str = "class") -> dict[str, str]:
        """Each language has its own class for the same injected error."""
        ours, theirs = (_injected_classes(timeline, field) for timeline in self)
        return {theirs[fault]: name for fault, name in ours.items() if fault in theirs}


def _before(whole: Any, end: Any) -> Any:
    return whole - end if isinstance(whole, int) else whole[: len(whole) - len(end)]


def _injected_classes(timeline: Timeline, field: str) -> dict[object, str]:
    """By the fault's description, or for an error that no function raised, by its source."""
    errors = (end.error for end in timeline.events(h.CallEnded) if end.error)
    outside: dict[object, str] = {e.injected: e.type for e in errors if e.injected == "store"}
    return outside | {
        e.fault: error_field(e.error, field, timeline)
        for e in timeline.events(h.Ended)
        if e.fault and e.error
    }


class Choice(NamedTuple):
    notes: tuple[Note, ...] = ()
    fit: int = 0
    """How well they fit the violation's words."""


def choose(comparison: Comparison, marked: list[h.Event], name: str, summary: str) -> Choice:
    """One note, with the last call's outcome if only the two together are wrong."""
    timeline, last = comparison.faulty, len(comparison.faulty.trace.calls)
    if bool(timeline.trace.rejected) != bool(comparison.correct.trace.rejected):
        return Choice((Note("build"),))
    marked = sorted(filter(timeline.call_of, marked), key=lambda event: -event.seq)
    if not marked:
        return Choice()
    words = set(re.split(r"[./-]", name)) | {re.split(r"[./]", name)[1].replace("-", "_")}
    words |= {"constructor"} if "class" in words else set()
    spoken = set(re.findall(r"\w+", summary)) - {"log", "attempt", "returned", "paused"}

    def fit(note: Note) -> int:
        cue = re.search(_CUES.get(note.topic, "$^"), summary)
        return 2 * (note.detail in words | spoken) + bool(cue or note.topic in words)

    named = timeline.named_in(summary)

    notes = [
        *_candidates(comparison, marked, words, named),
        *filter(fit, _of_call(comparison, last)),
    ]
    outcome, is_of_the_end = (
        comparison.outcome(last),
        isinstance(marked[0], h.CallEnded | h.Snapshot),
    )
    for note in sorted(notes, key=lambda note: (fit(note), note.site in named), reverse=True):
        focused = comparison.focused(note, timeline.call_of(marked[0]))
        if comparison.differs(focused):
            return Choice((focused,), fit(note))
        # A call that reports success, for one, is wrong only while the work is undone.
        if fit(note) and is_of_the_end and comparison.differs(outcome):
            return Choice((focused, outcome), fit(note))
    return Choice()


def _candidates(
    comparison: Comparison, marked: list[h.Event], words: set[str], named: list[str]
) -> Iterator[Note]:
    timeline = comparison.faulty
    for event in marked:
        for note in (*_tied_to(event, comparison), *_hinted_at(event, timeline, words)):
            if note.topic == "result" and note.detail == "log" and not timeline.numbered:
                counts = (replace(note, token=timeline.names.of(site)) for site in named[:1])
                yield from filter(comparison.differs, counts)
            yield note
    for site in named:
        yield from (Note("runs", site), Note("finishes", site))


def choose_a_consequence(comparison: Comparison, marked: list[h.Event]) -> tuple[Note, ...]:
    """What is wrong may be an absence: then how the offending events' call ended shows it."""
    timeline = comparison.faulty
    call = len(timeline.trace.calls)
    callers = (timeline.trace.by_id[e.id].began.parent for e in marked if isinstance(e, h.Ended))
    got = (Note("got", timeline.sites[id]) for id in callers if id is not None)
    runs = (Note("runs", site) for site in timeline.names.functions)
    notes = (*_of_call(comparison, call), *got, *_of_state(comparison, call), *runs) if call else ()
    # Only if the finding is about that, since each engine may bundle its errors as it likes.
    bundles = (e for e in marked if isinstance(e, h.CallEnded) and e.error and e.error.members)
    notes += tuple(comparison.outcome(timeline.call_of(event)) for event in bundles)
    return next(((note,) for note in notes if comparison.differs(note)), ())


def _tied_to(event: h.Event, comparison: Comparison) -> Iterator[Note]:
    """What the event itself says, the most particular first."""
    timeline = comparison.faulty
    call, site = timeline.call_of(event), timeline.site_of(event)
    match event:
        case h.Began():
            yield from _of_start(event, comparison)
        case h.Ended() if _is_the_engines_error(event, timeline):
            yield from (comparison.outcome(call), Note("finishes", site), Note("runs", site))
        case h.Ended() | h.Cancelled():
            yield from (Note("runs", site), Note("finishes", site))
            yield from [Note("cancelled", site)] if isinstance(event, h.Cancelled) else []
            yield from (Note("runs", f"{site}:handler"), Note("drain", site))
        case h.Asked():
            question = timeline.in_script(event.question)
            yield Note("asks", call=len(timeline.trace.calls), detail=question)
            yield Note("answers", site, detail=question)
        case h.Received():
            yield from (Note("got", site), Note("finishes", site), Note("runs", site))
        case h.CallBegan() if event.answers:
            askers = (timeline.sites[ask.id] for ask in timeline.events(h.Asked, call))
            yield from (Note("answers", asker) for asker in dict.fromkeys(askers))
        case h.CallEnded():
            yield from _of_call(comparison, call)
        case h.Snapshot():
            yield from _of_state(comparison, call)
        case h.Streamed():
            yield Note("chunks", call=call, detail=event.mode)
        case h.Stored():
            ended = timeline.trace.calls[call - 1].ended
            if ended and event.seq > ended.seq:
                yield Note("late", call=call)
            if event.phase == "applied":
                for token in timeline.in_script(event.tokens):
                    yield Note("stored", call=call, detail=token)
        case h.Consulted():
            yield Note("consulted")
        case h.Logged():
            yield Note("warnings")


def _is_the_engines_error(event: h.Ended, timeline: Timeline) -> bool:
    """Whether a function passed on an error of the engine's own making, and the call raised it."""
    ended = timeline.trace.calls[timeline.call_of(event) - 1].ended
    return bool(event.error and not event.error.injected and ended and ended.error == event.error)


def _hinted_at(event: h.Event, timeline: Timeline, words: set[str]) -> Iterator[Note]:
    """Engines differ harmlessly in these, so they count only where the clause is about them."""
    if "stream" in words:
        for mode in sorted(words.intersection(timeline.scenario.options.stream)):
            yield Note("chunks", call=timeline.call_of(event), detail=mode)
    if isinstance(event, h.Began):
        site = timeline.sites[event.id]
        if {"limit", "step"} <= words:
            yield Note("claim", site, detail="step")
        if "info" in words:
            yield from (Note("kept", site, detail=claim) for claim in LASTING_CLAIMS)


def _of_start(event: h.Began, comparison: Comparison) -> Iterator[Note]:
    timeline = comparison.faulty
    site = timeline.sites[event.id]
    starts = (event, *comparison.correct.starts(site))
    keys = sorted({key for began in starts for key in began.seen})
    is_sync = timeline.scenario.options.durability == "sync"
    saved = timeline.in_script(event.seen.get("log", ())) if is_sync else ()
    details = [
        *(Note("given", site, detail=field) for field in ERROR_FIELDS if event.error),
        *(Note("read", site, detail=key) for key in keys),
        *(Note("claim", site, detail=claim) for claim in CLAIMS),
        *(Note("had", site, detail=token) for token in saved),
    ]
    yield Note("runs", site)
    # One run more or less changes each list of details too, which says nothing about them.
    for note in details:
        ours, theirs = (set(map(repr, value_of(note, run))) for run in comparison)
        if ours != theirs or not comparison.differs(Note("runs", site)):
            yield note


def _of_call(comparison: Comparison, call: int) -> Iterator[Note]:
    ends = comparison.events(h.CallEnded, call)
    if all(end.questions for end in ends):
        yield Note("interrupts", call=call)
    raised = all(end.error for end in ends)
    if raised and any(end.error and end.error.members for end in ends):
        return  # Whether several failures are raised as one is each engine's own choice.
    yield comparison.outcome(call)
    if all(end.how == "drained" for end in ends):
        yield Note("reason", call=call)
    if raised:
        yield from (Note("error", call=call, detail=field) for field in ERROR_FIELDS)
    if ends and ends[0].values is not None:
        for key in sorted({key for end in ends for key in end.values or ()}):
            yield Note("result", call=call, detail=key)


def _of_state(comparison: Comparison, call: int) -> Iterator[Note]:
    if reads := comparison.events(h.Snapshot, call):
        yield Note("open", call=call)
        for key in sorted({key for read in reads for key in read.values}):
            yield Note("state", call=call, detail=key)
        yield Note("next", call=call)
