"""Plays trials in several processes, where they share nothing that a trial changes."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import closing
from dataclasses import replace

from ..isolation.parallel import map_in_order
from ..redaction import SECRETS
from ..redaction.known import Entry
from .errors import Untestable
from .fault_free import own_threads
from .faults import Point
from .large import shared
from .log import Log
from .session import Session
from .wire.documents import names_a_document

_MAX_DEFAULT_JOBS = 8
_OUTSIDE = ("allow_hosts", "allow_writes", "allow_programs", "process", "checkpointer")


def played_in_order(session: Session, points: Iterator[Point], jobs: int | None) -> Iterator[Point]:
    """Each has been judged by the time that it comes. With no `jobs`, as many as is surely safe."""
    jobs = _jobs_for(session, jobs)
    if jobs == 1:
        yield from (session.run(point).log.point for point in points)
        return
    scratch, told = session.guard.scratch, SECRETS.entries()

    def play(point: Point, _: object) -> tuple[Log, set[Entry]]:
        scratch.move_into(folder)
        log = session.play(point)
        told.update(learned := SECRETS.entries() - told)
        return log, learned

    try:
        with (
            scratch.for_forks() as folder,
            closing(map_in_order(play, points, lambda steps: False, jobs)) as results,
        ):
            for log, learned in results:
                SECRETS.update(learned)
                session.take(_sharing_bodies(log))
                yield log.point
    except BrokenExecutor as error:
        raise Untestable(f"{error}. Pass --jobs 1.") from None


def _jobs_for(session: Session, asked: int | None) -> int:
    settings = session.settings
    urls = [hook for hook in (settings.reset, settings.ledger) if "://" in str(hook)]
    if urls or session.guard.scratch.lasting or any(getattr(settings, name) for name in _OUTSIDE):
        if (asked or 1) > 1:
            note = "Trials ran one at a time, since they share a service, a file or a program."
            session.fault_free[0].notes.add(note)
        return 1
    if asked:
        return asked
    # The user's functions may keep files, or read what the nodes left in memory.
    is_data = not settings.stubs or names_a_document(str(settings.stubs))
    has_functions = settings.reset or settings.ledger or settings.invariants or not is_data
    # A fork has none of its parent's threads, and macOS's libraries do not survive one.
    if has_functions or not session.app.reimports or own_threads() or sys.platform != "linux":
        return 1
    return min(len(os.sched_getaffinity(0)), _MAX_DEFAULT_JOBS)


def _sharing_bodies(log: Log) -> Log:
    for sent in (sent for turn in log.turns for sent in turn.exchanges):
        sent.request = replace(sent.request, body=shared(sent.request.body))
        sent.answer = sent.answer and replace(sent.answer, body=shared(sent.answer.body))
    return log
