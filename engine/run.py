"""The superstep loop of one graph, at the top level or as a subgraph."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from . import nodes, position
from .commands import Interrupt
from .constants import INTERRUPT, START
from .errors import GraphDrained, GraphInterrupt, GraphRecursionError, ParentCommand, RunHalted
from .ledger import Ledger
from .outcome import DONE, DRAINED, PAUSED, Outcome
from .plan import Plan, handler_name
from .position import Position, Task
from .scope import Scope
from .session import Options, Session
from .state import Values
from .streaming import Emitter
from .superstep import Superstep


def _node_names(tasks: Sequence[Task]) -> list[str]:
    return list({task.node.name: None for task in tasks})


class GraphRun:
    # Both are set once the run is open, which for a subgraph may be on another thread.
    position: Position
    loop: asyncio.AbstractEventLoop

    def __init__(
        self,
        session: Session,
        ledger: Ledger,
        options: Options,
        emitter: Emitter,
        parent: Scope | None,
    ) -> None:
        self.session = session
        self.plan: Plan = ledger.plan
        self.ledger = ledger
        self.options = options
        self.emitter = emitter
        self.parent = parent
        self.steps_taken = 0
        # Set when the engine cancels this run's tasks, in case a body swallows the cancellation.
        self.stopping = False
        # The jobs whose sync bodies have been handed to a thread.
        self.on_threads: set[str] = set()

    def move_to(self, new: Position) -> None:
        self.position = new
        self.ledger.save_checkpoint(new)

    async def execute(self) -> Any:
        """Take supersteps until the graph ends or pauses, and return its result."""
        self.loop = asyncio.get_running_loop()
        options, holds_next_step = self.options, self.ledger.holds_next_step()
        while True:
            if holds_next_step:
                await self.ledger.settle()
            tasks = position.tasks_at(self.position, self.plan)
            # A call with nothing left to run ends, and frees its thread, unread or not.
            if self.emitter.outlets and (tasks or self.parent is not None):
                await self.emitter.wait_for_consumer()
            if self.session.fatal is not None:
                raise RunHalted
            if (options.interrupt_before or options.interrupt_after) and self.at_breakpoint(tasks):
                self.ledger.save_breakpoint()
                self.emitter.pause(self.position.values, ())
                return self.paused_result(self.position.values, ())
            if not tasks:
                return self.plan.layout.result(self.position.values, options.output_keys, False)
            self.admit_step(tasks)
            outcomes = self.known_outcomes(tasks)
            owed = [task for task in tasks if task.id not in outcomes] if outcomes else tasks
            if owed:
                await Superstep(self, owed, outcomes).execute()
            for outcome in outcomes.values():
                if outcome.kind != DONE or outcome.to_parent:
                    return self.leave_step(tasks, outcomes)
            self.commit(tasks, outcomes)

    def at_breakpoint(self, tasks: Sequence[Task]) -> bool:
        if self.has_passed_breakpoint():
            return False
        before, after = self.options.interrupt_before, self.options.interrupt_after
        return any(task.node.name in before for task in tasks) or any(
            name in after for name in self.position.ran
        )

    def has_passed_breakpoint(self) -> bool:
        """Resuming is not enough: a crash may have come before the pause reached anyone."""
        saved = self.ledger.saved
        return self.position.source in ("update", "fork") or bool(saved and saved.records)

    def admit_step(self, tasks: Sequence[Task]) -> None:
        """Raise if another step may not start. Taking in the input costs no step."""
        counted = tasks[0].node.name != START
        if counted and self.is_out_of_steps():
            names = _node_names(tasks)
            raise GraphRecursionError(
                f"The graph took {self.steps_taken} steps, its recursion limit, and still has "
                f"{names} to run. Check its stop condition, or raise config['recursion_limit']. "
                f"[{GraphRecursionError.code}]"
            )
        if (reason := self.drain_reason()) is not None:
            raise GraphDrained(reason)
        self.steps_taken += counted

    def is_out_of_steps(self) -> bool:
        return self.steps_taken >= self.options.recursion_limit

    def drain_reason(self) -> str | None:
        return self.options.control.drain_reason

    def known_outcomes(self, tasks: Sequence[Task]) -> dict[str, Outcome]:
        """The results that take no running: the input, and what earlier calls saved."""
        first, saved = tasks[0], self.ledger.saved
        known: dict[str, Outcome] = {}
        if first.node.body is None and first.send is not None and not first.node.routers:
            known[first.id] = Outcome(DONE, list(first.send.arg.items()))
        if saved is None:
            return known
        for task in tasks:
            if (outcome := nodes.saved_result(saved, task)) is not None:
                known[task.id] = outcome
                name = handler_name(task.node.name) if outcome.recovered else task.node.name
                self.emit_update(name, outcome, reused=True)
        return known

    def emit_update(self, name: str, outcome: Outcome, reused: bool) -> None:
        if name != START and (self.parent is None or self.parent.is_live()):
            self.emitter.update(name, outcome.writes, reused)

    def commit(self, tasks: Sequence[Task], outcomes: Mapping[str, Outcome]) -> None:
        current = self.position
        writes = position.writes_in_fold_order(tasks, outcomes)
        values = self.plan.layout.fold(current.values, writes)
        agenda = position.next_agenda(current.agenda, tasks, outcomes, self.plan)
        ran = [tasks[0].node.name] if len(tasks) == 1 else _node_names(tasks)
        self.move_to(position.successor(current, "loop", values, agenda, ran))
        if self.emitter.outlets:
            self.emitter.values(values, writes)

    def leave_step(self, tasks: Sequence[Task], outcomes: Mapping[str, Outcome]) -> Any:
        """End the run inside a step: a pause comes first, then a drain, then parent commands."""
        ordered = [outcomes[task.id] for task in tasks]
        if any(outcome.kind == PAUSED for outcome in ordered):
            # A task that was drained before it could ask again is waiting for its answer too.
            pauses = [each for each in ordered if each.kind == PAUSED or each.interrupts]
            writes = position.writes_in_fold_order(tasks, outcomes)
            values = self.plan.layout.fold(self.position.values, writes)
            for pause in pauses:
                self.emitter.pause(self.position.values, pause.interrupts)
            self.emitter.values(values, writes)
            return self.paused_result(values, [ask for p in pauses for ask in p.interrupts])
        for outcome in ordered:
            if outcome.kind == DRAINED:
                raise GraphDrained(outcome.value)
        raise ParentCommand(*(command for outcome in ordered for command in outcome.to_parent))

    def paused_result(self, values: Values, interrupts: Sequence[Interrupt]) -> Any:
        if self.parent is not None:
            raise GraphInterrupt(interrupts)
        layout, keys = self.plan.layout, self.options.output_keys
        result = layout.result(values, keys, True)
        if not interrupts:
            return result
        return {**(result if layout.has_state_keys(keys) else {}), INTERRUPT: list(interrupts)}
