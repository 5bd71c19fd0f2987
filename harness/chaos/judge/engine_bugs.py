"""Which violations a known bug of LangGraph explains, by what the trial's log shows.

A bug must have visibly struck, and all of the violation must follow from that. Whatever is in
doubt stays the application's.
"""

import linecache
from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

from ..log import Attempt, Exchange, Log
from .advice import retries_of
from .checks import Judgement
from .losses import missing_effects
from .repeats import repeats
from .resumes import (
    Skip,
    abandoned,
    has_swallowed,
    last_retry,
    resumed_handlers,
    skip_of,
    skips_in,
    tries_of,
)
from .stuck import culprit_in
from .views import View
from .violation import Violation

HasBug = Callable[[str], bool]
"""Of the installed release."""

WHAT_IT_DOES = {
    "router-error-skips-rest": "takes {} for done although its router was cut short, and so "
    "skips the rest on resume",
    "retry-loses-subgraph": "resumes the subgraph of the first attempt of {}, not of its retry",
    "retry-loses-tasks": "resumes {} with the tasks of its first attempt, not of its retry",
    "handler-reruns-on-resume": "runs {} again on resume, although its result was saved",
    "subgraph-task-reruns": "runs {} again when its subgraph is resumed, although it had finished",
    "answered-node-reruns": "runs {} again on resume, because it returned no update",
    "exit-reruns-finished-subgraph": "forgets, under exit durability, that {} finished a subgraph",
    "drain-repeats-subgraph-steps": "drains the subgraph of {} midway, without saving its steps",
    "concurrency-limit-deadlocks-tasks": "counts {} against max_concurrency while it waits for "
    "a task, which then never starts",
    "handler-error-changes-on-resume": "gives {} a str in place of the error when it is resumed",
    "handler-command-misses-parent": "does not deliver the Command from {} to the parent graph",
    "handler-ignores-default-timeout": "does not apply the graph's default timeout to {}",
    "requests-4xx-retried": "by default retries each HTTPError of requests, whatever its status",
}
"""By the id in the catalogue."""

_SKIPS = {
    "router": "router-error-skips-rest",
    "subgraph": "retry-loses-subgraph",
    "tasks": "retry-loses-tasks",
}
_DIFFERENCES = ("diverged-after-resume", "possible-divergence", "error-swallowed")
_FAILURES = ("stuck", "cannot-resume")
_CONSEQUENCES = (*_FAILURES, "turn-fails", "invariant", "dangling-tool-call", "flawed-history")


class Cause(NamedTuple):
    bug: str
    attempt: Attempt
    """Of the node to which the workaround applies."""

    @property
    def sentence(self) -> str:
        return f"This is a known bug: LangGraph {WHAT_IT_DOES[self.bug].format(self.attempt.node)}."


def causes_of(played: Judgement, has_bug: HasBug, timed: Container[str]) -> dict[str, Cause]:
    """By the violation's id. `timed` are the nodes and handlers that the graph gives a timeout."""
    view, found = played.view, dict[str, Cause]()
    if view.log.deployment:
        return found
    for it in played.violations:
        causes = (each for each in _causes(it, view, has_bug, timed) if has_bug(each.bug))
        if cause := next(causes, None):
            found[it.id] = cause
    # The log does not tell what these rest on, so nothing else may have gone wrong.
    rest = [it for it in played.violations if it.id not in found and it.check in _CONSEQUENCES]
    if rest and all(it.id in found or it in rest for it in played.findings) and _is_as_usual(view):
        struck = [found[it.id] for it in played.findings if it.id in found]
        struck += (it for it in map(_of_skip, skips_in(view)) if has_bug(it.bug))
        found |= {it.id: cause for it in rest for cause in struck[:1]}
    return found


def _is_as_usual(view: View) -> bool:
    """Should it have ended like the comparison run? Not if it has handled the last fault."""
    log = view.log
    ours, usual = ({a.node for a in it.log.attempts if a.is_handler} for it in (view, view.base))
    is_off_script = any(fault.leaves_the_script for fault in log.point.faults)
    has_coped = ours - usual or has_swallowed(log)
    return bool(view.fewer) and log.finished and not (has_coped or is_off_script)


def _causes(it: Violation, view: View, has_bug: HasBug, timed: Container[str]) -> Iterator[Cause]:
    log = view.log
    if it.check in ("duplicate-effect", "possible-duplicate"):
        yield from _of_repeats(it, view, has_bug)
    elif it.check == "lost-effect" and (skip := skip_of(missing_effects(view), view)):
        yield _of_skip(skip)
    elif it.check in _DIFFERENCES:
        yield from (_of_skip(skip) for skip in skips_in(view) if _wrote_each_change(skip, view))
    elif it.check in _FAILURES and log.calls[-1].how == "raised":
        yield from _of_failure(view)
    elif it.check == "stuck" and log.calls[-1].how == "stuck" and not log.is_endless:
        yield from _of_deadlock(log)
    elif isinstance(log.struck, Exchange):
        yield from _of_request(it.check, log.struck, log, timed)
    if it.id in log.needs_errors:
        yield Cause("handler-error-changes-on-resume", resumed_handlers(log)[0])


def _of_skip(skip: Skip) -> Cause:
    return Cause(_SKIPS[skip.after], skip.attempt)


def _wrote_each_change(skip: Skip, view: View) -> bool:
    """In the comparison run, by the work that was passed over or by a node around it."""
    outer = {it.node for it in skip.attempt.lineage()}
    writers = (it for it in view.base.log.attempts if skip.reaches(it) or it.node in outer)
    keys = {key for it in writers for key in it.wrote}
    is_entrypoint = "__end__" in keys
    return is_entrypoint or all(change.path[0] in keys for change in view.differences)


def _of_repeats(it: Violation, view: View, has_bug: HasBug) -> Iterator[Cause]:
    """One id stands for all the repeats of a write in a trial, so each must have a cause."""
    causes = [
        [cause for cause in _redone(one.attempt, other.attempt, view) if has_bug(cause.bug)]
        for first, again, _ in repeats(view, is_compared=bool(view.fewer))
        if (one := first.exchange) and (other := again.exchange)
        if it.subject == f"{other.attempt.node}/{other.route}"
    ]
    yield from causes[0] if causes and all(causes) else ()


def _redone(first: Attempt, again: Attempt, view: View) -> Iterator[Cause]:
    """Why a resume has done finished work again, other than that a crash lost its result."""
    log = view.log
    for one, other in zip(first.lineage()[::-1], again.lineage()[::-1], strict=False):
        if one.superstep != other.superstep:
            return
        if one.how != "returned" or one.call == other.call:
            continue
        if one.is_saved and one.task == other.task:
            if one.is_handler:
                yield Cause("handler-reruns-on-resume", one)
            elif one.parent and (one.parent.parent or not one.is_task):
                yield Cause("subgraph-task-reruns", one)
        elif one.is_saved:
            # A retry further out has moved all that lies within it.
            for inner, resumed in zip(one.lineage(), other.lineage()[1:], strict=False):
                if inner.parent is last_retry(resumed, log) and abandoned(inner, log):
                    yield Cause(_SKIPS["tasks" if inner.is_task else "subgraph"], resumed)
        elif one.task == other.task and one.saved == {"__resume__"}:
            yield Cause("answered-node-reruns", one)
        elif one.parent and other.parent and not (one.is_task or last_retry(other.parent, log)):
            if _ended_at_exit(one, view):
                yield Cause("exit-reruns-finished-subgraph", other.parent)
            if log.calls[one.call].how == "drained" and one.parent.how == "paused":
                yield Cause("drain-repeats-subgraph-steps", other.parent)


def _ended_at_exit(inner: Attempt, view: View) -> bool:
    """Did its subgraph save a pause, and then run to its end in a call that was not killed?"""
    log, parent = view.log, inner.parent
    assert parent
    own = [it for it in log.attempts if it.parent and it.parent.task == parent.task]
    return (
        view.normalizer.durability == "exit"
        and log.calls[inner.call].how not in ("crashed", "hung")
        and any(it.saved and it.call < inner.call and not it.is_task for it in own)
        and all(it.how == "returned" for it in own if it.parent is parent)
    )


def _of_failure(view: View) -> Iterator[Cause]:
    log = view.log
    if culprit := culprit_in(log):
        for earlier in (it for it in log.attempts if it.node == culprit.node):
            yield from _redone(earlier, culprit, view)
    elif log.calls[-1].detail.startswith("ParentCommand"):
        last = (it for it in log.attempts_that("returned") if it.call == len(log.calls) - 1)
        handlers = (it for it in last if it.is_handler and it.parent)
        yield from (Cause("handler-command-misses-parent", it) for it in handlers)


def _of_deadlock(log: Log) -> Iterator[Cause]:
    """All that runs is waiting for a task that has not started, which only a limit can cause."""
    running = [it for it in log.attempts_that("running") if it.call == len(log.calls) - 1]
    innermost = [it for it in running if not any(each.parent is it for each in running)]
    if all(it.unstarted for it in innermost):
        yield from (Cause("concurrency-limit-deadlocks-tasks", it) for it in innermost)


def _of_request(check: str, sent: Exchange, log: Log, timed: Container[str]) -> Iterator[Cause]:
    lineage = sent.attempt.lineage()
    if check == "no-timeout" and _is_awaited(sent):
        handlers = (it for it in lineage if it.is_handler and it.node in timed)
        yield from (Cause("handler-ignores-default-timeout", it) for it in handlers)
    elif check == "permanent-error-retried" and sent.attempt.error_module == "requests.exceptions":
        senders = [it.attempt for it in retries_of(log, sent)]
        retried = [it for it in lineage if len(tries_of(it, log)) > 1]
        if len(set(senders)) == len(senders) and all(it.retries_by_default for it in retried):
            yield from (Cause("requests-4xx-retried", it) for it in retried)


def _is_awaited(sent: Exchange) -> bool:
    """No node's timeout would have stopped a blocking call."""
    sites = [it for it in sent.request.sites if it.is_users][:1]
    texts = (linecache.getline(it.file, it.span[0]).encode()[it.span[2] :] for it in sites)
    return any(text.startswith((b"await", b"async")) for text in texts)
