"""What is worth knowing about retries and time-outs, although nothing was lost or repeated."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ...report.words import listed
from ..endpoints import identity_of
from ..log import Attempt, Exchange, Log
from ..values import grouped
from . import asking_again, bad_answers, remedies
from .changes import ABSENT
from .duplicates import NEEDS_SYNC
from .losses import claims_success, has_other_status, missing_effects, sign_of_failure
from .models import is_model_call
from .prompts import is_a_reply, words_lost
from .summaries import lost_history
from .traces import changed_writes, has_reacted, own_changes
from .views import View
from .violation import Violation, described

Sighting = tuple[Violation, Log]

_SUMMARIES = {
    "no-timeout": "{requests} can wait for ever if no response comes.",
    "transient-error-not-retried": "Nothing retries {requests} after {failures}.",
    "permanent-error-retried": "A 401 does not stop {requests} from being sent {count} times.",
    "retries-multiply": "{requests} can be sent {count} times: the client retries in each attempt.",
}
_NAMED_REQUESTS = 4
_WITH_LESS = "the result is dropped, and a model goes on with less than it usually gets"


def advice(view: View, found: Iterable[Violation] = ()) -> Iterator[Violation]:
    """`found` is what the checks have seen in this trial, and not in its comparison run."""
    yield from asking_again.unbounded_retries(view.log)
    yield from asking_again.asked_after_approval(view.log)
    yield from lost_history(view)
    if not view.log.point.faults:
        yield from bad_answers.on_usual_prose(view.log)
    elif bad := view.bad_answer:
        yield from bad_answers.on_bad_answer(view, bad, {it.check for it in found})
    elif isinstance(first := view.log.struck, Exchange) and not view.is_reworded:
        node, place, log = first.attempt.node, first.place, view.log
        for name, remedy in _on_retries(log, first):
            summary = _summary(name, [log])
            yield Violation(node, node, place, summary, remedy, check=name, is_advice=True)
        # A subgraph or a task may raise as it should, to a caller that catches the error.
        catcher = next((it for it in first.attempt.lineage() if it.how == "returned"), None)
        if catcher and first.attempt.how == "raised" and not _was_redone(first.attempt, log):
            node, place = catcher.node, catcher.place
        for name, summary, remedy in _on_outcome(view, first):
            yield Violation(node, node, place, summary, remedy, check=name, is_advice=True)


def _was_redone(attempt: Attempt, log: Log) -> bool:
    later = (it for it in log.attempts if it.seq > attempt.seq)
    return any(it.task == attempt.task or it.is_handler for it in later)


def by_cause(sightings: Sequence[Sighting]) -> Iterator[tuple[Violation, list[Sighting]]]:
    """Each piece of advice once. Requests that call for the same remedy share a piece."""
    # A request's failures may call for more or less of one remedy, and the fullest serves them all.
    fullest: dict[object, str] = {}
    for sighting in sightings:
        key = _subject(sighting)
        fullest[key] = max(fullest.get(key, ""), sighting[0].remedy, key=len)

    def cause(sighting: Sighting) -> tuple[object, ...]:
        it = sighting[0]
        if it.check in bad_answers.ADVICE:
            return bad_answers.cause_of(it)
        if it.check == asking_again.UNBOUNDED:
            return it.group, it.remedy
        is_shared = it.check in _SUMMARIES or it.check == NEEDS_SYNC
        return it.check, it.bug, fullest[_subject(sighting)] if is_shared else it.id

    taken = set()
    causes = grouped((cause(it), it) for it in sightings).values()
    # One screen has room for a few, and a crash is the likeliest to be a bug.
    for alike in sorted(causes, key=lambda it: it[0][0].check != bad_answers.UNHANDLED):
        first, log = alike[0]
        if first.check in _SUMMARIES:
            summary = _summary(first.check, [each for _, each in alike])
            detail = f"/{_struck(log).endpoint}" if first.id in taken else ""
            remedy = fullest[_subject(alike[0])]
            first = replace(first, summary=summary, remedy=remedy, detail=detail)
        elif first.check in bad_answers.ADVICE:
            first = bad_answers.merged(alike)
            if first.id in taken:
                first = replace(first, detail=f"{first.detail}/{first.place}")
        elif first.check == asking_again.UNBOUNDED:
            first = asking_again.merged([it for it, _ in alike])
        taken.add(first.id)
        yield first, alike


def _subject(sighting: Sighting) -> tuple[str, str]:
    violation, log = sighting
    return violation.id, _struck(log).endpoint if violation.check in _SUMMARIES else ""


def _struck(log: Log) -> Exchange:
    assert isinstance(log.struck, Exchange)
    return log.struck


def _summary(check: str, logs: Sequence[Log]) -> str:
    struck = [_struck(log) for log in logs]
    return _SUMMARIES[check].format(
        requests=listed([*dict.fromkeys(it.endpoint for it in struck)], "and", _NAMED_REQUESTS),
        failures=listed(sorted({it.fault.transient for it in struck}), "or"),
        count=max(len(retries_of(log, _struck(log))) for log in logs),
    )


def _since(log: Log, first: Exchange) -> list[Exchange]:
    """The requests to its endpoint, from it to the end of the graph's call."""
    call = first.attempt.call
    since = (sent for sent in log.exchanges if sent.seq >= first.seq and sent.attempt.call == call)
    return [sent for sent in since if sent.endpoint == first.endpoint]


def retries_of(log: Log, first: Exchange) -> list[Exchange]:
    """It and its retries. Another task's equal request is none, and nor is a loop's next item."""
    own = filter(partial(_is_of_its_task, first), _since(log, first))
    tries = []
    for sent in grouped((it.attempt, it) for it in own).values():
        # A new attempt may change the request, as by a new key.
        failed = next((it for it in sent if it.fault == first.fault), sent[0])
        tries += [it for it in sent if identity_of(it.request) == identity_of(failed.request)]
    return tries


def _is_of_its_task(first: Exchange, sent: Exchange) -> bool:
    """A node that is retried starts its subgraph afresh, with new tasks."""
    if sent.attempt.task == first.attempt.task:
        return True
    parents = zip(first.attempt.lineage(), sent.attempt.lineage(), strict=False)
    is_redone = any(one.task == other.task and one is not other for one, other in parents)
    return is_redone and identity_of(sent.request) == identity_of(first.request)


def _on_retries(log: Log, first: Exchange) -> Iterator[tuple[str, str]]:
    fault, own, tries = log.point.faults[-1], first.attempt, retries_of(log, first)
    attempts = len({sent.attempt for sent in tries})
    # A second try after a 401 may carry a fresh token.
    if fault.kind == "401" and fault.lasting and (len(tries) > 2 or attempts > 1):
        yield "permanent-error-retried", remedies.for_needless_retry(first, log, attempts > 1)
    if first.fault.transient and not fault.lasting and len(tries) == 1 and _is_final(log, first):
        yield "transient-error-not-retried", remedies.for_no_retry(first, log)
    if fault.kind == "503" and fault.lasting and len(tries) > attempts > 1:
        yield "retries-multiply", remedies.for_multiplied_retries(first)
    is_limited = any(attempt.has_timeout for attempt in own.lineage())
    if fault.kind in ("hang", "truncated") and not is_limited and log.calls[own.call].how == "hung":
        yield "no-timeout", remedies.for_no_timeout(first, log)


def _is_final(log: Log, first: Exchange) -> bool:
    """Did the graph neither come back to it, nor ask another model, nor leave it to the model?"""
    own, identity = first.attempt, identity_of(first.request)
    if any(identity_of(sent.request) == identity for sent in _since(log, first)[1:]):
        return False
    if own.how == "raised":
        return True
    later = (sent for sent in log.exchanges if sent.attempt is own and sent.seq > first.seq)
    has_fallback = is_model_call(first) and any(it.heard and is_model_call(it) for it in later)
    is_handled = has_fallback or remedies.is_models_tool(first, log)
    return own.how in ("returned", "paused") and not is_handled


def _on_outcome(view: View, first: Exchange) -> Iterator[tuple[str, str, str]]:
    if not (view.log.finished and view.absorbed):
        return
    endpoint, missing = first.endpoint, missing_effects(view)
    if not missing and (loss := _silent_loss(view, first)):
        summary = f"When {endpoint} fails, nothing says so, but {loss}."
        yield "error-swallowed", summary, remedies.for_silence(first, view.log)
    last = view.effects[-1].exchange if view.effects else None
    has_heard = any(s.heard and s.endpoint == endpoint for s in view.log.exchanges)
    has_given_up = has_other_status(view) or (missing and not claims_success(view))
    if last is first and not has_heard and has_given_up:
        yield (
            "effect-left-behind",
            f"{endpoint} can take effect although its response is lost. The run then gives up, "
            "and nothing takes the write back.",
            "Compensate for a failed write as if it had happened.",
        )


def _silent_loss(view: View, failed: Exchange) -> str:
    """What the run went on without, in words."""
    losses = [change for change in own_changes(view) if change.before is not ABSENT]
    losses.sort(key=lambda it: is_a_reply(it, view))
    if losses and sign_of_failure(view) == "none":
        return (
            _WITH_LESS if is_a_reply(losses[0], view) and words_lost(view) else described(losses[0])
        )
    # Other texts and numbers may follow from the loss, as when a model writes a report from less.
    ours, usual = (sum(sent.heard for sent in it.log.exchanges) for it in (view, view.base))
    if ours >= usual or failed.fault.stops or failed.fault.is_heard or has_reacted(view):
        return ""
    holes = [it for it in losses if not it.is_news]
    if not holes and words_lost(view):
        return _WITH_LESS
    written = (f"{it.endpoint} is sent with less" for it, _ in changed_writes(view))
    return next(map(described, holes), "") or next(written, "")
