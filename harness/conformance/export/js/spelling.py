"""How JavaScript spells values, errors, functions and state."""

import json
import re
from collections.abc import Mapping
from typing import Any

from pydantic.alias_generators import to_camel

from ....model import graph as g
from ....model.policies import ErrorSpec
from ....targets.schemas import LIST_KEYS, keys_used
from ..language import OPENAI_CLASSES, Language
from ..layout import indented, listed, names_in
from ..outline import Function
from ..phrases import PHRASES

_PLAIN_OBJECTS = ("RetryPolicy", "TimeoutPolicy", "CachePolicy")
_SYSTEM_CODES = {"ConnectionAbortedError": "ECONNABORTED", "ConnectionResetError": "ECONNRESET"}
_TRANSPORT = {
    ("httpx", "dropped"): 'new TypeError(%s, { cause: new SocketError("other side closed") })',
    ("httpx", "timed-out"): 'new DOMException(%s, "TimeoutError")',
    ("requests", "dropped"): 'having(new AxiosError(%s), { code: "ECONNRESET" })',
    ("requests", "timed-out"): 'having(new AxiosError(%s), { code: "ECONNABORTED" })',
    ("openai", "dropped"): 'new APIConnectionError(%s, { cause: new TypeError("fetch failed") })',
    ("openai", "timed-out"): "new APIConnectionTimeoutError(%s)",
}
_UNTRACKED = ("scratch", "loose")
_TEXTS, _ANY = "z.array(z.string())", "z.array(z.any())"
_REDUCED = {
    **dict.fromkeys(LIST_KEYS, (_TEXTS, _TEXTS, "append", "() => []")),
    "brittle": (_TEXTS, _TEXTS, "brokenReducer", "() => []"),
    "messages": (_ANY, _ANY, "messagesStateReducer", "() => []"),
    "tally": ("z.record(z.string(), z.number())", "z.string()", "addToTally", "() => ({})"),
}
"""A key's type, the type of its updates, its reducer and its first value."""
_STATES = {
    "typed-dict": ("State", "new StateSchema"),
    "dataclass": ("AnnotatedState", "Annotation.Root"),
    "pydantic": ("ZodState", "z.object"),
}


def with_semicolons(code: str) -> str:
    return re.sub(r"(?m)^(?! *\}$).*[^{\n]$", r"\g<0>;", code)


class JavaScript(Language):
    ID = "js"
    INDENT = "  "

    def phrase(self, name: str) -> str:
        return PHRASES[name].js

    def literal(self, value: Any) -> str:
        if isinstance(value, str):
            escaped = (json.dumps(c, ensure_ascii=not c.isprintable())[1:-1] for c in value)
            return f'"{"".join(escaped)}"'
        if isinstance(value, list | tuple):
            return listed(map(self.literal, value))
        if isinstance(value, dict):
            # A computed key, because a plain "__proto__" would set the prototype.
            entries = (f"[{self.literal(k)}]: {self.literal(v)}" for k, v in value.items())
            return "{" + ", ".join(entries) + "}"
        return json.dumps(value)

    def record(self, entries: Mapping[str, object], base: str | None = None) -> str:
        own = [k if v == k else f"{k}: {self.code(v)}" for k, v in entries.items() if v is not None]
        return f"{{ {', '.join([f'...{base}', *own] if base else own)} }}" if own else "{}"

    def name(self, python: str) -> str:
        return to_camel(python) if "_" in python else python

    def call(self, function: str, /, *arguments: str, **keywords: object) -> str:
        options = self.record({self.name(name): value for name, value in keywords.items()})
        if function in _PLAIN_OBJECTS:
            return options
        owner, dot, name = function.rpartition(".")
        given = arguments if options == "{}" else (*arguments, options)
        return f"{'new ' * name[0].isupper()}{owner}{dot}{self.name(name)}({', '.join(given)})"

    def call_in_order(self, function: str, /, *arguments: str, **keywords: object) -> str:
        more = (self.code(value) for value in keywords.values() if value is not None)
        return self.call(function, *arguments, *more)

    def time(self, ms: int | None) -> float | None:
        return ms

    def error(self, spec: ErrorSpec, message: str) -> str:
        made, text, code = spec.type, self.literal(message), _SYSTEM_CODES.get(spec.type, spec.code)
        extras: dict[str, object] = {
            "detail": self.literal(spec.message) if made == "AppError" and spec.message else None,
            "status": spec.status,
            "code": self.optional(code or None),
            "response": spec.response_status and self.record({"status": spec.response_status}),
            "error": f"{{ code: {self.literal(spec.nested_code)} }}" if spec.nested_code else None,
        }
        if made in ("http", "quota"):
            error, extras = self._status_error(spec, text)
        elif (spec.client, made) in _TRANSPORT:
            error = _TRANSPORT[spec.client, made] % text
        elif made in ("AbortError", "cancelled"):
            error = f'new DOMException({text}, "AbortError")'
        else:
            error = f"new {'Error' if made == 'Exception' else made}({text})"
        given = self.record({**extras, "cause": spec.cause and self.error(spec.cause, message)})
        return error if given == "{}" else f"having({error}, {given})"

    def _status_error(self, spec: ErrorSpec, text: str) -> tuple[str, dict[str, object]]:
        status = 429 if spec.type == "quota" else spec.status or 500
        if spec.type == "quota" or spec.client == "openai":
            code = self.literal("insufficient_quota" if spec.type == "quota" else None)
            error = f"new {OPENAI_CLASSES.get(min(status, 500), 'APIError')}({text})"
            return error, {"status": status, "code": code, "error": f"{{ code: {code} }}"}
        response = f"{{ status: {status} }}"
        if spec.client == "httpx":
            return f"new HTTPError({text})", {"response": response}
        code = '"ERR_BAD_REQUEST"' if status < 500 else '"ERR_BAD_RESPONSE"'
        return f"new AxiosError({text})", {"code": code, "status": status, "response": response}

    def function(self, function: Function, name: str, body: list[str]) -> str:
        by_role = {"task": [], "tool": [], "handler": ["state", "failure"]}
        parameters = by_role.get(function.role, ["state"])
        if "config" in names_in("\n".join(body)):
            if parameters:
                parameters.append("config")
            else:
                body = ["const config = getConfig()", *body]
        head = f"async function {name}({', '.join(parameters)})"
        return f"{head} {{\n{indented(body, self.INDENT)}\n}}"

    def start_task(self, task: g.Task, site: str, name: str) -> str:
        retry, timeout = self.retry(task.retry), self.timeout(task.timeout)
        about = {"name": self.literal(site.rpartition(":")[2]), "retry": retry, "timeout": timeout}
        return f"task({self.record(about)}, {name})()"

    def entrypoint(self, node: g.Node, name: str, checkpointer: str | None) -> str:
        about = {"name": self.literal(node.name), "checkpointer": checkpointer}
        return f"entrypoint({self.record(about | {'timeout': self.timeout(node.timeout)})}, {name})"

    def builder(self, graph: g.Graph) -> str:
        # Only a StateSchema has untracked values, and an Annotation has no types at run time.
        keys = keys_used(self.repro.scenario)
        untyped = graph.state == "dataclass" and "mistyped" in keys
        untracked = any(key in _UNTRACKED for key in keys)
        state, _ = _STATES["typed-dict" if untyped or untracked else graph.state]
        narrow = self.record(
            {"state": state, "input": f"Public{state}", "output": f"Public{state}"}
        )
        return f"new StateGraph({narrow if graph.narrow_io else state})"

    def schemas(self) -> dict[str, str]:
        """Every schema that a script might use, by name."""
        keys, schemas = keys_used(self.repro.scenario), {}
        for kind, (name, maker) in _STATES.items():
            every = {key: _channel(kind, key) for key in keys}
            public = {key: channel for key, channel in every.items() if key != "private"}
            schemas[name], schemas[f"Public{name}"] = (maker, every), (maker, public)
        outer = {key: _channel("dataclass", key if key == "echo" else "") for key in keys}
        schemas["Outer"] = ("Annotation.Root", outer)
        return {
            name: "\n".join(
                (f"const {name} = {maker}({{", *(f"  {k}: {v}," for k, v in fields.items()), "});")
            )
            for name, (maker, fields) in schemas.items()
        }


def _channel(kind: str, key: str) -> str:
    if key not in _REDUCED:
        if kind == "dataclass":
            return "Annotation()"
        if key in _UNTRACKED:
            return f"new UntrackedValue(z.string(), {{ guard: {json.dumps(key == 'scratch')} }})"
        return "z.number().optional()" if key == "mistyped" else "z.string().optional()"
    value, update, reducer, empty = _REDUCED[key]
    if kind == "dataclass":
        return f"Annotation({{ reducer: {reducer}, default: {empty} }})"
    if kind == "pydantic":
        about = f"reducer: {{ fn: {reducer}, schema: {update}.optional() }}, default: {empty}"
        return f"withLangGraph({value}.optional(), {{ {about} }})"
    if key == "messages":
        return "MessagesValue"
    schema = "" if update == value else f"inputSchema: {update}, "
    return f"new ReducedValue({value}.default({empty}), {{ {schema}reducer: {reducer} }})"
