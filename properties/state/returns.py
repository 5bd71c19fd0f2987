"""What a node may return."""

from collections.abc import Iterator

from ...harness.model.clause import HELD, Check, Clause, Dialect, Omission, expect, violation
from ...harness.model.graph import InvalidForm
from ...harness.model.history import ErrorView
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import TaskRun
from ..shared.checks.supersteps import Superstep, has_code, starts_afresh, supersteps, writes_of

_CODE = "INVALID_GRAPH_NODE_RETURN_VALUE"


def array(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A list is an invalid return value, even an empty one, unless it holds Commands."""
    yield from _refused(trace, profile, "list", "empty-list")
    for step in supersteps(trace):
        for writer in step.writing("log"):
            if step.after and writer.ended and writer.ended.form == "commands":
                expected, log = f"log holds {writer.token}", step.after.log
                yield expect(writer.token in log, "commands-lost", expected, f"{log}", writer.ended)


def string(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A string is an invalid return value.

    A profile's `ignored_returns` may make the empty string a no-op.
    """
    yield from _refused(trace, profile, "string", "empty-string")


def scalar(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A number or a boolean is an invalid return value.

    A profile's `ignored_returns` may make zero and false no-ops.
    """
    yield from _refused(trace, profile, "one", "zero", "true", "false")


def null(trace: Trace, profile: Profile) -> Iterator[Check]:
    """None is an invalid return value.

    A profile's `ignored_returns` may make it a no-op.
    """
    yield from _refused(trace, profile, "none")


def message(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A bare message object is an invalid return value.

    A profile's `ignored_returns` may make it a no-op.
    """
    yield from _refused(trace, profile, "message")


def _refused(trace: Trace, profile: Profile, *forms: InvalidForm) -> Iterator[Check]:
    """An invalid value raises INVALID_GRAPH_NODE_RETURN_VALUE, to a handler or to the caller."""
    for step in supersteps(trace):
        for task in step.tasks:
            ended = task.last.ended
            if task.last.fate != "misreturned" or task.timeout or not ended:
                continue
            if ended.form not in forms:
                continue
            lax, error = ended.form in profile.ignored_returns, _error_from(step, task)
            expected = f"returning {ended.form} " + ("is a no-op" if lax else f"raises {_CODE}")
            if error and has_code(error, _CODE):
                yield expect(not lax, "refused", f"by the profile, {expected}", _CODE, ended)
            elif error and not lax:
                yield violation("wrong-error", expected, f"{error.type}: {error.message}", ended)
            elif step.completed and not task.handler:
                dialect = Dialect(f"returning {ended.form} is a no-op")
                yield dialect if lax else violation("accepted", expected, "the run went on", ended)


def _error_from(step: Superstep, task: TaskRun) -> ErrorView | None:
    """The engine's error, if only this task can have caused it."""
    if task.handler:
        error = task.handler.first.began.error
        return None if error is None or error.injected else error
    alone = len(step.writers) == len(step.tasks) - 1
    error = step.error if alone else None
    return error if error and (len(step.tasks) == 1 or has_code(error, _CODE)) else None


def unknown_key(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A key that no schema declares is dropped from an update, and its other keys apply."""
    for step in supersteps(trace):
        after, error = step.after, step.error
        for writer in step.writing("unknown"):
            expected = "the unknown key is dropped and the rest applies"
            if after:
                applied = set(writes_of(writer).get("log", ())) <= set(after.log)
                dropped = applied and "unknown" not in after.values
                yield expect(dropped, "misapplied", expected, f"{after.values}", after.event)
            elif error and step.settled and has_code(error, _CODE):
                yield violation("refused", expected, error.message, writer.ended)


def no_writes(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A reducer key that nothing wrote comes back empty, not absent."""
    graph, options = trace.scenario.graph, trace.scenario.options
    declared = {key for body in graph.bodies() for key in body.result.keys} & {"tally", "echo"}
    for call in trace.calls if declared and not (options.only_log or options.nested) else ():
        result = call.root.value
        if not (starts_afresh(call) and call.finished and result and supersteps(trace)):
            continue
        written = {*call.began.writes, *(key for a in call.attempts for key in writes_of(a))}
        for key in sorted(declared - written):
            if result.get(key) in ([], {}):
                yield HELD
            else:
                yield violation("not-empty", f"{key} is empty", f"{result.get(key)}", call.ended)


CLAUSES = (
    Clause("return.array", "state", "documented", array),
    Clause("return.string", "state", "documented", string),
    Clause("return.scalar", "state", "documented", scalar),
    Clause("return.null", "state", "documented", null),
    Clause("return.message", "state", "documented", message),
    Clause("return.unknown-key", "state", "observed", unknown_key),
    Clause("return.no-writes", "state", "observed", no_writes),
)

OMISSIONS = (
    Omission(
        "return.missing",
        "Only JavaScript tells a path that returns nothing from one that returns null. In Python "
        "both give None, which `return.null` covers.",
    ),
)
