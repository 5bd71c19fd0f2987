"""One JavaScript function for each node, handler, router, task and tool."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from ....model import graph as g
from ....model.history import Cancelled
from ..layout import indented, names_in
from ..outline import Function, always_fails, check_countable, stagger_ms
from ..plan import Plan
from ..probes import StartTopic, failure_text
from . import spelling as js
from .spelling import INDENT, called, fields, listed, literal, note

_INVALID = {
    "none": "undefined",
    "list": '["text"]',
    "empty-list": "[]",
    "string": '"text"',
    "empty-string": '""',
    "one": "1",
    "zero": "0",
    "true": "true",
    "false": "false",
    "message": 'new AIMessage("")',
}
_CLAIMS = {
    "attempt": "config.executionInfo?.nodeAttempt",
    "run_id": "Boolean(config.executionInfo?.runId)",
    "thread_id": "Boolean(config.executionInfo?.threadId)",
    "step": "config.metadata.langgraph_step",
    "task_id": "config.executionInfo?.taskId",
    "checkpoint_id": "config.executionInfo?.checkpointId",
    "checkpoint_ns": "config.executionInfo?.checkpointNs",
    "first_attempt_at": "config.executionInfo?.nodeFirstAttemptTime",
    "context": "config.context?.secret",
}
_GIVE_WAY = "config.signal?.throwIfAborted();"


def block(head: str, body: list[str], tail: str = "}") -> list[str]:
    return [f"{head} {{", *indented(body, INDENT), *([tail] if tail else [])]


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
            last = f"reached({literal(f'{site} ends')});"
            body = [*block("try", body, ""), *block("} finally", [last])]
        body = [*(f"{line};" for line in self._opening()), *body]
        parameters = {"task": [], "tool": [], "handler": ["state", "failure"]}.get(
            function.role, ["state"]
        )
        if "config" in names_in("\n".join(body)):
            if parameters:
                parameters.append("config")
            else:
                body.insert(0, "const config = getConfig();")
        return "\n".join(block(called(f"async function {self.names[site]}", *parameters), body))

    @property
    def _token(self) -> str:
        return "token" if self.plan.contrast.numbered else literal(self.function.site)

    @property
    def _gets_stopped(self) -> bool:
        """Then it has to heed its signal at every turn, as well-behaved code does."""
        return any(
            story.sites[event.id] == self.function.site
            for story in self.plan.stories
            for event in story.events(Cancelled)
        )

    def _opening(self) -> Iterator[str]:
        site = self.function.site
        if self.plan.contrast.numbered:
            yield f"const token = {literal(f'{site}#')} + count({literal(site)})"
        for probe in self.plan.watches(*get_args(StartTopic), site=site):
            match probe.topic:
                case "runs":
                    yield note(probe)
                case "read":
                    yield note(probe, js.value_at("state", probe.detail))
                case "given" if probe.detail == "node":
                    yield note(probe, "failure.node")
                case "given":
                    yield note(probe, js.facet("failure.error", probe.detail))
                case "claim":
                    yield note(probe, _CLAIMS[probe.detail])
                case "kept":
                    yield note(probe, called("sameAsAtFirst", _CLAIMS[probe.detail]))
                case "wait":
                    waited = note(probe, f"starts.at(-1) - starts.at(-2) > {probe.ms}")
                    yield f"if (starts.push(performance.now()) === {probe.nth}) {waited}"
                case "had":
                    yield note(probe, called("wasStored", literal(probe.detail)))
                case "start":
                    yield note(probe, f"performance.now() - now.began > {probe.ms}")
        if self.plan.awaits(f"{site} starts"):
            yield called("reached", literal(f"{site} starts"))

    def _steps(self) -> list[str]:
        delay = stagger_ms(self.plan, self.function)
        heed = [_GIVE_WAY] if self._gets_stopped else []
        lines = [self._sleep(delay)] if delay else []
        for slot, step in enumerate(self.function.script.steps):
            own = list(self._step(slot, step))
            if isinstance(step, g.Passing) and (step.skip or step.times):
                own = block(f"if ({self._passes(slot, step)})", own)
            lines += own if own[0].startswith("await sleep") else [*heed, *own]
            if always_fails(step):
                break
        else:
            lines += heed
        linger = getattr(self.function.script, "linger_ms", None)
        if linger is None or not lines:
            return lines
        late = [
            "if (error !== config.signal?.reason) throw error;",
            f"await sleep({linger});",
            self._signal("stream"),
        ]
        return [*block("try", lines, ""), *block("} catch (error)", late)]

    def _passes(self, slot: int, step: g.Passing) -> str:
        function = self.function
        keys = [literal(f"{function.site}, step {slot + 1}")]
        if function.role == "handler" and function.node is None:
            keys.append("failure.node")
        if function.gets_sends:
            keys.append("state.sent")
        count = called("count", *keys)
        if step.times is None:
            return f"{count} > {step.skip}"
        if not step.skip:
            return f"{count} <= {step.times}"
        return f"between({step.skip + 1}, {count}, {step.skip + step.times})"

    def _sleep(self, ms: object) -> str:
        return f"holdThread({ms});" if self.function.sync else f"await sleep({ms}, config.signal);"

    def _step(self, slot: int, step: g.Step) -> Iterator[str]:
        function = self.function
        match step:
            case g.Sleep():
                yield self._sleep(step.ms)
            case g.Block():
                yield f"holdThread({step.ms});"
            case g.Hang():
                yield self._sleep("PATIENCE" if function.sync else "2 * PATIENCE")
            case g.Fail():
                message = failure_text(function.site, step.error.message)
                yield f"throw {js.error_of(step.error, message)};"
            case g.Signal():
                yield self._signal(step.kind)
            case g.Drain():
                reason = "" if step.reason is None else literal(step.reason)
                yield f"config.control.requestDrain({reason});"
            case g.Ask():
                question = literal(function.question(slot))
                ask = called("interrupt", question)
                watched = self.plan.watches("answers", site=function.site)
                yield f"{note(watched[0], question, ask) if watched else ask};"
            case g.Spawn():
                yield from self._spawn(function.children(slot), step)
            case g.Nest():
                subgraph = self.names[function.children(slot)[0]]
                run = self._awaited(f"{subgraph}.invoke({{ log: [] }}, config)")
                yield self._got(run, f"({run}).log")
            case g.UseTools():
                tools = [self.names[site] for site in function.children(slot)]
                yield self._awaited(f"useTools({listed(tools)}, config)") + ";"

    def _awaited(self, promise: str) -> str:
        if self._gets_stopped:
            return f"await unlessAborted(config.signal, {promise})"
        return f"await {promise}"

    def _got(self, run: str, value: str) -> str:
        watched = self.plan.watches("got", site=self.function.site)
        return f"{note(watched[0], value) if watched else run};"

    def _signal(self, kind: g.SignalKind) -> str:
        value = js.prefixed(f"{kind}=", self._token)
        return {
            "heartbeat": "config.heartbeat?.();",
            "stream": f"config.writer({value});",
            "write": f'writeEarly(config, "draft", [{value}]);',
            "callback": f"await dispatchCustomEvent({value}, null, config);",
            "task": 'await task("idle", async () => null)();',
        }[kind]

    def _spawn(self, sites: list[str], step: g.Spawn) -> Iterator[str]:
        starts = []
        for site, task in zip(sites, step.tasks, strict=True):
            options = fields(
                name=literal(site.rpartition(":")[2]),
                retry=js.retry_policy(task.retry, self.plan.watches("consulted")),
                timeout=js.timeout_policy(task.timeout),
            )
            starts.append(f"task({options}, {self.names[site]})()")
        result = self._awaited("promise" if starts[1:] else starts[0])
        lines = [self._got(result, result)]
        if step.catch:
            passes = "if (isGraphBubbleUp(error) || error === config.signal?.reason) throw error;"
            lines = [*block("try", lines, ""), *block("} catch (error)", [passes])]
        if starts[1:]:
            lines = block(f"for (const promise of started({listed(starts)}))", lines)
        yield from lines

    def _ending(self) -> Iterator[str]:
        script, token = self.function.script, self._token
        if any(map(always_fails, script.steps)) and getattr(script, "linger_ms", None) is None:
            return
        yield from (f"{note(p)};" for p in self.plan.watches("finishes", site=self.function.site))
        for probe in self.plan.watches("drain", site=self.function.site):
            yield f"{note(probe, 'config.control?.drainReason')};"
        match script:
            case g.Task():
                yield "return;" if script.returns_none else f"return {token};"
            case g.Tool():
                yield f"return {self._reply(script)};"
            case g.Router():
                yield f"return {self._routes(script.routes)};"
            case g.Body() if self.function.graph.entrypoint:
                yield f"return {{ log: [...state.log, {token}] }};"
            case g.Body():
                yield f"return {self._result(script.result)};"

    def _reply(self, tool: g.Tool) -> str:
        if tool.reply == "text":
            return self._token
        call = self.names[self.function.site] if tool.reply == "command" else "another call"
        message = called("new ToolMessage", content=self._token, tool_call_id=literal(call))
        messages = None if tool.reply == "bare-command" else f"[{message}]"
        return called("new Command", update=fields(log=f"[{self._token}]", messages=messages))

    def _result(self, result: g.Result) -> str:
        if result.form in _INVALID:
            return _INVALID[result.form]
        log = None if result.silent else "last"
        update = js.update(self._token, result.keys, result.text, result.messages, log)
        if result.form == "update" and not result.goto and not result.to_parent:
            return update
        goto = self._routes(result.goto)
        if result.form == "commands" and not result.to_parent:
            return listed((called("new Command", update=update), called("new Command", goto=goto)))
        graph = "Command.PARENT" if result.to_parent else None
        return called("new Command", graph=graph, update=update, goto=goto)

    def _routes(self, routes: tuple[g.Route, ...]) -> str:
        choices, sends = "", 0
        for route in routes:
            goto = self._destinations(route, sends)
            if route.laps is None:
                return choices + goto
            site, own = self.function.laps
            choices += f"laps(state, {literal(site)}) < {route.laps + own} ? {goto} : "
            sends += len(route.sends)
        return choices + "[]"

    def _destinations(self, route: g.Route, first_send: int) -> str:
        goto = ["END" if name == g.END else literal(name) for name in route.to]
        for number, send in enumerate(route.sends, first_send):
            sent = literal(f"{self.function.site}:{number}")
            payload = fields(sent=sent, by=self._token, text=literal(send.text))
            timeout = js.timeout_policy(send.timeout)
            goto.append(called("new Send", literal(send.node), payload, timeout=timeout))
        return goto[0] if len(goto) == 1 else listed(goto)
