"""Decide what the client sends for a call, from what it has been told so far."""

from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

from ..model.calls import ACTIONS, Action, Call
from ..model.history import Values
from .api import EngineApi
from .policies import given
from .recorder import Recorder
from .schemas import message_update, update_for


@dataclass(frozen=True, slots=True)
class Request:
    action: Action
    input: Any
    writes: Values = field(default_factory=dict)
    answers: Values = field(default_factory=dict)
    by_id: bool = False


@dataclass(slots=True)
class ClientSession:
    """The client's memory of one conversation with the engine."""

    api: EngineApi
    recorder: Recorder
    pending: dict[str, str] = field(default_factory=dict)
    """Interrupt ids by what they ask, from the last call's result."""
    input_lost: bool = False
    _last_start: Call = field(default_factory=Call)
    _last_input: Values = field(default_factory=dict)
    _last_answers: Values = field(default_factory=dict)
    _last_ids: Values = field(default_factory=dict)

    def request(self, call: Call) -> Request:
        action, sends = call.action, ACTIONS[call.action].sends
        if sends == "input" or self.input_lost:
            return self._start(call if sends == "input" else self._last_start)
        if sends == "nothing":
            return Request(action, None)
        if sends == "answers":
            return self._answer(call)
        if sends == "last-answers":
            command = self.api.lib.Command(resume=self._last_ids) if self._last_ids else None
            return Request(action, command, answers=self._last_answers, by_id=True)
        update = self._update(action, call)
        if sends == "update":
            return Request(action, update, update)
        return Request(action, self.api.lib.Command(**given(update=update, goto=call.goto)), update)

    def _start(self, call: Call) -> Request:
        if not (call.same_input and self._last_input):
            self._last_input = self._update("input", call)
        self._last_start, self._last_answers, self._last_ids = call, {}, {}
        return Request("start", dict(self._last_input), self._last_input)

    def _answer(self, call: Call) -> Request:
        asked = sorted(self.pending)
        chosen = {"all": asked, "first": asked[:1], "last": asked[-1:], "none": []}[call.answer]
        if not chosen:
            return Request(call.action, None)
        tokens = [f"answer#{self.recorder.next_number()}" for _ in chosen]
        answers: Values = dict(zip(chosen, cycle(call.values or tokens)))
        self._last_answers = answers
        self._last_ids = {self.pending[each]: answer for each, answer in answers.items()}
        lone = answers[chosen[0]]
        # Sent bare, None would mean "no answer", and an empty dict an empty map of ids.
        by_id = call.by_id or len(asked) > 1 or lone is None or lone == {}
        update = self._update("update", call) if call.with_update else None
        command = self.api.lib.Command(resume=self._last_ids if by_id else lone, update=update)
        return Request(call.action, command, update or {}, answers, by_id)

    def _update(self, name: str, call: Call) -> Values:
        token = f"{name}#{self.recorder.next_number()}"
        update = {"log": [token], **update_for(token, call.keys, call.text)}
        if call.messages:
            update["messages"] = message_update(self.api, token, call.messages)
        return update
