"""Looks at a thread from outside: `get_state` and its history."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any, NamedTuple

from . import ids, nodes, position
from .commands import Interrupt
from .ledger import SavedStep
from .opening import questions_of
from .outcome import Outcome
from .plan import Node, Plan
from .position import Task
from .session import Config
from .storage.savers import CheckpointTuple, address


class TaskSnapshot(NamedTuple):
    id: str
    name: str
    error: BaseException | None = None
    interrupts: tuple[Interrupt, ...] = ()
    # For a node that is a subgraph: its config, or with `subgraphs=True` its snapshot.
    state: Any = None
    result: Any = None


class StateSnapshot(NamedTuple):
    """A thread at one checkpoint. `next` is empty only when no work is left."""

    values: Any
    next: tuple[str, ...]
    config: Config
    metadata: dict[str, Any] | None
    created_at: str | None
    parent_config: Config | None
    tasks: tuple[TaskSnapshot, ...]
    interrupts: tuple[Interrupt, ...]


def empty_snapshot(config: Config) -> StateSnapshot:
    return StateSnapshot({}, (), config, None, None, None, (), ())


def saved_results(saved: SavedStep, tasks: list[Task]) -> dict[str, Outcome]:
    return {task.id: result for task in tasks if (result := nodes.saved_result(saved, task))}


def snapshot(found: CheckpointTuple, plan: Plan, with_results: bool) -> StateSnapshot:
    """With `with_results`, the finished tasks of an unfinished step count as applied."""
    at = position.from_checkpoint(found, plan)
    saved = SavedStep(plan, found.pending_writes or ())
    tasks = position.tasks_at(at, plan)
    results = saved_results(saved, tasks)
    values, owed = at.values, [task.node.name for task in tasks]
    if with_results and results:
        values = plan.layout.fold(values, position.writes_in_fold_order(tasks, results))
        owed = [task.node.name for task in tasks if task.id not in results]
        if not owed:  # The process died between the step's last result and its checkpoint.
            agenda = position.next_agenda(at.agenda, tasks, results, plan)
            owed = [*agenda.nodes, *(send.node for send in agenda.sends)]
    described = tuple(_describe(task, found, saved, results.get(task.id), plan) for task in tasks)
    return StateSnapshot(
        values=plan.layout.show(values),
        next=tuple(owed),
        config=found.config,
        metadata=found.metadata,
        created_at=datetime.fromtimestamp(found.checkpoint["ts"], UTC).isoformat(),
        parent_config=found.parent_config,
        tasks=described,
        interrupts=tuple(asked for task in described for asked in task.interrupts),
    )


def _describe(
    task: Task, found: CheckpointTuple, saved: SavedStep, result: Outcome | None, plan: Plan
) -> TaskSnapshot:
    endings = [saved.outcome(task.id), saved.outcome(ids.handler_id(task.id))]
    error = next((ending.error for ending in endings if ending and ending.error is not None), None)
    shown = None if result is None else plan.layout.show(dict(result.writes))
    nested = _subgraph_address(task, found, saved) if _subgraph_of(task.node) else None
    questions = tuple(questions_of(saved, task))
    return TaskSnapshot(task.id, task.node.name, error, questions, nested, shown)


def _subgraph_address(task: Task, found: CheckpointTuple, saved: SavedStep) -> Config:
    outer = found.config["configurable"]
    own = ids.task_namespace(outer["checkpoint_ns"], task.node.name, task.id)
    return address(outer["thread_id"], ids.call_namespace(own, saved.generation(task.id), 0))


def _subgraph_of(node: Node | None) -> Plan | None:
    """The plan of a compiled graph that was added as a node."""
    graph = getattr(node and node.body and node.body.call, "__self__", None)
    plan = getattr(graph, "plan", None)
    return plan if isinstance(plan, Plan) else None


def plan_at(root: Plan, ns: str) -> Plan | None:
    """The plan that saves under `ns`, if that is reached through subgraph nodes alone."""
    plan: Plan | None = root
    for name in ids.names_in(ns):
        plan = plan and _subgraph_of(plan.nodes.get(name))
    return plan
