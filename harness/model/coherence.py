"""Whether a history can be an account of a scenario at all.

Only the recorder decides what is checked here, so no engine is to blame when it fails.
"""

from collections.abc import Iterator

from . import history as h
from .scenario import Scenario
from .trace import trace_of


def incoherence(scenario: Scenario, history: h.History) -> tuple[int | None, str] | None:
    """The first flaw, if any: the position of the event at fault, if one is, and what is wrong."""
    if not history:
        return None, "it has no events"
    flaws = (*_in_numbering(history), *_in_calls(scenario, history))
    if flaws:
        return min(flaws, key=lambda flaw: len(history) if flaw[0] is None else flaw[0])
    try:
        trace_of(scenario, history)
    except Exception as error:
        return None, f"it does not fit the scenario ({type(error).__name__}: {error})"
    return None


def _in_numbering(history: h.History) -> Iterator[tuple[int | None, str]]:
    begun: set[int] = set()
    now = 0
    for position, event in enumerate(history):
        if event.seq != position:
            yield position, f"event {position} has the seq {event.seq}"
        if event.at < now:
            yield position, f"time runs backwards, from {now} to {event.at}"
        now = event.at
        own = getattr(event, "id", None)
        referred = (event.parent, event.owner) if isinstance(event, h.Began) else (own,)
        for number in referred:
            if number is not None and number not in begun:
                yield position, f"invocation {number} never began"
        if isinstance(event, h.Began):
            if event.id in begun:
                yield position, f"invocation {event.id} began twice"
            begun.add(event.id)


def _in_calls(scenario: Scenario, history: h.History) -> Iterator[tuple[int | None, str]]:
    if not isinstance(history[0], h.CallBegan | h.Rejected):
        yield 0, "it must open with call-began or rejected"
    cycle = ["call-began", "call-ended", *(["snapshot"] if scenario.store else [])]
    turns = [e for e in history if isinstance(e, h.CallBegan | h.CallEnded | h.Snapshot)]
    for count, event in enumerate(turns):
        call, phase = divmod(count, len(cycle))
        due = call if call < len(scenario.calls) else None
        if event.event != cycle[phase]:
            yield event.seq, f"{event.event} came where {cycle[phase]} was due"
            return
        if isinstance(event, h.CallBegan) and event.scripted != due:
            yield event.seq, f"call {call} of the history has the wrong `scripted` index"
    made, phase = divmod(len(turns), len(cycle))
    cut_short = any(
        isinstance(e, h.Rejected) or (isinstance(e, h.CallEnded) and e.how == "stuck")
        for e in history
    )
    if phase:
        yield None, f"it ends where {cycle[phase]} was due"
    elif made < len(scenario.calls) and not cut_short:
        yield None, f"it has {made} of the scenario's {len(scenario.calls)} calls"
