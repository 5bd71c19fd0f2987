"""Any answer is read into a reply, and comes back spoiled in the same form."""

import json
from dataclasses import replace

import pytest
from chaos_llm import CHAT, ask, request, tool, user

from stepstorm.harness.chaos import llm
from stepstorm.harness.chaos.llm.records import Call, Reply
from stepstorm.harness.chaos.llm.spoiling import reworded, spoiled
from stepstorm.harness.chaos.wire.messages import Response

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
PAY = tool("pay", order=TEXT, cents=NUMBER)
FUNCTION = PAY["function"]
GEMINI = "/v1beta/models/gemini-2.5-flash:"


def form(name, streams, has_tools=True):
    path, body, tools = {
        "openai": (CHAT, {"messages": [user("Go")]}, [PAY]),
        "responses": ("/v1/responses", {"input": "Go"}, [{"type": "function", **FUNCTION}]),
        "anthropic": (
            "/v1/messages",
            {"messages": [user("Go")]},
            [{"name": "pay", "input_schema": FUNCTION["parameters"]}],
        ),
        "gemini": (
            GEMINI + ("streamGenerateContent?alt=sse" if streams else "generateContent"),
            {"contents": [{"parts": [{"text": "Go"}]}]},
            [{"functionDeclarations": [FUNCTION]}],
        ),
        "ollama": ("/api/chat", {"messages": [user("Go")]}, [PAY]),
    }[name]
    body |= {"model": "m", "stream": streams} | ({"tools": tools} if has_tools else {})
    return llm.chat_in(request(path, body), ask(path, body))


def heard(chat, *fault):
    return llm.reply_in(chat.request, chat.answered_with(spoiled(chat, *fault)))


def said(text="", calls=(), **body):
    normal = form("openai", False)
    asked = request(CHAT, {"model": "m", "messages": [user("Go")], **body})
    return llm.chat_in(asked, normal.answered_with(Reply("r", text, tuple(calls))))


@pytest.mark.parametrize("streams", [False, True])
@pytest.mark.parametrize("name", ["openai", "responses", "anthropic", "gemini", "ollama"])
def test_each_kind_in_each_form(name, streams):
    calling, talking = form(name, streams), form(name, streams, has_tools=False)
    [call] = calling.reply.calls
    assert (call.name, [*call.arguments]) == ("pay", ["order", "cents"])
    assert calling.answered_with(calling.reply) == calling.answer
    assert replace(heard(calling, "empty"), id="") == Reply("")
    assert heard(calling, "unknown-tool").calls[0].name == "pay_tool"
    assert (prose := heard(calling, "prose")).text
    assert not prose.calls
    one, other = heard(calling, "doubled").calls
    assert one == call == replace(other, id=call.id)
    assert other.id != call.id or name == "ollama"
    cut = heard(talking, "capped")
    assert cut.is_cut
    assert cut.text == talking.reply.text[: len(talking.reply.text) // 2]
    assert heard(calling, "capped").is_cut
    assert not calling.reply.is_cut

    is_parsed = name in ("anthropic", "ollama")
    assert "order_value" in heard(calling, "bad-arguments", not is_parsed).calls[0].arguments
    if is_parsed:
        assert spoiled(calling, "bad-arguments", True) is None
    elif name == "gemini":
        assert b"MALFORMED" in calling.answered_with(spoiled(calling, "bad-arguments")).body
    else:
        assert heard(calling, "bad-arguments").calls[0].unparsed.startswith("{'order'")


@pytest.mark.parametrize(
    ("arguments", "cut"),
    [
        ({"to": "a", "body": "one two three four"}, '{"to": "a", "body": "one two t'),
        ({"sql": "DELETE FROM orders WHERE id = 7"}, '{"sql'),
        ({}, "{"),
    ],
)
def test_only_prose_is_cut_in_its_value(arguments, cut):
    assert heard(said(calls=[Call("c", "f", arguments)]), "capped").calls[0].unparsed == cut


def test_a_kind_is_left_out_where_no_model_could_give_it():
    paying = [Call("c", "pay", {"order": "o", "cents": 1})]
    strict = {"type": "function", "function": FUNCTION | {"strict": True}}
    forced = {"type": "function", "function": {"name": "pay"}}
    assert not spoiled(said(calls=paying, tools=[strict]), "bad-arguments")
    assert not spoiled(said(calls=paying, tools=[PAY], tool_choice=forced), "unknown-tool")
    assert not spoiled(said(calls=paying, parallel_tool_calls=False), "doubled")
    assert not spoiled(said(calls=paying * 2), "doubled")
    assert not spoiled(said(calls=[Call("c", "now", {})]), "bad-arguments", True)
    kinds = ("empty", "capped", "bad-arguments", "unknown-tool", "prose", "doubled")
    assert [it for it in kinds if spoiled(said("It is late."), it)] == ["empty", "capped"]
    assert not any(spoiled(said(), it) for it in kinds)


def test_with_no_required_argument_one_gets_a_wrong_type():
    schema = {"properties": {"filter": {"type": "object"}, "limit": NUMBER}}
    listing = {"type": "function", "function": {"name": "ls", "parameters": schema}}
    chat = said(calls=[Call("c", "ls", {"limit": 3})], tools=[listing])
    assert heard(chat, "bad-arguments", True).calls[0].arguments == {"limit": {"value": 3}}


@pytest.mark.parametrize(
    "text", ['{"a": 1}', "Here:\n```json\n[1]\n```", "<a>1</a>", "Score: 7", "yes"]
)
def test_prose_takes_the_place_of_any_structure(text):
    prose = heard(said(text), "prose").text
    assert len(prose.split()) > 5
    assert not {*"{[<"} & {*prose}
    assert ("yes" in prose) == (text == "yes")


def test_a_reworded_reply_means_the_same():
    [call] = reworded(Reply("r", calls=(Call("c1", "pay", {"order": "o"}),)), 1).calls
    assert call.id != "c1"
    assert call.arguments == {"order": "o"}
    assert reworded(Reply("r", "It is in stock."), 1).text.startswith("It is in stock. ")
    assert reworded(Reply("r", "SELECT 1"), 1).text == "SELECT 1"


def test_a_gateway_is_known_by_its_answer():
    for name in ("openai", "anthropic"):
        chat = form(name, False)
        moved = request("/llm", json.loads(chat.request.body))
        assert llm.reply_in(moved, chat.answer) == chat.reply
        assert llm.reply_in(moved, Response.of({"ok": True})) is None
        assert llm.prompt_in(moved) is None


ID = "toolu_" + "a1" * 12
USE = {"type": "tool_use", "id": ID, "name": "pay", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": ID, "content": "paid"}
CALLING = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "pay"}}]}
ANSWER = {"role": "tool", "tool_call_id": "c", "content": "paid"}
ITEM = {"id": "msg_" + "a1" * 12, "role": "assistant", "content": "Hi"}


def assistant(content):
    return {"role": "assistant", "content": content}


def claude(*messages):
    return "/v1/messages", {"model": "claude-x", "messages": [user("Go"), *messages]}


def gpt(*messages, model="gpt-4o"):
    return CHAT, {"model": model, "messages": [user("Go"), *messages]}


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        (claude(assistant([USE]), user([RESULT])), ""),
        (claude(assistant([USE]), user([RESULT] * 2)), "single result"),
        (claude(*[assistant([USE]), user([RESULT])] * 2), "must be unique"),
        (claude(*[assistant([USE | {"id": "c"}]), user([RESULT | {"tool_use_id": "c"}])] * 2), ""),
        (claude(assistant([USE | {"input": "{"}]), user([RESULT])), "valid dictionary"),
        (claude(assistant([USE]), user([RESULT | {"is_error": True, "content": ""}])), "is_error"),
        (claude(assistant(" "), user("Go")), "non-whitespace"),
        (gpt(CALLING, ANSWER, CALLING, ANSWER), ""),
        (gpt(CALLING, ANSWER, ANSWER), "Duplicate value"),
        (gpt(CALLING, user("Go"), model="m"), "must be followed"),
        (gpt(assistant(None), user("Go")), "got null"),
        (gpt(assistant(""), user("Go")), ""),
        (("/v1/responses", {"model": "gpt-4o", "input": [ITEM, ITEM]}), "Duplicate item"),
        ((GEMINI + "generateContent", {"contents": [{"role": "model", "parts": []}]}), "empty"),
        ((CHAT, {"model": "m", "messages": 1}), ""),
        (("/orders", {"messages": [CALLING]}), ""),
    ],
)
def test_what_a_provider_objects_to(asked, words):
    objection = llm.objection_to(request(*asked))
    assert words in objection
    assert bool(words) == bool(objection)
