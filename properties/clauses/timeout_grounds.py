"""A timeout needs an attempt to time."""

from collections.abc import Iterator

from ...harness.model.clause import Check, Clause, expect
from ...harness.model.fates import unbundled
from ...harness.model.history import Began, CallEnded, Received
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace


def body_ran(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A NodeTimeoutError ends an attempt that ran: none comes before a timed body has begun.

    A limit may pass while its body waits for a slot or for a blocked thread, so such runs are
    not judged.
    """
    if not trace.punctual or trace.scenario.options.max_concurrency:
        return
    # An engine may hold an entry router to the default timeout.
    timed = (
        a
        for a in trace.attempts
        if a.task_run.timeout or a.task_run.scope_run.graph.defaults.timeout
    )
    first = next(timed, None)
    for event in trace.history:
        error = event.error if isinstance(event, Began | Received | CallEnded) else None
        if error and any(part.timeout for part in unbundled(error)):
            ran = first is not None and first.began.seq < event.seq
            yield expect(ran, "never-ran", "a timed body has begun", error.message, event)
            return


CLAUSES = (Clause("timeout.body-ran", "idle-timeout", "invariant", body_ran),)
