"""Ways of writing a graph that tutorials and templates teach, with nothing named to stepstorm."""

from contextlib import suppress
from pathlib import Path
from typing import TypedDict

import httpx
import pytest
from chaos_graphs import State, doing
from langchain_core.messages import AIMessage
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import tool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import interrupt

from stepstorm.chaos import Chaos, Untestable
from stepstorm.harness.chaos.text import chaos_outline
from stepstorm.harness.report.terminal import report_lines

URL = "http://127.0.0.1:9"
CALL = {"messages": [AIMessage("", tool_calls=[{"name": "buy", "args": {}, "id": "1"}])]}
ASKING = f"""
import httpx
from langchain_core.tools import tool
from langgraph.func import entrypoint
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import interrupt

@tool(description="Buys.")
def buy():
    return interrupt("Buy?") == "proceed" and httpx.post("{URL}/orders").status_code

agent = StateGraph(MessagesState).add_node(ToolNode([buy])).add_edge(START, "tools")

@entrypoint()
def workflow(order: dict):
    return interrupt("Buy?")["action"] == "approve" and httpx.post("{URL}/orders").status_code
"""


def alone(node, name="tools", schema=MessagesState):
    return StateGraph(schema).add_node(name, node).add_edge(START, name)


def test_a_tool_node_with_a_fallback_runs():
    @tool(description="Buys.")
    def buy():
        return httpx.post(f"{URL}/orders").status_code

    tools = ToolNode([buy]).with_fallbacks([RunnableLambda(lambda state: {})])
    [finding] = Chaos(alone(tools), CALL).run("tools:POST /orders#1:crash").findings
    assert finding.id == "duplicate-effect/tools/POST /orders"


@pytest.mark.parametrize(
    ("name", "guess"),
    [("agent", '"proceed"'), ("workflow", '{"approve": true, "action": "approve"}')],
)
@pytest.mark.slow
def test_decorated_code_gets_the_answer_that_it_looks_for(name, guess):
    Path("asking.py").write_text(ASKING)
    report = Chaos(f"asking.py:{name}", CALL).sweep(["fault-free"])
    assert [endpoint.name for endpoint in report.endpoints] == ["POST /orders"]
    assert f"answered with {guess}, which" in report.notes[0]


def test_a_yes_that_leads_to_a_failure_is_not_passed_over():
    def work():
        return interrupt("Pay?") == "yes" and bytes.fromhex(httpx.get(f"{URL}/iban").json()["iban"])

    report = Chaos(doing(work), {}).sweep(["fault-free"])
    assert any(note.startswith('Not tested: the answer "yes"') for note in report.notes)
    assert "invented for GET /iban" in report.inconclusive[0]


class Essay(TypedDict):
    topic: str
    human_feedback: str
    draft: str


def reviewed():
    def write(state):
        return {"draft": state["topic"] + state.get("human_feedback", "")}

    builder = alone(write, "write", Essay).add_node("review", lambda state: None)
    builder.add_edge("write", "review")
    builder.add_conditional_edges("review", lambda it: "write" if it.get("human_feedback") else END)
    return builder.compile(interrupt_before=["review"])


def test_what_a_person_sets_at_a_breakpoint_is_not_made_up():
    chaos = Chaos(reviewed())
    assert chaos.run("fault-free").finished
    assert list(chaos.made_up_input) == ["topic"]


def test_an_endless_breakpoint_is_not_blamed_on_answers():
    with pytest.raises(Untestable, match=r"comes back to a breakpoint.*--input"):
        Chaos(reviewed(), {"topic": "a", "human_feedback": "Again."}).run("fault-free")


def test_a_swallowed_error_is_laid_to_the_node_that_catches_it():
    def fetch(state):
        return {"messages": [AIMessage(httpx.get(f"{URL}/page").json()["text"])]}

    inner = alone(fetch, "fetch").compile()

    def supervise(state):
        with suppress(httpx.HTTPError):
            return inner.invoke(state)

    trial = Chaos(
        alone(supervise, "supervise"), {"messages": []}, stubs={"*": {"text": "Hi."}}
    ).run("supervise/fetch:GET /page#1:reset")
    [advice] = [it for it in trial.advice if it.check == "error-swallowed"]
    assert advice.node == "supervise"
    assert advice.summary.endswith('lacks {"type":"ai","content":"Hi."}.')


def test_a_deep_node_keeps_the_timeline_in_columns_and_a_placeholder_stays_out_of_ids():
    inner = doing(lambda: httpx.post(f"{URL}/accounts/placeholder/sms").status_code).compile()
    name = "research_supervisor_tools"
    report = Chaos(alone(inner, name, State), {}).sweep([f"{name}/work#1:end:error"])
    assert report.findings[0].id == f"duplicate-effect/{name}/work/POST /accounts/*/sms"
    assert any("  .../work  " in it.plain for it in report_lines(chaos_outline(report), 100))


def test_a_librarys_tool_in_a_node_gets_remedies_that_its_caller_can_follow():
    library = {"__name__": "langchain_search", "httpx": httpx, "suppress": suppress}
    source = (
        "def search():\n"
        "    with suppress(httpx.HTTPStatusError):\n"
        f"        return httpx.get('{URL}/hits', timeout=None).raise_for_status().json()\n"
        "    return {'error': 'It failed.'}\n"
    )
    exec(compile(source, "<library>", "exec"), library)
    search = tool(description="Searches.")(library["search"])
    chaos = Chaos(doing(lambda: search.invoke({})["hits"]), {}, stubs={"*": {"hits": []}})
    waits, fails = (chaos.run(f"work:GET /hits#1:{it}").advice[0].remedy for it in ("hang", "503"))
    assert waits.startswith("The tool is a library's.")
    assert fails.startswith("The tool returns its error")
