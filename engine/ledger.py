"""What one graph run, at one namespace, has in the store."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from . import ids
from .constants import BREAKPOINT, GENERATION, RESUME
from .journal import Held, Journal, Operation
from .outcome import DRAINED, REJECTED, Outcome, from_stored, to_stored
from .plan import Plan
from .position import Position, from_checkpoint, to_checkpoint
from .state import StateLayout, Write
from .storage.savers import CheckpointTuple, address


class SavedStep:
    """What earlier calls saved of the step that a run is in."""

    def __init__(self, plan: Plan, pending: Sequence[tuple[str, str, Any]]) -> None:
        self._layout = plan.layout
        self.records: dict[str, list[Write]] = {}
        for task_id, channel, value in pending:
            self.records.setdefault(task_id, []).append((channel, value))

    def outcome(self, task_id: str) -> Outcome | None:
        stored = self.records.get(task_id)
        return None if stored is None else from_stored(stored, self._layout)

    def generation(self, task_id: str) -> int:
        """Which of a task's attempts owns the nested work that a resume may reuse."""
        return int(self._note(ids.generation_id(task_id), 0))

    def answers(self) -> Mapping[str, Any]:
        answers: Mapping[str, Any] = self._note(RESUME, {})
        return answers

    def _note(self, note_id: str, default: Any) -> Any:
        return self.records[note_id][0][1] if note_id in self.records else default


class Ledger:
    """Reads and writes one namespace. Without a journal it saves nothing."""

    def __init__(
        self, plan: Plan, journal: Journal | None, thread_id: Any, ns: str, outer: Ledger | None
    ) -> None:
        self.plan = plan
        self.journal = journal
        self.thread_id = thread_id
        self.ns = ns
        self.outer_layout: StateLayout = (outer or self).plan.layout
        # Set only while the run is in the step at which it was resumed.
        self.saved: SavedStep | None = None
        self.labels: dict[str, Any] = {} if outer is None else outer.labels
        self._address = address(thread_id, ns)
        self._parent_address = self._address
        self._held: Held | None = None
        self._holds_checkpoint = False
        self._submit: Callable[[Operation], None]
        if journal is not None and journal.durability == "exit":
            self._held = []
            (journal.held if outer is None or outer._held is None else outer._held).append(
                self._held
            )
            self._submit = self._held.append
        elif journal is not None:
            self._submit = journal.submit

    async def read(self, checkpoint_id: str | None = None) -> CheckpointTuple | None:
        if self.journal is None:
            return None
        config = address(self.thread_id, self.ns, checkpoint_id)
        found: CheckpointTuple | None = await self.journal.saver.aget_tuple(config)
        return found

    def restore(self, found: CheckpointTuple) -> Position:
        position = from_checkpoint(found, self.plan)
        self.saved = SavedStep(self.plan, found.pending_writes or ())
        self._address = address(self.thread_id, self.ns, position.id)
        self._parent_address = found.parent_config or address(self.thread_id, self.ns)
        return position

    def save_checkpoint(self, position: Position) -> None:
        self.saved = None
        if self.journal is None:
            return
        # Under "exit" a held checkpoint is superseded unsaved, with all the work beneath it.
        if not self._holds_checkpoint:
            self._parent_address = self._address
        if self._held is not None:
            self._held.clear()
            self._holds_checkpoint = True
        self._address = address(self.thread_id, self.ns, position.id)
        self.amend_checkpoint(position)

    def amend_checkpoint(self, position: Position) -> None:
        """Save the current checkpoint. Its id, and so its tasks' saved work, stay as they are."""
        if self.journal is not None:
            metadata = {**self.labels, "source": position.source, "step": position.step}
            checkpoint = to_checkpoint(position, self.plan)
            self._submit((self.journal.put, (self._parent_address, checkpoint, metadata, {})))

    def save_outcome(self, task_id: str, outcome: Outcome) -> None:
        if self.journal is not None and outcome.kind not in (DRAINED, REJECTED):
            self._save_writes(task_id, to_stored(outcome, self.plan.layout, self.outer_layout))

    def save_generation(self, task_id: str, generation: int) -> None:
        self._save_writes(ids.generation_id(task_id), [(GENERATION, generation)])

    def save_answers(self, answers: dict[str, Any]) -> None:
        self._save_writes(RESUME, [(RESUME, dict(answers))])

    def save_breakpoint(self) -> None:
        self._save_writes(BREAKPOINT, [(BREAKPOINT, None)])

    def holds_next_step(self) -> bool:
        """Must the checkpoint be acknowledged before the next step starts?"""
        return self.journal is not None and self.journal.durability == "sync"

    async def settle(self) -> None:
        if self.journal is not None:
            await self.journal.settle()

    def _save_writes(self, task_id: str, writes: list[Write]) -> None:
        if self.journal is not None:
            self._submit((self.journal.put_writes, (self._address, writes, task_id)))
