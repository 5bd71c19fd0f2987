"""A trial's log as the checks see it: its effects and its state, with the noise masked."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..endpoints import identity_of, key_of
from ..log import Attempt, Exchange, Log
from ..values import leaves, unmatched
from ..wire.messages import Generated
from .changes import Change, canonical, changes, is_token, words_in
from .masks import LEDGER, MASKED, Mask, Normalizer, scrubbed
from .models import is_model_call
from .sameness import sameness
from .senders import sender_of
from .writes import Rules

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


def beyond(effects: list[Effect], others: list[Effect]) -> list[Effect]:
    return unmatched(effects, others, lambda effect: effect.signature)


@dataclass(frozen=True, eq=False)
class View:
    log: Log
    normalizer: Normalizer
    fewer: Sequence["View"] = ()
    """The trials with none of its faults, with its first, and so on, up to all but its last."""

    @property
    def base(self) -> "View":
        """The comparison run. The fault-free run is its own, and so differs in nothing."""
        return self.fewer[-1] if self.fewer else self

    @property
    def rules(self) -> Rules:
        return self.normalizer.rules

    @property
    def mask(self) -> Mask:
        return self.normalizer.masks["state", ""]

    @cached_property
    def state(self) -> Any:
        return scrubbed(self.log.state, self.normalizer.stable)

    @cached_property
    def commits(self) -> list[Exchange]:
        return list(filter(self.rules.has_committed, self.log.exchanges))

    @cached_property
    def effects(self) -> list[Effect]:
        normalizer = self.normalizer
        if self.log.ledger is not None:
            entries = (scrubbed(entry, normalizer.stable) for entry in self.log.ledger)
            contents = (normalizer.masked("write", LEDGER, entry) for entry in entries)
            return [Effect(LEDGER, content, canonical(content), None) for content in contents]
        effects: list[Effect] = []
        earlier: dict[object, list[Effect]] = defaultdict(list)
        for sent in self.commits:
            content, key = normalizer.content(sent), key_of(sent.request)
            signature = f"{sent.request.method} {canonical(content)}"
            is_keyed = key is not None and key.is_certain
            alike = earlier[(sent.endpoint, sent.request.path) if is_keyed else signature, key]
            mask = normalizer.masks["answer", sent.endpoint]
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

    @cached_property
    def heard(self) -> dict[Exchange, str]:
        """What the services told the application, masked."""
        return {
            sent: canonical(self.normalizer.masked("answer", sent.endpoint, answer))
            for sent, answer in self.normalizer.answers(self.log).items()
            if sent.heard
        }

    @cached_property
    def told(self) -> list[Any]:
        """The bodies of their answers, with what varies."""
        return [answer["body"] for answer in self.normalizer.answers(self.log).values()]

    @cached_property
    def answers(self) -> set[tuple[str, str]]:
        return {(sent.endpoint, answer) for sent, answer in self._heard_from_outside.items()}

    @cached_property
    def _heard_from_outside(self) -> dict[Exchange, str]:
        """The built-in model says something else only if the application asks something else."""
        return {
            sent: said
            for sent, said in self.heard.items()
            if not isinstance(sent.answer, Generated) or sent.fault.name == "reworded"
        }

    @cached_property
    def words_heard(self) -> set[str]:
        return words_in(self.told)

    @cached_property
    def statuses(self) -> dict[str, Any]:
        """The texts and flags at the top of the state that the application itself chose."""
        given = self.normalizer.input
        rows = self.state.items() if isinstance(self.state, dict) else ()
        foreign = {leaf for _, leaf in leaves([self.told, given]) if isinstance(leaf, str)}
        initial = given if isinstance(given, dict) else {}
        return {
            key: value
            for key, value in rows
            if isinstance(value, bool) or (isinstance(value, str) and words_in(value))
            if value not in foreign and value != initial.get(key) and MASKED not in str(value)
            if not self.mask.covers((key,))
        }

    @cached_property
    def polls(self) -> Counter[str]:
        """What finished attempts heard, where the answer to one request changed over time."""
        told = defaultdict(set)
        for sent, answer in self._heard_from_outside.items():
            told[identity_of(sent.request)].add(answer)
        return Counter(
            answer
            for sent, answer in self._heard_from_outside.items()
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
        faulted = (it for it in log.exchanges if it.fault.name not in ("", "reworded"))
        hit = [it.attempt for it in faulted if not it.fault.stops]
        hit += [attempt for attempt in log.attempts if attempt.struck]
        return any(attempt.is_handler for attempt in log.attempts) or any(
            attempt.how in ("returned", "paused") or (log.finished and attempt.task not in returned)
            for attempt in hit
        )

    @property
    def bad_answer(self) -> Exchange | None:
        """Set if that was the last fault."""
        sent = self.log.struck
        return sent if isinstance(sent, Exchange) and sent.fault.is_bad_answer else None

    @property
    def is_reworded(self) -> bool:
        return any(fault.kind == "reworded" for fault in self.log.point.faults)

    @property
    def faulted(self) -> Attempt | None:
        struck = self.log.struck
        return struck.attempt if isinstance(struck, Exchange) else struck

    @property
    def faulted_at(self) -> tuple[str, str]:
        """The node and the place at which the last fault struck."""
        faulted, struck = self.faulted, self.log.struck
        return (faulted.node, struck.place) if faulted and struck else ("", "")

    @property
    def trigger(self) -> frozenset[str]:
        """The request whose failure led here, as a part of a finding that does not name it."""
        sent = self.log.struck
        if not isinstance(sent, Exchange):
            return frozenset()
        is_failure = not (sent.fault.stops or sent.fault.is_heard or sent.fault.ending == "hang")
        return frozenset([f"a failure of {sent.endpoint} in {sent.attempt.node}"] * is_failure)

    def statement(self, exchange: Exchange) -> str:
        return sender_of(exchange, self.normalizer.fault_free, self.log).name

    def ledger_kind(self, entry: Any) -> str:
        """A detail for an entry of the ledger, unless it is of the same kind as the first."""
        first = (self.normalizer.fault_free.ledger or [entry])[0]
        return "" if _kind_of(entry) == _kind_of(first) else f"/{_kind_of(entry)}"

    @property
    def has_recovered(self) -> bool:
        """A later fault can bring a retry that gets past an earlier one, and so ends better."""
        earlier = self.fewer[:-1]
        return any(it.signatures <= self.signatures and not self._changes(it) for it in earlier)

    @cached_property
    def differences(self) -> list[Change]:
        """How its state differs from that of the comparison run."""
        return self._changes(self.base)

    def _changes(self, base: "View") -> list[Change]:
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

    def could_count(self, change: Change) -> bool:
        """Could it be a count of tries or of seconds, which a fault rightly raises?"""
        if not change.is_number or change.after < change.before:
            return False
        base, ours, theirs = self.base, self.log, self.base.log
        tries = max(
            len(ours.attempts) - len(theirs.attempts), len(ours.exchanges) - len(theirs.exchanges)
        )
        return bool(change.after - change.before <= tries) or self._could_time(change, base, 1)

    def _could_time(self, change: Change, base: "View", unit: int) -> bool:
        was, now = (_seconds_of(view.log) for view in (base, self))
        return bool(change.before <= was * unit + 0.5 and change.after <= now * unit + 0.5)


def _seconds_of(log: Log) -> float:
    return log.calls[-1].at - min((attempt.began for attempt in log.attempts), default=0)


def _kind_of(entry: Any) -> str:
    """Its first plain word, as in "charge" or "/emails", or else its fields."""
    rows = list(leaves(entry))
    texts = (leaf for _, leaf in rows if isinstance(leaf, str))
    words = (re.match(r"/?([^\W\d_]+)($|[ :/])", text) for text in texts)
    fields = ",".join(sorted({path[0] for path, _ in rows if path}))
    return next((word[1] for word in words if word), fields)
