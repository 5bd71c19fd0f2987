"""A finding's history in lanes: calls, attempts, waits, deadlines and checkpointer writes."""

from collections.abc import Collection, Iterator
from itertools import accumulate, pairwise

from ...model import history as h
from ...model.graph import Nest, Spawn, UseTools
from ...model.trace import Trace
from ...model.views import Attempt, TaskRun
from ...report.timeline import Lane, LaneEvent, Lanes, Span
from ...report.words import duration, joined
from .timeline import what

_CLIENT, _ENGINE, _CHECKPOINTER = "client", "engine", "checkpointer"
_LANES = dict.fromkeys(("rejected", "logged", "consulted"), _ENGINE)
_LANES |= dict.fromkeys(("stored", "snapshot"), _CHECKPOINTER)
_ENDING_GLYPHS = {"raised": "error", "stuck": "error", "paused": "pause", "drained": "pause"}
_GLYPHS = {"rejected": "error", "snapshot": "read", "asked": "question", "cancelled": "stop"}
_WEIGHTS = {"began": 2.6, "call-began": 2, "stored": 0.75, "snapshot": 0.75, "streamed": 0.6}
_STYLES = {
    **dict.fromkeys(("succeeded", "returned", "to-parent"), "ok"),
    **dict.fromkeys(("failed", "misreturned", "raised", "stuck"), "failed"),
    **dict.fromkeys(("paused", "drained"), "paused"),
    "timed-out": "timed-out",
}
"""Whatever else ends a call or an attempt has cut it short."""


def lanes_of(trace: Trace, offending: Collection[int]) -> Lanes:
    drawn: dict[int, LaneEvent] = {}
    for event in trace.history:
        drawn[event.seq] = _lane_event(event, trace, drawn, event.seq in offending)
    spans = [*_waits(trace, drawn), *_calls(trace, drawn), *_attempts(trace, drawn)]
    writes = list(_writes(trace, drawn))
    # A write that takes no time is one mark, which halves the width of most histories.
    timeless = (w for w in writes if w.first.at == w.last.at and w.first is not w.last)
    instant = {w.first for w in timeless if not w.first.marked}
    spans += (Span(w.last, w.last, "", "") if w.first in instant else w for w in writes)
    # Events keep their order even if an adapter's clock steps back.
    times = accumulate((each.at for each in drawn.values()), max)
    order: dict[LaneEvent, tuple[int, float]] = {
        each: (at, seq)
        for at, (seq, each) in zip(times, drawn.items(), strict=True)
        if each not in instant
    }
    for attempt in trace.attempts:
        order.update(_deadlines(attempt, drawn))
    ordered = sorted(order, key=order.__getitem__)
    used = {each.lane for each in ordered}
    lanes = {key: lane for key, lane in _lanes(trace) if key in used}
    return Lanes(lanes, ordered, spans)


def _lanes(trace: Trace) -> Iterator[tuple[str, Lane]]:
    yield _CLIENT, Lane(_CLIENT)
    tasks = {attempt.label: attempt for attempt in trace.by_id.values()}
    places: dict[str, tuple[int, ...]] = {}
    for label, attempt in tasks.items():
        # Each lane goes below that of the task that it works for.
        caller = _caller(trace, attempt)
        places[label] = (*places.get(caller.label if caller else "", ()), len(places))
    for label in sorted(tasks, key=places.__getitem__):
        is_router = tasks[label].began.owner is not None
        note = "" if is_router else _limits(tasks[label].task_run)
        yield f"task {label}", Lane(label, note, is_task=True)
    yield _ENGINE, Lane(_ENGINE)
    yield _CHECKPOINTER, Lane(_CHECKPOINTER)


def _caller(trace: Trace, attempt: Attempt) -> Attempt | None:
    began, handled = attempt.began, attempt.task_run.handled
    if began.owner is not None:
        return trace.by_id[began.owner]
    return handled.first if handled else attempt.task_run.scope_run.parent


def _limits(task_run: TaskRun) -> str:
    timeout = task_run.timeout
    limits = {"run": timeout.run_ms, "idle": timeout.idle_ms} if timeout else {}
    return joined(f"{kind} limit {duration(ms)}" for kind, ms in limits.items() if ms)


def _lane_event(
    event: h.Event, trace: Trace, earlier: dict[int, LaneEvent], marked: bool
) -> LaneEvent:
    attempt = trace.by_id.get(getattr(event, "id", -1))
    banner = event.kind.replace("-", " ") if isinstance(event, h.Struck) else ""
    return LaneEvent(
        at=event.at,
        lane=f"task {attempt.label}" if attempt else _LANES.get(event.event, _CLIENT),
        text=what(event),
        glyph=_glyph(event),
        banner=banner,
        marked=marked,
        weight=_WEIGHTS.get(event.event, 1),
        owner=earlier.get(attempt.began.seq) if attempt else None,
    )


def _glyph(event: h.Event) -> str:
    match event:
        case h.Began() | h.CallBegan() | h.Struck() | h.Stored(phase="issued"):
            return ""
        case h.CallEnded() if event.questions:
            return "pause"
        case h.Ended() | h.CallEnded():
            return _ENDING_GLYPHS.get(event.how, "")
        case h.Stored():
            return "error" if event.phase == "failed" else event.kind
        case h.Signalled():
            return "heartbeat" if event.kind == "heartbeat" else "signal"
        case _:
            return _GLYPHS.get(event.event, "other")


def _calls(trace: Trace, drawn: dict[int, LaneEvent]) -> Iterator[Span]:
    for call in trace.calls:
        action, how = call.began.action, call.root.how or "unfinished"
        first, last = drawn[call.began.seq], drawn[(call.ended or trace.history[-1]).seq]
        text = f"{action}: {how}"
        yield Span(first, last, f"call {_STYLES.get(how, 'cut')}", text, (text, action))


def _attempts(trace: Trace, drawn: dict[int, LaneEvent]) -> Iterator[Span]:
    for attempt in trace.by_id.values():
        began, ended, call = attempt.began, attempt.ended, attempt.task_run.scope_run.call
        last = ended or attempt.cancelled or call.ended or trace.history[-1]
        if last.seq < began.seq:  # It began after its call was over.
            last = began
        fate, number = _fate(attempt), f"#{began.id}"
        is_retried = len(attempt.task_run.attempts) > 1 and began.owner is None
        nth = is_retried and f"attempt {attempt.number}"
        text = joined((attempt.token, nth, fate))
        labels = (joined((number, nth), " "), number)
        yield Span(drawn[began.seq], drawn[last.seq], _STYLES.get(fate, "cut"), text, labels)


def _fate(attempt: Attempt) -> str:
    if attempt.began.owner is not None:  # A router has no fate apart from its node's.
        return attempt.ended.how if attempt.ended else "unfinished"
    # To the clauses, whatever was stopped for no outside reason has timed out.
    unexplained = attempt.fate == "timed-out" and attempt.task_run.timeout is None
    return "cancelled" if unexplained else attempt.fate


def _waits(trace: Trace, drawn: dict[int, LaneEvent]) -> Iterator[Span]:
    for task_run in trace.task_runs:
        for attempt, following in pairwise(task_run.attempts):
            stop, start = attempt.stop, following.began
            if stop and stop.seq < start.seq and attempt.went_wrong:
                wait = duration(round((start.at - stop.at) / h.MICROS_PER_MS))
                text = f"backoff {wait}"
                # The wait counts from the stop, but the attempt's bar runs on to its end.
                ended = attempt.ended
                first = ended if ended and stop.seq < ended.seq < start.seq else stop
                yield Span(drawn[first.seq], drawn[start.seq], "backoff", text, (text, wait))


def _writes(trace: Trace, drawn: dict[int, LaneEvent]) -> Iterator[Span]:
    for call in trace.calls:
        answers = {event.number: event for event in call.stored if event.phase != "issued"}
        for sent in (event for event in call.stored if event.phase == "issued"):
            first = drawn[sent.seq]
            if answer := answers.get(sent.number):
                yield Span(first, drawn[answer.seq], "saving", "a write is under way")
            else:
                end = call.ended if call.ended and call.ended.seq > sent.seq else sent
                yield Span(first, drawn[end.seq], "unsaved", "a write that never lands")


def _deadlines(
    attempt: Attempt, drawn: dict[int, LaneEvent]
) -> Iterator[tuple[LaneEvent, tuple[int, float]]]:
    """Each with its place among the events. A deadline shows if it came, or was acted on early."""
    stop = attempt.stop or attempt.task_run.scope_run.call.ended
    due = sorted(_due(attempt))
    reached = [(at, text) for at, text in due if stop and at <= stop.at]
    for at, text in reached or (due[:1] if attempt.fate == "timed-out" else ()):
        began = drawn[attempt.began.seq]
        place = stop.seq - 0.5 if stop and stop.at == at else -1
        yield LaneEvent(at, began.lane, text, "deadline", owner=began), (at, place)


def _due(attempt: Attempt) -> Iterator[tuple[int, str]]:
    timeout, start = attempt.task_run.timeout, attempt.began.at
    if timeout is None or not timeout.valid:
        return
    if timeout.run_ms:
        at = start + timeout.run_ms * h.MICROS_PER_MS
        yield at, f"its run limit of {duration(timeout.run_ms)} is due"
    if timeout.idle_ms:
        at = start + (limit := timeout.idle_ms * h.MICROS_PER_MS)
        for signal in attempt.signals:
            counts = signal.kind == "heartbeat" or timeout.refresh_on == "auto"
            in_time = signal.at <= at and not (attempt.stop and attempt.stop.seq < signal.seq)
            if counts and in_time and not signal.missing:
                at = signal.at + limit
        calls_out = any(isinstance(s, Nest | Spawn | UseTools) for s in attempt.script.steps)
        unless = ", unless what it calls counts as progress" if calls_out or attempt.router else ""
        yield at, f"its idle limit of {duration(timeout.idle_ms)} is due{unless}"
