"""The verdict on a turn in which a model answers badly, or a failure is swallowed."""

import hashlib
import json
import operator
from contextlib import suppress
from typing import Annotated, TypedDict

import httpx
import pytest
from chaos_llm import CHAT, URL, tool
from manual import blocks

from stepstorm import engine
from stepstorm.chaos import Chaos
from stepstorm.harness.chaos.closing import closing_lines

AT = f"work:POST {CHAT}#"
PAY = {"tools": [tool("pay", order={"const": "A-7"})]}
HELLO = [{"role": "user", "content": "Pay order A-7"}]
AS_JSON = 'Reply in JSON like {"query": "tides"}'
RETRY = {"retry_policy": engine.RetryPolicy(retry_on=Exception)}


class State(TypedDict, total=False):
    question: str
    result: object
    status: str
    is_cut: bool
    messages: Annotated[list, operator.add]


def post(path, body, key=None):
    headers = {"Idempotency-Key": key} if key else {}
    return httpx.post(URL + path, json=body, headers=headers, timeout=5).raise_for_status().json()


def ask(prompt="Why are there tides?", **more):
    messages = prompt if isinstance(prompt, list) else [{"role": "user", "content": prompt}]
    choice = post(CHAT, {"model": "m", "messages": messages, **more})["choices"][0]
    return choice["message"] | {"finish_reason": choice["finish_reason"]}


def text(prompt="Why are there tides?"):
    return ask(prompt)["content"] or ""


def pay(call, key=None):
    post("/payments", json.loads(call["function"]["arguments"]), key or call["id"])
    return {"role": "tool", "tool_call_id": call["id"], "content": "Paid."}


def chaos_of(work, then=None, given=None, **options):
    graph = engine.StateGraph(State).add_node("work", work, **options).add_edge("__start__", "work")
    if then:
        graph.add_node("then", then).add_edge("work", "then")
    return Chaos(graph, given or {"question": "Why?"})


def told(work, *faults, **options):
    report = chaos_of(work, **options).sweep([AT + fault for fault in faults], folder=None)
    assert not report.untested
    return {it.id: it for it in (*report.findings, *report.advice)}


def test_a_crash_is_told_once_with_its_line_and_its_kinds():
    def work(state):
        calls = ask(**PAY, tool_choice="required").get("tool_calls") or []
        return {"result": calls[0]["function"]["name"]}

    [(id, advice)] = told(work, "1:empty", "1:prose").items()
    assert id == "unhandled-answer/work/IndexError/empty,prose"
    assert advice.summary.startswith("After an empty answer or prose in place of a structure, work")
    assert advice.place.endswith(f":{work.__code__.co_firstlineno + 2}")
    assert (len(advice.trials), "tool_calls can be empty" in advice.remedy) == (2, True)


def test_a_saved_answer_fails_in_the_node_that_reads_it():
    def then(state):
        return {"status": {"pay": "paid"}[state["result"][0]["function"]["name"]]}

    def work(state):
        return {"result": ask(**PAY)["tool_calls"]}

    [advice] = told(work, "1:unknown-tool", then=then).values()
    assert (advice.node, 'ToolMessage(status="error")' in advice.remedy) == ("then", True)
    assert "KeyError: 'pay_tool'. It was work that asked. A resume fails too" in advice.summary


def test_an_error_that_the_node_means_is_no_crash():
    def work(state):
        with suppress(ValueError):
            return {"result": json.loads(text(AS_JSON))}
        raise ValueError("The model gave no query.")

    assert [*told(work, "1:empty", "1:capped", "1:prose")] == ["answer-not-retried/work/prose"]


@pytest.mark.parametrize(
    ("fallback", "ids"),
    [
        ({"result": None}, ["bad-answer-accepted/work/prose"]),
        ({"result": "Why?"}, []),
        ({"status": "no query"}, []),
    ],
)
def test_a_fallback_or_a_status_tells_a_parse_error_from_a_swallowed_one(fallback, ids):
    def work(state):
        with suppress(ValueError):
            return {"result": json.loads(text(AS_JSON))["query"]}
        return fallback

    assert [*told(work, "1:prose")] == ids


def test_a_cut_or_empty_text_that_is_sent_is_advice():
    def work(state):
        post("/mails", {"body": f"Hello. {text()}"}, "k")
        return {"status": "sent"}

    report = chaos_of(work).sweep([AT + "1:empty", AT + "1:capped"], folder=None)
    empty, cut = report.advice
    assert (report.findings, {it.outcome for it in report.trials[1:]}) == ((), {"degraded"})
    assert (empty.check, cut.check) == ("empty-answer-accepted", "cut-answer-accepted")
    assert "POST /mails is sent with nothing in body" in empty.summary
    assert cut.summary.endswith('ends normally with status "sent".')


@pytest.mark.parametrize("mend", ["", "flag", "reason", "again"])
def test_a_cut_text_in_the_state_needs_a_sign(mend):
    def work(state):
        reply = ask()
        is_cut = reply["finish_reason"] == "length"
        reply = ask() if is_cut and mend == "again" else reply
        sign = {"flag": {"is_cut": is_cut}, "reason": {"status": reply["finish_reason"]}}
        return {"result": reply["content"], **sign.get(mend, {})}

    assert [*told(work, "1:capped")] == ["cut-answer-accepted/work"] * (not mend)


def test_nodes_that_take_any_answer_share_one_piece():
    def work(state):
        return {"result": text(f"Polish this: {text()}")}

    chaos = chaos_of(work, then=lambda state: {"question": text()})
    [advice] = chaos.sweep([AT + "1:capped", f"then:POST {CHAT}#1:capped"], folder=None).advice
    assert (advice.id, advice.nodes) == ("cut-answer-accepted/work,then", ("work", "then"))
    assert advice.summary.endswith("In then, the state's 'question' gets the cut text.")


@pytest.mark.parametrize("keeps_each", [False, True])
@pytest.mark.slow
def test_an_empty_answer_that_is_kept_only_after_a_retry_has_its_own_id(keeps_each):
    def work(state):
        said = [text(state["messages"])]
        said += [] if said[0] else [text(state["messages"])]
        kept = said if keeps_each else said[-1:]
        return {"messages": [{"role": "assistant", "content": it} for it in kept]}

    report = chaos_of(work, given={"messages": HELLO}).sweep(folder=None)
    assert any(it.id.endswith("empty-always") for it in report.trials) != keeps_each
    found = [it.id for it in report.advice if "history" in it.id]
    assert found == ["flawed-history/empty-message" + "/retries-used-up" * (not keeps_each)]


@pytest.mark.parametrize("default", ["Hold", "Unrated"])
def test_a_default_that_passes_for_the_models_choice(default):
    def work(state):
        said = text("Rate it as Buy, Hold or Sell.")
        return {"result": "Buy" if "Buy" in said else default}

    answer = {"message": {"role": "assistant", "content": "All looks well, so: Buy"}}
    stubs = {f"POST {CHAT}": {"choices": [answer | {"finish_reason": "stop"}]}}
    graph = engine.StateGraph(State).add_node(work).add_edge("__start__", "work")
    advice = Chaos(graph, {"question": "Why?"}, stubs=stubs).run(AT + "1:capped").advice
    assert [it.id for it in advice] == ["cut-answer-accepted/work/default"] * (default == "Hold")


@pytest.mark.parametrize("keeps", [False, True])
def test_a_history_that_is_dropped_without_its_summary(keeps):
    def work(state):
        summary = "No summary: the call failed."
        with suppress(httpx.HTTPError):
            summary = text(f"Summarize {state['result'][0]['content']}")
        kept = state["result"] * (keeps and "failed" in summary)
        return {"result": [{"role": "system", "content": summary}, *kept]}

    found = told(work, "1:503", "1:empty", given={"result": HELLO})
    assert ("history-lost/work" in found) != keeps
    assert "history-lost/work/empty" in found


def test_an_empty_answer_that_only_the_next_prompt_holds():
    [advice] = told(lambda state: {"result": text(f"Polish: {text()}")}, "1:empty").values()
    assert "the model of work is given nothing in its place" in advice.summary


def paying(run):
    return lambda state: run(ask(**PAY).get("tool_calls") or []) and {}


def test_a_model_that_says_nothing_asks_for_no_write_and_one_that_calls_twice_for_two():
    found = told(paying(lambda calls: [*map(pay, calls)] or [0]), "1:empty", "1:doubled")
    assert [*found] == ["empty-answer-accepted/work", "doubled-effect/work"]
    assert "POST /payments is left undone" in found["empty-answer-accepted/work"].summary
    assert "parallel_tool_calls=False" in found["doubled-effect/work"].remedy


@pytest.mark.parametrize(
    ("run", "checks"),
    [
        (lambda calls: [pay(it, "A-7") for it in calls], []),
        (lambda calls: pay(calls[0]), ["call-dropped"]),
        (lambda calls: len(calls) > 1 or pay(calls[0]), ["lost-effect"]),
        (
            lambda calls: [pay(a, a["id"] + b["id"]) for a in calls for b in calls],
            ["duplicate-effect"],
        ),
    ],
)
def test_what_becomes_of_two_calls(run, checks):
    assert [it.check for it in told(paying(run), "1:doubled").values()] == checks


@pytest.mark.parametrize("second", ["Paid.", "Skipped."])
def test_a_call_that_is_reported_as_done_and_never_run(second):
    def work(state):
        reply = ask(HELLO, **PAY)
        first, *rest = reply["tool_calls"]
        others = [{"role": "tool", "tool_call_id": it["id"], "content": second} for it in rest]
        return {"result": ask([*HELLO, reply, pay(first), *others], **PAY)["content"]}

    assert [*told(work, "1:doubled")] == ["call-dropped/work"] * (second == "Paid.")


def test_a_call_that_the_model_mends_must_be_run():
    def work(state):
        if calls := ask(**PAY).get("tool_calls"):
            pay(calls[0])
        else:
            ask(**PAY)
        return {}

    [finding] = told(work, "1:empty").values()
    assert finding.id == "lost-effect/work/POST /payments after a bad answer"


@pytest.mark.parametrize("sends_the_answer", [False, True])
def test_a_parse_error_that_retries_the_node_repeats_its_write(sends_the_answer):
    def work(state):
        answer = text(AS_JSON)
        post("/tickets", {"text": answer if sends_the_answer else "Why?"})
        return {"result": json.loads(answer)}

    [finding] = told(work, "1:prose", **RETRY).values()
    assert (finding.check, "with_retry" in finding.remedy) == ("duplicate-effect", True)


@pytest.mark.parametrize("is_from_the_answer", [False, True])
def test_other_words_are_harmless_unless_the_key_comes_from_them(is_from_the_answer):
    def work(state):
        body = text()
        key = hashlib.sha256(body.encode()).hexdigest() if is_from_the_answer else "k"
        post("/mails", {"body": body}, key)
        return {"result": body}

    trial = chaos_of(work).run(f"work:POST /mails#1:lost + {AT}2:reworded")
    remedies = [it.remedy.partition(",")[0] for it in (*trial.findings, *trial.advice)]
    assert remedies == ["Ask the model in a node of its own"] * is_from_the_answer


def test_a_loop_that_a_saved_answer_never_leaves():
    graph = engine.StateGraph(State).add_node("work", lambda state: {"result": text()})
    graph.add_node("wait", lambda state: {}).add_edge("__start__", "work").add_edge("work", "wait")
    graph.add_conditional_edges("wait", lambda state: "__end__" if state["result"] else "wait")
    [advice] = Chaos(graph, {}, config={"recursion_limit": 5}).run(AT + "1:empty").advice
    assert advice.summary.endswith("ends only at the recursion limit.")


@pytest.mark.parametrize("says_so", [False, True])
def test_a_report_from_fewer_sources_than_were_asked_for(says_so):
    def work(state):
        notes = []
        for source in ("news", "wiki"):
            with suppress(httpx.HTTPError):
                notes.append(httpx.get(f"{URL}/{source}", timeout=5).raise_for_status().text)
        text(f"Report on: {notes}")
        return {"status": "incomplete" if says_so and len(notes) < 2 else "written"}

    graph = engine.StateGraph(State).add_node(work).add_edge("__start__", "work")
    stubs = {"GET /news": "The moon pulls.", "GET /wiki": "The sun helps."}
    trial = Chaos(graph, {}, stubs=stubs).run("work:GET /news#1:503")
    swallowed = [it.summary for it in trial.advice if it.check == "error-swallowed"]
    assert ["goes on with less" in it for it in swallowed] == [True] * (not says_so)


def test_the_closing_lines_tell_the_turns_and_the_next_message():
    def work(state):
        return {"messages": [{"role": "assistant", "content": text(state["messages"])}]}

    report = chaos_of(work, given={"messages": HELLO}).sweep([AT + "1:capped"], folder=None)
    lines = [it.plain for it in closing_lines(report, 100, is_brief=True)]
    assert (report.turns, report.next_input) == (2, {"messages": HELLO})
    assert 'Threads had up to 2 turns. Made-up next message: "Pay order A-7".' in lines


def test_prose_that_is_taken_for_a_label():
    def work(state):
        return {"result": text("Is it urgent? Answer 'yes' or 'no'.")}

    [advice] = told(work, "1:prose").values()
    assert "the state's 'result' gets that prose" in advice.summary


def test_one_limit_for_each_mistake_that_is_retried():
    def work(state):
        while True:
            with suppress(ValueError):
                return {"result": json.loads(text(AS_JSON))}

    assert [*told(work, "1:empty-always", "1:prose-always")] == [
        "unbounded-retries/work/empty,prose"
    ]


def test_a_turn_that_nobody_resumes_has_not_failed():
    chaos = chaos_of(lambda state: {"result": text()}, given={"messages": HELLO})
    assert chaos.run(AT + "1:abort-new-message").outcome == "given-up"


@pytest.mark.long
def test_the_remedies_for_an_agent_end_their_advice():
    from langchain.agents import create_agent
    from langchain.agents.middleware import ToolErrorMiddleware, wrap_model_call
    from langchain.chat_models import init_chat_model
    from langchain_core.tools import StructuredTool

    def agent(*middleware):
        schema = PAY["tools"][0]["function"]["parameters"]  # As a dict, nothing validates it.
        paying = StructuredTool.from_function(
            lambda order: post("/payments", {"order": order}),
            name="pay",
            description="Pays.",
            args_schema=schema,
        )
        model = init_chat_model("openai:gpt-4o", base_url=f"{URL}/v1", api_key="none")
        return create_agent(model, [paying], middleware=middleware)

    exec(*blocks("docs/models.md", "py"), manual := {})

    @wrap_model_call
    def careful(request, handler):
        request = request.override(model_settings={"parallel_tool_calls": False})
        return manual["usable_answers"].wrap_model_call(request, handler)

    def remedies(graph):
        chaos, kinds = Chaos(graph, {"messages": HELLO}), ("1:empty", "schema", "doubled")
        points = [it for it in chaos.points() if it.turn == 1 and it.id.endswith(kinds)]
        report = chaos.sweep(points, folder=None)
        return " ".join(it.remedy for it in report.advice)

    before = remedies(agent())
    assert [
        it for it in ("ToolErrorMiddleware", "call the handler", "override(") if it not in before
    ] == []
    assert not remedies(agent(careful, ToolErrorMiddleware(lambda error, request: "It failed.")))


def test_the_next_input_is_told_without_its_secrets():
    chaos = chaos_of(lambda state: {"result": text()}, given={"result": {"password": "letmein"}})
    report = chaos.sweep([AT + "1:capped"], folder=None)
    assert ("result" in report.next_input, "letmein" in report.model_dump_json()) == (True, False)
    assert any("the last input again" in it.plain for it in closing_lines(report, 100))


def test_a_graph_that_fails_on_the_built_in_models_prose_is_told_why():
    report = chaos_of(lambda state: {"result": ask()["tool_calls"]}).sweep(folder=None)
    assert report.untested
    assert [it.id for it in report.advice] == ["unhandled-answer/work/KeyError/prose"]


def test_another_request_is_a_reaction():
    def work(state):
        return {"result": text() or (httpx.get(f"{URL}/cache", timeout=5) and "")}

    assert not told(work, "1:empty")


def test_a_cut_text_that_was_tidied_and_one_that_the_next_model_is_given():
    [tidied] = told(lambda state: {"result": text().upper()}, "1:capped").values()
    [passed] = told(lambda state: {"result": bool(text(f"Polish: {text()}"))}, "1:capped").values()
    assert "'result' gets the cut text" in tidied.summary
    assert "is given the cut text" in passed.summary
