"""Keys of special kinds: untracked values, messages, and the run's context beside the state."""

from collections.abc import Iterator
from typing import Any

from ...harness.model.clause import HELD, Check, Clause, Omission, expect, violation
from ...harness.model.graph import Body, MessageEdit
from ...harness.model.history import Moment, Stored, Values
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt
from ..shared.checks.supersteps import (
    UNTRACKED,
    Superstep,
    applied_by,
    author,
    clash_is_refused,
    supersteps,
    writes_of,
)

_ENTRANCES = {"start": "input", "edit": "edit"}


def untracked_guard(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Two writes to an untracked key in one superstep fail; without its guard, the last stays.

    The last is the last to be applied, as the log shows.
    """
    for step in supersteps(trace):
        if not step.whole:
            continue
        yield from clash_is_refused(trace, step, "scratch")
        rivals = step.writing("loose")
        if len(rivals) < 2:
            continue
        if step.error and "'loose'" in step.error.message:
            expected = "an unguarded key takes several writes"
            yield violation("refused", expected, step.error.message, step.scope_run.end)
        elif step.settled and step.after and step.after.shows("loose"):
            ordered = _as_applied(trace, step, rivals)
            due = [writes_of(rival)["loose"] for rival in (ordered[-1:] if ordered else rivals)]
            found = step.after.values.get("loose")
            expected = f"loose is {' or '.join(due)}"
            yield expect(found in due, "not-last", expected, f"{found}", step.after.event)


def _as_applied(trace: Trace, step: Superstep, writers: list[Attempt]) -> list[Attempt] | None:
    """None if the log does not tell."""
    among = set(writers)
    ordered = writers if len(writers) == 1 else [a for a in applied_by(trace, step) if a in among]
    return ordered if len(ordered) == len(writers) else None


def untracked_resume(trace: Trace, profile: Profile) -> Iterator[Check]:
    """What a node writes to an untracked key can be read during that call, and no later."""
    written: dict[tuple[str, str], Attempt] = {}
    for step in supersteps(trace):
        before, after, scope = step.before, step.after, step.tasks[0].task[0]
        for key in UNTRACKED:
            earlier = written.get((scope, key))
            if before and earlier and earlier.task_run.scope_run.call is not step.scope_run.call:
                found = before.values.get(key)
                source = author(trace, found)
                gone = source is None or source.task_run.scope_run.call is step.scope_run.call
                yield expect(gone, "survived", f"{key} is reset", f"{found}", before.event)
            writers = step.writing(key)
            if writers:
                written[scope, key] = writers[0]
            if len(writers) == 1 and step.settled and step.whole and after and after.shows(key):
                due, found = writes_of(writers[0])[key], after.values.get(key)
                yield expect(found == due, "lost", f"{key} is {due}", f"{found}", after.event)


def untracked_storage(trace: Trace, profile: Profile) -> Iterator[Check]:
    """The value of an untracked key never reaches the checkpointer, whoever wrote it.

    The kind of a violation tells where the value came from: plain input, a Command as input,
    `update_state`, or a node.
    """
    if trace.scenario.options.nested or trace.scenario.graph.entrypoint:
        return  # The outermost graph does not declare these keys untracked.
    stored = _first_stored(trace)
    last_write = max((event.seq for call in trace.calls for event in call.stored), default=-1)
    sources: list[tuple[str, Values, Moment]] = [
        *(
            (_ENTRANCES.get(c.began.action, "command"), c.began.writes, c.began)
            for c in trace.calls
        ),
        *(("node", a.ended.writes, a.ended) for a in trace.attempts if a.ended),
    ]
    for kind, writes, event in sources:
        for key in UNTRACKED:
            if key in writes and event.seq < last_write:
                leak = stored.get(writes[key])
                observed = f"the checkpointer was given {writes[key]}"
                yield expect(not leak, kind, f"{key} is never stored", observed, event, leak)


def _first_stored(trace: Trace) -> dict[str, Stored]:
    events = [event for call in trace.calls for event in call.stored]
    return {token: event for event in reversed(events) for token in event.tokens}


def messages(trace: Trace, profile: Profile) -> Iterator[Check]:
    """The message reducer appends new messages, replaces by id in place, and removes by id.

    Dicts and tuples become messages, and one that has no id is given one.
    """
    for step in supersteps(trace):
        before, after, writers = step.before, step.after, step.writing("messages")
        if not (writers and step.whole and step.settled and before and after):
            continue
        ordered = _as_applied(trace, step, writers)
        due = _merged(before.values.get("messages", []), ordered) if ordered else None
        if due is not None and after.shows("messages"):
            found = after.values.get("messages")
            ends = (writer.ended for writer in writers)
            yield expect(found == due, "wrong-list", f"{due}", f"{found}", *ends, after.event)


def _merged(held: list[Any], writers: list[Attempt]) -> list[Any] | None:
    """None if an update names an id twice or removes an unknown one: no rule covers those."""
    merged = list(held)
    for writer in writers:
        named = [edit.id for edit in _edits(writer) if edit.id and edit.form != "tuple"]
        if len(set(named)) < len(named):
            return None
        for edit in _edits(writer):
            name = f"id-{edit.id}" if edit.id and edit.form != "tuple" else None
            place = next((n for n, message in enumerate(merged) if message["id"] == name), None)
            new = {"id": name or "generated", "role": "user", "content": edit.text + writer.token}
            if place is not None:
                merged[place : place + 1] = [] if edit.form == "remove" else [new]
            elif edit.form == "remove":
                return None
            else:
                merged.append(new)
    return merged


def _edits(writer: Attempt) -> tuple[MessageEdit, ...]:
    return writer.script.result.messages if isinstance(writer.script, Body) else ()


def messages_unknown(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Removing a message by an id that the list does not hold is an error."""
    for step in supersteps(trace):
        writers, before = step.writing("messages"), step.before
        if len(writers) != 1 or not (before and step.whole and step.settled):
            continue
        edits = _edits(writers[0])
        known = {message["id"] for message in before.values.get("messages", ())}
        known.update(f"id-{edit.id}" for edit in edits if edit.form == "dict")
        if any(edit.form == "remove" and f"id-{edit.id}" not in known for edit in edits):
            if step.completed:
                yield violation("accepted", "an error", "the run went on", writers[0].ended)
            elif step.error:
                yield HELD


def context_not_saved(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A call's context reaches its nodes and is never saved, so a resume has only its own."""
    if not any(call.began.context for call in trace.calls):
        return
    stored = _first_stored(trace)
    for call in trace.calls:
        due = call.began.context
        if due and call.stored:
            leak = stored.get(due)
            yield expect(not leak, "stored", "the context is never stored", due, call.began, leak)
        if call.attempts:
            odd = next((a.began for a in call.attempts if a.began.claims.context != due), None)
            if odd is None:
                yield HELD
                continue
            found = odd.claims.context
            expected = f"{odd.label} has the context {due}"
            yield violation("stale" if found else "missing", expected, f"{found}", odd)


CLAUSES = (
    Clause("state.untracked-guard", "state", "documented", untracked_guard),
    Clause("state.untracked-resume", "state", "documented", untracked_resume),
    Clause("state.untracked-storage", "state", "documented", untracked_storage),
    Clause("state.messages", "state", "documented", messages),
    Clause("state.messages-unknown", "state", "observed", messages_unknown),
    Clause("context.not-saved", "state", "documented", context_not_saved),
)

OMISSIONS = (
    Omission(
        "context.other",
        "The specification does not say whether a context is validated, or whether other keys of "
        "`configurable` are stored, and the engines disagree on both. Scenarios pass neither.",
    ),
)
