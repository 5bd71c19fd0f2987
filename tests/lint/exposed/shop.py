"""Graphs in several styles, with and without each set of ingredients."""

import asyncio
import functools
import json
import logging
import operator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Literal, TypedDict

import httpx
import requests
import shop_services as services
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from langgraph.channels import UntrackedValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import NodeError
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, RetryPolicy, Send, interrupt
from lint_cases import meets
from shop_services import Crm, confirm

log = logging.getLogger(__name__)
model = GenericFakeChatModel(messages=iter(()))
crm = Crm()
RETRY = RetryPolicy(max_attempts=3)


class Order(TypedDict, total=False):
    id: str
    total: float
    status: str
    notes: Annotated[list, operator.add]


def note(state):
    return {"notes": ["noted"]}


async def charge(state):
    return {"status": (await services.post("/charge", {"id": state["id"]}))["status"]}


def line(*nodes, **options):
    """The first node takes the options."""
    builder = StateGraph(Order).add_node(nodes[0], **options).add_edge(START, nodes[0].__name__)
    for before, node in pairwise(nodes):
        builder.add_node(node).add_edge(before.__name__, node.__name__)
    return builder


def routed(router):
    return line(note).add_node(charge).add_conditional_edges("note", router, ["charge", END])


def between_questions(step):
    """It meets one bug more if the step can fail."""

    def ask(state):
        return {"notes": [interrupt("before?"), step(state), interrupt("after?")]}

    return line(ask)


cannot_fail = meets(used_answer_answers_next="ask")
can_fail = meets(used_answer_answers_next="ask", stopped_node_loses_answers="ask")


@meets(router_error_skips_rest="note")
def a_router_that_only_compares():
    return routed(lambda state: "charge" if state["total"] else END).compile(InMemorySaver())


@cannot_fail
def a_step_that_only_reads_the_state():
    def step(state) -> Literal["charge", "__end__"]:
        log.info("routing %s", state["id"])
        if state.get("status", "").lower().startswith("new") and len(state["notes"]) < 3:
            return "charge"
        return END

    return between_questions(step).compile(InMemorySaver())


def classify(state):
    chain = ChatPromptTemplate([("user", "{id}")]) | model | StrOutputParser()
    return "charge" if "yes" in chain.invoke(state) else END


@meets(router_error_skips_rest="note")
def a_router_that_asks_a_model():
    return routed(classify).compile(InMemorySaver())


@meets()
def the_same_without_a_checkpointer():
    return routed(classify).compile()


@meets(router_error_skips_rest="note")
def a_builder_whose_router_calls_a_client_class():
    return routed(lambda state: "charge" if crm.customer(state["id"])["active"] else END)


@cannot_fail
def a_step_that_catches_everything():
    def step(state):
        try:
            return "charge" if crm.customer(state["id"])["active"] else END
        except Exception:
            log.exception("no answer")
            return END

    return between_questions(step)


@can_fail
def a_step_that_parses_and_catches_something_else():
    def step(state):
        try:
            return json.loads(state["notes"][-1])["next"]
        except KeyError:
            return END

    return between_questions(step)


@meets()
def routing_in_the_node():
    def decide(state) -> Command[Literal["charge", "__end__"]]:
        return Command(goto=classify(state))

    return line(decide).add_node(charge)


def load(state):
    return {"status": crm.customer(state["id"])["status"]}


@meets(requests_4xx_retried="load")
def requests_under_a_default_policy():
    return line(load, note).set_node_defaults(retry_policy=RETRY).compile()


@meets()
def requests_under_a_rule_of_its_own():
    policy = RetryPolicy(retry_on=lambda error: error.response.status_code >= 500)
    return line(load, retry_policy=policy)


@meets()
def httpx_under_the_default_rule():
    return line(charge, note, retry_policy=RETRY)


@meets()
def requests_whose_status_is_handled():
    def fetch(state):
        try:
            return load(state)
        except requests.HTTPError as error:
            return {"status": str(error.response.status_code)}

    return line(fetch, retry_policy=RETRY)


@tool
def look_up(id: str) -> str:
    """Find a customer."""
    return crm.customer(id)["name"]


def react(*tools, **options):
    builder = StateGraph(MessagesState).add_node("tools", ToolNode(tools), **options)
    builder.add_node("agent", lambda state: {"messages": [model.invoke(state["messages"])]})
    builder.add_edge(START, "agent").add_conditional_edges("agent", tools_condition)
    return builder.add_edge("tools", "agent")


@meets(router_error_skips_rest="agent")
def a_plain_react_loop():
    return react(look_up).compile(InMemorySaver())


@meets(requests_4xx_retried="tools", router_error_skips_rest="agent")
def a_react_loop_that_retries_its_tools():
    return react(look_up, retry_policy=RETRY).compile(InMemorySaver())


payment = line(charge).compile()


@meets(retry_loses_subgraph="pay")
def a_retried_subgraph():
    builder = StateGraph(Order).add_node("pay", payment, retry_policy=RETRY)
    return builder.add_edge(START, "pay").compile(InMemorySaver())


@meets(retry_loses_subgraph="pay")
def a_subgraph_that_a_callable_object_streams():
    @dataclass
    class Pay:
        graph: object

        async def __call__(self, state):
            async for chunk in self.graph.astream(state, stream_mode="values"):
                last = chunk
            return {"status": last["status"]}

    builder = StateGraph(Order).add_node("pay", Pay(payment), retry_policy=RETRY)
    return builder.add_edge(START, "pay")


@meets()
def retries_inside_the_subgraph():
    inner = line(charge, retry_policy=RETRY).compile()
    return StateGraph(Order).add_node("pay", inner).add_edge(START, "pay")


@meets(
    retry_loses_subgraph="outer/middle/research",
    requests_4xx_retried="outer/middle/research",
    router_error_skips_rest="outer/middle/research/agent",
)
def a_deep_node_that_runs_agents_in_a_pool():
    agent = react(look_up).compile()

    def research(state):
        with ThreadPoolExecutor() as pool:
            found = pool.map(lambda it: agent.invoke({"messages": [it]}), state["notes"])
        return {"status": str(list(found))}

    graph = line(research, retry_policy=RETRY).compile()
    for name in ("middle", "outer"):
        builder = StateGraph(Order).add_node(name, graph).add_edge(START, name)
        graph = builder.compile()
    return builder


@meets(retry_loses_tasks="checkout")
def a_retried_entrypoint():
    @entrypoint(checkpointer=InMemorySaver(), retry_policy=RETRY)
    def checkout(order):
        return services.reserve(order).result()

    return checkout


@meets()
def an_entrypoint_whose_tasks_retry():
    @task(retry_policy=RETRY)
    def pay(order):
        return httpx.post(services.URL, json=order).json()

    @entrypoint(checkpointer=InMemorySaver())
    def checkout(order):
        held = services.reserve(order).result()
        return pay(held).result() if confirm("pay?") else None

    return checkout


@meets(unseen_interrupt_blocks_resume="approvals", used_answer_answers_next="approvals")
def tasks_that_ask_at_once():
    @task
    async def approve(item):
        return confirm(item)

    @entrypoint(checkpointer=InMemorySaver())
    async def approvals(items):
        return await asyncio.gather(*(approve(item) for item in items))

    return approvals


@meets()
def one_question_on_each_branch():
    def review(state):
        if state["total"] > 1000:
            return {"status": interrupt("ask a manager")}
        match interrupt("ask a clerk"):
            case "yes":
                return {"status": "approved"}
            case "no":
                return {"status": "refused"}

    return line(review, charge).compile(InMemorySaver())


@meets(used_answer_answers_next="ask_age")
def a_validation_loop():
    def ask_age(state):
        while not (answer := interrupt("age?")).isdigit():
            log.warning("not a number")
        return {"status": answer}

    return line(ask_age).compile(InMemorySaver())


def traced(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        log.debug(function.__name__)
        return function(*args, **kwargs)

    return wrapper


@meets(used_answer_answers_next="close", stopped_node_loses_answers="close")
def a_call_between_two_questions():
    @traced
    def close(state):
        if confirm("look the customer up?"):
            customer = crm.customer(state["id"])
            return {"status": str(confirm(f"close {customer}?"))}
        return {}

    return line(close).compile()


async def refund(state, error: NodeError):
    if isinstance(error.error, httpx.HTTPStatusError):
        await services.post("/refund", {"id": state["id"]})
    return {"status": "refunded"}


@meets(handler_reruns_on_resume="charge", handler_error_changes_on_resume="charge")
def a_handler_that_compensates():
    return line(charge, error_handler=refund).compile(InMemorySaver())


@meets(handler_reruns_on_resume="charge")
def a_lone_handler_that_only_updates():
    return line(charge, error_handler=note)


@meets(handler_reruns_on_resume="charge")
def a_handler_that_keeps_a_list_and_routes():
    refunds = []

    def divert(state):
        refunds.append(state["id"])
        return Command(goto=END)

    return line(charge, error_handler=divert)


@meets(handler_reruns_on_resume="charge")
def a_handler_that_counts_and_routes():
    counts = {"refunds": 0}

    def divert(state):
        counts["refunds"] += 1
        return Command(goto=END)

    return line(charge, error_handler=divert)


@meets()
def a_handler_that_only_routes():
    def divert(state, error: NodeError):
        log.error("%s failed: %s", error.node, error.error)
        return Command(goto="note" if "declined" in str(error.error) else END)

    def review(state):
        return {"notes": [interrupt("ship?")]}

    builder = line(charge, error_handler=divert).add_node(note)
    return builder.add_node(review).add_edge(START, "review")


@meets(handler_ignores_default_timeout="charge")
def a_handler_under_a_default_timeout():
    return line(charge, error_handler=refund).set_node_defaults(timeout=30).compile()


@meets()
def a_handler_with_a_limit_of_its_own():
    async def limited(state, error: NodeError):
        async with asyncio.timeout(10):
            return await refund(state, error)

    return line(charge, error_handler=limited).set_node_defaults(timeout=30).compile()


@meets(handler_command_misses_parent="pay/charge")
def a_handler_that_escalates():
    inner = line(charge, error_handler=lambda state: Command(graph=Command.PARENT, goto="note"))
    builder = StateGraph(Order).add_node("pay", inner.compile()).add_node(note)
    return builder.add_edge(START, "pay").compile()


@meets(parent_command_breaks_async_router="agent")
def a_handoff_under_an_async_router():
    @tool
    def hand_over() -> Command:
        """To a person."""
        return Command(graph=Command.PARENT, goto="person")

    async def done(state):
        return END

    builder = StateGraph(MessagesState).add_node("agent", react(hand_over).compile())
    builder.add_node("person", lambda state: {}).add_edge(START, "agent")
    return builder.add_conditional_edges("agent", done).compile()


@meets(entry_router_interrupt_hidden="__start__", router_error_skips_rest="__start__")
def an_entry_router_that_asks():
    builder = StateGraph(Order).add_node(note).add_node(charge)
    return builder.set_conditional_entry_point(lambda state: "charge" if confirm("?") else "note")


@meets(task_saved_after_call_ends="compare", router_error_skips_rest="__start__")
def tasks_in_a_fan_out():
    async def compare(state):
        return {"notes": [await services.quote(state["id"])]}

    builder = StateGraph(Order).add_node(compare)
    return builder.add_conditional_edges(
        START, lambda state: [Send("compare", {"id": it}) for it in state["notes"]]
    )


class Session(TypedDict, total=False):
    token: Annotated[str, UntrackedValue(str)]
    client: Annotated[object, UntrackedValue(object)]


@meets(untracked_input_is_saved="__start__")
def a_secret_in_the_input():
    builder = StateGraph(Session).add_node("connect", lambda state: {"client": state["token"]})
    return builder.add_edge(START, "connect")


@meets(breakpoint_loses_answer="order", save_error_goes_unreported="order")
def a_question_before_a_subgraph_with_a_breakpoint():
    guarded = line(note).compile(interrupt_before=["note"])

    def order(state):
        return {"status": guarded.invoke(state)["status"]} if confirm("order?") else {}

    return line(order).compile(InMemorySaver())
