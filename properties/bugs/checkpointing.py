"""A checkpointer's error is lost, or a checkpointer or cache is given what it should not keep."""

from ...harness.model.bug import Bug, Seen, Sighting
from ...harness.model.graph import Node
from ...harness.model.history import Ended, Stored
from ...harness.model.views import Attempt, ScopeRun
from ..shared.checks.supersteps import UNTRACKED
from .releases import JS, PYTHON, PYTHON_REPO, RELEASES
from .triggers import WORK_DONE, attempts_so_far, call_of, concerns, trace_with


def _may_own(scope_run: ScopeRun, namespace: str) -> bool:
    caller = scope_run.parent
    return caller is not None and namespace.startswith(caller.began.claims.checkpoint_ns or "")


def _failed_write_met_another_ending(it: Sighting) -> bool:
    """The graph whose write failed was leaving by a pause, a drain, a Command or an error."""
    failed = it.events[0] if it.is_of("store.failure-reported") else None
    if not isinstance(failed, Stored):
        return False
    call, nested = it.calls[-1], it.trace.scenario.options.nested
    subgraphs = [s for s in it.trace.scope_runs if s.call is call and s.kind == "subgraph"]
    if not failed.namespace:
        # Python raises its own drain only once the writes are done.
        from_below = nested or any(each.how == "drained" for each in subgraphs)
        return call.how == "drained" and (it.engine == JS or from_below)
    owners = (each for each in subgraphs if _may_own(each, failed.namespace))
    return (nested and not call.finished) or any(each.how != "returned" for each in owners)


def _input_was_saved_whole(it: Sighting) -> bool:
    """The value is in the checkpoint that the call begins with."""
    if not it.is_of("state.untracked-storage/input"):
        return False
    leak = it.events[-1]
    first = next((event for event in it.calls[-1].stored if event.kind == "checkpoint"), None)
    return isinstance(leak, Stored) and first is not None and leak.number == first.number


def _exit_saved_an_untracked_write(it: Sighting) -> bool:
    if it.trace.scenario.options.durability != "exit":
        return False
    writes = [event for call in it.calls for event in call.stored if event.kind == "writes"]
    if it.is_of("state.untracked-storage"):
        return it.events[-1] in writes
    seen = it.attempts[0].began.seen if it.is_of("state.untracked-resume/survived") else {}
    return any(seen.get(key) in event.tokens for key in UNTRACKED for event in writes)


def _was_cached_unfinished(it: Sighting, attempt: Attempt) -> bool:
    node, scope_run = attempt.script, attempt.task_run.scope_run
    options = trace_with(it, call_of(attempt)).scenario.options
    cached = isinstance(node, Node) and (node.cache or scope_run.graph.defaults.cache)
    if not (options.cache and cached) or attempt.following:
        return False
    if options.sync_calls and it.engine == PYTHON:
        return attempt.fate != "succeeded"
    # Only a first write that is an error or an interrupt keeps the rest out of the cache.
    wrote = any(ask.answered for ask in attempt.asks) or any(
        s.kind == "write" for s in attempt.signals
    )
    return wrote and attempt.fate not in ("succeeded", "paused", "unfinished")


def _cache_gave_back_a_failure(it: Sighting) -> bool:
    hit = it.is_of("run.no-invented-error/IndexError", "cache.both-ends", *WORK_DONE)
    return (hit or it.kind == "skipped") and any(
        _was_cached_unfinished(it, attempt)
        and (it.check == "run.no-invented-error" or concerns(it, attempt.task_run.scope_run))
        for attempt in attempts_so_far(it)
    )


BUGS = (
    Bug(
        id="save-error-goes-unreported",
        title="A checkpointer's error is swallowed when a subgraph pauses or the run drains",
        harm="lost work",
        trigger="A write to the checkpointer fails, and the graph that made it then stops early: "
        "a subgraph pauses, drains or sends a Command to its parent, or that drain stops the run.",
        cause="The error of a background write is raised only if the graph ends with no "
        "exception of its own. Interrupts and drains travel as exceptions, and so hide it.",
        workaround="Wrap the checkpointer's write methods to note their errors, and raise a noted "
        "error after each call.",
        seen=(
            Seen(PYTHON, RELEASES[PYTHON]),
            Seen(
                JS,
                RELEASES[JS],
                trigger="A write to the checkpointer fails, and the graph that made it then stops "
                "early: the run drains, or a subgraph pauses or sends a Command to its parent.",
            ),
        ),
        matches=_failed_write_met_another_ending,
    ),
    Bug(
        id="untracked-input-is-saved",
        title="An UntrackedValue that is passed as input is written to the checkpointer",
        harm="noise",
        trigger="The input of a call holds a key that the state declares as `UntrackedValue`, "
        "such as a secret.",
        cause="The first checkpoint holds the whole input under `__start__`, unfiltered.",
        workaround="Pass the value in the call's `context`, and not in its input.",
        seen=(Seen(PYTHON, RELEASES[PYTHON]), Seen(JS, RELEASES[JS])),
        matches=_input_was_saved_whole,
    ),
    Bug(
        id="exit-saves-untracked-values",
        title="Under exit durability, an UntrackedValue is saved, and comes back on resume",
        harm="wrong answer",
        trigger="Durability is `exit`. A node writes an `UntrackedValue` key, and its superstep "
        "ends unfinished because a parallel node pauses or fails.",
        cause="Untracked writes are filtered out only where writes are saved at once. On exit the "
        "unfiltered list is saved.",
        workaround='Use `durability="async"` or `"sync"`.',
        seen=(Seen(PYTHON, RELEASES[PYTHON]),),
        matches=_exit_saved_an_untracked_write,
    ),
    Bug(
        id="cache-stores-failure",
        title="A cached node's failure is cached as its result, so the node is skipped next time",
        harm="lost work",
        trigger="A node with a cache policy fails, and later gets the same input. Under `ainvoke` "
        "and `astream`, only if it had had an answer from `interrupt`.",
        cause="The loop does not ask how a task ended before it caches its writes, or looks only "
        "at the first of them. A hit then skips the node.",
        workaround="Call `ainvoke` or `astream`, and keep `interrupt` out of the cached node.",
        seen=(
            Seen(PYTHON, ("1.2.0", "1.2.11"), (f"{PYTHON_REPO}/issues/7589",)),
            Seen(
                JS,
                RELEASES[JS],
                trigger="A node with a cache policy gets an answer from `interrupt`, and then "
                "fails or is stopped. It later gets the same input, as it does on resume.",
                workaround="Call `interrupt` in a node of its own, before the cached one.",
            ),
        ),
        matches=_cache_gave_back_a_failure,
    ),
    Bug(
        id="node-update-not-validated",
        title="A node's update is not checked against the state's schema",
        harm="wrong answer",
        trigger="The state has a `StateSchema` or Zod schema, and a node returns a value that "
        "does not fit it.",
        cause="Only the input of a call is validated.",
        workaround="Parse the update with the schema before the node returns it.",
        seen=(Seen(JS, ("1.4.0",)),),
        matches=lambda it: (
            it.is_of("state.validation/accepted") and isinstance(it.events[0], Ended)
        ),
    ),
)
