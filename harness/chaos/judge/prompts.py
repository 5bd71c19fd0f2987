"""What a trial tells a model that its comparison run does not."""

import re
from collections import Counter
from functools import lru_cache, reduce
from operator import or_

from ..values import GENERATED, leaves
from ..wire.messages import Generated, document_in
from .changes import Change, words_in
from .models import is_model_call
from .views import View

_WHOLE_WORD = re.compile(r"(?<![\w-])[^\W\d_]+(?![\w-])")
"""Unlike the letters of an id."""
_MISSING = ("None", "nan", "null")


def words_added(view: View) -> set[str]:
    """To its prompts, by the application and not by a service or a model."""
    return set(_asked(view) - _asked(view.base)) - view.words_heard


def is_a_reply(change: Change, view: View) -> bool:
    """Are its new words only those in which the built-in model's replies differ?"""
    words = change.new_words
    return bool(words) and words <= _replied(view) - _replied(view.base)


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
