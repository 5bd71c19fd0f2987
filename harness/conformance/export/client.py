"""The client's calls, and the assertion that follows them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...model.calls import ACTIONS, Call
from ...model.history import CallBegan, CallEnded, Values
from ...model.record import changed
from ...model.scenario import Argument
from .language import Language
from .layout import listed, names_in
from .observing import assertion, observation
from .timeline import answer_to, sent_in

Places = defaultdict[str, Values]
"""Arguments as source: by their place in a call, then by name."""

_SETTLING_MS = 200


class ClientWriter:
    def __init__(self, lang: Language) -> None:
        self.lang, self.repro, self.scenario = lang, lang.repro, lang.repro.scenario
        options = changed(self.scenario.options, recursion_limit=self.repro.recursion_limit)
        shared = list(self.scenario.arguments(options))
        self.made_anew = [argument for argument in shared if argument.option.made]
        self.fixed = self._places((a for a in shared if not a.option.made), 0)
        self.threads, self.input_token, self.config = 0, "", ""
        self.observed = {n: lang.recorded(n) for n in self.repro.notes if n.call is None}

    def lines(self) -> Iterator[str]:
        """A call's result is kept only if something reads it before the next call's replaces it."""
        calls = [self._call(number, call) for number, call in enumerate(self.scenario.calls, 1)]
        ending = assertion(self.lang, [self.observed[note] for note in self.repro.notes])
        yield from _attributes(self.fixed)
        is_read, written = "result" in names_in("\n".join(ending)), list[str]()
        for number, (before, work, after) in reversed(list(enumerate(calls, 1))):
            is_kept = is_read or "result" in names_in("\n".join(after))
            if ACTIONS[self.scenario.calls[number - 1].action].reads_states and not after:
                is_kept = False  # The interrupts of the call before it stay open.
            written[:0] = [*before, *self.lang.run(work, number, is_kept), *after]
            is_read = (is_read and not is_kept) or "result" in names_in("\n".join((*before, work)))
        yield from self.lang.declared([*written, *ending])

    def _call(self, number: int, call: Call) -> tuple[list[str], str, list[str]]:
        """What comes before the call, the call, and what comes after it."""
        lang, before = self.lang, []
        if call.new_thread or self.scenario.store is None or not self.threads:
            self.threads += 1
            config = {"configurable": self._configurable({}), **self.fixed["config"]}
            before += [f"config = {lang.record(config)}"] * any(config.values())
            self.config = "config" if before else ""
        if call.wait_ms:
            before.append(lang.say("wait", time=lang.time(call.wait_ms)))
        if self.scenario.drains() and (number == 1 or not call.same_control):
            before.append(f"control = {lang.call('RunControl')}")
        if call.cut and self.repro.cancels(call.cut):
            before.append(lang.say("new controller"))
        for note in self.observed:
            if note.call is None and note.since == number > 1:
                before.append(lang.say("clear", list=lang.list_for(note)))
        if self.repro.watches("start", "end"):
            before.append(f"began = {lang.say('now')}")
        own = self._places((*self.made_anew, *self.scenario.arguments(call)), number)
        before += _attributes(own)
        work = self._work(call, number, own, before)
        after = list(self._after(call, number))
        if after and ACTIONS[call.action].reads_states and 1 < number < len(self.scenario.calls):
            return [*before, "earlier = result"], work, [*after, "result = earlier"]
        return before, work, after

    def _after(self, call: Call, number: int) -> Iterator[str]:
        lang, is_last = self.lang, number == len(self.scenario.calls)
        notes = [note for note in self.repro.notes if note.call == number]
        if any(note.topic in ("end", "late") for note in notes):
            yield f"ended = {lang.say('now')}"
        needs_quiet = not is_last or any(note.topic != "outcome" for note in self.repro.notes)
        if needs_quiet and self.repro.leaves_work_behind(number):
            grace = round(1200 * self.repro.seconds, -2) + _SETTLING_MS
            yield lang.say("wait", time=lang.time(int(grace)))
        if call.cut and self.scenario.store and not is_last:
            yield lang.say(f"after {call.cut.kind}")
        for note in notes:
            self.observed[note] = observation(lang, note)
            if not is_last:
                name = lang.unused_name(f"{note.topic}_of_call{number}")
                yield f"{name} = {self.observed[note]}"
                self.observed[note] = name

    def _places(self, arguments: Iterable[Argument], number: int) -> Places:
        lang, places = self.lang, Places(dict)
        for place, option, value, is_ms in arguments:
            code = lang.literal(lang.time(value) if is_ms else self._renamed(value))
            code = lang.say(f"made {option.made}", number=number) if option.made else code
            places[self._place(place)][getattr(option, lang.ID)] = code
        return places

    def _renamed(self, value: object) -> object:
        """An option may name nodes."""
        if isinstance(value, list):
            return list(map(self._renamed, value))
        return self.repro.names.node("", value) if isinstance(value, str) else value

    def _place(self, place: str) -> str:
        return "config" if place == "keyword" and self.lang.ID == "js" else place

    def _configurable(self, own: Values) -> str | None:
        named = self.scenario.store or self.scenario.options.idle_thread_id
        thread = {"thread_id": f'"{self.threads}"'} if named else {}
        entries = thread | self.fixed["configurable"] | own
        return self.lang.record(entries) if entries else None

    def _work(self, call: Call, number: int, own: Places, before: list[str]) -> str:
        lang, action, sent = self.lang, ACTIONS[call.action], self._sent(call, number, before)
        if action.python is None:
            return self._run(call, number, sent, own)
        node = call.goto and lang.node("", call.goto)
        goto = {action.goto_as: node} if action.goto_as else {}
        method = lang.graph_method(getattr(action, lang.ID))
        work = lang.call_in_order(
            method, self._config(self.config, own), *filter(None, [sent]), **goto
        )
        return lang.call("logs_of", work) if action.reads_states else work

    def _run(self, call: Call, number: int, sent: str, own: Places) -> str:
        lang, streams = self.lang, self.scenario.options.stream
        if self.scenario.drains():
            own[self._place("keyword")]["control"] = "control"
        if call.cut and self.repro.cancels(call.cut) and lang.say("new controller"):
            own["config"]["signal"] = "controller.signal"
        is_copied = "answers" in names_in(sent) and number < len(self.scenario.calls)
        config = self._config(lang.say("own config") if is_copied else self.config, own)
        method = lang.graph_method("stream" if streams else "invoke")
        arguments = filter(None, (sent, config))
        run = lang.call(method, *arguments, **self.fixed["keyword"], **own["keyword"])
        return f"consume({run})" if streams else run

    def _config(self, config: str, own: Places) -> str:
        entries = dict(own["config"])
        if own["configurable"]:
            entries["configurable"] = self._configurable(own["configurable"])
        return self.lang.record(entries, config) if entries else config

    def _sent(self, call: Call, number: int, before: list[str]) -> str:
        lang, sends = self.lang, ACTIONS[call.action].sends
        if sends == "input":
            if not (call.same_input and self.input_token):
                self.input_token = lang.literal(sent_in(number, "input"))
            return lang.update(self.input_token, call)
        what = "update" if sends == "answers" else call.action
        update = lang.update(lang.literal(sent_in(number, what)), call)
        match sends:
            case "nothing":
                return ""
            case "update":
                return update
            case "command":
                return lang.call(
                    "Command", update=update, goto=call.goto and lang.node("", call.goto)
                )
        began = self.repro.comparison.events(CallBegan, number)
        if not began[0].answers:
            return lang.literal(None)
        if sends == "last-answers":
            return lang.call("Command", resume="answers")
        is_repeated = any(ACTIONS[it.action].sends == "last-answers" for it in self.scenario.calls)
        if began[0].by_id or is_repeated:
            before.append(f"answers = {self._by_id(call, number)}")
        [first, *_] = self.repro.comparison.faulty.in_script(list(began[0].answers.values()))
        resume = "answers" if began[0].by_id else lang.literal(first)
        command = lang.call("Command", resume=resume, update=update if call.with_update else None)
        if all(each.answers for each in began):
            return command
        # An engine without the bug has no question open at this point.
        return lang.say("either", test=lang.say("is paused"), yes=command, no=lang.literal(None))

    def _by_id(self, call: Call, number: int) -> str:
        """Each answer is written out only if it cannot be told from its question."""
        lang, timeline = self.lang, self.repro.comparison.faulty
        given = next(timeline.events(CallBegan, number)).answers
        asked = [
            end.questions for end in timeline.events(CallEnded) if timeline.call_of(end) < number
        ]
        interrupts = lang.say("interrupts")
        if call.answer != "all" and len(next(filter(None, reversed(asked)), ())) > len(given):
            interrupts = lang.say(f"{call.answer} of", interrupts=interrupts)
        if call.values:
            values = listed(map(lang.literal, call.values))
            return lang.say(
                "answers in turn", interrupts=interrupts, values=values, n=len(call.values)
            )
        start = lang.literal(answer_to("", number, timeline.numbered))
        return lang.say("answers", interrupts=interrupts, start=start)


def _attributes(places: Places) -> list[str]:
    return [f"graph.{name} = {value}" for name, value in places["attribute"].items()]
