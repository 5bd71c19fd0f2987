"""Graphs that fan out."""

import functools
import operator
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send
from lint_cases import case
from pydantic import BaseModel


class Research(TypedDict, total=False):
    topic: str
    mode: str
    score: int
    sources: list[str]
    web: str
    papers: str
    answer: str
    error: str
    notes: Annotated[list[str], operator.add]


def web(state):
    return {"web": f"pages on {state.get('topic')}"}


def papers(state):
    return {"papers": "three papers"}


def write_up(state):
    return {"answer": "done", "notes": ["written"]}


def side_by_side(state=Research, **nodes):
    builder = StateGraph(state)
    for name, node in nodes.items():
        builder.add_node(name, node)
        builder.add_edge(START, name)
    return builder


def step(name):
    def node(state):
        return {"notes": [name]}

    return node


def setter(key, value="x"):
    return lambda state: {key: value}


def with_steps(*names, **nodes):
    builder = StateGraph(Research)
    for name, node in ({name: step(name) for name in names} | nodes).items():
        builder.add_node(name, node)
    return builder


@case("concurrent-update/answer")
def two_lambdas_on_one_key():
    return side_by_side(p=lambda s: {"answer": "p"}, q=lambda s: {"answer": "q"})


@case()
def lambdas_on_one_line_with_their_own_keys():
    return side_by_side(p=lambda s: {"web": "p"}, q=lambda s: {"papers": "q"})


@case()
def one_factory_with_two_keys():
    return side_by_side(p=setter("web"), q=setter("papers"), r=step("r"), s=step("s"))


@case("concurrent-update/web")
def one_factory_with_one_key():
    return side_by_side(p=setter("web"), q=setter("web", "y"))


@case()
def keys_bound_as_defaults_and_partials():
    def fetch(state, key):
        return {key: "found"}

    nodes = {key: lambda state, key=key: {key: "found"} for key in ("web", "papers")}
    return side_by_side(**nodes, third=functools.partial(fetch, key="answer"))


@case("concurrent-update/answer")
def update_built_in_a_helper():
    def finished(text):
        update = {"notes": [text]}
        update["answer"] = text
        return update

    async def quick(state):
        return finished("quick")

    async def thorough(state):
        result = finished("thorough")
        result.update(score=3)
        return result

    return side_by_side(quick=quick, thorough=thorough)


@case()
def other_dicts_are_not_updates():
    def one(state):
        request = {"topic": state.get("topic"), "answer": None}
        return {"web": str(request)}

    def other(state):
        def describe():
            return {"answer": "inner"}

        update = {"papers": str(describe()), "web": "stale"}
        del update["web"]
        return update

    return side_by_side(one=one, other=other)


@case(inputs=[{"mode": "fast"}, {"mode": "deep"}])
def parallel_nodes_with_opposite_conditions():
    def fast(state):
        if state["mode"] != "fast":
            return {}
        return {"answer": "fast"}

    def deep(state):
        return {"answer": "deep"} if state.get("mode") == "deep" else {}

    return side_by_side(fast=fast, deep=deep)


@case(inputs=[{"score": 5}, {"score": 6}])
def parallel_nodes_with_disjoint_ranges():
    def high(state):
        if state["score"] > 5:
            return {"answer": "high"}
        return {}

    def low(state):
        if state["score"] <= 5:
            return {"answer": "low"}
        return {}

    return side_by_side(high=high, low=low)


@case(advice=["concurrent-update/answer"], inputs=[{"web": "a"}, {"papers": "b"}])
def parallel_nodes_with_unrelated_conditions():
    def from_web(state):
        return {"answer": state["web"]} if state.get("web") else {}

    def from_papers(state):
        return {"answer": state["papers"]} if state.get("papers") else {}

    return side_by_side(from_web=from_web, from_papers=from_papers)


@case("concurrent-update/error")
def both_report_their_errors_in_one_key():
    def searcher(key):
        def search(state):
            try:
                return {key: state["topic"].upper()}
            except KeyError as error:
                return {"error": str(error)}

        return search

    return side_by_side(web=searcher("web"), papers=searcher("papers"))


@case("concurrent-update/topic", inputs=[{"topic": "bees"}])
def nodes_that_return_the_whole_state():
    def one(state):
        state["web"] = state["topic"]
        return state

    def other(state):
        return {**state, "papers": state["topic"]}

    class Small(TypedDict):
        topic: str
        web: str
        papers: str

    return side_by_side(Small, one=one, other=other)


@case(advice=["concurrent-update/papers"], inputs=[{"topic": "bees"}])
def one_node_returns_the_whole_state():
    class Small(TypedDict):
        topic: str
        web: str
        papers: str

    return side_by_side(Small, one=lambda s: {**s, "web": s["topic"]}, other=papers)


@case("concurrent-update/answer")
def decorated_methods():
    def logged(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            result = function(*args, **kwargs)
            return result  # noqa: RET504

        return wrapper

    class Agent:
        def __init__(self, key):
            self.key = key

        @logged
        def run(self, state):
            return {self.key: "x"}

        def __call__(self, state):
            return self.run(state)

    return side_by_side(a=Agent("answer").run, b=Agent("answer"), c=Agent("web"))


@case()
def a_decorator_that_renames_the_keys():
    def under(key):
        def decorate(function):
            @functools.wraps(function)
            def wrapper(state):
                return {key: function(state)["answer"]}

            return wrapper

        return decorate

    return side_by_side(a=under("web")(write_up), b=under("papers")(write_up))


class Ticket(BaseModel):
    text: str = ""
    status: str = "new"
    tags: Annotated[list[str], operator.add] = []


@case("concurrent-update/status")
def pydantic_state():
    def classify(state: Ticket):
        return {"tags": [state.text], "status": "classified"}

    def translate(state: Ticket):
        return Command(update={"status": "translated"})

    return side_by_side(Ticket, classify=classify, translate=translate)


@dataclass
class Job:
    name: str = "job"
    size: int = 0
    cost: int = 0
    log: Annotated[list, operator.add] = field(default_factory=list)


@case("concurrent-update/name")
def dataclass_state_returned_whole():
    return side_by_side(
        Job,
        measure=lambda state: replace(state, size=len(state.name)),
        price=lambda state: replace(state, cost=len(state.name)),
    )


@case(inputs=[{"mode": "a"}, {"mode": "b"}])
def exclusive_branches_write_one_key_and_meet_again():
    builder = with_steps("more", a=setter("answer"), b=setter("answer"), end=write_up)
    builder.add_conditional_edges(START, lambda state: state["mode"], ["a", "b"])
    builder.add_edge("a", "more").add_edge("more", "end").add_edge("b", "end")
    return builder


@case("concurrent-update/answer", inputs=[{"web": "y", "papers": "y"}])
def a_router_that_collects_its_targets():
    def wanted(state):
        targets = []
        if state.get("web"):
            targets.append("a")
        if state.get("papers"):
            targets.append("b")
        return targets or END

    builder = with_steps(a=setter("answer"), b=setter("answer"))
    return builder.add_conditional_edges(START, wanted, ["a", "b", END])


@case(inputs=[{"mode": "a"}, {"mode": "b"}])
def a_router_whose_lists_never_hold_both_writers():
    def wanted(state):
        targets = ["audit"]
        if state["mode"] == "a":
            targets.append("a")
        else:
            targets += ["b"]
        return targets

    builder = with_steps("audit", a=setter("answer"), b=setter("answer"))
    return builder.add_conditional_edges(START, wanted)


@case(advice=["concurrent-update/answer"], inputs=[{"sources": ["a"]}])
def a_router_that_returns_a_list_from_the_state():
    builder = with_steps(a=setter("answer"), b=setter("answer"))
    return builder.add_conditional_edges(START, lambda state: state["sources"], ["a", "b"])


@case()
def one_key_in_different_supersteps():
    builder = with_steps("wait", early=setter("answer"), late=setter("answer"))
    return builder.add_edge(START, "early").add_edge(START, "wait").add_edge("wait", "late")


@case("concurrent-update/answer")
def second_steps_of_two_branches():
    builder = with_steps("a", "b", a2=setter("answer"), b2=setter("answer"))
    builder.add_edge(START, "a").add_edge(START, "b")
    return builder.add_edge("a", "a2").add_edge("b", "b2")


def map_reduce(worker):
    def spread(state):
        return [Send("work", {"topic": source}) for source in state["sources"]]

    builder = with_steps("plan", work=worker, reduce=write_up).add_edge(START, "plan")
    builder.add_conditional_edges("plan", spread, ["work"])
    return builder.add_edge("work", "reduce").add_edge("reduce", END)


@case(inputs=[{"sources": ["a", "b"]}], twice=True)
def map_reduce_into_a_reducer():
    return map_reduce(lambda state: {"notes": [state["topic"]]})


@case("concurrent-update/web", inputs=[{"sources": ["a", "b"]}])
def map_reduce_into_a_plain_key():
    return map_reduce(web)


@case(advice=["concurrent-update/web"], inputs=[{"sources": ["a", "b"]}], twice=True)
def map_in_which_only_a_match_writes():
    return map_reduce(lambda state: {"web": "found"} if state["topic"] == "a" else {})


@case()
def a_single_send():
    builder = with_steps(work=web)
    return builder.add_conditional_edges(START, lambda state: [Send("work", {"topic": "a"})])


@case("concurrent-update/web", inputs=[{"sources": ["a", "b"]}])
def sends_from_a_command_built_in_a_loop():
    def plan(state) -> Command[Literal["work"]]:
        sends = []
        for index, source in enumerate(state["sources"]):
            if not source:
                continue
            sends.append(Send("work", {"topic": source, "score": index}))
        return Command(goto=sends)

    return with_steps(plan=plan, work=web).add_edge(START, "plan")


@case(inputs=[{"sources": ["a", "b"]}])
def a_loop_that_sends_its_first_match():
    def first(state):
        for source in state["sources"]:
            if source:
                return Send("work", {"topic": source})
        return END

    return with_steps(work=web).add_conditional_edges(START, first)


def uneven(**join):
    builder = with_steps("short", "long1", "long2")
    builder.add_node("join", join.pop("node", write_up), **join)
    return builder.add_edge(START, "short").add_edge(START, "long1").add_edge("long1", "long2")


@case("uneven-join/join")
def uneven_branches_with_separate_edges():
    builder = uneven().add_edge("short", "join").add_edge("long2", "join")
    return builder.add_node("send", step("send")).add_edge("join", "send")


@case()
def uneven_branches_with_a_joining_edge():
    return uneven().add_edge(["short", "long2"], "join")


@case()
def uneven_branches_into_a_deferred_node():
    return uneven(defer=True).add_edge("short", "join").add_edge("long2", "join")


@case(advice=["uneven-join/join"], twice=True)
def uneven_branches_into_a_node_that_waits():
    def join(state):
        if len(state["notes"]) < 4:
            return {}
        return {"answer": "all in"}

    return uneven(node=join).add_edge("short", "join").add_edge("long2", "join")


@case()
def even_branches_with_separate_edges():
    builder = with_steps("a", "a2", "b", "b2", join=write_up)
    for first in "ab":
        builder.add_edge(START, first).add_edge(first, f"{first}2").add_edge(f"{first}2", "join")
    return builder


@case("uneven-join/join", inputs=[{"mode": "deep"}])
def one_branch_has_an_optional_step():
    builder = with_steps("a", "b", "extra", join=write_up)
    builder.add_edge(START, "a").add_edge(START, "b").add_edge("a", "join")
    builder.add_conditional_edges("b", lambda s: "extra" if s["mode"] == "deep" else "join")
    return builder.add_edge("extra", "join")


@case("uneven-join/join")
def a_shortcut_beside_a_path():
    builder = with_steps("a", "b", join=write_up).add_edge(START, "a")
    return builder.add_edge("a", "b").add_edge("a", "join").add_edge("b", "join")


@case(inputs=[{"score": 0}], twice=True)
def a_diamond_inside_a_loop():
    def review(state):
        return {"score": state["score"] + 1}

    builder = with_steps("plan", "b1", a=web, b2=papers, review=review).add_edge(START, "plan")
    builder.add_edge("plan", "a").add_edge("plan", "b1").add_edge("b1", "b2")
    builder.add_edge(["a", "b2"], "review")
    return builder.add_conditional_edges(
        "review", lambda s: ["plan", "a"][0] if s["score"] < 2 else END
    )


@case(inputs=[{"score": 0}], twice=True)
def an_even_diamond_that_retries_one_branch():
    def review(state):
        return {"score": state["score"] + 1}

    def verdict(state):
        return {1: "a", 2: "plan"}.get(state["score"], END)

    builder = with_steps("plan", a=web, b=papers, review=review).add_edge(START, "plan")
    builder.add_edge("plan", "a").add_edge("plan", "b")
    builder.add_edge("a", "review").add_edge("b", "review")
    return builder.add_conditional_edges("review", verdict)


@case("join-never-completes/a+b/end", inputs=[{"mode": "a"}, {"mode": "b"}])
def a_joining_edge_after_exclusive_branches():
    builder = with_steps("a", "b", end=write_up)
    builder.add_conditional_edges(START, lambda state: state["mode"], ["a", "b"])
    return builder.add_edge(["a", "b"], "end")


@case(inputs=[{"sources": ["a", "b"]}])
def a_joining_edge_after_a_router_that_cannot_be_read():
    class Wanted(TypedDict):
        sources: object
        notes: Annotated[list, operator.add]

    builder = StateGraph(Wanted)
    for name in ("a", "b", "end"):
        builder.add_node(name, step(name))
    builder.add_conditional_edges(START, lambda state: state["sources"], ["a", "b"])
    return builder.add_edge(["a", "b"], "end")


@case()
def a_handler_writes_what_its_own_node_writes():
    builder = with_steps(papers=papers).add_edge(START, "papers").add_edge(START, "web")
    return builder.add_node("web", web, error_handler=lambda state: {"web": "unavailable"})


@case(inputs=[{}])
def a_handler_routes_past_the_plain_edge():
    def failed(state):
        return Command(update={"answer": "sorry"}, goto="apologise")

    builder = with_steps(ship=write_up, apologise=write_up)
    builder.add_node("charge", lambda state: {"web": state["topic"]}, error_handler=failed)
    return builder.add_edge(START, "charge").add_edge("charge", "ship")
