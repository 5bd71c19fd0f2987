"""dangling-tool-call: a model's tool call has no answer, so its API rejects the conversation."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import islice
from typing import Any

from ..histories import is_replaced
from ..llm import gemini
from ..log import Log
from ..values import leaves
from ..wire.messages import Request, document_in
from .models import is_model_call
from .views import View
from .violation import Violation, shown

_REMEDY = "Answer every tool call with a tool message, also when the tool or its node fails."
_AT_THE_END = "Answer it with a tool message before the graph ends, even if the tool is never run."
_PROMPTERS = ("human", "user", "system")
_TEXT = ((), ("text",))
"""Where a message's content has its words."""


def has_tool_calls(view: View) -> bool:
    return any(_conversations(view.log, view))


def dangling_tool_calls(view: View) -> Iterator[Violation]:
    for where, seq, name in islice(_dangling(view.log, view), 1):
        done = [a for a in view.log.attempts_that("returned") if not seq or a.ended_seq < seq]
        # The handler that took over, or else what failed, or else the last node to have its say.
        handler = next((attempt for attempt in done if attempt.is_handler), None)
        culprit = handler or view.faulted or (done or view.log.attempts)[-1]
        node, place = culprit.node, culprit.place or view.faulted_at[1]
        summary = f"The call of the tool {shown(name)} has no answer in {where}."
        is_new = view.absorbed and not any(_dangling(view.normalizer.fault_free, view))
        remedy = _REMEDY if view.fewer or seq else _AT_THE_END
        found = Violation("messages", node, place, summary, remedy, (seq,))
        parts = frozenset([f"the tool {name}"])
        yield replace(found, detail=f"/{node}" if is_new else "", parts=parts)


def _dangling(log: Log, view: View) -> Iterator[tuple[str, int, str]]:
    for where, seq, messages in _conversations(log, view):
        yield from ((where, seq, name) for name in _unanswered(messages))


def _conversations(log: Log, view: View) -> Iterator[tuple[str, int, list[Any]]]:
    """Those that have tool calls, and that a model got or will get next."""
    for sent in log.exchanges:
        if is_model_call(sent):
            for messages in _lists_in(document_in(sent.request.body)):
                yield f"what {sent.attempt.node} sent to the model", sent.seq, messages
    if log.finished:
        for key, value in log.state.items() if isinstance(log.state, dict) else [("", log.state)]:
            for messages in _lists_in(value):
                if _lasts(key, view) and _is_for_a_model(messages, log, view):
                    yield "the final state, so the thread's next turn will fail", 0, messages


def _lasts(key: str, view: View) -> bool:
    """Will the next turn start from this key's value? A history in the input is the caller's."""
    given = view.normalizer.input
    is_given = isinstance(given, dict) and given.get(key)
    return bool(is_given) or not is_replaced(view.normalizer.fault_free, key)


def _is_for_a_model(messages: list[Any], log: Log, view: View) -> bool:
    """Was a model sent one of these messages? One that makes no requests may have been."""
    asked = list(filter(is_model_call, (*log.exchanges, *view.normalizer.fault_free.exchanges)))
    marks = {id for message in messages for id in _calls_in(message)}
    texts = (leaves(message.get("content")) for message in messages)
    marks |= {leaf for rows in texts for path, leaf in rows if leaf and path[-1:] in _TEXT}
    sent = (leaf for it in asked for _, leaf in leaves(document_in(it.request.body)))
    return not asked or any(leaf in marks for leaf in sent)


def _lists_in(value: Any) -> Iterator[list[Any]]:
    if isinstance(value, dict):
        for part in value.values():
            yield from _lists_in(part)
    elif isinstance(value, list):
        messages = [item for item in value if isinstance(item, dict)]
        is_chat = len(messages) < len(value) or any(
            item.get("role", item.get("type")) in _PROMPTERS for item in messages
        )
        messages = _from_gemini(messages) or messages
        if is_chat and any(map(_calls_in, messages)):
            yield messages


def _from_gemini(contents: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Its calls need have no ids, so its own parser pairs them with their results."""
    if not all("parts" in content for content in contents):
        return []
    try:
        prompt = gemini.PROVIDER.parse(Request("POST", ""), {"contents": contents})
    except (AttributeError, LookupError, TypeError):  # It only looks like Gemini's.
        return []
    return [
        {"content": it.text, "tool_calls": list(map(asdict, it.calls)), "tool_call_id": it.answers}
        for it in prompt.messages
    ]


def _unanswered(messages: list[Any]) -> list[str]:
    """An answer must come before the conversation goes on."""
    waiting: dict[Any, str] = {}
    for message in messages:
        answered = _answers_in(message)
        is_part_of_turn = message.get("type") in ("function_call", "reasoning")
        if waiting and not answered and not is_part_of_turn:
            break
        waiting = {id: name for id, name in waiting.items() if id not in answered}
        waiting |= _calls_in(message)
    return list(waiting.values())


def _calls_in(message: dict[str, Any]) -> dict[Any, str]:
    listed = message.get("tool_calls")
    calls = [call for call in listed if isinstance(call, dict)] if isinstance(listed, list) else []
    calls += _blocks(message, "tool_use")
    if message.get("type") == "function_call":
        calls.append(message)
    return {
        str(call.get("call_id") or call.get("id")): str((call.get("function") or call).get("name"))
        for call in calls
    }


def _answers_in(message: dict[str, Any]) -> set[str]:
    ids = [message.get("tool_call_id")]
    ids += [block.get("tool_use_id") for block in _blocks(message, "tool_result")]
    if message.get("type") == "function_call_output":
        ids.append(message.get("call_id"))
    return {str(id) for id in ids if id}


def _blocks(message: dict[str, Any], kind: str) -> list[dict[str, Any]]:
    content = message.get("content")
    blocks = content if isinstance(content, list) else []
    return [block for block in blocks if isinstance(block, dict) and block.get("type") == kind]
