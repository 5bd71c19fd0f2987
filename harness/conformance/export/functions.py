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
from .notes import COUNTED, Note, StartTopic, Topic
from .observing import observation
from .outline import Function


class FunctionWriter:
    def __init__(self, language: Language, function: Function) -> None:
        self.lang = lang = replace(language, sync=function.sync)
        self.repro, self.function = lang.repro, function
        self.site, self.script = function.site, function.script
        self.name = self.repro.names.of(self.site)
        self.token = "token" if self.repro.comparison.faulty.numbered else lang.literal(self.name)
        self.state = "state" if function.graph.state == "typed-dict" else lang.say("state")
        self.linger_ms: int | None = getattr(self.script, "linger_ms", None)
        # Then in JS it has to heed its signal at every turn, as well-behaved code does.
        cancelled = (t.site_of(e) for t in self.repro.comparison for e in t.events(Cancelled))
        self.gets_cancelled = self.site in cancelled
        self.is_shared = any(len(it.labels_at(self.site)) > 1 for it in self.repro.comparison)
        """Whether it runs for several Sends, or as the default handler of several nodes."""

    def source(self) -> str:
        self._check_countable()
        lang, opening, closing = self.lang, list(self._opening()), list[str]()
        for trigger in (it for it in self.repro.triggers if it.site == self.site):
            fault = lang.fault(trigger)
            if trigger.nth:
                test = self._if_alive(
                    lang.say("equals", one=self._next(trigger), other=trigger.nth)
                )
                if trigger.cut.at.edge == "end" and self.script.steps:
                    is_due = lang.unused_name("is_due")
                    opening.append(lang.say("define", name=is_due, value=test))
                    test = is_due
                fault = lang.say("if", test=test, body=[fault])
            (opening if trigger.cut.at.edge == "start" else closing).append(fault)
        steps, ending = self._steps(), self._ending()
        if closing and self.script.steps:
            body = [lang.say("finally", body=[*steps, *ending], handler=closing)]
        else:
            body = [*steps, *ending[:-1], *closing, *ending[-1:]]
        name = lang.function_name(self.site)
        return lang.function(self.function, name, list(filter(None, (*opening, *body))))

    def _check_countable(self) -> None:
        """The player counts passes and laps for each Send. A script can, in the Send's own node."""
        counts = any(map(_counts_passes, self.script.steps))
        laps = any(route.laps for route in getattr(self.script, "routes", ()))
        if (counts or laps) and self.is_shared and self.function.role not in ("node", "handler"):
            raise CannotExport(f"{self.site!r} counts its runs separately for several Sends")

    def _next(self, purpose: object) -> str:
        """The next number, from 1, of the counter with that purpose."""
        return self.lang.say("next", counter=self.lang.variable(purpose, "attempts", "new counter"))

    def _if_alive(self, test: str) -> str:
        """What a function does after a crash that is only acted out must not count."""
        crashes = self.repro.has_fault("crash") and self.repro.scenario.store
        return self.lang.say("alive and", test=test) if crashes else test

    def _record(self, note: Note, value: str) -> str:
        lang = self.lang
        adding = lang.say("append", list=lang.list_for(note), item=value)
        if note.topic == "wait":
            return lang.say("at run", nth=note.nth, note=adding)
        if self._if_alive("") and note.topic not in ("answers", "got"):
            return lang.say("if", test=lang.say("alive"), body=[adding])
        return adding

    def _notes(self, *topics: Topic) -> Iterator[str]:
        for note in self.repro.watches(*topics, site=self.site):
            is_counted = note.topic in COUNTED
            value = self.token if is_counted else observation(self.lang, note, self.state)
            yield self._record(note, value)

    def _noted(self, topic: Topic, value: str, detail: str = "") -> str | None:
        notes = (n for n in self.repro.watches(topic, site=self.site) if n.detail in ("", detail))
        return next((self._record(note, value) for note in notes), None)

    def _opening(self) -> Iterator[str]:
        lang = self.lang
        if self.repro.comparison.faulty.numbered:
            number = lang.say("run number", count=self._next(("token", self.site)))
            yield lang.say("define", name="token", value=lang.prefixed(f"{self.name}#", number))
        yield from self._notes(*get_args(StartTopic))

    def _steps(self) -> list[str]:
        lang, lines = self.lang, []
        if self.function.role == "node" and not lang.sync:
            label = min(self.repro.comparison.faulty.labels_at(self.site), default=self.site)
            delay = stagger_ms(self.repro.scenario.options.stagger, label) * self.repro.factor
            lines += [self._sleep(lang.time(round(delay)))] if round(delay) else []
        for slot, step in enumerate(self.script.steps):
            lines += self._sometimes(slot, step) if _counts_passes(step) else self._step(slot, step)
            if _always_fails(step):
                break
        # Each wait heeds the signal itself.
        if self.gets_cancelled and "config.signal" not in "".join(lines[:1]).partition("\n")[0]:
            lines.insert(0, lang.say("stop if aborted"))
        if any(lines) and (noting := list(self._notes("cancelled"))):
            lines = [lang.say("when cancelled", body=lines, handler=noting)]
        if self.linger_ms is None or not any(lines):
            return lines
        late = [lang.say("wait", time=lang.time(self.linger_ms)), self._signal("stream")]
        lingering = lang.say("on cancellation", body=lines, handler=late)
        return [lingering] if lingering else lines

    def _sleep(self, time: object) -> str:
        phrase = "block" if self.lang.sync else "sleep" if self.gets_cancelled else "wait"
        return self.lang.say(phrase, time=time)

    def _sometimes(self, slot: int, step: g.Step) -> list[str]:
        """A step that acts only on some passes."""
        assert isinstance(step, g.Passing)
        lang, purpose, skip = self.lang, (self.site, slot), step.skip
        if isinstance(step, g.Fail) and (skip, step.times, self.is_shared) == (0, 1, False):
            errors = lang.variable(purpose, "failures", "list of", item=self._error(step))
            failing = lang.say("raise", error=f"{errors}.pop()")
            return [
                lang.say("if", test=self._if_alive(lang.say("any", list=errors)), body=[failing])
            ]
        if self.is_shared:
            keys = [lang.say("send key", state=self.state)]
            keys += [] if self.function.node else [f"{lang.say('error')}.node"]
            counters = lang.variable(purpose, "attempts", "new counters")
            count = lang.say(
                "next of", counters=counters, key=lang.say("key of", parts=", ".join(keys))
            )
        else:
            count = self._next(purpose)
        if step.times is None:
            test = f"{count} > {skip}"
        elif skip:
            test = lang.say(
                "between", skip=skip, first=skip + 1, count=count, last=skip + step.times
            )
        else:
            test = f"{count} <= {step.times}"
        return [lang.say("if", test=self._if_alive(test), body=self._step(slot, step))]

    def _error(self, step: g.Fail) -> str:
        message = step.error.message or "the service is down"
        is_traced = any(note.detail == "origin" for note in self.repro.notes)
        return self.lang.error(step.error, message + f" ({self.name} failed)" * is_traced)

    def _step(self, slot: int, step: g.Step) -> list[str]:
        lang, children = self.lang, self.function.children(slot)
        match step:
            case g.Sleep():
                return [self._sleep(lang.time(step.ms))]
            case g.Block():
                return [lang.say("block", time=lang.time(step.ms))]
            case g.Hang():
                return [self._sleep(lang.time(self.repro.patience_ms * (1 if lang.sync else 2)))]
            case g.Fail():
                return [lang.say("raise", error=self._error(step))]
            case g.Signal():
                return [self._signal(step.kind)]
            case g.Drain():
                method = f"{lang.say('control')}.request_drain"
                return [lang.call(method, lang.optional(step.reason) or "")]
            case g.Ask():
                asked = self.repro.names.of(interrupt_label(self.site, self.script.steps, slot))
                ask = lang.call("interrupt", lang.literal(asked))
                return [self._noted("answers", ask, asked) or ask]
            case g.Spawn():
                return [self._spawn(children, step)]
            case g.Nest():
                graph, sent = lang.function_name(children[0]), lang.first_state()
                run = self._awaited(lang.say("subgraph", graph=graph, input=sent))
                return [self._noted("got", lang.say("log of", value=run)) or run]
            case g.UseTools():
                tools = listed(map(lang.function_name, children))
                run = self._awaited(lang.say("call tools", tools=tools))
                return [lang.say("list tools", tools=tools), run]

    def _awaited(self, work: str) -> str:
        work = self.lang.say("unless aborted", work=work) if self.gets_cancelled else work
        return self.lang.say("await", work=work)

    def _signal(self, kind: g.SignalKind) -> str:
        return self.lang.say(f"signal {kind}", value=self.lang.prefixed(f"{kind}=", self.token))

    def _spawn(self, sites: list[str], step: g.Spawn) -> str:
        lang, tasks = self.lang, zip(sites, step.tasks, strict=True)
        starts = [lang.start_task(task, lang.function_name(site)) for site, task in tasks]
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
            id = lang.literal(
                lang.function_name(self.site) if tool.reply == "command" else "another call"
            )
            update["messages"] = f"[{lang.say('tool message', content=self.token, id=id)}]"
        return lang.call("Command", update=lang.record(update))

    def _result(self, result: g.Result) -> str:
        lang = self.lang
        if result.form == "message":
            return lang.call("AIMessage", '""')
        if result.form in INVALID_RESULTS:
            return lang.optional(INVALID_RESULTS[result.form]) or lang.say("nothing")
        update = lang.update(self.token, result)
        goto = self._routes(result.goto) if result.goto or result.form == "commands" else None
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
        lang, name = self.lang, self.lang.literal(self.repro.names.of(site))
        done = lang.say("count", list=lang.say("log", state=self.state), item=name)
        done = f"laps({self.state}, {name})" if self.repro.comparison.faulty.numbered else done
        test = f"{done} < {laps}"
        others = self._routes(routes[1:], first_send + len(route.sends))
        return self.lang.say("either", test=test, yes=goto, no=others)

    def _destinations(self, route: g.Route, first_send: int) -> str:
        lang, function, repro = self.lang, self.function, self.repro
        to_parent = isinstance(self.script, g.Body) and self.script.result.to_parent
        prefix = function.outer if to_parent else function.prefix
        goto = [lang.node(prefix, name) for name in route.to]
        counts = any(map(_counts_passes, repro.scenario.graph.all_steps()))
        is_read = repro.watches("read") or repro.scenario.options.cache
        for number, send in enumerate(route.sends, first_send):
            payload = {"sent": lang.literal(f"{self.name}:{number}")} if counts or is_read else {}
            payload |= {"by": self.token, "text": lang.literal(send.text)} if is_read else {}
            node, timeout = lang.node(prefix, send.node), lang.timeout(send.timeout)
            goto.append(lang.call("Send", node, lang.record(payload), timeout=timeout))
        return goto[0] if len(goto) == 1 else listed(goto)


def _counts_passes(step: g.Step) -> bool:
    return isinstance(step, g.Passing) and bool(step.skip or step.times)


def _always_fails(step: g.Step) -> bool:
    return isinstance(step, g.Fail) and not _counts_passes(step)
