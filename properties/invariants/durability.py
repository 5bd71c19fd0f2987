"""What the checkpointer must hold, and by when."""

from collections.abc import Iterator

from ...harness.model.clause import EVERY_SUITE, Check, Clause, expect
from ...harness.model.history import ErrorView, Moment
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, CallView
from ..shared.checks.callers import specified_log, tampered_threads
from ..shared.checks.saving import saved_writes


def state_matches_result(trace: Trace, profile: Profile) -> Iterator[Check]:
    """`get_state` agrees with what the call returned: the same state, the same pending interrupts,
    and work left exactly if the run is not finished."""
    for call in trace.calls:
        ended, after = call.ended, call.after
        if not (ended and after) or after.error or not call.orderly or ended.how != "returned":
            continue
        if call.began.action == "edit":
            continue
        yield expect(
            after.questions == ended.questions or not (call.finished or ended.questions),
            "question-missing" if set(ended.questions) - set(after.questions) else "question-extra",
            f"the pending interrupts are {list(ended.questions)}, as returned",
            f"the checkpointer has {list(after.questions)}",
            ended,
            after,
        )
        if ended.questions:
            yield expect(after.next, "nothing-next", "work is left", "next is empty", ended, after)
        if call.finished:
            observed = f"next is {list(after.next)}"
            yield expect(not after.next, "work-left", "nothing is next", observed, ended, after)
        if call.finished and ended.values is not None:
            returned, stored = (specified_log(trace, each) for each in (ended.values, after.values))
            observed = f"the checkpointer has {stored}"
            yield expect(returned == stored, "state", f"{returned}", observed, ended, after)


def save_failure_is_reported(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A checkpointer's failed write is reported: the call raises, or a handler gets the error."""
    for call in trace.calls:
        failed = next((event for event in call.stored if event.phase == "failed"), None)
        if failed and call.how in ("returned", "drained", "raised"):
            yield expect(
                call.how == "raised" or any(e.injected == "store" for e in _errors_shown(call)),
                "silent-in-subgraph" if failed.namespace else f"silent-when-{_ending(call)}",
                "the checkpointer's error is raised",
                f"the call {call.root.how} as if all was saved",
                failed,
                call.ended,
            )


def _ending(call: CallView) -> str:
    return "finished" if call.finished else "drained" if call.how == "drained" else "paused"


def _errors_shown(call: CallView) -> Iterator[ErrorView]:
    for attempt in call.attempts:
        received = (event.error for event in attempt.received)
        yield from filter(None, (attempt.began.error, *received))


def _readers(trace: Trace, call: CallView) -> list[Attempt]:
    """Root nodes that read the state. What they read belongs to finished supersteps."""
    if trace.scenario.options.nested or trace.scenario.graph.entrypoint:
        return []
    nodes = (task_run.first for task_run in call.root.task_runs if task_run.role == "node")
    return [attempt for attempt in nodes if attempt.began.key is None]


def _steps_read(attempt: Attempt) -> list[str]:
    """A client's update is part of the superstep that it joins."""
    return [t for t in attempt.began.seen.get("log", ()) if not t.startswith("update#")]


def _survives(kind: str, reader: Attempt, call: CallView, cause: Moment | None) -> Iterator[Check]:
    if call.after and call.after.error is None:
        stored = set(call.after.values.get("log", ()))
        missing = [token for token in _steps_read(reader) if token not in stored]
        expected = f"what {reader.label} read is saved"
        yield expect(
            not missing, kind, expected, f"{missing} is not", reader.began, cause, call.after
        )


def _calls_under(trace: Trace, *modes: str | None) -> list[CallView]:
    if trace.scenario.store is None or trace.scenario.options.durability not in modes:
        return []
    tampered = tampered_threads(trace)
    return [call for call in trace.calls if call.began.thread not in tampered]


def _saved_by_the_end(trace: Trace, call: CallView) -> Iterator[Check]:
    if not call.orderly or not call.ended:
        return
    # An abandoned attempt may still be saving its own subgraph, or the news that it was stopped.
    afterwards = (e for e in call.stored if e.seq > call.ended.seq and not e.namespace)
    results = {attempt.token for attempt in call.attempts if attempt.fate == "succeeded"}
    late = next((e for e in afterwards if e.kind == "checkpoint" or results & set(e.tokens)), None)
    expected = "all writes are done when the call ends"
    yield expect(late is None, "late-write", expected, "one came later", call.ended, late)
    for reader in _readers(trace, call)[-1:]:
        yield from _survives("unsaved-at-end", reader, call, call.ended)


def sync_durability(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Under `sync`, the checkpointer has acknowledged each superstep before the next one starts,
    and everything by the end of the call."""
    for call in _calls_under(trace, "sync"):
        yield from _saved_by_the_end(trace, call)
        for attempt in call.attempts:
            began = attempt.began
            if began.role == "node" and began.key is None and not trace.scenario.graph.entrypoint:
                saved = saved_writes(trace).by_token
                early = [
                    t for t in _steps_read(attempt) if t not in saved or saved[t].seq > began.seq
                ]
                kind = "runs-ahead" if began.parent is None else "runs-ahead-in-subgraph"
                expected = f"{began.label} waits until {early} is saved"
                yield expect(not early, kind, expected, "it started before", began)


def async_durability(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Under `async`, the default, supersteps are saved while the run goes on, and everything by
    the end of the call.

    With a checkpointer that answers at once, a crash loses nothing that a node had read earlier.
    """
    for call in _calls_under(trace, "async", None):
        yield from _saved_by_the_end(trace, call)
        store, limited = trace.scenario.store, trace.scenario.options.max_concurrency
        if call.how == "crashed" and store and store.instant and trace.punctual and not limited:
            crash = call.struck[-1]
            earlier = [reader for reader in _readers(trace, call) if reader.began.at < crash.at]
            for reader in earlier[-1:]:
                yield from _survives("lost-in-crash", reader, call, crash)


def exit_durability(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Under `exit`, everything is saved by the time that the call returns, pauses, drains or
    raises."""
    for call in _calls_under(trace, "exit"):
        yield from _saved_by_the_end(trace, call)


CLAUSES = (
    Clause("store.matches-result", EVERY_SUITE, "invariant", state_matches_result, ("work-left",)),
    Clause("store.failure-reported", EVERY_SUITE, "invariant", save_failure_is_reported),
    Clause("durability.sync", EVERY_SUITE, "invariant", sync_durability),
    Clause("durability.async", EVERY_SUITE, "invariant", async_durability),
    Clause("durability.exit", EVERY_SUITE, "invariant", exit_durability),
)
