"""duplicate-effect: something that was meant once was done twice."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import product

from ..endpoints import key_of
from ..faults import CALL
from ..log import Exchange, Log
from ..wire.messages import Action, Request
from .changes import ABSENT, Change, changes
from .views import Effect, View
from .violation import Case, Violation
from .writes import ids_in

CHECK = "duplicate-effect"
_ROUTING_FIELDS = ("backend", "gateway", "processor", "provider", "region", "via")
_SAFE_TO_REPEAT = {
    "SQL": "Give the row a unique key from the state, and write it with ON CONFLICT.",
    "FILE": "Write a whole file under a name from the state, or look for the entry first.",
    "RUN": "Give the program a key from the state, or check first whether its work is done.",
    "CONNECT": "Send a key that is derived from the state.",
}


def duplicate_effects(case: Case) -> Iterator[Violation]:
    for first, again in repeats(case.view, case.base):
        if first.exchange and again.exchange:
            yield _explained(first.exchange, again.exchange, case.log)
        else:
            node = case.view.victim.node if case.view.victim else ""
            yield Violation(
                CHECK,
                "ledger",
                node,
                case.view.victim_place,
                f"The ledger holds {case.show(again.content)} more often than it should.",
                "Give the write an idempotency key that is derived from the state.",
            )


def repeats(view: View, base: View | None) -> Iterator[tuple[Effect, Effect]]:
    """Each effect that repeats an earlier one, with that one."""
    known = base.signatures if base else Counter[str]()
    groups: dict[str, list[Effect]] = defaultdict(list)
    for effect in view.effects:
        groups[effect.signature].append(effect)
    for signature, alike in groups.items():
        if len(alike) > max(known[signature], 1):
            for index, again in enumerate(alike):
                earlier = (
                    first
                    for first in reversed(alike[:index])
                    if _repeats(first, again, view, signature in known)
                )
                if first := next(earlier, None):
                    yield first, again
    if base:
        yield from _reworded(view, base)
        yield from _rerouted(view, base)


def _repeats(first: Effect, again: Effect, view: View, exceeds_base: bool) -> bool:
    """Two equal effects may both be meant, as are two equal lines of an order."""
    one, other = first.exchange, again.exchange
    if one is None or other is None:
        return True
    if _was_undone(one, other, view):
        return False
    if one.attempt.task == other.attempt.task:
        return exceeds_base or one.attempt is not other.attempt or not one.heard
    if one.attempt.life != other.attempt.life:
        return exceeds_base or one.attempt.node == other.attempt.node
    if one.attempt.superstep[0][1] == other.attempt.superstep[0][1] and _are_siblings(one, other):
        return False
    is_unkeyed = key_of(other.request) is None and one.attempt.node == other.attempt.node
    return (
        exceeds_base or not one.heard or (is_unkeyed and _names_same_things(one, other, view.log))
    )


def _names_same_things(one: Exchange, other: Exchange, log: Log) -> bool:
    """Random ids are masked, so that writes about two different things can look equal."""
    texts = (f"{sent.request.url} {sent.request.body!r}" for sent in (one, other))
    ours, theirs = (log.issued.intersection(re.findall(r"[\w-]+", text)) for text in texts)
    return ours == theirs


def _are_siblings(one: Exchange, other: Exchange) -> bool:
    """Do they belong to two parallel tasks, as Send makes them?"""
    for ours, theirs in zip(
        one.attempt.lineage()[::-1], other.attempt.lineage()[::-1], strict=False
    ):
        if ours.task != theirs.task:
            return ours.step == theirs.step
        if ours is not theirs:
            return False
    return False


def _was_undone(one: Exchange, other: Exchange, view: View) -> bool:
    """Reserve, release, reserve again: a write between them takes the first one back."""
    assert one.answer
    ids = [str(id) for id in ids_in(one.answer)]
    for effect in view.effects:
        between = effect.exchange
        if between and one.seq < between.seq < other.seq and _undoes(between):
            text = f"{between.request.url} {between.request.body!r}"
            if not ids or any(id in text for id in ids):
                return True
    return False


def _undoes(exchange: Exchange) -> bool:
    name = exchange.endpoint.lower()
    return any(
        word in name
        for word in ("cancel", "delete", "refund", "release", "rever", "rollback", "undo", "void")
    )


def _reworded(view: View, base: View) -> Iterator[tuple[Effect, Effect]]:
    """A task ran again and sent other content, such as a new time or number, to the same place."""
    surplus = Counter(effect.endpoint for effect in view.effects)
    surplus.subtract(effect.endpoint for effect in base.effects)
    expected = {effect.endpoint for effect in base.effects}
    by_turn: dict[object, Effect] = {}
    turns: Counter[object] = Counter()
    for again in view.effects:
        sent = again.exchange
        if sent is None or not _adds(sent.request) or again.endpoint not in expected:
            continue
        turns[sent.attempt, again.endpoint] += 1
        first = by_turn.setdefault(
            (sent.attempt.task, again.endpoint, turns[sent.attempt, again.endpoint]), again
        )
        if (
            surplus[again.endpoint] > 0
            and (first.signature in base.signatures)
            and again.signature not in base.signatures
        ):
            differences = list(changes(first.content, again.content))
            if (
                len(differences) == 1
                and not differences[0].admits_trouble
                and differences[0].path[-1] != "*"
            ):
                yield first, again


def _adds(request: Request) -> bool:
    return not request.can_repeat if isinstance(request, Action) else request.method == "POST"


def _rerouted(view: View, base: View) -> Iterator[tuple[Effect, Effect]]:
    """A write whose answer was lost was made again in another way, as with a second provider."""
    kinds = Counter(map(_kind, view.effects))
    kinds.subtract(map(_kind, base.effects))
    unheard = [effect for effect in view.effects if effect.exchange and effect.exchange.disturbed]
    for first, again in product(unheard, view.effects):
        one, other = first.exchange, again.exchange
        if (
            one
            and other
            and one.seq < other.seq
            and other.request.method == "POST"
            and _kind(first) == _kind(again) != "*"
            and kinds[_kind(again)] > 0
            and again.signature not in (first.signature, *base.signatures)
            and not _was_undone(one, other, view)
            and all(map(_is_routing, changes(first.content, again.content)))
        ):
            yield first, again


def _kind(effect: Effect) -> str:
    return effect.endpoint.rpartition("/")[2]


def _is_routing(change: Change) -> bool:
    is_added = change.before is ABSENT and not change.admits_trouble
    return is_added or change.path[0] in ("host", "path") or change.path[-1] in _ROUTING_FIELDS


def _explained(first: Exchange, again: Exchange, log: Log) -> Violation:
    node, keys = again.attempt.node, (key_of(first.request), key_of(again.request))
    marks = frozenset((first.seq, again.seq))
    occasion = _occasion(first, again, log)
    if isinstance(again.request, Action):
        cause, remedy = "Nothing makes it safe to repeat.", _SAFE_TO_REPEAT[again.request.method]
    elif keys[1] is None:
        cause, remedy = "It has no idempotency key.", "Send a key that is derived from the state."
        if again.request.method == CALL:
            remedy = "Give the function an idempotency_key that is derived from the state."
        if again.request.method == "PUT":
            cause, remedy = "Its URL changed.", "Derive the URL from the state."
    elif keys[0] == keys[1]:
        cause, remedy = (
            f"The service ignores its {keys[1].name}.",
            "Send the key as the service expects it.",
        )
    else:
        cause, remedy = "Its idempotency key changed.", "Derive the key from the state."
    if first.attempt.how == "paused":
        remedy = (
            f"A node starts again on resume, so move the write behind the interrupt. Or: {remedy}"
        )
    if keys[0] != keys[1] and _lost_its_checkpoint(first, again):
        remedy = 'Derive the key from the input, or run with durability="sync".'
        if not _minted_earlier(first, again, log):
            summary = (
                f"{again.endpoint} repeats if the process dies before the checkpointer has caught "
                "up, because its key comes from the engine or from a service's answer."
            )
            return Violation(
                "needs-sync-durability",
                node,
                node,
                again.place,
                summary,
                remedy,
                marks,
                is_advice=True,
            )
        cause = "Its idempotency key was made up in a step whose checkpoint had not been saved yet."
    summary = f"{again.endpoint} took effect twice {occasion}. {cause}"
    return Violation(CHECK, f"{node}/{again.endpoint}", node, again.place, summary, remedy, marks)


def _occasion(first: Exchange, again: Exchange, log: Log) -> str:
    if first.attempt.call == again.attempt.call:
        return "on a retry" if first.attempt.task == again.attempt.task else "in one run"
    return {
        "paused": "around an interrupt",
        "raised": "when the failed run was resumed",
        "aborted": "when the cancelled run was resumed",
        "drained": "when the drained run was resumed",
    }.get(log.calls[first.attempt.call].how, "after a crash")


def _lost_its_checkpoint(first: Exchange, again: Exchange) -> bool:
    return first.attempt.life != again.attempt.life and first.attempt.task != again.attempt.task


def _minted_earlier(first: Exchange, again: Exchange, log: Log) -> bool:
    """Did the part of the key that changed come from the state, and from no service?"""
    answers = b" ".join(
        sent.answer.body for sent in log.exchanges if sent.answer and sent.seq < first.seq
    )
    return any(
        part.encode(errors="replace") not in answers for part in first.key_parts - again.key_parts
    )
