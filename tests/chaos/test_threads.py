"""Whether a thread still works in its later turns, and what is to blame if it does not."""

import asyncio
import json
import operator
from typing import Annotated, TypedDict

import httpx
import pytest
from langgraph import graph as langgraph
from langgraph.types import Send
from pydantic import AfterValidator, BaseModel

from stepstorm import engine
from stepstorm.chaos import Chaos, Response, Untestable

URL = "http://127.0.0.1:9"
ASK = "agent:POST /v1/chat/completions#1:"
STOP = "tools:GET /stock#1:abort-new-message"
HELLO = {"messages": [{"role": "user", "content": "Hello"}]}
SCHEMA = {"type": "object", "properties": {"sku": {"type": "string"}}, "required": ["sku"]}
TOOLS = [{"type": "function", "function": {"name": "look_up", "parameters": SCHEMA}}]


class State(TypedDict, total=False):
    messages: Annotated[list, operator.add]
    order: str
    busy: bool
    plan: str
    spent: int


def send(method, path, body=None):
    with httpx.Client(verify=False) as client:  # Loading certificates would take most of the time.
        return client.request(method, URL + path, json=body).raise_for_status().json()


def ask(messages, model="gpt-4.1", **more):
    body = {"model": model, "messages": messages, **more}
    return send("POST", "/v1/chat/completions", body)["choices"][0]["message"]


def completion(**message):
    return {"choices": [{"message": {"role": "assistant", **message}, "finish_reason": "stop"}]}


def result(call):
    return {"role": "tool", "tool_call_id": call["id"], "content": "done"}


def mended(messages):
    answered = {it.get("tool_call_id") for it in messages}
    for message in messages:
        yield message
        yield from (result(it) for it in message.get("tool_calls", ()) if it["id"] not in answered)


def agent(sent=list, taken=list, before=lambda: None, model="gpt-4.1"):
    """Its tools raise on whatever the model gets wrong."""

    def ask_model(state):
        reply = ask([*sent(state["messages"])], model, tools=TOOLS)
        return {"messages": [reply | {"content": reply["content"] or ""}]}

    async def tools(state):
        before()
        for call in (calls := taken(state["messages"][-1]["tool_calls"])):
            path = {"look_up": "/stock"}[call["function"]["name"]]
            sku = json.loads(call["function"]["arguments"])["sku"]
            async with httpx.AsyncClient(verify=False) as client:
                (await client.get(URL + path, params={"sku": sku})).raise_for_status()
        return {"messages": list(map(result, calls))}

    def route(state):
        return "tools" if state["messages"][-1].get("tool_calls") else engine.END

    builder = engine.StateGraph(State).add_node("agent", ask_model).add_node("tools", tools)
    builder.add_edge(engine.START, "agent").add_edge("tools", "agent")
    return builder.add_conditional_edges("agent", route)


def chain(*nodes):
    return engine.StateGraph(State).add_sequence(nodes).add_edge(engine.START, nodes[0].__name__)


def told(trial):
    """Its findings, and the advice that stands for one."""
    ours = ("flawed-history", "turn-fails", "invariant-unmet", "parallel-calls-clash")
    return [it.id for it in (*trial.findings, *(it for it in trial.advice if it.check in ours))]


def approval():
    engine.interrupt("May I?")


CAUSES = {
    STOP: "new-message",
    "tools#1:question-new-message": "open-interrupt",
    ASK + "bad-arguments": "invalid-tool-calls",
    ASK + "bad-arguments-schema": "bad-arguments",
    ASK + "unknown-tool": "unknown-tool",
    ASK + "doubled": "parallel-calls",
}


def careless(sent):
    return Chaos(agent(sent, lambda calls: calls[:1], approval), HELLO, resume=[True])


def test_each_cause_of_an_open_call_is_named():
    for trial, cause in zip(map(careless(list).run, CAUSES), CAUSES.values(), strict=True):
        assert told(trial) == [f"dangling-tool-call/{cause}"]
        assert "every later turn is refused" in trial.findings[0].summary


@pytest.mark.long
def test_a_history_that_is_mended_before_it_is_sent_does_not_dangle():
    assert [*map(told, map(careless(mended).run, CAUSES))] == [[]] * len(CAUSES)


@pytest.mark.long
def test_a_history_that_a_stub_accepts_is_judged_as_the_provider_would():
    def model(request):
        messages = request.json()["messages"]
        call = {
            "id": f"c{len(messages)}",
            "function": {"name": "look_up", "arguments": '{"sku":1}'},
        }
        said = {"content": "Yes."} if messages[-1]["role"] == "tool" else {"tool_calls": [call]}
        return {"choices": [{"message": {"role": "assistant", "content": None} | said}]}

    stubs = {"POST /v1/chat/completions": model, "GET /stock": {}}
    assert told(Chaos(agent(), HELLO, stubs=stubs).run(STOP)) == ["dangling-tool-call/new-message"]


def test_a_graph_that_checks_its_own_history_fails_for_the_same_cause():
    def checked(messages):
        if [*mended(messages)] != messages:
            raise ValueError("Found tool_calls without a ToolMessage.")
        return messages

    assert told(Chaos(agent(checked), HELLO).run(STOP)) == ["dangling-tool-call/new-message"]


def test_an_open_call_that_the_next_turn_leaves_behind_is_advice():
    def this_turn(messages):
        return messages[max(n for n, it in enumerate(messages) if it["role"] == "user") :]

    chaos = Chaos(agent(this_turn, lambda calls: calls[:1]), HELLO)
    assert told(chaos.run(ASK + "doubled")) == ["flawed-history/parallel-calls"]


@pytest.mark.parametrize(("model", "check"), [("gpt-4.1", "refused"), ("m", "flawed")])
def test_a_result_that_is_cut_from_its_call(model, check):
    chaos = Chaos(agent(lambda messages: messages[-3:], model=model), HELLO)
    assert told(chaos.run("fault-free")) == []
    assert told(chaos.run("turn 2")) == [f"{check}-history/result-without-call"]


def test_an_empty_answer_breaks_a_thread_where_the_provider_refuses_it():
    def claude(state):
        body = {"model": "claude-sonnet-4-5", "max_tokens": 99, "messages": state["messages"]}
        blocks = send("POST", "/v1/messages", body)["content"]
        return {"messages": [{"role": "assistant", "content": blocks}]}

    trial = Chaos(chain(claude), HELLO).run("claude:POST /v1/messages#1:empty")
    assert told(trial) == ["refused-history/empty-message"]
    assert told(Chaos(agent(), HELLO).run(ASK + "empty")) == ["flawed-history/empty-message"]


def test_another_rule_of_the_provider_is_quoted():
    def named(state):
        return {"messages": [ask(state["messages"]) | {"name": "Front desk"}]}

    [finding] = Chaos(chain(named), HELLO).run("turn 2").findings
    assert (finding.id, "messages[1].name" in finding.summary) == ("refused-history/messages", True)


def enter(state):
    if state.get("busy"):
        raise RuntimeError("busy")
    return {"busy": True}


def work(state):
    send("GET", "/stock")
    return {"busy": False}


FAILS = "work:GET /stock#1:503-always-new-message"


@pytest.mark.parametrize("given", [HELLO, {"order": "a"}])
def test_a_flag_that_is_never_cleared_is_named_once(given):
    trial = Chaos(chain(enter, work), given).run(FAILS)
    assert told(trial) == ["stuck/enter/RuntimeError"]
    assert "'busy' as true" in trial.findings[0].summary
    assert "leftover-state" not in [it.check for it in trial.advice]


def test_a_refusal_after_a_handled_failure_may_be_meant():
    def work(state):
        try:
            return {"busy": send("GET", "/stock") is None}
        except httpx.HTTPError:
            return {}

    assert told(Chaos(chain(enter, work), HELLO).run(FAILS)) == ["turn-fails/enter/RuntimeError"]


@pytest.mark.parametrize(("price", "check"), [(1, "turn-fails"), (0, "stuck")])
def test_a_quota_that_good_turns_use_too_is_only_reached_sooner(price, check):
    def spend(state):
        if (spent := state.get("spent", 0)) > 2:
            raise PermissionError("The quota is used up.")
        return {"spent": spent + (price if ask(state["messages"])["content"] else 5)}

    trial = Chaos(chain(spend), HELLO).run("spend:POST /v1/chat/completions#1:empty")
    assert told(trial) == [f"{check}/spend/PermissionError"]


def test_a_limit_of_the_library_is_as_deliberate_as_a_raise():
    from langchain.agents.middleware import ModelCallLimitMiddleware

    def limited(state):
        calls = {"thread_model_call_count": state.get("spent", 0)}
        ModelCallLimitMiddleware(thread_limit=1, exit_behavior="error").before_model(calls, None)
        return {"spent": 1}

    [advice] = Chaos(chain(limited), HELLO).run("turn 2").advice
    assert (advice.check, "meant to end there" in advice.remedy) == ("turn-fails", True)
    with pytest.raises(Untestable, match=r"works on a new thread.*'spent' as 1"):
        Chaos(chain(limited), HELLO, later_inputs=[HELLO]).run("turn 2")


def test_a_refusal_may_come_from_outside_any_node():
    def admit(state):
        if len(state["messages"]) > 1:
            raise PermissionError("One question only.")
        return "follow"

    class Short(BaseModel):
        messages: Annotated[list, AfterValidator(refuse_a_second), operator.add]

    routed = langgraph.StateGraph(State).add_node(follow).add_conditional_edges("__start__", admit)
    checked = langgraph.StateGraph(State).add_node("follow", lambda _: {}, input_schema=Short)
    for graph in (routed, checked.add_edge("__start__", "follow")):
        assert told(Chaos(graph, HELLO).run("turn 2")) == ["turn-fails/graph"]


def refuse_a_second(messages):
    if len(messages) > 1:
        raise ValueError("One question only.")
    return messages


def test_a_fake_model_whose_script_has_ended_is_no_broken_thread():
    from langchain_core.language_models import SimpleChatModel

    class Scripted(SimpleChatModel):
        _llm_type = property(lambda _: "scripted")

        def _call(self, messages, *args, **kwargs):
            return ["Hello."][len(messages) - 1]

    def chat(state):
        return {"plan": Scripted().invoke(state["messages"]).content}

    with pytest.raises(Untestable, match="in turn 2"):
        Chaos(chain(chat), HELLO).run("turn 2")


@pytest.mark.parametrize(
    ("sent", "streams", "is_dangling"),
    [(list, False, True), (mended, False, False), (list, True, True)],
)
def test_a_fake_model_is_judged_by_the_history_that_it_is_given(sent, streams, is_dangling):
    from langchain_core.language_models import FakeListChatModel

    def chat(state):
        model, history = FakeListChatModel(responses=["Yes."]), [*sent(state["messages"])]
        model.invoke("Is this on topic?")
        _ = [*model.stream(history)] if streams else model.invoke(history)
        call = {"id": f"c{len(history)}", "function": {"name": "show_map", "arguments": "{}"}}
        return {"messages": [{"role": "assistant", "content": "", "tool_calls": [call]}]}

    found = told(Chaos(chain(chat), HELLO).run("fault-free"))
    assert found == ["dangling-tool-call/messages"] * is_dangling


@pytest.mark.parametrize("check", ["dangling-tool-call", "flawed-history"])
def test_a_call_that_a_new_message_leaves_open_is_a_finding_only_if_a_model_gets_it(check):
    from langchain_core.language_models import FakeListChatModel

    def chat(state):
        if check == "dangling-tool-call":
            FakeListChatModel(responses=["Yes."]).invoke(state["messages"])
        call = {"id": f"c{len(state['messages'])}", "function": {"name": "map", "arguments": "{}"}}
        return {"messages": [{"role": "assistant", "content": "", "tool_calls": [call]}]}

    def tools(state):
        id = state["messages"][-1]["tool_calls"][0]["id"]
        return {"messages": [{"role": "tool", "content": "A map.", "tool_call_id": id}]}

    trial = Chaos(chain(chat, tools), HELLO).run("tools#1:start:abort-new-message")
    assert told(trial) == [f"{check}/new-message"]


def test_the_model_that_takes_over_from_a_stub_keeps_its_arguments():
    call = {"id": "c", "function": {"name": "look_up", "arguments": '{"sku": "mine"}'}}
    script = {1: completion(content="", tool_calls=[call]), 3: completion(content="Yes.")}
    asked = []
    stubs = {
        "*/completions": lambda request: script[len(request.json()["messages"])],
        "GET /stock": lambda request: asked.append(request.url) or {},
    }
    assert Chaos(agent(), HELLO, stubs=stubs).run("turn 2").nodes.count("tools") == 2
    assert {*asked} == {f"{URL}/stock?sku=mine"}


def test_an_invariant_is_advice_where_the_model_chose_other_words():
    def publish(state):
        text = ask(state["messages"])["content"]
        send("PUT", "/article")
        return {"plan": text}

    def is_as_scripted(run):
        return run.state["plan"] == "It is in stock."

    stubs = {"*/completions": completion(content="It is in stock."), "PUT *": {}}
    chaos = Chaos(chain(publish), HELLO, stubs=stubs, invariants=[is_as_scripted])
    lost = "publish:PUT /article#1:lost"
    trial = chaos.run(f"{lost} + publish:POST /v1/chat/completions#2:reworded")
    assert told(trial) == ["invariant-unmet/is_as_scripted"]


def test_a_scripted_model_gives_a_lost_answer_again():
    call = {"id": "c", "function": {"name": "look_up", "arguments": '{"sku": "a"}'}}
    answers, script = [completion(content="", tool_calls=[call]), completion(content="Yes.")], []
    stubs = {"*/completions": lambda _: script.pop(0), "GET /stock": {}}
    chaos = Chaos(agent(), HELLO, stubs=stubs, reset=lambda: script.__init__(answers))
    trial = chaos.run(ASK + "lost")
    assert (told(trial), "tools" in trial.nodes) == ([], True)


@pytest.mark.parametrize(("refusals", "check"), [(99, "stuck"), (1, "turn-fails")])
def test_a_lock_at_a_service_must_keep_out_every_later_turn(refusals, check):
    held = []

    def lock(request):
        held.append(None)
        return Response.of({}, 409 if 1 < len(held) <= 1 + refusals else 200)

    def work(state):
        for method, path in (("POST", "/lock"), ("GET", "/stock"), ("DELETE", "/lock")):
            send(method, path)
        return {}

    stubs = {"POST /lock": lock, "DELETE /lock": lambda _: held.clear() or {}, "GET /stock": {}}
    chaos = Chaos(chain(work), HELLO, stubs=stubs, reset=held.clear)
    assert told(chaos.run(FAILS)) == [f"{check}/work/POST /lock/not-released"]
    if check == "stuck":
        assert "stuck/work/POST /lock/not-released" in told(chaos.run("work:GET /stock#1:503"))
        assert "stuck/work/POST /lock" in told(chaos.run("work:GET /stock#1:crash"))


def test_a_lock_that_is_released_in_finally_is_left_only_by_a_lost_request():
    held = set()

    def work(state):
        send("POST", "/lock", {"doc": "d1"})
        try:
            send("GET", "/stock")
        finally:
            send("POST", "/unlock", {"doc": "d1"})
        return {}

    stubs = {
        "POST /lock": lambda _: Response.of({}, 409) if held else held.add("d1") or {},
        "POST /unlock": lambda _: held.clear() or {},
        "GET /stock": {},
    }
    chaos = Chaos(chain(work), HELLO, stubs=stubs, reset=held.clear)
    assert not chaos.run("work:GET /stock#1:503").findings
    for fault in ("POST /lock#1:lost", "POST /unlock#1:503"):
        assert [it.id for it in chaos.run(f"work:{fault}").findings] == ["stuck/work/POST /lock"]


@pytest.mark.long
def test_a_lock_in_the_process_keeps_the_next_turn_waiting():
    locks = {}

    async def work(state):
        await locks.setdefault("it", asyncio.Lock()).acquire()
        send("GET", "/stock")
        locks["it"].release()
        return {}

    [finding] = Chaos(chain(work), HELLO, reset=locks.clear).run(FAILS).findings
    assert (finding.id, "every later turn never ends" in finding.summary) == ("stuck/work", True)


def test_a_lock_in_the_store_is_traced_to_it():
    def locked(state, *, store):
        assert not store.get(("locks",), "it")
        store.put(("locks",), "it", {})
        work(state)
        store.delete(("locks",), "it")

    graph = langgraph.StateGraph(State).add_node("work", locked).add_edge(langgraph.START, "work")
    [finding] = Chaos(graph, HELLO).run(FAILS).findings
    assert "never came to STORE delete locks" in finding.summary


def plan(state):
    return {"plan": ask(HELLO["messages"], "m", response_format={"type": "json_object"})["content"]}


def follow(state):
    json.loads(state.get("plan", "{}"))
    return {}


PROSE = "plan:POST /v1/chat/completions#1:prose"


def test_a_bad_answer_is_a_finding_only_if_later_turns_choke_on_it():
    assert told(Chaos(chain(plan, follow), HELLO).run(PROSE)) == []
    [finding] = Chaos(chain(follow, plan), HELLO).run(PROSE).findings
    assert (finding.id, "'plan'" in finding.summary) == ("stuck/follow/JSONDecodeError", True)


def test_an_invariant_is_advice_after_a_bad_answer():
    def parses(run):
        json.loads(run.state["plan"])

    trial = Chaos(chain(plan), HELLO, invariants=[parses]).run(PROSE)
    assert told(trial) == ["invariant-unmet/parses"]


@pytest.mark.parametrize(
    ("sent", "check"), [(list, "concurrent-update"), (mended, "parallel-calls-clash")]
)
def test_two_calls_that_write_one_key_are_told_as_that_alone(sent, check):
    def ask_model(state):
        return {"messages": [ask([*sent(state["messages"])], tools=TOOLS)]}

    def route(state):
        calls = state["messages"][-1].get("tool_calls", ())
        return [Send("tool", {"call": call}) for call in calls]

    builder = langgraph.StateGraph(State).add_node("agent", ask_model)
    builder.add_node("tool", lambda it: {"order": "a", "messages": [result(it["call"])]})
    builder.add_edge(langgraph.START, "agent").add_conditional_edges("agent", route)
    assert told(Chaos(builder, HELLO).run(ASK + "doubled")) == [f"{check}/order"]


def count(state):
    return {"plan": str(state.get("plan", 0) + 1)}


@pytest.mark.parametrize(
    ("nodes", "given", "expected"),
    [
        ([count], HELLO, "stuck/count/TypeError"),
        ([count], {"order": "a"}, "turn-fails/count/TypeError"),
        ([enter], HELLO, "turn-fails/enter/RuntimeError"),
    ],
)
def test_a_second_turn_that_fails_with_no_fault(nodes, given, expected):
    assert told(Chaos(chain(*nodes), given).run("turn 2")) == [expected]


def test_a_second_turn_that_chokes_on_a_made_up_answer_is_advice():
    def remember(state):
        return {"plan": ask(state["messages"])["content"][:20]}

    trial = Chaos(chain(follow, remember), HELLO).run("turn 2")
    assert told(trial) == ["turn-fails/follow/JSONDecodeError"]


def test_an_order_that_cannot_be_placed_twice_is_no_finding():
    orders = {}

    def cancel(state):
        del orders["a"]
        return {}

    chaos = Chaos(chain(cancel), HELLO, reset=lambda: orders.update(a=1))
    with pytest.raises(Untestable, match="in turn 2"):
        chaos.run("turn 2")


def test_a_second_turn_that_chokes_on_the_history():
    def greet(state):
        [_] = state["messages"]

    graph = langgraph.StateGraph(State).add_node(greet).add_edge(langgraph.START, "greet")
    assert told(Chaos(graph, HELLO).run("turn 2")) == ["stuck/greet/ValueError"]
