"""The attempt loop that nodes, handlers and tasks share: time it, judge it, perhaps repeat it."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from . import retry
from .calling import share_config_with_langchain
from .commands import Interrupt
from .errors import GraphBubbleUp, GraphDrained, GraphInterrupt, NodeCancelledError
from .journal import release
from .outcome import DONE, DRAINED, FAILED, PAUSED, Outcome
from .scope import CURRENT, Job, Scope
from .timeouts import TimeoutPolicy, Watchdog

Work = Callable[[Scope], Awaitable[Outcome]]

_ORDINARY = (Exception, asyncio.CancelledError, GeneratorExit)


async def run_attempts(job: Job, work: Work) -> Outcome:
    """Only cancellation and crashes are raised; every other ending is an outcome."""
    saved = job.run.ledger.saved
    scope = Scope(job, 1, time.time(), 0 if saved is None else saved.generation(job.id))
    while True:
        outcome = await run_attempt(scope, work)
        if outcome.kind == DONE:
            return outcome
        if outcome.kind == DRAINED:
            return outcome._replace(interrupts=unanswered(job))
        error = outcome.error
        if outcome.kind != FAILED or error is None or not job.policies.retry:
            return outcome
        try:
            policy = retry.policy_for_retry(job.policies.retry, error, scope.number)
        except Exception as predicate_error:
            predicate_error.__context__ = error
            return outcome._replace(error=predicate_error)
        if policy is None:
            return outcome
        wait = retry.backoff(policy, scope.number)
        retry.log_retry(policy, job.name, error, scope.number, wait)
        del outcome, error  # Thousands of tasks may be waiting, each with a traceback.
        await asyncio.sleep(wait)
        scope = next_scope(scope)


def unanswered(job: Job) -> list[Interrupt]:
    """What the job asked in an earlier call. A drain saves nothing, so it leaves that open."""
    saved, answers = job.run.ledger.saved, job.run.session.answers
    earlier = None if saved is None else saved.outcome(job.id)
    return [asked for asked in earlier.interrupts if asked.id not in answers] if earlier else []


def next_scope(failed: Scope) -> Scope:
    return Scope(failed.job, failed.number + 1, failed.first_time, next_generation(failed))


def next_generation(failed: Scope) -> int:
    """Leave a failed attempt's nested work behind, for this call and for any later resume."""
    if not failed.calls:
        return failed.generation
    failed.run.ledger.save_generation(failed.job.id, failed.generation + 1)
    return failed.generation + 1


async def run_attempt(scope: Scope, work: Work) -> Outcome:
    job = scope.job
    CURRENT.set(scope)  # Every job has an asyncio task of its own, so nothing needs resetting.
    try:
        if scope.parent is not None:
            scope.parent.progress("callback")
            share_config_with_langchain(scope)
        timeout = job.policies.timeout
        try:
            outcome = await (work(scope) if timeout is None else run_timed(scope, work, timeout))
        except (Exception, asyncio.CancelledError) as error:
            outcome = outcome_of_error(scope, error)
        if was_stopped(job):  # The body caught its cancellation.
            raise asyncio.CancelledError
        if scope.children and outcome.error is None:
            outcome = await join_children(scope, outcome)
    except BaseException as error:
        scope.abandon()
        report_crash(scope, error)
        raise
    if outcome.kind == DONE:
        scope.close()
    else:
        scope.abandon()
    if scope.parent is not None:
        scope.parent.progress("callback")
    try:
        return outcome
    finally:
        del outcome  # Its error's traceback holds this frame: a cycle that would keep the run.


def was_stopped(job: Job) -> bool:
    return job.run.stopping or (job.caller is not None and job.caller.abandoned)


def report_crash(scope: Scope, error: BaseException | None) -> None:
    """A crash ends the call even if it happened where nobody is waiting, or gets caught."""
    if error is not None and not isinstance(error, _ORDINARY):
        scope.run.session.halt(error)


def outcome_of_error(scope: Scope, error: Exception | asyncio.CancelledError) -> Outcome:
    if isinstance(error, asyncio.CancelledError):
        task = asyncio.current_task()
        if task is not None and task.cancelling():
            raise error
        failure = NodeCancelledError(scope.job.name)
        failure.__cause__ = error
        return Outcome(FAILED, error=failure)
    pause = pause_among(_leaves(error)) if _is_control_flow(error) else None
    return pause or Outcome(FAILED, scope.routed_writes, error=error)


def _leaves(error: BaseException) -> list[BaseException]:
    """A TaskGroup in the body wraps the pauses of its tasks."""
    if isinstance(error, BaseExceptionGroup):
        return [leaf for inner in error.exceptions for leaf in _leaves(inner)]
    return [error]


def _is_control_flow(error: BaseException) -> bool:
    return all(isinstance(leaf, GraphBubbleUp) for leaf in _leaves(error))


def pause_among(errors: Sequence[BaseException | None]) -> Outcome | None:
    """The pause or drain that these errors amount to. A pause wins, since it needs an answer."""
    pauses = [error for error in errors if isinstance(error, GraphInterrupt)]
    if pauses:
        by_id = {asked.id: asked for pause in pauses for asked in pause.args[0]}
        return Outcome(PAUSED, interrupts=tuple(by_id.values()))
    drains = [error for error in errors if isinstance(error, GraphDrained)]
    return Outcome(DRAINED, value=drains[0].reason) if drains else None


async def join_children(scope: Scope, outcome: Outcome) -> Outcome:
    """Let nested work finish. If any of it paused, the attempt is not done either."""
    while running := [child for child in scope.children if not child.done()]:
        await asyncio.wait(running)
    errors = [child.exception() for child in scope.children if not child.cancelled()]
    if outcome.kind == PAUSED:
        errors.append(GraphInterrupt(outcome.interrupts))
    return pause_among(errors) or outcome


async def run_timed(scope: Scope, work: Work, policy: TimeoutPolicy) -> Outcome:
    """Run the work in a task of its own, which can be left behind when time is up."""
    watchdog = scope.watchdog = Watchdog(scope.job.name, policy, scope.loop)
    share_config_with_langchain(scope)
    ended: asyncio.Future[None] = scope.loop.create_future()
    body = scope.loop.create_task(_watched(scope, work, watchdog, ended))
    watchdog.arm(partial(_expire, scope, body, ended))
    try:
        await ended
    except asyncio.CancelledError:
        body.cancel()
        raise
    finally:
        watchdog.disarm()
    result = None if scope.abandoned else body.result()
    if result is None:
        return timed_out(scope, watchdog)
    if isinstance(result, BaseException):
        raise result
    return result


async def _watched(
    scope: Scope, work: Work, watchdog: Watchdog, ended: asyncio.Future[None]
) -> Outcome | BaseException | None:
    """The work's result or error; None if it blocked the loop until it was too late."""
    try:
        outcome = await work(scope)
    except GeneratorExit:
        raise
    except BaseException as error:
        report_crash(scope, error)
        # Kept in a variable, it would form a cycle with its traceback that holds the whole run.
        return _hand_over(error, watchdog, ended)
    return _hand_over(outcome, watchdog, ended)


def _hand_over(
    result: Outcome | BaseException, watchdog: Watchdog, ended: asyncio.Future[None]
) -> Outcome | BaseException | None:
    release(ended)
    return None if finished_late(watchdog) else result


def finished_late(watchdog: Watchdog) -> bool:
    return watchdog.is_overdue()


def _expire(scope: Scope, body: asyncio.Task[object], ended: asyncio.Future[None]) -> None:
    if not ended.done():
        scope.abandon()
        body.cancel()
        ended.set_result(None)


def timed_out(scope: Scope, watchdog: Watchdog) -> Outcome:
    """A timed-out attempt leaves no writes at all."""
    return Outcome(FAILED, error=watchdog.error())
