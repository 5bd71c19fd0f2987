"""Graphs with subgraphs, and with more than one schema."""

import operator
from typing import Annotated, TypedDict

from langgraph.cache.memory import InMemoryCache
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.types import CachePolicy, Command, Send
from lint_cases import case
from pydantic import SecretStr


class Trail(TypedDict, total=False):
    query: str
    result: str
    other: str
    trail: Annotated[list[str], operator.add]


class Query(TypedDict):
    query: str


class Result(TypedDict):
    result: str


def step(name):
    return lambda state: {"trail": [name]}


def single(node, state=Trail, **schemas):
    return StateGraph(state, **schemas).add_node("only", node).add_edge(START, "only").compile()


def after_a_step(inner, state=Trail):
    builder = StateGraph(state).add_node("a", step("a")).add_node("inner", inner)
    return builder.add_edge(START, "a").add_edge("a", "inner")


@case("echoed-update/inner/trail")
def a_subgraph_shares_an_appending_list():
    return after_a_step(single(step("b")))


@case("echoed-update/inner/trail")
def a_subgraph_that_never_touches_the_list():
    return after_a_step(single(lambda state: {"result": "x"}))


@case()
def a_subgraph_shares_a_list_that_skips_what_it_has():
    def only_new(old, new):
        return old + [item for item in new if item not in old]

    class Tolerant(TypedDict):
        trail: Annotated[list, only_new]

    return after_a_step(single(step("b"), Tolerant), Tolerant)


@case("echoed-update/inner/trail")
def a_subgraph_shares_a_list_with_a_reducer_of_its_own():
    class Own(TypedDict):
        trail: Annotated[list, lambda old, new: [*(old or []), *(new or [])][-50:]]

    return after_a_step(single(step("b"), Own), Own)


@case(inputs=[{"messages": [{"role": "user", "content": "hello"}]}])
def a_subgraph_shares_messages():
    def say(text):
        return lambda state: {"messages": [{"role": "assistant", "content": text}]}

    builder = StateGraph(MessagesState).add_node("greet", say("hi"))
    builder.add_node("inner", single(say("bye"), MessagesState))
    return builder.add_edge(START, "greet").add_edge("greet", "inner")


@case(inputs=[{"query": "q"}])
def a_subgraph_that_is_not_given_the_list():
    return after_a_step(single(step("b"), input_schema=Query))


@case()
def a_subgraph_that_does_not_return_the_list():
    return after_a_step(single(lambda state: {"result": "x"}, output_schema=Result))


@case()
def a_subgraph_that_replaces_its_copy_of_the_list():
    class Plain(TypedDict):
        trail: list[str]

    return after_a_step(single(step("b"), Plain))


@case("echoed-update/inner/trail")
def a_subgraph_called_from_a_node():
    inner = single(step("b"))

    def call(state):
        output = inner.invoke({"trail": state["trail"]})
        return {"trail": output["trail"]}

    return after_a_step(call)


@case()
def a_subgraph_called_with_an_empty_list():
    inner = single(step("b"))

    async def call(state):
        return await inner.ainvoke({"query": "q", "trail": []})

    return after_a_step(call)


@case()
def a_subgraph_whose_caller_keeps_only_what_is_new():
    inner = single(step("b"))
    return after_a_step(lambda s: {"trail": inner.invoke(s)["trail"][len(s["trail"]) :]})


@case("echoed-update/inner/trail")
def a_node_that_appends_by_itself():
    return after_a_step(lambda state: {"trail": [*state["trail"], "b"]})


@case(advice=["echoed-update/inner/trail"])
def a_subgraph_that_runs_before_the_list_has_items():
    builder = StateGraph(Trail).add_node("inner", single(step("b"))).add_node("c", step("c"))
    return builder.add_edge(START, "inner").add_edge("inner", "c")


@case(twice=True)
def subgraphs_started_by_sends_without_the_list():
    class Done(TypedDict):
        trail: Annotated[list[str], operator.add]

    inner = single(lambda state: {"trail": [state["query"]]}, output_schema=Done)
    builder = StateGraph(Trail).add_node("a", step("a")).add_node("inner", inner)
    builder.add_conditional_edges("a", lambda s: [Send("inner", {"query": q}) for q in "xy"])
    return builder.add_edge(START, "a")


class Pair(TypedDict, total=False):
    query: str
    result: str
    other: str


def two_subgraphs(**schemas):
    first = single(lambda state: {"result": state["query"]}, Pair, **schemas)
    second = single(lambda state: {"other": state["query"]}, Pair)
    builder = StateGraph(Pair).add_node("first", first).add_node("second", second)
    return builder.add_edge(START, "first").add_edge(START, "second")


@case("concurrent-update/query", inputs=[{"query": "q"}])
def parallel_subgraphs_both_return_their_input():
    return two_subgraphs()


@case(advice=["concurrent-update/result"], inputs=[{"query": "q"}])
def parallel_subgraphs_of_which_one_has_an_output_schema():
    return two_subgraphs(output_schema=Result)


@case("concurrent-update/outer/middle/result")
def a_mistake_two_levels_down():
    builder = StateGraph(Result)
    for name in "pq":
        builder.add_node(name, lambda state: {"result": "x"}).add_edge(START, name)
    middle = StateGraph(Result).add_node("middle", builder.compile()).add_edge(START, "middle")
    return StateGraph(Result).add_node("outer", middle.compile()).add_edge(START, "outer")


def handing_over():
    def hand_over(state):
        return Command(update={"trail": ["b"]}, goto="expert", graph=Command.PARENT)

    builder = StateGraph(Trail).add_node("a", step("a")).add_node("expert", step("expert"))
    builder.add_node("inner", single(hand_over), destinations=("expert",))
    return builder.add_edge(START, "a").add_edge("a", "inner")


@case()
def a_subgraph_that_hands_over_to_its_parent():
    return handing_over()


@case("mixed-routing/inner")
def a_hand_over_beside_a_plain_edge():
    return handing_over().add_node("close", step("close")).add_edge("inner", "close")


@case()
def a_subgraph_that_uses_its_parents_cache():
    inner = StateGraph(Result).add_node("p", lambda s: {"result": "x"}, cache_policy=CachePolicy())
    builder = StateGraph(Result).add_node("inner", inner.add_edge(START, "p").compile())
    return builder.add_edge(START, "inner").add_edge("inner", END).compile(cache=InMemoryCache())


@case(advice=["private-key-streamed/state"], inputs=[{"query": "q"}])
def a_working_key_outside_the_output_schema():
    return single(
        lambda s: {"result": "x", "other": "y"}, Pair, input_schema=Query, output_schema=Result
    )


@case(inputs=[{"query": "q"}])
def input_and_output_schemas_that_hide_nothing_else():
    class Both(Query, Result):
        pass

    return single(lambda state: {"result": "x"}, Both, input_schema=Query, output_schema=Result)


@case("private-key-streamed/kennwort", inputs=[{"query": "q"}])
def a_secret_outside_the_output_schema():
    class Keyed(Query, Result):
        kennwort: SecretStr

    return single(lambda s: {"kennwort": "k"}, Keyed, input_schema=Query, output_schema=Result)


@case(advice=["private-key-streamed/api_key"], inputs=[{"query": "q"}])
def a_credential_outside_the_output_schema():
    class Keyed(Query, Result):
        api_key: str

    return single(lambda s: {"api_key": "k"}, Keyed, input_schema=Query, output_schema=Result)
