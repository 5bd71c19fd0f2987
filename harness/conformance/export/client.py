"""The client's calls."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...model.calls import ACTIONS, Call
from ...model.history import CallBegan, Values
from ...model.record import changed
from ...model.scenario import Argument
from .language import Language

Places = defaultdict[str, Values]
"""Arguments as source: by their place in a call, then by name."""


class ClientWriter:
    def __init__(self, lang: Language) -> None:
        self.lang, self.repro, self.scenario = lang, lang.repro, lang.repro.scenario
        options = changed(self.scenario.options, recursion_limit=self.repro.recursion_limit)
        shared = list(self.scenario.arguments(options))
        self.made_anew = [argument for argument in shared if argument.option.made]
        self.fixed = self._places((a for a in shared if not a.option.made), 0)
        self.variables: set[str] = set()
        self.threads, self.last_start, self.input_token = 0, Call(), ""

    def lines(self) -> Iterator[str]:
        lang, say = self.lang, self.lang.say
        yield from _attributes(self.fixed)
        for number, call in enumerate(self.scenario.calls, 1):
            action = ACTIONS[call.action]
            if call.new_thread or self.scenario.store is None or not self.threads:
                self.threads += 1
                config = {"configurable": self._configurable({}), **self.fixed["config"]}
                yield self._assign("config", lang.record(config))
            if call.wait_ms:
                yield say("wait", time=lang.time(call.wait_ms))
            if self.scenario.drains() and (number == 1 or not call.same_control):
                yield self._assign("control", lang.call("RunControl"))
            if may_resend := self._may_resend(number):
                yield self._assign("lost", say("is as before", value=say("saved at")))
            if self._may_resend(number + 1) and (call.action == "start" or may_resend):
                yield self._assign("before", say("saved at"))
            yield from self._fault(call, number)
            own = self._places((*self.made_anew, *self.scenario.arguments(call)), number)
            yield from _attributes(own)
            if action.reads_states:  # The interrupts of the call before it stay open.
                yield self._assign("asked", "now.asked")
            yield say("call", work=self._work(call, number, own))
            yield from ["now.asked = asked"] if action.reads_states else []
            yield from (lang.take(note) for note in self.repro.notes if note.call == number)

    def _assign(self, name: str, value: str) -> str:
        if name in self.variables:
            return f"{name} = {value}"
        self.variables.add(name)
        return self.lang.say("first assignment", name=name, value=value)

    def _places(self, arguments: Iterable[Argument], number: int) -> Places:
        lang, places = self.lang, Places(dict)
        for place, option, value, is_ms in arguments:
            code = lang.literal(lang.time(value) if is_ms else value)
            code = lang.say(f"made {option.made}", number=number) if option.made else code
            places[self._place(place)][getattr(option, lang.ID)] = code
        return places

    def _place(self, place: str) -> str:
        return "config" if place == "keyword" and self.lang.ID == "js" else place

    def _configurable(self, own: Values) -> str | None:
        named = self.scenario.store or self.scenario.options.idle_thread_id
        thread = {"thread_id": f'"thread{self.threads}"'} if named else {}
        entries = thread | self.fixed["configurable"] | own
        return self.lang.record(entries) if entries else None

    def _may_resend(self, number: int) -> bool:
        """Whether a run sent input in its place, as the last never reached the checkpointer."""
        calls = self.scenario.calls[number - 1 : number]
        sent = {began.action for began in self.repro.comparison.events(CallBegan, number)}
        return "start" in sent and any(call.action != "start" for call in calls)

    def _fault(self, call: Call, number: int) -> Iterator[str]:
        lang, fault = self.lang, call.cut
        if fault is None:
            return
        if fault.kind == "abort" and lang.say("aborter"):
            yield self._assign("aborter", lang.say("aborter"))
        inject = lang.say(f"fault {fault.kind}", reason=lang.optional(fault.reason) or "")
        after, delay = self.repro.moments(number), lang.time(fault.at.delay_ms) or None
        yield lang.call_in_order("plan_fault", inject, after=after, delay=delay)

    def _work(self, call: Call, number: int, own: Places) -> str:
        lang, action, sent = self.lang, ACTIONS[call.action], self._sent(call, number)
        resent = lang.update(f'"input {number}"', self.last_start)
        if action.python is None:
            if self._may_resend(number):
                sent = lang.say("either", test="lost", yes=resent, no=sent)
            return self._run(call, number, sent, own)
        goto = {action.goto_as: lang.optional(call.goto)} if action.goto_as else {}
        method, config = lang.graph_method(getattr(action, lang.ID)), self._config("config", own)
        work = lang.call_in_order(method, config, *filter(None, [sent]), **goto)
        work = lang.call("logs_of", work) if action.reads_states else work
        if not self._may_resend(number):
            return work
        return lang.say("either", test="lost", yes=self._run(call, number, resent, own), no=work)

    def _run(self, call: Call, number: int, sent: str, own: Places) -> str:
        lang, streams = self.lang, self.scenario.options.stream
        if self.scenario.drains():
            own[self._place("keyword")]["control"] = "control"
        if call.cut and call.cut.kind == "abort" and lang.say("aborter"):
            own["config"]["signal"] = "aborter.signal"
        may_use_ids = ACTIONS[call.action].sends == "last-answers" or self._answers_vary(number)
        is_copied = may_use_ids and number < len(self.scenario.calls)
        config = self._config(lang.say("own config") if is_copied else "config", own)
        method = lang.graph_method("stream" if streams else "invoke")
        run = lang.call(method, sent, config, **self.fixed["keyword"], **own["keyword"])
        return f"consume({run})" if streams else run

    def _config(self, config: str, own: Places) -> str:
        entries = dict(own["config"])
        if own["configurable"]:
            entries["configurable"] = self._configurable(own["configurable"])
        return self.lang.record(entries, config) if entries else config

    def _sent(self, call: Call, number: int) -> str:
        lang, sends = self.lang, ACTIONS[call.action].sends
        if sends == "input":
            if not (call.same_input and self.input_token):
                self.input_token = f'"input {number}"'
            self.last_start = call
            return lang.update(self.input_token, call)
        update = lang.update(f'"{"update" if sends == "answers" else call.action} {number}"', call)
        match sends:
            case "nothing":
                return ""
            case "update":
                return update
            case "command":
                return lang.call("Command", update=update, goto=lang.optional(call.goto))
            case "last-answers":
                return lang.say("last answers")
        extra = update if call.with_update else None
        if self._answers_vary(number):
            chosen, values = lang.say(f"answer {call.answer}"), lang.optional(call.values)
            return lang.call("reply", chosen, values=values, by_id=call.by_id or None, update=extra)
        for answer in self._answers(number)[0]:
            return lang.call("Command", resume=lang.literal(answer), update=extra)
        return lang.literal(None)

    def _answers(self, number: int) -> list[list[object]]:
        sent = ((t, e) for t in self.repro.comparison for e in t.events(CallBegan, number))
        return [timeline.in_script(list(began.answers.values())) for timeline, began in sent]

    def _answers_vary(self, number: int) -> bool:
        """Whether what it answers depends on the run. If not, it is one bare answer at most."""
        sends = [ACTIONS[call.action].sends for call in self.scenario.calls]
        given = self._answers(number)
        by_id = any(began.by_id for began in self.repro.comparison.events(CallBegan, number))
        is_plain = given and given[0] == given[-1] and not by_id and "last-answers" not in sends
        return sends[number - 1] == "answers" and not is_plain


def _attributes(places: Places) -> list[str]:
    return [f"graph.{name} = {value}" for name, value in places["attribute"].items()]
