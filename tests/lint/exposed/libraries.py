"""Agents that libraries build."""

import warnings

from langchain.agents import create_agent, middleware
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.tools import BaseTool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import create_react_agent
from langgraph.types import RetryPolicy, interrupt
from langgraph_supervisor import create_supervisor
from langgraph_swarm import create_handoff_tool, create_swarm
from lint_cases import meets
from shop_services import Crm, confirm


class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


model = Model(messages=iter(()))
crm = Crm()


@tool
def look_up(id: str) -> str:
    """Find a customer."""
    return crm.customer(id)["name"]


class Close(BaseTool):
    name: str = "close"
    description: str = "Close an account."

    def _run(self, id: str) -> str:
        return "closed" if confirm(id) and confirm("really?") else "kept"


def agent(*tools, hooks=(), **options):
    return create_agent(model, tools, middleware=hooks, **options)


def approval():
    return middleware.HumanInTheLoopMiddleware({"look_up": True})


@meets()
def a_plain_agent():
    return agent(look_up, checkpointer=InMemorySaver())


@meets()
def the_older_prebuilt_agent():
    with warnings.catch_warnings(action="ignore"):
        return create_react_agent(model, [look_up], checkpointer=InMemorySaver())


@meets()
def an_agent_with_approval_limits_and_retries():
    limit, retry = (
        middleware.ModelCallLimitMiddleware(run_limit=3),
        middleware.ToolRetryMiddleware(),
    )
    return agent(look_up, hooks=[approval(), limit, retry], checkpointer=InMemorySaver())


@meets(used_answer_answers_next="tools")
def a_tool_class_that_asks_twice():
    return agent(Close(), checkpointer=InMemorySaver())


@meets(used_answer_answers_next="tools")
def a_wrapper_that_asks_before_a_tool_that_asks():
    @middleware.wrap_tool_call
    def ask_first(request, handler):
        interrupt("call it?")
        return handler(request)

    @tool
    def ask(question: str) -> str:
        """Ask the user."""
        return interrupt(question)

    return agent(ask, hooks=[ask_first], checkpointer=InMemorySaver())


@meets(save_error_goes_unreported="tools", used_answer_answers_next="tools")
def a_subagent_with_approval_in_a_tool():
    clerk = agent(look_up, hooks=[approval()])

    @tool
    def delegate(request: str) -> str:
        """Ask the clerk."""
        return clerk.invoke({"messages": [request]})["messages"][-1].text

    return agent(delegate, checkpointer=InMemorySaver())


@meets(retry_loses_subgraph="research")
def an_agent_that_a_retried_node_makes():
    def research(state):
        return create_agent(model, []).with_config(recursion_limit=9).invoke(state)

    builder = StateGraph(MessagesState).add_node(research, retry_policy=RetryPolicy())
    return builder.add_edge(START, "research")


@meets(save_error_goes_unreported="supervisor")
def a_supervisor():
    with warnings.catch_warnings(action="ignore"):
        return create_supervisor([agent(look_up, name="clerk")], model=model)


@meets(save_error_goes_unreported="sales")
def a_swarm():
    sales = agent(create_handoff_tool(agent_name="clerk"), name="sales")
    return create_swarm([sales, agent(look_up, name="clerk")], default_active_agent="sales")
