"""Ollama's own /api/chat and /api/generate. It refuses no history."""

import json
from dataclasses import replace

from ..wire.messages import Generated, Request
from .records import Call, Json, Message, Prompt, Provider, Reply, Tool, document, halves, tool_from


def _parse(request: Request, body: Json) -> Prompt:
    given = body.get("messages") or [
        {"role": "system", "content": body.get("system")},
        {"role": "user", "content": body.get("prompt")},
    ]
    messages = [
        Message(
            it["role"],
            it.get("content") or "",
            tuple(Call("", call["function"]["name"]) for call in it.get("tool_calls") or ()),
        )
        for it in given
    ]
    form = body.get("format")
    return Prompt(
        body["model"],
        messages,
        [tool_from(it["function"], "parameters") for it in body.get("tools") or ()],
        output=Tool("", schema=form) if isinstance(form, dict) else None,
        wants_json=form == "json",
    )


def _render(request: Request, body: Json, prompt: Prompt, reply: Reply) -> Generated:
    def chunk(text: str, **more: object) -> Json:
        message = {"role": "assistant", "content": text, **more}
        said = {"message": message} if "messages" in body else {"response": text}
        return {"model": prompt.model, "created_at": "2023-11-14T22:13:20Z", **said, "done": False}

    if unparsed := "".join(it.unparsed or "" for it in reply.calls):  # It takes that for text.
        reply = replace(reply, text=reply.text + unparsed, calls=())
    calls = [{"function": {"name": it.name, "arguments": it.arguments}} for it in reply.calls]
    is_streamed = body.get("stream", True)
    final = chunk("" if is_streamed else reply.text, **({"tool_calls": calls} if calls else {}))
    final |= {"done": True, "done_reason": "length" if reply.is_cut else "stop"}
    final |= {"prompt_eval_count": prompt.tokens, "eval_count": reply.tokens}
    if not is_streamed:
        return document(final)
    lines = "".join(f"{json.dumps(it)}\n" for it in (*map(chunk, halves(reply.text)), final))
    return Generated(200, {"content-type": "application/x-ndjson"}, lines.encode())


def _read(documents: list[Json]) -> Reply:
    said = [it.get("message") or {"content": it["response"]} for it in documents]
    asked = (call["function"] for it in said for call in it.get("tool_calls") or ())
    calls = tuple(Call("", it["name"], it["arguments"]) for it in asked)
    is_cut = documents[-1].get("done_reason") == "length"
    return Reply("", "".join(it.get("content") or "" for it in said), calls, is_cut=is_cut)


def _error(message: str) -> Json:
    return {"error": message}


PROVIDER = Provider(_parse, lambda *_: iter(()), _error, _render, _read, parses_arguments=True)
