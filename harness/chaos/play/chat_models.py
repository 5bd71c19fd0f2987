"""Sees what LangChain's chat models are given, since a fake one sends no request."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

from ..conversations import calls_in, unanswered
from ..log import Log
from ..patching import Patch, around

_FIELDS = ("type", "content", "tool_calls", "invalid_tool_calls", "tool_call_id")


def patches(log: Log) -> Iterator[Patch]:
    def generate(
        real: Callable[..., Any], model: Any, messages: Any, *args: Any, **options: Any
    ) -> Any:
        for each in messages:
            history = [{name: getattr(it, name, None) for name in _FIELDS} for it in each]
            # A fake model may give all its calls one id, which hides the open one from a repair.
            ids = [id for it in history for id in calls_in(it)]
            is_open = any(ids.count(id) == 1 for id in unanswered(history))
            log.histories_given.add("open" if is_open else "answered")
        return real(model, messages, *args, **options)

    def stream(real: Callable[..., Any], *args: Any, **options: Any) -> Any:
        log.histories_given.add("unseen")  # Its input is yet to be made into messages.
        return real(*args, **options)

    if module := sys.modules.get("langchain_core.language_models.chat_models"):
        for name, watcher in (("generate", around(generate)), ("stream", around(stream))):
            yield module.BaseChatModel, name, watcher
            yield module.BaseChatModel, f"a{name}", watcher
