"""What a run that carried on after a fault has lost, and whether the application said so itself."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..llm import reply_in
from ..log import Exchange
from ..values import Path, leaves
from .changes import ABSENT, Change, changes, words_in
from .models import is_model_call
from .prompts import words_added
from .views import Effect, View, beyond

_ENVELOPE = {"response_metadata", "usage_metadata", "additional_kwargs", "invalid_tool_calls"}
"""The fields of a message that its model's client fills in."""
_OF_A_MESSAGE = {"id", "type", "role", "tool_call_id"}


def own_changes(view: View) -> list[Change]:
    """In the state, but for those that come with any other answer of a model."""
    return [it for it in view.differences if not _is_envelope(it.path)]


def _is_envelope(path: Path) -> bool:
    return not _ENVELOPE.isdisjoint(path) or ("*" in path and path[-1] in _OF_A_MESSAGE)


def changed_writes(view: View) -> Iterator[tuple[Effect, Change]]:
    """Each write that was made with other content than in the comparison run, and how."""
    meant = beyond(view.base.effects, view.effects)
    for effect in beyond(view.effects, view.base.effects):
        if old := next((it for it in meant if it.endpoint == effect.endpoint), None):
            meant.remove(old)
            yield from ((effect, change) for change in changes(old.content, effect.content))


def has_reacted(view: View) -> bool:
    """By a step, a request, a flag, a count, a word or a value that is not the usual one.

    Words that a model or a service said are no reaction, and nor is less of what it usually says.
    """
    if _doings(view) - _doings(view.base):
        return True
    said = words_in([_content_of(sent) for sent in view.log.exchanges if sent.answer])
    usual = set(leaves(view.base.state))
    given = {leaf for _, leaf in leaves(view.normalizer.input) if isinstance(leaf, str) and leaf}

    def is_own(change: Change, path: Path, leaf: Any) -> bool:
        if _is_envelope(path) or (path, leaf) in usual:
            return False
        if not isinstance(leaf, str):
            is_flag = isinstance(leaf, bool)
            return is_flag or (change.is_news and bool(leaf) and "*" not in path)
        is_count = isinstance(change.before, str) and change.is_news and not change.new_words
        return is_count or leaf in given or bool(words_in(leaf) - words_in(change.before) - said)

    found = (*own_changes(view), *(change for _, change in changed_writes(view)))
    rows = (
        (it, *row) for it in found if it.after is not ABSENT for row in leaves(it.after, it.path)
    )
    return any(is_own(*row) for row in rows) or bool(words_added(view) - said)


def _doings(view: View) -> set[str]:
    log = view.log
    return {it.node for it in log.attempts} | {it.endpoint for it in log.exchanges}


def _content_of(sent: Exchange) -> Any:
    """Of a model's answer, not the finish reason: to keep that in the state is to tell of it."""
    reply = reply_in(sent.request, sent.answer) if is_model_call(sent) else None
    if reply is None:
        return sent.result()
    return [reply.text, [[call.name, call.text, call.arguments] for call in reply.calls]]


def undone(view: View) -> list[Effect]:
    """By their number, since what follows another answer of a model may have other content."""
    ours, theirs = (Counter(it.endpoint for it in each.effects) for each in (view, view.base))
    missing = beyond(view.base.effects, view.effects)
    return [effect for effect in missing if effect.endpoint in theirs - ours]
