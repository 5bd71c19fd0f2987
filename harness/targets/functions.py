"""The functions that the harness hands to an engine as nodes, handlers and routers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..model import graph as g
from ..model.history import Role, Values
from .errors import view_of
from .frames import Frame, stagger_ms
from .policies import given, retry_policy, timeout_policy
from .results import laps_of, result_outcome, route_outcome
from .steps import CALLER, Interpreter, as_function
from .values import state_values


@dataclass(frozen=True, slots=True)
class Functions:
    """Makes the functions of one graph."""

    interpreter: Interpreter
    number: int
    """Which of the scenario's graphs it is. The root is 0."""
    all_sync: bool
    stagger: int
    _returned: dict[str, Frame] = field(default_factory=dict)
    """For each of the engine's task ids, the last invocation to return: its router comes next."""

    def node(self, node: g.Node) -> Callable[..., Any]:
        async def play(state: Any, runtime: Any) -> Any:
            seen = state_values(state)
            frame = self._frame("node", node.name, seen.get("sent"), node, runtime)
            try:
                result = await self._play(frame, node, seen)
            except self.interpreter.api.lib.ParentCommand:
                # The node's router runs after a subgraph's Command, too.
                self._returned[runtime.execution_info.task_id] = frame
                raise
            self._returned[runtime.execution_info.task_id] = frame
            return result

        function = _with_runtime(play, self.all_sync or node.sync)
        # A cache knows a node by its function, so nodes of two graphs must not share a name.
        function.__qualname__ = f"graph{self.number}.{node.name}"
        return function

    def policies(self, policies: g.Policies, node: str | None) -> Values:
        api, cache = self.interpreter.api, policies.cache
        return given(
            retry_policy=retry_policy(api, self.interpreter.recorder, policies.retry),
            timeout=timeout_policy(api, policies.timeout),
            error_handler=policies.handler and self.handler(policies.handler, node),
            cache_policy=cache and api.lib.CachePolicy(ttl=cache.ttl_s),
        )

    def entrypoint(self, node: g.Node) -> Callable[..., Any]:
        async def play(state: Any) -> Any:
            seen = state_values(state)
            frame = self._frame(
                "node", node.name, None, node, self.interpreter.api.lib.get_runtime()
            )
            update = await self._play(frame, node, seen)
            return {"log": [*seen["log"], *update["log"]]}

        run = as_function(play, self.all_sync)
        function = (lambda state: run(state)) if self.all_sync else run
        function.__name__ = node.name
        return function

    def handler(self, handler: g.Handler, node: str | None) -> Callable[..., Any]:
        """`node` is None for a default handler, which has only the engine's word for it."""

        async def play(state: Any, runtime: Any, error: Any = None) -> Any:
            seen = state_values(state)
            failed = node or str(getattr(error, "node", None))
            frame = self._frame("handler", failed, seen.get("sent"), handler, runtime)
            told = {"failed_node": error.node, "error": view_of(error.error)} if error else {}
            return await self._play(frame, handler, seen, default=node is None, **told)

        sync = self.all_sync or handler.sync
        if handler.ignores_error and node:
            return _with_runtime(play, sync)
        return _with_error(play, sync, self.interpreter.api.lib.NodeError)

    def router(self, router: g.Router, node: str) -> Callable[..., Any]:
        async def play(state: Any, runtime: Any) -> Any:
            seen = state_values(state)
            owner = None if node == g.START else self._returned[runtime.execution_info.task_id]
            frame = self._frame("router", node, owner.key if owner else None, router, runtime)
            laps = laps_of(seen, owner.label, except_for=owner.token) if owner else 0
            finish = partial(route_outcome, self.interpreter.api, frame, router.routes, laps)
            return await self.interpreter.run(frame, finish, seen=seen, owner=owner and owner.id)

        return _with_runtime(play, self.all_sync)

    def _frame(
        self, role: Role, node: str, key: str | None, script: g.Body | g.Router, runtime: Any
    ) -> Frame:
        recorder = self.interpreter.recorder
        recorder.stop_if_dead()
        caller = CALLER.get() if self.number else None
        label = (caller.labels[0] if caller else "") + (f"{node}:({key})" if key else node)
        return Frame(
            id=recorder.next_number(),
            role=role,
            label=label if role == "node" else f"{label}:{role}",
            node=node,
            scope=caller.scope if caller else recorder.thread,
            step=self.interpreter.api.lib.get_config()["metadata"]["langgraph_step"],
            steps=script.steps,
            sync=self.all_sync or (isinstance(script, g.Body) and script.sync),
            runtime=runtime,
            caller=caller,
            key=key,
            delay_ms=stagger_ms(self.stagger, label) if role == "node" else 0,
        )

    async def _play(self, frame: Frame, body: g.Body, seen: Values, **fields: Any) -> Any:
        finish = partial(result_outcome, self.interpreter.api, frame, body.result, seen)
        return await self.interpreter.run(frame, finish, body.linger_ms, seen=seen, **fields)


# Engines choose what to pass by reading a function's own signature, so each shape is spelled out.


def _with_runtime(play: Callable[..., Any], sync: bool) -> Callable[..., Any]:
    run = as_function(play, sync)

    def sync_body(state: Any, runtime: Any) -> Any:
        return run(state, runtime)

    async def body(state: Any, runtime: Any) -> Any:
        return await run(state, runtime)

    return sync_body if sync else body


def _with_error(play: Callable[..., Any], sync: bool, node_error: type) -> Callable[..., Any]:
    run = as_function(play, sync)

    def sync_handler(state: Any, error: Any, runtime: Any) -> Any:
        return run(state, runtime, error)

    async def handler(state: Any, error: Any, runtime: Any) -> Any:
        return await run(state, runtime, error)

    chosen: Callable[..., Any] = sync_handler if sync else handler
    chosen.__annotations__["error"] = node_error
    return chosen
