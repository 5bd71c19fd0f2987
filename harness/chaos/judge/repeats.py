"""Which effects repeat an earlier one that was meant to be the only one."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple
from urllib.parse import unquote_plus, urlsplit

from ..endpoints import Key, key_of
from ..log import Exchange
from ..values import grouped, leaves
from ..wire.messages import STORE, Action, Generated, fields_in
from ..wire.operations import STDIO, payload_of
from .changes import ABSENT, Change, changes, words_in
from .prompts import was_shown_the_first
from .sameness import is_deletion, is_id_name, receipts_in
from .views import Effect, View
from .writes import Rules

OTHER_WORDS = "the second has other words, and may be another message"
SHOWN = "the model had been shown the first, and a real one might not have asked for the second"
_CALLED_AGAIN = "the model called the tool again, having heard that it failed"
_UNLOCKS = re.compile(r"(?i)unlock|\b(lock|lease)s?\b.*release")


class Repeat(NamedTuple):
    first: Effect
    again: Effect
    caveat: str = ""
    """Why it may be none, if only the meaning of some words could tell."""


def repeats(view: View, *, is_compared: bool) -> Iterator[Repeat]:
    """Each effect that repeats an earlier one, with that one."""
    for repeat in _repeats_in(view, is_compared):
        one, other = repeat.first.exchange, repeat.again.exchange
        if _was_asked_for_twice(repeat, view):
            continue
        if not (one and other):
            yield repeat
        elif _is_called_anew(one, other, view):
            yield from [repeat._replace(caveat=_CALLED_AGAIN)] * one.disturbed
        elif not _is_deleted(one, view):
            yield repeat._replace(caveat=SHOWN) if was_shown_the_first(other, view) else repeat


def _was_asked_for_twice(repeat: Repeat, view: View) -> bool:
    """Each of two doubled calls may do what one call does, but no more than that."""
    one, other, again = repeat.first.exchange, repeat.again.exchange, repeat.again
    doubled = next((it for it in view.log.exchanges if it.fault.name == "doubled"), None)
    if not doubled:
        return False
    if one and other and (one.seq < doubled.seq or is_done_over(one, other)):
        return False
    usual = (*view.fewer, view)[0].effects
    ours, theirs = (
        sum(it.endpoint == again.endpoint for it in each) for each in (view.effects, usual)
    )
    return ours <= 2 * max(theirs, 1)


def is_done_over(one: Exchange, other: Exchange) -> bool:
    """By a retry or a resume of a task that both belong to, or because the first was not heard."""
    pairs = zip(one.attempt.lineage()[::-1], other.attempt.lineage()[::-1], strict=False)
    is_retry = any(a.task == b.task and a is not b for a, b in pairs)
    is_lost = one.attempt.process != other.attempt.process and one.tool.id == other.tool.id
    return is_retry or is_lost or (one.disturbed and one.tool.id == other.tool.id)


def _is_called_anew(one: Exchange, other: Exchange, view: View) -> bool:
    """That the built-in model calls a tool twice says nothing of the application.

    Nor does a stub that does so in a conversation for which it was not written.
    """
    is_redone = one.attempt is not other.attempt and _is_same_step(one, other)
    is_built_in = any(isinstance(sent.answer, Generated) for sent in view.log.exchanges)
    is_ours = is_built_in or view.log.point.has_bad_answer
    return bool(one.tool.id) and one.tool.id != other.tool.id and is_ours and not is_redone


def _is_same_step(one: Exchange, other: Exchange) -> bool:
    is_parallel = one.attempt.process == other.attempt.process and _are_siblings(one, other)
    return one.attempt.superstep == other.attempt.superstep and not is_parallel


def _is_deleted(put: Exchange, view: View) -> bool:
    """As by a node that clears what it finds in a store, and then fills it again."""
    later = (it for it in view.commits if it.seq > put.seq and it.request.method == STORE)
    items = (it.request.headers["item"] for it in later if is_deletion(it))
    return put.request.method == STORE and put.request.headers["item"] in items


def _repeats_in(view: View, is_compared: bool) -> Iterator[Repeat]:
    known = view.base.signatures if is_compared else Counter[str]()
    found = []
    for signature, alike in grouped((it.signature, it) for it in view.effects).items():
        for index, again in enumerate(alike) if len(alike) > known[signature] else ():
            for first in reversed(alike[:index]):
                if _repeats(first, again, view, signature in known):
                    found.append(Repeat(first, again))
                    break
    for repeat in (*found, *(_rerouted(view) if is_compared else ())):
        undoing = list(_undoing(repeat, view))
        if not undoing:
            yield repeat
        elif not any(map(is_deletion, undoing)):
            yield repeat._replace(caveat=f"{undoing[0].endpoint} may have taken the first one back")
    if is_compared:
        yield from _reworded(view)


def _repeats(first: Effect, again: Effect, view: View, exceeds_base: bool) -> bool:
    """Two equal effects may both be meant, as are two equal lines of an order."""
    one, other = first.exchange, again.exchange
    if one is None or other is None:
        return True
    if one.attempt.task == other.attempt.task:
        return exceeds_base or one.attempt is not other.attempt or not one.heard
    if one.attempt.process != other.attempt.process:
        return exceeds_base or one.attempt.node == other.attempt.node
    if one.attempt.superstep[0][1] == other.attempt.superstep[0][1] and _are_siblings(one, other):
        return False
    if isinstance(other.request, Action):  # A loop may well count, or append a line, in each turn.
        return exceeds_base
    is_unkeyed = key_in(other) is None and one.attempt.node == other.attempt.node
    # Random ids are masked, so that writes about two different things can look equal.
    ours, theirs = (view.log.issued & set(re.findall(r"[\w-]+", it.text)) for it in (one, other))
    return exceeds_base or not one.heard or (is_unkeyed and ours == theirs)


def key_in(exchange: Exchange) -> Key | None:
    """A function that stores under its arguments has those for a key, whatever they are called."""
    request = exchange.request
    is_keyed = exchange.memory == "sets" and not exchange.inner
    return key_of(request) or (Key("arguments", request.body.decode()) if is_keyed else None)


def _are_siblings(one: Exchange, other: Exchange) -> bool:
    """Do they belong to two parallel tasks, as Send makes them?"""
    left, right = (reversed(sent.attempt.lineage()) for sent in (one, other))
    for ours, theirs in zip(left, right, strict=False):
        if ours is not theirs:
            return ours.task != theirs.task and ours.step == theirs.step
    return False


def _undoing(repeat: Repeat, view: View) -> Iterator[Exchange]:
    """Reserve, release, reserve again: the writes between them that may take the first back."""
    one, other = repeat.first.exchange, repeat.again.exchange
    if one is None or other is None or one.request.method == STORE:
        return
    ids, usual = receipts_in(one), {sent.endpoint for sent in view.normalizer.fault_free.exchanges}
    later = {sent.endpoint for sent in view.log.exchanges if sent.seq > other.seq}
    for between in (effect.exchange for effect in view.effects if effect.exchange):
        if one.seq < between.seq < other.seq and between.endpoint != one.endpoint:
            is_named = _mentions(between, ids)
            # A step that follows the write every time is no reaction to a failure.
            is_reaction = between.endpoint not in usual or (
                is_named and between.endpoint not in later
            )
            refers = is_named if ids else _is_about(between, one)
            is_locking = any(_UNLOCKS.search(it.endpoint) for it in (one, between))
            if refers and (is_reaction or is_deletion(between) or is_locking):
                yield between


def _mentions(exchange: Exchange, values: set[str]) -> bool:
    url, rows = urlsplit(exchange.request.url), leaves(payload_of(exchange.request))
    text = " ".join([unquote_plus(f"{url.path} {url.query}"), *(str(leaf) for _, leaf in rows)])
    escaped = (re.escape(value) for value in values if value in text)
    return any(re.search(rf"(?<![A-Za-z\d]){it}(?![A-Za-z\d])", text) for it in escaped)


def _is_about(later: Exchange, write: Exchange) -> bool:
    """Does it go to the same resource or table, or name the same thing? An amount is no name."""
    request, key = write.request, key_of(write.request)
    if request.method == later.request.method == "SQL":
        is_same_place = request.url.split()[1:] == later.request.url.split()[1:]
    else:
        ours, theirs = (it.request.url.partition("?")[0].rstrip("/") for it in (write, later))
        is_same_place = ours == theirs or (request.path != "/" and theirs.startswith(f"{ours}/"))
    rows = leaves([payload_of(request), fields_in(urlsplit(request.url).query)])
    names = {
        str(leaf)
        for path, leaf in rows
        if leaf and (is_id_name(path[-1]) or (isinstance(leaf, str) and not leaf.isdigit()))
    }
    segments = zip(request.path.split("/"), write.route.partition(" ")[2].split("/"), strict=False)
    names |= {segment for segment, shown in segments if shown == "*"}
    return is_same_place or _mentions(later, names | ({key.value} if key else set()))


def _reworded(view: View) -> Iterator[Repeat]:
    """A task ran again and sent other content, such as a new time or number, to the same place."""
    expected = Counter(effect.endpoint for effect in view.base.effects)
    surplus = Counter(effect.endpoint for effect in view.effects) - expected
    usual = view.base.signatures
    by_turn: dict[object, Effect] = {}
    turns: Counter[object] = Counter()
    for again in view.effects:
        sent, endpoint = again.exchange, again.endpoint
        if not (sent and expected[endpoint] and surplus[endpoint] and _adds(sent, view.rules)):
            continue
        turns[sent.attempt, endpoint] += 1
        turn = sent.attempt.task, endpoint, turns[sent.attempt, endpoint]
        first = by_turn.setdefault(turn, again)
        if view.bad_answer and first.exchange and first.exchange.attempt is not sent.attempt:
            # The first was made from the bad answer, before that made its node fail.
            yield from [Repeat(first, again)] * (first.signature not in usual)
        if first.signature not in usual or again.signature in usual:
            continue
        others = [c for c in changes(first.content, again.content) if not view.could_count(c)]
        if len(others) <= 1 and all(change.path[-1] != "*" for change in others):
            assert first.exchange
            has_words = any(change.new_words - view.words_heard for change in others)
            # One line that sends no key cannot tell its second message from a repeat.
            is_meant = has_words and (first.exchange.stack != sent.stack or key_of(sent.request))
            yield Repeat(first, again, OTHER_WORDS if is_meant else "")


def _adds(exchange: Exchange, rules: Rules) -> bool:
    request = exchange.request
    if isinstance(request, Action):
        return not request.can_repeat
    is_adding = exchange.memory == "adds" or request.method in ("POST", STDIO)
    return is_adding and not rules.overwrites(exchange)


def _rerouted(view: View) -> Iterator[Repeat]:
    """A write whose answer was lost was made again in another way, as with a second provider."""
    kinds = Counter(map(_kind, view.effects)) - Counter(map(_kind, view.base.effects))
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
            and again.signature not in (first.signature, *view.base.signatures)
        ):
            differences = list(changes(first.content, again.content))
            worded = [it for it in differences if it.path[0] not in ("host", "path", "operations")]
            changed = [it for it in worded if it.before is not ABSENT]
            if len(changed) <= 1 and all(_may_route(it, view) for it in changed):
                is_sure = not worded or _stands_in(other, first, view)
                yield Repeat(first, again, "" if is_sure else OTHER_WORDS)


def _kind(effect: Effect) -> str:
    return effect.endpoint.rpartition("/")[2]


def _may_route(change: Change, view: View) -> bool:
    """A name of the application's own choosing, as a provider's is."""
    is_text = isinstance(change.before, str) and isinstance(change.after, str)
    return is_text and bool(change.new_words) and not words_in(change.after) & view.words_heard


def _stands_in(other: Exchange, first: Effect, view: View) -> bool:
    """Does the state keep its receipt where the comparison run keeps that of the first write?"""
    base = view.base
    meant = (it.exchange for it in base.effects if it.signature == first.signature and it.exchange)
    ours, theirs = receipts_in(other), {id for sent in meant for id in receipts_in(sent)}
    places = {path for path, leaf in leaves(base.log.state) if str(leaf) in theirs}
    return any(path in places and str(leaf) in ours for path, leaf in leaves(view.log.state))
