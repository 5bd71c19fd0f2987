"""Anthropic's Messages API, on Vertex AI and Bedrock too."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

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
    answered_twice,
    call_from,
    document,
    events,
    halves,
    is_drawn,
    mismatch,
    repeated,
    text_of,
    tool_from,
)

# The model knows these tools of the client's by their type, and the request has no schema.
_KNOWN: dict[str, Json] = {
    "bash": {"command": {"type": "string"}},
    "text_editor": {"command": {"const": "view"}, "path": {"const": "/stepstorm-example.txt"}},
    "memory": {"command": {"const": "view"}, "path": {"const": "/memories"}},
}


def _parse(request: Request, body: Json) -> Prompt:
    messages = [Message("system", text_of(body["system"]))] if body.get("system") else []
    for given in body["messages"]:
        for block in _blocks(given):
            if block["type"] == "tool_result":
                text = text_of(block.get("content"))
                messages.append(Message("tool", text, answers=block["tool_use_id"]))
                continue
            is_same_turn = messages and messages[-1].role == given["role"]
            turn = messages.pop() if is_same_turn else Message(given["role"])
            calls = [Call(block["id"], block["name"])] if block["type"] == "tool_use" else []
            text = text_of([turn.text, block])
            messages.append(replace(turn, text=text, calls=(*turn.calls, *calls)))
    tools, choice = body.get("tools") or (), body.get("tool_choice") or {"type": "auto"}
    form = (body.get("output_config") or {}).get("format") or body.get("output_format")
    modes: Json = {"any": "required", "tool": "required"}
    return Prompt(
        str(body.get("model", "")),
        messages,
        list(filter(None, map(_tool, tools))),
        modes.get(choice["type"], choice["type"]),
        [choice["name"]] if "name" in choice else [],
        is_parallel=not choice.get("disable_parallel_tool_use"),
        output=tool_from(_restored(form), "schema") if form else None,
        searches=any(_kind(it) == "web_search" for it in tools),
    )


def _blocks(message: Json) -> Any:
    content = message["content"]
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _kind(tool: Json) -> str:
    return str(tool.get("type")).rpartition("_")[0]


def _tool(given: Json) -> Tool | None:
    if known := _KNOWN.get(_kind(given)):
        return Tool(given["name"], schema={"properties": known, "required": [*known]})
    return tool_from(_restored(given), "input_schema") if "input_schema" in given else None


def _restored(schema: Any) -> Any:
    """The SDK moves what the API cannot enforce to the description, as `{minimum: 1}`."""
    if isinstance(schema, list):
        return list(map(_restored, schema))
    if not isinstance(schema, dict):
        return schema
    restored = {key: _restored(part) for key, part in schema.items()}
    if moved := re.fullmatch(r"(?s)(?:(.*)\n\n)?\{(\w+: .*)\}", text_of(schema.get("description"))):
        restored["description"] = moved[1] or ""
        for key, text in re.findall(r"(\w+): (.*?)(?:, (?=\w+: )|$)", moved[2]):
            is_number = re.fullmatch(r"-?\d+(\.\d+)?", text)
            if key in ("pattern", "format") or is_number:
                restored[key] = json.loads(text) if is_number else text
    return restored


def _objections(request: Request, body: Json, prompt: Prompt) -> Iterator[str]:
    waiting, stray = mismatch(prompt.messages)
    if waiting and not request.path.endswith("/count_tokens"):
        yield (
            "messages: `tool_use` ids were found without `tool_result` blocks immediately after: "
            f"{', '.join(waiting)}. Each `tool_use` block must have a corresponding `tool_result` "
            "block in the next message."
        )
    if "claude" not in prompt.model and "//api.anthropic.com/" not in request.url:
        return  # Others that speak its protocol check less.
    if stray:
        yield (
            f"messages: unexpected `tool_use_id` found in `tool_result` blocks: {stray}. Each "
            "`tool_result` block must have a corresponding `tool_use` block in the previous "
            "message."
        )
    if twice := answered_twice(prompt.messages):
        yield (
            "messages: each tool_use must have a single result. "
            f"Found multiple `tool_result` blocks with id: {twice}"
        )
    if repeated(call.id for it in prompt.messages for call in it.calls if is_drawn(call.id)):
        yield "messages: `tool_use` ids must be unique"
    if not body["messages"]:
        yield "messages: at least one message is required"
    for place, message in enumerate(body["messages"]):
        if message["role"] == "assistant" and place == len(body["messages"]) - 1:
            continue
        if not message["content"]:
            yield (
                f"messages.{place}: all messages must have non-empty content "
                "except for the optional final assistant message"
            )
        yield from filter(None, map(_flaw_in, _blocks(message)))
    names = [tool.name for tool in prompt.tools]
    for place, name in enumerate(names):
        if not re.fullmatch(pattern := "^[a-zA-Z0-9_-]{1,128}$", name):
            yield f"tools.{place}.custom.name: String should match pattern '{pattern}'"
    if len(set(names)) < len(names):
        yield "tools: Tool names must be unique."
    if prompt.tool_choice == "required" and (body.get("thinking") or {}).get("type") == "enabled":
        yield "Thinking may not be enabled when tool_choice forces tool use."


def _flaw_in(block: Json) -> str:
    kind = block["type"]
    if kind == "text" and not block["text"].strip():
        rule = "contain non-whitespace text" if block["text"] else "be non-empty"
        return f"messages: text content blocks must {rule}"
    if kind == "tool_use" and not isinstance(block.get("input", {}), dict):
        return "messages: tool_use.input: Input should be a valid dictionary"
    if kind == "tool_result" and block.get("is_error") and not block.get("content"):
        return "messages: tool_result: content cannot be empty if `is_error` is true"
    return ""


def _error(message: str) -> Json:
    return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}


def _content(reply: Reply) -> Iterator[Json]:
    source = {"url": SOURCE_URL, "title": SOURCE_TITLE}
    if reply.has_searched:
        id, result = (
            f"srvtoolu_{reply.id}",
            {"type": "web_search_result", "encrypted_content": "e30="},
        )
        yield {
            "type": "server_tool_use",
            "id": id,
            "name": "web_search",
            "input": {"query": SEARCHED},
        }
        yield {"type": "web_search_tool_result", "tool_use_id": id, "content": [result | source]}
        cited = {
            "type": "web_search_result_location",
            "encrypted_index": "e30=",
            "cited_text": SEARCHED,
        }
        yield {"type": "text", "text": reply.text, "citations": [cited | source]}
    elif reply.text:
        yield {"type": "text", "text": reply.text}
    for call in reply.calls:
        yield {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments or {}}


def _events_of(block: Json, reply: Reply) -> Iterator[Json]:
    blank: Json = {}
    deltas: list[Json] = []
    if "text" in block:
        blank = {"text": ""} | ({"citations": []} if "citations" in block else {})
        deltas += [{"type": "citations_delta", "citation": it} for it in block.get("citations", ())]
        deltas += [{"type": "text_delta", "text": half} for half in halves(block["text"])]
    elif "input" in block:
        texts = (call.text for call in reply.calls if call.id == block["id"])
        blank, pieces = {"input": {}}, halves(next(texts, json.dumps(block["input"])))
        deltas += [{"type": "input_json_delta", "partial_json": half} for half in pieces]
    yield {"type": "content_block_start", "content_block": block | blank}
    yield from ({"type": "content_block_delta", "delta": delta} for delta in deltas)
    yield {"type": "content_block_stop"}


def _render(request: Request, body: Json, prompt: Prompt, reply: Reply) -> Generated:
    content = list(_content(reply))
    usage: Json = {"input_tokens": prompt.tokens, "output_tokens": reply.tokens}
    if reply.has_searched:
        usage["server_tool_use"] = {"web_search_requests": 1, "web_fetch_requests": 0}
    head = {"id": f"msg_{reply.id}", "type": "message", "role": "assistant", "model": prompt.model}
    reason = "max_tokens" if reply.is_cut else "tool_use" if reply.calls else "end_turn"
    end = {"stop_reason": reason, "stop_sequence": None}
    if not body.get("stream"):
        return document({**head, "content": content, **end, "usage": usage})
    begun: Json = {
        **head,
        "content": [],
        **dict.fromkeys(end),
        "usage": usage | {"output_tokens": 0},
    }
    steps: list[Json] = [
        {"type": "message_start", "message": begun},
        *(it | {"index": n} for n, block in enumerate(content) for it in _events_of(block, reply)),
        {"type": "message_delta", "delta": end, "usage": usage},
        {"type": "message_stop"},
    ]
    return events(steps, named=True)


def _read(documents: list[Json]) -> Reply:
    message = documents[0].get("message", documents[0])
    blocks, reason = list(message["content"]), message.get("stop_reason")
    for event in documents[1:]:
        delta = event.get("delta", {})
        reason = delta.get("stop_reason", reason)
        blocks += [event["content_block"]] if "content_block" in event else []
        for key in delta.keys() & {"text", "partial_json"}:
            blocks[-1] = blocks[-1] | {key: blocks[-1].get(key, "") + delta[key]}
    calls = (
        call_from(it["id"], it["name"], it.get("partial_json") or json.dumps(it["input"]))
        for it in blocks
        if it["type"] == "tool_use"
    )
    id, text = str(message.get("id", "")).removeprefix("msg_"), "".join(map(text_of, blocks))
    return Reply(id, text, tuple(calls), is_cut=reason == "max_tokens")


PROVIDER = Provider(_parse, _objections, _error, _render, _read, "toolu_", parses_arguments=True)
