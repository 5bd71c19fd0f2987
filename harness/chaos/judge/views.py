"""A trial's log as the checks see it: its effects and its state, with the noise masked."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from ..endpoints import STANDARD_KEY, identity_of, key_of
from ..faults import CALL, STOPS
from ..log import Attempt, Exchange, Log
from ..settings import Settings
from ..values import GENERATED, plain
from ..wire.bodies import document_in, fields_in
from ..wire.messages import Action, Canned
from .changes import Change, canonical, changes
from .masks import Mask, scrubbed
from .writes import Nature, ids_in, is_receipt, nature_of

LEDGER = "ledger"
_OVERWRITES = re.compile(r"(.*\.)?_?(delete|ensure|put|remove|set|upsert)(_\w+)?")
"""Functions that may repeat, as PUT and DELETE may."""
_SAYS_REPEATED = re.compile(rb"already|duplicate[^,}]*true|replay[^,}]*true", re.IGNORECASE)


@dataclass(frozen=True, eq=False, slots=True)
class Effect:
    """One change in the outside world, however many requests asked for it."""

    endpoint: str
    content: Any
    """Masked."""
    signature: str
    exchange: Exchange | None
    """The first request. None for an entry of the user's ledger."""

    @property
    def node(self) -> str:
        return self.exchange.attempt.node if self.exchange else ""


class Lens:
    """Learns from fault-free runs what varies by itself."""

    def __init__(self, settings: Settings, clean: Sequence[Log]) -> None:
        self._settings = settings
        # An id that every run has, such as an order's, tells things apart and must stay.
        self._stable = frozenset.intersection(*map(_generated_in, clean)) | frozenset(
            GENERATED.findall(str(plain(settings.input)))
        )
        first, *others = map(self._subjects, clean)
        self.masks = defaultdict(
            Mask, {key: Mask.between(first[key], (other[key] for other in others)) for key in first}
        )

    def view(self, log: Log) -> "View":
        state = scrubbed(log.state, self._stable)
        heard = {
            exchange: canonical(self._masked("answer", exchange.endpoint, answer))
            for exchange, answer in self._answers(log)
            if exchange.heard
        }
        return View(log, list(self._effects(log)), state, self.masks["state", ""], heard)

    def commits(self, log: Log) -> list[Exchange]:
        return [
            exchange
            for exchange in log.exchanges
            if exchange.answer
            and (exchange.answer.status < 300 or exchange.answer.status == 303)
            and self.nature(exchange).writes
        ]

    def nature(self, exchange: Exchange) -> Nature:
        return nature_of(exchange, self._settings.reads, self._settings.writes)

    def content(self, exchange: Exchange) -> Any:
        return self._masked("write", exchange.endpoint, self._request(exchange))

    def _effects(self, log: Log) -> Iterator[Effect]:
        for entry in log.ledger or ():
            content = self._masked("write", LEDGER, scrubbed(entry, self._stable))
            yield Effect(LEDGER, content, canonical(content), None)
        earlier: dict[object, list[Exchange]] = defaultdict(list)
        for exchange in self.commits(log) if log.ledger is None else ():
            content, request, key = (
                self.content(exchange),
                exchange.request,
                key_of(exchange.request),
            )
            signature = f"{request.method} {canonical(content)}"
            is_keyed = key is not None and key.is_certain
            alike = earlier[(request.method, request.path, key) if is_keyed else (signature, key)]
            if not any(_is_same_effect(first, exchange) for first in alike):
                alike.append(exchange)
                yield Effect(exchange.endpoint, content, signature, exchange)

    def _masked(self, kind: str, endpoint: str, value: Any) -> Any:
        return self.masks[kind, endpoint].over([value])[0]

    def _subjects(self, log: Log) -> dict[tuple[str, str], Any]:
        subjects: dict[tuple[str, str], Any] = defaultdict(list)
        subjects["state", ""] = scrubbed(log.state, self._stable)
        subjects["write", LEDGER] = scrubbed(log.ledger or [], self._stable)
        for exchange in self.commits(log):
            subjects["write", exchange.endpoint].append(self._request(exchange))
        for exchange, answer in self._answers(log):
            subjects["answer", exchange.endpoint].append(answer)
        return subjects

    def _request(self, exchange: Exchange) -> Any:
        url = urlsplit(exchange.request.url)
        path = {str(index): part for index, part in enumerate(url.path.split("/"))}
        body = document_in(exchange.request.body)
        content = {"host": url.hostname, "path": path, "query": fields_in(url.query), "body": body}
        return scrubbed(content, self._stable)

    def _answers(self, log: Log) -> Iterator[tuple[Exchange, Any]]:
        for exchange in log.exchanges:
            if answer := exchange.answer:
                told = {"status": answer.status, "body": document_in(answer.body)}
                yield exchange, scrubbed(told, self._stable)


def _generated_in(log: Log) -> frozenset[str]:
    texts = [f"{sent.request.url} {sent.request.body!r}" for sent in log.exchanges]
    return frozenset(GENERATED.findall(" ".join([*texts, str(log.state)])))


def _is_same_effect(first: Exchange, again: Exchange) -> bool:
    """They have the same key, or else the same content and no key."""
    assert first.answer and again.answer
    if isinstance(again.request, Action):
        return again.request.can_repeat
    key, ids = key_of(again.request), (ids_in(first.answer), ids_in(again.answer))
    if key:  # A key under another name counts unless the service showed that it ignores it.
        return key.name == STANDARD_KEY or ids[0] == ids[1]
    if again.request.method in ("PUT", "DELETE"):
        return first.request.url == again.request.url
    if again.request.method == CALL:
        return bool(_OVERWRITES.fullmatch(again.request.url)) and first.request == again.request
    is_canned = isinstance(again.answer, Canned) and again.request.method != "PATCH"
    if again.answer.status == 201 or is_canned:
        return False
    if _SAYS_REPEATED.search(again.answer.body) and again.answer.body != first.answer.body:
        return True
    is_echo = again.answer.body == first.answer.body and not is_receipt(again.answer)
    made_by_service = [id for id in ids[0] if str(id).encode() not in first.request.body]
    recognised = (
        first.answer.status == 201 or bool(made_by_service) or again.request.method == "PATCH"
    )
    return recognised and (ids[0] == ids[1] if ids[0] else is_echo)


@dataclass(frozen=True, eq=False)
class View:
    log: Log
    effects: list[Effect]
    state: Any
    mask: Mask
    heard: dict[Exchange, str]
    """What the services told the application, masked."""

    @cached_property
    def answers(self) -> set[tuple[str, str]]:
        return {(sent.endpoint, answer) for sent, answer in self.heard.items()}

    @cached_property
    def polls(self) -> Counter[str]:
        """What finished attempts heard, where the answer to one request changed over time."""
        told = defaultdict(set)
        for sent, answer in self.heard.items():
            told[identity_of(sent.request)].add(answer)
        return Counter(
            answer
            for sent, answer in self.heard.items()
            if sent.attempt.how == "returned" and len(told[identity_of(sent.request)]) > 1
        )

    @cached_property
    def signatures(self) -> Counter[str]:
        return Counter(effect.signature for effect in self.effects)

    @cached_property
    def absorbed(self) -> bool:
        """Did the application meet a failure and carry on, other than by the engine's retry?"""
        log = self.log
        returned = {attempt.task for attempt in log.attempts if attempt.how == "returned"}
        hit = [sent.attempt for sent in log.exchanges if sent.fault not in ("", *STOPS)]
        hit += [attempt for attempt in log.attempts if attempt.struck]
        return any(attempt.is_handler for attempt in log.attempts) or any(
            attempt.how in ("returned", "paused") or (log.finished and attempt.task not in returned)
            for attempt in hit
        )

    @property
    def victim(self) -> Attempt | None:
        """The attempt that the last fault struck."""
        struck = self.log.fired.get(len(self.log.point.faults) - 1)
        return struck.attempt if isinstance(struck, Exchange) else struck

    @property
    def victim_place(self) -> str:
        struck = self.log.fired.get(len(self.log.point.faults) - 1)
        return struck.place if struck else ""

    def changes_from(self, base: "View") -> list[Change]:
        """A masked value still counts when it admits trouble."""
        return [
            change
            for change in changes(base.state, self.state)
            if not self.mask.covers(change.path) or (self.absorbed and change.admits_trouble)
        ]
