"""Work that a resume has passed over, with no chance for the application to notice."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from ..log import Attempt, Exchange, Log
from .views import Effect, View


class Skip(NamedTuple):
    after: Literal["router", "tasks", "subgraph"]
    """A router that was cut short, or a retry of a node that calls one of the others."""
    attempt: Attempt
    nodes: set[str]
    """Within that attempt. All that comes after it counts too."""

    def reaches(self, attempt: Attempt) -> bool:
        pairs = zip(attempt.superstep[::-1], self.attempt.superstep[::-1], strict=False)
        is_later = next((one[1] > other[1] for one, other in pairs if one != other), False)
        return is_later or attempt.node in self.nodes


def skips_in(view: View) -> Iterator[Skip]:
    log = view.log
    if not view.fewer or has_swallowed(log):
        return
    for it in log.attempts:
        if it.how in ("raised", "cancelled") and it.is_saved and _is_passed_over(it, log):
            yield Skip("router", it, {it.node})
        elif it.has_retry and it.call and it.how == "returned":
            yield from _after_retry(it, view)


def skip_of(missing: Sequence[Effect], view: View) -> Skip | None:
    """The one that accounts for all of these effects of the comparison run."""
    senders = [effect.exchange and effect.exchange.attempt for effect in missing]
    skips = skips_in(view) if missing else ()
    return next((it for it in skips if all(each and it.reaches(each) for each in senders)), None)


def _is_passed_over(cut: Attempt, log: Log) -> bool:
    """Its failure ended the call, and the resume went on without it."""
    later, lineage = [it for it in log.attempts if it.seq > cut.seq], cut.lineage()
    return (
        cut.call < len(log.calls) - 1
        and all(it.how != "returned" and tries_of(it, log)[-1] is it for it in lineage)
        and not any(it.task == cut.task or handles(it, each) for it in later for each in lineage)
    )


def _after_retry(resumed: Attempt, view: View) -> Iterator[Skip]:
    """The node has ended, though a task or a node of its subgraph has not done its work."""
    log, base, retry = view.log, view.base, last_retry(resumed, view.log)
    children = [it for it in log.attempts if retry and it.parent is retry]
    if not (retry and retry.call < resumed.call and children and abandoned(children[0], log)):
        return
    since = [it for it in log.attempts if it.task == retry.task and it.seq >= retry.seq]
    alike = [it for it in base.log.attempts if it.superstep == retry.superstep]
    done = _work(since, log)
    due = _work([it for it in alike if it.task == alike[-1].task], base.log)
    first, again = (
        Counter(it.node for it in _under([each], log)) for each in (tries_of(retry, log)[0], retry)
    )
    # Otherwise the application may have left the work out by itself.
    has_heard_the_same = view.answers <= base.answers and log.reads <= base.log.reads
    if done.keys() <= due.keys() and first <= again and has_heard_the_same:
        nodes, is_task = {node for node, _ in due - done}, children[0].is_task
        # A task can only be given the result of one with its name.
        if nodes & again.keys() if is_task else nodes:
            yield Skip("tasks" if is_task else "subgraph", resumed, nodes)


def _under(parents: list[Attempt], log: Log) -> list[Attempt]:
    """The last attempt of each task that ran within them."""
    inner = (it for it in log.attempts if any(each in parents for each in it.lineage()[1:]))
    return list({it.task: it for it in inner}.values())


def _work(parents: list[Attempt], log: Log) -> Counter[tuple[str, frozenset[str]]]:
    """The nodes that returned within them, each with the endpoints that it called."""
    return Counter(
        (it.node, frozenset(sent.endpoint for sent in log.exchanges if sent.attempt is it))
        for it in _under(parents, log)
        if it.how == "returned"
    )


def has_swallowed(log: Log) -> bool:
    """Did the application's own code carry on after the last fault had failed a request?"""
    kind = log.struck.fault if isinstance(log.struck, Exchange) else None
    last = {sent.attempt: sent for sent in log.exchanges}
    return any(
        it.attempt.how in ("returned", "paused") or last[it.attempt].endpoint != it.endpoint
        for it in log.exchanges
        if it.fault == kind and it.disturbed and not it.fault.stops
    )


def tries_of(attempt: Attempt, log: Log) -> list[Attempt]:
    """Those of its task in the same call."""
    return [it for it in log.attempts if it.task == attempt.task and it.call == attempt.call]


def last_retry(attempt: Attempt, log: Log) -> Attempt | None:
    """Of its task, up to and including itself. A retry starts all of a node's work anew."""
    own = (it for it in reversed(log.attempts) if it.task == attempt.task and it.seq <= attempt.seq)
    return next((it for it in own if tries_of(it, log)[0] is not it), None)


def abandoned(child: Attempt, log: Log) -> bool:
    """Had an earlier try of its parent started a task too, or a subgraph if it is in one?"""
    assert child.parent
    earlier = [it for it in tries_of(child.parent, log) if it.seq < child.parent.seq]
    return any(it.parent in earlier and it.is_task == child.is_task for it in log.attempts)


def handles(handler: Attempt, failed: Attempt) -> bool:
    graph = f"{failed.parent.node}/" if failed.parent else ""
    is_named = handler.node in (f"{failed.node}.on_error", f"{graph}default.on_error")
    has_failed = failed.how == "raised" or bool(failed.timed_out)
    return is_named and has_failed and not failed.is_handler and handler.step == failed.step


def resumed_handlers(log: Log) -> list[Attempt]:
    """Those whose node had failed in an earlier call, so that its error was read back."""
    return [
        handler
        for handler in log.attempts
        if handler.is_handler
        if not any(it.call == handler.call and handles(handler, it) for it in log.attempts)
    ]
