"""Less usual ways to spell the ingredients, and near misses."""

import asyncio
import contextlib
import os
import sqlite3
from functools import partial
from urllib.parse import urlparse

import requests
import shop_services as services
from langchain_core.runnables import RunnableLambda, RunnableParallel
from langchain_core.tools import BaseTool, tool
from langgraph.errors import NodeError
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, RetryPolicy, Send, interrupt
from lint_cases import meets
from shop import (
    RETRY,
    Order,
    between_questions,
    can_fail,
    cannot_fail,
    charge,
    line,
    load,
    look_up,
    model,
    note,
    payment,
)

STRICT = os.environ.get("SHOP_STRICT") == "1"
NEXT = {"new": "charge", "paid": END}
store, database = InMemoryStore(), sqlite3.connect(":memory:")


@can_fail
def a_step_that_raises_behind_a_switch():
    def step(state):
        if STRICT and not state["id"]:
            raise ValueError("no id")
        return "charge"

    return between_questions(step)


@can_fail
def a_step_with_a_table():
    return between_questions(lambda state: NEXT[state["status"]])


@cannot_fail
def a_step_with_a_table_and_a_default():
    return between_questions(lambda state: NEXT.get(urlparse(state["status"]).path, END))


@can_fail
def a_step_that_asserts():
    def step(state):
        assert state["total"] > 0
        return "charge"

    return between_questions(step)


@can_fail
def a_step_that_queries_a_database():
    return between_questions(lambda state: "charge" if database.execute("select 1") else END)


@can_fail
def a_step_that_reads_the_store():
    return between_questions(lambda state: "charge" if store.get(("orders",), state["id"]) else END)


@can_fail
def a_step_that_reads_the_store_of_its_runtime():
    def ask(state, runtime):
        return {
            "notes": [interrupt("before?"), runtime.store.get(("a",), "b"), interrupt("after?")]
        }

    return line(ask)


@can_fail
def a_step_that_logs_and_raises_again():
    def step(state):
        try:
            return model.with_structured_output(Order).invoke(state["id"])["status"]
        except Exception as error:
            print(error)
            raise

    return between_questions(step)


@cannot_fail
def a_step_that_suppresses_its_errors():
    def step(state):
        with contextlib.suppress(ValueError, KeyError):
            return NEXT[state["status"]] if float(state["id"]) else END
        return END

    return between_questions(step)


@meets(requests_4xx_retried="fetch")
def requests_imported_in_the_node_and_run_in_a_thread():
    def get(path):
        import requests as http

        with http.Session() as session:
            session.get(path).raise_for_status()

    async def fetch(state):
        await asyncio.get_running_loop().run_in_executor(None, partial(get, state["id"]))

    return line(fetch, retry_policy=[RetryPolicy(retry_on=KeyError), RETRY])


@meets(requests_4xx_retried="fetch")
def an_http_error_raised_by_hand():
    def fetch(state):
        if not (response := state["session"].get("/")).ok:
            raise requests.HTTPError(response=response)

    return line(fetch, retry_policy=RETRY)


@meets()
def requests_that_never_checks_the_status():
    def fetch(state):
        return {"status": requests.get(services.URL).text}

    return line(fetch, retry_policy=RETRY)


@meets()
def a_policy_of_one_attempt():
    return line(load, retry_policy=RetryPolicy(max_attempts=1))


@meets()
def tools_whose_errors_become_messages():
    tools = ToolNode([look_up], handle_tool_errors=True)
    builder = StateGraph(MessagesState).add_node("tools", tools, retry_policy=RETRY)
    return builder.add_edge(START, "tools")


@meets(used_answer_answers_next="tools", tool_takes_other_answer="tools")
def a_tool_class_behind_a_wrapper_that_asks():
    class Close(BaseTool):
        name: str = "close"
        description: str = "Close an account."

        def _run(self, id: str) -> str:
            return interrupt(id)

    tools = ToolNode([Close()], wrap_tool_call=lambda call, run: interrupt("?") and run(call))
    return StateGraph(MessagesState).add_node("tools", tools).add_edge(START, "tools")


@meets(router_error_skips_rest="__start__")
def one_tool_that_raises_and_another_that_asks():
    @tool
    def divide(by: int) -> float:
        """Divide."""
        if not by:
            raise ValueError("by zero")
        return 1 / by

    @tool
    def ask(question: str) -> str:
        """Ask the user."""
        return interrupt(question)

    builder = StateGraph(MessagesState).add_node("tools", ToolNode([divide, ask]))
    return builder.add_conditional_edges(
        START, lambda state: [Send("tools", [it]) for it in state["messages"][-1].tool_calls]
    )


@can_fail
def a_step_that_invokes_a_class_of_the_users():
    class Judge:
        def invoke(self, id):
            return requests.get(f"{services.URL}/{id}").text

    judge = Judge()
    return between_questions(lambda state: judge.invoke(state["id"]))


@meets(retry_loses_subgraph="pay")
def a_subgraph_in_the_middle_of_a_chain():
    chain = RunnableLambda(note) | RunnableParallel(paid=payment) | RunnableLambda(note)
    return StateGraph(Order).add_node("pay", chain, retry_policy=RETRY).add_edge(START, "pay")


@meets(retry_loses_subgraph="pay", requests_4xx_retried="pay")
def a_subgraph_that_the_node_compiles():
    inner = line(load)

    def pay(state):
        return {"notes": inner.compile().batch([state, state])}

    return line(pay, retry_policy=RETRY)


@meets()
def a_retried_subgraph_that_saves_nothing():
    inner = line(charge).compile(checkpointer=False)
    return StateGraph(Order).add_node("pay", inner, retry_policy=RETRY).add_edge(START, "pay")


@meets(save_error_goes_unreported="pick")
def one_of_two_subgraphs_that_each_ask_once():
    def ask(state):
        return {"status": interrupt("?")}

    desks = {"sales": line(ask).compile(), "support": line(ask, note).compile()}

    def pick(state):
        return {"status": desks.get(state["id"], desks["sales"]).invoke(state)["status"]}

    return line(pick)


@meets(retry_loses_tasks="crawl")
def a_task_of_its_own_that_calls_itself():
    def crawl(state):
        @task(retry_policy=RETRY)
        def visit(page):
            return [visit(link).result() for link in page.links]

        return {"notes": visit(state["id"]).result()}

    return line(crawl)


@meets(used_answer_answers_next="approvals")
def tasks_that_ask_one_after_the_other():
    @task
    async def approve(item):
        return interrupt(item)

    @entrypoint()
    async def approvals(order):
        first = approve("pay")
        return await first, await approve("ship")

    return approvals


@meets(handler_error_changes_on_resume="charge")
def a_handler_that_matches_the_error_in_a_helper():
    def is_passing(cause):
        match cause:
            case TimeoutError() as late:
                return bool(late)
        return False

    def divert(state, error: NodeError):
        return Command(goto="charge" if is_passing(error.error) else END)

    return line(charge, error_handler=divert)


@meets(handler_error_changes_on_resume="charge", handler_reruns_on_resume="charge")
def a_handler_that_reads_a_field_of_the_error():
    def record(state, error: NodeError):
        return {"status": f"failed with {error.error.response.status_code}"}

    return line(charge, error_handler=record)


@meets()
def a_default_handler_on_a_builder_that_nothing_keeps():
    return line(charge).set_node_defaults(error_handler=note).compile()


@meets(subgraph_outlives_failed_run="fulfil")
def a_parallel_subgraph_beside_a_node_that_can_fail():
    inner = line(charge).add_node(note).add_edge(START, "note").compile()

    async def fulfil(state):
        return {"notes": [await inner.ainvoke(state)]}

    return line(load).add_node(fulfil).add_edge(START, "fulfil")
