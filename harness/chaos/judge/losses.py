"""lost-effect: the run reports success, and some of its work was never done."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..endpoints import key_of
from ..faults import STOPS
from ..log import Attempt, Exchange, Log
from ..values import leaves
from .changes import TROUBLE, Change, canonical, changes
from .duplicates import repeats
from .masks import MASKED
from .views import Effect, View
from .violation import Case, Violation
from .writes import ids_in, is_model_call

CHECK = "lost-effect"
_TELL = "Let the error reach the engine, or record the failure in the state."
# Others, such as 402 and 409, are answers that an application may expect.
_REFUSALS = (400, 401, 403, 404, 405, 422, 429)
_STATUS_KEY = re.compile(r"status|state|outcome|phase|stage|success|done|completed?")


def lost_effects(case: Case) -> Iterator[Violation]:
    view, base = case.view, case.base
    if base is None:
        yield from _shared_keys(case)
        yield from _ignored_refusals(case)
    elif view.log.finished and base.log.finished and not _model_changed_its_mind(view, base):
        missing = missing_effects(view, base)
        if missing and not is_owned_up_to(view, base) and not case.has_come_round:
            yield _explained(case, base, missing)


def missing_effects(view: View, base: View) -> list[Effect]:
    repeated = {again for _, again in repeats(base, None)}
    meant = [effect for effect in base.effects if effect not in repeated]
    missing, surplus = _beyond(meant, view.signatures), _beyond(view.effects, base.signatures)
    for endpoint in {effect.endpoint for effect in surplus}:
        ours = [effect for effect in missing if effect.endpoint == endpoint]
        theirs = [effect for effect in surplus if effect.endpoint == endpoint]
        if _facts(ours) <= _facts(theirs):  # The same, in other batches.
            replaced = ours
        else:  # Other content stands in for the missing one, unless it is the same with less.
            replaced = [old for old, new in zip(ours, theirs, strict=False) if _says_more(new, old)]
        missing = [effect for effect in missing if effect not in replaced]
    return missing


def is_owned_up_to(view: View, base: View) -> bool:
    """Does the final state, or a write such as a compensation, tell that all did not go well?"""
    differences = view.changes_from(base)
    if not view.absorbed:
        # Nothing failed, so nothing excuses the loss but a plain statement of it.
        verdicts = [change for change in differences if _STATUS_KEY.fullmatch(change.path[0])]
        if status_of(view.state):
            return any(change.is_news for change in verdicts)
        return any(change.admits_trouble for change in differences)
    known = {effect.endpoint for effect in base.effects}
    said = " ".join(canonical(effect.content) for effect in base.effects)
    receipts = _receipts(base) if claims_success(view, base) else set()
    news = (c for c in differences if c.is_news and not _is_placeholder(c, receipts))
    return any(news) or any(
        effect.endpoint not in known
        or Change(("",), said, canonical(effect.content)).admits_trouble
        for effect in _beyond(view.effects, base.signatures)
    )


def claims_success(view: View, base: View) -> bool:
    """Is its status the one that the undisturbed run ends with?"""
    return bool(status_of(view.state)) and status_of(view.state) == status_of(base.state)


def _receipts(view: View) -> set[str]:
    answers = (effect.exchange.answer for effect in view.effects if effect.exchange)
    return {str(id) for answer in answers if answer for id in ids_in(answer)}


def _is_placeholder(change: Change, receipts: set[str]) -> bool:
    """A default such as "n/a" where the service's id belongs hides a failure, and tells of none."""
    stands_for_id = str(change.before) in receipts or change.before == MASKED
    return stands_for_id and (not change.admits_trouble or change.after == "unknown")


def _beyond(effects: list[Effect], others: Counter[str]) -> list[Effect]:
    spare, beyond = others.copy(), []
    for effect in effects:
        spare[effect.signature] -= 1
        if spare[effect.signature] < 0:
            beyond.append(effect)
    return beyond


def _facts(effects: list[Effect]) -> set[Any]:
    """A number outside a list is left out: it may be the size of the batch."""
    rows = (row for effect in effects for row in leaves(effect.content))
    return {(path, leaf) for path, leaf in rows if "*" in path or not isinstance(leaf, int | float)}


def _says_more(new: Effect, old: Effect) -> bool:
    return any(
        change.is_news or _is_renumbered(change) for change in changes(old.content, new.content)
    )


def _is_renumbered(change: Change) -> bool:
    """Services number things in order of arrival, which a fault can change."""
    texts = [value for value in (change.before, change.after) if isinstance(value, str)]
    return (
        len({re.sub(r"\d+", "0", text) for text in texts}) == 1
        and len(texts) == 2
        and " " not in texts[0]
    )


def _model_changed_its_mind(view: View, base: View) -> bool:
    models = {sent.endpoint for sent in view.log.exchanges if is_model_call(sent.request)}
    return not view.absorbed and any(
        endpoint in models for endpoint, _ in view.answers - base.answers
    )


def status_of(state: Any) -> dict[str, Any]:
    rows = state.items() if isinstance(state, dict) else ()
    return {
        key: value
        for key, value in rows
        if _STATUS_KEY.fullmatch(key) and isinstance(value, str | bool)
    }


def _explained(case: Case, base: View, missing: list[Effect]) -> Violation:
    view, first = case.view, missing[0]
    victim, fault = view.victim, view.log.point.faults[-1]
    expected = sum(effect.endpoint == first.endpoint for effect in base.effects)
    done = sum(effect.endpoint == first.endpoint for effect in view.effects)
    content = case.show(first.content.get("body") if first.exchange else first.content)
    count = f"{done} of {expected} took effect" if done < expected else "it carried less"
    status = "".join(
        f" with {key} {case.show(value)}" for key, value in list(status_of(view.state).items())[:1]
    )
    summary = (
        f"{first.endpoint} {content} never happened ({count}), yet the run ended normally{status}."
    )
    if victim and _was_abandoned(victim, view.log):
        node, place = victim.node, view.victim_place
        remedy = (
            f"The engine did not run {node} again on resume, as LangGraph does not when a router "
            "is cut short. Make requests in nodes, and let routers only read the state."
        )
    elif victim and fault.kind not in STOPS:
        node, place = victim.node, view.victim_place
        remedy = _TELL
    else:
        node, place = first.node, first.exchange.place if first.exchange else ""
        remedy = (
            "A node that returns counts as done. Finish its work, or route back to it."
            if fault.kind == "drain"
            else "A node starts again on resume. Make each step safe to repeat, and skip none."
        )
    return Violation(CHECK, node or first.endpoint, node, place, summary, remedy)


def _was_abandoned(victim: Attempt, log: Log) -> bool:
    later = [attempt for attempt in log.attempts if attempt.seq > victim.seq]
    is_redone = any(a.is_handler or (a.node == victim.node and a.call > victim.call) for a in later)
    return log.calls[victim.call].how in ("raised", "aborted") and not is_redone


def _shared_keys(case: Case) -> Iterator[Violation]:
    """Two different writes under one key: the service takes the second for a repeat."""
    seen: dict[object, Exchange] = {}
    for again in case.lens.commits(case.log) if case.log.ledger is None else ():
        if (key := key_of(again.request)) and key.is_certain:
            first = seen.setdefault((again.request.method, again.request.url, key), again)
            is_retry = (
                first.attempt.task == again.attempt.task and first.attempt is not again.attempt
            )
            assert first.answer and again.answer
            is_dropped = not is_retry and first.answer.body == again.answer.body
            if is_dropped and any(changes(case.lens.content(first), case.lens.content(again))):
                node = again.attempt.node
                yield Violation(
                    CHECK,
                    f"{node}/shared-key",
                    node,
                    again.place,
                    f"Two different {again.endpoint} requests share the idempotency key "
                    f"{case.show(key.value)}, so the service drops the second.",
                    "Put what tells the writes apart into the key.",
                    frozenset((first.seq, again.seq)),
                )


def _ignored_refusals(case: Case) -> Iterator[Violation]:
    """The fault-free run has no run to be compared with, but the service itself said no."""
    log, view = case.log, case.view
    if not log.finished or view.absorbed or _mentions_trouble(view.state):
        return
    done = {sent.endpoint for sent in case.lens.commits(log)}
    for sent in log.exchanges:
        status = sent.answer.status if sent.answer else 0
        is_refused = sent.request.method == "POST" and (status in _REFUSALS or status >= 500)
        if is_refused and sent.endpoint not in done and case.lens.nature(sent).writes:
            yield Violation(
                CHECK,
                sent.attempt.node,
                sent.attempt.node,
                sent.place,
                f"The service refused {sent.endpoint} with {status}, yet the run ended normally.",
                _TELL,
                frozenset((sent.seq,)),
            )


def _mentions_trouble(state: Any) -> bool:
    texts = (f"{path} {leaf}" for path, leaf in leaves(state) if leaf)
    return any(map(TROUBLE.search, texts)) or any(leaf is False for _, leaf in leaves(state))
