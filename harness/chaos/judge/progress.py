"""timeout-while-progressing: a node is stopped although data keeps arriving."""

from collections.abc import Iterator
from itertools import pairwise

from ..log import Exchange, Log
from ..wire.operations import payload_of
from .views import View
from .violation import Violation

_SLACK_SECONDS = 0.01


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
