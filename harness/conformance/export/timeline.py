"""A history in a script's own words, which mean the same on every engine.

A script has one function for each *site*: a label without the keys of Sends. It writes its name
where the harness writes a numbered token, and `name#run` if the runs have to be told apart.
"""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, TypeVar

from ...model import history as h
from ...model.scenario import Scenario
from ...model.trace import trace_of
from .names import Names
from .outline import DEFAULT_HANDLER

_SIGNAL_NUMBER = re.compile(r"^(stream|write|callback)\d+=")

E = TypeVar("E", bound=h.Moment)


def sent_in(call: int, what: str) -> str:
    return f"{what} {call}" if call > 1 else what


def answer_to(question: str, call: int, numbered: bool) -> str:
    return f"answer {call} to {question}" if numbered else f"answer to {question}"


class Timeline:
    def __init__(self, scenario: Scenario, history: h.History, numbered: bool = False) -> None:
        self.scenario, self.history, self.numbered = scenario, history, numbered
        self.trace = trace_of(scenario, history)
        self.names = Names(scenario.graph)
        self.sites: dict[int, str] = {}
        """By invocation."""
        self.calls: list[int] = []
        """For each event, the number of its call, from 1."""
        self._runs: Counter[str] = Counter()
        self._tokens: dict[int | None, tuple[str, str, str]] = {}
        """By number: the token, and what a script writes for it, plain and numbered."""
        self._phrases: dict[str, str] = {}
        call = 0
        for event in history:
            call += isinstance(event, h.CallBegan)
            self.calls.append(call)
            self._learn(event, call)

    def events(self, kind: type[E], call: int | None = None) -> Iterator[E]:
        for event, number in zip(self.history, self.calls, strict=True):
            if isinstance(event, kind) and call in (None, number):
                yield event

    def call_of(self, event: h.Moment) -> int:
        return self.calls[event.seq]

    def site_of(self, event: h.Moment) -> str:
        """Empty for an event of no function."""
        return self.sites.get(getattr(event, "id", 0), "")

    def starts(self, site: str) -> list[h.Began]:
        return [event for event in self.events(h.Began) if self.sites[event.id] == site]

    def labels_at(self, site: str) -> set[str]:
        return {event.label for event in self.starts(site)}

    def named_in(self, text: str) -> list[str]:
        """The sites that a sentence about this history speaks of, in its order."""
        # A label, with its number if it is a token. The first word of "a retry" is no node.
        labels = re.findall(r"(?<![\w#])(?!a (?:retry|second|call)\b)\w[\w|:()]*", text)
        sites = (re.sub(r":\(.*\)", "", label).rstrip(":") for label in labels)
        return [site for site in dict.fromkeys(sites) if site in self.names.functions]

    def in_script(self, value: Any) -> Any:
        """`value` as it would be in a script's run."""
        if isinstance(value, list | tuple):
            return [self.in_script(item) for item in value]
        if isinstance(value, dict):
            if {"role", "content"} <= value.keys():
                return self.in_script(value["content"])
            return {self.in_script(k): self.in_script(v) for k, v in value.items()}
        if not isinstance(value, str):
            return value
        if value in self._phrases:
            return self._phrases[value]
        token, plain, counted = self._tokens.get(h.token_number(value), ("", "", ""))
        if not token or not value.endswith(token):
            return value
        start = _SIGNAL_NUMBER.sub(r"\1=", value.removesuffix(token))
        return start + (counted if self.numbered else plain)

    def _learn(self, event: h.Event, call: int) -> None:
        match event:
            case h.Began():
                site = self.sites[event.id] = self._site(event)
                self._runs[site] += 1
                token, name = f"{event.label}#{event.id}", self.names.of(site)
                self._tokens[event.id] = token, name, f"{name}#{self._runs[site]}"
            case h.Asked():
                ordinal = event.question.rpartition("?")[2].partition("@")[0]
                self._phrases[event.question] = self.names.of(f"{self.sites[event.id]}?{ordinal}")
            case h.Ended():
                for sent in event.sends:
                    number = sent.key.rpartition(":")[2]
                    self._phrases[sent.key] = f"{self.names.of(self.sites[event.id])}:{number}"
            case h.CallBegan():
                for token in event.writes.get("log", ()):
                    self._name(token, sent_in(call, h.token_label(token)))
                for asked, answer in event.answers.items():
                    self._name(answer, answer_to(self.in_script(asked), call, self.numbered))
                self._name(event.context, f"context {call}")

    def _name(self, token: object, name: str) -> None:
        if isinstance(token, str) and (number := h.token_number(token)) is not None:
            self._tokens.setdefault(number, (token, name, name))

    def _site(self, event: h.Began) -> str:
        outer, own = "", event.label
        if event.parent is not None:
            outer = self.sites[event.parent]
            own = own.removeprefix(self.trace.by_id[event.parent].label)
        if event.default:
            return outer + (own[: own.index("|") + 1] if outer else "") + DEFAULT_HANDLER
        return outer + (own.replace(f":({event.key})", "", 1) if event.key else own)
