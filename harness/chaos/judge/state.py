"""The checks on state: mutation, clashing writes, and a resumed run that ends differently."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from ..log import Attempt
from ..values import leaves
from .changes import ABSENT, Change, canonical
from .losses import is_doubled, news_in, sign_of_failure
from .views import View
from .violation import Violation, described, shown

_CLASH = re.compile(r"InvalidUpdateError: .*?key '([^']*)'.*INVALID_CONCURRENT_GRAPH_UPDATE")
_DIFFERS = "The run ends differently from the fault-free one: {}."
_KEEP_PROGRESS = "Keep progress in the state alone, and do not return from unfinished work."
_RESUMED_AFTER = ("raised", "aborted", "drained", "crashed", "hung")


def mutating_reducers(view: View) -> Iterator[Violation]:
    for mutation in view.log.mutations:
        of_key = f" of {shown(mutation.key)}" if mutation.key else ""
        yield Violation(
            mutation.reducer,
            "",
            mutation.place,
            f"The reducer {mutation.reducer}{of_key} changes its {mutation.argument} argument. "
            "The engine applies an update more than once, and saves values while later steps run.",
            "Build and return a new value.",
            detail=f"/{mutation.key}" if mutation.reducer == "<lambda>" else "",
            parts=frozenset([f"the {mutation.argument} argument{of_key}"]),
        )


def mutated_state(view: View) -> Iterator[Violation]:
    by_reducers = {mutation.key for mutation in view.log.mutations}
    if "" in by_reducers:  # The engine does not say which key, so any change may be the reducer's.
        return
    blamed: dict[str, list[Attempt]] = {}
    # Subgraph nodes and siblings see the change too. The one with a mutating line made it.
    attempts = sorted(view.log.attempts, key=lambda a: (not any(a.mutated.values()), a.ended_seq))
    for attempt in attempts:
        for key in sorted(attempt.mutated.keys() - by_reducers):
            earlier = blamed.setdefault(key, [])
            if not any(it.node == attempt.node or _overlap(it, attempt) for it in earlier):
                harm = "The engine holds the same object, so the change outlives a failed attempt."
                found = _mutation(attempt, key, attempt.mutated[key], harm)
                yield replace(found, detail=f"/{attempt.node}") if earlier else found
            earlier.append(attempt)
    if not blamed and not by_reducers:
        yield from _harmed_retries(view)


def _harmed_retries(view: View) -> Iterator[Violation]:
    """A change that only a retry of the same task sees counts if it does harm."""
    started = "Its retry started from the changed value, and"
    should_agree = view.log.finished and not view.absorbed
    for attempt in (it for it in view.log.attempts if it.inherited):
        if not view.fewer:  # With no run to compare with, an item that is there twice tells.
            for key in filter(partial(_has_repeats, view.state), attempt.inherited):
                harm = f"{started} added to it again."
                yield _mutation(attempt, key, attempt.inherited[key], harm)
        elif should_agree and (view.differences or view.signatures != view.base.signatures):
            result = next(map(described, view.differences), "other writes were sent")
            harmed = [it.path[0] for it in view.differences if it.path[0] in attempt.inherited]
            key = [*harmed, *attempt.inherited][0]
            yield _mutation(attempt, key, attempt.inherited[key], f"{started} in the end {result}.")


def _overlap(one: Attempt, other: Attempt) -> bool:
    """A task that is cut short by a crash has no end."""
    return one.process == other.process and all(
        first.seq < second.ended_seq or not second.ended_seq
        for first, second in ((one, other), (other, one))
    )


def _has_repeats(state: Any, key: str) -> bool:
    items = state.get(key) if isinstance(state, dict) else None
    return isinstance(items, list) and len(set(map(canonical, items))) < len(items)


def _mutation(attempt: Attempt, key: str, place: str, harm: str) -> Violation:
    return Violation(
        key,
        attempt.node,
        place or attempt.place,
        f"{attempt.node} changes {key!r} of its input in place. {harm}",
        "Work on a copy, and return the update.",
        (attempt.ended_seq,),
        parts=frozenset([attempt.node]),
    )


def has_parallel_tasks(view: View) -> bool:
    tasks = {(a.parent and a.parent.task, a.process, a.step, a.task) for a in view.log.attempts}
    # A ToolNode is one task, however many calls it makes.
    return len({task[:3] for task in tasks}) < len(tasks) or any(concurrent_updates(view))


def concurrent_updates(view: View) -> Iterator[Violation]:
    errors = [(call.seq, call.detail) for call in view.log.calls]
    errors += [(attempt.ended_seq, attempt.error) for attempt in view.log.attempts]
    for seq, error in sorted(errors):
        if clash := _CLASH.search(error):
            done = [a for a in view.log.attempts_that("returned") if a.ended_seq < seq]
            writers = [a for a in done if a.step == done[-1].step and a.parent is done[-1].parent]
            names = ", ".join(sorted({attempt.node for attempt in writers}))
            who = f"Parallel tasks ({names})"
            if any(fault.kind == "doubled" for fault in view.log.point.faults):
                who = f"Tool calls that the model makes at once ({names})"
            yield Violation(
                clash[1],
                names,
                next((attempt.place for attempt in writers), ""),
                f"{who} write {clash[1]!r} in one step, with no reducer.",
                "Give the key a reducer, or give each task or tool a key of its own.",
                (seq,),
                parts=frozenset(attempt.node for attempt in writers),
            )
            return


def is_comparable(view: View) -> bool:
    """Should it end as the fault-free run did? Not if it met a failure, or heard other things."""
    base = view.base
    if not (view.fewer and view.log.finished and base.log.finished) or view.has_recovered:
        return False
    if any(fault.leaves_the_script for fault in view.log.point.faults):
        return False
    has_heard_the_same = view.answers <= base.answers and view.log.reads <= base.log.reads
    return not view.absorbed and has_heard_the_same and view.polls == base.polls


def divergences(view: View) -> Iterator[Violation]:
    differences = view.differences
    drained = view.log.point.faults[-1].kind == "drain"
    if not drained and not any(call.how in _RESUMED_AFTER for call in view.log.calls):
        # A node may do otherwise on its second attempt, but not count the first one's work twice.
        differences = [change for change in differences if is_doubled(change, view)]
    elif drained and (told := sign_of_failure(view)) != "none":
        is_same_work = view.signatures == view.base.signatures and _steps(view) == _steps(view.base)
        if told == "unclear" and is_same_work:
            yield _advice(view, differences, news_in(view)[0], "tell of the drain")
        return
    elif _steps(view) != _steps(view.base):
        # A node that stops early and is routed back to leaves traces. What counts is a plain
        # loss, or a service's data twice.
        is_loss = not any(change.is_news for change in differences)
        differences = [
            change
            for change in differences
            if (is_loss and change.after is ABSENT)
            or (is_doubled(change, view) and _came_from_a_service(change.after, view))
        ]
    sure = [change for change in differences if not view.could_count(change)]
    if sure:
        yield _divergence(view, sure)
    elif differences:
        yield _advice(view, differences, differences[0], "count tries or seconds")


def _divergence(view: View, differences: list[Change]) -> Violation:
    keys = [change.path[0] or "result" for change in differences]
    summary, parts = _DIFFERS.format(described(differences[0])), frozenset(keys) | view.trigger
    return Violation(keys[0], *view.faulted_at, summary, _KEEP_PROGRESS, parts=parts)


def _advice(view: View, differences: list[Change], excuse: Change, aim: str) -> Violation:
    remedy = f"That may be meant to {aim}. An --invariant settles it."
    return _divergence(view, differences).as_advice(_DIFFERS.format(described(excuse)), remedy)


def _steps(view: View) -> set[object]:
    return {attempt.superstep for attempt in view.log.attempts_that("returned")}


def _came_from_a_service(value: Any, view: View) -> bool:
    bodies = [json.loads(answer).get("body") for answer in view.heard.values() if answer[0] == "{"]
    told = {canonical(leaf) for _, leaf in leaves(bodies)}
    return all(canonical(leaf) in told for _, leaf in leaves(value))
