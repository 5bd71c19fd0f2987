"""How the writes of one superstep become the next state."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from ...harness.model.clause import HELD, Check, Clause, Omission, expect, violation
from ...harness.model.history import Began, Values
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ..invariants.provenance import went_astray
from ..shared.checks.supersteps import (
    PLAIN,
    Reading,
    Superstep,
    applied_by,
    author,
    caching,
    clash_is_refused,
    log_of,
    result_of,
    supersteps,
    writes_of,
)

_CLASH_CODE = "INVALID_CONCURRENT_GRAPH_UPDATE"
_NUMBER = re.compile(r"#\d+$")


def reducer(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A reducer takes in each write of a superstep exactly once, and keeps what it held before.

    Checked on `log`, which appends lists, and on `tally`, which counts strings in a dict, so that
    its updates are not of the state's type. Writes that were saved before a resume count too.
    Equal writes, to `votes`, are not duplicates of each other.
    """
    for step in supersteps(trace):
        after = step.after
        for key in ("log", "tally", "votes"):
            if after and after.shows(key) and step.writing(key):
                yield _applied_once(trace, step, after, key)


def _applied_once(trace: Trace, step: Superstep, after: Reading, key: str) -> Check:
    found = Counter[str](after.values.get(key))
    due = Counter[str](step.before.values.get(key) if step.before else ())
    by_task = {attempt.label: attempt for attempt in (*applied_by(trace, step), *step.writers)}
    for writer in by_task.values():
        written = writes_of(writer).get(key, [])
        due.update([written] if isinstance(written, str) else written)
    ends = [writer.ended for writer in by_task.values()]
    if lost := due - found:
        return violation("lost", f"{key} holds {min(lost)}", "it is missing", *ends, after.event)
    if key == "votes":
        return HELD  # A vote names no writer, so one too many cannot be pinned on this superstep.
    for value in found - due:
        source = author(trace, value)
        if value in due or (source and step.holds(source) and source.label in by_task):
            expected = f"{key} takes one write from each task"
            return violation("extra", expected, f"one too many: {value}", *ends, after.event)
    return HELD


def overwrite(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A key with no reducer takes the value of its one writer, and keeps it until the next."""
    for step in supersteps(trace):
        before, after = step.before, step.after
        if not (after and after.shows("note") and step.whole and step.settled):
            continue
        written = [writes_of(writer)["note"] for writer in step.writing("note")]
        due = written or ([before.values["note"]] if before and "note" in before.values else [])
        if len(due) == 1:
            found = after.values.get("note")
            yield expect(
                found == due[0], "wrong-value", f"note is {due[0]}", f"{found}", after.event
            )


def fold_order(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Writes apply in a fixed order: nodes reached by an edge, by name; then Sends, as listed.

    Names compare by code point, so B comes before a, and n10 before n9. Sends from different
    senders are not compared, nor are handlers.
    """
    for step in supersteps(trace):
        nodes = [a.began for a in applied_by(trace, step) if a.began.role == "node"]
        if step.after and len(nodes) > 1:
            swapped = next((pair for pair in pairwise(nodes) if _out_of_order(*pair)), None)
            if swapped is None:
                yield HELD
                continue
            first, second = (began.label for began in swapped)
            expected, observed = f"{second} is applied before {first}", f"{first} came first"
            yield violation("order", expected, observed, *swapped, step.after.event)


def _out_of_order(first: Began, second: Began) -> bool:
    if second.key is None:
        return first.key is not None or first.node > second.node
    if first.key is None:
        return False
    sender, _, place = first.key.rpartition(":")
    other_sender, _, other_place = second.key.rpartition(":")
    return sender == other_sender and int(place) > int(other_place)


def concurrent(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Two writes to a key with no reducer in one superstep raise INVALID_CONCURRENT_GRAPH_UPDATE.

    That holds even if one of them was saved before a resume. The code may be in the error's
    message or in one of its attributes.
    """
    for step in supersteps(trace):
        for key in PLAIN:
            yield from clash_is_refused(trace, step, key, _CLASH_CODE)


def snapshot(trace: Trace, profile: Profile) -> Iterator[Check]:
    """The nodes of a superstep all read the same state, with none of that superstep's writes.

    So does a node that is retried, or resumed after its siblings have finished.
    """
    for step in supersteps(trace):
        readers = [reader.began for reader in step.readers]
        if not readers or (len(step.tasks) == 1 and step.whole):
            continue
        last = readers[-1]
        early = [
            (began, token)
            for began in readers
            for token in log_of(began.seen)
            if (source := author(trace, token)) and step.holds(source)
        ]
        if early:
            began, token = early[0]
            expected = f"{began.label} reads the state from before its superstep"
            found = violation("early-write", expected, f"it read {token}", began)
            # A superstep that failed and was saved half applied shares its number with the next.
            yield replace(found, eclipses=_follows_a_failure(trace, step))
        else:
            odd = next((began for began in readers if began.seen != last.seen), last)
            expected, observed = f"{odd.label} reads {last.seen}", f"{odd.seen}"
            yield expect(odd is last, "unequal", expected, observed, odd, last)


def _follows_a_failure(trace: Trace, step: Superstep) -> bool:
    """An earlier go at the superstep ended with an error that was no function's own."""
    earlier = (s for s in supersteps(trace) if s is not step and s.holds(step.tasks[0].first))
    return any(s.scope_run.error and s.settled for s in earlier)


def deterministic(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A run ends in the same state, order included, however its nodes were timed or resumed.

    The scenario is played again with other delays and another schedule, and perhaps without its
    crashes. The two are compared only if neither had a legitimate choice of outcome: one turn,
    and no handler, cache or race to address the parent graph.
    """
    twin = trace.twin
    if twin is None or not (_has_one_outcome(trace) and _has_one_outcome(twin)):
        return
    options = trace.scenario.options
    if twin.scenario.options.model_copy(update={"stagger": options.stagger}) != options:
        return
    ours, theirs = (result_of(one, one.calls[-1].root) for one in (trace, twin))
    if ours is None or theirs is None:
        return
    for key in ("log", "tally", "echo", "note", "private"):
        if ours.shows(key) and theirs.shows(key):
            found, due = _unnumbered(ours.values, key), _unnumbered(theirs.values, key)
            if found != due:
                kind = "order" if sorted(found) == sorted(due) else "content"
                if not went_astray(twin, profile):
                    expected = f"{key} is {due}, as in the comparison run"
                    yield violation(kind, expected, f"{found}", ours.event)
                return
    yield HELD


def _has_one_outcome(trace: Trace) -> bool:
    later = trace.scenario.calls[1:]
    one_turn = trace.scenario.calls[0].action == "start" and all(
        call.action == "resume" and not call.with_update and not call.new_thread for call in later
    )
    diverted = any(
        attempt.began.role == "handler" or (attempt.ended and attempt.ended.to_parent)
        for attempt in trace.attempts
    )
    ended = bool(trace.calls) and trace.calls[-1].finished
    return one_turn and ended and not diverted and not caching(trace)


def _unnumbered(values: Values, key: str) -> list[str]:
    value = values.get(key) or []
    if isinstance(value, dict):
        return sorted(_NUMBER.sub("", item) for item in Counter(value).elements())
    return [_NUMBER.sub("", item) for item in ([value] if isinstance(value, str) else value)]


CLAUSES = (
    Clause("state.reducer", "reducers", "documented", reducer),
    Clause("state.overwrite", "reducers", "documented", overwrite),
    Clause("state.fold-order", "reducers", "observed", fold_order),
    Clause("state.concurrent", "reducers", "documented", concurrent),
    Clause("state.snapshot", "reducers", "documented", snapshot),
    Clause("state.deterministic", "reducers", "invariant", deterministic),
)

OMISSIONS = (
    Omission(
        "state.mutation",
        "It binds the author of a node, not the engine: the specification forbids editing the "
        "state in place, and promises nothing about what follows.",
    ),
)
