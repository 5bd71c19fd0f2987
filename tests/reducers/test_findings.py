"""What is a finding, what is advice, and what is left to the table."""

import json
import operator
from pathlib import Path
from typing import Annotated, TypedDict

import pytest
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Send

from stepstorm import check_reducers
from stepstorm.api.reducers import REFERENCE, options_of
from stepstorm.fixtures.reducers import templates
from stepstorm.harness.reducers.discovery import discover
from stepstorm.harness.reducers.run import examine_all

pytestmark = pytest.mark.usefixtures("one_process")

FIRST, EMPTY = "on the first update", "when the state or the update is empty"
NONE, ALLOWED = "on a None that its hints allow", "on an input that its hints allow"


@pytest.fixture(scope="module")
def examined():
    reducers = {it.name: it for it in discover([templates], all_functions=True)}

    def examine(name):
        cases = 200 if name == "put_or_delete" else 30  # A removal seldom meets its key.
        return examine_all([reducers[name]], options_of([], 1, cases), REFERENCE)

    return examine


@pytest.mark.parametrize(
    ("name", "when"),
    [
        ("sum_usage", FIRST),
        ("skip_a_repeat", FIRST),
        ("best_only", EMPTY),
        ("State.errors", NONE),
        ("put_or_delete", "when a removal comes twice"),
        ("one_or_many", ALLOWED),
        ("without_blanks", ALLOWED),
        ("State.metadata", ALLOWED),
    ],
)
@pytest.mark.slow
def test_to_raise_on_ordinary_input_is_a_finding(examined, name, when):
    [finding] = examined(name).findings
    assert (finding.id, finding.summary) == (f"raises/{name}", f"{name} raises {when}")
    with pytest.raises((LookupError, TypeError, ValueError, RuntimeError)) as raised:
        exec(finding.counterexample, {})
    assert finding.observed[-1].value.startswith(f"raises {raised.typename}")


@pytest.mark.parametrize(
    ("name", "advised"),
    [
        ("same_owner", False),
        ("most_severe", False),
        ("later_time", False),
        ("last_write", False),
        ("ticket_numbers", True),
        ("edit_steps", True),
    ],
)
def test_a_refusal_or_a_made_up_value_is_none(examined, name, advised):
    report = examined(name)
    assert report.findings == ()
    assert any(it.check == "raises" for it in report.advice) == advised


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("State.researcher_messages", "holds"),
        ("State.chat_history", "holds"),
        ("State.past_steps", "broken"),
        ("new_turns_only", "broken"),
    ],
)
@pytest.mark.slow
def test_a_message_that_is_loaded_as_a_list_is_the_same_message(examined, name, status):
    report = examined(name)
    assert report.reducers[0].laws["round-trip"] == status
    assert report.advice == () or name == "new_turns_only"


class Log(TypedDict):
    log: Annotated[list[int], operator.add]


def order_advice(*builders):
    report = check_reducers(*builders, cases=8)
    assert report.reducers[0].laws["order-independent"] == "broken"
    return [advice.consequence.partition(" in one")[0] for advice in report.advice]


@pytest.mark.slow
def test_order_gets_advice_only_where_writers_are_parallel():
    def builder():
        writers = StateGraph(Log).add_node("a", lambda state: {"log": [1]})
        return writers.add_node("b", lambda state: {"log": [2]})

    in_turn = builder().add_edge(START, "a").add_edge("a", "b")
    together = builder().add_edge(START, "a").add_edge(START, "b")
    sent = builder().add_conditional_edges(START, lambda s: [Send("a", n) for n in s["log"]])
    assert order_advice(in_turn, builder()) == []
    assert order_advice(in_turn, together) == ["'a' and 'b' can write 'log'"]
    assert order_advice(sent) == ["Sends to 'a' can write 'log'"]


def test_a_repeat_gets_advice_if_most_repeats_are_dropped():
    def merge(left: dict[str, int], right: tuple[str, int]):
        key, count = right
        return {**left, key: count + (left.get(key, 0) if count == 8 else 0)}

    assert [it.id for it in check_reducers(merge, cases=100).advice] == ["idempotent/merge"]


DELTA = """
    import operator
    from typing import Annotated, TypedDict
    from langgraph.channels import DeltaChannel

    def unseen(state: list[int], writes: list[int]):
        return state + [it for it in writes if it not in state]

    class State(TypedDict):
        urls: Annotated[list[int], DeltaChannel(unseen)]
        steps: Annotated[int, operator.add]
"""
FEW = ("--seed", "1", "--examples", "12")


@pytest.mark.slow
def test_a_reducer_that_depends_on_batching_is_found_stored_and_replayed(cli, project):
    outcome = cli("reducers", project("delta.py", DELTA), *FEW, "--json", "r.json")
    [finding] = outcome.report["findings"]
    assert (outcome.code, finding["id"]) == (1, "batching-invariant/unseen")
    statuses = [it["laws"]["batching-invariant"] for it in outcome.report["reducers"]]
    assert statuses == ["broken", "not-applicable"]
    with pytest.raises(AssertionError):
        exec(cli("export", finding["replay"]).out, {})
    assert cli("replay", finding["replay"]).code == 1

    gate = ("reducers", "delta.py:unseen", *FEW, "--baseline", "known.json")
    assert cli(*gate, "--update-baseline").code == 0
    [entry] = json.loads(Path("known.json").read_bytes())["entries"]
    assert entry["id"] == finding["id"]
    project("delta.py", DELTA.replace(" if it not in state", ""))
    assert len(cli(*gate, "--json", "r.json").report["baseline"]["stale"]) == 1


@pytest.mark.slow
def test_a_crash_is_replayed_and_can_be_excused(cli, project):
    spec = project("top.py", "def top(a: list[int], b: list[int]): return [max(a + b)]") + ":top"
    gate = ("reducers", spec, "--seed", "1", "--examples", "30", "--baseline", "known.json")
    [finding] = cli(*gate[:-2], "--json", "r.json").report["findings"]
    assert cli("replay", finding["replay"]).code == 1
    assert (cli(*gate, "--update-baseline").code, cli(*gate).code) == (0, 0)


def test_the_law_can_be_required_of_a_bare_function():
    def decayed(state: float, writes: list[float]):
        return state / 2 + sum(writes)

    assert "batching-invariant" not in check_reducers(decayed, cases=8).reducers[0].laws
    with pytest.raises(AssertionError, match="FAIL batching-invariant"):
        check_reducers(decayed, require="batching-invariant", cases=8)


def test_langgraph_loads_another_value_than_such_a_run_had():
    class State(TypedDict):
        urls: Annotated[list[str], DeltaChannel(templates.unseen_only)]

    builder = StateGraph(State).add_node("a", lambda state: {"urls": ["a"]}).add_edge(START, "a")
    graph, config = builder.compile(InMemorySaver()), {"configurable": {"thread_id": "1"}}
    assert graph.invoke({"urls": ["a"]}, config)["urls"] == ["a"]
    assert graph.get_state(config).values["urls"] == ["a", "a"]


def test_an_entry_for_a_law_that_is_no_longer_required_is_not_stale(cli, project):
    spec = project("sums.py", "def add(a: int, b: int): return a + b") + ":add"
    gate = ("reducers", spec, *FEW, "--baseline", "known.json")
    assert cli(*gate, "--require", "idempotent", "--update-baseline").code == 0
    assert cli(*gate).code == 0
