"""Values, errors and policies as Python source. All text passes through `literal`."""

import json
from collections.abc import Iterable
from typing import Any

from ....model.graph import MessageEdit
from ....model.policies import ErrorSpec, Retry, Timeout
from ..outline import LIST_KEYS, VOTE, openai_class
from ..plan import Plan
from ..probes import LIMITS, Probe

INDENT = "    "
_TRANSPORT = {
    ("httpx", "dropped"): "httpx.RemoteProtocolError({})",
    ("httpx", "timed-out"): "httpx.ReadTimeout({})",
    ("requests", "dropped"): "requests.ConnectionError({})",
    ("requests", "timed-out"): "requests.ReadTimeout({})",
    ("openai", "dropped"): "openai.APIConnectionError(message={}, request=REQUEST)",
    ("openai", "timed-out"): "having(openai.APITimeoutError(REQUEST), args=({},))",
}
_PREDICATES = {
    "always": "True",
    "never": "False",
    "app-error": "isinstance(error, AppError)",
    "throws": "broken_predicate()",
}


def is_langgraph(plan: Plan) -> bool:
    """Or a fork of it. An engine that we know nothing of is written for as if it were one."""
    return not plan.imports or "dispatch_custom_event" in plan.imports


def literal(value: Any) -> str:
    if isinstance(value, str):
        escaped = (
            json.dumps(c, ensure_ascii=False)[1:-1] if c.isprintable() else ascii(c)[1:-1]
            for c in value
        )
        return f'"{"".join(escaped)}"'
    if isinstance(value, list | tuple):
        return listed(map(literal, value))
    if isinstance(value, dict):
        return mapping({key: literal(item) for key, item in value.items()})
    return f'float("{value}")' if repr(value) in ("nan", "inf", "-inf") else repr(value)


def listed(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def mapping(entries: dict[str, str]) -> str:
    return "{" + ", ".join(f"{literal(key)}: {code}" for key, code in entries.items()) + "}"


def called(function: str, /, *arguments: str, **keywords: object) -> str:
    """Keywords are source or numbers, and are left out if None."""
    named = (f"{name}={code}" for name, code in keywords.items() if code is not None)
    return f"{function}({', '.join((*arguments, *named))})"


def note(probe: Probe, *values: str) -> str:
    return called("note", *([literal(probe.words)] if probe.words else []), *values)


def seconds(ms: int | None) -> float | None:
    return None if ms is None else ms / 1000


def prefixed(text: str, token: str) -> str:
    """`token` is a string literal or a variable."""
    if token.startswith('"'):
        return literal(text)[:-1] + token[1:]
    return f"{literal(text)} + {token}" if text else token


def update(
    token: str, keys: Iterable[str], text: str, edits: Iterable[MessageEdit], log: str | None
) -> str:
    """`log` comes "first", "last" or not at all: engines apply keys in the order written."""
    entries = {"log": f"[{token}]"} if log == "first" else {}
    for key in keys:
        value = literal(VOTE) if key == "votes" else prefixed(f"{text}{key}=", token)
        entries[key] = f"[{value}]" if key in LIST_KEYS else value
    if log:
        entries["log"] = f"[{token}]"
    if messages := [_message(edit, prefixed(edit.text, token)) for edit in edits]:
        entries["messages"] = listed(messages)
    return mapping(entries)


def _message(edit: MessageEdit, content: str) -> str:
    if edit.form == "remove":
        return called("RemoveMessage", id=literal(f"id-{edit.id}"))
    if edit.form == "tuple":
        return f'("user", {content})'
    named = {"id": literal(f"id-{edit.id}")} if edit.id else {}
    return mapping({"role": '"user"', "content": content, **named})


def value_at(state: str, key: str) -> str:
    """What a note shows of a key. `state` is a dict."""
    if key == "messages":
        return f'[message.content for message in {state}.get("messages", [])] or None'
    return f"{state}.get({literal(key)}) or None"


def facet(error: str, name: str) -> str:
    if name == "class":
        return f"type({error}).__name__"
    if name in ("origin", "cause"):
        return f"{name}_of({error})"
    if name == "elapsed":
        return f"elapsed_fits({error})"
    value = f"getattr({error}, {literal(name)}, None)"
    return f"round(1000 * ({value} or 0))" if name in LIMITS else f"{value} or None"


def error_of(spec: ErrorSpec, message: str) -> str:
    made, text = spec.type, literal(message)
    attributes = {
        "status": spec.status,
        "code": spec.code and literal(spec.code),
        "response": spec.response_status and called("SimpleNamespace", status=spec.response_status),
        "error": spec.nested_code and called("SimpleNamespace", code=literal(spec.nested_code)),
    }
    if spec.type in ("http", "quota"):
        code, attributes = _status_error(spec, text), {}
    elif (spec.client, made) in _TRANSPORT:
        code = _TRANSPORT[spec.client, made].format(text)
    elif made == "AppError":
        code = called(made, text, detail=literal(spec.message))
    else:
        code = called("asyncio.CancelledError" if made == "cancelled" else made, text)
    attributes["__cause__"] = error_of(spec.cause, message) if spec.cause else None
    extras = {name: value for name, value in attributes.items() if value}
    return called("having", code, **extras) if extras else code


def _status_error(spec: ErrorSpec, text: str) -> str:
    status = 429 if spec.type == "quota" else spec.status or 500
    response = f"httpx.Response({status}, request=REQUEST)"
    if spec.type == "quota" or spec.client == "openai":
        name = openai_class(status) or "APIStatusError"
        body = {"code": "insufficient_quota"} if spec.type == "quota" else None
        return called(f"openai.{name}", text, response=response, body=literal(body))
    if spec.client == "httpx":
        return called("httpx.HTTPStatusError", text, request="REQUEST", response=response)
    response = called("having", "requests.Response()", status_code=status)
    return called("requests.HTTPError", text, response=response)


def retry_policy(retry: Retry | None, plan: Plan) -> str | None:
    if retry is None:
        return None
    retry_on = "AppError" if retry.retry_on == "app-class" else None
    if answer := _PREDICATES.get(retry.retry_on):
        retry_on = "lambda error: " + " or ".join((*map(note, plan.watches("consulted")), answer))
    # LangGraph has no such option, and its silence is a finding only with the option left on.
    can_silence = plan.watches("warnings") and plan.imports and not is_langgraph(plan)
    return called(
        "RetryPolicy",
        max_attempts=retry.max_attempts,
        initial_interval=seconds(retry.initial_ms),
        backoff_factor=retry.factor,
        max_interval=seconds(retry.cap_ms),
        jitter=retry.jitter,
        log_warning=retry.log_warning if can_silence else None,
        retry_on=retry_on,
    )


def timeout_policy(timeout: Timeout | None) -> str | None:
    if timeout is None or timeout.bare:
        return repr(seconds(timeout.run_ms)) if timeout else None
    return called(
        "TimeoutPolicy",
        run_timeout=seconds(timeout.run_ms),
        idle_timeout=seconds(timeout.idle_ms),
        refresh_on=None if timeout.refresh_on == "auto" else literal(timeout.refresh_on),
    )
