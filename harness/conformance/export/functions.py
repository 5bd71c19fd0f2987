"""One function for each node, handler, router, task and tool."""

from collections.abc import Iterator
from dataclasses import replace
from typing import get_args

from ...model import graph as g
from ...model.history import Cancelled
from ...targets.frames import interrupt_label, stagger_ms
from ...targets.results import INVALID_RESULTS
from .choice import CannotExport
from .language import Language
from .layout import listed
from .notes import StartTopic, Topic
from .outline import Function


class FunctionWriter:
    def __init__(self, language: Language, names: dict[str, str], function: Function) -> None:
        self.lang = lang = replace(language, sync=function.sync)
        self.repro, self.names, self.function = lang.repro, names, function
        self.site, self.script = function.site, function.script
        self.token = "token" if self.repro.comparison.faulty.numbered else lang.literal(self.site)
        self.state = "state" if function.graph.state == "typed-dict" else lang.say("state")
        self.linger_ms: int | None = getattr(self.script, "linger_ms", None)
        # Then in JS it has to heed its signal at every turn, as well-behaved code does.
        cancelled = (t.site_of(e) for t in self.repro.comparison for e in t.events(Cancelled))
        self.gets_cancelled = self.site in cancelled

    def source(self) -> str:
        self._check_countable()
        body = [*self._steps(), *self._ending()]
        if last := self._reached("ends"):
            body = [self.lang.say("finally", body=body, handler=last)]
        body = [*self._opening(), *self._reached("starts"), *body]
        return self.lang.function(self.function, self.names[self.site], body)

    def _check_countable(self) -> None:
        """The player counts passes and laps for each Send. A script can, in the Send's own node."""
        counts = any(map(_counts_passes, self.script.steps))
        laps = any(route.laps for route in getattr(self.script, "routes", ()))
        shared = any(len(timeline.labels_at(self.site)) > 1 for timeline in self.repro.comparison)
        if (counts or laps) and shared and self.function.role not in ("node", "handler"):
            raise CannotExport(f"{self.site!r} counts its runs separately for several Sends")

    def _reached(self, edge: str) -> list[str]:
        moment = f"{self.site} {edge}"
        return [f"reached({self.lang.literal(moment)})"] if self.repro.awaits(moment) else []

    def _notes(self, *topics: Topic) -> list[str]:
        notes = self.repro.watches(*topics, site=self.site)
        return [self.lang.take(note, self.state) for note in notes]

    def _noted(self, topic: Topic, *values: str) -> str | None:
        notes = self.repro.watches(topic, site=self.site)
        return self.lang.note(notes[0], *values) if notes else None

    def _opening(self) -> Iterator[str]:
        lang = self.lang
        if self.repro.comparison.faulty.numbered:
            number = lang.say("run number", count=lang.call("count", lang.literal(self.site)))
            yield lang.say("define", name="token", value=lang.prefixed(f"{self.site}#", number))
        yield from self._notes(*get_args(StartTopic))

    def _steps(self) -> list[str]:
        lang, lines = self.lang, []
        if self.function.role == "node" and not lang.sync:
            label = min(self.repro.comparison.faulty.labels_at(self.site), default=self.site)
            delay = stagger_ms(self.repro.scenario.options.stagger, label) * self.repro.factor
            lines += [lang.say("sleep", time=lang.time(round(delay)))] if round(delay) else []
        heed = [lang.say("stop if aborted")] if self.gets_cancelled else []
        for slot, step in enumerate(self.script.steps):
            own = self._step(slot, step)
            if isinstance(step, g.Passing) and _counts_passes(step):
                own = [lang.say("if", test=self._passes(slot, step), body=own)]
            lines += own if own[0].startswith("await sleep") else [*heed, *own]
            if _always_fails(step):
                break
        else:
            lines += heed
        if self.linger_ms is None or not any(lines):
            return lines
        late = [lang.say("wait", time=lang.time(self.linger_ms)), self._signal("stream")]
        lingering = lang.say("on cancellation", body=lines, handler=late)
        return [lingering] if lingering else lines

    def _passes(self, slot: int, step: g.Passing) -> str:
        lang, function, node = self.lang, self.function, self.function.node
        keys = [lang.literal(f"{self.site}, step {slot + 1}")]
        if function.role == "handler" and node is None:
            keys.append(f"{lang.say('error')}.node")
        sent_to = (send.node for route in function.graph.routes() for send in route.sends)
        if function.role in ("node", "handler") and node and node.name in sent_to:
            keys.append(lang.say("send key", state=self.state))
        count, skip = lang.call("count", *keys), step.skip
        if step.times is None:
            return f"{count} > {skip}"
        if not skip:
            return f"{count} <= {step.times}"
        return lang.say("between", skip=skip, first=skip + 1, count=count, last=skip + step.times)

    def _step(self, slot: int, step: g.Step) -> list[str]:
        lang, children = self.lang, self.function.children(slot)
        match step:
            case g.Sleep() | g.Block():
                return [lang.say("block" if lang.sync else step.do, time=lang.time(step.ms))]
            case g.Hang():
                return [lang.say("block", time="PATIENCE") if lang.sync else lang.say("hang")]
            case g.Fail():
                message = f"{step.error.message} ({self.site} failed)".lstrip()
                return [lang.say("raise", error=lang.error(step.error, message))]
            case g.Signal():
                return [self._signal(step.kind)]
            case g.Drain():
                method = f"{lang.say('control')}.request_drain"
                return [lang.call(method, lang.optional(step.reason) or "")]
            case g.Ask():
                asked = lang.literal(interrupt_label(self.site, self.script.steps, slot))
                ask = lang.call("interrupt", asked)
                return [self._noted("answers", asked, ask) or ask]
            case g.Spawn():
                return [self._spawn(children, step)]
            case g.Nest():
                run = self._awaited(lang.say("subgraph", graph=self.names[children[0]]))
                return [self._noted("got", lang.say("log of", value=run)) or run]
            case g.UseTools():
                tools = listed(self.names[site] for site in children)
                run = self._awaited(lang.say("call tools", tools=tools))
                return [lang.say("list tools", tools=tools), run]

    def _awaited(self, work: str) -> str:
        work = self.lang.say("unless aborted", work=work) if self.gets_cancelled else work
        return self.lang.say("await", work=work)

    def _signal(self, kind: g.SignalKind) -> str:
        return self.lang.say(f"signal {kind}", value=self.lang.prefixed(f"{kind}=", self.token))

    def _spawn(self, sites: list[str], step: g.Spawn) -> str:
        lang, tasks = self.lang, zip(sites, step.tasks, strict=True)
        starts = [lang.start_task(task, site, self.names[site]) for site, task in tasks]
        future = lang.say("future") if starts[1:] else starts[0]
        result = self._awaited(lang.say("result of", future=future))
        code = self._noted("got", result) or result
        code = lang.say("catch", body=[code]) if step.catch else code
        return lang.say("each future", futures=listed(starts), body=[code]) if starts[1:] else code

    def _ending(self) -> list[str]:
        lingers = self.linger_ms is not None
        if any(map(_always_fails, self.script.steps)) and not lingers:
            return []
        return [*self._notes("finishes"), *self._notes("drain"), f"return {self._returned()}"]

    def _returned(self) -> str:
        match self.script:
            case g.Task():
                return self.lang.say("nothing") if self.script.returns_none else self.token
            case g.Tool():
                return self._reply(self.script)
            case g.Router():
                return self._routes(self.script.routes)
            case g.Body() if self.function.graph.entrypoint:
                return self.lang.say("longer log", token=self.token)
        return self._result(self.script.result)

    def _reply(self, tool: g.Tool) -> str:
        if tool.reply == "text":
            return self.token
        lang, update = self.lang, {"log": f"[{self.token}]"}
        if tool.reply != "bare-command":
            id = lang.literal(self.names[self.site] if tool.reply == "command" else "another call")
            update["messages"] = f"[{lang.say('tool message', content=self.token, id=id)}]"
        return lang.call("Command", update=lang.record(update))

    def _result(self, result: g.Result) -> str:
        lang = self.lang
        if result.form == "message":
            return lang.call("AIMessage", '""')
        if result.form in INVALID_RESULTS:
            return lang.optional(INVALID_RESULTS[result.form]) or lang.say("nothing")
        update, goto = lang.update(self.token, result), self._routes(result.goto)
        if result.to_parent:
            return lang.call("Command", graph="Command.PARENT", update=update, goto=goto)
        if result.form == "commands":
            return listed((lang.call("Command", update=update), lang.call("Command", goto=goto)))
        is_plain = result.form == "update" and not result.goto
        return update if is_plain else lang.call("Command", update=update, goto=goto)

    def _routes(self, routes: tuple[g.Route, ...], first_send: int = 0) -> str:
        if not routes:
            return "[]"
        route, node = routes[0], self.function.node
        goto = self._destinations(route, first_send)
        if route.laps is None:
            return goto
        site, laps = self.site, route.laps
        if self.function.role == "router" and node:  # The log has this lap's entry already.
            site, laps = site.removesuffix(":router"), laps + (not node.result.silent)
        test = f"laps({self.state}, {self.lang.literal(site)}) < {laps}"
        others = self._routes(routes[1:], first_send + len(route.sends))
        return self.lang.say("either", test=test, yes=goto, no=others)

    def _destinations(self, route: g.Route, first_send: int) -> str:
        lang = self.lang
        goto = ["END" if name == g.END else lang.literal(name) for name in route.to]
        for number, send in enumerate(route.sends, first_send):
            sent, timeout = lang.literal(f"{self.site}:{number}"), lang.timeout(send.timeout)
            payload = lang.record({"sent": sent, "by": self.token, "text": lang.literal(send.text)})
            goto.append(lang.call("Send", lang.literal(send.node), payload, timeout=timeout))
        return goto[0] if len(goto) == 1 else listed(goto)


def _counts_passes(step: g.Step) -> bool:
    return isinstance(step, g.Passing) and bool(step.skip or step.times)


def _always_fails(step: g.Step) -> bool:
    return isinstance(step, g.Fail) and not _counts_passes(step)
