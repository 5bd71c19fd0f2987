"""The reference engine: a durable graph runtime under LangGraph's Python names."""

from .builder import StateGraph
from .cache import CachePolicy, InMemoryCache
from .commands import Command, Interrupt, Send
from .compiled import CompiledGraph
from .constants import END, START
from .errors import (
    CheckpointFormatError,
    EmptyInputError,
    GraphBubbleUp,
    GraphDrained,
    GraphInterrupt,
    GraphRecursionError,
    InvalidUpdateError,
    NodeCancelledError,
    NodeError,
    NodeTimeoutError,
    ParentCommand,
    ThreadBusyError,
    UnsavableValueError,
)
from .functional import entrypoint, task
from .messages import (
    REMOVE_ALL_MESSAGES,
    AIMessage,
    HumanMessage,
    MessagesState,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
    add_messages,
)
from .retry import RetryPolicy, default_retry_on
from .runtime import ExecutionInfo, Runtime, get_config, get_runtime, get_stream_writer, interrupt
from .schema import UntrackedValue
from .session import RunControl
from .snapshots import StateSnapshot
from .storage.classes import Unloaded
from .storage.exceptions import UnloadedError
from .storage.savers import InMemorySaver, MemorySaver
from .storage.sqlite import AsyncSqliteSaver, SqliteSaver
from .timeouts import TimeoutPolicy
from .tools import InjectedState, InjectedToolCallId, ToolNode, ToolRuntime, tools_condition

__all__ = [
    "END",
    "REMOVE_ALL_MESSAGES",
    "START",
    "AIMessage",
    "AsyncSqliteSaver",
    "CachePolicy",
    "CheckpointFormatError",
    "Command",
    "CompiledGraph",
    "EmptyInputError",
    "ExecutionInfo",
    "GraphBubbleUp",
    "GraphDrained",
    "GraphInterrupt",
    "GraphRecursionError",
    "HumanMessage",
    "InMemoryCache",
    "InMemorySaver",
    "InjectedState",
    "InjectedToolCallId",
    "Interrupt",
    "InvalidUpdateError",
    "MemorySaver",
    "MessagesState",
    "NodeCancelledError",
    "NodeError",
    "NodeTimeoutError",
    "ParentCommand",
    "RemoveMessage",
    "RetryPolicy",
    "RunControl",
    "Runtime",
    "Send",
    "SqliteSaver",
    "StateGraph",
    "StateSnapshot",
    "SystemMessage",
    "ThreadBusyError",
    "TimeoutPolicy",
    "ToolMessage",
    "ToolNode",
    "ToolRuntime",
    "Unloaded",
    "UnloadedError",
    "UnsavableValueError",
    "UntrackedValue",
    "add_messages",
    "default_retry_on",
    "entrypoint",
    "get_config",
    "get_runtime",
    "get_stream_writer",
    "interrupt",
    "task",
    "tools_condition",
]
