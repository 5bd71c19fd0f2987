"""A trial's log as the checks see it: its effects and its state, with the noise masked."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from ..endpoints import identity_of, key_of, without_keys
from ..faults import NO_FAULT
from ..log import Attempt, Exchange, Log
from ..settings import Settings
from ..values import GENERATED, leaves, plain, unmatched
from ..wire.bodies import fields_in
from ..wire.operations import operations_in, payload_of
from .changes import Change, canonical, changes, is_token, words_in
from .masks import MASKED, Mask, scrubbed
from .models import is_model_call
from .sameness import sameness
from .writes import Rules

LEDGER = "ledger"
_FEWEST_MILLISECONDS = 100
"""A smaller whole number may be a count."""


@dataclass(frozen=True, eq=False, slots=True)
class Effect:
    """One change in the outside world, however many requests asked for it."""

    endpoint: str
    content: Any
    """Masked."""
    signature: str
    exchange: Exchange | None
    """The first request. None for an entry of the user's ledger."""
    possible_repeats: list[Exchange] = field(default_factory=list)
    """Later requests for it, of which only the service's words tell whether they took effect."""

    @property
    def node(self) -> str:
        return self.exchange.attempt.node if self.exchange else ""


def beyond(effects: list[Effect], others: list[Effect]) -> list[Effect]:
    return unmatched(effects, others, lambda effect: effect.signature)


class Normalizer:
    """Learns from fault-free runs what varies by itself."""

    def __init__(self, settings: Settings, fault_free: Sequence[Log]) -> None:
        declared = {subject: trait for log in fault_free for subject, trait in log.declared.items()}
        calls = (sent for log in fault_free for sent in log.exchanges if sent.memory != "unseen")
        in_memory = frozenset(call.endpoint for call in calls)
        self.rules = Rules(settings.reads, settings.writes, declared, in_memory)
        self.fault_free = fault_free[0]
        self._input = plain(settings.input)
        # An id that every run has, such as an order's, tells things apart and must stay.
        self._stable = frozenset.intersection(*map(_generated_in, fault_free)) | frozenset(
            GENERATED.findall(str(self._input))
        )
        first, *others = map(self._subjects, fault_free)
        self.masks = defaultdict(
            Mask, {key: Mask.between(first[key], (other[key] for other in others)) for key in first}
        )

    def view(self, log: Log) -> "View":
        state, answers = scrubbed(log.state, self._stable), dict(self._answers(log))
        heard = {
            exchange: canonical(self._masked("answer", exchange.endpoint, answer))
            for exchange, answer in answers.items()
            if exchange.heard
        }
        effects, told = self._effects(log), [answer["body"] for answer in answers.values()]
        return View(log, effects, state, self.masks["state", ""], heard, told, self._input)

    def commits(self, log: Log) -> list[Exchange]:
        return list(filter(self.rules.has_committed, log.exchanges))

    def content(self, exchange: Exchange) -> Any:
        return self._masked("write", exchange.endpoint, self._request(exchange))

    def _effects(self, log: Log) -> list[Effect]:
        if log.ledger is not None:
            entries = (
                self._masked("write", LEDGER, scrubbed(it, self._stable)) for it in log.ledger
            )
            return [Effect(LEDGER, content, canonical(content), None) for content in entries]
        effects: list[Effect] = []
        earlier: dict[object, list[Effect]] = defaultdict(list)
        for sent in self.commits(log):
            content, key = self.content(sent), key_of(sent.request)
            signature = f"{sent.request.method} {canonical(content)}"
            is_keyed = key is not None and key.is_certain
            alike = earlier[(sent.endpoint, sent.request.path) if is_keyed else signature, key]
            mask = self.masks["answer", sent.endpoint]
            for first in alike:
                assert first.exchange
                verdict = sameness(first.exchange, sent, self.rules, mask)
                if verdict == "unclear":
                    first.possible_repeats.append(sent)
                if verdict != "another":
                    break
            else:
                alike.append(Effect(sent.endpoint, content, signature, sent))
                effects.append(alike[-1])
        return effects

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
        request, url = exchange.request, urlsplit(exchange.request.url)
        labels = [operation.label for operation in operations_in(request)]
        content = {
            "host": url.hostname,
            "path": {str(index): part for index, part in enumerate(url.path.split("/"))},
            "operations": labels,
            # Beside an operation, the query names a session or signs the request.
            "query": {} if labels else without_keys(fields_in(url.query)),
            "body": without_keys(payload_of(request)),
        }
        return scrubbed(content, self._stable)

    def _answers(self, log: Log) -> Iterator[tuple[Exchange, Any]]:
        for exchange in log.exchanges:
            if exchange.answer:
                told = {"status": exchange.status, "body": exchange.result()}
                yield exchange, scrubbed(told, self._stable)


def _seconds_of(log: Log) -> float:
    return log.calls[-1].at - min((attempt.began for attempt in log.attempts), default=0)


def _generated_in(log: Log) -> frozenset[str]:
    texts = [f"{sent.request.url} {sent.request.body!r}" for sent in log.exchanges]
    return frozenset(GENERATED.findall(" ".join([*texts, str(log.state)])))


@dataclass(frozen=True, eq=False)
class View:
    log: Log
    effects: list[Effect]
    state: Any
    mask: Mask
    heard: dict[Exchange, str]
    """What the services told the application, masked."""
    told: list[Any]
    """The bodies of their answers, with what varies."""
    input: Any

    @cached_property
    def answers(self) -> set[tuple[str, str]]:
        return {(sent.endpoint, answer) for sent, answer in self.heard.items()}

    @cached_property
    def words_heard(self) -> set[str]:
        return words_in(self.told)

    @cached_property
    def statuses(self) -> dict[str, Any]:
        """The texts and flags at the top of the state that the application itself chose."""
        rows = self.state.items() if isinstance(self.state, dict) else ()
        foreign = {leaf for _, leaf in leaves([self.told, self.input]) if isinstance(leaf, str)}
        given = self.input if isinstance(self.input, dict) else {}
        return {
            key: value
            for key, value in rows
            if isinstance(value, bool) or (isinstance(value, str) and words_in(value))
            if value not in foreign and value != given.get(key) and MASKED not in str(value)
            if not self.mask.covers((key,))
        }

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
        returned = {attempt.task for attempt in log.attempts_that("returned")}
        hit = [it.attempt for it in log.exchanges if it.fault != NO_FAULT and not it.fault.stops]
        hit += [attempt for attempt in log.attempts if attempt.struck]
        return any(attempt.is_handler for attempt in log.attempts) or any(
            attempt.how in ("returned", "paused") or (log.finished and attempt.task not in returned)
            for attempt in hit
        )

    @property
    def faulted(self) -> Attempt | None:
        struck = self.log.struck
        return struck.attempt if isinstance(struck, Exchange) else struck

    @property
    def faulted_at(self) -> tuple[str, str]:
        """The node and the place at which the last fault struck."""
        faulted, struck = self.faulted, self.log.struck
        return (faulted.node, struck.place) if faulted and struck else ("", "")

    def changes_from(self, base: "View") -> list[Change]:
        return [
            change
            for change in changes(base.state, self.state)
            if not self._is_time(change, base)
            if not self.mask.covers(change.path)
            or (self.absorbed and self._is_remark(change, base))
        ]

    def _is_remark(self, change: Change, base: "View") -> bool:
        """Does a value that varies by itself hold words from neither chance nor a service?"""
        before, after = change.before, change.after
        if is_token(before) and is_token(after) and len(before) == len(after):
            return False
        words = change.new_words
        return bool(words - self.words_heard or (words and self._prompts - base._prompts))

    @cached_property
    def _prompts(self) -> set[str]:
        return {identity_of(sent.request) for sent in self.log.exchanges if is_model_call(sent)}

    def _is_time(self, change: Change, base: "View") -> bool:
        """Is it a number that has grown as a stopwatch would have, in seconds or milliseconds?"""
        if not change.is_number or change.after < change.before:
            return False
        units = [1] * isinstance(change.after, float)
        units += [1000] * (change.after - change.before >= _FEWEST_MILLISECONDS)
        return any(self._could_time(change, base, unit) for unit in units)

    def could_count(self, change: Change, base: "View") -> bool:
        """Could it be a count of tries or of seconds, which a fault rightly raises?"""
        if not change.is_number or change.after < change.before:
            return False
        ours, theirs = self.log, base.log
        tries = max(
            len(ours.attempts) - len(theirs.attempts), len(ours.exchanges) - len(theirs.exchanges)
        )
        return bool(change.after - change.before <= tries) or self._could_time(change, base, 1)

    def _could_time(self, change: Change, base: "View", unit: int) -> bool:
        was, now = (_seconds_of(view.log) for view in (base, self))
        return bool(change.before <= was * unit + 0.5 and change.after <= now * unit + 0.5)
