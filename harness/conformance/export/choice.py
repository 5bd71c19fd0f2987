"""Choose what a script watches: where the finding's run and a healthy one part ways.

Only probes tied to the violation's own events count, and only where they differ in the calls of
those events. A script demands all of its probes' faulty values, so one that merely shows a dialect
cannot make it exit 1 on an engine whose bug is mended.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from ...model import history as h
from .probes import CLAIMS, ERROR_FACETS, LASTING_CLAIMS, Probe, line_of, ms_into_call, notes_of
from .story import Story

_MOST_PROBES = 3
_JITTER_MS = 1000
_NOTICEABLE_MS = 20


class CannotExport(Exception):
    """The message is one line with the cause."""


@dataclass(frozen=True, slots=True)
class Contrast:
    """The finding's run, and that of an engine without the bug on the same calls."""

    faulty: Story
    healthy: Story
    numbered: bool

    def lines(self, probes: Iterable[Probe], story: Story, calls: set[int] | None) -> list[str]:
        classes = self._class_names() if story is self.healthy else {}
        notes = [
            (call, line_of(probe, (call, _renamed(probe, values, classes))))
            for probe in probes
            for call, values in notes_of(probe, story, self.numbered)
            if calls is None or call in calls
        ]
        return [line for _, line in sorted(notes, key=lambda note: note[0])]

    def differs(self, probe: Probe, calls: set[int]) -> bool:
        one, other = (self.lines([probe], story, calls) for story in (self.faulty, self.healthy))
        return sorted(one) != sorted(other)

    def _class_names(self) -> dict[str, str]:
        """Each language has its own class for the same injected error."""
        ours, theirs = _injected_classes(self.faulty), _injected_classes(self.healthy)
        names = {theirs[fault]: name for fault, name in ours.items() if fault in theirs}
        return names | {f"raised {old}": f"raised {new}" for old, new in names.items()}


def _injected_classes(story: Story) -> dict[object, str]:
    """By the fault's description, or for an error that no body raised by its source."""
    errors = (end.error for end in story.events(h.CallEnded) if end.error)
    outside: dict[object, str] = {e.injected: e.type for e in errors if e.injected == "store"}
    return outside | {e.fault: e.error.type for e in story.events(h.Ended) if e.fault and e.error}


def _renamed(probe: Probe, values: tuple[object, ...], names: dict[str, str]) -> tuple[object, ...]:
    if probe.topic != "outcome" and probe.detail != "class":
        return values
    return tuple(names.get(v, v) if isinstance(v, str) else v for v in values)


def choose(contrast: Contrast, marked: list[h.Event], name: str) -> tuple[Probe, ...]:
    """What the violation's own events say. `name` is the finding's id, which hints at the best."""
    story = contrast.faulty
    if bool(story.trace.rejected) != bool(contrast.healthy.trace.rejected):
        return (Probe("build"),)
    marked = sorted(marked, key=lambda event: -event.seq)
    calls = {story.call_of(event) for event in marked} - {0}
    words = set(re.split(r"[./-]", name)) | {re.split(r"[./]", name)[1].replace("-", "_")}
    chosen: dict[Probe, None] = {}
    for event in marked if calls else ():
        since = {call for call in calls if call >= story.call_of(event)}
        candidates = (*_tied_to(event, contrast), *_hinted_at(event, story, words))
        telling = [probe for probe in candidates if contrast.differs(probe, since)]
        named = [probe for probe in telling if words & {probe.topic, probe.detail}]
        if named and named[0].detail:
            return (named[0],)
        chosen |= dict.fromkeys((named or telling)[:1])
    return tuple(chosen)[:_MOST_PROBES]


def choose_a_sequel(contrast: Contrast) -> tuple[Probe, ...]:
    """With no dialect in play, whatever else went differently is the bug's doing."""
    calls = range(len(contrast.faulty.trace.calls), 0, -1)
    sequels = (
        (probe, call)
        for call in calls
        for probe in (*_of_call(contrast, call), *_of_state(contrast, call), *_of_sites(contrast))
    )
    return tuple(islice((probe for probe, call in sequels if contrast.differs(probe, {call})), 1))


def choose_a_time(contrast: Contrast, marked: list[h.Event]) -> tuple[Probe, ...]:
    calls = {contrast.faulty.call_of(event) for event in marked}
    timed = (p for e in marked if contrast.faulty.call_of(e) for p in _timed(e, contrast))
    return tuple(islice((probe for probe in timed if contrast.differs(probe, calls)), 1))


def guarded(contrast: Contrast, probes: tuple[Probe, ...]) -> tuple[Probe, ...]:
    """If the bug is that something does not happen, a call that merely broke must not show it."""
    ours, theirs = (
        Counter(contrast.lines(probes, story, None))
        for story in (contrast.faulty, contrast.healthy)
    )
    outcome = Probe("outcome", call=len(contrast.faulty.trace.calls))
    return (*probes, outcome) if ours < theirs and outcome not in probes else probes


def _tied_to(event: h.Event, contrast: Contrast) -> Iterator[Probe]:
    """What the event itself says, the most particular first."""
    story = contrast.faulty
    call, site = story.call_of(event), story.sites.get(getattr(event, "id", 0), "")
    match event:
        case h.Began():
            yield from _of_start(event, contrast)
        case h.Ended() if _is_the_engines_last_word(event, story):
            yield from (Probe("outcome", call=call), Probe("finishes", site), Probe("runs", site))
        case h.Ended() | h.Cancelled():
            yield from (Probe("runs", site), Probe("finishes", site))
            yield from (Probe("runs", f"{site}:handler"), Probe("drain", site))
        case h.Asked():
            yield Probe("answers", site)
        case h.Received():
            yield from (Probe("got", site), Probe("finishes", site), Probe("runs", site))
        case h.CallBegan() if event.answers:
            askers = (story.sites[ask.id] for ask in story.events(h.Asked, call))
            yield from (Probe("answers", asker) for asker in dict.fromkeys(askers))
        case h.CallEnded():
            yield from _of_call(contrast, call)
        case h.Snapshot():
            yield from _of_state(contrast, call)
        case h.Streamed():
            yield Probe("chunks", call=call, detail=event.mode)
        case h.Stored():
            ended = story.trace.calls[call - 1].ended
            if ended and event.seq > ended.seq:
                yield Probe("late", call=call)
            for token in story.retold(
                event.tokens if event.phase == "applied" else (), contrast.numbered
            ):
                yield Probe("stored", call=call, detail=token)
        case h.Consulted():
            yield Probe("consulted")
        case h.Logged():
            yield Probe("warnings")


def _is_the_engines_last_word(event: h.Ended, story: Story) -> bool:
    """Whether a body passed on an error of the engine's own making, and the call raised it."""
    ended = story.trace.calls[story.call_of(event) - 1].ended
    return bool(event.error and not event.error.injected and ended and ended.error == event.error)


def _hinted_at(event: h.Event, story: Story, words: set[str]) -> Iterator[Probe]:
    """Engines differ harmlessly in these, so they count only where the clause is about them."""
    if "stream" in words:
        for mode in sorted(words.intersection(story.trace.scenario.options.stream)):
            yield Probe("chunks", call=story.call_of(event), detail=mode)
    if isinstance(event, h.Began):
        site = story.sites[event.id]
        if {"limit", "step"} <= words:
            yield Probe("claim", site, detail="step")
        if "info" in words:
            yield from (Probe("kept", site, detail=claim) for claim in LASTING_CLAIMS)


def _of_start(event: h.Began, contrast: Contrast) -> Iterator[Probe]:
    story = contrast.faulty
    site = story.sites[event.id]
    keys = sorted({key for began in (event, *contrast.healthy.starts(site)) for key in began.seen})
    details = [
        *(Probe("given", site, detail=facet) for facet in ERROR_FACETS if event.error),
        *(Probe("read", site, detail=key) for key in keys),
        *(Probe("claim", site, detail=claim) for claim in CLAIMS),
        *(
            Probe("had", site, detail=token)
            for token in story.retold(event.seen.get("log", ()), contrast.numbered)
            if story.trace.scenario.options.durability == "sync"
        ),
    ]
    yield Probe("runs", site)
    # One run more or less changes each list of details too, which says nothing about them.
    for probe in details:
        ours, theirs = (
            {repr(values) for _, values in notes_of(probe, told, contrast.numbered)}
            for told in (story, contrast.healthy)
        )
        if ours != theirs or not contrast.differs(Probe("runs", site), set(story.calls)):
            yield probe


def _of_call(contrast: Contrast, call: int) -> Iterator[Probe]:
    ends = [e for s in (contrast.faulty, contrast.healthy) for e in s.events(h.CallEnded, call)]
    if all(end.questions for end in ends):
        yield Probe("questions", call=call)
    raised = all(end.error for end in ends)
    if raised and any(end.error and end.error.members for end in ends):
        return  # Whether several failures are raised as one is each engine's own choice.
    yield Probe("outcome", call=call)
    if all(end.how == "drained" for end in ends):
        yield Probe("reason", call=call)
    if raised:
        yield from (Probe("error", call=call, detail=facet) for facet in ERROR_FACETS)
    if all(end.values is not None for end in ends):
        for key in sorted({key for end in ends for key in end.values or ()}):
            yield Probe("result", call=call, detail=key)


def _of_state(contrast: Contrast, call: int) -> Iterator[Probe]:
    reads = [e for s in (contrast.faulty, contrast.healthy) for e in s.events(h.Snapshot, call)]
    if reads:
        yield Probe("open", call=call)
        for key in sorted({key for read in reads for key in read.values}):
            yield Probe("state", call=call, detail=key)
        yield Probe("next", call=call)


def _of_sites(contrast: Contrast) -> Iterator[Probe]:
    sites = dict.fromkeys((*contrast.faulty.sites.values(), *contrast.healthy.sites.values()))
    for site in sites:
        yield from (Probe("runs", site), Probe("finishes", site))
    for site in sites:
        yield from (Probe("answers", site), Probe("got", site))


def _timed(event: h.Event, contrast: Contrast) -> Iterator[Probe]:
    """A moment halfway between when something happened and when it should have."""
    faulty, healthy = contrast.faulty, contrast.healthy
    call, site = faulty.call_of(event), faulty.sites.get(getattr(event, "id", 0))
    retried = (s for s in faulty.trace.task_runs if s.retry and s.retry.jitter is not False)
    least = 2 * _JITTER_MS * sum(len(s.attempts) - 1 for s in retried) + _NOTICEABLE_MS
    starts = (
        [ms_into_call(s, e) for e in s.events(h.Began, call) if s.sites[e.id] == site]
        for s in (faulty, healthy)
    )
    for ours, theirs in zip(*starts, strict=False):
        if site and abs(ours - theirs) >= least:
            yield Probe("start", site, ms=(ours + theirs) // 2)
    ends = ([ms_into_call(s, e) for e in s.events(h.CallEnded, call)] for s in (faulty, healthy))
    for ours, theirs in zip(*ends, strict=False):
        if abs(ours - theirs) >= least:
            yield Probe("end", call=call, ms=(ours + theirs) // 2)
