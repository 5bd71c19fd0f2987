"""What is worth knowing about retries and time-outs, although nothing was lost or repeated."""

from collections.abc import Iterator

from ..endpoints import identity_of
from ..faults import KINDS
from ..log import Exchange, Log
from .changes import ABSENT
from .losses import TELL, claims_success, has_other_status, missing_effects, sign_of_failure
from .views import View
from .violation import Violation, described

_REMEDIES = {
    "permanent-error-retried": "Give the retry policy a retry_on that leaves out permanent errors.",
    "transient-error-not-retried": "Give the node a retry policy whose retry_on includes it.",
    "retries-multiply": "Retry in one place, for example with max_retries=0 on the client.",
    "no-timeout": "Give the request or the node a time-out.",
    "error-swallowed": TELL,
    "effect-left-behind": "Compensate for a failed write as if it had happened.",
}


def advice(view: View) -> Iterator[Violation]:
    if isinstance(first := view.log.struck, Exchange):
        node, place = first.attempt.node, first.place
        for name, summary in (*_on_retries(view.log, first), *_on_outcome(view, first)):
            yield Violation(node, node, place, summary, _REMEDIES[name], check=name, is_advice=True)


def _on_retries(log: Log, first: Exchange) -> Iterator[tuple[str, str]]:
    fault, endpoint, own = log.point.faults[-1], first.endpoint, first.attempt
    since = (sent for sent in log.exchanges if sent.seq >= first.seq)
    later = [sent for sent in since if sent.attempt.call == own.call and sent.endpoint == endpoint]
    identity = identity_of(first.request)
    tries = [s for s in later if s.fault == first.fault or identity_of(s.request) == identity]
    attempts = len({sent.attempt for sent in tries})
    count = f"{endpoint} is sent {len(tries)} times"
    # A second try after a 401 may carry a fresh token.
    if fault.kind == "401" and fault.lasting and (len(tries) > 2 or attempts > 1):
        yield "permanent-error-retried", f"{count} although it gets a 401."
    transient = KINDS[fault.kind].transient
    is_run_again = any(s.attempt.task == own.task and s.attempt is not own for s in later)
    if transient and not fault.lasting and len(tries) == 1 and not is_run_again:
        yield "transient-error-not-retried", f"{endpoint} is not tried again after {transient}."
    if fault.kind == "503" and fault.lasting and len(tries) > attempts > 1:
        cause = f"the client retries inside each of the node's {attempts} attempts"
        yield "retries-multiply", f"{count}: {cause}."
    is_limited = any(attempt.has_timeout for attempt in own.lineage())
    if fault.kind == "hang" and not is_limited and any(call.how == "hung" for call in log.calls):
        yield "no-timeout", f"{endpoint} waits for ever if no response comes."


def _on_outcome(view: View, first: Exchange) -> Iterator[tuple[str, str]]:
    if not (view.log.finished and view.absorbed):
        return
    endpoint, missing = first.endpoint, missing_effects(view)
    losses = [change for change in view.differences if change.before is not ABSENT]
    if losses and not missing and sign_of_failure(view) == "none":
        summary = f"When {endpoint} fails, nothing says so, but {described(losses[0])}."
        yield "error-swallowed", summary
    last = view.effects[-1].exchange if view.effects else None
    has_heard = any(s.heard and s.endpoint == endpoint for s in view.log.exchanges)
    has_given_up = has_other_status(view) or (missing and not claims_success(view))
    if last is first and not has_heard and has_given_up:
        yield (
            "effect-left-behind",
            f"{endpoint} can take effect although its response is lost. The run then gives up, "
            "and nothing takes the write back.",
        )
