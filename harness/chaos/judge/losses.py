"""lost-effect: the run reports success, and some of its work was never done."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

from ..endpoints import identity_of, key_of
from ..faults import KINDS
from ..llm import reply_in
from ..log import Exchange, Log
from ..values import ITEM, leaves
from ..wire.messages import CALL, STORE, Generated
from .changes import ABSENT, Change, canonical, changes, is_token, words_in
from .masks import MASKED
from .models import following, is_model_call
from .prompts import is_a_reply, words_added
from .remedies import RUN_EACH_CALL, TELL, for_silence
from .repeats import repeats
from .resumes import skip_of
from .sameness import receipts_in
from .senders import host_of
from .traces import has_reacted, undone
from .views import Effect, View, beyond
from .violation import Violation, described, shown

Sign = Literal["none", "unclear", "plain"]
"""It is unclear if only the meaning of the words could tell a report of failure from a default."""

_SETTLE = "If the write matters, raise or end with another status. An --invariant settles it."
# Others, such as 402 and 409, are answers that an application may expect.
_REFUSALS = (307, 308, 400, 401, 403, 404, 405, 422, 429)


def lost_effects(view: View) -> Iterator[Violation]:
    if not view.fewer:
        yield from _shared_keys(view)
        yield from _ignored_refusals(view)
    elif not (view.log.finished and view.base.log.finished):
        return
    elif bad := view.bad_answer:
        yield from _asked_for_in_vain(view, bad)
    elif not _model_changed_its_mind(view):
        # A note in the store is lost along with the work that it records, which names the bug.
        missing = sorted(missing_effects(view), key=lambda it: it.endpoint.startswith(STORE))
        told = sign_of_failure(view) if missing and not view.has_recovered else "plain"
        # What a skipped step leaves in the state is no report of that.
        if told == "none" or (skip_of(missing, view) and not view.has_recovered):
            yield _explained(view, missing)
        elif told == "unclear":
            summary = (
                f"A fault can leave {missing[0].endpoint} undone while the run ends normally"
                f"{with_status(view)}. The only trace is that {_trace(view)}."
            )
            yield _explained(view, missing).as_advice(summary, _SETTLE)


def _asked_for_in_vain(view: View, bad: Exchange) -> Iterator[Violation]:
    """A model that says nothing asks for no write. One that calls twice, or mends a call, does."""
    log, usual = view.log, view.base.log
    good = (it for it in log.exchanges if it.normal and not it.disturbed)
    last = bad if bad.fault.name == "doubled" else next(good, None)
    reply = last and reply_in(last.request, last.answer)
    if not (last and reply and reply.calls) or has_reacted(view):
        return
    place = bad.attempt.node, bad.endpoint, bad.nth
    asked = (it for it in usual.exchanges if (it.attempt.node, it.endpoint, it.nth) == place)
    due = {sent for each in asked for sent in following(each, usual)}
    if missing := [it for it in undone(view) if it.exchange in due]:
        found = _explained(view, missing)
        when = "twice at once" if last is bad else "when it was asked again"
        yield replace(
            found,
            summary=f"{found.summary} The model had asked for it {when}.",
            remedy=RUN_EACH_CALL if last is bad else "Treat the second answer as the first.",
            detail=f"{found.detail.partition(' after ')[0]} after a bad answer",
        )


def _trace(view: View) -> str:
    news = news_in(view)
    own = (change for change in news if not is_a_reply(change, view))
    otherwise = "the model's reply changes" if news else "it makes another write"
    return next(map(described, own), otherwise)


def missing_effects(view: View) -> list[Effect]:
    if view.is_reworded:
        return undone(view)
    repeated = {it.again for it in repeats(view.base, is_compared=False)}
    meant = [effect for effect in view.base.effects if effect not in repeated]
    missing, surplus = beyond(meant, view.effects), beyond(view.effects, view.base.effects)
    for endpoint in {effect.endpoint for effect in surplus}:
        ours = [effect for effect in missing if effect.endpoint == endpoint]
        theirs = [effect for effect in surplus if effect.endpoint == endpoint]
        if _facts(ours) <= _facts(theirs):  # The same, in other batches.
            replaced = ours
        else:  # Other content stands in for the missing one, unless it is the same with less.
            replaced = [old for old, new in zip(ours, theirs, strict=False) if _says_more(new, old)]
        missing = [effect for effect in missing if effect not in replaced]
    return missing


def _facts(effects: list[Effect]) -> set[Any]:
    """A number outside a list is left out: it may be the size of the batch."""
    rows = (row for effect in effects for row in leaves(effect.content))
    return {(path, leaf) for path, leaf in rows if "*" in path or not isinstance(leaf, int | float)}


def _says_more(new: Effect, old: Effect) -> bool:
    return any(it.is_news or _is_renumbered(it) for it in changes(old.content, new.content))


def _is_renumbered(change: Change) -> bool:
    """Services number things in order of arrival, which a fault can change."""
    if not (isinstance(change.before, str) and isinstance(change.after, str)):
        return False
    before, after = (re.sub(r"\d+", "0", text) for text in (change.before, change.after))
    return before == after and is_token(change.before.replace("/", ""))


def _model_changed_its_mind(view: View) -> bool:
    if _mends(view.log) != _mends(
        view.base.log
    ):  # The fault has undone a bad answer, or its retry.
        return True
    models = {sent.endpoint for sent in view.log.exchanges if is_model_call(sent)}
    answered_otherwise = {endpoint for endpoint, _ in view.answers - view.base.answers}
    if not view.log.reads <= view.base.log.reads and words_added(view):
        answered_otherwise = models  # It was shown what the run had stored before the fault.
    return not view.absorbed and bool(models & answered_otherwise)


def _mends(log: Log) -> int:
    """How often a model has answered the very request that once got a bad answer."""
    spoiled = {identity_of(it.request) for it in log.exchanges if it.fault.is_bad_answer}
    heard = (it for it in log.exchanges if spoiled and it.heard)
    return sum(identity_of(it.request) in spoiled for it in heard)


def with_status(view: View) -> str:
    kept = list(_kept_statuses(view).items())
    return "".join(f" with {key} {shown(value)}" for key, value in kept[-1:])


def _explained(view: View, missing: list[Effect]) -> Violation:
    first, faulted, fault = missing[0], view.faulted, KINDS[view.log.point.faults[-1].kind]
    expected = sum(effect.endpoint == first.endpoint for effect in view.base.effects)
    done = sum(effect.endpoint == first.endpoint for effect in view.effects)
    content = shown(first.content.get("body") if first.exchange else first.content)
    count = f"{done} of {expected} took effect" if done < expected else "it carried less"
    ending = f"yet the run ended normally{with_status(view)}"
    tool = first.exchange.tool.name if first.exchange else ""
    of_tool = f" of the tool {tool}" if tool and first.endpoint != f"{CALL} {tool}" else ""
    summary = f"{first.endpoint} {content}{of_tool} never happened ({count}), {ending}."
    node, place = view.faulted_at
    if faulted and not fault.stops:
        hit = view.log.struck
        remedy = for_silence(hit, view.log) if isinstance(hit, Exchange) else TELL
    else:
        sent = first.exchange
        node, place = (sent.attempt.node, sent.place) if sent else ("", "")
        remedy = (
            "A node that returns counts as done. Finish its work, or route back to it."
            if fault.name == "drain"
            else "A node starts again on resume. Make each step safe to repeat, and skip none."
        )
    names = [
        f"/{view.statement(it.exchange)}" if it.exchange else view.ledger_kind(it.content)
        for it in missing
    ]
    detail, struck = names[0], view.log.struck
    is_swallowed = faulted and faulted.how == "returned" and not fault.stops
    if is_swallowed and isinstance(struck, Exchange) and struck.endpoint != first.endpoint:
        detail += f" after {view.statement(struck)}"
    parts = frozenset(name[1:] for name in names if name)
    subject = node or first.endpoint
    hosts = frozenset(host_of(it.exchange, view.base.log) for it in missing if it.exchange)
    return Violation(subject, node, place, summary, remedy, detail=detail, parts=parts, hosts=hosts)


def _shared_keys(view: View) -> Iterator[Violation]:
    """Two different writes under one key: the service takes the second for a repeat."""
    seen: dict[object, Exchange] = {}
    content = view.normalizer.content
    for again in view.commits if view.log.ledger is None else ():
        if (key := key_of(again.request)) and key.is_certain:
            first = seen.setdefault((again.endpoint, again.request.url, key), again)
            one, other = first.attempt, again.attempt
            is_retry = one.task == other.task and one is not other
            is_dropped = not is_retry and first.result() == again.result()
            if (
                is_dropped
                and not has_a_made_up_key(again, view)
                and any(changes(content(first), content(again)))
            ):
                yield Violation(
                    f"{other.node}/shared-key",
                    other.node,
                    again.place,
                    f"Two different {again.endpoint} requests share the idempotency key "
                    f"{shown(key.value)}, so the service drops the second.",
                    "Put what tells the writes apart into the key.",
                    (first.seq, again.seq),
                    detail=f"/{view.statement(again)}",
                )


def has_a_made_up_key(sent: Exchange, view: View) -> bool:
    """Does its key come from an argument, which the built-in model gives alike in every call?"""
    replies = (it.answer.body for it in view.log.exchanges if isinstance(it.answer, Generated))
    said = b" ".join(replies)
    return bool(sent.tool.id) and any(it.encode(errors="replace") in said for it in sent.key_parts)


def _ignored_refusals(view: View) -> Iterator[Violation]:
    """The fault-free run has no run to be compared with, but the service itself said no."""
    if not view.log.finished or view.absorbed:
        return
    done = view.commits
    for sent in view.log.exchanges:
        status = sent.status
        is_refused = sent.request.method == "POST" and (status in _REFUSALS or status >= 500)
        is_made_up_for = any(
            it.endpoint == sent.endpoint or (status < 400 and it.seq > sent.seq) for it in done
        )
        if is_refused and not is_made_up_for and view.rules.access(sent).writes:
            summary = (
                f"The service refused {sent.endpoint} with {status}, yet the run ended normally."
            )
            node, detail = sent.attempt.node, f"/{view.statement(sent)}"
            finding = Violation(node, node, sent.place, summary, TELL, (sent.seq,), detail=detail)
            news = (it for it in changes(view.normalizer.input, view.state) if it.is_news)
            if not done and not any(news):  # Neither another write nor the state could tell of it.
                yield finding
            elif not any(str(status) in str(leaf) for _, leaf in leaves(view.state)):
                yield finding.as_advice(f"{summary} Only the state's words could say so.", _SETTLE)


def sign_of_failure(view: View) -> Sign:
    """Does a run that left work undone say so? What changed decides, and never what it means."""
    news, has_written = news_in(view), view.absorbed and _has_other_writes(view)
    # As ToolNode does with an error. A single word may be a default for a missing value.
    has_told_a_model = view.absorbed and len(words_added(view)) > 1
    if not (news or has_written or has_told_a_model):
        return "none"
    if claims_success(view):
        return "unclear"
    if has_told_a_model:
        return "plain"
    receipts = {id for it in view.base.effects if it.exchange for id in receipts_in(it.exchange)}
    is_by_words = view.absorbed and not _has_turned(view)
    is_vague = all(
        change.is_number
        or (is_by_words and change.is_reworded)
        or str(change.before) in (MASKED, *receipts)
        or view.mask.covers(change.path)
        for change in news
    )
    return "unclear" if is_vague and not has_written else "plain"


def news_in(view: View) -> list[Change]:
    differences = view.differences
    if differences and not words_added(view):  # The built-in model rewords even if told less.
        differences = [change for change in differences if not is_a_reply(change, view)]
    if view.absorbed:
        # No rule on words holds in every language, so any other text may tell of the failure.
        values = _values_in(view.base) if any(it.is_reworded for it in differences) else set()
        return [
            it
            for it in differences
            if (not it.only_drops(values) if it.is_reworded else it.is_news)
        ]
    news = [change for change in differences if change.is_news]
    # Nothing failed, so a larger sum or an item twice is more damage, and no report of it.
    return [it for it in news if not is_doubled(it, view) and not (it.is_number and it.before)]


def _values_in(view: View) -> set[str]:
    """The texts that the run was given, was told or wrote. One letter is in any text by chance."""
    written = [it.content.get("body") if it.exchange else it.content for it in view.effects]
    rows = leaves([view.normalizer.input, view.told, written])
    texts = {leaf for _, leaf in rows if isinstance(leaf, str)}
    return {MASKED, *(text for text in texts if len(text) > 1 or not text.isascii())}


def is_doubled(change: Change, view: View) -> bool:
    if change.path[-1] != ITEM or change.before is not ABSENT:
        return False
    known = {(path, canonical(leaf)) for path, leaf in leaves(view.base.state)}
    return all((path, canonical(leaf)) in known for path, leaf in leaves(change.after, change.path))


def _has_other_writes(view: View) -> bool:
    """Such as a compensation, or a message that the comparison run has no words for."""
    known = {effect.endpoint for effect in view.base.effects}
    said = words_in([effect.content for effect in view.base.effects]) | view.words_heard
    return any(
        effect.endpoint not in known or words_in(effect.content) - said
        for effect in beyond(view.effects, view.base.effects)
    )


def claims_success(view: View) -> bool:
    """Does it still say something that the comparison run ends by saying?"""
    return bool(_kept_statuses(view)) and not _has_turned(view)


def _has_turned(view: View) -> bool:
    """Did it skip a node of the comparison run, and end with another status?"""
    ours, theirs = ({a.node for a in it.log.attempts_that("returned")} for it in (view, view.base))
    return bool(theirs - ours) and has_other_status(view)


def _kept_statuses(view: View) -> dict[str, Any]:
    usual = view.base.statuses
    return {key: value for key, value in view.statuses.items() if usual.get(key) == value}


def has_other_status(view: View) -> bool:
    return view.statuses != _kept_statuses(view)
