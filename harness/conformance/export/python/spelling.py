"""How Python spells values, errors, functions and state."""

import json
from collections.abc import Mapping
from typing import Any, ClassVar

from ....model import graph as g
from ....model.policies import Retry
from ....targets.policies import seconds
from ....targets.schemas import LIST_KEYS, STARTS_EMPTY
from ..language import Language
from ..layout import indented, listed, names_in
from ..outline import Function
from ..phrases import PHRASES

_ON_OTHER_ENGINES = {
    "signal write": ("write_state", "write", '{"draft": [$value]}'),
    "signal callback": ("report_event", "report_event", "$value"),
}
"""The function that an engine's module may have, or else its runtime's method, and the argument."""
_TYPES = {
    **dict.fromkeys(LIST_KEYS, "Annotated[list[str], operator.add]"),
    "brittle": "Annotated[list[str], broken_reducer]",
    "tally": "Annotated[dict[str, int], add_to_tally]",
    "messages": "Annotated[list, add_messages]",
    "scratch": "Annotated[str | None, UntrackedValue(str)]",
    "loose": "Annotated[str | None, UntrackedValue(str, guard=False)]",
    "mistyped": "int | None",
}
_CLASSES = {
    "dataclass": ("@dataclass\nclass {}:", "field"),
    "pydantic": ("class {}(BaseModel):", "Field"),
}
"""The head of a state class, and what gives its fields a default."""


class Python(Language):
    ID = "python"
    INDENT = "    "
    STATES: ClassVar = {"typed-dict": "State", "dataclass": "DataState", "pydantic": "ModelState"}

    @property
    def is_langgraph(self) -> bool:
        """Or a fork of it. An engine that we know nothing of is written for as if it were one."""
        return not self.repro.imports or "dispatch_custom_event" in self.repro.imports

    def phrase(self, name: str) -> str:
        if name in _ON_OTHER_ENGINES:
            function, method, argument = _ON_OTHER_ENGINES[name]
            if function in self.repro.imports:
                return f"{function}(runtime, {argument})"
            if not self.is_langgraph:
                return f"runtime.{method}({argument})"
        phrase = PHRASES[name]
        return phrase.sync if self.sync and phrase.sync is not None else phrase.python

    def literal(self, value: Any) -> str:
        if isinstance(value, str):
            escaped = (
                json.dumps(c, ensure_ascii=False)[1:-1] if c.isprintable() else ascii(c)[1:-1]
                for c in value
            )
            return f'"{"".join(escaped)}"'
        if isinstance(value, list | tuple):
            return listed(map(self.literal, value))
        if isinstance(value, dict):
            return self.record({key: self.literal(item) for key, item in value.items()})
        return f'float("{value}")' if repr(value) in ("nan", "inf", "-inf") else repr(value)

    def record(self, entries: Mapping[str, object], base: str | None = None) -> str:
        own = [f"{self.literal(k)}: {self.code(v)}" for k, v in entries.items() if v is not None]
        return "{" + ", ".join([f"**{base}", *own] if base else own) + "}"

    def call(self, function: str, /, *arguments: str, **keywords: object) -> str:
        named = (f"{name}={self.code(v)}" for name, v in keywords.items() if v is not None)
        return f"{function}({', '.join((*arguments, *named))})"

    def graph_method(self, name: str) -> str:
        return f"graph.{'' if self.sync else 'a'}{name}"

    def time(self, ms: int | None) -> float | None:
        return seconds(ms)

    def retry(self, retry: Retry | None) -> str | None:
        # LangGraph has no such option, and its silence is a finding only with the option left on.
        if retry and (self.is_langgraph or not self.repro.watches("warnings")):
            retry = retry.model_copy(update={"log_warning": None})
        return super().retry(retry)

    def function(self, function: Function, name: str, body: list[str]) -> str:
        script, parameters = function.script, [] if function.role in ("task", "tool") else ["state"]
        if isinstance(script, g.Handler) and not (script.ignores_error and function.node):
            parameters.append("error: NodeError")
        if "runtime" in names_in("\n".join(body)):
            if parameters and not function.graph.entrypoint:
                parameters.append("runtime")
            else:
                body = ["runtime = get_runtime()", *body]
        if function.role == "tool":
            body = ['"""A tool."""', *body]
        head = f"{'def' if self.sync else 'async def'} {self.call(name, *parameters)}:"
        if isinstance(script, g.Task) and self._is_decorated(script):
            head = f"@{self._with_policies('task', script).removesuffix('()')}\n{head}"
        return f"{head}\n{indented(body, self.INDENT)}"

    def start_task(self, task: g.Task, site: str, name: str) -> str:
        return f"{name if self._is_decorated(task) else self._with_policies('task', task, name)}()"

    def _is_decorated(self, task: g.Task) -> bool:
        """A timeout that an engine may refuse has to be refused inside the caller, as it was."""
        return task.timeout is None or (task.timeout.valid and not self.sync)

    def entrypoint(self, node: g.Node, name: str, checkpointer: str | None) -> str:
        return f"{self._with_policies('entrypoint', node, checkpointer=checkpointer)}({name})"

    def _with_policies(self, maker: str, owner: g.Task | g.Node, *first: str, **more: Any) -> str:
        retry, timeout = self.retry(owner.retry), self.timeout(owner.timeout)
        return self.call(maker, *first, **more, retry_policy=retry, timeout=timeout)

    def builder(self, graph: g.Graph) -> str:
        state = self.STATES[graph.state]
        narrow = f"Public{state}" if graph.narrow_io else None
        return self.call("StateGraph", state, input_schema=narrow, output_schema=narrow)

    def schema(self, name: str, kind: str, keys: Mapping[str, bool]) -> str:
        head, field = _CLASSES.get(kind, ("class {}(TypedDict, total=False):", None))
        lines = [head.format(name)]
        for key, is_typed in keys.items():
            empty = STARTS_EMPTY.get(key)
            default = f" = {field}(default_factory={empty.__name__})" if empty else " = None"
            hint = _TYPES.get(key, "str | None") if is_typed else "Any"
            lines.append(f"    {key}: {hint}{default if field else ''}")
        return "\n".join(lines)
