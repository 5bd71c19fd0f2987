"""How Python spells values, errors, functions and state."""

import builtins
import json
import re
from collections.abc import Mapping
from typing import Any, ClassVar, get_args

from ....model import graph as g
from ....model.history import CallEnded, ErrorView
from ....model.policies import AppErrorType, Retry
from ....targets.policies import seconds
from ....targets.schemas import LIST_KEYS, STARTS_EMPTY
from ..language import Language
from ..layout import indented, listed, names_in
from ..outline import Function
from ..phrases import PHRASES

ENGINE_ERRORS = (
    *("GraphBubbleUp", "GraphDrained", "GraphRecursionError", "InvalidUpdateError"),
    *("NodeTimeoutError", "ParentCommand"),
)
_CANCELLED = "asyncio.CancelledError"
_BROADEST = ("Exception", _CANCELLED)
_ENDINGS = {
    "drained": ["GraphDrained"],
    "aborted": [_CANCELLED],
    "crashed": [*_BROADEST],
    "stuck": ["TimeoutError"],
}
_LONGEST_LAMBDA = 50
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
    MARGIN = 0
    PLAIN_ERROR = "ConnectionError"
    STATES: ClassVar = {"typed-dict": "State", "dataclass": "DataState", "pydantic": "ModelState"}

    @property
    def names_nodes_itself(self) -> bool:
        return self.is_langgraph

    @property
    def has_main(self) -> bool:
        """Whether the calls must share an event loop. If not, each async one gets its own."""
        repro, calls = self.repro, self.repro.scenario.calls
        timed = any(repro.cancels(it.cut) or it.cut.at.delay_ms for it in repro.triggers)
        waits = any(c.wait_ms or repro.leaves_work_behind(n) for n, c in enumerate(calls, 1))
        return not self.sync and (timed or waits)

    @property
    def has_details(self) -> bool:
        """Whether AppError takes a keyword, which makes it hard to save and restore."""
        return bool(self.repro.watches("given", "error"))

    def negated(self, test: str) -> str:
        if plain := re.fullmatch(r"not \((.* or .*)\)|not (\S*)", test):
            return plain[1] or plain[2]
        if " or " in test:
            return f"not ({test})"
        for sign, opposite in ((" == ", " != "), (" > ", " <= "), (" in ", " not in ")):
            if sign in test and not test.startswith("any("):
                return opposite.join(test.rsplit(sign, 1))
        return f"not {test[5:-1] if test.startswith('bool(') else test}"

    def run(self, work: str, number: int, is_kept: bool) -> list[str]:
        repro, before = self.repro, self.faults_at_start(number)
        ends, cut = repro.comparison.events(CallEnded, number), repro.scenario.calls[number - 1].cut
        if any(end.how == "stuck" for end in ends):
            seconds = self.time(repro.patience_ms)
            work = (
                f"within({seconds}, lambda: {work})"
                if self.sync
                else f"asyncio.wait_for({work}, {seconds})"
            )
        if cut and repro.cancels(cut):
            before, work = [f"run = asyncio.ensure_future({work})", *before], "run"
        if not self.sync:
            work = f"await {work}" if self.has_main else f"asyncio.run({work})"
        if is_kept:
            is_empty = any(
                end.how == "returned" and not end.values and not end.questions for end in ends
            )
            work = f"{work} or {{}}" if is_empty else work
            is_dict = repro.scenario.graph.state == "typed-dict"
            work = f"result = {work if is_dict else f'as_dict({work})'}"
        errors = sorted({name for end in ends for name in self._errors_ending(end)})
        errors = [name for name in errors if "Exception" not in errors or name in _BROADEST]
        if not errors:
            return [*before, work]
        if not is_kept:
            return [*before, f"with suppress({', '.join(errors)}):\n{self.INDENT}{work}"]
        caught = f"({', '.join(errors)})" if errors[1:] else errors[0]
        keeping = f'except {caught} as error:\n{self.INDENT}result = {{"error": error}}'
        return [*before, f"try:\n{self.INDENT}{work}\n{keeping}"]

    def _errors_ending(self, end: CallEnded) -> list[str]:
        """As narrowly as the script can name them, so that a slip of its own is not caught."""
        if end.how == "raised" and end.error:
            return [self.catchable(end.error)]
        return _ENDINGS.get(end.how, [])

    def catchable(self, error: ErrorView) -> str:
        if error.type == "CancelledError":
            return _CANCELLED
        is_built_in = error.lineage[:1] == (f"builtins.{error.type}",) and hasattr(
            builtins, error.type
        )
        imports = self.repro.imports
        is_offered = error.type in ENGINE_ERRORS and (not imports or error.type in imports)
        is_ours = error.type in get_args(AppErrorType)
        return self.error_class(error.type) if is_built_in or is_offered or is_ours else "Exception"

    def phrase(self, name: str) -> str:
        if name in _ON_OTHER_ENGINES:
            function, method, argument = _ON_OTHER_ENGINES[name]
            if function in self.repro.imports:
                return f"{function}(runtime, {argument})"
            if not self.is_langgraph:
                return f"runtime.{method}({argument})"
        phrase = PHRASES["detailed AppError" if name == "AppError" and self.has_details else name]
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
        used, options = names_in("\n".join(body)), self.repro.scenario.options
        if "error" in used and isinstance(script, g.Handler):
            parameters.append("error: NodeError")
        is_short = (
            len(body) == 1 and len(body[0]) <= _LONGEST_LAMBDA and body[0].startswith("return ")
        )
        # A cache knows a node by its function's name, and an entrypoint is named after it.
        is_named = options.cache or function.graph.entrypoint
        if is_short and self.sync and parameters == ["state"] and not is_named:
            return f"lambda state: {body[0].removeprefix('return ')}"
        if "runtime" in used:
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

    def start_task(self, task: g.Task, name: str) -> str:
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
        state = self.STATES[graph.state] if self.repro.keys else self.say("ready-made state")
        narrow = f"Public{state}" if graph.narrow_io else None
        return self.call("StateGraph", state, input_schema=narrow, output_schema=narrow)

    def schema(self, name: str, kind: str, keys: Mapping[str, bool]) -> str:
        head, field = _CLASSES.get(kind, ("class {}(TypedDict):", None))
        lines = [head.format(name)]
        for key, is_typed in keys.items():
            empty = STARTS_EMPTY.get(key)
            default = f" = {field}(default_factory={empty.__name__})" if empty else " = None"
            hint = _TYPES.get(key, "str | None" if field else "str") if is_typed else "Any"
            lines.append(f"    {key}: {hint}{default if field else ''}")
        return "\n".join(lines)
