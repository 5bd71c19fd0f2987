"""What the built-in model recognises, refuses and sends, byte for byte."""

import base64
import json
import struct

import pytest
from chaos_llm import CHAT, URL, ask, request, tool, user

from stepstorm.harness.chaos import llm
from stepstorm.harness.chaos.choices import Choices
from stepstorm.harness.chaos.errors import Untestable
from stepstorm.harness.chaos.llm import tokenizer
from stepstorm.harness.chaos.patching import patched
from stepstorm.harness.chaos.wire.messages import Generated, Request, documents_in

RESPONSES, MESSAGES, GEMINI = "/v1/responses", "/v1/messages", "/v1beta/models/g:generateContent"
HELLO = user("Hello")
CALLED = {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "a"}}]}
RESULT = {"role": "tool", "tool_call_id": "c", "content": "ok"}
ITEM = {"type": "function_call", "call_id": "c", "name": "a", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "c", "output": "ok"}
USED = {"role": "assistant", "content": [{"type": "tool_use", "id": "c", "name": "a", "input": {}}]}
USE_RESULT = user([{"type": "tool_result", "tool_use_id": "c", "content": "ok"}])
ASKED = {"role": "user", "parts": [{"text": "Hello"}]}
INVOKED = {"role": "model", "parts": [{"functionCall": {"name": "a"}}]}
RETURNED = {"parts": [{"function_response": {"name": "a", "response": {"output": "ok"}}}]}
OWN = {"name": "a", "input_schema": {"type": "object"}}


def gpt(*messages, **more):
    return CHAT, {"model": "gpt-4o", "messages": messages, **more}


def responses(*items, **more):
    return RESPONSES, {"model": "gpt-4o", "input": items, **more}


def claude(*messages, **more):
    return MESSAGES, {"model": "claude-sonnet-4-5", "messages": messages, **more}


def gemini(*contents, **more):
    return GEMINI, {"contents": contents, **more}


def exactly(**schema):
    return {"type": "json_schema", "json_schema": {"name": "S", "strict": True, "schema": schema}}


@pytest.mark.parametrize(
    ("asked", "reason", "is_everywhere"),
    [
        (gpt(HELLO, CALLED, HELLO), "did not have response messages: c", True),
        (gpt(HELLO, RESULT), "must be a response to", False),
        (gpt(), "empty array", False),
        (gpt(HELLO, CALLED | {"tool_calls": []}), "tool_calls': empty array", False),
        (gpt(user(None)), "got null", False),
        (gpt(HELLO | {"name": "Web Agent"}), "messages[0].name", False),
        (gpt(HELLO, tools=[tool("web search")]), "tools[0].function.name", False),
        (gpt(HELLO, tools=[tool(f"t{n}") for n in range(129)]), "too long", False),
        (gpt(HELLO, tool_choice="auto"), "only allowed when", False),
        (gpt(HELLO, response_format={"type": "json_object"}), "the word 'json'", False),
        (gpt(HELLO, response_format=exactly(properties={})), "additionalProperties", False),
        (
            gpt(HELLO, response_format=exactly(properties={"a": {}}, additionalProperties=False)),
            "Missing 'a'",
            False,
        ),
        (responses(HELLO, ITEM), "No tool output found", True),
        (responses(HELLO, OUTPUT), "No tool call found", False),
        (claude(HELLO, USED, HELLO), "without `tool_result` blocks", True),
        (claude(USE_RESULT), "unexpected `tool_use_id`", False),
        (claude(), "at least one message", False),
        (claude(user("")), "non-empty content", False),
        (claude(user([{"type": "text", "text": ""}])), "blocks must be non-empty", False),
        (claude(HELLO, tools=[OWN | {"name": "a.b"}]), "should match pattern", False),
        (claude(HELLO, tools=[OWN, OWN]), "must be unique", False),
        (
            claude(HELLO, tool_choice={"type": "any"}, thinking={"type": "enabled"}),
            "Thinking",
            False,
        ),
        (gemini(ASKED, INVOKED, ASKED), "number of function response parts", True),
        (gemini(ASKED, RETURNED), "function response turn comes", True),
        (gemini(INVOKED, RETURNED), "function call turn comes", True),
        (gemini(), "contents is not specified", True),
        (gemini(ASKED, tools={"function_declarations": [{"name": "a b"}]}), "function name", True),
        (("/v1/embeddings", {"model": "m", "input": []}), "is invalid", True),
    ],
)
def test_it_refuses_what_the_provider_does_but_a_gateway_may_be_laxer(asked, reason, is_everywhere):
    path, body = asked
    answer = ask(path, body)
    assert (type(answer), answer.status) == (Generated, 400)
    assert reason in json.loads(answer.body)["error"]["message"]
    assert ask(path, body | {"model": "llama"}).status == (400 if is_everywhere else 200)


def kinds(answer):
    return " ".join(map(json.dumps, documents_in(answer)))


SEARCH = {"type": "web_search_20250305", "name": "web_search"}
BOUNDED = {"type": "integer", "description": "Days\n\n{minimum: 5, default: None}"}
SHAPE = {
    "type": "OBJECT",
    "properties": {
        "n": {"type": "INTEGER", "enum": ["7"], "nullable": True},
        "all": {"type": "ARRAY", "min_items": "3", "items": {"any_of": [{"type": "INTEGER"}]}},
    },
}
ONE_OF = {"responseMimeType": "text/x.enum", "responseSchema": {"enum": ["red"]}}


@pytest.mark.parametrize("is_streamed", [False, True])
@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        (gpt(HELLO, CALLED, RESULT, stream_options={"include_usage": True}), '"total_tokens"'),
        (gpt(HELLO, tools=[tool("a")], n=2), '"finish_reason": "tool_calls"}, {"index": 1'),
        (("/v1/completions", {"model": "m", "prompt": ["a", "b"]}), '"index": 1, "text": "This'),
        (responses(HELLO, ITEM, {"type": "reasoning"}, OUTPUT, instructions="Help"), "output_text"),
        (responses(HELLO, tools=[{"type": "function", "name": "a"}]), '"arguments": "{}"'),
        (responses(HELLO, tools=[{"type": "custom", "name": "a"}]), '"input": "example text"'),
        (responses(HELLO, tools=[{"type": "web_search"}]), "url_citation"),
        (responses(OUTPUT, previous_response_id="resp_1"), "output_text"),
        (claude(HELLO, USED, USE_RESULT, {"role": "assistant", "content": ""}), "end_turn"),
        (claude(HELLO, tools=[{"type": "bash_20250124", "name": "bash"}]), '"name": "bash"'),
        (claude(HELLO, tools=[SEARCH]), "web_search_result_location"),
        (claude(HELLO, output_config={"format": {"schema": {"anyOf": [BOUNDED]}}}), '"text": "5"'),
        (gemini(ASKED, INVOKED, RETURNED, tools=[{"googleSearch": {}}]), "groundingChunks"),
        (gemini(ASKED, tools=[{"functionDeclarations": [{"name": "a"}]}]), "functionCall"),
        (gemini(ASKED, generationConfig={"responseSchema": SHAPE}), "[2, 3, 4]"),
        (gemini(ASKED, generationConfig=ONE_OF), 'ed"}]'),
    ],
)
def test_what_it_sends(asked, expected, is_streamed):
    path, body = asked
    if is_streamed:
        path = path.replace(":generateContent", ":streamGenerateContent?alt=sse")
    answer = ask(path, body | {"stream": is_streamed})
    assert (len(answer.events()) > 1) == (is_streamed and expected != "functionCall")
    assert expected in kinds(answer)


def test_ollamas_own_api():
    lines = ask("/api/generate", {"model": "m", "prompt": "Hello"}).body.splitlines()
    assert "".join(json.loads(line)["response"] for line in lines).startswith("This is a sample")
    body = {"model": "m", "messages": [HELLO], "format": {"const": 1}, "stream": False}
    assert json.loads(ask("/api/chat", body).body)["message"]["content"] == "1"


@pytest.mark.parametrize(
    ("path", "body", "expected"),
    [
        ("/v1/messages/count_tokens", claude(HELLO, USED)[1], '{"input_tokens": 17}'),
        ("/v1/models/g:countTokens", gemini(ASKED)[1], '{"totalTokens": 13}'),
        ("/v1/moderations", {"input": "Hello"}, '"flagged": false'),
        ("/model/m/invoke", {"anthropic_version": "b", "messages": [HELLO]}, "end_turn"),
    ],
)
def test_other_endpoints(path, body, expected):
    assert expected in kinds(ask(path, body))


def test_one_text_has_one_vector_in_every_form():
    def embedded(path, **body):
        return json.loads(ask(path, {"model": "m", "dimensions": 8, **body}).body)

    content = {"content": {"parts": [{"text": "a b"}]}, "outputDimensionality": 8}
    vector = embedded("/v1/embeddings", input="a b")["data"][0]["embedding"]
    assert sum(it * it for it in vector) == pytest.approx(1, abs=1e-5)
    assert embedded("/v1/embeddings", input=[*b"a b"])["data"][0]["embedding"] == vector
    assert embedded("/v1/embeddings", input=[[99_999]])["data"][0]["embedding"] != vector
    assert embedded("/api/embed", input=["a b"])["embeddings"] == [vector]
    assert embedded("/api/embeddings", prompt="a b")["embedding"] == vector
    assert embedded("/v1/models/g:embedContent", **content)["embedding"]["values"] == vector
    batch = embedded("/v1/models/g:batchEmbedContents", requests=[content])
    assert batch["embeddings"] == [{"values": vector}]
    (packed,) = embedded("/v1/embeddings", input=["a b"], encoding_format="base64")["data"]
    assert struct.unpack("<8f", base64.b64decode(packed["embedding"])) == pytest.approx(vector)


@pytest.mark.parametrize(
    "other",
    [
        request(MESSAGES, {"to": "+1555", "messages": ["ready"], "model": "Golf"}),
        request(MESSAGES, {"messages": [HELLO]}),
        request("/surveys/responses", {"model": "Golf", "input": "Good"}),
        request(RESPONSES, ["Good"]),
        Request("GET", URL + CHAT),
    ],
)
def test_another_service_is_not_taken_for_a_model(other):
    assert llm.answer(other, Choices()) is None


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/model/m/converse", {"messages": [HELLO]}),
        ("/v2/chat", {"model": "command", "messages": [HELLO]}),
        ("/v1/images/generations?key=secret", {"prompt": "A cat"}),
        (CHAT, {"messages": ["Hello"]}),
    ],
)
def test_a_protocol_that_it_does_not_speak_cannot_be_tested(path, body):
    with pytest.raises(Untestable, match="--stubs or --cassette") as raised:
        ask(path, body)
    assert "secret" not in str(raised.value)


def test_tiktoken_gets_a_stand_in_that_it_does_not_keep(tmp_path, monkeypatch):
    import tiktoken

    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "tiktoken"))
    monkeypatch.setattr("requests.get", pytest.fail)
    text = "Grüße from the café"
    with patched(tokenizer.patches()):
        for name in ("gpt2", "cl100k_base"):
            tokens = tiktoken.get_encoding(name).encode(text)
            assert tiktoken.get_encoding(name).decode(tokens) == tokenizer.decoded(tokens) == text
            assert len(tokens) < len(text)
        with pytest.raises(ValueError, match="Unknown encoding"):
            tiktoken.get_encoding("mistyped")
    assert "gpt2" not in tiktoken.registry.ENCODINGS
    assert not (tmp_path / "tiktoken").exists()
