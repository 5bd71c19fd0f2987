"""Graphs with LangChain's tools and runnables, which only LangGraph runs."""

import operator
import warnings
from typing import Annotated, TypedDict

from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.channels import AnyValue, Topic
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, create_react_agent, tools_condition
from langgraph.types import Command
from lint_cases import case
from pydantic import BaseModel

QUESTION = [{"messages": [("user", "weather?")]}]


class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **settings):
        return self


def model():
    calls = [{"name": "weather", "args": {"city": city}, "id": city} for city in ("Oslo", "Lima")]
    return Model(messages=iter([AIMessage("", tool_calls=calls), AIMessage("mild")]))


@tool
def weather(city: str) -> str:
    """Look up the weather."""
    return f"mild in {city}"


def react(tools=(weather,)):
    llm = model()
    builder = StateGraph(MessagesState)
    builder.add_node("agent", lambda state: {"messages": [llm.invoke(state["messages"])]})
    builder.add_node("tools", ToolNode(tools))
    return builder.add_edge(START, "agent").add_edge("tools", "agent")


def prebuilt(tools=(weather,), **settings):
    with warnings.catch_warnings(action="ignore"):
        return create_react_agent(model(), tools, **settings)


@case(inputs=QUESTION, twice=True)
def a_react_loop():
    return react().add_conditional_edges("agent", tools_condition)


@case("endless-loop/agent", inputs=[])
def a_react_loop_with_a_plain_edge_to_its_tools():
    return react().add_edge("agent", "tools").add_edge("agent", END)


@case(inputs=QUESTION, twice=True)
def the_prebuilt_agent():
    return prebuilt()


@case(inputs=QUESTION, twice=True)
def the_prebuilt_agent_with_hooks():
    return prebuilt(pre_model_hook=lambda state: {}, post_model_hook=lambda state: {})


@case(inputs=[])
def the_prebuilt_agent_with_a_response_format():
    class Forecast(BaseModel):
        text: str

    return prebuilt(response_format=Forecast, version="v1")


@case(inputs=QUESTION, twice=True)
def prebuilt_agents_side_by_side():
    builder = StateGraph(MessagesState)
    for name in ("north", "south"):
        builder.add_node(name, prebuilt()).add_edge(START, name)
    return builder


@case("mixed-routing/tools", advice=["undeclared-destination/tools"], inputs=[])
def a_tool_that_routes_beside_the_edge_back():
    @tool
    def escalate(call_id: Annotated[str, InjectedToolCallId]):
        """Hand over to a person."""
        return Command(goto="human", update={"messages": [ToolMessage("ok", tool_call_id=call_id)]})

    builder = react([weather, escalate]).add_node("human", lambda state: {})
    return builder.add_conditional_edges("agent", tools_condition)


class Draft(TypedDict, total=False):
    text: str
    last: Annotated[str, AnyValue]
    seen: Annotated[list, Topic(str)]


def side_by_side(*nodes):
    builder = StateGraph(Draft)
    for number, node in enumerate(nodes):
        builder.add_node(f"n{number}", node).add_edge(START, f"n{number}")
    return builder


@case("concurrent-update/text")
def runnables_as_nodes():
    chain = RunnableLambda(str) | (lambda text: {"text": text})
    return side_by_side(chain, RunnableLambda(lambda state: {"text": "x"}).with_retry())


@case()
def channels_that_take_several_writes():
    return side_by_side(*[lambda state: {"last": "x", "seen": "y"}] * 2)


@case("concurrent-update/text")
def runnables_that_give_a_dict():
    return side_by_side(*[RunnableLambda(str) | {"text": RunnableLambda(str)}] * 2)


@case("unknown-destination/agent/tools", inputs=QUESTION)
def the_prebuilt_router_with_a_map_that_lacks_its_answer():
    return react().add_conditional_edges("agent", tools_condition, {"act": "tools", END: END})


@case(advice=["concurrent-update/city"], inputs=[])
def a_tool_that_writes_a_plain_key():
    class Trip(MessagesState):
        city: str

    @tool
    def remember(city: str, call_id: Annotated[str, InjectedToolCallId]):
        """Note the city."""
        return Command(update={"city": city, "messages": [ToolMessage("ok", tool_call_id=call_id)]})

    return StateGraph(Trip).add_node("tools", ToolNode([remember])).add_edge(START, "tools")


@case("echoed-update/agent/messages", inputs=[])
def the_prebuilt_agent_under_a_list_that_only_appends():
    class Chat(TypedDict):
        messages: Annotated[list, operator.add]

    return StateGraph(Chat).add_node("agent", prebuilt()).add_edge(START, "agent")


@case(inputs=QUESTION, twice=True)
def a_supervisor_whose_tools_hand_over():
    @tool
    def to_expert():
        """Hand over."""
        return Command(goto="expert", graph=Command.PARENT)

    builder = StateGraph(MessagesState).add_node("expert", prebuilt())
    builder.add_node("supervisor", prebuilt([weather, to_expert]), destinations=("expert", END))
    return builder.add_edge(START, "supervisor").add_edge("expert", "supervisor")
