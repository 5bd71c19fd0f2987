"""Tool calls and their answers in plain data: a state, or a request in any provider's form."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from .llm import gemini
from .wire.messages import Request

_PROMPTERS = ("human", "user", "system")


def has_open_calls(value: Any) -> bool:
    return any(map(unanswered, histories_in(value)))


def histories_in(value: Any) -> Iterator[list[Any]]:
    """Those that have tool calls."""
    if isinstance(value, dict):
        for part in value.values():
            yield from histories_in(part)
    elif isinstance(value, list):
        messages = [item for item in value if isinstance(item, dict)]
        is_chat = len(messages) < len(value) or any(
            item.get("role", item.get("type")) in _PROMPTERS for item in messages
        )
        messages = _from_gemini(messages) or messages
        if is_chat and any(map(calls_in, messages)):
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


def unanswered(messages: list[Any]) -> dict[str, str]:
    """The tool of each such call, by its id. An answer must come before the history goes on."""
    waiting: dict[str, str] = {}
    for message in messages:
        answered = _answers_in(message)
        is_part_of_turn = message.get("type") in ("function_call", "reasoning")
        if waiting and not answered and not is_part_of_turn:
            break
        waiting = {id: name for id, name in waiting.items() if id not in answered}
        waiting |= calls_in(message)
    return waiting


def calls_in(message: dict[str, Any]) -> dict[str, str]:
    lists = (message.get(key) for key in ("tool_calls", "invalid_tool_calls"))
    calls = [call for it in lists if isinstance(it, list) for call in it if isinstance(call, dict)]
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
