"""Where a model answers badly or anew, and how it carries on, whoever answers for it."""

import json
import operator
from contextlib import suppress
from typing import Annotated, TypedDict

import httpx
import pytest
import yaml
from chaos_llm import CHAT, URL, tool
from loopback import answering

from stepstorm import engine
from stepstorm.chaos import Chaos
from stepstorm.harness.chaos.faults import PERSISTENCE
from stepstorm.harness.chaos.play import bad_answers
from stepstorm.harness.chaos.wire.messages import Live
from stepstorm.harness.chaos.wire.unfinished import Unfinished

HELLO = {"messages": [{"role": "user", "content": "Pay order A-7"}]}
TOOLS = [tool("pay", order={"const": "A-7"})]
AT = f"agent:POST {CHAT}#"
KINDS = ("empty", "capped", "bad-arguments", "bad-arguments-schema", "unknown-tool", "doubled")


class State(TypedDict, total=False):
    messages: Annotated[list, operator.add]
    draft: str


def post(path, body, key=None, url=URL):
    headers = {"Idempotency-Key": key} if key else {}
    return httpx.post(url + path, json=body, headers=headers, timeout=5).raise_for_status().json()


def ask(messages, path=CHAT, url=URL, **more):
    return post(path, {"model": "m", "messages": messages, **more}, url=url)["choices"][0]


def result_of(call):
    try:
        order = json.loads(call["function"]["arguments"])["order"]
        {"pay": post}[call["function"]["name"]]("/payments", {"order": order}, call["id"])
        content = "Paid."
    except (KeyError, ValueError):
        content = "That call is wrong."
    return {"role": "tool", "tool_call_id": call["id"], "content": content}


def agent_graph(tries=100, tools=TOOLS, **where):
    def agent(state):
        message = ask(state["messages"], tools=tools, **where)["message"]
        is_blank = not (message["content"] or message.get("tool_calls"))
        return {"messages": [message, *[{"role": "user", "content": "Well?"}] * is_blank]}

    def act(state):
        return {"messages": list(map(result_of, state["messages"][-1]["tool_calls"]))}

    def route(state):
        last = state["messages"][-1]
        return (
            "act" if last.get("tool_calls") else again(state) if "Well?" in str(last) else "__end__"
        )

    def again(state):
        failures = sum(
            it["content"] in ("That call is wrong.", "Well?") for it in state["messages"]
        )
        return "agent" if failures < tries else "__end__"

    graph = engine.StateGraph(State).add_node(agent).add_node(act).add_edge("__start__", "agent")
    return graph.add_conditional_edges("agent", route).add_conditional_edges("act", again)


def one_node(agent):
    return engine.StateGraph(State).add_node("agent", agent).add_edge("__start__", "agent")


def completion(content=None, *orders, id="c"):
    function = [{"name": "pay", "arguments": json.dumps({"order": it})} for it in orders]
    calls = [{"id": f"{id}{n}", "function": it} for n, it in enumerate(function)]
    return {
        "choices": [{"message": {"role": "assistant", "content": content, "tool_calls": calls}}]
    }


def script(*orders):
    """It fails on any conversation but the one that it was written for."""
    answers = {1: completion(None, *orders), 2 + len(orders): completion("It is paid now.")}
    return lambda request: answers[len(request.json()["messages"])]


def paid(trial):
    return [write.body["order"] for write in trial.effects]


def bad_points(chaos):
    return {point.id.removeprefix(AT) for point in chaos.points() if point.has_bad_answer}


def logs(chaos, id):
    chaos.run(id)
    return next(it.log for point, it in chaos._session.played.items() if point.id == id)


def cassette(folder):
    calling, first = completion(None, "A-7"), HELLO["messages"]
    result = {"role": "tool", "tool_call_id": "c0", "content": "Paid."}
    histories = [first, [*first, calling["choices"][0]["message"], result]]
    interactions = [
        {
            "request": {
                "method": "POST",
                "uri": URL + CHAT,
                "body": json.dumps({"model": "m", "messages": messages, "tools": TOOLS}),
            },
            "response": {"status_code": 200, "headers": {}, "content": json.dumps(answer)},
        }
        for messages, answer in zip(
            histories, [calling, completion("It is paid now.")], strict=True
        )
    ]
    (path := folder / "model.yaml").write_text(yaml.safe_dump({"interactions": interactions}))
    return str(path)


@pytest.mark.parametrize(
    "who", ["built-in", pytest.param("stub", marks=pytest.mark.long), "cassette", "gateway"]
)
def test_the_model_mends_its_answer_and_pays_once(who, tmp_path):
    path, payments = "/llm" if who == "gateway" else CHAT, {"POST /payments": {"ok": True}}
    settings = {
        "built-in": {},
        "cassette": {"cassette": cassette(tmp_path), "stubs": payments},
    }.get(who, {"stubs": {f"POST {path}": script("A-7"), **payments}})
    chaos = Chaos(agent_graph(path=path), HELLO, **settings)
    at = f"agent:POST {path}#"
    planned = {point.id.removeprefix(at) for point in chaos.points() if point.has_bad_answer}
    assert planned == {*(f"1:{kind}" for kind in KINDS), "2:empty", "2:capped"}
    for id in planned:
        trial = chaos.run(at + id)
        assert paid(trial) == ["A-7"] * (1 + ("doubled" in id)), id
        assert trial.finished, id
    [later] = logs(chaos, f"{at}1:unknown-tool").later
    assert later.is_generated
    assert later.finished
    assert "POST /payments" in {sent.endpoint for sent in later.exchanges}  # No old answer.


@pytest.mark.slow
def test_a_listed_model_is_not_asked_again_for_what_was_withheld():
    asked = []

    def serve(handler):
        messages = json.loads(handler.body)["messages"]
        asked.append(messages[-1]["content"])
        answer = completion("It is paid now.") if asked[-1] == "Paid." else completion(None, "A-7")
        return 200, [], json.dumps(answer | {"signature": "s"} if is_signed else answer).encode()

    for is_signed in (False, True):
        with answering(serve) as url:
            hosts, stubs = [url.removeprefix("http://")], {"POST /payments": {}}
            chaos = Chaos(agent_graph(url=url), HELLO, allow_hosts=hosts, stubs=stubs)
            assert ("1:bad-arguments" in bad_points(chaos)) != is_signed
            assert paid(chaos.run(f"{AT}1:{'empty' if is_signed else 'bad-arguments'}")) == ["A-7"]
    assert not {"That call is wrong.", "Well?"} & {*asked}


def test_a_stream_that_is_still_coming_is_read_to_its_end():
    pieces = iter([Unfinished(200, body=b""), Live(200, body=b"c")])
    assert bad_answers._whole(Unfinished(200, body=b"ab"), lambda _: next(pieces)) == Live(
        200, body=b"abc"
    )


def test_a_fault_does_not_fire_on_an_answer_that_it_does_not_fit():
    is_calling = [True]

    def model(request):
        return completion(None, "A-7") if is_calling else completion("No.")

    chaos = Chaos(one_node(lambda state: ask([]) and {}), {}, stubs={"*": model})
    assert "1:doubled" in bad_points(chaos)
    is_calling.clear()
    assert chaos.run(f"{AT}1:doubled").outcome == "not-fired"


def test_of_two_calls_only_the_bad_one_is_made_again():
    stubs = {f"POST {CHAT}": script("A-7", "B-8"), "POST /payments": {}}
    trial = Chaos(agent_graph(), HELLO, stubs=stubs).run(f"{AT}1:bad-arguments")
    assert paid(trial) == ["A-7", "B-8"]
    assert [it["content"] for it in trial.state["messages"]].count("Paid.") == 2


def test_a_bad_call_that_was_carried_out_is_not_made_again():
    def agent(state):
        messages = state["messages"]
        while calls := (message := ask(messages, tools=TOOLS)["message"]).get("tool_calls"):
            post("/payments", {"order": "whichever"}, calls[0]["id"])
            messages = [*messages, message, {"role": "tool", "tool_call_id": calls[0]["id"]}]
        return {}

    assert paid(Chaos(one_node(agent), HELLO).run(f"{AT}1:bad-arguments")) == ["whichever"]


@pytest.mark.parametrize(("words", "is_rest"), [("Continue.", True), ("That is no JSON.", False)])
def test_after_a_cut_the_model_gives_the_rest_or_the_whole(words, is_rest):
    def agent(state):
        first, more = ask(state["messages"]), {"role": "user", "content": words}
        if first.get("finish_reason") != "length":
            return {"draft": first["message"]["content"]}
        second = ask([*state["messages"], first["message"], more])["message"]["content"]
        return {"draft": first["message"]["content"] * is_rest + second}

    chaos = Chaos(one_node(agent), HELLO, stubs={"*": completion('{"a": "whole"}')})
    assert chaos.run(f"{AT}1:capped").state["draft"] == '{"a": "whole"}'
    assert "1:prose" in bad_points(chaos)


def test_another_question_does_not_get_the_withheld_answer():
    def agent(state):
        answers = (ask([{"role": role, "content": it}]) for it in ("One", "Two"))
        return {"draft": "|".join(it["message"]["content"] for it in answers)}

    def echo(request):
        return completion(request.json()["messages"][0]["content"])

    for role in ("user", "system"):  # noqa: B007
        assert Chaos(one_node(agent), {}, stubs=echo).run(f"{AT}1:empty").state["draft"] == "|Two"


def test_the_model_that_takes_over_calls_no_tool_that_the_stub_has_not():
    stubs = {f"POST {CHAT}": script("A-7"), "POST /payments": {}}
    chaos = Chaos(agent_graph(tools=[tool("wipe"), *TOOLS]), HELLO, stubs=stubs)
    [later] = logs(chaos, f"{AT}2:capped").later
    assert [
        it["function"]["name"] for m in later.state["messages"] for it in m.get("tool_calls", ())
    ] == ["pay"] * 2


def test_a_stub_does_not_give_two_turns_one_call_id():
    def model(request):
        is_done = request.json()["messages"][-1]["role"] == "tool"
        return completion("It is paid now.") if is_done else completion(None, "A-7")

    chaos = Chaos(agent_graph(), HELLO, stubs={f"POST {CHAT}": model, "POST /payments": {}})
    [later] = logs(chaos, f"{AT}2:capped").later
    assert len({it.get("tool_call_id") for it in later.state["messages"]} - {None}) == 2


def test_what_only_a_bad_answer_leads_to_needs_no_stub():
    def agent(state):
        if not ask(state["messages"])["message"]["content"]:
            post("/model/m/converse", {})
            httpx.get(f"{URL}/canned", timeout=5).json()["text"].index("no invented text has this")
        return {}

    chaos = Chaos(one_node(agent), HELLO, stubs={f"POST {CHAT}": completion("Hello there.")})
    report = chaos.sweep([f"{AT}1:empty"], folder=None)
    assert not report.untested
    assert not report.findings
    assert "inconclusive" not in {clause.verdict for clause in report.clauses}
    assert any("the invented answer to GET /canned" in note for note in report.notes)


@pytest.mark.parametrize(("tries", "asked"), [(3, 3), (100, PERSISTENCE)])
@pytest.mark.slow
def test_a_bad_answer_that_keeps_coming_shows_a_loop_without_a_limit(tries, asked):
    chaos = Chaos(agent_graph(tries), HELLO, config={"recursion_limit": 200})
    ids = [f"{AT}1:{kind}" for kind in ("unknown-tool", "bad-arguments-schema", "doubled")]
    report = chaos.sweep(ids, follow=True, folder=None)
    [lasting] = [trial.id for trial in report.trials if "-always" in trial.id]
    assert sum(it.fault.is_bad_answer for it in logs(chaos, lasting).exchanges) == asked
    loops = [it.id for it in report.advice if it.check == "unbounded-retries"]
    assert loops == ["unbounded-retries/agent/tool-errors"] * (tries > PERSISTENCE)


def test_a_loop_that_only_the_recursion_limit_ends():
    chaos = Chaos(agent_graph(), HELLO, config={"recursion_limit": 8})
    told = {it.id: it.summary for it in chaos.run(f"{AT}1:empty-always").advice}
    assert "until the recursion limit" in told["unbounded-retries/agent/empty"]


def test_the_built_in_model_still_refuses_a_history_with_an_open_call():
    def agent(state):
        message = ask(state["messages"], tools=TOOLS)["message"]
        if "'" in message["tool_calls"][0]["function"]["arguments"]:
            ask([*state["messages"], message, {"role": "user", "content": "Again"}], tools=TOOLS)
        return {}

    log = logs(Chaos(one_node(agent), HELLO), f"{AT}1:bad-arguments")
    assert [sent.status for sent in log.exchanges[:2]] == [200, 400]


def test_a_stub_for_an_mcp_tool_may_fail_on_bad_arguments():
    def agent(state):
        call = ask(state["messages"], tools=TOOLS)["message"]["tool_calls"][0]["function"]
        params = {"name": "pay", "arguments": json.loads(call["arguments"])}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        headers = {"accept": "application/json, text/event-stream"}
        return {"draft": httpx.post(f"{URL}/mcp", json=message, headers=headers, timeout=5).text}

    stubs = {"MCP /mcp": {"pay": {"result": lambda order: "Paid."}}}
    trial = Chaos(one_node(agent), HELLO, stubs=stubs).run(f"{AT}1:bad-arguments-schema")
    assert "error" in json.loads(trial.state["draft"])


def test_a_retry_in_the_node_asks_again_but_a_second_sample_does_not():
    def agent(state):
        for _ in range(2):
            draft = ask(state["messages"])["message"]["content"]
            with suppress(httpx.HTTPError):
                post("/mails", {}, key=draft)
        return {}

    chaos, lost = Chaos(one_node(agent), HELLO), "agent:POST /mails#1:lost"
    assert not any("reworded" in point.id for point in chaos.points())
    assert len(chaos.run(f"{lost} + {AT}2:reworded").effects) == 2


def test_a_key_from_a_call_that_was_never_saved_changes_when_the_model_is_asked_again():
    def agent(state):
        result_of(ask(state["messages"], tools=TOOLS)["message"]["tool_calls"][0])
        return {}

    lost, chaos = "agent:POST /payments#1:lost", Chaos(one_node(agent), HELLO)
    [finding] = chaos.sweep([lost], follow=True, folder=None).findings
    assert finding.id == "duplicate-effect/agent/POST /payments"
    assert not chaos.run(lost).findings
    assert chaos.run(f"{lost} + {AT}2:reworded").findings
    saved = Chaos(agent_graph(), HELLO).sweep(
        ["act:POST /payments#1:lost"], follow=True, folder=None
    )
    assert not saved.findings
    assert not any("reworded" in trial.id for trial in saved.trials)


def test_a_model_that_is_asked_before_an_interrupt_is_asked_again():
    def agent(state):
        draft = ask(state["messages"])["message"]["content"]
        engine.interrupt(draft)
        return {"draft": draft}

    trial = Chaos(one_node(agent), HELLO, resume=[True]).run("fault-free")
    assert [it.id for it in trial.advice] == ["model-asked-again/agent"]
