"""What a trial tells a model that its comparison run does not."""

import re
from collections import Counter
from functools import lru_cache, reduce
from operator import or_

from ..log import Exchange
from ..values import GENERATED, leaves
from ..wire.messages import Generated, document_in
from .changes import Change, words_in
from .models import is_model_call
from .views import View

_WHOLE_WORD = re.compile(r"(?<![\w-])[^\W\d_]+(?![\w-])")
"""Unlike the letters of an id."""
_ASKS_FOR_DATA = re.compile(rb'"(tools|response_format|schema|response\w*Schema)": ?[\[{]')
_MISSING = ("None", "nan", "null")


def words_added(view: View) -> set[str]:
    """To its prompts, by the application and not by a service or a model."""
    return set(_asked(view) - _asked(view.base)) - view.words_heard


def words_lost(view: View) -> set[str]:
    """What a service or a model usually says, and the last model to be asked is no longer told."""
    asked = ([it for it in each.log.exchanges if is_model_call(it)] for each in (view, view.base))
    ours, usual = (each[-1] if each else None for each in asked)
    if not (ours and usual and ours.heard) or ours.attempt.node != usual.attempt.node:
        return set()
    return set(_words_of(usual.request.body) - _words_of(ours.request.body)) & view.base.words_heard


def is_a_reply(change: Change, view: View) -> bool:
    """Are its new words only those in which the built-in model's replies differ?"""
    words = change.new_words
    return bool(words) and words <= _replied(view) - _replied(view.base)


def was_shown_the_first(again: Exchange, view: View) -> bool:
    """Did a model see what a store held by then, and say what to put? A real one might not."""
    before = (it for it in view.log.exchanges_under(again.attempt) if it.seq < again.seq)
    has_decided = any(is_model_call(it) and _ASKS_FOR_DATA.search(it.request.body) for it in before)
    return "read" in again.request.headers and has_decided and not _asked(view) <= _asked(view.base)


def _asked(view: View) -> Counter[str]:
    """The most that one prompt has of each word."""
    prompts = (sent.request.body for sent in view.log.exchanges if is_model_call(sent))
    return reduce(or_, map(_words_of, prompts), Counter())


@lru_cache(maxsize=256)
def _words_of(body: bytes) -> Counter[str]:
    text = " ".join(leaf for _, leaf in leaves(document_in(body)) if isinstance(leaf, str))
    words = _WHOLE_WORD.findall(GENERATED.sub("", text))
    return Counter(word.lower() for word in words if word not in _MISSING)


def _replied(view: View) -> set[str]:
    return words_in([it.result() for it in view.log.exchanges if isinstance(it.answer, Generated)])
