"""Calls the graph as a careful operator would: answer, end the fault, and resume to the end."""

import asyncio
import time
from collections.abc import Mapping
from typing import Any

from ...redaction import SECRETS
from ..arguments.made_up import MadeUp
from ..interrupts import Answering
from ..log import Call, CallEnd, Log
from ..settings import Settings
from ..values import plain
from .injector import Injector
from .sessions import has_lost_its_session

PAUSE_SECONDS = 7
"""Between calls. Long enough to change a key that is made from whole seconds."""
_FRUITLESS_RESUMES = 3
_MAX_PAUSES = 40


def end_call(log: Log, how: CallEnd, detail: str = "") -> None:
    log.calls.append(Call(log.count("event"), how, time.monotonic(), detail))
    log.over = log.over or how in ("finished", "stuck")


class Client:
    """Lives as long as one process does."""

    def __init__(self, log: Log, settings: Settings, lib: Any) -> None:
        self._log = log
        self._settings = settings
        self._lib = lib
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
        log.notes.update(() if log.point.faults else made_up.notes(log, settings))
        while True:
            config = made_up.config_for(log, settings)
            # Before the first checkpoint there is nothing to resume.
            is_saved = graph.checkpointer.get_tuple(config) is not None
            given = answer if is_saved else made_up.first_input(log, settings, graph)
            how, detail, answer = await self._call(graph, given, config)
            end_call(log, how, detail)
            if how == "raised" and not injector.lift_fault():
                limit = _FRUITLESS_RESUMES if log.point.faults else 0
                log.over = log.count("failure") > limit
            if how == "paused" and log.count("pause") > _MAX_PAUSES + (log.allowance or 0):
                log.over = True
            # Whatever the call left running goes on meanwhile, as it would in a server.
            await asyncio.sleep(PAUSE_SECONDS)
            log.seconds -= PAUSE_SECONDS
            if log.over or self._control.drain_requested or has_lost_its_session(log):
                return

    async def _call(self, graph: Any, given: Any, config: Any) -> tuple[CallEnd, str, Any]:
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
            return "raised", SECRETS.error(error), None
        self._log.state = plain(snapshot.values)
        asked = result.get("__interrupt__") if isinstance(result, Mapping) else None
        if asked := asked or snapshot.interrupts:
            detail, answers = self._answering.answer(asked, snapshot.metadata["step"])
            return "paused", detail, self._lib.Command(resume=answers)
        self._answering.nothing_asked()
        return ("paused", "at a breakpoint", None) if snapshot.next else ("finished", "", None)
