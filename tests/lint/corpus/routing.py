"""Graphs that branch and loop."""

import operator
from enum import StrEnum
from typing import Annotated, Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import CachePolicy, Command, interrupt
from lint_cases import case


class Order(TypedDict, total=False):
    ok: bool
    tries: int
    next: str
    status: str
    trail: Annotated[list[str], operator.add]


def step(name):
    def node(state):
        return {"trail": [name]}

    return node


def count(state):
    return {"tries": state.get("tries", 0) + 1}


def starting_at(first, *names, **nodes):
    builder = StateGraph(Order)
    for name, node in ({name: step(name) for name in names} | nodes).items():
        builder.add_node(name, node)
    return builder.add_edge(START, first)


def check(state) -> Command[Literal["ship", "reject"]]:
    return Command(goto="ship" if state.get("ok") else "reject")


@case("mixed-routing/check")
def a_goto_beside_a_plain_edge():
    return starting_at("check", "ship", "reject", check=check).add_edge("check", "ship")


@case(inputs=[{"ok": True}, {"ok": False}])
def a_goto_alone():
    return starting_at("check", "ship", "reject", check=check)


@case(advice=["undeclared-destination/check"])
def a_goto_that_is_not_declared():
    return starting_at("check", "ship", "reject", check=lambda s: Command(goto="reject"))


@case()
def a_goto_declared_to_add_node():
    builder = starting_at("check", "reject")
    return builder.add_node("check", lambda s: Command(goto="reject"), destinations=("reject",))


@case("mixed-routing/check")
def an_early_exit_beside_a_plain_edge():
    def check(state):
        if not state.get("ok"):
            return Command(update={"status": "refused"}, goto=END)
        return {"status": "accepted"}

    return starting_at("check", "ship", check=check).add_edge("check", "ship")


@case()
def a_command_that_only_updates():
    def note(state) -> Command:
        return Command(update={"status": "noted"})

    return starting_at("note", "ship", note=note).add_edge("note", "ship")


@case(advice=["mixed-routing/check"])
def a_goto_beside_an_edge_to_end():
    return starting_at("check", "ship", "reject", check=check).add_edge("check", END)


@case("mixed-routing/check")
def a_router_beside_a_plain_edge():
    builder = starting_at("check", "check", "ship", "reject").add_edge("check", "ship")
    return builder.add_conditional_edges("check", lambda s: "ship" if s.get("ok") else "reject")


@case("mixed-routing/check")
def a_goto_beside_a_router():
    builder = starting_at("check", "ship", "reject", "audit", check=check)
    return builder.add_conditional_edges("check", lambda s: END if s.get("ok") else "audit")


MEMBERS = ["researcher", "coder"]


@case(inputs=[{"next": "coder"}], twice=True)
def a_supervisor():
    def supervisor(state) -> Command[Literal["researcher", "coder", "__end__"]]:
        goto = state["next"]
        if goto == "FINISH":
            goto = END
        return Command(goto=goto, update={"status": "routed"})

    def worker(state) -> Command[Literal["supervisor"]]:
        return Command(update={"next": "FINISH", "status": "worked"}, goto="supervisor")

    return starting_at("supervisor", supervisor=supervisor, **dict.fromkeys(MEMBERS, worker))


@case(inputs=[{"tries": 0}], twice=True)
def a_supervisor_that_renames_its_last_answer():
    def decide(state):
        if state["tries"] > 1:
            return "FINISH"
        return MEMBERS[state["tries"]]

    def supervisor(state) -> Command[Literal["researcher", "coder", "__end__"]]:
        choice = decide(state)
        if choice == "FINISH":
            choice = END
        return Command(goto=choice)

    builder = starting_at("supervisor", supervisor=supervisor, researcher=count, coder=count)
    return builder.add_edge("researcher", "supervisor").add_edge("coder", "supervisor")


@case("endless-loop/critic")
def a_loop_of_plain_edges():
    builder = starting_at("writer", "writer", "critic")
    return builder.add_edge("writer", "critic").add_edge("critic", "writer")


@case("endless-loop/critic", advice=["mixed-routing/critic"])
def a_loop_with_an_edge_to_end_beside_it():
    builder = starting_at("writer", "writer", "critic").add_edge("writer", "critic")
    builder.add_conditional_edges("critic", lambda state: "writer")
    return builder.add_edge("critic", END)


@case("endless-loop/critic")
def a_router_that_never_picks_its_exit():
    def again(state):
        if state.get("ok"):
            return "polish"
        return "rewrite"

    builder = starting_at("writer", "writer", "critic").add_edge("writer", "critic")
    paths = {"polish": "critic", "rewrite": "writer", "done": END}
    return builder.add_conditional_edges("critic", again, paths)


@case("endless-loop/ping")
def commands_that_only_point_at_each_other():
    def ping(state) -> Command[Literal["pong"]]:
        return Command(goto="pong")

    def pong(state) -> Command[Literal["ping"]]:
        return Command(goto="ping")

    return starting_at("ping", ping=ping, pong=pong)


@case("endless-loop/a")
def a_loop_through_a_joining_edge():
    builder = starting_at("plan", "plan", "a", "b").add_edge("plan", "a").add_edge("plan", "b")
    return builder.add_edge(["a", "b"], "plan")


@case(twice=True)
def a_loop_with_a_counter():
    builder = starting_at("work", "report", work=count)
    return builder.add_conditional_edges(
        "work", lambda state: state["tries"] < 3, {True: "work", False: "report"}
    )


@case(twice=True)
def a_loop_that_ends_by_returning_no_goto():
    def poll(state):
        if state.get("tries", 0) < 2:
            return Command(update=count(state), goto="poll")
        return {"status": "ready"}

    return StateGraph(Order).add_node("poll", poll, destinations=("poll",)).add_edge(START, "poll")


@case(twice=True)
def a_loop_that_counts_outside_the_state():
    calls, rounds = {"n": 0}, 0

    def work(state):
        nonlocal rounds
        rounds += 1
        calls["n"] += 1
        return {}

    builder = starting_at("a", a=work, b=work)
    builder.add_conditional_edges("a", lambda state: "b" if calls["n"] > 1 else "a")
    return builder.add_conditional_edges("b", lambda state: END if rounds > 3 else "b")


@case(twice=True)
def a_loop_whose_router_is_an_object_that_counts():
    class Budget:
        def __init__(self):
            self.spent = 0
            self.done = False

        def spend(self, state):
            self.spent += 1
            self.done = self.spent > 2
            return {}

        def route(self, state):
            return END if self.done else "work"

    budget = Budget()
    return starting_at("work", work=budget.spend).add_conditional_edges("work", budget.route)


@case(advice=["endless-loop/answer"], inputs=[])
def a_chat_that_pauses_on_each_turn():
    def listen(state):
        return {"status": interrupt("next message")}

    builder = starting_at("listen", "answer", listen=listen)
    return builder.add_edge("listen", "answer").add_edge("answer", "listen")


class Next(StrEnum):
    RETRY = "work"
    DONE = "report"


@case(twice=True)
def a_router_with_match_and_an_enum():
    def route(state):
        match state["tries"]:
            case 1 | 2:
                return Next.RETRY.value
            case _:
                return Next.DONE.value

    return starting_at("work", "report", work=count).add_conditional_edges("work", route)


@case(inputs=[{"status": "new"}, {"status": "paid"}])
def a_router_without_a_last_else():
    def route(state):
        if state["status"] == "new":
            return "bill"
        elif state["status"] == "paid":  # noqa: RET505
            return "ship"
        return None

    builder = starting_at("load", "load", "bill", "ship")
    return builder.add_conditional_edges("load", route, {"bill": "bill", "ship": "ship"})


@case("unknown-destination/load/end")
def a_router_answer_that_its_map_lacks():
    builder = starting_at("load", "load", "ship")
    paths = {"ship": "ship", END: END}
    return builder.add_conditional_edges("load", lambda s: "ship" if s.get("ok") else "end", paths)


@case("unknown-destination/check/rejct", advice=["undeclared-destination/check"], inputs=[])
def a_goto_with_a_slip():
    return starting_at("check", "reject", check=lambda state: Command(goto="rejct"))


@case("cache-missing/price", inputs=[])
def a_cache_policy_without_a_cache():
    builder = starting_at("price").add_node("price", count, cache_policy=CachePolicy(ttl=60))
    return builder.compile()


@case("cache-missing/price", inputs=[])
def a_default_cache_policy_without_a_cache():
    builder = starting_at("price", price=count)
    return builder.set_node_defaults(cache_policy=CachePolicy()).compile()


@case(advice=["cache-missing/price"])
def a_cache_policy_in_a_builder():
    return starting_at("price", price=count).set_node_defaults(cache_policy=CachePolicy())
