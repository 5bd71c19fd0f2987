"""LangGraph for Python, through its public names."""

from importlib import metadata, util
from types import SimpleNamespace
from typing import Any

import langsmith
from langchain_core.callbacks import dispatch_custom_event
from langchain_core.messages import AIMessage, RemoveMessage, ToolMessage
from langgraph import errors, types
from langgraph.cache.memory import InMemoryCache
from langgraph.channels import UntrackedValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_config
from langgraph.func import entrypoint, task
from langgraph.graph import StateGraph, add_messages
from langgraph.prebuilt import ToolNode
from langgraph.runtime import RunControl, get_runtime

from .. import langgraph_hooks
from .api import EngineApi


def _sqlite_saver() -> Any:
    if util.find_spec("langgraph.checkpoint.sqlite") is None:
        return None
    from langgraph.checkpoint.sqlite import SqliteSaver

    return SqliteSaver


API = EngineApi(
    name="langgraph",
    version=metadata.version("langgraph"),
    lib=SimpleNamespace(
        CachePolicy=types.CachePolicy,
        Command=types.Command,
        GraphBubbleUp=errors.GraphBubbleUp,
        GraphDrained=errors.GraphDrained,
        GraphInterrupt=errors.GraphInterrupt,
        InMemoryCache=InMemoryCache,
        InMemorySaver=InMemorySaver,
        NodeError=errors.NodeError,
        ParentCommand=errors.ParentCommand,
        RemoveMessage=RemoveMessage,
        RetryPolicy=types.RetryPolicy,
        RunControl=RunControl,
        Send=types.Send,
        SqliteSaver=_sqlite_saver(),
        StateGraph=StateGraph,
        TimeoutPolicy=types.TimeoutPolicy,
        ToolNode=ToolNode,
        UntrackedValue=UntrackedValue,
        add_messages=add_messages,
        entrypoint=entrypoint,
        get_config=get_config,
        get_runtime=get_runtime,
        interrupt=types.interrupt,
        task=task,
    ),
    logger="langgraph",
    write_state=lambda runtime, update: langgraph_hooks.write_state(get_config(), update),
    report_event=lambda runtime, name: dispatch_custom_event(name, None),
    model_message=lambda calls: AIMessage("", tool_calls=calls, id="id-model"),
    tool_message=lambda content, call_id: ToolMessage(content, tool_call_id=call_id),
    can_silence_retries=False,
    # Thousands of made-up runs must not reach a user's tracing project.
    isolation=lambda: langsmith.tracing_context(enabled=False),
)
