"""One task of a superstep: the node, its routers and, if it fails, its handler."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from . import ids
from .attempts import run_attempts
from .cache import cache_key
from .calling import call_body, call_router
from .commands import Command, Send
from .errors import GraphBubbleUp, NodeError, ParentCommand
from .ledger import SavedStep
from .outcome import DONE, FAILED, REJECTED, Outcome, recovered_outcome
from .plan import Node, Policies
from .position import Task
from .returns import as_list, command_writes, read_return, router_routes
from .scope import Job, Scope
from .state import Write

if TYPE_CHECKING:
    from .run import GraphRun


def saved_result(saved: SavedStep, task: Task) -> Outcome | None:
    """The task's result from an earlier call, its own or its handler's. It never runs again."""
    own = saved.outcome(task.id)
    if own is None or own.kind == DONE:
        return own
    handled = saved.outcome(ids.handler_id(task.id)) if own.kind == FAILED else None
    return recovered_outcome(own, handled) if handled and handled.kind == DONE else None


def saved_failure(saved: SavedStep, task: Task) -> Outcome | None:
    """A failure from an earlier call whose handler is still owed. The node does not run again."""
    own = saved.outcome(task.id)
    return own if own is not None and goes_to_handler(task.node, own) else None


def goes_to_handler(node: Node, outcome: Outcome) -> bool:
    return (
        outcome.kind == FAILED
        and node.handler is not None
        and not isinstance(outcome.error, GraphBubbleUp)
    )


def effective_policies(task: Task) -> Policies:
    """A Send's timeout replaces its node's whole policy."""
    if task.send is not None and task.send.timeout is not None:
        return task.node.policies._replace(timeout=task.send.timeout)
    return task.node.policies


async def perform(run: GraphRun, task: Task) -> Outcome:
    node, saved = task.node, run.ledger.saved
    outcome = None if saved is None else saved_failure(saved, task)
    if outcome is None:
        job = Job(run, task.id, node.name, effective_policies(task))
        if node.policies.cache is not None and run.options.cache is not None:
            outcome = await run_cached(job, task)
        else:
            outcome = await run_attempts(job, partial(attempt_node, node, task.send, None))
            record(job, outcome)
    if outcome.kind != DONE and node.handler is not None and goes_to_handler(node, outcome):
        return await recover(run, task, node.handler, outcome)
    return outcome


async def recover(run: GraphRun, task: Task, handler: Node, failure: Outcome) -> Outcome:
    # A handler compensates. After a crash in the middle of that, the node must not run again.
    await run.ledger.settle()
    job = Job(run, ids.handler_id(task.id), handler.name, handler.policies)
    work = partial(attempt_node, handler, task.send, node_error(task, failure))
    handled = await run_attempts(job, work)
    record(job, handled)
    return recovered_outcome(failure, handled)


def node_error(task: Task, failure: Outcome) -> NodeError:
    assert failure.error is not None
    return NodeError(task.node.name, failure.error)


async def run_cached(job: Job, task: Task) -> Outcome:
    node, cache, policy = task.node, job.run.options.cache, task.node.policies.cache
    assert policy is not None
    assert node.body is not None
    state = node.reads.read(job.run.position.values) if task.send is None else task.send.arg
    key = cache_key(policy, node.name, node.body.call, state)
    hit: Outcome | None = cache.lookup(key)
    outcome = hit or await run_attempts(job, partial(attempt_node, node, task.send, None))
    if hit is None and outcome.kind == DONE:
        cache.remember(key, outcome, policy.ttl)
    record(job, outcome, reused=hit is not None)
    return outcome


def record(job: Job, outcome: Outcome, reused: bool = False) -> None:
    run = job.run
    run.ledger.save_outcome(job.id, outcome)
    if run.emitter.outlets and outcome.kind == DONE:
        run.emit_update(job.name, outcome, reused)


async def attempt_node(
    node: Node, send: Send | None, failure: NodeError | None, scope: Scope
) -> Outcome:
    """One attempt: the body, the check of what it returned, and the routers."""
    plan, values = scope.run.plan, scope.position.values
    state = node.reads.read(values) if send is None else send.arg
    try:
        returned = state if node.body is None else await call_body(node.body, scope, state, failure)
    except ParentCommand as bubbled:
        returned = [replace(command, graph=None) for command in bubbled.args]
    outcome = read_return(returned, node.name, plan)
    if scope.buffered:
        outcome = outcome._replace(writes=with_buffered(scope, outcome))
    plan.layout.validate(values, outcome.writes, node.name)
    if outcome.to_parent:
        return outcome._replace(to_parent=[_for_parent(c, scope) for c in outcome.to_parent])
    if not node.routers:
        return outcome
    try:
        seen = plan.layout.fold(values, outcome.writes)
    except Exception as error:
        return Outcome(REJECTED, error=error)
    scope.routed_writes = outcome.writes if node.handler is not None else ()
    return Outcome(DONE, outcome.writes, [*outcome.routes, *await choose_routes(node, seen, scope)])


def with_buffered(scope: Scope, outcome: Outcome) -> list[Write]:
    """Writes from mid-attempt fold first. One task's later write to a plain key replaces them."""
    channels = scope.run.plan.layout.channels
    writes = [*scope.buffered, *outcome.writes]
    last = {key: index for index, (key, _) in enumerate(writes)}
    return [w for i, w in enumerate(writes) if channels[w[0]].reducer or last[w[0]] == i]


async def choose_routes(node: Node, values: dict[str, Any], scope: Scope) -> list[str | Send]:
    routes: list[str | Send] = []
    for router in node.routers:
        scope.progress("callback")
        choice = await call_router(router.body, scope, router.reads.read(values))
        routes += router_routes(router, choice, node.name, scope.run.plan)
    return routes


def _for_parent(command: Command[Any], scope: Scope) -> Command[Any]:
    """Plain writes to the parent's keys, so that the command can be saved like any result."""
    writes = command_writes(command, scope.job.name, scope.run.ledger.outer_layout)
    return Command(graph=command.graph, update=writes, goto=list(as_list(command.goto)))
