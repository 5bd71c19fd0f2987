"""Calls the graph as a careful operator would: answer, end the fault, and resume to the end."""

import asyncio
import re
import time
from collections.abc import Mapping
from typing import Any

from ...redaction import SECRETS
from .. import turns
from ..app.places import UsersCode
from ..arguments.made_up import MadeUp
from ..interrupts import Answering
from ..log import Call, CallEnd, Log
from ..settings import Settings
from ..values import plain
from . import errors
from .injector import Injector
from .sessions import has_lost_its_session

PAUSE_SECONDS = 7
"""Between calls. Long enough to change a key that is made from whole seconds."""
_FRUITLESS_RESUMES = 3
_MAX_PAUSES = 40
_ENGINES = re.compile("^__|:")
"""The channels that are no keys of the state."""
UNANSWERED = "nobody answers"


def end_call(log: Log, how: CallEnd, detail: str = "", **causes: bool) -> None:
    log.calls.append(Call(log.count("event"), how, time.monotonic(), detail, **causes))
    log.over = log.over or how in ("finished", "stuck")


class Client:
    """Lives as long as one process does."""

    def __init__(self, log: Log, settings: Settings, lib: Any, code: UsersCode) -> None:
        self._log = log
        self._settings = settings
        self._lib = lib
        self._code = code
        self._run: asyncio.Future[Any] | None = None
        self._control = lib.RunControl()
        self._answering = Answering(log, settings)
        self._made_up: MadeUp = settings.made_up or MadeUp()

    def drain(self) -> None:
        self._control.request_drain()

    def abort(self) -> None:
        assert self._run
        self._run.cancel()

    async def drive(self, graph: Any, injector: Injector) -> None:
        """Returns when the trial is over, or when the process has drained or must start again."""
        log, settings, made_up, answer = self._log, self._settings, self._made_up, None
        made_up.learn(graph, settings)
        log.notes.update(() if log.trial.faults else made_up.notes(log, settings))
        while True:
            config = made_up.config_for(log, settings)
            if not log.calls:
                self._begin_turn(graph, config)
            # Before the turn's first checkpoint there is nothing to resume.
            is_saved = _id_of(graph.checkpointer.get_tuple(config)) != log.began_at
            given = answer if is_saved else self._input(graph)
            how, detail, outcome = await self._call(graph, given, config, injector)
            answer = outcome if how == "paused" else None
            end_call(log, how, detail, **self._causes(outcome) if how == "raised" else {})
            log.over = log.over or _gives_up(log, injector)
            # Whatever the call left running goes on meanwhile, as it would in a server.
            await asyncio.sleep(PAUSE_SECONDS)
            log.seconds -= PAUSE_SECONDS
            # A ledger is read between processes, so with one each turn has its own.
            if self._control.drain_requested or has_lost_its_session(log):
                return
            if log.over and (log.ledger is not None or not turns.go_on(log, settings)):
                return

    def _begin_turn(self, graph: Any, config: Any) -> None:
        log, saver = self._log, graph.checkpointer
        saved = saver.get_tuple(config)
        log.began_at, self._answering = _id_of(saved), Answering(log, self._settings)
        values = saved.checkpoint["channel_values"] if saved else {}
        log.began_with = {key: plain(it) for key, it in values.items() if not _ENGINES.search(key)}
        if keys := log.forgotten.get(log.point.turn):  # As if nothing had ever written them.
            kept = {key: it for key, it in values.items() if key not in keys}
            # LangGraph brings back a reducer's value that is missing, so that gets its first one.
            channels = ((key, getattr(graph, "channels", {}).get(key)) for key in keys)
            kept |= {key: it.get() for key, it in channels if it and it.is_available()}
            checkpoint = {**saved.checkpoint, "channel_values": kept}
            versions = checkpoint.get("channel_versions", {})
            saver.put(saved.parent_config, checkpoint, saved.metadata, versions)

    def _input(self, graph: Any) -> Any:
        log, settings = self._log, self._settings
        first = self._made_up.input_for(log, settings.input)
        value = turns.input_of(log.point.turn, (first, *settings.later_inputs))
        log.input = plain(value)
        return self._made_up.in_own_classes(value, log, graph)

    def _causes(self, error: Exception) -> dict[str, bool]:
        is_meant = any(errors.is_deliberate(it, self._code) for it in errors.reasons_of(error))
        return {"is_deliberate": is_meant, "is_out_of_answers": errors.is_out_of_answers(error)}

    async def _call(
        self, graph: Any, given: Any, config: Any, injector: Injector
    ) -> tuple[CallEnd, str, Any]:
        """The last part is the answer to a pause, or the error."""
        settings = self._settings
        options = {"control": self._control, "durability": settings.durability}
        context = self._made_up.context_for(self._log, settings)
        self._run = run = asyncio.ensure_future(
            graph.ainvoke(given, config, context=context, **options)
        )
        await asyncio.wait([run])
        if run.cancelled():
            return "aborted", "", None
        try:
            result = run.result()
            snapshot = await graph.aget_state(config)
        except self._lib.GraphDrained:
            return "drained", "", None
        except Exception as error:
            return "raised", SECRETS.error(error), error
        self._log.state = plain(snapshot.values)
        asked = result.get("__interrupt__") if isinstance(result, Mapping) else None
        asked = asked or snapshot.interrupts
        if (asked or snapshot.next) and injector.leaves_unanswered(self._log.count("pause")):
            return "paused", UNANSWERED, None
        if asked:
            detail, answers = self._answering.answer(asked, snapshot.metadata["step"])
            return "paused", detail, self._lib.Command(resume=answers)
        self._answering.nothing_asked()
        return ("paused", "at a breakpoint", None) if snapshot.next else ("finished", "", None)


def _gives_up(log: Log, injector: Injector) -> bool:
    """After a call that did not finish the turn."""
    last = log.calls[-1]
    is_left = any(log.point.faults[index].new_message for index in log.fired)
    if is_left and (last.how in ("raised", "aborted") or last.detail == UNANSWERED):
        return True
    if last.how == "raised" and not injector.lift_fault():
        return log.count("failure") > (_FRUITLESS_RESUMES if log.point.faults else 0)
    return last.how == "paused" and log.counts["pause",] > _MAX_PAUSES + (log.allowance or 0)


def _id_of(saved: Any) -> str | None:
    return str(saved.checkpoint["id"]) if saved else None
