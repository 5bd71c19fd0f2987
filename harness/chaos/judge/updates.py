"""An item of a store that a node reads, changes and puts back, and that so changes twice."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..log import Attempt, Exchange
from ..values import ITEM, grouped, leaves, path_text
from ..wire.messages import STORE
from .changes import ABSENT, Change, canonical, changes, words_in
from .masks import MASKED, scrubbed
from .prompts import was_shown_the_first
from .repeats import OTHER_WORDS, SHOWN, is_done_over
from .views import View


def applied_twice(view: View) -> Iterator[tuple[Exchange, Exchange, str, str]]:
    """The two puts, why that may be no repeat, and the field that grew again."""
    usual = _puts_by_item(view.base)
    is_doubled = any(fault.kind == "doubled" for fault in view.log.point.faults)
    for item, puts in _puts_by_item(view).items():
        meant = usual.get(item, [])
        if view.fewer and not (
            meant and len(puts) > len(meant) and _grown(meant[-1], puts[-1], view)
        ):
            continue
        for first, again in (*_redone(puts), *(_retried(puts, meant) if view.fewer else ())):
            if is_doubled and not is_done_over(first, again):
                continue
            grown = _grown(first, again, view) if "read" in again.request.headers else []
            if grown and (view.fewer or first.attempt.how != "returned"):
                sure = [change for change in grown if _is_a_repeat(change, first, again, view)]
                field = path_text((sure or grown)[0].path).removesuffix("[]")
                is_counted = any(change.is_number for change in sure)
                is_shown = not is_counted and was_shown_the_first(again, view)
                yield first, again, SHOWN if is_shown else "" if sure else OTHER_WORDS, field


def _puts_by_item(view: View) -> dict[str, list[Exchange]]:
    puts = (it for it in view.commits if it.endpoint.startswith(f"{STORE} put "))
    return grouped(
        (scrubbed(it.request.headers["item"], view.normalizer.stable), it) for it in puts
    )


def _redone(puts: list[Exchange]) -> Iterator[tuple[Exchange, Exchange]]:
    """Each put, with the one that the same statement made when the same work was done before."""
    turns: Counter[object] = Counter()
    earlier: dict[object, list[Exchange]] = {}
    for again in puts:
        place = again.request.headers["item"], again.stack, again.tool.name, again.attempt.superstep
        turns[place, again.attempt] += 1
        alike = earlier.setdefault((place, turns[place, again.attempt]), [])
        yield from ((it, again) for it in alike if _is_redone(it.attempt, again.attempt))
        alike.append(again)


def _retried(puts: list[Exchange], meant: list[Exchange]) -> Iterator[tuple[Exchange, Exchange]]:
    """Within one attempt, as by a tool's middleware, which then puts more often than is usual."""

    def runs(these: list[Exchange]) -> list[list[Exchange]]:
        return [*grouped(((it.attempt, it.stack, it.tool), it) for it in these).values()]

    usual = max(map(len, runs(meant)))
    return ((run[0], run[usual]) for run in runs(puts) if len(run) > usual)


def _is_redone(one: Attempt, other: Attempt) -> bool:
    """Unlike the parallel tasks of one node."""
    pairs = zip(one.lineage(), other.lineage(), strict=True)
    return one.process != other.process or any(a.task == b.task and a is not b for a, b in pairs)


def _value(put: Exchange, view: View) -> Any:
    return scrubbed(put.request.json()["value"], view.normalizer.stable)


def _grown(one: Exchange, other: Exchange, view: View) -> list[Change]:
    """A value that is merely replaced has not grown, however often that happens."""
    mask = view.normalizer.masks["write", other.endpoint]
    differences = changes(_value(one, view), _value(other, view))
    return [
        it
        for it in differences
        if _has_grown(it) and not (it.is_number and mask.covers((ITEM, "body", "value", *it.path)))
    ]


def _has_grown(change: Change) -> bool:
    before, after = change.before, change.after
    if isinstance(before, str) and isinstance(after, str):
        return bool(before) and (after.startswith(before) or after.endswith(before))
    is_numbered = change.path[-1].startswith(MASKED) or change.path[-1][-1:].isdigit()
    return change.is_number or (before is ABSENT and (change.path[-1] == ITEM or is_numbered))


def _is_a_repeat(change: Change, first: Exchange, again: Exchange, view: View) -> bool:
    """A model that is shown the stored value may rightly add to it, or give another number."""
    earlier, usual = (
        {answer for sent, answer in it.heard.items() if sent.seq < limit}
        for it, limit in ((view, again.seq), (view.base, math.inf if view.fewer else first.seq))
    )
    if earlier <= usual:
        return True
    if change.is_number:
        return not words_in(path_text(change.path)) <= view.words_heard
    if change.before is not ABSENT:
        return words_in(change.after) <= words_in(change.before)
    held = {canonical(leaf) for _, leaf in leaves(_value(first, view))}
    return all(canonical(leaf) in held for _, leaf in leaves(change.after))
