"""Choose what a script watches: where the finding's run and a correct one differ.

Only notes tied to the violation's own events count, and only where they differ in the calls of
those events. A script demands all of its notes' faulty values, so one that merely shows a dialect
cannot make it exit 1 on an engine whose bug is fixed.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from ...model import history as h
from ...model.policies import Retry
from ...model.scenario import Scenario
from .notes import CLAIMS, ERROR_FIELDS, LASTING_CLAIMS, Note, gaps_ms, line_of, ms_into_call, taken
from .pace import LONGEST_WAIT_MS, rewritten
from .timeline import E, Timeline

_MOST_NOTES = 3
_JITTER_MS = 1000
_NOTICEABLE_MS = 20
_MARGIN_MS = 50


class CannotExport(Exception):
    """The message is one line with the cause."""


class Comparison(NamedTuple):
    """The finding's run, and that of an engine without the bug on the same calls."""

    faulty: Timeline
    correct: Timeline

    def events(self, kind: type[E], call: int | None = None) -> list[E]:
        return [event for timeline in self for event in timeline.events(kind, call)]

    def lines(
        self, notes: Iterable[Note], timeline: Timeline, calls: set[int] | None = None
    ) -> list[str]:
        classes = self._class_names() if timeline is self.correct else {}
        lines = [
            (call, line_of(note, call, _renamed(note, values, classes)))
            for note in notes
            for call, values in taken(note, timeline)
            if calls is None or call in calls
        ]
        return [line for _, line in sorted(lines, key=lambda line: line[0])]

    def differs(self, note: Note, calls: set[int]) -> bool:
        ours, theirs = (sorted(self.lines([note], timeline, calls)) for timeline in self)
        return ours != theirs

    def _class_names(self) -> dict[str, str]:
        """Each language has its own class for the same injected error."""
        ours, theirs = map(_injected_classes, self)
        names = {theirs[fault]: name for fault, name in ours.items() if fault in theirs}
        return names | {f"raised {old}": f"raised {new}" for old, new in names.items()}


def _injected_classes(timeline: Timeline) -> dict[object, str]:
    """By the fault's description, or for an error that no function raised, by its source."""
    errors = (end.error for end in timeline.events(h.CallEnded) if end.error)
    outside: dict[object, str] = {e.injected: e.type for e in errors if e.injected == "store"}
    return outside | {
        e.fault: e.error.type for e in timeline.events(h.Ended) if e.fault and e.error
    }


def _renamed(note: Note, values: tuple[object, ...], names: dict[str, str]) -> tuple[object, ...]:
    if note.topic != "outcome" and note.detail != "class":
        return values
    return tuple(names.get(v, v) if isinstance(v, str) else v for v in values)


def choose(comparison: Comparison, marked: list[h.Event], name: str) -> tuple[Note, ...]:
    """What the violation's own events say. `name` is the finding's id, which hints at the best."""
    timeline = comparison.faulty
    if bool(timeline.trace.rejected) != bool(comparison.correct.trace.rejected):
        return (Note("build"),)
    marked = sorted(marked, key=lambda event: -event.seq)
    calls = {timeline.call_of(event) for event in marked} - {0}
    words = set(re.split(r"[./-]", name)) | {re.split(r"[./]", name)[1].replace("-", "_")}
    chosen: dict[Note, None] = {}
    for event in marked if calls else ():
        since = {call for call in calls if call >= timeline.call_of(event)}
        candidates = (*_tied_to(event, comparison), *_hinted_at(event, timeline, words))
        differing = [note for note in candidates if comparison.differs(note, since)]
        named = [note for note in differing if words & {note.topic, note.detail}]
        if named and named[0].detail:
            return (named[0],)
        chosen |= dict.fromkeys((named or differing)[:1])
    return tuple(chosen)[:_MOST_NOTES]


def choose_a_consequence(comparison: Comparison) -> tuple[Note, ...]:
    """With no dialect in play, whatever else went differently is the bug's doing."""
    for call in range(len(comparison.faulty.trace.calls), 0, -1):
        notes = (*_of_call(comparison, call), *_of_state(comparison, call), *_of_sites(comparison))
        for note in notes:
            if comparison.differs(note, {call}):
                return (note,)
    return ()


def choose_a_time(comparison: Comparison, marked: list[h.Event]) -> tuple[Note, ...]:
    calls = {comparison.faulty.call_of(event) for event in marked}
    timed = (n for e in marked if comparison.faulty.call_of(e) for n in _timed(e, comparison))
    return next(((note,) for note in timed if comparison.differs(note, calls)), ())


def choose_a_wait(
    timeline: Timeline, marked: list[h.Event], play: Callable[[Scenario], Timeline]
) -> Note | None:
    """Time a wait between two attempts, which an engine may lengthen by chance.

    The script fixes that chance at its least or its most, whichever parts the two engines further.
    """
    starts = (timeline.trace.by_id[event.id] for event in marked if isinstance(event, h.Began))
    attempt = next((attempt for attempt in starts if attempt.number > 1), None)
    retry = attempt.task_run.retry if attempt else None
    if attempt is None or retry is None:
        return None
    site = timeline.site_of(attempt.began)
    steady = play(rewritten(timeline.scenario, _without_chance))
    nth = timeline.starts(site).index(attempt.began)
    if nth >= len(steady.starts(site)):
        return None
    seen, least = gaps_ms(timeline, site)[nth - 1], gaps_ms(steady, site)[nth - 1]
    earlier = steady.trace.by_id[steady.starts(site)[nth - 1].id]
    working = ((earlier.stop or earlier.began).at - earlier.began.at) // h.MICROS_PER_MS
    cap = LONGEST_WAIT_MS if retry.cap_ms is None else retry.cap_ms
    most = least if retry.jitter is False else min(least + _JITTER_MS, working + cap)
    if seen < least:
        chance, ms = 0.0, least - max(_MARGIN_MS, (least - seen) // 2)
    elif seen > most:
        chance, ms = 0.999, most + max(_MARGIN_MS, (seen - most) // 2)
    elif seen == least < most:
        chance, ms = 0.999, (least + most) // 2
    else:
        return None
    return Note("wait", site, ms=ms, nth=nth + 1, chance=None if retry.jitter is False else chance)


def _without_chance(part: object) -> dict[str, object]:
    return {"jitter": False} if isinstance(part, Retry) else {}


def guarded(comparison: Comparison, notes: tuple[Note, ...]) -> tuple[Note, ...]:
    """If the bug is that something does not happen, a call that merely broke must not show it."""
    ours, theirs = (Counter(comparison.lines(notes, timeline)) for timeline in comparison)
    outcome = Note("outcome", call=len(comparison.faulty.trace.calls))
    return (*notes, outcome) if ours < theirs and outcome not in notes else notes


def _tied_to(event: h.Event, comparison: Comparison) -> Iterator[Note]:
    """What the event itself says, the most particular first."""
    timeline = comparison.faulty
    call, site = timeline.call_of(event), timeline.site_of(event)
    match event:
        case h.Began():
            yield from _of_start(event, comparison)
        case h.Ended() if _is_the_engines_error(event, timeline):
            yield from (Note("outcome", call=call), Note("finishes", site), Note("runs", site))
        case h.Ended() | h.Cancelled():
            yield from (Note("runs", site), Note("finishes", site))
            yield from (Note("runs", f"{site}:handler"), Note("drain", site))
        case h.Asked():
            yield Note("answers", site)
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
        ours, theirs = ({repr(values) for _, values in taken(note, run)} for run in comparison)
        if ours != theirs or not comparison.differs(Note("runs", site), set(timeline.calls)):
            yield note


def _of_call(comparison: Comparison, call: int) -> Iterator[Note]:
    ends = comparison.events(h.CallEnded, call)
    if all(end.questions for end in ends):
        yield Note("interrupts", call=call)
    raised = all(end.error for end in ends)
    if raised and any(end.error and end.error.members for end in ends):
        return  # Whether several failures are raised as one is each engine's own choice.
    yield Note("outcome", call=call)
    if all(end.how == "drained" for end in ends):
        yield Note("reason", call=call)
    if raised:
        yield from (Note("error", call=call, detail=field) for field in ERROR_FIELDS)
    if all(end.values is not None for end in ends):
        for key in sorted({key for end in ends for key in end.values or ()}):
            yield Note("result", call=call, detail=key)


def _of_state(comparison: Comparison, call: int) -> Iterator[Note]:
    if reads := comparison.events(h.Snapshot, call):
        yield Note("open", call=call)
        for key in sorted({key for read in reads for key in read.values}):
            yield Note("state", call=call, detail=key)
        yield Note("next", call=call)


def _of_sites(comparison: Comparison) -> Iterator[Note]:
    sites = dict.fromkeys(site for timeline in comparison for site in timeline.sites.values())
    for site in sites:
        yield from (Note("runs", site), Note("finishes", site))
    for site in sites:
        yield from (Note("answers", site), Note("got", site))


def _timed(event: h.Event, comparison: Comparison) -> Iterator[Note]:
    """A moment halfway between when something happened and when it should have."""
    faulty = comparison.faulty
    call, site = faulty.call_of(event), faulty.site_of(event)
    retried = (s for s in faulty.trace.task_runs if s.retry and s.retry.jitter is not False)
    least = 2 * _JITTER_MS * sum(len(s.attempts) - 1 for s in retried) + _NOTICEABLE_MS
    starts = (
        [ms_into_call(s, e) for e in s.events(h.Began, call) if s.sites[e.id] == site]
        for s in comparison
    )
    for ours, theirs in zip(*starts, strict=False):
        if site and abs(ours - theirs) >= least:
            yield Note("start", site, ms=(ours + theirs) // 2)
    ends = ([ms_into_call(s, e) for e in s.events(h.CallEnded, call)] for s in comparison)
    for ours, theirs in zip(*ends, strict=False):
        if abs(ours - theirs) >= least:
            yield Note("end", call=call, ms=(ours + theirs) // 2)
