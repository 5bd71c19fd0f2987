"""What is worth knowing about retries and time-outs, although nothing was lost or repeated."""

from collections.abc import Iterator

from ..endpoints import identity_of
from ..faults import KINDS
from ..log import Exchange, Log
from .changes import ABSENT
from .failure_signs import claims_success, has_other_status, sign_of_failure
from .losses import missing_effects
from .violation import CheckContext, Violation, described


def advice(ctx: CheckContext) -> Iterator[Violation]:
    if isinstance(first := ctx.log.struck, Exchange):
        node, place = first.attempt.node, first.place
        for name, summary, remedy in (*_on_retries(ctx.log, first), *_on_outcome(ctx, first)):
            yield Violation(node, node, place, summary, remedy, check=name, is_advice=True)


def _on_retries(log: Log, first: Exchange) -> Iterator[tuple[str, str, str]]:
    fault, endpoint, own = log.point.faults[-1], first.endpoint, first.attempt
    since = (sent for sent in log.exchanges if sent.seq >= first.seq)
    later = [sent for sent in since if sent.attempt.call == own.call and sent.endpoint == endpoint]
    identity = identity_of(first.request)
    tries = [s for s in later if s.fault == first.fault or identity_of(s.request) == identity]
    attempts = len({sent.attempt for sent in tries})
    # A second try after a 401 may carry a fresh token.
    if fault.kind == "401" and fault.lasting and (len(tries) > 2 or attempts > 1):
        yield (
            "permanent-error-retried",
            f"{endpoint} is sent {len(tries)} times although it gets a 401.",
            "Give the retry policy a retry_on that leaves out permanent errors.",
        )
    transient = KINDS[fault.kind].transient
    is_run_again = any(s.attempt.task == own.task and s.attempt is not own for s in later)
    if transient and not fault.lasting and len(tries) == 1 and not is_run_again:
        yield (
            "transient-error-not-retried",
            f"{endpoint} is not tried again after {transient}.",
            "Give the node a retry policy whose retry_on includes it.",
        )
    if fault.kind == "503" and fault.lasting and len(tries) > attempts > 1:
        yield (
            "retries-multiply",
            f"{endpoint} is sent {len(tries)} times: the client retries inside each of the "
            f"node's {attempts} attempts.",
            "Retry in one place, for example with max_retries=0 on the client.",
        )
    is_limited = any(attempt.has_timeout for attempt in own.lineage())
    if fault.kind == "hang" and not is_limited and any(call.how == "hung" for call in log.calls):
        yield (
            "no-timeout",
            f"{endpoint} waits for ever if no response comes.",
            "Give the request or the node a time-out.",
        )


def _on_outcome(ctx: CheckContext, first: Exchange) -> Iterator[tuple[str, str, str]]:
    view, base, endpoint = ctx.view, ctx.base, first.endpoint
    if not (base and ctx.log.finished and view.absorbed):
        return
    missing, is_told = missing_effects(ctx, base), sign_of_failure(view, base) != "none"
    losses = [change for change in view.changes_from(base) if change.before is not ABSENT]
    if losses and not is_told and not missing:
        yield (
            "error-swallowed",
            f"When {endpoint} fails, nothing says so, but {described(losses[0])}.",
            "Let the error reach the engine, or record the failure in the state.",
        )
    last = view.effects[-1].exchange if view.effects else None
    has_heard = any(s.heard and s.endpoint == endpoint for s in ctx.log.exchanges)
    has_given_up = has_other_status(view, base) or (missing and not claims_success(view, base))
    if last is first and not has_heard and has_given_up:
        yield (
            "effect-left-behind",
            f"{endpoint} can take effect although its response is lost. The run then gives up, "
            "and nothing takes the write back.",
            "Compensate for a failed write as if it had happened.",
        )
