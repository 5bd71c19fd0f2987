"""OpenAI's chat completions, as Azure and the compatible gateways speak them too."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from ..wire.messages import Generated, Request
from .records import (
    CREATED,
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
    mismatch,
    text_of,
    tool_from,
)

_ROLES = {"developer": "system", "function": "tool"}


def _parse(request: Request, body: Json) -> Prompt:
    given = (
        body["messages"] if "messages" in body else [{"role": "user", "content": body["prompt"]}]
    )
    functions = [it["function"] for it in body.get("tools") or () if "function" in it]
    tools = [tool_from(it, "parameters") for it in functions or body.get("functions") or ()]
    form = body.get("response_format") or {}
    return Prompt(
        str(body.get("model", "")),
        list(map(_message, given)),
        tools,
        **choice_from(body.get("tool_choice") or body.get("function_call")),
        is_parallel=body.get("parallel_tool_calls") is not False and not _is_old(body),
        output=tool_from(form["json_schema"], "schema") if "json_schema" in form else None,
        wants_json=form.get("type") == "json_object",
    )


def _is_old(body: Json) -> bool:
    return "functions" in body and not body.get("tools")


def _message(given: Json) -> Message:
    calls = [
        Call(str(it.get("id")), (it.get("function") or it["custom"])["name"])
        for it in given.get("tool_calls") or ()
    ]
    if old := given.get("function_call"):
        calls = calls or [Call(old["name"], old["name"])]
    answers = given.get("name" if given["role"] == "function" else "tool_call_id")
    role = _ROLES.get(given["role"]) or given["role"]
    return Message(role, text_of(given.get("content")), tuple(calls), str(answers or ""))


def choice_from(given: Any) -> Json:
    """The fields of a `Prompt`."""
    if not isinstance(given, dict):
        return {"tool_choice": {"any": "required"}.get(given, given or "auto")}
    allowed = given.get("allowed_tools", given)
    named = [it.get("function", it).get("name") for it in allowed.get("tools", [given])]
    is_own = any(named)  # Or else it is one that the provider runs.
    return {"tool_choice": allowed.get("mode", "required") if is_own else "none", "only": named}


def is_openai(request: Request, prompt: Prompt) -> bool:
    """Or a gateway to it. Others that speak its protocol check less."""
    host = urlsplit(request.url).hostname or ""
    is_its_model = re.match(r"gpt-(?!oss)|o\d(-|$)", prompt.model)
    return bool(is_its_model) or host == "api.openai.com" or host.endswith(".openai.azure.com")


def _objections(request: Request, body: Json, prompt: Prompt) -> Iterator[str]:
    url, is_strict = urlsplit(request.url), is_openai(request, prompt)
    waiting, stray = mismatch(prompt.messages)
    is_old = "functions" in body or any("function_call" in it for it in body.get("messages", ()))
    is_lax = is_old or url.port == 11434 or url.hostname == "api.groq.com"  # Ollama's port.
    if waiting and not is_lax:
        yield (
            "An assistant message with 'tool_calls' must be followed by tool messages responding "
            "to each 'tool_call_id'. The following tool_call_ids did not have response messages: "
            + ", ".join(waiting)
        )
    if (
        stray
        and not is_lax
        and (is_strict or url.hostname in ("api.deepseek.com", "api.mistral.ai"))
    ):
        yield (
            "Invalid parameter: messages with role 'tool' must be a response to a preceeding "
            "message with 'tool_calls'."
        )
    if not is_strict:
        return
    if (twice := answered_twice(prompt.messages)) and not is_old:
        yield f"Invalid parameter: Duplicate value for 'tool_call_id' of '{twice}'."
    if not prompt.messages:
        yield "Invalid 'messages': empty array. Expected an array with minimum length 1."
    for place, message in enumerate(body.get("messages", ())):
        if message.get("tool_calls") == []:
            yield f"Invalid 'messages[{place}].tool_calls': empty array."
        says_more = message.keys() & {"tool_calls", "function_call", "refusal", "audio"}
        if message.get("content") is None and not says_more and message["role"] != "function":
            yield "Invalid value for 'content': expected a string, got null."
        if message["role"] != "tool" and re.search(r"[\s<|\\/>]", message.get("name") or ""):
            yield _unmatched(f"messages[{place}].name", r"^[^\s<|\\/>]+$")
    if len(prompt.tools) > 128:
        yield "Invalid 'tools': array too long. Expected an array with maximum length 128."
    if body.get("tool_choice") and body.get("tools") is None:
        yield "'tool_choice' is only allowed when 'tools' are specified."
    yield from shared_objections(prompt, "tools[{}].function.name")


def shared_objections(prompt: Prompt, tool_name: str) -> Iterator[str]:
    """Those that the Responses API has too."""
    for place, tool in enumerate(prompt.tools):
        if not re.fullmatch(r"[a-zA-Z0-9_-]+", tool.name):
            yield _unmatched(tool_name.format(place), "^[a-zA-Z0-9_-]+$")
    has_word = any("json" in message.text.lower() for message in prompt.messages)
    if prompt.wants_json and not has_word and not prompt.earlier:
        yield (
            "'messages' must contain the word 'json' in some form, "
            "to use 'response_format' of type 'json_object'."
        )
    if prompt.output and prompt.output.is_strict and (flaw := _flaw_in(prompt.output)):
        yield f"Invalid schema for response_format '{prompt.output.name}': In context=(), {flaw}"


def _flaw_in(output: Tool) -> str:
    schema = output.schema
    if "properties" in schema and schema.get("additionalProperties") is not False:
        return "'additionalProperties' is required to be supplied and to be false."
    if missing := [
        it for it in schema.get("properties", ()) if it not in schema.get("required", ())
    ]:
        return (
            "'required' is required to be supplied and to be an array including every key in "
            f"properties. Missing '{missing[0]}'."
        )
    return ""


def _unmatched(where: str, pattern: str) -> str:
    return (
        f"Invalid '{where}': string does not match pattern. "
        f"Expected a string that matches the pattern '{pattern}'."
    )


def error(message: str) -> Json:
    return {
        "error": {"message": message, "type": "invalid_request_error", "param": None, "code": None}
    }


def _render(request: Request, body: Json, prompt: Prompt, reply: Reply) -> Generated:
    is_chat, is_old = "messages" in body, _is_old(body)
    calls = [
        {"id": it.id, "type": "function", "function": {"name": it.name, "arguments": it.text}}
        for it in reply.calls
    ]
    finish = "stop" if not calls else "function_call" if is_old else "tool_calls"
    finish = "length" if reply.is_cut else finish
    usage = {
        "prompt_tokens": prompt.tokens,
        "completion_tokens": reply.tokens,
        "total_tokens": prompt.tokens + reply.tokens,
    }
    prompts = body["prompt"] if not is_chat and isinstance(body["prompt"], list) else [""]

    def whole(kind: str, key: str, message: Json | None, finish: str | None = None) -> Json:
        said = {key: message} if is_chat else {"text": (message or {}).get("content", "")}
        choices = [
            {"index": index, **said, "logprobs": None, "finish_reason": finish}
            for index in range((body.get("n") or 1) * len(prompts))
            if message is not None
        ]
        head = {"id": f"chatcmpl-{reply.id}", "object": kind if is_chat else "text_completion"}
        return head | {"created": CREATED, "model": prompt.model, "choices": choices}

    def calling(parts: list[Any]) -> Json:
        return (
            {}
            if not parts
            else {"function_call": parts[0]["function"]}
            if is_old
            else {"tool_calls": parts}
        )

    if not body.get("stream"):
        content = reply.text or (None if calls else "")
        message = {"role": "assistant", "content": content, **calling(calls)}
        return document(whole("chat.completion", "message", message, finish) | {"usage": usage})
    deltas: list[Json] = [{"role": "assistant", "content": ""}]
    deltas += [{"content": half} for half in halves(reply.text)]
    for index, (call, given) in enumerate(zip(calls, reply.calls, strict=True)):
        first, *rest = halves(given.text)
        deltas.append(
            calling(
                [{**call, "index": index, "function": {"name": given.name, "arguments": first}}]
            )
        )
        deltas += [calling([{"index": index, "function": {"arguments": it}}]) for it in rest]
    kind = "chat.completion.chunk"
    chunks = [*(whole(kind, "delta", delta) for delta in deltas), whole(kind, "delta", {}, finish)]
    if (body.get("stream_options") or {}).get("include_usage"):
        chunks.append(whole(kind, "delta", None) | {"usage": usage})
    return events(chunks, end="data: [DONE]\n\n")


def _read(documents: list[Json]) -> Reply:
    choices = [it for each in documents for it in each["choices"] if not it.get("index")]
    text, calls = "", dict[int, list[str]]()
    for choice in choices:
        said = choice.get("message") or choice.get("delta") or {"content": choice.get("text")}
        text += text_of(said.get("content"))
        old = [{"function": said["function_call"]}] if said.get("function_call") else []
        for place, call in enumerate(said.get("tool_calls") or old):
            function = call.get("function") or {}
            place = call.get("index", place) if "delta" in choice else place
            id, name, arguments = calls.get(place, ("", "", ""))
            more = function.get("arguments") or ""
            more = more if isinstance(more, str) else json.dumps(more)  # As some gateways have it.
            calls[place] = [id or call.get("id", ""), name or function["name"], arguments + more]
    is_cut = any(it.get("finish_reason") == "length" for it in choices)
    id = str(documents[-1].get("id", "")).removeprefix("chatcmpl-")
    return Reply(id, text, tuple(call_from(*it) for it in calls.values()), is_cut=is_cut)


PROVIDER = Provider(_parse, _objections, error, _render, _read)
