"""Agents from libraries. In each, `pay` sends a stable key unless BUGGY is set."""

import os
import uuid
from dataclasses import dataclass
from typing import Literal

import httpx
from langchain import agents
from langchain.agents import middleware
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain.chat_models import init_chat_model
from langchain.tools import ToolRuntime, tool
from pydantic import BaseModel, Field

from stepstorm.fixtures.apps.history import MendHistory, mend_history

URL, BUGGY = os.environ["APP_URL"], bool(os.environ.get("BUGGY"))


def model():
    provider = os.environ["PROVIDER"]
    if provider == "anthropic":
        return init_chat_model("anthropic:claude-sonnet-4-5", base_url=URL)
    if provider == "gemini":
        return init_chat_model("google_genai:gemini-2.5-flash", base_url=URL)
    is_responses = provider == "responses"
    return init_chat_model("openai:gpt-4.1", base_url=f"{URL}/v1", use_responses_api=is_responses)


def create_agent(*args, middleware=(), **options):
    return agents.create_agent(*args, middleware=[*middleware, MendHistory()], **options)


@tool
def find_invoice(customer: str) -> str:
    """Find a customer's open invoice."""
    found = httpx.get(f"{URL}/invoices", params={"customer": customer}, timeout=10)
    return found.raise_for_status().text


@tool
def pay(invoice: str, cents: int) -> str:
    """Pay an invoice."""
    body = {"invoice": invoice, "cents": cents}
    headers = {} if BUGGY else {"Idempotency-Key": f"pay-{invoice}-{cents}"}
    httpx.post(f"{URL}/payments", json=body, headers=headers, timeout=10).raise_for_status()
    return f"Paid {invoice}."


@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


class Receipt(BaseModel):
    """What was done for the customer."""

    status: Literal["paid", "unpaid"]
    cents: int = Field(ge=0)
    remark: str | None = None


def tools():
    return create_agent(model(), [find_invoice, add, pay], system_prompt="You pay invoices.")


def output_by_tool():
    return create_agent(model(), [pay], response_format=ToolStrategy(Receipt))


def output_by_provider():
    return create_agent(model(), [pay], response_format=ProviderStrategy(Receipt))


def approval():
    review = middleware.HumanInTheLoopMiddleware({"pay": True})
    return create_agent(model(), [add, pay], middleware=[review])


def approval_per_call():
    review = middleware.HumanInTheLoopMiddleware({"pay": True}, interrupt_mode="per_call")
    return create_agent(model(), [pay], middleware=[review])


@dataclass
class Context:
    user: str = "ann"


def store():
    @tool
    def remember(fact: str, runtime: ToolRuntime[Context]) -> str:
        """Keep a fact about the customer."""
        key = str(uuid.uuid4()) if BUGGY else runtime.tool_call_id
        runtime.store.put(("facts", runtime.context.user), key, {"fact": fact})
        return "Kept."

    @tool
    def recall(runtime: ToolRuntime[Context]) -> list[str]:
        """List the facts about the customer."""
        return [it.value["fact"] for it in runtime.store.search(("facts", runtime.context.user))]

    return create_agent(model(), [recall, remember, pay], context_schema=Context)


def summarising():
    summary = middleware.SummarizationMiddleware(
        model(), trigger=("messages", 5), keep=("messages", 2)
    )
    return create_agent(model(), [add, pay], middleware=[summary])


def retrying():
    retries = [middleware.ModelRetryMiddleware(), middleware.ToolRetryMiddleware()]
    return create_agent(model(), [find_invoice, pay], middleware=retries)


def limited():
    limits = [
        middleware.ModelCallLimitMiddleware(run_limit=5),
        middleware.ToolCallLimitMiddleware(tool_name="pay", run_limit=1),
    ]
    return create_agent(model(), [add, pay], middleware=limits)


def react():
    from langgraph.prebuilt import create_react_agent

    return create_react_agent(
        model(), [add, pay], prompt="Pay.", response_format=Receipt, pre_model_hook=mend_history
    )


def swarm():
    from langgraph_swarm import create_handoff_tool, create_swarm

    to_desk, to_billing = (create_handoff_tool(agent_name=name) for name in ("desk", "billing"))
    desk = create_agent(model(), [add, to_billing], name="desk", system_prompt="You greet.")
    billing = create_agent(model(), [pay, to_desk], name="billing", system_prompt="You pay.")
    return create_swarm([desk, billing], default_active_agent="desk").compile()


def supervisor():
    from langgraph_supervisor import create_supervisor

    counter = create_agent(model(), [add], name="counter", system_prompt="You add.")
    billing = create_agent(model(), [pay], name="billing", system_prompt="You pay.")
    return create_supervisor(
        [counter, billing], model=model(), prompt="Delegate.", pre_model_hook=mend_history
    ).compile()


def agent_as_tool():
    billing = create_agent(model(), [pay], name="billing", system_prompt="You pay.")

    @tool
    def ask_billing(request: str) -> str:
        """Hand a request to the billing agent."""
        return billing.invoke({"messages": [("user", request)]})["messages"][-1].text

    return create_agent(model(), [ask_billing])


def deep():
    from deepagents import create_deep_agent

    billing = {"name": "billing", "description": "Pays.", "system_prompt": "Pay.", "tools": [pay]}
    return create_deep_agent(model(), [add], subagents=[billing], interrupt_on={"pay": True})
