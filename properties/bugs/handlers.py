"""Bugs of error handlers."""

from collections.abc import Iterator

from ...harness.model.bug import Bug, Seen, Sighting
from ...harness.model.fates import unbundled
from ...harness.model.history import ErrorView
from ...harness.model.views import Attempt, TaskRun
from ..shared.checks.callers import asks_in
from ..shared.checks.deadlines import timing
from .releases import JS, PYTHON, PYTHON_REPO, RELEASES
from .triggers import WORK_DONE, call_of, lineage


def _finished_handler_resumed(it: Sighting) -> bool:
    if not it.is_of("handler.rerun"):
        return False
    first, again = it.attempts[0].task_run, it.attempts[-1].task_run
    # Python does restore a handler's writes if its node has to fail again first.
    return again is not first and (again.handled is None or it.engine == JS)


def _error_was_rebuilt(it: Sighting) -> bool:
    """Python hands over the error's repr, and JS a plain Error with its name and message."""
    if not it.is_of("handler.resume-error") or it.kind not in ("class", "attributes", "cause"):
        return False
    now = it.attempts[-1].began.error
    rebuilt = _is_the_repr_of if it.engine == PYTHON else _is_a_bare_copy_of
    return now is not None and any(rebuilt(now, was) for was in _errors_of(it, it.attempts[0]))


def _errors_of(it: Sighting, node: Attempt) -> Iterator[ErrorView]:
    """All that the node has failed with: which of them a resume finds is another matter."""
    for attempt in (a for a in it.trace.attempts if a.label == node.task_run.label):
        handler = attempt.task_run.handler
        told = handler.first.began.error if handler else None
        yield from filter(None, (told, attempt.failure.error if attempt.failure else None))


def _is_the_repr_of(now: ErrorView, was: ErrorView) -> bool:
    named = now.message.startswith(f"{was.type}(")
    return now.type == "str" and named and now.origin in (was.origin, None)


def _is_a_bare_copy_of(now: ErrorView, was: ErrorView) -> bool:
    bare = now.lineage == ("js.Error",) and not (now.attributes or now.cause)
    return bare and now.type in (was.type, "Error") and now.message == was.message


def _cancellation_was_kept(it: Sighting) -> bool:
    """An earlier call was cut short while the node was due, so the engine cancelled it."""
    store = it.trace.scenario.store
    if not (it.is_of("handler.resume-error") and store and store.kind == "sqlite"):
        return False
    node, told = it.attempts[0], it.attempts[-1].began.error
    earlier = it.calls[: it.calls.index(call_of(node))]
    cut_short = any(call.how not in ("returned", "drained") for call in earlier)
    stopped = any(a.cancelled and a.label == node.task_run.label for a in it.trace.attempts)
    return bool(told and told.message.startswith("CancelledError(")) and (cut_short or stopped)


def _handler_outlived_its_limit(it: Sighting) -> bool:
    return it.is_of("defaults.handler-timeout") and any(
        timing(it.trace, handler) == "late" and not (handler.cancelled and handler.went_wrong)
        for handler in it.attempts
    )


def _default_handler_added_twice(it: Sighting) -> bool:
    rejected = it.trace.rejected
    refused = rejected.error.message if rejected and it.is_of("defaults.recompile") else ""
    return "`__default_error_handler__` already exists" in refused


def _state_lacks_a_paused_handler(it: Sighting) -> bool:
    if not it.is_of("store.matches-result", *WORK_DONE):
        return False
    call = it.calls[-1]
    if it.is_of("store.matches-result/question-missing", "store.matches-result/nothing-next"):
        returned = set(call.ended.questions if call.ended else ())
        missing = returned - set(call.after.questions if call.after else ())
        of_handlers = {ask.question for asker, ask in asks_in(call) if _is_in_a_handler(asker)}
        return bool(missing) and missing <= of_handlers
    # At a breakpoint of the handler's subgraph, only `next` could tell that work is left.
    paused = [run for run in call.root.task_runs if run.last.fate == "paused"]
    return call.finished and bool(paused) and all(run.role == "handler" for run in paused)


def _is_in_a_handler(attempt: Attempt) -> bool:
    return any(each.began.role == "handler" for each in lineage(attempt))


def _raised_after_its_handler(it: Sighting) -> bool:
    """The handler then looks failed too, and a resume may run it again."""
    return it.is_of("handler.absorbs", "defaults.handler-retry", "handler.rerun") and any(
        _raised_anyway(attempt.task_run) for attempt in it.attempts
    )


def _raised_anyway(handler: TaskRun) -> bool:
    node = handler.handled
    if node is None or handler.last.failure:
        return False
    told = handler.first.began.error or (node.last.failure and node.last.failure.error)
    return any(
        error == told if told else error.timeout for error in unbundled(node.scope_run.error)
    )


BUGS = (
    Bug(
        id="handler-reruns-on-resume",
        title="An error handler that has finished runs again when the run is resumed",
        harm="repeated effect",
        trigger="A node's error handler finishes, and the run stops before that superstep is "
        "saved: a parallel node interrupts or fails, or the process dies. The run is resumed.",
        cause="A resume restores the saved writes of finished tasks first, and only then "
        "schedules the handlers of failed nodes. A handler so never gets its writes back.",
        workaround="Let the handler only return `Command(goto=...)`, and move its side effects to "
        "the node that it goes to.",
        seen=(
            Seen(PYTHON, RELEASES[PYTHON], (f"{PYTHON_REPO}/issues/9002",)),
            Seen(
                JS,
                RELEASES[JS],
                (f"{PYTHON_REPO}/issues/9002",),
                workaround="Let the handler only return `new Command({ goto })`, and move its side "
                "effects to the node that it goes to.",
            ),
        ),
        matches=_finished_handler_resumed,
    ),
    Bug(
        id="handler-error-changes-on-resume",
        title="After a resume, an error handler gets an error without its class and fields",
        harm="wrong answer",
        trigger="An error handler looks at the error's class, fields or cause, and the run is "
        "resumed after the node has failed: the handler or a parallel node interrupted or failed, "
        "or the process died.",
        cause="The checkpoint keeps only the error's text. Python hands the resumed handler its "
        "repr as a str, and JS a plain Error with the same name and message.",
        workaround="Put what the handler needs into the error's message, and look for it in "
        "`str(error.error)`, not with `isinstance` or attributes.",
        seen=(
            Seen(PYTHON, RELEASES[PYTHON]),
            Seen(
                JS,
                RELEASES[JS],
                workaround="Put what the handler needs into the error's name or message, and read "
                "those, not instanceof or other properties.",
            ),
        ),
        matches=_error_was_rebuilt,
    ),
    Bug(
        id="handler-gets-stale-cancellation",
        title="With SQLite, a resumed error handler gets an earlier cancellation, not its node's "
        "error",
        harm="wrong answer",
        trigger="The checkpointer is SQLite. An async node with an error handler is cancelled, by "
        "the caller or a parallel node's failure. It fails when it is resumed, and its handler is "
        "then resumed in turn.",
        cause="The cancellation is saved as the node's error. SQLite replaces that only if no "
        "ordinary write comes with the new error, and the mark that sends it to a handler is one.",
        workaround="Let the handler only copy the error into the state and return "
        "`Command(update=..., goto=...)`. Interrupt, or do slow work, in the node that it goes to.",
        seen=(Seen(PYTHON, RELEASES[PYTHON]),),
        matches=_cancellation_was_kept,
    ),
    Bug(
        id="handler-ignores-default-timeout",
        title="The graph's default timeout does not stop an error handler",
        harm="wrong answer",
        trigger="A graph has a default timeout, and an error handler hangs or takes longer.",
        cause="The handler's node gets the default timeout, but the task that is made for it "
        "does not.",
        workaround="Limit the work inside the handler, with `asyncio.timeout()` or "
        "`asyncio.wait_for()`.",
        seen=(
            Seen(PYTHON, RELEASES[PYTHON], (f"{PYTHON_REPO}/pull/8843",)),
            Seen(
                JS,
                RELEASES[JS],
                (f"{PYTHON_REPO}/pull/8843",),
                workaround="Limit the work inside the handler, by passing it "
                "`AbortSignal.timeout(ms)`.",
            ),
        ),
        matches=_handler_outlived_its_limit,
    ),
    Bug(
        id="default-handler-breaks-second-compile",
        title="A builder with a default error handler cannot be compiled twice",
        harm="noise",
        trigger="`compile()` is called again on a builder that has "
        "`set_node_defaults(error_handler=...)`, say for another checkpointer.",
        cause="`compile()` adds the handler's node to the builder itself, and the next `compile()` "
        "refuses the name as taken.",
        workaround="Make the builder in a function, and call that for each `compile()`.",
        seen=(Seen(PYTHON, RELEASES[PYTHON], (f"{PYTHON_REPO}/issues/8612",)),),
        matches=_default_handler_added_twice,
    ),
    Bug(
        id="handler-interrupt-not-in-state",
        title="The thread's state does not list an interrupt that an error handler raised",
        harm="wrong answer",
        trigger="An error handler calls `interrupt()`, and the application reads the pending "
        "interrupts from the thread's state.",
        cause="Reading the state prepares the tasks of the superstep's nodes, but not those of "
        "their handlers, so a handler's saved interrupt belongs to no task.",
        workaround="Let the handler only return `Command(goto=...)`, and call `interrupt()` in the "
        "node that it goes to.",
        seen=(
            Seen(PYTHON, RELEASES[PYTHON]),
            Seen(
                JS,
                RELEASES[JS],
                workaround="Let the handler only return `new Command({ goto })`, and call "
                "`interrupt()` in the node that it goes to.",
            ),
        ),
        matches=_state_lacks_a_paused_handler,
    ),
    Bug(
        id="handled-error-still-raised",
        title="A run raises an error that its error handler has already dealt with",
        harm="wrong answer",
        trigger="A node with an error handler fails while another node runs in parallel, or "
        'while the run is streamed in the "custom" or "messages" mode.',
        cause="The runner marks the failure as handled, but the executor that ran the node "
        "raises it again on exit.",
        workaround="Upgrade to 1.3.6, or catch the error inside the node.",
        seen=(Seen(PYTHON, ("1.2.0", "1.2.11"), (f"{PYTHON_REPO}/issues/8277",)),),
        matches=_raised_after_its_handler,
    ),
)
