"""What plain input, a Command with an update, and `update_state` do to a thread."""

from collections.abc import Iterator

from ...harness.model.clause import HELD, Check, Clause, expect, violation
from ...harness.model.history import CallEnding, Snapshot
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import CallView
from ..shared.checks.callers import specified_log
from ..shared.checks.supersteps import caching, log_of


def update(trace: Trace, profile: Profile) -> Iterator[Check]:
    """On a finished thread, a Command with an update starts no new turn.

    No node runs, unless the Command has a goto: then its target does.
    """
    for call, _, _ in _calls_at_rest(trace, "update"):
        target = call.spec and call.spec.goto
        first = call.attempts[0].began if call.attempts else None
        found = first.node if first else None
        if first and found != target:
            yield violation("ran", f"{target or 'no node'} runs", f"{found} ran", first)
        elif target and not first and call.finished and not caching(trace):
            yield violation("skipped", f"{target} runs", "no node ran", call.ended)
        else:
            yield HELD


def update_saved(trace: Trace, profile: Profile) -> Iterator[Check]:
    """On a finished thread, a Command's update is saved once, and a later edit keeps it.

    The specification leaves open what becomes of it, and advises `update_state` in its place.
    """
    for call, _, _ in _calls_at_rest(trace, "update", how="raised"):
        error, alone = call.root.error, not (call.attempts or caching(trace))
        clash = error and error.type == "InvalidUpdateError" and "'note'" in error.message
        if error and clash and alone:
            yield violation("refused", "the update is saved", error.message, call.began, call.ended)
    for call, before, after in _calls_at_rest(trace, "update"):
        due, log = log_of(before.values) + log_of(call.began.writes), log_of(after.values)
        kept = log[: len(due)] == due and log.count(due[-1]) == 1
        yield expect(kept, "misapplied", f"the log begins {due}", f"{log}", call.began, after)
    for call, before, after in _calls_at_rest(trace, "edit"):
        updates = set(log_of(before.values)) - set(specified_log(trace, before.values))
        if lost := sorted(updates - set(log := log_of(after.values))):
            yield violation("lost", f"the edit keeps {lost}", f"{log}", call.began, after)


def update_fresh(trace: Trace, profile: Profile) -> Iterator[Check]:
    """On a new thread, a Command's update is applied exactly once."""
    for call in trace.calls:
        after = call.after
        if call.began.action != "update" or call.before or call.how != "returned":
            continue
        if after and not after.error and not call.save_failed:
            token, log = call.began.writes["log"][0], log_of(after.values)
            kind = "duplicated" if token in log else "lost"
            expected = f"the log holds {token} once"
            yield expect(log.count(token) == 1, kind, expected, f"{log}", call.began, after)


def plain(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Plain input starts a new turn on the saved state; `update_state` only edits that state."""
    graph = trace.scenario.graph
    for call, before, _ in _calls_at_rest(trace, "start"):
        if not (call.finished and graph.entry) or caching(trace):
            continue
        nodes = [
            task_run.first.began for task_run in call.root.task_runs if task_run.role == "node"
        ]
        firsts = [began for began in nodes if began.step == nodes[0].step and began.key is None]
        if missing := set(graph.entry) - {began.node for began in firsts}:
            yield violation("no-turn", f"{min(missing)} runs first", "it did not", call.began)
        else:
            due = specified_log(trace, before.values) + log_of(call.began.writes)
            log = specified_log(trace, firsts[0].seen)
            yield expect(log == due, "input", f"the turn starts on {due}", f"{log}", firsts[0])
    for call in trace.calls:
        if call.began.action == "edit" and call.how == "returned" and not call.save_failed:
            yield from _edited(trace, call)


def _edited(trace: Trace, call: CallView) -> Iterator[Check]:
    before, after = call.before, call.after
    if not (before and after) or before.error or after.error:
        return
    token, log = call.began.writes["log"][0], specified_log(trace, after.values)
    # `get_state` shows the saved writes of an unfinished superstep, which an edit may replace.
    due = [*specified_log(trace, before.values), token] if not before.next else None
    if node := next((a.began for a in call.attempts if a.began.role == "node"), None):
        yield violation("edit-ran", "no node runs", f"{node.label} ran", node)
    elif log.count(token) != 1 or (due and log != due):
        yield violation(
            "edit", f"the log is {due or f'given {token}'}", f"{log}", call.began, after
        )
    else:
        yield HELD


def _calls_at_rest(
    trace: Trace, action: str, how: CallEnding = "returned"
) -> Iterator[tuple[CallView, Snapshot, Snapshot]]:
    """The calls that ended so, on a thread whose previous call had left nothing to do."""
    for previous, call in zip(trace.calls, trace.calls[1:], strict=False):
        before, after = call.before, call.after
        if call.began.action != action or not (before and after) or before.error:
            continue
        if after.error and how != "raised":  # A refusal may well leave the thread unreadable.
            continue
        at_rest = previous.how == "returned" and not previous.save_failed and not before.next
        if at_rest and previous.root.how != "paused" and call.how == how and call.orderly:
            yield call, before, after


CLAUSES = (
    Clause("input.update", "routing", "documented", update),
    Clause("input.update-saved", "routing", "observed", update_saved),
    Clause("input.update-fresh", "routing", "observed", update_fresh),
    Clause("input.plain", "routing", "documented", plain),
)
