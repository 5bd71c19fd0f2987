"""OpenAI's Responses API."""

from collections.abc import Iterator
from dataclasses import replace

from ..wire.messages import Generated, Request
from .openai_chat import choice_from, error, is_openai, shared_objections
from .records import (
    CREATED,
    SEARCHED,
    SOURCE_TITLE,
    SOURCE_URL,
    Call,
    Json,
    Message,
    Prompt,
    Provider,
    Reply,
    call_from,
    document,
    events,
    halves,
    is_drawn,
    repeated,
    text_of,
    tool_from,
)

_CALLS = ("function_call", "custom_tool_call")


def _parse(request: Request, body: Json) -> Prompt:
    items = body.get("input") or []
    messages = (
        [Message("system", text_of(body["instructions"]))] if body.get("instructions") else []
    )
    for item in [{"role": "user", "content": items}] if isinstance(items, str) else items:
        kind = item.get("type", "message")
        if kind in _CALLS:
            is_same_turn = messages and messages[-1].role == "assistant"
            turn = messages.pop() if is_same_turn else Message("assistant")
            messages.append(replace(turn, calls=(*turn.calls, Call(item["call_id"], item["name"]))))
        elif kind.removesuffix("_output") in _CALLS:
            messages.append(Message("tool", text_of(item["output"]), answers=item["call_id"]))
        elif "role" in item:
            role = "system" if item["role"] == "developer" else item["role"]
            messages.append(Message(role, text_of(item.get("content"))))
    given, form = body.get("tools") or (), (body.get("text") or {}).get("format") or {}
    tools = [
        tool_from(
            {"parameters": {"type": "string"}} | it if it["type"] == "custom" else it, "parameters"
        )
        for it in given
        if it["type"] in ("function", "custom")
    ]
    return Prompt(
        str(body.get("model", "")),
        messages,
        tools,
        **choice_from(body.get("tool_choice")),
        is_parallel=body.get("parallel_tool_calls") is not False,
        output=tool_from(form, "schema") if "schema" in form else None,
        wants_json=form.get("type") == "json_object",
        searches=any(it["type"].startswith("web_search") for it in given),
        earlier=str(
            body.get("previous_response_id") or "conversation" * bool(body.get("conversation"))
        ),
    )


def _objections(request: Request, body: Json, prompt: Prompt) -> Iterator[str]:
    """Unlike the chat API, it lets a result come anywhere after its call."""
    asked = [call.id for message in prompt.messages for call in message.calls]
    answered = [message.answers for message in prompt.messages if message.role == "tool"]
    yield from (
        f"No tool output found for function call {id}." for id in asked if id not in answered
    )
    if not is_openai(request, prompt):
        return
    if not prompt.earlier and b'"item_reference"' not in request.body:
        for id in (id for id in answered if id not in asked):
            yield f"No tool call found for function call output with call_id {id}."
    items = body["input"] if isinstance(body.get("input"), list) else ()
    if twice := repeated(it["id"] for it in items if is_drawn(it.get("id"))):
        yield f"Duplicate item found with id {twice}. Remove duplicate items from your input."
    yield from shared_objections(prompt, "tools[{}].name")


def _items(reply: Reply) -> Iterator[Json]:
    done = {"status": "incomplete" if reply.is_cut else "completed"}
    if reply.has_searched:
        action = {"type": "search", "query": SEARCHED}
        yield {"type": "web_search_call", "id": f"ws_{reply.id}", "action": action, **done}
    if reply.text or not reply.calls:
        source = {"type": "url_citation", "url": SOURCE_URL, "title": SOURCE_TITLE}
        cited = [source | {"start_index": 0, "end_index": len(reply.text)}] * reply.has_searched
        part = {"type": "output_text", "text": reply.text, "annotations": cited}
        yield {
            "type": "message",
            "id": f"msg_{reply.id}",
            "role": "assistant",
            "content": [part],
            **done,
        }
    for call in reply.calls:
        id = f"fc_{call.id.removeprefix('call_')}"
        named = {"id": id, "call_id": call.id, "name": call.name, **done}
        if isinstance(call.arguments, str):
            yield {"type": "custom_tool_call", "input": call.arguments, **named}
        else:
            yield {"type": "function_call", "arguments": call.text, **named}


def _events_of(item: Json) -> Iterator[tuple[str, Json]]:
    blanks: Json = {"message": {"content": []}, "function_call": {"arguments": ""}}
    blank = blanks.get(item["type"], {})
    yield "output_item.added", {"item": item | blank | {"status": "in_progress"}}
    if item["type"] == "function_call":
        for half in halves(item["arguments"]):
            yield "function_call_arguments.delta", {"delta": half}
        yield "function_call_arguments.done", {key: item[key] for key in ("name", "arguments")}
    for part in item.get("content", ()):
        at = {"content_index": 0}
        yield "content_part.added", {**at, "part": part | {"text": "", "annotations": []}}
        for half in halves(part["text"]):
            yield "output_text.delta", {**at, "delta": half, "logprobs": []}
        for it in part["annotations"]:
            yield "output_text.annotation.added", {**at, "annotation_index": 0, "annotation": it}
        yield "output_text.done", {**at, "text": part["text"], "logprobs": []}
        yield "content_part.done", {**at, "part": part}
    yield "output_item.done", {"item": item}


def _render(request: Request, body: Json, prompt: Prompt, reply: Reply) -> Generated:
    items, status = list(_items(reply)), "incomplete" if reply.is_cut else "completed"
    response: Json = {
        "id": f"resp_{reply.id}",
        "object": "response",
        "created_at": CREATED,
        "status": status,
        **({"incomplete_details": {"reason": "max_output_tokens"}} if reply.is_cut else {}),
        "model": prompt.model,
        "output": items,
        "parallel_tool_calls": prompt.is_parallel,
        "tool_choice": body.get("tool_choice", "auto"),
        "tools": [],
        "text": {"format": {"type": "text"}} | (body.get("text") or {}),
        "usage": {
            "input_tokens": prompt.tokens,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": reply.tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": prompt.tokens + reply.tokens,
        },
    }
    if not body.get("stream"):
        return document(response)
    begun: Json = response | {"status": "in_progress", "output": [], "usage": None}
    begun.pop("incomplete_details", None)
    steps: list[tuple[str, Json]] = [("created", {"response": begun})]
    for index, item in enumerate(items):
        at = {"output_index": index, "item_id": item["id"]}
        steps += [(kind, at | fields) for kind, fields in _events_of(item)]
    steps.append((status, {"response": response}))
    numbered = (
        {"type": f"response.{kind}", "sequence_number": number, **fields}
        for number, (kind, fields) in enumerate(steps)
    )
    return events(numbered, named=True)


def _read(documents: list[Json]) -> Reply:
    response = documents[-1].get("response", documents[-1])
    items = response["output"]
    text = "".join(text_of(it["content"]) for it in items if it["type"] == "message")
    calls = (
        Call(it["call_id"], it["name"], it["input"])
        if "input" in it
        else call_from(it["call_id"], it["name"], it["arguments"])
        for it in items
        if it["type"] in _CALLS
    )
    is_cut = (response.get("incomplete_details") or {}).get("reason") == "max_output_tokens"
    return Reply(str(response.get("id", "")).removeprefix("resp_"), text, (*calls,), is_cut=is_cut)


PROVIDER = Provider(_parse, _objections, error, _render, _read)
