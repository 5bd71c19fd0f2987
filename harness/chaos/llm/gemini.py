"""Gemini's generateContent, on Vertex AI too."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pydantic.alias_generators import to_camel

from ..wire.messages import Generated, Request
from .records import (
    SEARCHED,
    SOURCE_TITLE,
    SOURCE_URL,
    Call,
    Json,
    Message,
    Prompt,
    Provider,
    Reply,
    Tool,
    document,
    events,
    halves,
    mismatch,
    text_of,
)


def fields(given: Any) -> Json:
    """The API takes each name in snake case too, and null for what is left out."""
    return {to_camel(key): part for key, part in (given or {}).items() if part is not None}


def listed(given: Any) -> list[Json]:
    """And one item for a list."""
    return list(map(fields, given if isinstance(given, list) else [given] if given else []))


def model_of(request: Request) -> str:
    return request.path.rpartition("/")[2].partition(":")[0]


def _parse(request: Request, body: Json) -> Prompt:
    body = fields(body.get("generateContentRequest", body))
    system = text_of(fields(body.get("systemInstruction")).get("parts"))
    messages = [Message("system", system)] if system else []
    waiting: list[str] = []
    for place, content in enumerate(listed(body.get("contents"))):
        parts = listed(content.get("parts"))
        results = [part["functionResponse"] for part in parts if "functionResponse" in part]
        # Calls need have no ids. Results go with them by number.
        for result in results:
            answers = waiting.pop(0) if waiting else ""
            messages.append(Message("tool", _said(result.get("response")), answers=answers))
        asked = [part["functionCall"] for part in parts if "functionCall" in part]
        calls = [Call(f"{place}.{n} {it.get('id')}", it["name"]) for n, it in enumerate(asked)]
        waiting = [call.id for call in calls] or waiting
        if not results:
            role = "assistant" if content.get("role") == "model" else "user"
            messages.append(Message(role, text_of(parts), tuple(calls)))
    tools, config = listed(body.get("tools")), fields(body.get("generationConfig"))
    calling = fields(fields(body.get("toolConfig")).get("functionCallingConfig"))
    schema = config.get("responseJsonSchema") or _standard(config.get("responseSchema"))
    modes: Json = {"ANY": "required", "NONE": "none"}
    return Prompt(
        model_of(request),
        messages,
        [_tool(it) for tool in tools for it in listed(tool.get("functionDeclarations"))],
        modes.get(calling.get("mode", "").upper(), "auto"),
        calling.get("allowedFunctionNames", ()),
        output=Tool("", schema=schema) if schema else None,
        wants_json=config.get("responseMimeType") == "application/json",
        searches=any(key.startswith("googleSearch") for tool in tools for key in tool),
    )


def _said(response: Any) -> str:
    match response:
        case {"output": str(text)}:
            return text
    return repr(response)


def _tool(given: Json) -> Tool:
    schema = given.get("parametersJsonSchema") or _standard(given.get("parameters"))
    return Tool(given["name"], given.get("description", ""), schema)


def _standard(given: Any) -> Json:
    """Its own dialect of OpenAPI, as JSON Schema."""
    schema = fields(given)
    for key, part in schema.items():
        if key == "type":
            schema[key] = str(part).lower()
        elif key == "items":
            schema[key] = _standard(part)
        elif key == "anyOf":
            schema[key] = list(map(_standard, part))
        elif key == "properties":
            schema[key] = {name: _standard(it) for name, it in part.items()}
        elif re.fullmatch("(min|max)(Items|Length|Properties)", key):
            schema[key] = int(part)
    if schema.get("type") == "integer" and "enum" in schema:
        schema["enum"] = list(map(int, schema["enum"]))
    if schema.pop("nullable", False):
        about: Json = {key: schema[key] for key in ("description", "default") if key in schema}
        return {"anyOf": [schema, {"type": "null"}], **about}
    return schema


def _objections(request: Request, body: Json, prompt: Prompt) -> Iterator[str]:
    if request.path.endswith(":countTokens"):
        return
    turns = [message for message in prompt.messages if message.role != "system"]
    waiting, stray = mismatch(turns)
    if not turns:
        yield "* GenerateContentRequest.contents: contents is not specified\n"
    elif turns[0].calls:
        yield (
            "Please ensure that function call turn comes immediately after a user turn "
            "or after a function response turn."
        )
    for place, content in enumerate(listed(body.get("contents"))):
        if not content.get("parts"):
            where = f"GenerateContentRequest.contents[{place}].parts"
            yield f"* {where}: contents.parts must not be empty.\n"
    if waiting and not turns[-1].calls:
        yield (
            "Please ensure that the number of function response parts is equal to the number of "
            "function call parts of the function call turn."
        )
    if stray:
        yield (
            "Please ensure that function response turn comes immediately "
            "after a function call turn."
        )
    for place, tool in enumerate(prompt.tools):
        if not re.fullmatch(r"[a-zA-Z0-9_.:-]+", tool.name):
            where = f"GenerateContentRequest.tools[0].function_declarations[{place}].name"
            yield f"* {where}: Invalid function name.\n"


def _error(message: str) -> Json:
    return {"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}


def _grounding(text: str) -> Json:
    segment = {"startIndex": 0, "endIndex": len(text), "text": text}
    return {
        "webSearchQueries": [SEARCHED],
        "groundingChunks": [{"web": {"uri": SOURCE_URL, "title": SOURCE_TITLE}}],
        "groundingSupports": [{"segment": segment, "groundingChunkIndices": [0]}],
    }


def _render(request: Request, body: Json, prompt: Prompt, reply: Reply) -> Generated:
    def chunk(parts: list[Json], **more: Any) -> Json:
        content = {"role": "model"} | ({"parts": parts} if parts else {})
        candidate = {"content": content, "index": 0, **more}
        return {"candidates": [candidate], "modelVersion": prompt.model, "responseId": reply.id}

    is_streamed = ":stream" in request.path
    if prompt.output and b'"text/x.enum"' in request.body:
        reply = replace(reply, text=reply.text.strip('"'))
    *early, last = (halves(reply.text) if is_streamed else []) or [reply.text]
    # Without an id LangChain would draw one, and the answer would differ when asked again.
    calls = [
        ({"id": it.id} if it.id else {}) | {"name": it.name, "args": it.arguments}
        for it in reply.calls
    ]
    finish = "MAX_TOKENS" if reply.is_cut else "STOP"
    if any(it.unparsed is not None for it in reply.calls):  # It keeps such an answer to itself.
        calls, finish = [], finish if reply.is_cut else "MALFORMED_FUNCTION_CALL"
    grounding = {"groundingMetadata": _grounding(reply.text)} if reply.has_searched else {}
    parts: list[Json] = [{"text": last}] if last else []
    parts += [{"functionCall": call} for call in calls]
    final = chunk(parts, finishReason=finish, **grounding)
    final["usageMetadata"] = {
        "promptTokenCount": prompt.tokens,
        "candidatesTokenCount": reply.tokens,
        "totalTokenCount": prompt.tokens + reply.tokens,
    }
    chunks = [*(chunk([{"text": text}]) for text in early), final]
    if is_streamed and "alt=sse" in request.url:
        return events(chunks)
    return document(chunks if is_streamed else final)


def _read(documents: list[Json]) -> Reply:
    firsts = [fields(it) for each in documents for it in each.get("candidates", ())[:1]]
    parts = [part for it in firsts for part in listed(fields(it.get("content")).get("parts"))]
    text = "".join(text_of(part) for part in parts if not part.get("thought"))
    asked = (part["functionCall"] for part in parts if "functionCall" in part)
    calls = tuple(Call(it.get("id", ""), it["name"], it.get("args", {})) for it in asked)
    is_cut = firsts[-1].get("finishReason") == "MAX_TOKENS"
    return Reply(str(documents[0].get("responseId", "")), text, calls, is_cut=is_cut)


PROVIDER = Provider(_parse, _objections, _error, _render, _read)
