"""A run goes on to other nodes than its edges, routers and joins call for."""

from collections.abc import Callable, Iterator

from ...harness.model.bug import Bug, Seen, Sighting
from ...harness.model.graph import START
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt
from ..shared.checks.supersteps import edges_of, gotos_of, sends_of
from .releases import JS, PYTHON, PYTHON_REPO, RELEASES
from .triggers import (
    COMPARISONS,
    MISSING_WORK,
    attempts_so_far,
    call_of,
    calls_so_far,
    came_before,
    concerns,
    reruns_of,
    resumes_of,
    trace_with,
)

_STARTS_OUT_OF_TURN = ("run.no-extra-work", "route.join/early", "route.edges/uncalled")


def _taken_for_done(it: Sighting, half_done: Callable[[Attempt], bool]) -> Iterator[Attempt]:
    """The nodes that had written something when they were stopped, and that a resume passed by."""
    for attempt in filter(half_done, attempts_so_far(it)):
        call, task_run = call_of(attempt), attempt.task_run
        trace, so_far = trace_with(it, call), calls_so_far(it)
        resumed = any(later in so_far for later in resumes_of(trace, call))
        blamed = attempt in it.attempts or attempt.router in it.attempts
        reruns = () if blamed else reruns_of(trace, attempt)
        again = any(call_of(later) in so_far and came_before(it, later) for later in reruns)
        if resumed and not (again or task_run.handler) and concerns(it, task_run.scope_run):
            yield attempt


def _returned_as_it_was_stopped(attempt: Attempt) -> bool:
    """By an abort or a node's failure. A crash saves nothing, and a reducer stops no node."""
    stop, scope_run = attempt.stop, attempt.task_run.scope_run
    if attempt.fate != "succeeded" or stop is None or scope_run.calm_at(stop.at):
        return False
    cuts = {cut.kind for cut in scope_run.call.struck if cut.at == scope_run.stoppable_at}
    error = scope_run.error
    afterwards = error and (error.type == "InvalidUpdateError" or error.injected == "reducer")
    return "crash" not in cuts and not afterwards


def _has_a_router(attempt: Attempt) -> bool:
    """An entry router's node is the input."""
    return attempt.began.node == START or bool(getattr(attempt.script, "router", None))


def _stopped_in_its_router(attempt: Attempt) -> bool:
    """A pause saves no update, and so does no harm."""
    returned = attempt.ended and attempt.ended.how in ("returned", "to-parent")
    reached = attempt.began.node == START or returned
    return _has_a_router(attempt) and bool(reached) and attempt.fate not in ("succeeded", "paused")


def _named_by(attempt: Attempt) -> set[str]:
    return {*edges_of(attempt), *gotos_of(attempt)}


def _lost_a_successor(it: Sighting) -> Iterator[Attempt]:
    """Such nodes that had returned, where the next superstep lacks something that was to follow."""
    for attempt in _taken_for_done(it, _returned_as_it_was_stopped):
        graph, began = attempt.task_run.scope_run.graph, attempt.began
        due = _named_by(attempt) | {sent.node for sent in sends_of(attempt)}
        due |= {join.target for join in graph.joins if began.node in join.sources}
        ran = _in_superstep(trace_with(it, call_of(attempt)), began.scope, began.step + 1)
        # What an earlier call ran there was lost with its checkpoints.
        since = (each for each in ran if each.began.seq > began.seq and came_before(it, each))
        if any(map(graph.node, due - {each.began.node for each in since})):
            yield attempt


def _router_was_skipped(it: Sighting) -> bool:
    return it.is_of("run.no-skipped-work/router-unfinished", *MISSING_WORK) and (
        any(_taken_for_done(it, _stopped_in_its_router))
        or any(map(_has_a_router, _lost_a_successor(it)))
    )


def _edges_were_lost(it: Sighting) -> bool:
    """In a loop, a join that has lost an arrival is complete a round late."""
    unrouted = it.is_of(*MISSING_WORK, *_STARTS_OUT_OF_TURN)
    return unrouted and not all(map(_has_a_router, _lost_a_successor(it)))


def _in_superstep(trace: Trace, scope: str, step: int) -> list[Attempt]:
    return [a for a in trace.attempts if a.task_run.task[:2] == (scope, step)]


def _reached_by_a_join_and_more(trace: Trace, attempt: Attempt) -> bool:
    began, graph = attempt.began, attempt.task_run.scope_run.graph
    joins = [join for join in graph.joins if join.target == began.node]
    if not joins or began.role != "node" or began.key is not None:
        return False
    earlier = (a for a in trace.attempts if a.began.scope == began.scope and a.ended)
    arrived = {a.began.node for a in earlier if a.began.step < began.step}
    full = sum(arrived.issuperset(join.sources) for join in joins)
    before = _in_superstep(trace, began.scope, began.step - 1)
    named = any(began.node in _named_by(each) for each in before)
    return full + (named or (not before and began.node in graph.entry)) > 1


def _join_stayed_full(it: Sighting) -> bool:
    """Its target is then left as next, runs once too often, or is not started by the next round."""
    extra = (*_STARTS_OUT_OF_TURN, "input.update/ran")
    if not it.is_of("store.matches-result/work-left", *extra, *MISSING_WORK):
        return False
    targets = {
        attempt.began.node
        for attempt in attempts_so_far(it)
        if _reached_by_a_join_and_more(trace_with(it, call_of(attempt)), attempt)
        and concerns(it, attempt.task_run.scope_run)
    }
    after = it.calls[-1].after
    if it.is_of("store.matches-result"):
        return after is not None and targets.issuperset(after.next)
    if it.is_of(*extra) and it.attempts:
        return it.attempts[-1].began.node in targets
    return bool(targets) and it.is_of(*extra, *COMPARISONS, "route.join", "run.no-skipped-work")


BUGS = (
    Bug(
        id="router-error-skips-rest",
        title="After a router fails, a resume reports success and skips the rest of the graph",
        harm="lost work",
        trigger="The function of a conditional edge raises, or is stopped by an abort or by "
        "another node's failure. The run is then resumed.",
        cause="The node's update is saved together with the error. A resume takes any task with "
        "a saved update for finished, so the router is not asked again.",
        workaround="Route in the node itself: return `Command(update=..., goto=...)` in place of "
        "the conditional edge. A resume then runs the node again.",
        seen=(
            Seen(PYTHON, RELEASES[PYTHON], (f"{PYTHON_REPO}/issues/8834",)),
            Seen(
                JS,
                RELEASES[JS],
                workaround="Route in the node itself: return `new Command({ update, goto })` in "
                "place of the conditional edge. A resume then runs the node again.",
            ),
        ),
        matches=_router_was_skipped,
    ),
    Bug(
        id="stopped-node-loses-edges",
        title="What follows a node is skipped if that node returns just as a parallel one fails",
        harm="lost work",
        trigger="A node with an edge or a join after it returns at the moment when a "
        "parallel node fails or the run is aborted. The run is then resumed.",
        cause="A node's update and its edges are written one after another, and the abort can "
        "fall between them. The part that was written is saved, and passes for the whole.",
        workaround='Before you resume, call `graph.updateState(config, null, "__copy__")`. The '
        "whole superstep then runs again, its finished nodes too.",
        seen=(Seen(JS, RELEASES[JS]),),
        matches=_edges_were_lost,
    ),
    Bug(
        id="join-target-runs-again",
        title="A node that a join and another edge reach at once stays next, and runs again",
        harm="repeated effect",
        trigger="A join becomes complete in the superstep in which an edge, a router or a Command "
        "leads to the join's target too.",
        cause="A task uses up only the first of its triggers. The join stays full, so the "
        "finished thread lists its target as next, and a resume runs it.",
        workaround="Let the join lead to an empty node of its own, and that node to the target. "
        "Lead the other edge to a second empty node, so that both arrive together.",
        seen=(Seen(JS, RELEASES[JS]),),
        matches=_join_stayed_full,
    ),
)
