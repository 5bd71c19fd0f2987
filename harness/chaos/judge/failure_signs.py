"""Whether a run that left work undone says so. What changed decides, and never what it means."""

from typing import Any, Literal

from ..values import ITEM, leaves
from .changes import ABSENT, Change, canonical, words_in
from .masks import MASKED
from .sameness import receipts_in
from .views import View, beyond

Sign = Literal["none", "unclear", "plain"]
"""It is unclear if only the meaning of the words could tell a report of failure from a default."""


def sign_of_failure(view: View, base: View) -> Sign:
    news, has_reacted = news_in(view, base), view.absorbed and _has_other_writes(view, base)
    if not news and not has_reacted:
        return "none"
    if claims_success(view, base):
        return "unclear"
    receipts = {id for it in base.effects if it.exchange for id in receipts_in(it.exchange)}
    is_by_words = view.absorbed and not _has_turned(view, base)
    is_vague = all(
        change.is_number
        or (is_by_words and change.is_reworded)
        or str(change.before) in (MASKED, *receipts)
        or view.mask.covers(change.path)
        for change in news
    )
    return "unclear" if is_vague and not has_reacted else "plain"


def news_in(view: View, base: View) -> list[Change]:
    differences = view.changes_from(base)
    if view.absorbed:
        # No rule on words holds in every language, so any other text may tell of the failure.
        values = _values_in(base) if any(it.is_reworded for it in differences) else set()
        return [
            it
            for it in differences
            if (not it.only_drops(values) if it.is_reworded else it.is_news)
        ]
    news = [change for change in differences if change.is_news]
    # Nothing failed, so a larger sum or an item twice is more damage, and no report of it.
    return [it for it in news if not is_doubled(it, base) and not (it.is_number and it.before)]


def _values_in(view: View) -> set[str]:
    """The texts that the run was given, was told or wrote. One letter is in any text by chance."""
    written = [it.content.get("body") if it.exchange else it.content for it in view.effects]
    rows = leaves([view.input, view.told, written])
    return {
        MASKED,
        *(leaf for _, leaf in rows if isinstance(leaf, str) and (leaf[1:] or not leaf.isascii())),
    }


def is_doubled(change: Change, base: View) -> bool:
    if change.path[-1] != ITEM or change.before is not ABSENT:
        return False
    known = {(path, canonical(leaf)) for path, leaf in leaves(base.state)}
    return all((path, canonical(leaf)) in known for path, leaf in leaves(change.after, change.path))


def _has_other_writes(view: View, base: View) -> bool:
    """Such as a compensation, or a message that the undisturbed run has no words for."""
    known = {effect.endpoint for effect in base.effects}
    said = words_in([effect.content for effect in base.effects]) | view.words_heard
    return any(
        effect.endpoint not in known or words_in(effect.content) - said
        for effect in beyond(view.effects, base.effects)
    )


def claims_success(view: View, base: View) -> bool:
    """Does it still say something that the undisturbed run ends by saying?"""
    return bool(kept_statuses(view, base)) and not _has_turned(view, base)


def _has_turned(view: View, base: View) -> bool:
    return bool(_nodes(base) - _nodes(view)) and has_other_status(view, base)


def kept_statuses(view: View, base: View) -> dict[str, Any]:
    return {key: value for key, value in view.statuses.items() if base.statuses.get(key) == value}


def has_other_status(view: View, base: View) -> bool:
    return view.statuses != kept_statuses(view, base)


def _nodes(view: View) -> set[str]:
    return {attempt.node for attempt in view.log.attempts_that("returned")}
