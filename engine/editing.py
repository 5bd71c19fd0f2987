"""`update_state`: changes a thread from outside, as if a node had written."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import Any

from . import ids, nodes, opening, position
from .attempts import run_attempts
from .commands import Command, Send
from .constants import BREAKPOINT, END, START
from .errors import InvalidUpdateError
from .outcome import DONE
from .plan import Node, Policies
from .position import Task
from .returns import command_writes
from .run import GraphRun
from .scope import Job
from .snapshots import saved_results


async def update_thread(run: GraphRun, values: Any, as_node: str | None) -> None:
    if as_node == END and values is not None:
        raise InvalidUpdateError("END writes nothing. To drop the waiting nodes, pass values=None.")
    if as_node not in (None, END, *run.plan.nodes):
        known = list(run.plan.nodes)
        raise InvalidUpdateError(f"as_node names the unknown node {as_node!r}. Use one of {known}.")
    found = await opening.load(run)
    run.loop = asyncio.get_running_loop()
    run.position = found or position.origin(run.plan, ids.new_salt())._replace(step=-1)
    command = values if isinstance(values, Command) else Command[Any](update=values)
    if as_node == END:
        await write_as(run, Node(END, None, run.plan.layout.input), command)
    elif as_node is None and found is not None and has_work_under_way(run):
        opening.edit_in_place(run, command)
    elif author := START if found is None and not as_node else as_node or last_router(run):
        await write_as(run, run.plan.nodes[author], command)
    else:
        await write_as(run, None, command)


def has_work_under_way(run: GraphRun) -> bool:
    """Saved results, questions and answers belong to their checkpoint, and must not be lost."""
    saved = run.ledger.saved
    return saved is not None and any(key != BREAKPOINT for key in saved.records)


def last_router(run: GraphRun) -> str | None:
    """The one node that ran last, if its routers might choose differently on the edited state."""
    ran = run.position.ran
    node = run.plan.nodes.get(ran[0]) if len(ran) == 1 else None
    if node is None or not node.routers:
        return None
    # Routing again would lose a join that has fired, or a deferred node whose turn has come.
    deferred = any(run.plan.nodes[name].defer for name in run.position.agenda.nodes)
    return None if node.joins or deferred else node.name


async def write_as(run: GraphRun, author: Node | None, command: Command[Any]) -> None:
    """The author's edges replace the unfinished tasks. Without an author, those stay."""
    current, plan = run.position, run.plan
    tasks = position.tasks_at(current, plan)
    outcomes = saved_results(run.ledger.saved, tasks) if run.ledger.saved else {}
    finished = [task for task in tasks if task.id in outcomes]
    # Saved writes that the edit overwrites do not count, which is the way out of a clash.
    edited = command_writes(command, "update_state", plan.layout)
    replaced = {key for key, _ in edited if plan.layout.channels[key].reducer is None}
    saved = position.writes_in_fold_order(finished, outcomes)
    values = plan.layout.fold(current.values, [w for w in saved if w[0] not in replaced])
    run.position = current._replace(values=values)

    node = author or Node("update_state", None, plan.layout.input)
    edit = Task(ids.digest(current.id, "update"), node)
    work = partial(nodes.attempt_node, node._replace(body=None), Send(node.name, command), None)
    # In a task of its own, so that the attempt's scope does not leak into the caller's context.
    outcome = await asyncio.create_task(
        run_attempts(Job(run, edit.id, node.name, Policies()), work)
    )
    if outcome.kind != DONE:
        raise outcome.error or InvalidUpdateError("A router cannot pause during update_state().")
    if author is None:
        pending: list[str | Send] = [*current.agenda.nodes, *current.agenda.sends]
        outcome = outcome._replace(routes=[*pending, *outcome.routes])

    outcomes[edit.id] = outcome
    agenda = position.next_agenda(current.agenda, [*finished, edit], outcomes, plan)
    values = plan.layout.fold(values, outcome.writes)
    ran = current.ran if author is None else [author.name]
    run.move_to(position.successor(current, "update", values, agenda, ran))
