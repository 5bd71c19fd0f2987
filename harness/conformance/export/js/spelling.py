"""How JavaScript spells values, errors, functions and state."""

import json
import re
from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic.alias_generators import to_camel

from ....model import graph as g
from ....model.policies import ErrorSpec
from ....targets.schemas import LIST_KEYS, keys_used
from ..language import Language
from ..layout import indented, listed, names_in
from ..outline import Function
from ..phrases import PHRASES

_PLAIN_OBJECTS = ("RetryPolicy", "TimeoutPolicy", "CachePolicy")
_SYSTEM_CODES = {"ConnectionAbortedError": "ECONNABORTED", "ConnectionResetError": "ECONNRESET"}
_UNTRACKED = ("scratch", "loose")
_TEXTS, _ANY = "z.array(z.string())", "z.array(z.any())"
_REDUCED = {
    **dict.fromkeys(LIST_KEYS, (_TEXTS, _TEXTS, "append", "() => []")),
    "brittle": (_TEXTS, _TEXTS, "brokenReducer", "() => []"),
    "messages": (_ANY, _ANY, "messagesStateReducer", "() => []"),
    "tally": ("z.record(z.string(), z.number())", "z.string()", "addToTally", "() => ({})"),
}
"""A key's type, the type of its updates, its reducer and its first value."""
_MAKERS = {"typed-dict": "new StateSchema", "pydantic": "z.object"}


def with_semicolons(code: str) -> str:
    return re.sub(r"(?m)^(?! *\}$).*[^{\n]$", r"\g<0>;", code)


class JavaScript(Language):
    ID = "js"
    INDENT = "  "
    STATES: ClassVar = {
        "typed-dict": "State",
        "dataclass": "AnnotatedState",
        "pydantic": "ZodState",
    }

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

    def attributes(self, spec: ErrorSpec) -> dict[str, object]:
        detail = self.literal(spec.message) if spec.type == "AppError" and spec.message else None
        coded = spec.model_copy(update={"code": _SYSTEM_CODES.get(spec.type, spec.code)})
        return {"detail": detail, **super().attributes(coded)}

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
        state = self.STATES["typed-dict" if untyped or untracked else graph.state]
        narrow = f"{{ state: {state}, input: Public{state}, output: Public{state} }}"
        return f"new StateGraph({narrow if graph.narrow_io else state})"

    def schema(self, name: str, kind: str, keys: Mapping[str, bool]) -> str:
        lines = (f"  {key}: {_channel(kind, key if typed else '')}," for key, typed in keys.items())
        maker = _MAKERS.get(kind, "Annotation.Root")
        return "\n".join((f"const {name} = {maker}({{", *lines, "});"))


def _channel(kind: str, key: str) -> str:
    if key not in _REDUCED:
        if kind not in _MAKERS:
            return "Annotation()"
        if key in _UNTRACKED:
            return f"new UntrackedValue(z.string(), {{ guard: {json.dumps(key == 'scratch')} }})"
        return "z.number().optional()" if key == "mistyped" else "z.string().optional()"
    value, update, reducer, empty = _REDUCED[key]
    if kind not in _MAKERS:
        return f"Annotation({{ reducer: {reducer}, default: {empty} }})"
    if kind == "pydantic":
        about = f"reducer: {{ fn: {reducer}, schema: {update}.optional() }}, default: {empty}"
        return f"withLangGraph({value}.optional(), {{ {about} }})"
    if key == "messages":
        return "MessagesValue"
    schema = "" if update == value else f"inputSchema: {update}, "
    return f"new ReducedValue({value}.default({empty}), {{ {schema}reducer: {reducer} }})"
