"""One Python function for each node, handler, router, task and tool."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from ....model import graph as g
from ..layout import indented, names_in
from ..outline import Function, always_fails, check_countable, stagger_ms
from ..plan import Plan
from ..probes import StartTopic, failure_text
from . import spelling as py
from .spelling import INDENT, called, listed, literal, note

_INVALID = {
    "none": "None",
    "list": '["text"]',
    "empty-list": "[]",
    "string": '"text"',
    "empty-string": '""',
    "one": "1",
    "zero": "0",
    "true": "True",
    "false": "False",
    "message": 'AIMessage("")',
}
_FOREVER = "await asyncio.Event().wait()  # Forever."
_CLAIMS = {
    "attempt": "runtime.execution_info.node_attempt",
    "run_id": "bool(runtime.execution_info.run_id)",
    "thread_id": "bool(runtime.execution_info.thread_id)",
    "step": 'get_config()["metadata"]["langgraph_step"]',
    "task_id": "runtime.execution_info.task_id",
    "checkpoint_id": "runtime.execution_info.checkpoint_id",
    "checkpoint_ns": "runtime.execution_info.checkpoint_ns",
    "first_attempt_at": "runtime.execution_info.node_first_attempt_time",
    "context": '(runtime.context or {}).get("secret")',
}


@dataclass(frozen=True, slots=True)
class FunctionWriter:
    plan: Plan
    names: dict[str, str]
    function: Function

    def source(self) -> str:
        function, site = self.function, self.function.site
        check_countable(self.plan, function)
        body = [*self._steps(), *self._ending()]
        if self.plan.awaits(f"{site} ends"):
            last = called("reached", literal(f"{site} ends"))
            body = ["try:", *indented(body, INDENT), "finally:", INDENT + last]
        body = [*self._opening(), *body]
        parameters = [] if function.role in ("task", "tool") else ["state"]
        if isinstance(function.script, g.Handler) and not (
            function.script.ignores_error and function.node
        ):
            parameters.append("error: NodeError")
        if "runtime" in names_in("\n".join(body)):
            if parameters and not function.graph.entrypoint:
                parameters.append("runtime")
            else:
                body.insert(0, "runtime = get_runtime()")
        if function.role == "tool":
            body.insert(0, '"""A tool."""')
        head = f"{'def' if function.sync else 'async def'} {self.names[site]}"
        lines = [f"{called(head, *parameters)}:", *indented(body, INDENT)]
        if isinstance(function.script, g.Task) and _decorated(function.script, function.sync):
            lines.insert(0, "@" + self._as_task(function.script).removesuffix("()"))
        return "\n".join(lines)

    @property
    def _token(self) -> str:
        return "token" if self.plan.contrast.numbered else literal(self.function.site)

    @property
    def _state(self) -> str:
        return "state" if self.function.graph.state == "typed-dict" else "as_dict(state)"

    @property
    def _await(self) -> str:
        return "" if self.function.sync else "await "

    def _opening(self) -> Iterator[str]:
        site = self.function.site
        if self.plan.contrast.numbered:
            yield f"token = {literal(f'{site}#')} + str(count({literal(site)}))"
        for probe in self.plan.watches(*get_args(StartTopic), site=site):
            match probe.topic:
                case "runs":
                    yield note(probe)
                case "read":
                    yield note(probe, py.value_at(self._state, probe.detail))
                case "given" if probe.detail == "node":
                    yield note(probe, "error.node")
                case "given":
                    yield note(probe, py.facet("error.error", probe.detail))
                case "claim":
                    yield note(probe, _CLAIMS[probe.detail])
                case "kept":
                    yield note(probe, called("same_as_at_first", _CLAIMS[probe.detail]))
                case "wait":
                    yield "starts.append(time.monotonic())"
                    yield f"if len(starts) == {probe.nth}:"
                    yield INDENT + note(probe, f"starts[-1] - starts[-2] > {py.seconds(probe.ms)}")
                case "had":
                    yield note(probe, called("was_stored", literal(probe.detail)))
                case "start":
                    yield note(probe, f"time.monotonic() - now.began > {py.seconds(probe.ms)}")
        if self.plan.awaits(f"{site} starts"):
            yield called("reached", literal(f"{site} starts"))

    def _steps(self) -> list[str]:
        delay = stagger_ms(self.plan, self.function)
        lines = [self._sleep(delay)] if delay else []
        for slot, step in enumerate(self.function.script.steps):
            own = list(self._step(slot, step))
            if isinstance(step, g.Passing) and (step.skip or step.times):
                own = [f"if {self._passes(slot, step)}:", *indented(own, INDENT)]
            lines += own
            if always_fails(step):
                break
        linger = getattr(self.function.script, "linger_ms", None)
        if linger is None or not lines or self.function.sync:
            return lines
        late = [self._sleep(linger), *self._signal("stream")]
        catch = "except asyncio.CancelledError:"
        return ["try:", *indented(lines, INDENT), catch, *indented(late, INDENT)]

    def _passes(self, slot: int, step: g.Passing) -> str:
        function = self.function
        keys = [literal(f"{function.site}, step {slot + 1}")]
        if function.role == "handler" and function.node is None:
            keys.append("error.node")
        if function.gets_sends:
            keys.append(f'{self._state}.get("sent")')
        count = called("count", *keys)
        if step.times is None:
            return f"{count} > {step.skip}"
        return f"{step.skip} < " * bool(step.skip) + f"{count} <= {step.skip + step.times}"

    def _sleep(self, ms: int) -> str:
        return f"{'time' if self.function.sync else 'await asyncio'}.sleep({py.seconds(ms)})"

    def _step(self, slot: int, step: g.Step) -> Iterator[str]:
        function = self.function
        match step:
            case g.Sleep():
                yield self._sleep(step.ms)
            case g.Block():
                yield f"time.sleep({py.seconds(step.ms)})"
            case g.Hang():
                yield "time.sleep(PATIENCE)" if function.sync else _FOREVER
            case g.Fail():
                message = failure_text(function.site, step.error.message)
                yield f"raise {py.error_of(step.error, message)}"
            case g.Signal():
                yield from self._signal(step.kind)
            case g.Drain():
                reason = () if step.reason is None else (literal(step.reason),)
                yield called("runtime.control.request_drain", *reason)
            case g.Ask():
                question = literal(function.question(slot))
                ask = called("interrupt", question)
                watched = self.plan.watches("answers", site=function.site)
                yield note(watched[0], question, ask) if watched else ask
            case g.Spawn():
                yield from self._spawn(function.children(slot), step)
            case g.Nest():
                run = self._invoke(self.names[function.children(slot)[0]], '{"log": []}')
                yield self._got(run, f'({run}).get("log")')
            case g.UseTools():
                tools = listed(self.names[site] for site in function.children(slot))
                yield f"tools = {tools}"
                yield self._invoke("ToolNode(tools)", '{"messages": [calling(tools)]}')

    def _invoke(self, runnable: str, state: str) -> str:
        return f"{self._await}{runnable}.{'invoke' if self.function.sync else 'ainvoke'}({state})"

    def _got(self, run: str, value: str) -> str:
        watched = self.plan.watches("got", site=self.function.site)
        return note(watched[0], value) if watched else run

    def _signal(self, kind: g.SignalKind) -> Iterator[str]:
        value = py.prefixed(f"{kind}=", self._token)
        match kind:
            case "heartbeat":
                yield "runtime.heartbeat()"
            case "stream":
                yield f"runtime.stream_writer({value})"
            case "write" if "write_state" in self.plan.imports:
                yield f'write_state(runtime, {{"draft": [{value}]}})'
            case "write" if py.is_langgraph(self.plan):
                yield f'write_early("draft", [{value}])'
            case "write":
                yield f'runtime.write({{"draft": [{value}]}})'
            case "callback" if "report_event" in self.plan.imports:
                yield f"report_event(runtime, {value})"
            case "callback" if py.is_langgraph(self.plan):
                yield f"dispatch_custom_event({value}, None)"
            case "callback":
                yield f"runtime.report_event({value})"
            case "task":
                yield "idle_sync().result()" if self.function.sync else "await idle()"

    def _spawn(self, sites: list[str], step: g.Spawn) -> Iterator[str]:
        starts = [
            f"{self.names[site]}()"
            if _decorated(task, self.function.sync)
            else f"{self._as_task(task, self.names[site])}()"
            for site, task in zip(sites, step.tasks, strict=True)
        ]
        future = "future" if starts[1:] else starts[0]
        result = f"{future}.result()" if self.function.sync else f"await {future}"
        lines = [self._got(result, result)]
        if step.catch:
            lines = ["try:", INDENT + lines[0], "except GraphBubbleUp:", f"{INDENT}raise"]
            lines += ["except Exception:", f"{INDENT}pass"]
        if starts[1:]:
            lines = [f"for future in {listed(starts)}:", *indented(lines, INDENT)]
        yield from lines

    def _as_task(self, task: g.Task, *function: str) -> str:
        retry = py.retry_policy(task.retry, self.plan)
        return called(
            "task", *function, retry_policy=retry, timeout=py.timeout_policy(task.timeout)
        )

    def _ending(self) -> Iterator[str]:
        script, token = self.function.script, self._token
        lingers = getattr(script, "linger_ms", None) is not None
        if any(map(always_fails, script.steps)) and not lingers:
            return
        yield from map(note, self.plan.watches("finishes", site=self.function.site))
        for probe in self.plan.watches("drain", site=self.function.site):
            yield note(probe, "runtime.control and runtime.control.drain_reason")
        match script:
            case g.Task():
                yield f"return {None if script.returns_none else token}"
            case g.Tool():
                yield f"return {self._reply(script)}"
            case g.Router():
                yield from self._routes(script.routes, "return")
            case g.Body() if self.function.graph.entrypoint:
                yield f'return {{"log": [*state["log"], {token}]}}'
            case g.Body():
                yield from self._result(script.result)

    def _reply(self, tool: g.Tool) -> str:
        if tool.reply == "text":
            return self._token
        update = {"log": f"[{self._token}]"}
        if tool.reply != "bare-command":
            call = self.names[self.function.site] if tool.reply == "command" else "another call"
            update["messages"] = f"[ToolMessage({self._token}, tool_call_id={literal(call)})]"
        return called("Command", update=py.mapping(update))

    def _result(self, result: g.Result) -> Iterator[str]:
        if result.form in _INVALID:
            yield f"return {_INVALID[result.form]}"
            return
        update = py.update(
            self._token,
            result.keys,
            result.text,
            result.messages,
            None if result.silent else "last",
        )
        if result.form == "update" and not result.goto and not result.to_parent:
            yield f"return {update}"
            return
        goto = "[]"
        if any(route.laps for route in result.goto):
            yield from self._routes(result.goto, "goto =")
            goto = "goto"
        elif result.goto:
            goto = self._destinations(result.goto[0], 0)
        if result.form == "commands" and not result.to_parent:
            yield f"return [Command(update={update}), Command(goto={goto})]"
        else:
            graph = "Command.PARENT" if result.to_parent else None
            yield f"return {called('Command', graph=graph, update=update, goto=goto)}"

    def _routes(self, routes: tuple[g.Route, ...], lead: str) -> Iterator[str]:
        choices, sends = [], 0
        for route in routes:
            choices.append(self._destinations(route, sends))
            if route.laps is None:
                break
            site, own = self.function.laps
            choices[-1] += f" if laps({self._state}, {literal(site)}) < {route.laps + own} else"
            sends += len(route.sends)
        else:
            choices.append("[]")
        yield f"{lead} {' '.join(choices)}"

    def _destinations(self, route: g.Route, first_send: int) -> str:
        goto = ["END" if name == g.END else literal(name) for name in route.to]
        for number, send in enumerate(route.sends, first_send):
            sent = literal(f"{self.function.site}:{number}")
            payload = py.mapping({"sent": sent, "by": self._token, "text": literal(send.text)})
            timeout = py.timeout_policy(send.timeout)
            goto.append(called("Send", literal(send.node), payload, timeout=timeout))
        return goto[0] if len(goto) == 1 else listed(goto)


def _decorated(task: g.Task, sync: bool) -> bool:
    """A timeout that an engine may refuse has to be refused inside the caller, as it was."""
    return task.timeout is None or (task.timeout.valid and not sync)
