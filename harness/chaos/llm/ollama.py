"""Ollama's own /api/chat and /api/generate. It refuses no history."""

import json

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

    calls = [{"function": {"name": it.name, "arguments": it.arguments}} for it in reply.calls]
    is_streamed = body.get("stream", True)
    final = chunk("" if is_streamed else reply.text, **({"tool_calls": calls} if calls else {}))
    final |= {"done": True, "done_reason": "stop"}
    final |= {"prompt_eval_count": prompt.tokens, "eval_count": reply.tokens}
    if not is_streamed:
        return document(final)
    lines = "".join(f"{json.dumps(it)}\n" for it in (*map(chunk, halves(reply.text)), final))
    return Generated(200, {"content-type": "application/x-ndjson"}, lines.encode())


PROVIDER = Provider(_parse, lambda *_: iter(()), lambda message: {"error": message}, _render)
