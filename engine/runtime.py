"""What a running body can ask of the engine."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from .callbacks import progress_callbacks
from .scope import Scope, current_scope
from .session import RunControl

ContextT = TypeVar("ContextT")

PREVIOUS = "__previous__"


@dataclass(frozen=True, slots=True)
class ExecutionInfo:
    """Which task and which attempt this is. Only `node_attempt` changes on a retry."""

    checkpoint_id: str
    checkpoint_ns: str
    task_id: str
    thread_id: str | None = None
    run_id: str | None = None
    node_attempt: int = 1
    node_first_attempt_time: float | None = None


def _ignore(*_: Any) -> None:
    """Stands in for the engine in a `Runtime` that a unit test makes by hand."""


@dataclass(frozen=True, kw_only=True)
class Runtime(Generic[ContextT]):
    """The `runtime` argument. Its four functions do nothing once the attempt is over."""

    context: ContextT = None  # type: ignore[assignment]
    store: Any = None
    previous: Any = None
    execution_info: ExecutionInfo | None = None
    control: RunControl | None = None
    stream_writer: Callable[[Any], None] = _ignore
    heartbeat: Callable[[], None] = _ignore
    write: Callable[[Any], None] = _ignore
    report_event: Callable[[str], None] = _ignore

    @property
    def drain_requested(self) -> bool:
        return self.control is not None and self.control.drain_requested

    @property
    def drain_reason(self) -> str | None:
        return None if self.control is None else self.control.drain_reason


def execution_info(scope: Scope) -> ExecutionInfo:
    run_id = scope.run.options.config.get("run_id")
    return ExecutionInfo(
        checkpoint_id=scope.position.id,
        checkpoint_ns=scope.namespace(),
        task_id=scope.job.id,
        thread_id=scope.run.session.thread_id,
        run_id=None if run_id is None else str(run_id),
        node_attempt=scope.number,
        node_first_attempt_time=scope.first_time,
    )


def runtime_of(scope: Scope) -> Runtime[Any]:
    if scope.runtime is None:
        options = scope.run.options
        scope.runtime = Runtime(
            context=options.context,
            store=options.store,
            previous=scope.position.values.get(PREVIOUS),
            execution_info=execution_info(scope),
            control=options.control,
            stream_writer=scope.stream_writer,
            heartbeat=scope.heartbeat,
            write=scope.write,
            report_event=scope.report_event,
        )
    return scope.runtime


def config_of(scope: Scope) -> dict[str, Any]:
    if scope.config is None:
        given, namespace = scope.run.options.config, scope.namespace()
        node = scope.run.plan.nodes.get(scope.job.name)
        metadata = {
            **(given.get("metadata") or {}),
            **((node and node.metadata) or {}),
            "langgraph_step": scope.position.step + 1,
            "langgraph_node": scope.job.name,
            "langgraph_checkpoint_ns": namespace,
        }
        configurable = {**(given.get("configurable") or {}), "checkpoint_ns": namespace}
        configurable.pop("checkpoint_id", None)
        if "thread_id" in configurable:
            metadata["thread_id"] = configurable["thread_id"]
        scope.config = {**given, "metadata": metadata, "configurable": configurable}
        # LangChain would give this id to every runnable that the config is passed on to.
        scope.config.pop("run_id", None)
        if (callbacks := progress_callbacks(scope, given.get("callbacks"))) is not None:
            scope.config["callbacks"] = callbacks
    return scope.config


def get_runtime(context_schema: type[ContextT] | None = None) -> Runtime[ContextT]:
    """The runtime of the node, task, tool or entrypoint that is running."""
    return runtime_of(current_scope("get_runtime()"))


def get_config() -> dict[str, Any]:
    """The config of the node, task, tool or entrypoint that is running."""
    return config_of(current_scope("get_config()"))


def get_stream_writer() -> Callable[[Any], None]:
    """A function that sends a chunk to the custom stream."""
    return current_scope("get_stream_writer()").stream_writer


def interrupt(value: Any) -> Any:
    """Pause with a question. On resume the body starts again, and this call returns the answer."""
    return current_scope("interrupt()").ask(value)
