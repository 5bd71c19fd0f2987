"""timeout-while-progressing and stuck: runs that stop too early, or never."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from ..log import Attempt, Exchange, Log
from ..wire.operations import payload_of
from .views import View
from .violation import Violation, shown

_SLACK_SECONDS = 0.01
_MANY_POLLS = 50
_CODING_ERRORS = (
    *("AttributeError", "IndexError", "InvalidUpdateError", "KeyError", "NameError"),
    *("TypeError", "UnboundLocalError", "ValidationError", "ZeroDivisionError"),
)


def has_steady_service(view: View) -> bool:
    """Other faults stall, and a stall should time out."""
    faults = view.log.point.faults
    is_steady = not faults or faults[-1].kind == "steady"
    return is_steady and any(attempt.idle_limit for attempt in view.log.attempts)


def timeouts_while_progressing(view: View) -> Iterator[Violation]:
    for attempt in view.log.attempts:
        limit = attempt.idle_limit
        if attempt.timed_out != "idle" or not limit:
            continue
        sent = view.log.exchanges_under(attempt)
        start = attempt.ended - limit
        arrivals = [at for at in _arrivals(sent, view.log) if start < at < attempt.ended]
        longest = max(b - a for a, b in pairwise([start, *arrivals, attempt.ended]))
        is_steady = arrivals and longest <= limit / 2 + _SLACK_SECONDS
        if is_steady and not any(it.disturbed for it in sent):
            yield Violation(
                attempt.node,
                attempt.node,
                sent[-1].place,
                f"{attempt.node} hit its idle limit of {limit:g} s, although new data reached it "
                f"at least every {longest:.2g} s.",
                "Call runtime.heartbeat() after each response or chunk.",
                (attempt.ended_seq,),
                parts=frozenset(it.endpoint for it in sent if it.sent >= start),
            )


def _arrivals(exchanges: list[Exchange], log: Log) -> list[float]:
    """When news came. The same answer to the same poll is none."""
    moments, seen = [], set()
    for sent in exchanges:
        if sent.answer is None:
            continue
        asked = sent.request.url, sent.endpoint, str(payload_of(sent.request))
        if (news := (asked, str(sent.result()))) not in seen:
            seen.add(news)
            if sent.fault.name == "steady":
                pace, events = log.point.faults[-1].seconds, len(sent.answer.events())
                moments += [sent.sent + log.latency + pace * n for n in range(1, events + 1)]
            elif sent.ended is not None:
                moments.append(sent.ended)
    return sorted(moments)


def stuck_runs(view: View) -> Iterator[Violation]:
    log, last = view.log, view.log.calls[-1]
    if last.how == "stuck":
        culprit = next(reversed(log.attempts_that("running")), None)
        if log.is_endless:
            culprit = view.faulted or culprit
        summary = f"The run never ends: {last.detail}."
        remedy = "Bound each loop, and release what a failed attempt holds."
        asked = Counter(sent.endpoint for sent in log.exchanges if sent.attempt is culprit)
        detail = "".join(f"/{name}" for name, count in asked.most_common(1) if count > _MANY_POLLS)
    elif last.how == "raised" and view.base.log.finished and not log.point.has_new_message:
        failed = [it for it in log.attempts_that("raised") if it.call == len(log.calls) - 1]
        culprit = min(failed, key=lambda attempt: attempt.ended_seq, default=None)
        summary = f"With the fault gone, each resume still fails with {shown(last.detail, 200)}."
        remedy = "Keep what a later step needs in the state, and treat 'already done' as success."
        detail = _obstacle(culprit, view)
    else:
        return
    node, place = (culprit.node, culprit.place) if culprit else ("", "")
    found = partial(Violation, node or "graph", node, place, summary, remedy)
    # Once it has handled a failure, an application may refuse to go on by design.
    if last.how == "raised" and view.absorbed and not _is_unintended(culprit, log):
        yield found(check="cannot-resume", is_advice=True)
    else:
        yield found((last.seq,), detail=detail, parts=view.trigger)


def _obstacle(culprit: Attempt | None, view: View) -> str:
    """The request that a service refuses, or else the class of the error."""
    for sent in view.log.exchanges:
        if sent.attempt is culprit and sent.status >= 400:
            return f"/{view.statement(sent)}"
    return f"/{culprit.error.partition(':')[0]}" if culprit else ""


def _is_unintended(culprit: Attempt | None, log: Log) -> bool:
    """Is it a failure that nobody means: a bug on the path that the fault led to?"""
    # The engine itself refuses to go on, or a service does.
    if culprit is None or any(s.attempt is culprit and s.status >= 400 for s in log.exchanges):
        return True
    # A resumed handler may get another class of error than it first got, so the first counts too.
    first = next(a for a in log.attempts if a.node == culprit.node and a.how == "raised")
    is_injected = first.struck or any(s.attempt is first and s.disturbed for s in log.exchanges)
    errors = (culprit.error, (culprit if is_injected else first).error)
    return all(error.startswith(_CODING_ERRORS) for error in errors)
