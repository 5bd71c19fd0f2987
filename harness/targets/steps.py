"""Carry out a script's steps inside an engine, and record how the function ends."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import ContextVar
from typing import Any

from ..faults.calls import hang, latency
from ..model import graph as g
from ..model import history as h
from .api import EngineApi
from .errors import make_error
from .frames import Caller, Frame, claims_of, interrupt_label
from .policies import given, retry_policy, timeout_policy
from .recorder import Recorder
from .results import Outcome, tool_outcome
from .values import as_json

CALLER: ContextVar[Caller] = ContextVar("caller")
"""How a subgraph's functions learn which invocation called them."""

_SYNC_HANG_MS = 3_600_000
_ENDINGS = {"GraphInterrupt": "paused", "GraphDrained": "drained", "ParentCommand": "to-parent"}


def as_function(play: Callable[..., Coroutine[Any, Any, Any]], sync: bool) -> Callable[..., Any]:
    """A sync function never suspends, so one interpreter serves both kinds."""
    if not sync:
        return play

    def run(*arguments: Any, **keywords: Any) -> Any:
        try:
            play(*arguments, **keywords).send(None)
        except StopIteration as done:
            return done.value
        raise RuntimeError("a sync function tried to suspend")

    return run


class Interpreter:
    def __init__(self, api: EngineApi, recorder: Recorder) -> None:
        self.api = api
        self.recorder = recorder
        self.subgraphs: dict[tuple[int, bool], Any] = {}
        """Compiled graphs, by the identity of their Nest step and whether their caller is sync."""

    async def run(
        self, frame: Frame, finish: Callable[[], Outcome], linger_ms: int | None = None, **more: Any
    ) -> Any:
        """`more` is further fields of the Began event."""
        caller = frame.caller
        self.recorder.record(
            h.Began,
            id=frame.id,
            role=frame.role,
            label=frame.label,
            node=frame.node,
            scope=frame.scope,
            step=frame.step,
            key=frame.key,
            claims=claims_of(frame.runtime),
            **({"parent": caller.frame.id, "slot": caller.slot} if caller else {}),
            **more,
        )
        self.recorder.reached("start", frame.label)
        injected: list[g.Fail] = []
        try:
            await self._steps(frame, injected, linger_ms)
            value, fields = finish()
        except BaseException as error:
            self._end(frame, **self._describe(error, injected[0] if injected else None))
            raise
        self._end(frame, **fields)
        return value

    async def _steps(self, frame: Frame, injected: list[g.Fail], linger_ms: int | None) -> None:
        try:
            if frame.delay_ms and not frame.sync:
                await self._wait(frame, frame.delay_ms)
            for slot, step in enumerate(frame.steps):
                self.recorder.stop_if_dead()
                if isinstance(step, g.Passing) and not self.recorder.acts(step, frame.label, slot):
                    continue
                if isinstance(step, g.Fail):
                    injected.append(step)
                    raise make_error(step.error, frame.id)
                await self._step(frame, slot, step)
        except asyncio.CancelledError:
            if injected:
                raise
            self.recorder.record(h.Cancelled, id=frame.id)
            if linger_ms is None or not self.recorder.listening:
                raise
            self.recorder.stop_if_dead()
            await self._wait(frame, linger_ms)
            await self._signal(frame, "stream")

    def _end(self, frame: Frame, **fields: Any) -> None:
        control = getattr(frame.runtime, "control", None)
        reason = control.drain_reason if control else None
        self.recorder.record(h.Ended, id=frame.id, drain_reason=reason, **fields)
        self.recorder.reached("end", frame.label)
        self.recorder.stop_if_dead()

    def _describe(self, error: BaseException, fail: g.Fail | None = None) -> h.Values:
        if fail:
            view, lasting = self.recorder.view(error), fail.times is None
            return {"how": "raised", "error": view, "fault": fail.error, "lasting": lasting}
        if not isinstance(error, Exception):  # A cancellation, or an engine's own way to halt.
            return {"how": "cancelled"}
        for name, how in _ENDINGS.items():
            if isinstance(error, getattr(self.api.lib, name)):
                return {"how": how}
        return {"how": "raised", "error": self.recorder.view(error)}

    async def _step(self, frame: Frame, slot: int, step: g.Step) -> None:
        match step:
            case g.Sleep():
                await self._wait(frame, step.ms)
            case g.Block():
                self._block(frame, step.ms)
            case g.Hang():
                await (self._wait(frame, _SYNC_HANG_MS) if frame.sync else hang())
            case g.Signal():
                await self._signal(frame, step.kind)
            case g.Drain():
                self.recorder.record(h.Struck, kind="drain", reason=step.reason, id=frame.id)
                frame.runtime.control.request_drain(**given(reason=step.reason))
            case g.Ask():
                self._ask(frame, slot, step)
            case g.Spawn():
                await self._spawn(Caller(frame, slot), step)
            case g.Nest():
                await self._nest(Caller(frame, slot), step)
            case g.UseTools():
                await self._use_tools(Caller(frame, slot), step)

    async def _wait(self, frame: Frame, ms: int) -> None:
        if frame.sync:
            self._block(frame, ms)
        else:
            await latency(ms / 1000)

    def _block(self, frame: Frame, ms: int) -> None:
        self.recorder.record(h.Blocked, id=frame.id, ms=ms)
        time.sleep(ms / 1000)

    async def _signal(self, frame: Frame, kind: g.SignalKind) -> None:
        value = f"{kind}{len(self.recorder.events)}={frame.token}"
        self.recorder.record(h.Signalled, id=frame.id, kind=kind, value=value)
        match kind:
            case "heartbeat":
                frame.runtime.heartbeat()
            case "stream":
                frame.runtime.stream_writer(value)
            case "write":
                self.api.write_state(frame.runtime, {"draft": [value]})
            case "callback":
                self.api.report_event(frame.runtime, value)
            case "task":
                await self._schedule_a_task(frame)

    async def _schedule_a_task(self, frame: Frame) -> None:
        async def nothing() -> None:
            return None

        future = self.api.lib.task(as_function(nothing, frame.sync), name="nothing")()
        await _result(future, frame.sync)

    def _ask(self, frame: Frame, slot: int, step: g.Ask) -> None:
        question = f"{interrupt_label(frame.label, frame.steps, slot)}@{frame.step_path}"
        try:
            answer = self.api.lib.interrupt({"question": question, "text": step.text})
        except self.api.lib.GraphInterrupt:
            self.recorder.record(h.Asked, id=frame.id, question=question)
            raise
        answer = as_json(answer)
        self.recorder.record(h.Asked, id=frame.id, question=question, answered=True, answer=answer)

    async def _receive(self, caller: Caller, index: int, child: Awaitable[Any]) -> None:
        where = {"id": caller.frame.id, "slot": caller.slot, "index": index}
        try:
            value = await child
        except BaseException as error:
            self.recorder.record(h.Received, **where, **self._describe(error))
            raise
        self.recorder.record(h.Received, **where, value=as_json(value))

    async def _nest(self, caller: Caller, step: g.Nest) -> None:
        sync = caller.frame.sync
        graph, reset = self.subgraphs[id(step), sync], CALLER.set(caller)
        try:
            await self._receive(caller, 0, _invoke(graph, {"log": []}, sync))
        finally:
            CALLER.reset(reset)

    async def _spawn(self, caller: Caller, step: g.Spawn) -> None:
        futures = [self._start_task(caller, index, task) for index, task in enumerate(step.tasks)]
        for index, future in enumerate(futures):
            try:
                await self._receive(caller, index, _result(future, caller.frame.sync))
            except Exception as error:
                if not step.catch or isinstance(error, self.api.lib.GraphBubbleUp):
                    raise

    def _start_task(self, caller: Caller, index: int, task: g.Task) -> Any:
        async def play() -> Any:
            frame = self._child(caller, "task", index, task.steps)
            value = None if task.returns_none else frame.token
            return await self.run(frame, lambda: (value, {"writes": {"value": value}}), index=index)

        options = given(
            name=caller.labels[index].rpartition(":")[2],
            retry_policy=retry_policy(self.api, self.recorder, task.retry),
            timeout=timeout_policy(self.api, task.timeout),
        )
        return self.api.lib.task(as_function(play, caller.frame.sync), **options)()

    async def _use_tools(self, caller: Caller, step: g.UseTools) -> None:
        tools = [self._tool(caller, index, tool) for index, tool in enumerate(step.tools)]
        calls = [{"name": t.__name__, "args": {}, "id": f"call{n}"} for n, t in enumerate(tools)]
        state = {"messages": [self.api.model_message(calls)]}
        node = self.api.lib.ToolNode(tools)
        await self._receive(caller, 0, _invoke(node, state, caller.frame.sync))

    def _tool(self, caller: Caller, index: int, tool: g.Tool) -> Callable[..., Any]:
        async def play() -> Any:
            frame = self._child(caller, "tool", index, tool.steps)
            outcome = tool_outcome(self.api, frame.token, f"call{index}", tool)
            return await self.run(frame, lambda: outcome, index=index)

        run = as_function(play, caller.frame.sync)
        function = (lambda: run()) if caller.frame.sync else run
        function.__name__, function.__doc__ = f"tool{index}", "Play a script."
        return function

    def _child(self, caller: Caller, role: h.Role, index: int, steps: tuple[g.Step, ...]) -> Frame:
        self.recorder.stop_if_dead()
        return Frame(
            id=self.recorder.next_number(),
            role=role,
            label=caller.labels[index],
            node=caller.frame.node,
            scope=caller.scope,
            step=caller.frame.step,
            steps=steps,
            sync=caller.frame.sync,
            runtime=self.api.lib.get_runtime(),
            caller=caller,
        )


async def _invoke(runnable: Any, state: h.Values, sync: bool) -> Any:
    return runnable.invoke(state) if sync else await runnable.ainvoke(state)


async def _result(future: Any, sync: bool) -> Any:
    return future.result() if sync else await future
