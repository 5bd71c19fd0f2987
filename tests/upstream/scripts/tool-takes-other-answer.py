"""Of two parallel tools, the one that is quicker on the resume takes the other's answer.

Expected: the refund gets "yes to refund".
Observed: the deletion gets it, although the answer was sent by interrupt id.
--workaround: each tool call is sent to the ToolNode by itself.
"""

import asyncio
import os
import sys

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, Send, interrupt

os.environ["LANGSMITH_TRACING"] = os.environ["LANGSMITH_TRACING_V2"] = "false"
THREAD = {"configurable": {"thread_id": "1"}}
CALLS = [{"name": "approve", "args": {"what": it}, "id": it} for it in ("refund", "delete")]


@tool
async def approve(what: str) -> str:
    """Ask for approval."""
    await asyncio.sleep(0.1 if what == slow else 0)
    answers[what] = interrupt(what)
    return answers[what]


def each_call(state):
    return [Send("tools", [call]) for call in state["messages"][-1].tool_calls]


slow, answers = "delete", {}
builder = StateGraph(MessagesState).add_node("tools", ToolNode([approve]))
if "--workaround" in sys.argv:
    builder.add_conditional_edges(START, each_call, ["tools"])
else:
    builder.add_edge(START, "tools")
graph = builder.compile(InMemorySaver())
paused = asyncio.run(graph.ainvoke({"messages": [AIMessage("", tool_calls=CALLS)]}, THREAD))
slow = "refund"
resume = {it.id: f"yes to {it.value}" for it in paused["__interrupt__"]}
asyncio.run(graph.ainvoke(Command(resume=resume), THREAD))
print(answers)
sys.exit(0 if answers.get("refund") == "yes to refund" else 1)
