"""Arguments that were rejected are put right, as a real model would.

Some clients, such as LangChain's for Gemini, leave a schema's bounds out of the request. The
model learns of them only from pydantic's message in the tool's result.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from .records import Json, Message, Prompt, Tool

_MOST_TRIES = 3
_NUMBER = r"(-?\d+(?:\.\d+)?)\b"
_RULES = {
    "minimum": f"Input should be greater than or equal to {_NUMBER}",
    "maximum": f"Input should be less than or equal to {_NUMBER}",
    "exclusiveMinimum": f"Input should be greater than {_NUMBER}",
    "exclusiveMaximum": f"Input should be less than {_NUMBER}",
    "minLength": f"String should have at least {_NUMBER}",
    "maxLength": f"String should have at most {_NUMBER}",
    "minItems": f"List should have at least {_NUMBER}",
    "maxItems": f"List should have at most {_NUMBER}",
    "pattern": r"String should match pattern '(.*?)'(?: \[type=|$)",
    "format": "(?:Input should be a|value is not a) valid (date|UUID|URL|email)",
}


def corrected(tool: Tool, prompt: Prompt) -> Tool:
    return _after(tool, prompt.messages, prompt)


def rejected(prompt: Prompt) -> list[Tool]:
    """Those whose result has just told of a bound, and that have a try left."""
    latest = list(takewhile(lambda message: message.role == "tool", reversed(prompt.messages)))
    called = [call.name for message in prompt.messages for call in message.calls]
    tools = (tool for tool in prompt.tools if 0 < called.count(tool.name) < _MOST_TRIES)
    return [tool for tool in tools if _after(tool, latest, prompt) != tool]


def _after(tool: Tool, results: Sequence[Message], prompt: Prompt) -> Tool:
    ids = {call.id for it in prompt.messages for call in it.calls if call.name == tool.name}
    schema = tool.schema
    for result in (it for it in results if it.answers in ids):
        for name, bound in _bounds_in(result.text):
            schema = _bounded(schema, name, bound)
    return replace(tool, schema=schema)


def _bounds_in(text: str) -> Iterator[tuple[str, Json]]:
    for keyword, rule in _RULES.items() if " should " in text or " valid " in text else ():
        for name, said in re.findall(rf"(?m)\b(\w+)(?:: |\n +){rule}", text):
            is_text = keyword in ("pattern", "format")
            said = said.lower() if keyword == "format" else said
            yield name, {keyword: said if is_text else json.loads(said)}


def _bounded(schema: Any, name: str, bound: Json, key: str = "") -> Any:
    if isinstance(schema, list):
        return [_bounded(part, name, bound) for part in schema]
    if not isinstance(schema, dict):
        return schema
    parts = {inner: _bounded(part, name, bound, inner) for inner, part in schema.items()}
    return parts | {name: parts[name] | bound} if key == "properties" and name in parts else parts
