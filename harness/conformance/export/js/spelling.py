"""How JavaScript spells values, errors, functions and state."""

import json
import re
from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic.alias_generators import to_camel, to_snake

from ....model import graph as g
from ....model.history import CallEnded
from ....model.policies import ErrorSpec
from ....targets.schemas import LIST_KEYS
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
_LONGEST_LAMBDA = 50
_MAKERS = {"typed-dict": "new StateSchema", "pydantic": "z.object"}


def with_semicolons(code: str) -> str:
    """And without the braces of a short `if`."""
    code = re.sub(r"(?m)^( *if .{,50}) \{\n *(.{,44}[^{\n])\n *\}$", r"\1 \2", code)
    return re.sub(r"(?m)^(?! *\}$).*[^{;\n]$", r"\g<0>;", code)


class JavaScript(Language):
    ID = "js"
    INDENT = "  "
    MARGIN = 3
    PLAIN_ERROR = "Error"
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

    def error_class(self, name: str) -> str:
        """What is expected comes from a Python engine, whose failed write raises another class."""
        is_of_a_write = name == "ConnectionError" and self.repro.has_fault(
            "store-error", "store-outage"
        )
        return "Error" if is_of_a_write else super().error_class(name)

    def negated(self, test: str) -> str:
        if plain := re.fullmatch(r"!\((.* \|\| .*)\)|!(\S*)", test):
            return plain[1] or plain[2]
        is_one_term = " " not in re.sub(r"\(.*\)", "", test)
        return f"!{test}" if is_one_term else f"!({test})"

    def declared(self, statements: list[str]) -> list[str]:
        targets = [(re.match(r"(\w+) = ", line) or ("", ""))[1] for line in statements]
        return [
            f"{'let' if targets.count(name) > 1 else 'const'} {line}"
            if name and name not in targets[:place]
            else line
            for place, (name, line) in enumerate(zip(targets, statements, strict=True))
        ]

    def run(self, work: str, number: int, is_kept: bool) -> list[str]:
        ends = self.repro.comparison.events(CallEnded, number)
        if any(end.how not in ("returned", "stuck") for end in ends):
            work += ".catch(caught)"
        if any(end.how == "stuck" for end in ends):
            work = f"Promise.race([{work}, sleep({self.repro.patience_ms}, {{ hung: true }})])"
        is_empty = any(
            end.how == "returned" and not end.values and not end.questions for end in ends
        )
        kept = f"result = (await {work}) ?? {{}}" if is_empty else f"result = await {work}"
        return [*self.faults_at_start(number), kept if is_kept else f"await {work}"]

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
        by_role = {"task": [], "tool": [], "handler": ["state", "failure", "config"]}
        parameters, used = (
            by_role.get(function.role, ["state", "config"]),
            names_in("\n".join(body)),
        )
        if "config" in used and not parameters:
            body = ["const config = getConfig()", *body]
        while parameters and parameters[-1] not in used:
            parameters.pop()
        head, block = f"({', '.join(parameters)})", f"{{\n{indented(body, self.INDENT)}\n}}"
        value = body[0].removeprefix("return ") if len(body) == 1 and "\n" not in body[0] else ""
        is_short = value and body[0].startswith("return ") and len(value) <= _LONGEST_LAMBDA
        arrow = f"async {head} => " + (
            (f"({value})" if value[0] == "{" else value) if is_short else block
        )
        if isinstance(script := function.script, g.Task):
            if not self._is_declared(script):
                return f"const {name} = {arrow}" + ";" * arrow.endswith("\n}")
            return f"const {name} = {self._task(script, name, arrow)}"
        # A tool, and a node in a cache, is known by its function's name.
        is_named = function.role == "tool" or self.repro.scenario.options.cache
        return arrow if is_short and not is_named else f"async function {name}{head} {block}"

    def start_task(self, task: g.Task, name: str) -> str:
        return f"{name if self._is_declared(task) else self._task(task, name, name)}()"

    def _is_declared(self, task: g.Task) -> bool:
        """A timeout that an engine may refuse has to be refused inside the caller, as it was."""
        return task.timeout is None or task.timeout.valid

    def _task(self, task: g.Task, name: str, function: str) -> str:
        policies = {"retry": self.retry(task.retry), "timeout": self.timeout(task.timeout)}
        label = self.literal(to_snake(name))
        about = self.record({"name": label, **policies})
        return f"task({about if any(policies.values()) else label}, {function})"

    def entrypoint(self, node: g.Node, name: str, checkpointer: str | None) -> str:
        about = {"name": self.node("", node.name), "checkpointer": checkpointer}
        return f"entrypoint({self.record(about | {'timeout': self.timeout(node.timeout)})}, {name})"

    def builder(self, graph: g.Graph) -> str:
        # Only a StateSchema has untracked values, and an Annotation has no types at run time.
        keys = self.repro.keys
        if not keys:
            return f"new StateGraph({self.say('ready-made state')})"
        untyped = graph.state == "dataclass" and "mistyped" in keys
        untracked = any(key in _UNTRACKED for key in keys)
        state = self.STATES["typed-dict" if untyped or untracked else graph.state]
        narrow = f"{{ state: {state}, input: Public{state}, output: Public{state} }}"
        return f"new StateGraph({narrow if graph.narrow_io else state})"

    def schema(self, name: str, kind: str, keys: Mapping[str, bool]) -> str:
        # The plainest kind of schema will do, unless the bug may be in how a kind keeps values.
        is_plain = len(keys) == 1 and self.repro.bug
        kind = "dataclass" if is_plain and kind == "typed-dict" else kind
        lines = (f"  {key}: {_channel(kind, key if typed else '')}," for key, typed in keys.items())
        maker = _MAKERS.get(kind, "Annotation.Root")
        source = "\n".join((f"const {name} = {maker}({{", *lines, "});"))
        # The schemas of one graph must share the very same reducer.
        is_shared = any(graph.narrow_io for graph in self.repro.scenario.graph.all_graphs())
        return (
            source
            if is_shared or keys.keys() != {"log"}
            else source.replace("append", "(a, b) => a.concat(b)")
        )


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
