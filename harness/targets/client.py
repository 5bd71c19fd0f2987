"""The client: makes a scenario's calls, restarts the engine after a crash, and resumes."""

import asyncio
import time
import uuid
from collections.abc import Callable
from typing import Any

from ..faults.crashes import Crash, Fence
from ..model import history as h
from ..model.calls import ACTIONS, Call, Cut
from ..model.scenario import HEALING_CALLS, Scenario
from ..sim import Stuck
from ..sim.inline import needs_real_threads
from .api import EngineApi
from .checkpointer import RecordingCheckpointer
from .errors import view_of
from .policies import given, seconds
from .recorder import Recorder
from .replies import Reply, interrupt_ids
from .session import ClientSession, Request
from .steps import Interpreter, as_function
from .target import OutOfTime, Unsupported
from .values import as_json, state_values
from .wiring import RecompileFailed, build

_IDLE_RESUMES = 3
_GRACE_SECONDS = 300
"""How long to keep watching after a call, for attempts and writes that come too late."""


class Client:
    def __init__(
        self,
        api: EngineApi,
        scenario: Scenario,
        recorder: Recorder,
        checkpointer: RecordingCheckpointer | None,
    ) -> None:
        self.api = api
        self.scenario = scenario
        self.recorder = recorder
        self.checkpointer = checkpointer
        self.cache = api.lib.InMemoryCache() if scenario.options.cache else None
        self.session = ClientSession(api, recorder)
        self.drains = scenario.drains()
        self.graph: Any = None
        self.control: Any = None
        self.threads = 0
        self.ended: h.CallEnded | None = None
        self.snapshot: h.Snapshot | None = None

    def play(self) -> None:
        if not self._boot():
            return
        for index, call in enumerate(self.scenario.calls):
            if self._make(call, index).how == "stuck":
                return
        if self.scenario.heal:
            self._resume_to_the_end()

    def _boot(self) -> bool:
        """Start a new process: nothing but the checkpoints and the cache is carried over."""
        self.recorder.fence, self.control = Fence(), None
        saver = self.checkpointer and self.checkpointer.connect()
        try:
            self.graph = build(
                self.scenario, Interpreter(self.api, self.recorder), saver, self.cache
            )
        except RecompileFailed as error:
            self.recorder.write(h.Rejected, error=view_of(error.__cause__), stage="recompile")
        except Exception as error:
            self.recorder.write(h.Rejected, error=self.recorder.view(error))
        return self.graph is not None

    def _resume_to_the_end(self) -> None:
        idle_calls = 0
        for _ in range(HEALING_CALLS):
            if self._nothing_to_resume():
                return
            faults, tasks = self.recorder.faults_spent, self.recorder.tasks_seen()
            asked, before = dict(self.session.pending), self.ended and self.ended.error
            ended = self._make(Call(action="resume"), None)
            if self.recorder.faults_spent > faults:
                idle_calls = 0
            elif ended.error and before and ended.error.type == before.type:
                return
            elif self.recorder.tasks_seen() > tasks or self.session.pending != asked:
                idle_calls = 0
            elif (idle_calls := idle_calls + 1) == _IDLE_RESUMES:
                return

    def _nothing_to_resume(self) -> bool:
        ended, snapshot = self.ended, self.snapshot
        assert ended and snapshot, "a resume follows a call, and needs a checkpointer"
        if ended.how == "stuck" or (ended.error and ended.error.type == "GraphRecursionError"):
            return True
        return ended.how == "returned" and not ended.questions and not snapshot.next

    def _make(self, call: Call, scripted: int | None) -> h.CallEnded:
        recorder = self.recorder
        # Checkpoint ids may sort by time, so the clock must move on between calls.
        time.sleep((call.wait_ms + bool(self.threads)) / 1000)
        if call.new_thread or self.checkpointer is None or not self.threads:
            self.threads += 1
            recorder.thread, self.snapshot = f"thread{self.threads}", None
        request = self.session.request(call)
        arguments = self._arguments(call)
        config = arguments["config"]
        recorder.write(
            h.CallBegan,
            action=request.action,
            scripted=scripted,
            thread=recorder.thread,
            writes=as_json(request.writes),
            answers=request.answers,
            by_id=request.by_id,
            run_id=str(config["run_id"]) if "run_id" in config else None,
            context=arguments["keyword"].get("context", {}).get("secret"),
        )
        self.ended = None
        self._run(call, request, arguments)
        if recorder.fence.closed:
            self._boot()
        if self.checkpointer:
            self._read_state(config, request)
        assert self.ended
        return self.ended

    def _arguments(self, call: Call) -> h.Values:
        """By place. The config has `configurable` within it."""
        scenario = self.scenario
        if self.drains and not (call.same_control and self.control):
            self.control = self.api.lib.RunControl()
        named = self.checkpointer or scenario.options.idle_thread_id
        configurable = given(thread_id=self.recorder.thread if named else None)
        places = {
            "configurable": configurable,
            "config": {"configurable": configurable},
            "keyword": given(control=self.control),
            "attribute": {},
        }
        for record in (scenario.options, call):
            for place, option, value, is_ms in scenario.arguments(record):
                if option.made == "run-id":
                    value = uuid.UUID(int=len(self.recorder.events) + 1)
                elif option.made == "context":
                    value = {"secret": f"context#{self.recorder.next_number()}"}
                places[place][option.python] = seconds(value) if is_ms else value
        return places

    def _run(self, call: Call, request: Request, arguments: h.Values) -> None:
        recorder, action = self.recorder, ACTIONS[request.action]
        reply, config = Reply(recorder, self.scenario.options), arguments["config"]

        async def send() -> None:
            recorder.reached("start")
            recorder.stop_if_dead()
            for name, value in arguments["attribute"].items():
                setattr(self.graph, name, value)
            if action.python:
                await reply.call(self.graph, action, config, request.input, call.goto)
            else:
                await reply.run(self.graph, request.input, config, arguments["keyword"])

        recorder.listening = True
        try:
            if self.scenario.options.sync_calls:
                recorder.sim.call(lambda: self._run_sync(call.cut, send, reply))
            else:
                recorder.sim.run(self._run_async(call.cut, send, reply))
        except Stuck as stuck:
            _unless_our_doing(stuck, self.scenario.options.sync_calls)
            self._end(reply, "stuck", reason=f"{stuck.kind}: {stuck}")
        finally:
            recorder.listening = False

    def _run_sync(self, fault: Cut | None, send: Callable[..., Any], reply: Reply) -> None:
        self.recorder.arm(fault, lambda fault: self._inject(fault, None))
        try:
            as_function(send, sync=True)()
        except (Exception, Crash, asyncio.CancelledError) as error:
            self._end_with(reply, error)
        else:
            self._end_with(reply, None)

    async def _run_async(self, fault: Cut | None, send: Callable[..., Any], reply: Reply) -> None:
        # An injected error that nobody awaited is in the history, and would be noise on stderr.
        asyncio.get_running_loop().set_exception_handler(lambda loop, context: None)
        task = asyncio.ensure_future(send())
        self.recorder.arm(fault, lambda fault: self._inject(fault, task))
        try:
            await self.recorder.fence.run(task)
        except (Exception, Crash, asyncio.CancelledError) as error:
            if self.recorder.sim.given_up:
                raise
            self._end_with(reply, error)
        else:
            self._end_with(reply, None)
        if not self.recorder.fence.closed:
            await _watch_leftovers()
        self.recorder.listening = False

    def _inject(self, fault: Cut, task: asyncio.Future[None] | None) -> None:
        if fault.kind == "crash":
            self.recorder.fence.close()
        elif fault.kind == "drain":
            self.control.request_drain(**given(reason=fault.reason))
        elif fault.kind == "abort" and task:
            task.cancel()
        elif self.checkpointer:
            self.checkpointer.fault = fault.kind

    def _end_with(self, reply: Reply, error: BaseException | None) -> None:
        struck = self.recorder.struck
        if self.recorder.fence.closed:
            self._end(reply, "crashed")
        elif error is None:
            asked = tuple(sorted(reply.interrupts))
            self._end(reply, "returned", values=reply.values, questions=asked)
        elif isinstance(error, asyncio.CancelledError) and struck and struck.kind == "abort":
            self._end(reply, "aborted")
        elif isinstance(error, self.api.lib.GraphDrained):
            self._end(reply, "drained", reason=error.reason)
        else:
            self._end(reply, "raised", error=self.recorder.view(error))

    def _end(self, reply: Reply, how: h.CallEnding, **fields: Any) -> None:
        if self.ended:
            return
        self.recorder.disarm()
        if self.checkpointer:
            self.checkpointer.fault = None
        if not reply.only_reads:
            self.session.pending = reply.interrupts if how == "returned" else {}
        flag = self.drains and self.control.drain_requested
        self.ended = self.recorder.write(h.CallEnded, how=how, drain_requested=flag, **fields)

    def _read_state(self, config: h.Values, request: Request) -> None:
        before = self.snapshot
        thread = {"configurable": {"thread_id": config["configurable"]["thread_id"]}}
        try:
            state = self.recorder.sim.call(lambda: self.graph.get_state(thread))
            fields = {
                "values": state_values(state.values),
                "next": tuple(state.next),
                "questions": tuple(sorted(interrupt_ids(getattr(state, "interrupts", ())))),
                "step": state.metadata["step"] if state.created_at else None,
            }
        except (Exception, Stuck) as error:
            if isinstance(error, Stuck):
                _unless_our_doing(error, sync_calls=False)
            fields = {"error": self.recorder.view(error)}
        self.snapshot = after = self.recorder.write(h.Snapshot, **fields)
        unmoved = after.error is None and after.step == (before.step if before else None)
        self.session.input_lost = request.action == "start" and unmoved


def _unless_our_doing(stuck: Stuck, sync_calls: bool) -> None:
    """Raises if the machine's speed, or running one job at a time, may be why it is stuck."""
    if stuck.kind == "blocked":
        raise OutOfTime(str(stuck)) from stuck
    if needs_real_threads(stuck, is_sync=sync_calls):
        raise Unsupported("it needs threads that really run side by side") from stuck


async def _watch_leftovers() -> None:
    loop = asyncio.get_running_loop()
    deadline = loop.time() + _GRACE_SECONDS
    while (others := asyncio.all_tasks() - {asyncio.current_task()}) and loop.time() < deadline:
        await asyncio.wait(others, timeout=deadline - loop.time())
