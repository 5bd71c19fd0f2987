"""Graphs written the way that applications are: with models, services, classes and settings."""

import asyncio
import json
import logging
import operator
from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum
from functools import wraps
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from langgraph.graph import END, START, MessagesState, StateGraph, add_messages
from langgraph.types import Command, RetryPolicy, Send, interrupt
from lint_cases import case
from pydantic import BaseModel, Field

log = logging.getLogger(__name__)


class Service:
    """What it answers cannot be read from its source."""

    def __init__(self, *answers):
        self.answers = [json.dumps(answer) for answer in answers]

    def ask(self, *question):
        return json.loads(self.answers.pop(0) if self.answers[1:] else self.answers[0])


def wired(schema, nodes, *edges, **schemas):
    builder = StateGraph(schema, **schemas)
    for node in nodes:
        builder.add_node(*(node if isinstance(node, tuple) else [node]))
    for start, end in edges:
        builder.add_edge(start, end)
    return builder


def quiet(*names):
    return [(name, lambda state: {}) for name in names]


class Rag(TypedDict, total=False):
    question: str
    documents: list[str]
    graded: Annotated[list[str], operator.add]
    answer: str
    rewrites: int
    source: str


QUESTION = [{"question": "why?"}]


def corrective_rag():
    grader = Service("no", "yes")

    def retrieve(state):
        return {"documents": [state["question"]], "question": state["question"]}

    def grade(state):
        kept = [doc for doc in state["documents"] if grader.ask(doc) == "yes"]
        return {"documents": kept, "question": state["question"]}

    def rewrite(state):
        return {"question": state["question"] + "?", "rewrites": state.get("rewrites", 0) + 1}

    def generate(state):
        return {"answer": " ".join(state["documents"]), "documents": state["documents"]}

    def decide(state):
        if not state["documents"] and state.get("rewrites", 0) < 2:
            return "rewrite"
        return "generate"

    edges = (START, "retrieve"), ("retrieve", "grade"), ("rewrite", "retrieve"), ("generate", END)
    builder = wired(Rag, [retrieve, grade, rewrite, generate], *edges)
    return builder.add_conditional_edges("grade", decide, ["rewrite", "generate"])


@case(inputs=QUESTION, twice=True)
def retrieval_that_grades_and_rewrites():
    return corrective_rag()


@case("concurrent-update/documents", inputs=QUESTION)
def retrieval_with_a_second_retriever():
    async def search_web(state):
        try:
            hits = await asyncio.to_thread(Service(["hit"]).ask, state["question"])
        except TimeoutError:
            log.warning("no web results")
            hits = []
        return dict(documents=hits)  # noqa: C408

    return corrective_rag().add_node(search_web).add_edge(START, "search_web")


def retrievers(router, *paths):
    nodes = [(name, lambda state, name=name: {"documents": [name]}) for name in ("web", "index")]
    builder = wired(
        Rag, [*nodes, *quiet("answer_it")], ("web", "answer_it"), ("index", "answer_it")
    )
    return builder.add_conditional_edges(START, router, *paths)


@case(inputs=QUESTION)
def a_model_picks_one_retriever():
    model = Service({"source": "web"})
    return retrievers(lambda state: model.ask(state["question"])["source"], ["web", "index"])


@case(inputs=QUESTION)
def a_table_picks_one_retriever():
    table = {"news": "web", "manual": "index"}
    return retrievers(lambda state: table.get(state.get("source"), "index"))


@case("concurrent-update/documents", inputs=[{"source": "both"}])
def a_router_that_sometimes_picks_both_retrievers():
    def route(state) -> list[str] | str:
        return ["web", "index"] if state["source"] == "both" else state["source"]

    return retrievers(route, ["web", "index"])


@case("concurrent-update/documents", inputs=QUESTION)
def two_routers_on_one_node():
    def by_topic(state):
        return "index"

    return retrievers(lambda state: "web").add_conditional_edges(START, by_topic)


@case("concurrent-update/documents", inputs=QUESTION)
def a_router_that_maps_settings_to_sends():
    enabled = {"web": True, "index": True}

    def fan_out(state):
        return [Send(name, state) for name in enabled]

    return retrievers(fan_out, ["web", "index"])


class Essay(TypedDict, total=False):
    topic: str
    sections: list[dict]
    written: Annotated[list[str], operator.add]
    by_title: Annotated[dict, operator.or_]
    progress: str
    essay: str


class SectionTask(TypedDict):
    section: dict


SECTIONS = [{"sections": [{"title": "a"}, {"title": "b"}]}]


def orchestrated(worker, assign=None):
    def to_workers(state):
        return [Send("worker", {"section": section}) for section in state["sections"]]

    edges = (START, "plan"), ("worker", "combine")
    builder = wired(Essay, [*quiet("plan", "combine"), ("worker", worker)], *edges)
    return builder.add_conditional_edges("plan", assign or to_workers, ["worker", "combine"])


@case(inputs=SECTIONS, twice=True)
def workers_that_write_under_their_own_titles():
    def worker(task: SectionTask):
        return {"by_title": {task["section"]["title"]: "text"}, "written": ["text"]}

    return orchestrated(worker)


@case("concurrent-update/progress", inputs=SECTIONS)
def workers_that_also_report_progress():
    def worker(task: SectionTask):
        update = {"written": ["text"]}
        update["progress"] = f"wrote {task['section']['title']}"
        return update

    return orchestrated(worker)


@case("concurrent-update/progress", inputs=SECTIONS)
def workers_that_are_sent_with_map():
    def assign(state):
        if not state["sections"]:
            return "combine"
        return list(map(lambda one: Send("worker", {"section": one}), state["sections"]))  # noqa: C417

    return orchestrated(lambda task: {"progress": "done"}, assign)


@case("concurrent-update/progress", inputs=SECTIONS)
def workers_that_are_sent_by_a_generator():
    def sends(sections):
        for number, section in enumerate(sections):
            yield Send("worker", {"section": section, "number": number})

    return orchestrated(lambda task: {"progress": "done"}, lambda s: list(sends(s["sections"])))


@case(inputs=SECTIONS)
def one_worker_for_the_first_section():
    def assign(state):
        return [Send("worker", {"section": section}) for section in state["sections"][:1]]

    return orchestrated(lambda task: {"progress": "done"}, assign)


@case("concurrent-update/progress", inputs=SECTIONS)
def workers_that_are_a_subgraph():
    class Work(TypedDict, total=False):
        section: dict
        progress: str

    inner = wired(Work, [("write", lambda state: {"progress": "done"})], (START, "write"))
    return orchestrated(inner.compile())


@case(inputs=SECTIONS, twice=True)
def workers_that_lead_to_one_writer_of_a_plain_key():
    builder = orchestrated(lambda task: {"written": ["text"]})
    builder.add_node("polish", lambda state: {"essay": " ".join(state["written"])})
    return builder.add_edge("combine", "polish")


@case(advice=["mixed-routing/plan"], inputs=SECTIONS, twice=True)
def sends_beside_an_edge_to_a_deferred_collector():
    nodes = [*quiet("plan"), ("worker", lambda task: {"written": ["text"]})]
    builder = wired(Essay, nodes, (START, "plan"), ("plan", "collect"))
    builder.add_node("collect", lambda state: {"essay": "all"}, defer=True)
    return builder.add_conditional_edges(
        "plan", lambda state: [Send("worker", one) for one in state["sections"]], ["worker"]
    )


class Stage(str, Enum):  # noqa: UP042
    INTAKE = "intake"
    FRAUD = "fraud"
    CREDIT = "credit"
    DECIDE = "decide"


class Loan(BaseModel):
    amount: int = 0
    risk: float = 0
    score: int = 0
    status: str = "new"
    notes: Annotated[list[str], operator.add] = Field(default_factory=list)


class Verdict(BaseModel):
    risk: float
    status: str


def timed(function):
    @wraps(function)
    async def wrapper(*args, **kwargs):
        try:
            result = await function(*args, **kwargs)
            log.debug("%s gave %s", function.__name__, result)
            return result
        finally:
            log.debug("done")

    return wrapper


class Underwriting:
    def __init__(self, bureau=None):
        self.bureau = bureau or Service(700)

    def build(self):
        builder = StateGraph(Loan)
        for stage in Stage:
            builder.add_node(stage.value, getattr(self, stage.value), retry_policy=RetryPolicy())
        builder.set_entry_point(Stage.INTAKE.value)
        for stage in (Stage.FRAUD, Stage.CREDIT):
            builder.add_edge(Stage.INTAKE.value, stage.value)
        builder.add_edge([Stage.FRAUD.value, Stage.CREDIT.value], Stage.DECIDE.value)
        return builder.compile()

    def intake(self, state):
        return {"status": "open", "notes": ["opened"]}

    @timed
    async def fraud(self, state):
        return {"risk": 0.1, **self._noted("fraud")}

    @timed
    async def credit(self, state):
        return {"score": self.bureau.ask(state.amount), "status": "scored"} | self._noted("credit")

    def decide(self, state):
        return {"status": "approved" if state.score > 600 else "declined"}

    @staticmethod
    def _noted(text):
        return {"notes": [text]}


@case()
def a_class_that_builds_its_graph():
    return Underwriting().build()


@case("concurrent-update/status")
def a_subclass_that_adds_to_an_update():
    class Stricter(Underwriting):
        async def fraud(self, state):
            update = await super().fraud(state)
            update.update(status="checked")
            return update

    return Stricter().build()


@case("concurrent-update/status")
def an_update_that_is_a_dumped_model():
    class Modelled(Underwriting):
        def fraud(self, state):
            return Verdict(risk=0.2, status="checked").model_dump()

    return Modelled().build()


@case("concurrent-update/status")
def an_update_that_is_given_back_by_a_thread():
    class Threaded(Underwriting):
        async def fraud(self, state):
            return await asyncio.wait_for(asyncio.to_thread(self._check, state), timeout=5)

        def _check(self, state):
            return {"risk": 0.3, "status": "checked"}

    return Threaded().build()


@case()
def an_update_that_a_service_makes():
    class Remote(Underwriting):
        def fraud(self, state):
            return Service({"risk": 0.3}).ask(state.amount)

    return Remote().build()


@case("echoed-update/decide/notes")
def a_last_node_that_changes_its_state_and_returns_it():
    class InPlace(Underwriting):
        def decide(self, state):
            state.status = "approved"
            return state

    return InPlace().build()


@case()
def a_last_node_that_returns_a_new_state_object():
    class Fresh(Underwriting):
        def decide(self, state):
            return Loan(amount=state.amount, status="approved", notes=["decided"])

    return Fresh().build()


class Ticket(TypedDict):
    text: str
    tries: NotRequired[int]
    draft: NotRequired[str]
    approved: NotRequired[bool]
    trail: Annotated[list[str], operator.add]


def drafting(review, *edges):
    def write(state):
        return {"draft": "text", "tries": state.get("tries", 0) + 1}

    nodes = [write, ("review", review), *quiet("publish")]
    return wired(Ticket, nodes, (START, "write"), ("write", "review"), *edges)


@case(twice=True)
def a_review_that_sends_back_or_on():
    def review(state) -> Command[Literal["write", "publish"]]:
        verdict = Service({"ok": False}).ask(state["draft"])
        if verdict["ok"] or state["tries"] >= 2:  # noqa: SIM108
            goto = "publish"
        else:
            goto = "write"
        return Command(update={"approved": verdict["ok"]}, goto=goto)

    return drafting(review, ("publish", END))


@case("mixed-routing/review", inputs=[])
def a_person_who_rejects_and_is_overruled_by_an_edge():
    def review(state):
        if interrupt({"draft": state["draft"]}) == "reject":
            return Command(goto=END, update={"approved": False})
        return {"approved": True}

    return drafting(review, ("review", "publish"))


@case("endless-loop/publish")
def a_loop_whose_every_route_comes_back():
    builder = drafting(lambda state: {}, ("publish", "write"))
    routes = {True: "publish", False: "write"}
    return builder.add_conditional_edges("review", lambda state: state["tries"] > 1, routes)


@case("endless-loop/review")
def a_loop_whose_map_sends_its_exit_back():
    def judge(state) -> Literal["again", "done"]:
        return "done" if state["tries"] > 1 else "again"

    routes = {"again": "write", "done": "write"}
    return drafting(lambda state: {}).add_conditional_edges("review", judge, routes)


@case("endless-loop/review")
def a_loop_whose_exit_tests_a_key_that_it_never_changes():
    def judge(state):
        return "publish" if state.get("approved") else "write"

    return drafting(lambda state: {}).add_conditional_edges("review", judge).compile()


@case(advice=["endless-loop/review"], inputs=[])
def the_same_loop_in_a_builder_that_may_get_a_breakpoint():
    judge = lambda state: "publish" if state.get("approved") else "write"  # noqa: E731
    return drafting(lambda state: {}).add_conditional_edges("review", judge)


@case(inputs=[])
def the_same_loop_with_a_breakpoint():
    return the_same_loop_in_a_builder_that_may_get_a_breakpoint().compile(
        interrupt_before=["review"]
    )


@case("endless-loop/review")
def a_loop_with_no_exit_that_checks_its_input():
    def review(state):
        if not state["draft"]:
            raise ValueError("there is no draft")
        return {"approved": False}

    return drafting(review, ("review", "write"))


@case(twice=True)
def a_loop_whose_router_counts_in_a_dict():
    seen = defaultdict(int)

    def judge(state):
        seen["review"] += 1
        return "publish" if seen["review"] > 1 else "write"

    return drafting(lambda state: {}).add_conditional_edges("review", judge)


@case(twice=True)
def a_loop_whose_router_follows_a_script():
    script = ["write", "publish"]
    return drafting(lambda state: {}).add_conditional_edges("review", lambda state: script.pop(0))


@dataclass
class Switches:
    again: bool = True
    plan: dict = field(default_factory=lambda: {"next": "write"})


@case(twice=True)
def a_loop_that_a_node_ends_by_changing_a_shared_table():
    switches = Switches()

    def review(state):
        if state["tries"] > 1:
            switches.plan["next"] = "publish"
        return {}

    return drafting(review).add_conditional_edges("review", lambda state: switches.plan["next"])


@case(twice=True)
def a_loop_that_a_node_ends_with_setattr():
    switches = Switches()

    def review(state):
        setattr(switches, "again", state["tries"] < 2)  # noqa: B010
        return {}

    return drafting(review).add_conditional_edges(
        "review", lambda state: "write" if switches.again else "publish"
    )


@case(twice=True)
def a_router_that_leaves_the_loop_with_an_empty_list():
    return drafting(lambda state: {}).add_conditional_edges(
        "review", lambda state: [] if state["tries"] > 1 else ["write"]
    )


@case(twice=True)
def a_router_with_a_loop_of_its_own():
    def judge(state):
        target = "write"
        attempts = 0
        while attempts < 5:
            attempts += 1
            if attempts == 4 and state["tries"] > 1:
                target = "publish"
        return target

    return drafting(lambda state: {}).add_conditional_edges("review", judge)


@case(twice=True)
def a_router_that_decides_in_an_inner_function():
    def judge(state):
        target = "write"

        def consider():
            nonlocal target
            if state["tries"] > 1:
                target = "publish"

        consider()
        return target

    return drafting(lambda state: {}).add_conditional_edges("review", judge)


@case(twice=True)
def a_router_whose_helper_fills_its_list():
    def add_exit(targets, state):
        if state["tries"] > 1:
            targets[0] = "publish"

    def judge(state):
        targets = ["write"]
        add_exit(targets, state)
        return targets

    return drafting(lambda state: {}).add_conditional_edges("review", judge)


@case(twice=True)
def a_router_that_leaves_the_loop_on_an_error():
    def judge(state):
        target = "write"
        try:
            target = "publish"
            Service(1).ask(1 / (state["tries"] - 1))
        except ZeroDivisionError:
            target = "write"
        return target

    return drafting(lambda state: {}).add_conditional_edges("review", judge)


@case(twice=True)
def a_router_whose_map_holds_only_the_answers_that_it_gives_here():
    def judge(state):
        if state.get("text") == "legal":
            return "lawyer"
        return "publish" if state["tries"] > 1 else "write"

    builder = drafting(lambda state: {}).add_node("lawyer", lambda state: {})
    return builder.add_conditional_edges("review", judge, ["lawyer", "publish", "write"])


class Team(MessagesState):
    next: str
    trail: Annotated[list[str], operator.add]


HELLO = [{"messages": [{"role": "user", "content": "hello"}]}]
MEMBERS = ["researcher", "coder"]


def member(name):
    def work(state) -> Command[Literal["supervisor"]]:
        message = {"role": "assistant", "content": name}
        return Command(update={"messages": [message], "next": name}, goto="supervisor")

    return work


@case(inputs=HELLO, twice=True)
def a_team_whose_supervisor_is_a_model():
    model = Service({"next": "coder"}, {"next": "FINISH"})

    def supervisor(state) -> Command[Literal["researcher", "coder", "__end__"]]:
        goto = model.ask(state["messages"])["next"]
        if goto == "FINISH":
            goto = END
        return Command(goto=goto, update={"next": goto})

    return wired(Team, [supervisor, *((n, member(n)) for n in MEMBERS)], (START, "supervisor"))


@case("endless-loop/coder", inputs=HELLO)
def a_team_whose_supervisor_cannot_finish():
    model = Service({"next": "coder"})
    builder = wired(Team, [*quiet(*MEMBERS), ("supervisor", lambda state: model.ask(state))])
    for name in (START, *MEMBERS):
        builder.add_edge(name, "supervisor")
    routes = {name: name for name in MEMBERS}
    return builder.add_conditional_edges("supervisor", lambda state: state["next"], routes)


@case(inputs=HELLO)
def nodes_that_return_all_messages_to_add_messages():
    def reply(state):
        return {"messages": state["messages"] + [{"role": "assistant", "content": "hi"}]}

    return wired(Team, [("a", reply), ("b", reply)], (START, "a"), ("a", "b"))


class Chat(TypedDict, total=False):
    messages: Annotated[list, operator.add]
    trail: Annotated[list, operator.add]
    cost: Annotated[float, operator.add]
    best: Annotated[float, lambda old, new: max(old, new)]
    recent: Annotated[list, lambda old, new: (old + new)[-5:]]
    status: Annotated[str, lambda old, new: new or old]
    facts: Annotated[dict[str, Any], lambda old, new: {**old, **new}]


def after_a_first_node(update, inner_node=lambda state: {}):
    inner = wired(Chat, [("inner", inner_node)], (START, "inner")).compile()
    nodes = [("first", lambda state: update), ("team", inner)]
    return wired(Chat, nodes, (START, "first"), ("first", "team"))


@case("echoed-update/team/cost", inputs=[])
def a_subgraph_shares_a_running_total():
    return after_a_first_node({"cost": 1.5})


@case("echoed-update/team/recent", inputs=[])
def a_subgraph_shares_a_window():
    return after_a_first_node({"recent": ["a"]})


@case()
def a_subgraph_shares_keys_whose_reducers_tolerate_it():
    return after_a_first_node({"best": 2.0, "status": "open", "facts": {"a": 1}})


@case("echoed-update/team/messages", inputs=[])
def a_subgraph_that_answers_the_last_of_appended_messages():
    return after_a_first_node({}, lambda state: {"messages": [state["messages"][-1]]})


@case(inputs=HELLO)
def a_subgraph_shares_messages_through_a_wrapper_of_add_messages():
    def last_ten(old, new):
        return add_messages(old, new)[-10:]

    class Short(TypedDict):
        messages: Annotated[list, last_ten]

    inner = wired(Short, quiet("inner"), (START, "inner")).compile()
    first = ("first", lambda state: {"messages": [{"role": "assistant", "content": "hi"}]})
    return wired(Short, [first, ("team", inner)], (START, "first"), ("first", "team"))


class Finding(BaseModel):
    url: str


@case()
def a_subgraph_shares_records_that_are_merged_by_a_field():
    def by_url(old, new):
        return list({finding.url: finding for finding in [*old, *new]}.values())

    class Research(TypedDict):
        findings: Annotated[list[Finding], by_url]

    inner = wired(Research, quiet("inner"), (START, "inner")).compile()
    first = ("first", lambda state: {"findings": [Finding(url="a")]})
    return wired(Research, [first, ("team", inner)], (START, "first"), ("first", "team"))


@case()
def a_node_that_filters_what_it_hands_back():
    def tidy(state):
        trail = list(state["trail"])
        trail.clear()
        trail.append("tidy")
        return {"trail": trail}

    return wired(Chat, [("a", lambda s: {"trail": ["a"]}), tidy], (START, "a"), ("a", "tidy"))


@case()
def a_node_that_drops_the_list_from_a_subgraphs_result():
    inner = wired(Chat, [("b", lambda state: {"status": "b"})], (START, "b")).compile()

    def team(state):
        result = inner.invoke(state)
        return {key: value for key, value in result.items() if key in ("status", "best")}

    return wired(Chat, [("a", lambda s: {"trail": ["a"]}), team], (START, "a"), ("a", "team"))


@case("echoed-update/b/trail")
def a_node_that_spreads_its_state():
    def b(state):
        return {**state, "status": "done"}

    return wired(Chat, [("a", lambda s: {"trail": ["a"]}), b], (START, "a"), ("a", "b"))


@case("echoed-update/b/trail")
def a_node_that_appends_in_place_and_returns_the_list():
    def b(state):
        trail = state.get("trail", [])
        trail.append("b")
        return {"trail": trail}

    return wired(Chat, [("a", lambda s: {"trail": ["a"]}), b], (START, "a"), ("a", "b"))


def pipeline(*edges, **own):
    ends = [end if isinstance(end, list) else [end] for edge in edges for end in edge]
    names = {name for end in ends for name in end}
    nodes = [(name, own.get(name, lambda state: {})) for name in sorted(names - {START, END})]
    return wired(Rag, nodes, *edges)


@case("uneven-join/report")
def three_branches_of_which_one_is_left_out_of_the_join():
    starts = [(START, name) for name in ("prices", "news", "filings")]
    return pipeline(
        *starts, ("news", "rank"), (["prices", "rank"], "report"), ("filings", "report")
    )


@case("uneven-join/report")
def uneven_branches_that_a_router_starts_together():
    builder = pipeline(("news", "rank"), ("rank", "report"), ("prices", "report"))
    return builder.add_conditional_edges(START, lambda state: ["news", "prices"])


@case(inputs=[{"source": "news"}, {"source": "prices"}])
def uneven_branches_of_which_a_router_starts_one():
    builder = pipeline(("news", "rank"), ("rank", "report"), ("prices", "report"))
    return builder.add_conditional_edges(START, lambda state: state["source"], ["news", "prices"])


@case()
def uneven_branches_that_meet_only_at_end():
    return pipeline((START, "a"), (START, "b"), ("b", "c"), ("a", END), ("c", END))


@case("uneven-join/report")
def uneven_branches_into_a_node_that_only_acts():
    def report(state):
        log.info("sending %s", state.get("answer"))
        return {}

    edges = (START, "a"), (START, "b"), ("b", "c"), ("a", "report"), ("c", "report")
    return pipeline(*edges, report=report)


@case("uneven-join/report")
def uneven_branches_into_a_node_with_a_default():
    def report(state):
        if state.get("documents"):
            return {"answer": "found"}
        return {"answer": "nothing"}

    edges = (START, "a"), (START, "b"), ("b", "c"), ("a", "report"), ("c", "report")
    return pipeline(*edges, report=report)


@case(advice=["uneven-join/alert"], inputs=[{"source": "", "answer": ""}])
def branches_that_each_may_raise_an_alert():
    builder = pipeline((START, "a"), (START, "b"), ("b", "c"), ("alert", END))
    builder.add_node("a2", lambda state: {})
    builder.add_conditional_edges("a", lambda state: "alert" if state["source"] else "a2")
    return builder.add_conditional_edges("c", lambda state: "alert" if state["answer"] else END)


@case(inputs=[{"source": "a"}, {"source": "b"}])
def a_join_after_a_branch_with_alternatives():
    edges = (START, "fetch"), (START, "side"), ("a", "merge"), ("b", "merge")
    builder = pipeline(*edges, (["merge", "side"], "report"))
    return builder.add_conditional_edges("fetch", lambda state: state["source"], ["a", "b"])


class Booking(TypedDict, total=False):
    flight: str
    hotel: str
    status: str
    trail: Annotated[list[str], operator.add]


def saga(undo_flight, undo_hotel):
    builder = StateGraph(Booking)
    builder.add_node("flight", lambda state: {"flight": "f"}, error_handler=undo_flight)
    builder.add_node("hotel", lambda state: {"hotel": "h"}, error_handler=undo_hotel)
    builder.add_node("confirm", lambda state: {"status": "booked"})
    builder.add_node("refund", lambda state: {"status": "refunded"})
    builder.add_edge(START, "flight").add_edge(START, "hotel")
    return builder.add_edge(["flight", "hotel"], "confirm")


@case()
def parallel_bookings_whose_handlers_compensate():
    def undo(state) -> Command[Literal["refund"]]:
        return Command(update={"trail": ["undo"]}, goto="refund")

    return saga(undo, undo)


@case("concurrent-update/status", inputs=[])
def parallel_bookings_whose_handlers_share_a_key():
    return saga(lambda state: {"status": "no flight"}, lambda state: {"status": "no hotel"})


@case(inputs=[])
def a_handler_that_sends_its_node_round_again():
    builder = StateGraph(Booking)
    builder.add_node("flight", lambda s: {}, error_handler=lambda s: Command(goto="flight"))
    return builder.add_edge(START, "flight").add_edge("flight", END)


@case(advice=["endless-loop/poll"], inputs=[])
def a_loop_that_only_a_handler_leaves():
    builder = StateGraph(Booking).add_node("done", lambda state: {})
    builder.add_node(
        "poll", lambda s: Service({}).ask(), error_handler=lambda s: Command(goto="done")
    )
    return builder.add_edge(START, "poll").add_edge("poll", "poll")


class Public(TypedDict):
    answer: str


@case(advice=["private-key-streamed/state"], inputs=QUESTION)
def nodes_that_pass_a_private_schema():
    class Scratch(TypedDict):
        reasoning: str

    def think(state: Rag) -> Scratch:
        return {"reasoning": "because"}

    def say(state: Scratch) -> Public:
        return {"answer": state["reasoning"]}

    return wired(Rag, [think, say], (START, "think"), ("think", "say"))


@case(advice=["private-key-streamed/state"], inputs=QUESTION)
def a_hidden_key_that_only_sounds_like_a_credential():
    class Inner(Rag):
        has_api_key: bool
        is_secret: bool

    check = ("check", lambda state: {"has_api_key": True, "is_secret": False})
    return wired(Inner, [check], (START, "check"), output_schema=Public)
