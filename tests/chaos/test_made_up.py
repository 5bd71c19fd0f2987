"""The input, context and config that are made up where the user gives none."""

import dataclasses
import datetime
import enum
import operator
from typing import Annotated, Any, Literal, NotRequired, TypedDict

import pytest
from langchain_core.messages import AnyMessage
from langgraph.func import entrypoint
from langgraph.graph import START, MessagesState, StateGraph, add_messages
from langgraph.prebuilt import ToolNode
from langgraph.types import Command
from pydantic import BaseModel, Field

from stepstorm import engine
from stepstorm.chaos import BadSpec, Chaos, Untestable


def chain(schema, *nodes, lib=StateGraph, **schemas):
    builder = lib(schema, **schemas)
    for before, node in zip((START, *(it.__name__ for it in nodes)), nodes, strict=False):
        builder.add_node(node.__name__, node).add_edge(before, node.__name__)
    return builder


def made(graph, **settings):
    chaos = Chaos(graph, **settings)
    assert chaos.run("fault-free").finished
    return chaos.made_up_input


class Essay(TypedDict):
    topic: str
    customer_email: str
    draft: str
    critique: str
    sources: list[str]
    revision_count: int
    max_revisions: int
    style: str
    notes: Annotated[list[str], operator.add]
    final_answer: str
    remark: "NotRequired[str]"


def draft(state):
    update = {"revision_count": state["revision_count"] + 1, "topic": state["topic"]}
    update["draft"] = state.get("critique", "") + state["topic"]
    return update


def review(state):
    assert state["revision_count"] < state["max_revisions"]
    sources = [*state["sources"], state.get("style", "plain")]
    return Command(update=dict(sources=sources) | {"critique": state["draft"]})  # noqa: C408


@pytest.mark.parametrize("lib", [StateGraph, engine.StateGraph])
def test_an_input_has_what_is_read_and_not_what_the_graph_fills_in(lib):
    def ends(state):
        sources = [*state["sources"], state.get("style", "")]
        return {"sources": sources, "critique": ""} if state["max_revisions"] else {}

    graph = chain(Essay, draft, review if lib is StateGraph else ends, lib=lib)
    given = made(graph)
    assert set(given) == {"topic", "customer_email", "revision_count", "max_revisions", "sources"}
    assert (given["revision_count"], given["max_revisions"], given["sources"]) == (0, 2, [])
    assert "@example." in given["customer_email"]
    assert given == made(graph) != made(graph, seed=1)


def test_a_chat_gets_one_message_and_a_tool_its_users_id():
    def whoami(config: Any = None) -> str:
        """Names the user."""
        return config.get("configurable", {}).get("passenger_id", None)

    def greet(state, config):
        return {"messages": [("ai", whoami(config))]}

    chaos = Chaos(chain(MessagesState, greet).add_node("tools", ToolNode([whoami])))
    report = chaos.sweep(["fault-free"])
    [message] = report.made_up_input["messages"]
    assert message["role"] == "user"
    assert any(it.startswith("Made-up --config") and "passenger_id" in it for it in report.notes)


class Tier(enum.StrEnum):
    BASIC = "basic"
    GOLD = "gold"


class Line(BaseModel):
    quantity: int = Field(ge=5, alias="qty")
    gift_wrap: str = "none"


class Order(BaseModel, arbitrary_types_allowed=True):
    tier: Tier
    lines: list[Line] = Field(max_length=1)
    express: bool = True
    channel: str = ""
    lock: type(enum) | None
    total_price: int = 0


def test_what_may_steer_a_router_is_a_choice():
    def route(state):
        if state.channel == "phone" or not state.express:
            return "by_hand"
        return "gold" if state.tier is Tier.GOLD else "__end__"

    builder = StateGraph(Order).add_conditional_edges(START, route)
    chaos = Chaos(builder.add_node("gold", lambda _: {}).add_node("by_hand", lambda _: {}))
    assert chaos.run("fault-free").nodes == ("by_hand",)
    assert chaos.made_up_input | {"tier": ""} == {
        "tier": "",
        "lines": [{"qty": 5}],
        "express": True,
        "channel": "phone",
        "lock": None,
    }
    other = next(it for it in Tier if it != chaos.made_up_input["tier"])
    assert chaos.run(f"with input.tier={other}").finished


class Inbox(TypedDict):
    mail: dict


def parts_of(mail):
    return [line["price"] * 2 for line in mail["lines"]], mail["is_urgent"], mail["tags"][0]


def test_an_untyped_dict_gets_the_keys_that_are_read_even_where_no_source_shows_them():
    def triage(state):
        letter = state["mail"] or {}
        parts_of(mail=letter)
        return {"mail": {"text": "{subject}".format(**letter)}}

    mail = made(chain(Inbox, triage))["mail"]
    assert set(mail) == {"lines", "is_urgent", "tags", "subject"}
    assert [type(mail["lines"][0]["price"]), type(mail["is_urgent"])] == [int, bool]


def test_graphs_with_no_schema_get_an_input_too():
    @entrypoint()
    def flow(job: dict[str, int]):
        return job["words"] + 1

    def shout(state):
        return {"loud": state["city"].upper()}

    def reply(messages):
        return [("ai", messages[-1].content)]

    assert made(flow) == {"words": 2}
    assert list(made(chain(dict, shout))) == ["city"]
    assert made(chain(Annotated[list[AnyMessage], add_messages], reply))[0]["role"] == "user"


class Interview(TypedDict):
    messages: Annotated[list[AnyMessage], operator.add]
    lines: list[Line]
    extra: dict[str, Line]


def test_a_node_that_needs_objects_gets_them_also_from_the_printed_input():
    def ask(state):
        return {"lines": [(it.quantity, state["messages"][-1].content) for it in state["lines"]]}

    graph = chain(Interview, ask)
    assert Chaos(graph, made(graph)).run("fault-free").state["lines"][0][0] == 5


@dataclasses.dataclass
class Trip:
    start_date: datetime.date
    errors: list[str]
    days: int
    form_schema: dict


def test_a_key_that_is_changed_in_place_starts_empty():
    def count(state):
        assert not state.errors
        state.errors.append("none")
        state.days = (datetime.date(2040, 1, 1) - state.start_date).days
        return state

    given = made(chain(Trip, count))
    assert (given["errors"], given["days"], given["form_schema"]["type"]) == ([], 0, "object")


class Loose(TypedDict, total=False):
    query: str
    hint: str


def test_a_key_that_the_graph_changes_is_given_when_the_run_needs_it():
    def rewrite(state):
        return {"query": state.get("query").lower()}

    def refine(state):
        return {"hint": state.get("hint").lower()}

    assert set(made(chain(Loose, rewrite, refine))) == {"query", "hint"}


def test_a_failure_that_no_key_mends_names_the_option():
    def look_up(state):
        return {"mail": {}["absent"]}

    chaos = Chaos(chain(Inbox, look_up))
    with pytest.raises(Untestable, match=r"KeyError: 'absent'.*--input.*was made up"):
        chaos.points()
    assert "absent" not in str(chaos.made_up_input)


def test_a_schema_that_cannot_be_read_asks_for_an_input():
    @dataclasses.dataclass
    class Broken:
        query: str = dataclasses.field(default_factory=lambda: 1 / 0)

    with pytest.raises(BadSpec, match=r"ZeroDivisionError.*Give --input"):
        Chaos(chain(Broken, draft)).points()


def test_a_context_with_no_required_key_is_there_for_code_that_reads_it():
    def speak(state, runtime):
        return {"query": runtime.context.get("tone", "dry")}

    graph = chain(Loose, speak, context_schema=TypedDict("Tone", {"tone": str}))
    assert Chaos(graph, {}).run("fault-free").state == {"query": "dry"}


def test_none_is_an_input_and_a_given_one_gains_no_key():
    with pytest.raises(Untestable, match="EmptyInputError"):
        Chaos(chain(Essay, draft), None).points()
    with pytest.raises(Untestable, match="KeyError: 'revision_count'"):
        Chaos(chain(Essay, draft), {}).points()


@dataclasses.dataclass
class Plain:
    account_id: str
    tone: str = "dry"


class Checked(BaseModel):
    account_id: str
    tone: Literal["warm", "dry"] = "dry"


class Keys(TypedDict):
    account_id: str
    tone: str
    region: NotRequired[str]


def by_attribute(state, runtime, config):
    assert runtime.context.account_id == config["configurable"]["account_id"]
    return {"query": runtime.context.tone, "hint": config["configurable"]["tone"]}


def by_key(state, runtime):
    assert runtime.context["account_id"] != runtime.context["region"]
    return dict.fromkeys(("query", "hint"), runtime.context.get("tone", "dry"))


@pytest.mark.parametrize(
    ("schema", "node"), [(Plain, by_attribute), (Checked, by_attribute), (Keys, by_key)]
)
def test_a_context_has_its_defaults_and_its_required_fields(schema, node):
    graph = chain(Loose, node, context_schema=schema)
    assert Chaos(graph, {}).run("fault-free").state == {"query": "dry", "hint": "dry"}
    config = {"configurable": {"account_id": "mine", "tone": "warm"}}
    assert Chaos(graph, {}, config=config).run("fault-free").state["query"] == "warm"
