"""Values, errors and policies as JavaScript source. All text passes through `literal`."""

import json
from collections.abc import Iterable
from typing import Any

from ....model.graph import MessageEdit
from ....model.policies import ErrorSpec, Retry, Timeout
from ..outline import LIST_KEYS, VOTE, openai_class
from ..probes import Probe

INDENT = "  "
_SYSTEM_CODES = {"ConnectionAbortedError": "ECONNABORTED", "ConnectionResetError": "ECONNRESET"}
_TRANSPORT = {
    ("httpx", "dropped"): 'new TypeError(%s, { cause: new SocketError("other side closed") })',
    ("httpx", "timed-out"): 'new DOMException(%s, "TimeoutError")',
    ("requests", "dropped"): 'having(new AxiosError(%s), { code: "ECONNRESET" })',
    ("requests", "timed-out"): 'having(new AxiosError(%s), { code: "ECONNABORTED" })',
    ("openai", "dropped"): 'new APIConnectionError(%s, { cause: new TypeError("fetch failed") })',
    ("openai", "timed-out"): "new APIConnectionTimeoutError(%s)",
}
_PREDICATES = {
    "always": "true",
    "never": "false",
    "app-error": "error instanceof AppError",
    "app-class": "error instanceof AppError",
    "throws": "brokenPredicate()",
}


def literal(value: Any) -> str:
    if isinstance(value, str):
        escaped = (json.dumps(c, ensure_ascii=not c.isprintable())[1:-1] for c in value)
        return f'"{"".join(escaped)}"'
    if isinstance(value, list | tuple):
        return listed(map(literal, value))
    if isinstance(value, dict):
        # A computed key, because a plain "__proto__" would set the prototype.
        return "{" + ", ".join(f"[{literal(k)}]: {literal(v)}" for k, v in value.items()) + "}"
    return json.dumps(value)


def listed(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def fields(**entries: object) -> str:
    """An object. Values are source, numbers or flags, and are left out if None."""
    shown = [
        name if code == name else f"{name}: {code if isinstance(code, str) else json.dumps(code)}"
        for name, code in entries.items()
        if code is not None
    ]
    return f"{{ {', '.join(shown)} }}" if shown else "{}"


def called(function: str, /, *arguments: str, **options: object) -> str:
    last = fields(**options)
    return f"{function}({', '.join((*arguments, *([last] if last != '{}' else [])))})"


def note(probe: Probe, *values: str) -> str:
    return called("note", *([literal(probe.words)] if probe.words else []), *values)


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
    return fields(**entries)


def _message(edit: MessageEdit, content: str) -> str:
    if edit.form == "remove":
        return called("new RemoveMessage", id=literal(f"id-{edit.id}"))
    if edit.form == "tuple":
        return f'["user", {content}]'
    return fields(role='"user"', content=content, id=literal(f"id-{edit.id}") if edit.id else None)


def value_at(state: str, key: str) -> str:
    """What a note shows of a key."""
    contents = "?.map((message) => message.content)" if key == "messages" else ""
    return f"orNull({state}[{literal(key)}]{contents})"


def facet(error: str, name: str) -> str:
    spellings = {
        "class": f"classOf({error})",
        "origin": f"originOf({error})",
        "cause": f"{error}.cause ? classOf({error}.cause) : null",
        "elapsed": f"elapsedFits({error})",
        "timeout": f"Math.round({error}.timeout ?? 0)",
        "run_timeout": f"Math.round({error}.runTimeout ?? 0)",
        "idle_timeout": f"Math.round({error}.idleTimeout ?? 0)",
    }
    return spellings.get(name, f"{error}.{name} || null")


def error_of(spec: ErrorSpec, message: str) -> str:
    made, text, code = spec.type, literal(message), _SYSTEM_CODES.get(spec.type, spec.code)
    extras: dict[str, object] = {
        "detail": literal(spec.message) if made == "AppError" and spec.message else None,
        "status": spec.status,
        "code": literal(code) if code else None,
        "response": spec.response_status and fields(status=spec.response_status),
        "error": fields(code=literal(spec.nested_code)) if spec.nested_code else None,
    }
    if made in ("http", "quota"):
        error, extras = _status_error(spec, text)
    elif (spec.client, made) in _TRANSPORT:
        error = _TRANSPORT[spec.client, made] % text
    elif made in ("AbortError", "cancelled"):
        error = f'new DOMException({text}, "AbortError")'
    else:
        error = f"new {'Error' if made == 'Exception' else made}({text})"
    given = fields(**extras, cause=spec.cause and error_of(spec.cause, message))
    return error if given == "{}" else f"having({error}, {given})"


def _status_error(spec: ErrorSpec, text: str) -> tuple[str, dict[str, object]]:
    status = 429 if spec.type == "quota" else spec.status or 500
    if spec.type == "quota" or spec.client == "openai":
        code = literal("insufficient_quota" if spec.type == "quota" else None)
        name = openai_class(status) or "APIError"
        return f"new {name}({text})", {"status": status, "code": code, "error": fields(code=code)}
    response = fields(status=status)
    if spec.client == "httpx":
        return f"new HTTPError({text})", {"response": response}
    code = literal("ERR_BAD_REQUEST" if status < 500 else "ERR_BAD_RESPONSE")
    return f"new AxiosError({text})", {"code": code, "status": status, "response": response}


def retry_policy(retry: Retry | None, watched: list[Probe]) -> str | None:
    if retry is None:
        return None
    notes = map(note, watched if retry.retry_on != "app-class" else ())
    answer = _PREDICATES.get(retry.retry_on)
    return fields(
        maxAttempts=retry.max_attempts,
        initialInterval=retry.initial_ms,
        backoffFactor=retry.factor,
        maxInterval=retry.cap_ms,
        jitter=retry.jitter,
        logWarning=retry.log_warning,
        retryOn=answer and "(error) => " + " || ".join((*notes, answer)),
    )


def timeout_policy(timeout: Timeout | None) -> str | None:
    if timeout is None or timeout.bare:
        return repr(timeout.run_ms) if timeout else None
    mode = None if timeout.refresh_on == "auto" else literal(timeout.refresh_on)
    return fields(runTimeout=timeout.run_ms, idleTimeout=timeout.idle_ms, refreshOn=mode)
