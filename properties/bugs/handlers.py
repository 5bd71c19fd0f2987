"""Bugs of error handlers."""

from ...harness.model.bug import Bug, Seen, Sighting
from ...harness.model.history import ErrorView
from ...harness.model.views import Attempt
from ..shared.checks.callers import asks_in
from ..shared.checks.deadlines import timing
from .releases import JS, PYTHON, PYTHON_REPO, RELEASES
from .triggers import call_of, lineage


def _is_resumed_handler(attempt: Attempt) -> bool:
    """It was scheduled from a saved failure: its node did not run beside it."""
    return attempt.began.role == "handler" and attempt.task_run.handled is None


def _finished_handler_resumed(it: Sighting) -> bool:
    if not it.is_of("handler.rerun"):
        return False
    first, again = it.attempts[0], it.attempts[-1]
    return _is_resumed_handler(again) and again.task_run is not first.task_run


def _error_was_rebuilt(it: Sighting) -> bool:
    """Python hands over the error's repr, and JS a plain Error with its name and message."""
    if not it.is_of("handler.resume-error") or it.kind == "node":
        return False
    failed, now = it.attempts[0], it.attempts[-1].began.error
    was = _first_error(failed)
    if not (was and now):
        return False
    if it.engine == PYTHON:
        return now.type == "str" and now.message.startswith(f"{was.type}(")
    bare = not (now.attributes or now.cause or now.members or now.timeout)
    return bare and len(now.lineage) == 1 and (now.type, now.message) == (was.type, was.message)


def _first_error(failed: Attempt) -> ErrorView | None:
    if handler := failed.task_run.handler:
        return handler.first.began.error
    return failed.failure.error if failed.failure else None


def _handler_outlived_its_limit(it: Sighting) -> bool:
    return it.is_of("defaults.handler-timeout") and any(
        timing(it.trace, handler) == "late" and not handler.following for handler in it.attempts
    )


def _default_handler_added_twice(it: Sighting) -> bool:
    rejected = it.trace.rejected
    refused = rejected.error.message if rejected and it.is_of("defaults.recompile") else ""
    return "`__default_error_handler__` already exists" in refused


def _only_handlers_questions_are_missing(it: Sighting) -> bool:
    if not it.is_of("store.matches-result/question-missing", "store.matches-result/nothing-next"):
        return False
    call = it.calls[-1]
    of_handlers = {
        ask.question
        for attempt, ask in asks_in(call)
        if any(each.began.role == "handler" for each in lineage(attempt))
    }
    returned = set(call.ended.questions if call.ended else ())
    missing = returned - set(call.after.questions if call.after else ())
    return bool(missing) and missing <= of_handlers


def _raised_after_its_handler(it: Sighting) -> bool:
    return it.is_of("handler.absorbs") and any(map(call_of, it.attempts))


BUGS = (
    Bug(
        id="handler-reruns-on-resume",
        title="An error handler that has finished runs again when the run is resumed",
        harm="repeated effect",
        trigger="A node's error handler finishes, and the run stops before that superstep is "
        "saved: a parallel node interrupts or fails, or the process dies. The run is resumed.",
        cause="A resume restores the saved writes of finished tasks first, and only then "
        "schedules the handlers of failed nodes. A handler so never gets its writes back.",
        workaround="Let the handler only return Command(goto=...), and move its side effects to "
        "the node that it goes to.",
        seen=(
            Seen(PYTHON, RELEASES[PYTHON], (f"{PYTHON_REPO}/issues/9002",)),
            Seen(
                JS,
                RELEASES[JS],
                (f"{PYTHON_REPO}/issues/9002",),
                workaround="Let the handler only return new Command({ goto }), and move its side "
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
        "str(error.error), not with isinstance or attributes.",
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
        id="handler-ignores-default-timeout",
        title="The graph's default timeout does not stop an error handler",
        harm="wrong answer",
        trigger="A graph has a default timeout, and an error handler hangs or takes longer.",
        cause="The handler's node gets the default timeout, but the task that is made for it "
        "does not.",
        workaround="Limit the work inside the handler, with asyncio.timeout() or "
        "asyncio.wait_for().",
        seen=(
            Seen(PYTHON, RELEASES[PYTHON], (f"{PYTHON_REPO}/pull/8843",)),
            Seen(
                JS,
                RELEASES[JS],
                (f"{PYTHON_REPO}/pull/8843",),
                workaround="Limit the work inside the handler, by passing it "
                "AbortSignal.timeout(ms).",
            ),
        ),
        matches=_handler_outlived_its_limit,
    ),
    Bug(
        id="default-handler-breaks-second-compile",
        title="A builder with a default error handler cannot be compiled twice",
        harm="noise",
        trigger="compile() is called again on a builder that has "
        "set_node_defaults(error_handler=...), say for another checkpointer.",
        cause="compile() adds the handler's node to the builder itself, and the next compile() "
        "refuses the name as taken.",
        workaround="Make the builder in a function, and call that for each compile().",
        seen=(Seen(PYTHON, RELEASES[PYTHON], (f"{PYTHON_REPO}/issues/8612",)),),
        matches=_default_handler_added_twice,
    ),
    Bug(
        id="handler-interrupt-not-in-state",
        title="The thread's state does not list an interrupt that an error handler raised",
        harm="wrong answer",
        trigger="An error handler calls interrupt(), and the application reads the pending "
        "interrupts from the thread's state.",
        cause="Reading the state prepares the tasks of the superstep's nodes, but not those of "
        "their handlers, so a handler's saved interrupt belongs to no task.",
        workaround="Let the handler only return Command(goto=...), and call interrupt() in the "
        "node that it goes to.",
        seen=(
            Seen(PYTHON, RELEASES[PYTHON]),
            Seen(
                JS,
                RELEASES[JS],
                workaround="Let the handler only return new Command({ goto }), and call "
                "interrupt() in the node that it goes to.",
            ),
        ),
        matches=_only_handlers_questions_are_missing,
    ),
    Bug(
        id="handled-error-still-raised",
        title="A run raises an error that its error handler has already dealt with",
        harm="wrong answer",
        trigger="A node with an error handler fails while another node runs in parallel.",
        cause="The runner marks the failure as handled, but the executor that ran the node "
        "raises it again on exit.",
        workaround="Upgrade to 1.3.6, or catch the error inside the node.",
        seen=(Seen(PYTHON, ("1.2.0", "1.2.11"), (f"{PYTHON_REPO}/issues/8277",)),),
        matches=_raised_after_its_handler,
    ),
)
