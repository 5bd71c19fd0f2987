"""What the model says: a function of the prompt and of the choices, and of nothing else."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import Any

from ..choices import Choices, ToolUse, argument_in
from .corrections import corrected, rejected
from .digests import digest, hashed, label, spelled, steady
from .guesses import Field, files_seen, if_harmless, is_prose, seen
from .records import Call, Json, Prompt, Reply, Tool
from .schemas import value_for
from .sketches import json_in
from .turns import finishers, next_calls, only_reads, tag_of, usable
from .wording import answers_in, bullets_in, ranked

_PROSE = "(text)"
_ROUTES = (
    "score|grade|decision|category|intent|route|next|label|class|classification|type|sentiment"
    "|verdict|action|step|status|choice|datasource|agent|worker|relevant|relevance|department"
)
_PROGRAMS = {
    "sql": (r"sql\w* (query|statement)", "SELECT 1 --"),
    "python": (r"python (code|script|function)", "print(1)  #"),
}
_ASKS_FOR_TAGS = re.compile(
    r"(?i)\b(respond|reply|answer|output|put|wrap|return|write)\b[^.<\n]{0,60}"
    r"\b(in|inside|within|between|using|format:)\s+<\w+>"
)


def reply_to(prompt: Prompt, choices: Choices) -> Reply:
    said = [message.text for message in prompt.messages]
    mark = spelled(digest([*said, prompt.earlier]))
    last = finishers(prompt)
    calls = tuple(
        _call(tool, prompt, choices, mark if tool in last else "")
        for tool in [it for it in rejected(prompt) if it in usable(prompt)]
        or next_calls(prompt, choices)
    )
    choices.rounds.append([ToolUse(label(call.name), call.arguments) for call in calls])
    text = "" if calls else _text(prompt, mark, choices)
    if prompt.messages and prompt.messages[-1].role == "assistant" and text[:1] in ("{", "["):
        text = text.removeprefix(prompt.messages[-1].text.strip())  # The caller has begun it.
    # LangGraph replaces a message by another with the same id.
    id = hashed(mark, len(said), prompt.earlier, steady(text), *(call.id for call in calls))
    return Reply(id, text, calls, has_searched=prompt.searches and not calls)


def _call(tool: Tool, prompt: Prompt, choices: Choices, mark: str) -> Call:
    """What tools have returned changes neither its id nor, but for ids, its arguments.

    Otherwise one handled error would make every later write look like another one.
    """
    opening = digest(prompt.texts("system", "user"))
    calls = [call for message in prompt.messages for call in message.calls]
    used = " ".join(call.id for call in calls)
    numbers = count(sum(call.name == tool.name for call in calls))
    ids = (hashed(opening, prompt.earlier, label(tool.name), number) for number in numbers)
    id = tag_of(tool.name) + next(id for id in ids if id not in used)
    return Call(id, tool.name, _value(corrected(tool, prompt), prompt, choices, mark, id))


def _value(tool: Tool, prompt: Prompt, choices: Choices, mark: str, id: str = "") -> Any:
    """With a mark it is a result, in which every field is filled in."""
    texts = [*prompt.texts("user")[::-1], *prompt.texts("system"), *prompt.texts("tool")[::-1]]
    texts = list(map(_ends_of, texts))
    # Arguments do not change in turn: two refunds of one order would share a key.
    choose = choices.choose_in_turn if mark else choices.choose

    def guess(field: Field) -> Iterator[Any]:
        if given := argument_in(choices.taken, field.path.rpartition(".")[2]):
            yield from if_harmless(field, given)
        if field.is_like("idempotency_key"):
            yield f"key-{id or mark}"
        if only_reads(tool.name):
            yield from files_seen(field, prompt.texts("user"))
        yield from seen(field, texts)
        if not is_prose(field):
            return
        words = bullets_in(tool.description) if field.is_like(f"{_ROUTES}|name") else []
        if not words and mark and field.is_like(_ROUTES):
            words = [*_asked_for(prompt)[1]]
            words = [word for word in words if word != field.name] if len(words) > 1 else []
        if words := ranked(words):
            yield words[choose(field.path, words) if len(words) > 1 else 0]
        elif mark:
            yield f"example {mark}" + f" {field.index + 1}" * bool(field.index)

    schema = {"type": "object"} | _with_docstring(tool) if id else tool.schema
    return value_for(schema, label(tool.name), choose, guess, is_whole=bool(mark))


def _with_docstring(tool: Tool) -> Json:
    """LangChain leaves a docstring's "Args:" in the tool's description, unless told to parse it."""
    properties = dict(tool.schema.get("properties") or {})
    for name, text in re.findall(r"(?m)^\s*(\w+)(?: \(.*?\))?: +(.+)", tool.description):
        if isinstance(properties.get(name), dict):
            properties[name] = {"description": text} | properties[name]
    return tool.schema | ({"properties": properties} if properties else {})


def _instructions(prompt: Prompt) -> list[str]:
    return list(map(_ends_of, [*prompt.texts("user")[-1:], *prompt.texts("system")]))


def _ends_of(text: str) -> str:
    """The middle of a long text is a document, and not worth searching in every trial."""
    return text if len(text) < 24_000 else f"{text[:12_000]}\n{text[-12_000:]}"


def _asked_for(prompt: Prompt) -> tuple[str, tuple[str, ...]]:
    found = (answers_in(text) for text in _instructions(prompt))
    title, words = max(found, key=lambda it: min(len(it[1]), 2), default=("", ()))
    tools = [tool.name for tool in prompt.tools]
    return title, tuple(word for word in words if word not in tools)


def _text(prompt: Prompt, mark: str, choices: Choices) -> str:
    instructions = _instructions(prompt)
    output = prompt.output
    if output is None:
        schemas = sorted(filter(None, map(json_in, instructions)), key=len, reverse=True)
        if schemas or prompt.wants_json:
            schema = next(iter(schemas), {"type": "object"})
            name = ",".join([*schema.get("properties", ())][:2])
            output = Tool(f"json({name})", schema=schema)
    if output:
        named = replace(output, name=output.name or str(output.schema.get("title", "output")))
        return json.dumps(_value(named, prompt, choices, mark))
    whole = "\n".join(instructions)
    text = f"This is a sample reply from the built-in model, with the digest {mark}."
    for language, (asks, code) in _PROGRAMS.items() if not prompt.tools else ():
        if re.search(rf"(?i)\b(write|generate|create|return|output)\b[^.\n]{{0,60}}{asks}", whole):
            text = f"```{language}\n{code} {mark}\n```" if "```" in whole else f"{code} {mark}"
    title, words = _asked_for(prompt)
    # A lone word such as APPROVED ends a loop, so the text that goes round once more comes first.
    options = [*ranked(words), _PROSE] if len(words) > 1 else [_PROSE, *words]
    if words and (word := options[choices.choose_in_turn(f"reply({title})", options)]) != _PROSE:
        text = word
    return _framed(text, whole)


def _framed(text: str, instructions: str) -> str:
    """In the tags or after the label at which the application will look for it."""
    if asks := _ASKS_FOR_TAGS.search(instructions):
        tags = dict.fromkeys(re.findall(r"<(\w+)>", instructions[asks.start() :][:300]))
        return "\n".join(f"<{tag}>{text}</{tag}>" for tag in tags)
    return f"Final Answer: {text}" if "Final Answer:" in instructions else text
