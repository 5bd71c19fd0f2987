"""lost-effect: the run reports success, and some of its work was never done."""

import re
from collections.abc import Iterator
from typing import Any

from ..endpoints import key_of
from ..faults import KINDS
from ..log import Attempt, Exchange, Log
from ..values import leaves
from .changes import Change, changes, is_token
from .duplicates import repeats
from .failure_signs import kept_statuses, news_in, sign_of_failure
from .models import is_model_call
from .senders import host_of
from .views import Effect, View, beyond
from .violation import CheckContext, Violation, described, shown

_TELL = "Let the error reach the engine, or record the failure in the state."
_SETTLE = "If the write matters, raise or end with another status. An --invariant settles it."
# Others, such as 402 and 409, are answers that an application may expect.
_REFUSALS = (307, 308, 400, 401, 403, 404, 405, 422, 429)


def lost_effects(ctx: CheckContext) -> Iterator[Violation]:
    view, base = ctx.view, ctx.base
    if base is None:
        yield from _shared_keys(ctx)
        yield from _ignored_refusals(ctx)
    elif view.log.finished and base.log.finished and not _model_changed_its_mind(view, base):
        missing = missing_effects(ctx, base)
        told = sign_of_failure(view, base) if missing and not ctx.has_recovered else "plain"
        if told == "none":
            yield _explained(ctx, base, missing)
        elif told == "unclear":
            trace = next(map(described, news_in(view, base)), "it makes another write")
            summary = (
                f"A fault can leave {missing[0].endpoint} undone while the run ends normally"
                f"{_with_status(ctx, base)}. The only trace is that {trace}."
            )
            yield _explained(ctx, base, missing).as_advice(summary, _SETTLE)


def missing_effects(ctx: CheckContext, base: View) -> list[Effect]:
    view, repeated = ctx.view, {it.again for it in repeats(base, None, ctx.normalizer)}
    meant = [effect for effect in base.effects if effect not in repeated]
    missing, surplus = beyond(meant, view.effects), beyond(view.effects, base.effects)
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
    return any(
        change.is_news or _is_renumbered(change) for change in changes(old.content, new.content)
    )


def _is_renumbered(change: Change) -> bool:
    """Services number things in order of arrival, which a fault can change."""
    texts = [value for value in (change.before, change.after) if isinstance(value, str)]
    return (
        len({re.sub(r"\d+", "0", text) for text in texts}) == 1
        and len(texts) == 2
        and is_token(texts[0].replace("/", ""))
    )


def _model_changed_its_mind(view: View, base: View) -> bool:
    models = {sent.endpoint for sent in view.log.exchanges if is_model_call(sent)}
    return not view.absorbed and any(
        endpoint in models for endpoint, _ in view.answers - base.answers
    )


def _with_status(ctx: CheckContext, base: View) -> str:
    kept = list(kept_statuses(ctx.view, base).items())
    return "".join(f" with {key} {shown(value)}" for key, value in kept[-1:])


def _explained(ctx: CheckContext, base: View, missing: list[Effect]) -> Violation:
    view, first = ctx.view, missing[0]
    faulted, fault = view.faulted, KINDS[view.log.point.faults[-1].kind]
    expected = sum(effect.endpoint == first.endpoint for effect in base.effects)
    done = sum(effect.endpoint == first.endpoint for effect in view.effects)
    content = shown(first.content.get("body") if first.exchange else first.content)
    count = f"{done} of {expected} took effect" if done < expected else "it carried less"
    status = _with_status(ctx, base)
    summary = (
        f"{first.endpoint} {content} never happened ({count}), yet the run ended normally{status}."
    )
    node, place = view.faulted_at
    if faulted and _was_abandoned(faulted, view.log):
        remedy = (
            f"The engine did not run {node} again on resume, as LangGraph does not when a router "
            "is cut short. Make requests in nodes, and let routers only read the state."
        )
    elif faulted and not fault.stops:
        remedy = _TELL
    else:
        node, place = first.node, first.exchange.place if first.exchange else ""
        remedy = (
            "A node that returns counts as done. Finish its work, or route back to it."
            if fault.name == "drain"
            else "A node starts again on resume. Make each step safe to repeat, and skip none."
        )
    names = [
        f"/{ctx.statement(it.exchange)}" if it.exchange else ctx.ledger_kind(it.content)
        for it in missing
    ]
    detail, struck = names[0], view.log.struck
    is_swallowed = faulted and faulted.how == "returned" and not fault.stops
    if is_swallowed and isinstance(struck, Exchange) and struck.endpoint != first.endpoint:
        detail += f" after {ctx.statement(struck)}"
    parts = frozenset(name[1:] for name in names if name)
    subject = node or first.endpoint
    hosts = frozenset(host_of(it.exchange, base.log) for it in missing if it.exchange)
    return Violation(subject, node, place, summary, remedy, detail=detail, parts=parts, hosts=hosts)


def _was_abandoned(faulted: Attempt, log: Log) -> bool:
    later = [attempt for attempt in log.attempts if attempt.seq > faulted.seq]
    is_redone = any(
        a.is_handler or (a.node == faulted.node and a.call > faulted.call) for a in later
    )
    return log.calls[faulted.call].how in ("raised", "aborted") and not is_redone


def _shared_keys(ctx: CheckContext) -> Iterator[Violation]:
    """Two different writes under one key: the service takes the second for a repeat."""
    seen: dict[object, Exchange] = {}
    content = ctx.normalizer.content
    for again in ctx.normalizer.commits(ctx.log) if ctx.log.ledger is None else ():
        if (key := key_of(again.request)) and key.is_certain:
            first = seen.setdefault((again.endpoint, again.request.url, key), again)
            one, other = first.attempt, again.attempt
            is_retry = one.task == other.task and one is not other
            is_dropped = not is_retry and first.result() == again.result()
            if is_dropped and any(changes(content(first), content(again))):
                yield Violation(
                    f"{other.node}/shared-key",
                    other.node,
                    again.place,
                    f"Two different {again.endpoint} requests share the idempotency key "
                    f"{shown(key.value)}, so the service drops the second.",
                    "Put what tells the writes apart into the key.",
                    (first.seq, again.seq),
                    detail=f"/{ctx.statement(again)}",
                )


def _ignored_refusals(ctx: CheckContext) -> Iterator[Violation]:
    """The fault-free run has no run to be compared with, but the service itself said no."""
    log, view = ctx.log, ctx.view
    if not log.finished or view.absorbed:
        return
    done = ctx.normalizer.commits(log)
    for sent in log.exchanges:
        status = sent.status
        is_refused = sent.request.method == "POST" and (status in _REFUSALS or status >= 500)
        is_made_up_for = any(
            it.endpoint == sent.endpoint or (status < 400 and it.seq > sent.seq) for it in done
        )
        if is_refused and not is_made_up_for and ctx.rules.access(sent).writes:
            summary = (
                f"The service refused {sent.endpoint} with {status}, yet the run ended normally."
            )
            node, detail = sent.attempt.node, f"/{ctx.statement(sent)}"
            finding = Violation(node, node, sent.place, summary, _TELL, (sent.seq,), detail=detail)
            if not _could_tell(view, done):
                yield finding
            elif not any(str(status) in str(leaf) for _, leaf in leaves(view.state)):
                yield finding.as_advice(f"{summary} Only the state's words could say so.", _SETTLE)


def _could_tell(view: View, done: list[Exchange]) -> bool:
    """Does the state, or a later write, hold anything but the input that could tell of it?"""
    news = [change for change in changes(view.input, view.state) if change.is_news]
    return bool(done or news)
