"""What each kind of fault makes of a model's reply."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from . import Chat
from .digests import hashed
from .records import Call, Reply, Tool

_PROSE = "I would be glad to help with that. Could you tell me a little more about what you need?"
_MORE_WORDS = " I hope that this helps."
_STRUCTURE = re.compile(r'(?m)\A\s*[\[{]|\{\s*"|```|</\w+>|^[A-Z][\w ]{0,30}: ')
"""JSON, a block of code, a tag, or a line such as "Final Answer: 7"."""
_LABEL = re.compile(r"[\w.-]{0,29}\w")
_SENTENCE = re.compile(r"\w \w+ \w+[.!?]$")
_PROSE_FIELD = re.compile(
    r"(?i)(content|text|body|message|note|summary|description|answer|report)$"
)
_DRAWN_LETTERS = 20


def spoiled(chat: Chat, kind: str, breaks_schema: bool = False, salt: object = "") -> Reply | None:
    """None if a model could not answer this request so. Only what has changed has a new id."""
    reply, prompt = replace(chat.reply, id=hashed(chat.reply.id, kind, salt)), chat.prompt
    # Of several calls, the others are sound.
    last = reply.calls[-1] if reply.calls else None
    tool = next((it for it in prompt.tools if last and it.name == last.name), Tool(""))

    def with_call(change: Callable[[Call], Call | None], *kept: Call) -> Reply | None:
        if not (last and isinstance(last.arguments, dict) and (call := change(last))):
            return None
        call = replace(call, id=renewed(call.id, kind, salt))
        return replace(reply, calls=(*reply.calls[:-1], *kept, call))

    match kind:
        case "empty" if last or reply.text:
            return Reply(reply.id)
        case "capped" if last:
            cut = with_call(lambda call: _cut(call, tool))
            return cut and replace(cut, is_cut=True)
        case "capped" if reply.text:
            return Reply(reply.id, reply.text[: len(reply.text) // 2], is_cut=True)
        case "bad-arguments" if not tool.is_strict:
            if chat.provider.parses_arguments and breaks_schema:
                return None  # The usual form is that one already.
            is_json = breaks_schema or chat.provider.parses_arguments
            return with_call(lambda call: _misfit(call, tool) if is_json else _not_json(call))
        case "unknown-tool" if not prompt.only:
            return with_call(lambda call: replace(call, name=f"{call.name}_tool"))
        case "prose" if last or _STRUCTURE.search(reply.text) or prompt.output:
            return Reply(reply.id, _PROSE)
        case "prose" if _LABEL.fullmatch(reply.text.strip()):
            return Reply(reply.id, f"Having thought it over, I would say {reply.text.strip()}.")
        case "doubled" if last and prompt.is_parallel:
            is_single = [call.name for call in reply.calls].count(last.name) == 1
            return with_call(lambda call: call, last) if is_single else None
    return None


def reworded(reply: Reply, salt: object) -> Reply:
    """It means the same. Arguments and structures stay, since a key may rightly come from them."""
    calls = tuple(replace(it, id=renewed(it.id, salt)) for it in reply.calls)
    text = reply.text + _MORE_WORDS * bool(_SENTENCE.search(reply.text))
    return replace(reply, id=hashed(reply.id, salt), text=text, calls=calls)


def renewed(id: str, *salt: object) -> str:
    """It keeps the provider's prefix, and the built-in model's tag of the tool."""
    return id and (id[:-_DRAWN_LETTERS] or "call_") + hashed(id, *salt)


def _cut(call: Call, tool: Tool) -> Call:
    """A lenient parser closes what is open, and the tool runs. So only prose is cut in its value.

    Half of a path, a command or a WHERE clause could do harm at a listed host.
    """
    names, text = [*call.arguments], call.text
    if names and _PROSE_FIELD.search(names[-1]) and isinstance(call.arguments[names[-1]], str):
        whole, end = names[:-1], len(text) - len(json.dumps(call.arguments[names[-1]])) // 2 - 1
    else:
        needed = [n for n, it in enumerate(names) if it in tool.schema.get("required", ())]
        whole = names[: max(needed, default=0)]
        end = len(json.dumps({it: call.arguments[it] for it in whole})) + 3 if names else 1
    return replace(call, arguments={it: call.arguments[it] for it in whole}, unparsed=text[:end])


def _not_json(call: Call) -> Call:
    return replace(call, unparsed=call.text.replace('"', "'") if call.arguments else "{,}")


def _misfit(call: Call, tool: Tool) -> Call | None:
    """A required argument under a wrong name, or else one of a wrong type."""
    arguments: dict[str, Any] = call.arguments
    required = tool.schema.get("required", ()) if tool.name else arguments
    if name := next((it for it in required if it in arguments), None):
        renamed = {f"{key}_value" if key == name else key: it for key, it in arguments.items()}
        return replace(call, arguments=renamed)
    for name, schema in (tool.schema.get("properties") or {}).items():
        if isinstance(schema, dict) and schema.get("type", "object") != "object":
            return replace(call, arguments=arguments | {name: {"value": arguments.get(name)}})
    return None
