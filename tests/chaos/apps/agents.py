"""Applications that call a model through the openai SDK."""

import uuid
from typing import TypedDict

import openai
from kit import BUGGY, RETRY, URL, VARIANT, chain, get, post
from langchain_core.messages import AIMessage, ToolMessage, convert_to_openai_messages
from langgraph.errors import NodeError
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.runtime import Runtime
from langgraph.types import Command, TimeoutPolicy

from stepstorm.fixtures.apps.history import mended

KEY = "sk-test-5ecret5ecret"


def get_order(order: str) -> dict:
    """Look an order up."""
    return get(f"/orders/{order}")


def refund(order: str) -> dict:
    """Refund an order."""
    return post("/refunds", {"order": order}, str(uuid.uuid4()) if BUGGY else f"refund-{order}")


def agent(tools, sent=mended, **options):
    client = openai.AsyncOpenAI(base_url=f"{URL}/v1", api_key=KEY, max_retries=0, timeout=30)
    offered = [{"type": "function", "function": {"name": name}} for name in tools.tools_by_name]

    async def model(state):
        messages = convert_to_openai_messages(sent(state["messages"]))
        reply = await client.chat.completions.create(model="m", messages=messages, tools=offered)
        return {
            "messages": [
                reply.choices[0].message.model_dump(exclude_none=True)
                | {"content": reply.choices[0].message.content or ""}
            ]
        }

    builder = StateGraph(MessagesState).add_node(model, retry_policy=RETRY)
    builder.add_node("tools", tools, retry_policy=RETRY, **options)
    builder.add_edge(START, "model").add_edge("tools", "model")
    return builder.add_conditional_edges("model", tools_condition)


def support():
    def apologise(state: MessagesState, error: NodeError):
        calls = [] if BUGGY else state["messages"][-1].tool_calls
        answers = [ToolMessage("unavailable", tool_call_id=call["id"]) for call in calls]
        goto = "model" if VARIANT == "asks-again" else END
        return Command(update={"messages": [*answers, AIMessage("Try later.")]}, goto=goto)

    return agent(ToolNode([get_order]), list if BUGGY else mended, error_handler=apologise)


def refunding():
    return agent(ToolNode([get_order, refund]))


def forgiving():
    """Its tools' errors go to the model."""
    return agent(ToolNode([refund], handle_tool_errors=True))


class Draft(TypedDict, total=False):
    text: str


def streaming():
    client = openai.AsyncOpenAI(base_url=f"{URL}/v1", api_key=KEY)

    async def write(state: Draft, runtime: Runtime):
        text, prompt = "", [{"role": "user", "content": "Write."}]
        stream = await client.chat.completions.create(model="m", messages=prompt, stream=True)
        async for chunk in stream:
            text += chunk.choices[0].delta.content
            if not BUGGY:
                runtime.heartbeat()
        return {"text": text}

    return chain(Draft, write, timeout=TimeoutPolicy(idle_timeout=10))
