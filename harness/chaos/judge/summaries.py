"""history-lost: messages are removed although the summary that replaces them never came."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from ..llm import prompt_in, reply_in
from ..log import Exchange, Log
from ..turns import is_history
from ..values import leaves
from .models import is_model_call
from .views import View
from .violation import Violation, shown

_KEEP = (
    "Remove messages only once their summary has come. If it fails or is empty, raise, or keep "
    "the history as it is until the next turn."
)


def lost_history(view: View) -> Iterator[Violation]:
    log, sent = view.log, view.log.struck
    if not (log.finished and isinstance(sent, Exchange) and is_model_call(sent)):
        return
    node = sent.attempt.node
    prompt, usual = prompt_in(sent.request, sent.answer), _answers(view.base.log, node)
    if not prompt or len(_answers(log, node)) >= len(usual):
        return
    # A reply is kept as the assistant's message, and a summary as anything else.
    state = view.base.log.state
    replies = _texts(_messages(state, "ai", "assistant"))
    if not any(it in text for text in _texts(state) - replies for it in usual):
        return
    # They are counted, since a generated turn repeats its message.
    gone = _said([log.began_with, log.input]) - _said(log.state)
    asked = " ".join(it.text for it in prompt.messages)
    quoted = " ".join(_texts(log.state) - _said(log.state).keys())
    lost = sorted(it for it in gone if it in asked and it not in quoted)
    if lost and _messages(log.state, "ai", "assistant", "human", "user", "system"):
        detail, how = ("/empty", "gives nothing") if sent.fault.is_bad_answer else ("", "fails")
        summary = (
            f"When the model call that summarizes the history {how}, {node} goes "
            f"on, and the messages are removed all the same. One is {shown(lost[0], 40)}."
        )
        found = (node, node, sent.place, summary, _KEEP)
        yield Violation(*found, check="history-lost", is_advice=True, detail=detail)


def _answers(log: Log, node: str) -> list[str]:
    heard = (it for it in log.exchanges if it.attempt.node == node and is_model_call(it))
    whole = (it for it in heard if it.heard or it.fault.is_bad_answer)
    replies = (reply_in(it.request, it.answer) for it in whole)
    return [it.text.strip() for it in replies if it and it.text.strip()]


def _said(value: Any) -> Counter[str]:
    contents = (it["content"] for it in _messages(value, "human", "user"))
    return Counter(it for it in contents if isinstance(it, str) and it)


def _messages(value: Any, *roles: str) -> list[dict[str, Any]]:
    if is_history(value):
        messages = (it for it in value if isinstance(it, dict) and "content" in it)
        return [it for it in messages if it.get("role", it.get("type")) in roles]
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [it for part in parts for it in _messages(part, *roles)]


def _texts(value: Any) -> set[str]:
    return {it for _, it in leaves(value) if isinstance(it, str) and it}
