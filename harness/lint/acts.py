"""What a function may do on its way to a result: pause, call a task or a subgraph, or fail."""

import ast
import asyncio
import inspect
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from types import FunctionType, ModuleType
from typing import Any

from ..annotations import annotations_of
from ..langgraph_hooks import tool_node_settings
from ..model.facts import FAILURES, Kind
from ..usercode.graphs import is_a, is_builder, is_compiled, unwrapped
from .calls import Interpreter
from .conditions import ALWAYS, Claim, Claims, unreadable
from .expressions import Closure, Scope
from .failures import (
    calls_out,
    catches,
    is_framework,
    method_calls_out,
    package_of,
    parses,
    unsure_callee,
)
from .library import Call
from .operations import derived, truth
from .values import UNKNOWN, Command, Known, Unknown, Value

_MAX_NOTES = 64
"""Of each kind."""
_RUNNING = ("invoke", "ainvoke", "stream", "astream", "astream_events", "batch", "abatch")
_SPAWNING = ("gather", "create_task", "ensure_future", "submit", "map", "batch", "abatch")
_CLIENTS = ("requests", "httpx", "aiohttp")
_TIME_LIMITS = set(map(id, (asyncio.timeout, asyncio.timeout_at, asyncio.wait_for)))
_INSPECTING = set(map(id, (isinstance, type, getattr, hasattr)))

_SWITCH = Unknown("<switch>", frozenset({"<switch>"}))
_NEXT_WRAPPER = Unknown()
NODE_ERROR = Unknown("<error>", frozenset({"<error>"}))
"""What a handler is given."""
_ERROR = derived(".error", NODE_ERROR).text


@dataclass(frozen=True, eq=False)
class Note:
    kind: Kind
    thing: Any
    """The task or the subgraph, if it is known."""
    path: Claims
    passed_on: Claims
    """What holds if the function gets past it. A `raise` is passed by the branch not taken."""
    caught: bool
    running: frozenset["Note"]


@dataclass(frozen=True, eq=False)
class _Future(Unknown):
    note: Note | None = None


@dataclass(frozen=True, eq=False)
class _Made(Unknown):
    """A graph that the function makes for itself."""

    builder: Any = None


@dataclass(frozen=True, eq=False)
class _Task(Unknown):
    """One that the function makes for itself. With no `func` yet, it is the decorator."""

    func: Any = None
    retry_policy: Any = None


@dataclass
class ActReader(Interpreter):
    """It follows more calls than their results call for, and notes what it meets."""

    notes: list[Note] = field(default_factory=list)
    _path: Claims = ALWAYS
    """What leads to the call that is being read, through all of its callers."""
    _catching: tuple[Any, ...] = ()
    _running: frozenset[Note] = frozenset()
    _spawning: int = 0
    _in_framework: bool = False
    _client: str | None = None
    _has_cancelled: bool = False
    _choice: Claim = field(default_factory=unreadable)
    """Which of several objects the call that is being read goes to."""

    def call(self, scope: Scope, node: ast.Call) -> Value:
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        spawns, before, choice = name in _SPAWNING, self._running, self._choice
        self._has_cancelled |= name == "cancel"
        self._choice = replace(unreadable(), test="==")
        self._spawning += spawns
        with self._at(scope):
            if name == "raise_for_status":
                self._checks_status(scope)
            elif (unsure := unsure_callee(node)) and scope.value(unsure) is UNKNOWN:
                self._fails("call")
            result = super().call(scope, node)
        self._spawning, self._choice = self._spawning - spawns, choice
        if name in ("gather", "wait", "as_completed", "map", "batch", "abatch"):
            self._running = before if spawns else frozenset()
        return result

    def global_value(self, name: str, found: Value) -> Value:
        """A module's switch may be set otherwise where the graph is deployed."""
        return derived(name, _SWITCH) if isinstance(found.thing, bool) else found

    def looked_up(self, owner: Value, key: Value | None) -> None:
        if getattr(owner, "text", None) == _ERROR:
            self._note("error-detail")
        elif owner is NODE_ERROR:
            self._note("error")
        elif isinstance(key, Unknown) and isinstance(owner.thing, dict) and not key.claim:
            self._fails("raise", KeyError)

    def awaited(self, value: Value) -> Value:
        if self._has_cancelled:
            self._fails("cancellation", asyncio.CancelledError)
        if not self._spawning:
            self._running -= {getattr(it.value, "note", None) for it in value.alternatives()}
        return value

    def raised(self, scope: Scope, error: ast.expr | None) -> None:
        made = error.func if isinstance(error, ast.Call) else error
        cls = scope.value(made).thing if made else AssertionError
        kind: Kind = "cancellation" if cls is asyncio.CancelledError else "raise"
        if package_of(cls) == "requests":
            kind = "requests-status" if cls.__name__ == "HTTPError" else "requests"
        if not is_framework(scope.function):
            caught, path = catches(self._catching, kind, cls), self._path
            self._add(Note(kind, None, path | scope.path, path, caught, self._running))

    @contextmanager
    def catching(self, scope: Scope, classes: Sequence[ast.expr | None]) -> Iterator[None]:
        before = self._catching
        for spelled in classes:
            parts = scope.value(spelled).items() if spelled else Known(Exception).items()
            self._catching += tuple(part.value.thing for part in parts)
        yield
        self._catching = before

    def defined(self, scope: Scope, definition: ast.FunctionDef | ast.AsyncFunctionDef) -> Value:
        made: Value = Closure(definition, scope)
        for decorator in map(scope.value, definition.decorator_list):
            if isinstance(decorator, _Task) or _is_langgraphs(decorator.thing, "task"):
                made = self._apply(decorator, Call([made]))
        return made

    def _read(self, callee: Closure, call: Call, defaults: dict[str, Value]) -> Value:
        """A task's closure was made while its caller was read, by another reader."""
        own = Closure(callee.definition, replace(callee.scope, interpreter=self))
        return super()._read(own, call, defaults)

    @contextmanager
    def _at(self, scope: Scope) -> Iterator[None]:
        before = self._path, self._in_framework
        self._path, self._in_framework = self._path | scope.path, is_framework(scope.function)
        yield
        self._path, self._in_framework = before

    def _method(self, scope: Scope, owner: Value, name: str, call: Call) -> Value:
        if isinstance(owner, _Future):
            self.awaited(owner)
            return UNKNOWN
        if name == "compile" and (is_builder(owner.thing) or not isinstance(owner, Known)):
            return _Made(builder=owner.thing if isinstance(owner, Known) else None)
        if name.startswith("with_") and (isinstance(owner, _Made) or is_a(owner.thing, "Runnable")):
            return owner
        if name in _RUNNING and not (isinstance(owner, _Made) or is_a(owner.thing, "Runnable")):
            if not isinstance(method := scope.attribute(owner, name), Known):
                self._fails("call", really=True)
            return self._apply(method, call)
        if name in _RUNNING:
            with self._at(scope.branch(replace(self._choice, operand=str(id(owner))))):
                for _ in range(2 if name.endswith("batch") else 1):
                    self._apply(owner, Call(call.given[:1] or [UNKNOWN], call.place))
            return UNKNOWN
        if not isinstance(scope.attribute(owner, name), Known | Closure):
            if method_calls_out(name):
                self._fails("call")
            self._callbacks(call)
        return super()._method(scope, owner, name, call)

    def _apply(self, callee: Value, call: Call) -> Value:
        if isinstance(callee, _Made):
            return self._starts("subgraph", callee.builder)
        if isinstance(callee, _Task) and callee.func:
            return self._starts("task", callee)
        if isinstance(callee, _Task) or _is_langgraphs(callee.thing, "task"):
            return _made_task(callee, call)
        if not isinstance(callee, Known):
            return super()._apply(callee, call)
        thing = unwrapped(callee.thing)
        if thing is partial and call.given:
            return call.given[0]
        if is_a(thing, "_TaskFunction"):
            return self._starts("task", thing)
        if is_compiled(thing):
            return self._starts("subgraph", thing)
        if is_a(thing, "Runnable") and self._runs(thing):
            return UNKNOWN
        is_frameworks = inspect.isfunction(thing) and is_framework(thing)
        if is_frameworks and "CompiledStateGraph" in str(annotations_of(thing).get("return")):
            return _Made()
        if _is_langgraphs(thing, "interrupt"):
            self._note("interrupt")
        elif id(thing) in _TIME_LIMITS and not (call.given and call.given[-1].thing is None):
            self._note("time-limit")
        elif thing is asyncio.shield:
            self._note("shield")
        elif id(thing) in _INSPECTING and call.given:
            self.looked_up(call.given[0], None)
        elif parses(thing) and not all(it.is_scalar for it in call.given):
            self._fails("raise", json.JSONDecodeError)
        elif calls_out(thing):
            package = package_of(thing)
            self._client = package if package in _CLIENTS else self._client
            self._fails("requests" if package == "requests" else "call", thing)
        result = super()._apply(callee, call)
        if isinstance(result, Command) and isinstance(thing, type):
            if any(truth(it.value) for it in result.graph.alternatives()):
                self._note("parent")
        elif package_of(thing) in ("asyncio", "concurrent") and thing is not asyncio.to_thread:
            self._callbacks(call)
        return result

    def _runs(self, runnable: Any) -> bool:
        """False if it only wraps a function, which is then read like any other."""
        if is_a(runnable, "ToolNode"):
            self._runs_tools(runnable)
        elif is_a(runnable, "RunnableSequence", "RunnableParallel"):
            is_chain = is_a(runnable, "RunnableSequence")
            for step in runnable.steps if is_chain else runnable.steps__.values():
                self._apply(Known(step), Call([UNKNOWN]))
        elif is_a(runnable, "RunnableCallable", "RunnableLambda", "StructuredTool", "Tool"):
            return False
        elif is_a(runnable, "BaseTool"):
            own = next(it for it in type(runnable).__mro__ if {"_run", "_arun"} & vars(it).keys())
            self._apply(
                Known(partial(vars(own).get("_arun") or vars(own)["_run"], runnable)), Call([])
            )
        else:
            self._fails("call", really=True)
        return True

    def _runs_tools(self, node: Any) -> None:
        wrappers, catches_all = tool_node_settings(node)
        catching, choice = self._catching + (Exception,) * catches_all, unreadable()

        def apart(*claims: Claim) -> ActReader:
            """Each has its own package, and its own limit on how much is read."""
            path, active = self._path.union(claims), [*self._active]
            return replace(
                self, _path=path, _catching=catching, _active=active, _package=None, _spent=0
            )

        for wrapper in wrappers[:1]:  # The other is its async twin.
            apart().result(wrapper, [UNKNOWN, _NEXT_WRAPPER])
        for name, tool in node.tools_by_name.items():
            apart(replace(choice, test="==", operand=name)).result(tool, [])

    def _callbacks(self, call: Call) -> None:
        """A function that is handed to a pool or a loop is taken to be called."""
        for value in call.given if self._spawning or len(call.given) > 1 else ():
            if isinstance(value, Closure) or isinstance(value.thing, FunctionType | partial):
                self._apply(value, Call([UNKNOWN], call.place))

    def _checks_status(self, scope: Scope) -> None:
        held = scope.function.__globals__.values()
        imported = {it.__name__ for it in held if type(it) is ModuleType}.intersection(_CLIENTS)
        if self._client == "requests" or (not self._client and imported == {"requests"}):
            self._fails("requests-status")

    def _starts(self, kind: Kind, thing: Any) -> Value:
        note = self._note(kind, thing, catches(self._catching, kind, None))
        if kind == "task" or self._spawning:
            self._running |= {note}
        return _Future(note=note) if kind == "task" else UNKNOWN

    def _fails(self, kind: Kind, culprit: Any = None, really: bool = False) -> None:
        """An agent library's own checks do not count: they fail on a mistake, and at once."""
        if really or not self._in_framework:
            self._note(kind, None, catches(self._catching, kind, culprit))

    def _note(self, kind: Kind, thing: Any = None, caught: bool = False) -> Note:
        return self._add(Note(kind, thing, self._path, self._path, caught, self._running))

    def _add(self, note: Note) -> Note:
        """Of a row of like failures, one tells all."""
        like = (it for it in self.notes[-1:] if (it.kind, it.caught) == (note.kind, note.caught))
        is_told = note.kind in FAILURES and any(it.path <= note.path for it in like)
        if not is_told and sum(it.kind == note.kind for it in self.notes) < _MAX_NOTES:
            self.notes.append(note)
        return note


def _is_langgraphs(thing: Any, name: str) -> bool:
    return package_of(thing) == "langgraph" and thing.__name__ == name


def _made_task(decorator: Value, call: Call) -> _Task:
    policy = call.named.get("retry_policy")
    retry = policy.thing if isinstance(policy, Known) else getattr(decorator, "retry_policy", None)
    function = call.given[0] if call.given else None
    return _Task(
        func=function.thing if isinstance(function, Known) else function, retry_policy=retry
    )
