"""How a run begins: with a new turn, a resume, a Command, or inside a parent's attempt."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from . import ids, position
from .commands import Command, Interrupt, Send
from .constants import START
from .errors import EmptyInputError, InvalidUpdateError, RunHalted
from .ledger import SavedStep
from .position import Agenda, Position, Task
from .returns import read_return
from .run import GraphRun
from .session import configured


async def open_root(run: GraphRun, given: Any) -> None:
    found = await load(run)
    if isinstance(given, Command):
        apply_command(run, found, given)
    elif given is not None:
        begin_turn(run, found, given, ids.new_salt())
        return
    elif found is None:
        raise nothing_to_resume(run)
    else:
        resume(run, found)
    run.emitter.values(run.position.values)


async def open_subgraph(run: GraphRun, given: Any, may_be_saved: bool) -> None:
    """A subgraph that has a checkpoint continues from it, whatever input the replay passes."""
    try:
        found = await run.ledger.read() if may_be_saved else None
        if found is not None:
            run.position = run.ledger.restore(found)
    except Exception as error:
        run.session.halt(error)
        raise RunHalted from None
    if found is not None:
        run.emitter.values(run.position.values)
    else:
        begin_turn(run, None, given, ids.digest(run.ledger.ns)[:16])


async def load(run: GraphRun) -> Position | None:
    """The thread's latest position, or the earlier one that the config names."""
    latest = await run.ledger.read()
    wanted = configured(run.options.config, "checkpoint_id")
    if wanted is None or (latest is not None and latest.checkpoint["id"] == wanted):
        return None if latest is None else run.ledger.restore(latest)
    earlier = await run.ledger.read(wanted)
    if latest is None or earlier is None:
        raise ValueError(
            f"The thread has no checkpoint {wanted!r}. Take an id from get_state_history()."
        )
    # A branch off the past must sort after everything that the thread has so far.
    sequence = position.from_checkpoint(latest, run.plan).sequence
    past = run.ledger.restore(earlier)._replace(sequence=sequence)
    run.ledger.saved = None
    return past


def begin_turn(run: GraphRun, last: Position | None, given: Any, salt: str) -> None:
    """Keep the state, and drop whatever the last turn left unfinished."""
    layout = run.plan.layout
    last = position.origin(run.plan, salt) if last is None else last._replace(salt=salt)
    accepted = dict(layout.with_message_ids(list(layout.accept_input(given).items())))
    layout.validate(last.values, list(accepted.items()), "the input")
    agenda = Agenda(sends=[Send(START, accepted)], joins=last.agenda.joins)
    run.move_to(position.successor(last, "input", last.values, agenda))


def resume(run: GraphRun, found: Position) -> None:
    saved = run.ledger.saved
    if saved is None:
        run.move_to(position.successor(found, "fork", found.values, found.agenda, found.ran))
    else:
        run.position = found
        run.session.answers = dict(saved.answers())


def apply_command(run: GraphRun, found: Position | None, command: Command[Any]) -> None:
    edits = command.update is not None or bool(command.goto)
    if command.graph is not None:
        raise InvalidUpdateError("An input Command has no parent graph. Leave `graph` out.")
    if command.resume is None and not edits:
        raise EmptyInputError(
            "The Command is empty. To answer with None, use Command(resume={interrupt_id: None})."
        )
    if found is not None:
        resume(run, found)
    elif command.resume is not None:
        raise nothing_to_resume(run)
    else:
        run.position = position.origin(run.plan, ids.new_salt())._replace(step=-1)
    tasks = position.tasks_at(run.position, run.plan)
    answers: dict[str, Any] = {}
    if command.resume is not None and run.ledger.saved is not None and tasks:
        waiting = open_questions(run.ledger.saved, tasks)
        answers = new_answers(command.resume, waiting, run.session.answers)
    if edits:
        edit_in_place(run, command)
    if answers:
        run.session.answers.update(answers)
        run.ledger.save_answers(run.session.answers)


def edit_in_place(run: GraphRun, command: Command[Any]) -> None:
    """Apply an update and a goto without disturbing the step that is under way, if one is."""
    current, layout = run.position, run.plan.layout
    edit = read_return(command, "the input", run.plan)
    layout.validate(current.values, edit.writes, "the input")
    values = layout.fold(current.values, edit.writes)
    old = current.agenda
    agenda = position.schedule([*old.nodes, *old.sends, *edit.routes], *old[2:], run.plan)
    if old.nodes or old.sends:
        run.position = current._replace(values=values, agenda=agenda)
        run.ledger.amend_checkpoint(run.position)
    else:
        run.move_to(position.successor(current, "loop", values, agenda))


def questions_of(saved: SavedStep, task: Task) -> list[Interrupt]:
    """What the task, or its handler, has asked and not been told."""
    outcome = saved.outcome(ids.handler_id(task.id)) or saved.outcome(task.id)
    if outcome is None or not outcome.interrupts:
        return []
    answered = saved.answers()
    return [asked for asked in outcome.interrupts if asked.id not in answered]


def open_questions(saved: SavedStep, tasks: Sequence[Task]) -> list[Interrupt]:
    return [asked for task in tasks for asked in questions_of(saved, task)]


def is_answer_map(given: Any) -> bool:
    return isinstance(given, dict) and bool(given) and all(map(ids.looks_like_digest, given))


def new_answers(given: Any, waiting: Sequence[Interrupt], known: dict[str, Any]) -> dict[str, Any]:
    """Match a `resume=` value to interrupt ids. The first answer to an id stands."""
    if is_answer_map(given):
        return {key: answer for key, answer in given.items() if key not in known}
    if len(waiting) > 1:
        raise RuntimeError(
            f"There are multiple pending interrupts ({len(waiting)}), so one bare answer is "
            "ambiguous. Use Command(resume={interrupt_id: answer})."
        )
    return {asked.id: given for asked in waiting}


def nothing_to_resume(run: GraphRun) -> EmptyInputError:
    if run.ledger.journal is None:
        return EmptyInputError(
            "There is no input, and no checkpointer to resume from. Pass an input, or compile "
            "the graph with a checkpointer."
        )
    return EmptyInputError(
        f"The thread {run.session.thread_id!r} has no checkpoint to resume from. Pass an input."
    )
