"""More graphs in the style of applications, with the habits that mislead a reader of source."""

import operator
import os
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Annotated, Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send
from lint_cases import case
from pydantic import BaseModel

MAX_TRIES = 3


class Job(TypedDict, total=False):
    kind: str
    items: list[str]
    tries: int
    score: float
    error: str | None
    result: str
    summary: str
    done: bool
    errors: Annotated[list[str], operator.add]
    trail: Annotated[list[str], operator.add]


def nothing(state):
    return {}


def graph_of(*edges, schema=Job, **nodes):
    """An edge is "a b", or "a,b c" for a join. A node that is not given does nothing."""
    builder = StateGraph(schema)
    names = [name for edge in edges for name in edge.replace(",", " ").split()]
    for name in dict.fromkeys([*names, *nodes]):
        if name not in ("START", "END"):
            builder.add_node(name, nodes.get(name, nothing))
    for edge in edges:
        start, end = edge.replace("START", START).replace("END", END).split()
        builder.add_edge(start.split(",") if "," in start else start, end)
    return builder


def beside(one, other, **settings):
    return graph_of("START a", "START b", a=one, b=other, **settings)


def gives_result(state):
    return {"result": "r"}


@case()
def a_key_that_is_popped_before_the_return():
    def node(state):
        update = {"result": "r", "summary": "s"}
        update.pop("result")
        return update

    return beside(node, gives_result)


@case()
def a_dict_that_is_only_passed_on():
    def node(state):
        request = {"result": "wanted"}
        return {"summary": str(request)}

    return beside(node, gives_result)


@case()
def keys_picked_from_a_larger_dict():
    def node(state):
        found = {"result": "r", "summary": "s"}
        return {key: found[key] for key in ("summary",)}

    return beside(node, gives_result)


@case()
def keys_filtered_by_their_names():
    def node(state):
        found = {"result": "r", "summary": "s"}
        return {key: value for key, value in found.items() if key.startswith("sum")}

    return beside(node, gives_result)


@case()
def keys_that_are_deleted_in_a_loop():
    def node(state):
        update = {"result": "r", "done": True, "summary": "s"}
        for key in ("result", "done"):
            del update[key]
        return update

    return beside(node, gives_result)


@case(inputs=[{"kind": "a"}])
def a_decorator_that_keeps_only_the_keys_that_changed():
    def only_changes(function):
        def node(state):
            after = function(dict(state))
            return {key: value for key, value in after.items() if state.get(key) != value}

        return node

    def summarise(state):
        state["summary"] = state["kind"]
        return state

    def solve(state):
        state["result"] = state["kind"]
        return state

    return beside(only_changes(summarise), only_changes(solve))


@case()
def a_write_behind_a_switch_that_is_off():
    def node(state, *, verbose=False):
        return {"result": "r"} if verbose else {"summary": "s"}

    return beside(node, gives_result)


@case("concurrent-update/result", inputs=[])
def a_write_behind_an_environment_variable():
    def node(state):
        if os.environ.get("ORDERS_DEBUG"):
            return {"result": "debug"}
        return {}

    return beside(node, gives_result)


@case(inputs=[{"kind": "a"}, {"kind": "b"}])
def parallel_nodes_that_each_serve_one_kind():
    def serve(kind, state):
        if state["kind"] != kind:
            return {}
        return {"result": kind}

    return beside(partial(serve, "a"), partial(serve, "b"))


@case("concurrent-update/error")
def parallel_nodes_that_both_clear_the_error():
    return beside(
        lambda s: {"result": "r", "error": None}, lambda s: {"summary": "", "error": None}
    )


@case("concurrent-update/tries")
def parallel_nodes_that_both_count():
    class Counter:
        def __call__(self, state):
            return {"tries": state.get("tries", 0) + 1}

    return beside(Counter(), Counter())


@case("concurrent-update/result")
def updates_as_commands_and_pairs():
    return beside(lambda state: Command(update=[("result", "r")]), gives_result)


@case("concurrent-update/result")
def an_update_that_is_a_dataclass_as_a_dict():
    @dataclass
    class Outcome:
        result: str

    return beside(lambda state: asdict(Outcome("r")), gives_result)


class Profile(BaseModel):
    name: str | None = None
    city: str | None = None


@case()
def models_that_set_their_own_fields():
    return beside(lambda s: Profile(name="n"), lambda s: Profile(city="c"), schema=Profile)


@case("concurrent-update/result")
def a_goto_to_two_writers():
    def split(state) -> Command[Literal["a", "b"]]:
        return Command(goto=["a", "b"])

    return graph_of("START split", split=split, a=gives_result, b=gives_result)


@case()
def a_node_that_writes_and_then_starts_another_writer():
    def split(state) -> Command[Literal["a"]]:
        return Command(update={"result": "first"}, goto="a")

    return graph_of("START split", split=split, a=gives_result)


@case()
def a_deferred_writer_beside_another():
    builder = graph_of("START a", a=gives_result).add_node("b", gives_result, defer=True)
    return builder.add_edge(START, "b")


@case("concurrent-update/result", inputs=[{"tries": 0}])
def a_loop_beside_a_longer_branch():
    def work(state):
        return {"result": "r", "tries": state["tries"] + 1}

    builder = graph_of("START work", "START a", "a b", work=work, b=gives_result)
    return builder.add_conditional_edges("work", lambda s: "work" if s["tries"] < 2 else END)


@case(inputs=[{"kind": "a"}, {"kind": "b"}])
def gates_on_parallel_branches_that_exclude_each_other():
    builder = graph_of("START x", "START y", a=gives_result, b=gives_result)
    builder.add_conditional_edges("x", lambda state: "a" if state["kind"] == "a" else END)
    return builder.add_conditional_edges("y", lambda state: END if state["kind"] == "a" else "b")


def retrying(attempt, router, *paths):
    builder = graph_of("START attempt", "wait attempt", attempt=attempt, finish=nothing)
    return builder.add_conditional_edges("attempt", router, *paths)


def until_spent(state):
    return "finish" if state.get("tries", 0) >= MAX_TRIES else "wait"


@case("endless-loop/attempt", inputs=[{"tries": 0}])
def a_counter_that_is_assigned_and_not_returned():
    def attempt(state):
        state["tries"] += 1
        return {"error": "failed"}

    return retrying(attempt, until_spent).compile()


@case(inputs=[{"tries": 0}], twice=True)
def a_counter_that_is_assigned_and_returned_with_the_state():
    class Plain(TypedDict):
        tries: int

    def attempt(state):
        state["tries"] += 1
        return state

    builder = graph_of(
        "START attempt", "wait attempt", schema=Plain, attempt=attempt, finish=nothing
    )
    return builder.add_conditional_edges("attempt", until_spent)


@case(inputs=[{"tries": 0}], twice=True)
def a_counter_that_a_helper_bumps_in_the_state():
    class Plain(TypedDict):
        tries: int

    def bump(values, key):
        values[key] = values.get(key, 0) + 1

    def attempt(state):
        bump(state, "tries")
        return state

    builder = graph_of(
        "START attempt", "wait attempt", schema=Plain, attempt=attempt, finish=nothing
    )
    return builder.add_conditional_edges("attempt", until_spent)


@case(twice=True)
def a_counter_that_a_method_of_the_state_bumps():
    @dataclass
    class Tries:
        tries: int = 0

        def bump(self):
            self.tries += 1

    def attempt(state):
        state.bump()
        return state

    builder = graph_of(
        "START attempt", "wait attempt", schema=Tries, attempt=attempt, finish=nothing
    )
    return builder.add_conditional_edges("attempt", lambda s: "finish" if s.tries > 1 else "wait")


@case(inputs=[{"tries": 0}], twice=True)
def a_counter_that_a_subgraph_bumps():
    class Plain(TypedDict):
        tries: int

    inner = graph_of("START count", schema=Plain, count=lambda s: {"tries": s["tries"] + 1})
    return retrying(inner.compile(), until_spent)


@case(advice=["endless-loop/attempt"], inputs=[{"items": ["a", "b"]}], twice=True)
def a_queue_that_is_emptied_in_place():
    def attempt(state):
        return {"result": state["items"].pop()}

    return retrying(attempt, lambda state: "wait" if state["items"] else "finish")


@case(twice=True)
def a_loop_that_ends_by_the_length_of_a_reduced_list():
    router = lambda state: "finish" if len(state["errors"]) > 1 else "wait"  # noqa: E731
    return retrying(lambda state: {"errors": ["e"]}, router)


@case(twice=True)
def a_loop_that_ends_by_its_step_number():
    def router(state, config):
        return "finish" if config["metadata"]["langgraph_step"] > 2 else "wait"

    return retrying(nothing, router)


@case(inputs=[{"kind": "slow", "tries": 0}], twice=True)
def a_loop_whose_route_tests_a_constant_and_a_counter():
    def router(state):
        if state["kind"] == "slow" and state["tries"] < 2:
            return "wait"
        return "finish"

    return retrying(lambda state: {"tries": state["tries"] + 1}, router)


@case("endless-loop/attempt", inputs=[{"tries": 0}])
def a_loop_whose_two_exits_are_both_frozen():
    def router(state):
        if state.get("done") or state["tries"] >= MAX_TRIES:
            return "finish"
        return "wait"

    return retrying(lambda state: {"result": "r"}, router).compile()


@case("endless-loop/attempt", "mixed-routing/attempt", inputs=[])
def a_loop_whose_exit_is_overruled_by_a_plain_edge():
    builder = retrying(lambda state: {"tries": state.get("tries", 0) + 1}, until_spent)
    return builder.add_edge("attempt", "wait")


@case("endless-loop/inner/a")
def a_loop_in_a_subgraph():
    return graph_of("START inner", inner=graph_of("START a", "a b", "b a").compile())


@case(inputs=[{"kind": "a"}], twice=True)
def a_router_that_spells_its_answer():
    builder = graph_of("START pick", handle_a=nothing, handle_b=nothing)
    return builder.add_conditional_edges("pick", lambda state: f"handle_{state['kind'].lower()}")


@case(inputs=[{"kind": "a"}, {"kind": "x"}])
def a_router_that_checks_its_answer_against_a_list():
    def router(state):
        choice = state["kind"].strip()
        if choice not in ["a", "b"]:
            choice = "other"
        return choice

    builder = graph_of("START pick", a=gives_result, b=gives_result, other=gives_result)
    return builder.add_conditional_edges("pick", router, ["a", "b", "other"])


@case(advice=["unknown-destination/pick/undecided"], inputs=[{"score": 0.9}, {"score": 0.1}])
def a_router_with_a_start_value_that_never_survives():
    def router(state):
        choice = "undecided"
        for limit, name in ((0.5, "a"), (float("-inf"), "b")):
            if state["score"] > limit:
                choice = name
                break
        return choice

    builder = graph_of("START pick", a=nothing, b=nothing)
    return builder.add_conditional_edges("pick", router, ["a", "b"])


@case(inputs=[{"kind": "a"}])
def a_router_whose_answers_are_lowered():
    builder = graph_of("START pick", a=nothing, b=nothing)
    return builder.add_conditional_edges("pick", lambda s: ("A" if s["kind"] else "B").lower())


@case(inputs=[{"kind": "a"}])
def a_router_that_picks_the_best_of_a_table():
    def router(state):
        scores = {"a": len(state["kind"]), "b": 0}
        return max(scores, key=scores.get)

    builder = graph_of("START pick", a=gives_result, b=gives_result)
    return builder.add_conditional_edges("pick", router, ["a", "b"])


@case(inputs=[{"kind": "a"}, {"kind": ""}])
def a_router_that_takes_the_first_of_its_candidates():
    def router(state):
        candidates = [name for name in ("a", "b") if name in state["kind"]]
        return candidates[:1] or [END]

    builder = graph_of("START pick", a=gives_result, b=gives_result)
    return builder.add_conditional_edges("pick", router, ["a", "b", END])


@case(inputs=[{"kind": "a"}, {"kind": "b"}])
def a_router_that_filters_a_list_by_equality():
    builder = graph_of("START pick", a=gives_result, b=gives_result)
    return builder.add_conditional_edges(
        "pick", lambda state: [name for name in ("a", "b") if name == state["kind"]], ["a", "b"]
    )


@case(inputs=[{"kind": "a"}, {"kind": "b"}])
def a_router_that_removes_one_of_two():
    def router(state):
        targets = ["a", "b"]
        targets.remove(state["kind"])
        return targets

    builder = graph_of("START pick", a=gives_result, b=gives_result)
    return builder.add_conditional_edges("pick", router, ["a", "b"])


@case("concurrent-update/result", inputs=[{"items": ["a", "b"]}])
def sends_for_the_items_that_are_not_done():
    def router(state):
        return [Send("work", {"kind": item}) for item in state["items"] if item != "done"]

    return graph_of("START pick", work=gives_result).add_conditional_edges("pick", router)


@case("concurrent-update/result", inputs=[{"items": ["a", "b", "c"]}])
def sends_for_batches():
    def router(state):
        items = state["items"]
        return [Send("work", {"items": items[i : i + 2]}) for i in range(0, len(items), 2)]

    return graph_of("START pick", work=gives_result).add_conditional_edges("pick", router)


@case("uneven-join/merge", inputs=[{"items": ["a"]}])
def a_mapped_branch_that_is_longer_than_its_sibling():
    builder = graph_of("START plan", "START side", "side merge", "work merge")
    return builder.add_conditional_edges("plan", lambda s: [Send("work", {}) for _ in s["items"]])


@case()
def a_ladder_of_joins():
    return graph_of("START a", "START b", "a c", "b,c d", "a,d e", "e END")


@case("uneven-join/d")
def a_dependency_graph_with_an_edge_for_each_dependency():
    return graph_of("START a", "a b", "a c", "b c2", "c2 d", "c d", "d e")


@case(inputs=[{"kind": "cached"}, {"kind": "new"}])
def a_shortcut_that_skips_steps():
    builder = graph_of("START look", "fetch parse", "parse answer", answer=gives_result)
    return builder.add_conditional_edges(
        "look", lambda state: state["kind"] == "cached", {True: "answer", False: "fetch"}
    )


@case(inputs=[{"error": "e"}, {"error": None}])
def steps_in_a_row_that_each_may_go_to_one_error_node():
    builder = graph_of("START a", b=nothing, c=nothing, failed=gives_result)
    for name, following in (("a", "b"), ("b", "c"), ("c", END)):
        router = lambda state: "error" if state["error"] else "on"  # noqa: E731
        builder.add_conditional_edges(name, router, {"error": "failed", "on": following})
    return builder


@case(inputs=[{"tries": 0}], twice=True)
def a_joined_fan_out_inside_a_loop():
    edges = "START plan", "plan a", "plan b", "b c", "a,c check"
    builder = graph_of(*edges, check=lambda state: {"tries": state["tries"] + 1})
    return builder.add_conditional_edges("check", lambda s: END if s["tries"] > 1 else "plan")


@case("uneven-join/check", inputs=[])
def an_unjoined_fan_out_inside_a_loop():
    edges = "START plan", "plan a", "plan b", "b c", "a check", "c check"
    builder = graph_of(*edges, check=lambda state: {"tries": state["tries"] + 1})
    return builder.add_conditional_edges("check", lambda s: END if s["tries"] > 1 else "plan")


def first(state):
    return {"trail": ["first"]}


def worker():
    return graph_of("START work", work=lambda state: {"trail": ["work"]}).compile()


@case()
def a_caller_that_slices_off_what_it_gave():
    inner = worker()

    async def call(state):
        result = await inner.ainvoke(state)
        result["trail"] = result["trail"][len(state["trail"]) :]
        return result

    return graph_of("START first", "first call", first=first, call=call)


@case()
def a_caller_that_empties_the_list_on_the_way_in():
    inner = worker()
    call = lambda state: inner.invoke({**state, "trail": []})  # noqa: E731
    return graph_of("START first", "first call", first=first, call=call)


@case("echoed-update/call/trail")
def a_subgraph_that_is_built_where_it_is_called():
    class Team:
        def __init__(self):
            self.graph = worker()

        async def run(self, state, config):
            result = await self.graph.ainvoke(state, config)
            return {"trail": result.get("trail", [])}

    return graph_of("START first", "first call", first=first, call=Team().run)


@case(advice=["echoed-update/inner/trail"])
def a_list_that_is_only_initialised_before_a_subgraph():
    return graph_of("START init", "init inner", init=lambda state: {"trail": []}, inner=worker())


@case("echoed-update/two/trail", advice=["echoed-update/one/trail"])
def two_subgraphs_in_a_row():
    return graph_of("START one", "one two", one=worker(), two=worker())


@case()
def a_node_that_derives_new_items_from_the_list():
    def again(state):
        return {"trail": [f"saw {', '.join(state['trail'])}", f"{state['trail']}"]}

    return graph_of("START first", "first again", first=first, again=again)


@case()
def a_node_that_copies_the_list_to_another_key():
    return graph_of("START first", "first b", first=first, b=lambda s: {"items": s["trail"]})


@case(inputs=[{}], twice=True)
def an_appending_reducer_that_a_node_can_reset():
    def append_or_replace(old, new):
        return new["replace"] if isinstance(new, dict) else old + new

    @dataclass
    class Notes:
        trail: Annotated[list, append_or_replace] = field(default_factory=list)

    tidy = lambda state: {"trail": {"replace": state.trail}}  # noqa: E731
    return graph_of("START first", "first tidy", schema=Notes, first=first, tidy=tidy)


@case("uneven-join/c")
def a_join_beside_the_edge_that_it_replaced():
    return graph_of("START a", "START b", "b b2", "a c", "a,b2 c")


@case("uneven-join/report")
def a_node_that_is_reached_before_and_after_a_deferred_one():
    builder = graph_of("START a", "a report").add_node("tidy", nothing, defer=True)
    return builder.add_edge("a", "tidy").add_edge("tidy", "report")


@case(inputs=[{"done": True}, {"done": False}])
def a_fan_out_that_an_earlier_test_rules_out():
    builder = graph_of("START first", middle=nothing, a=gives_result, b=gives_result)
    builder.add_conditional_edges("first", lambda state: "middle" if state["done"] else END)
    return builder.add_conditional_edges("middle", lambda s: "a" if s["done"] else ["a", "b"])


@case(advice=["unknown-destination/pick/True"], inputs=[])
def a_router_that_answers_with_a_flag_and_has_no_map():
    return graph_of("START pick").add_conditional_edges(
        "pick", lambda s: END if s["done"] else True
    )
