"""timeout-while-progressing and stuck: runs that stop too early, or never."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from ..log import Attempt, Exchange, Log
from ..wire.operations import payload_of, result_of
from .violation import Case, Violation

_SLACK_SECONDS = 0.01
_MANY_POLLS = 50
_SLIPS = (
    *("AttributeError", "IndexError", "InvalidUpdateError", "KeyError", "NameError"),
    *("TypeError", "UnboundLocalError", "ValidationError", "ZeroDivisionError"),
)


def exchanges_under(attempt: Attempt, log: Log) -> list[Exchange]:
    return [sent for sent in log.exchanges if attempt in sent.attempt.lineage()]


def has_steady_service(case: Case) -> bool:
    """Other faults stall, and a stall should time out."""
    faults = case.log.point.faults
    is_steady = not faults or faults[-1].kind == "steady"
    return is_steady and any(attempt.idle_limit for attempt in case.log.attempts)


def timeouts_while_progressing(case: Case) -> Iterator[Violation]:
    for attempt in case.log.attempts:
        limit = attempt.idle_limit
        if attempt.timed_out != "idle" or not limit:
            continue
        sent = exchanges_under(attempt, case.log)
        start = attempt.ended - limit
        moments = [
            start,
            *(at for at in _arrivals(sent, case.log) if start < at < attempt.ended),
            attempt.ended,
        ]
        longest = max(later - earlier for earlier, later in pairwise(moments))
        if (
            longest <= limit / 2 + _SLACK_SECONDS
            and len(moments) > 2
            and not any(s.disturbed for s in sent)
        ):
            yield Violation(
                "timeout-while-progressing",
                attempt.node,
                attempt.node,
                sent[-1].place,
                f"{attempt.node} hit its idle limit of {limit:g} s, although new data reached it "
                f"at least every {longest:.2g} s.",
                "Call runtime.heartbeat() after each response or chunk.",
                frozenset((attempt.ended_seq,)),
                parts=frozenset(it.endpoint for it in sent if it.sent >= start),
            )


def _arrivals(exchanges: list[Exchange], log: Log) -> list[float]:
    """When news came. The same answer to the same poll is none."""
    moments, seen = [], set()
    for sent in exchanges:
        if sent.answer is None:
            continue
        asked = sent.request.url, sent.endpoint, str(payload_of(sent.request))
        if (news := (asked, str(result_of(sent.request, sent.answer)))) not in seen:
            seen.add(news)
            if sent.fault == "steady":
                pace, events = log.point.faults[-1].seconds, len(sent.answer.events())
                moments += [sent.sent + log.latency + pace * n for n in range(1, events + 1)]
            elif sent.ended is not None:
                moments.append(sent.ended)
    return sorted(moments)


def stuck_runs(case: Case) -> Iterator[Violation]:
    log, last = case.log, case.log.calls[-1]
    marks = frozenset((last.seq,))
    if last.how == "stuck":
        culprit = next((a for a in reversed(log.attempts) if a.how == "running"), None)
        if log.is_endless:
            culprit = case.view.victim or culprit
        node, place = (culprit.node, culprit.place) if culprit else ("", "")
        summary = f"The run never ends: {last.detail}."
        remedy = "Bound each loop, and release what a failed attempt holds."
        asked = Counter(sent.endpoint for sent in log.exchanges if sent.attempt is culprit)
        detail = "".join(f"/{name}" for name, count in asked.most_common(1) if count > _MANY_POLLS)
        yield Violation(
            "stuck",
            node or "graph",
            node,
            place,
            summary,
            remedy,
            marks,
            detail=detail,
            parts=case.trigger,
        )
    elif last.how == "raised" and case.base and case.base.log.finished:
        failed = [a for a in log.attempts if a.how == "raised" and a.call == len(log.calls) - 1]
        culprit = min(failed, key=lambda attempt: attempt.ended_seq, default=None)
        node, place = (culprit.node, culprit.place) if culprit else ("", "")
        # Once it has handled a failure, an application may refuse to go on by design.
        by_design = case.view.absorbed and not _is_slip(culprit, log)
        yield Violation(
            "cannot-resume" if by_design else "stuck",
            node or "graph",
            node,
            place,
            f"With the fault gone, each resume still fails with {case.show(last.detail, 200)}.",
            "Keep what a later step needs in the state, and treat 'already done' as success.",
            marks,
            is_advice=by_design,
            detail="" if by_design else _obstacle(culprit, case),
            parts=case.trigger,
        )


def _obstacle(culprit: Attempt | None, case: Case) -> str:
    """The request that a service refuses, or else the class of the error."""
    for sent in case.log.exchanges:
        if sent.attempt is culprit and sent.answer and sent.answer.status >= 400:
            return f"/{case.statement(sent)}"
    return f"/{culprit.error.partition(':')[0]}" if culprit else ""


def _is_slip(culprit: Attempt | None, log: Log) -> bool:
    """Is it a failure that nobody means: a bug on the path that the fault led to?"""
    if culprit is None:  # The engine itself refuses to go on.
        return True
    if any(s.attempt is culprit and s.answer and s.answer.status >= 400 for s in log.exchanges):
        return True
    # A resumed handler may get another class of error than it first got, so the first counts too.
    first = next(a for a in log.attempts if a.node == culprit.node and a.how == "raised")
    is_injected = first.struck or any(s.attempt is first and s.disturbed for s in log.exchanges)
    return all(a.error.startswith(_SLIPS) for a in (culprit, culprit if is_injected else first))
