"""The built-in model, through the providers' own SDKs and LangChain's clients."""

from functools import cache, partial, reduce
from operator import add
from typing import Literal

import pytest
from chaos_llm import served
from pydantic import BaseModel, Field

from stepstorm.harness.chaos.llm import tokenizer
from stepstorm.harness.chaos.patching import patched

pytestmark = pytest.mark.long
KEY = "placeholder"


class Step(BaseModel):
    title: str
    minutes: int = Field(ge=1, le=50)


class Plan(BaseModel):
    """A plan."""

    route: Literal["end", "billing"]
    steps: list[Step]
    remark: str | None
    is_sure: bool


class Trip(BaseModel):
    days: int = Field(ge=5, le=50)


def get_order(order_id: str) -> str:
    """Look up an order."""
    return f"order {order_id} is paid"


def refund(order_id: str, amount: float, reason: Literal["late", "broken"]) -> str:
    """Refund an order."""
    return f"refunded {amount} of {order_id}: {reason}"


@pytest.fixture(scope="module")
def running():
    with served() as model:
        yield model


@pytest.fixture
def model(running):
    running.reset()
    return running


@cache
def client(name, url):
    if name == "anthropic":
        from langchain_anthropic import ChatAnthropic

        return ChatAnthropic(model="claude-sonnet-4-5", base_url=url, api_key=KEY)
    if name == "gemini":
        from langchain_google_genai import ChatGoogleGenerativeAI

        return ChatGoogleGenerativeAI(model="gemini-2.5-flash", base_url=url, api_key=KEY)
    from langchain_openai import AzureChatOpenAI, ChatOpenAI

    if name == "azure":
        return AzureChatOpenAI(
            azure_endpoint=url, azure_deployment="d", api_version="2024-10-21", api_key=KEY
        )
    return ChatOpenAI(
        model="gpt-4o",
        base_url=f"{url}/gateway",
        api_key=KEY,
        use_responses_api=name != "openai",
        use_previous_response_id=name == "stored",
        stream_usage=True,
    )


providers = pytest.mark.parametrize("name", ["openai", "responses", "anthropic", "gemini"])


@pytest.mark.parametrize("mode", ["values", "messages"])
@pytest.mark.parametrize("name", ["openai", "azure", "responses", "stored", "anthropic", "gemini"])
def test_an_agent_calls_each_tool_and_then_answers(model, name, mode):
    from langchain.agents import create_agent

    agent = create_agent(client(name, model.url), [get_order, refund], system_prompt="Help.")
    steps = agent.stream({"messages": "Refund $12.50 of order A-7"}, stream_mode=[mode, "values"])
    messages = [state for kind, state in steps if kind == "values"][-1]["messages"]
    assert model.called == ["get_order", "refund"]
    assert messages[-1].text.startswith("This is a sample reply")
    assert messages[-1].usage_metadata["output_tokens"] > 0
    if name != "stored":  # The order was named in a request that only the provider remembers.
        assert messages[-2].content == "refunded 12.5 of A-7: late"


@providers
@pytest.mark.parametrize("method", ["json_schema", "function_calling"])
def test_structured_output(model, name, method):
    planner = client(name, model.url).with_structured_output(Plan, method=method)
    plan = planner.invoke("Plan it.")
    assert (plan.route, len(plan.steps), plan.is_sure) == ("billing", 2, True)
    model.reset({"Plan.route": "end", "Plan.remark?": "null"})
    *_, other = planner.stream("Plan it.")
    assert (other.route, other.remark) == ("end", None)


@providers
def test_a_structured_response_comes_after_the_tools(model, name):
    from langchain.agents import create_agent
    from langchain.agents.structured_output import ToolStrategy

    agent = create_agent(client(name, model.url), [get_order], response_format=ToolStrategy(Trip))
    assert agent.invoke({"messages": "Go"})["structured_response"].days >= 5
    # LangChain does not send Gemini the bounds, so the model has to read them in the error.
    assert model.called == ["get_order", "Trip", *["Trip"] * (name == "gemini")]


def badly_answered(model, name, streams, *fault):
    """The text, the calls, the invalid calls, and the reason for the end."""
    model.reset(fault=fault)
    bound = client(name, model.url).bind_tools([get_order])
    message = reduce(add, bound.stream("Find A-7")) if streams else bound.invoke("Find A-7")
    about = message.response_metadata
    reason = about.get("incomplete_details", {}).get("reason")
    reason = reason or about.get("finish_reason") or about.get("stop_reason")
    calls = [(call["name"], *call["args"]) for call in message.tool_calls]
    assert len({call["id"] for call in message.tool_calls}) == len(calls)
    return message.text, calls, [call["args"] for call in message.invalid_tool_calls], reason


@providers
@pytest.mark.parametrize("streams", [False, True])
def test_bad_answers_arrive_as_in_production(model, name, streams):
    answered = partial(badly_answered, model, name, streams)
    assert answered("empty")[:3] == ("", [], [])
    assert answered("unknown-tool")[1] == [("get_order_tool", "order_id")]
    assert answered("doubled")[1] == [("get_order", "order_id")] * 2
    assert answered("bad-arguments", name != "anthropic")[1] == [("get_order", "order_id_value")]
    if name == "gemini":
        assert answered("bad-arguments") == ("", [], [], "MALFORMED_FUNCTION_CALL")
        assert answered("capped") == ("", [], [], "MAX_TOKENS")
    elif name == "anthropic":
        assert answered("capped") == ("", [("get_order",)], [], "max_tokens")
    else:
        assert answered("bad-arguments")[1:3] == ([], ["{'order_id': 'A-7'}"])
        # LangChain closes the JSON of a stream, so that the call looks whole.
        calls = ([("get_order",)], []) if streams else ([], ['{"ord'])
        assert answered("capped")[1:] == (
            *calls,
            "length" if name == "openai" else "max_output_tokens",
        )


@providers
def test_prose_gives_none_for_a_structure(model, name):
    model.reset(fault=["prose"])
    planner = client(name, model.url).with_structured_output(Trip, method="function_calling")
    assert planner.invoke("Plan it.") is None


def test_a_schema_that_a_parser_writes_into_the_prompt(model):
    from langchain_core.output_parsers import JsonOutputParser, PydanticOutputParser

    for parser in (PydanticOutputParser, JsonOutputParser):
        model.reset()
        parser = parser(pydantic_object=Plan)
        chain = client("openai", model.url) | parser
        assert Plan.model_validate(chain.invoke(parser.get_format_instructions())).steps


@providers
def test_an_unanswered_call_raises_the_sdks_own_error(model, name):
    from langchain_core.messages import AIMessage

    asked = AIMessage("", tool_calls=[{"name": "get_order", "args": {}, "id": "call_1"}])
    with pytest.raises(Exception, match=r"(?s)400.*(call_1|function response parts)"):
        client(name, model.url).invoke(["Hello", asked, "Well?"])
    assert model.requests == 1


@pytest.mark.parametrize(
    ("name", "search"),
    [
        ("responses", {"type": "web_search_preview"}),
        ("anthropic", {"type": "web_search_20250305", "name": "web_search"}),
        ("gemini", {"google_search": {}}),
    ],
)
def test_the_providers_own_search_cites_a_source(model, name, search):
    searcher = client(name, model.url).bind_tools([search])
    first, *rest = searcher.stream("News?")
    for answer in (searcher.invoke("News?"), sum(rest, first)):
        assert "https://example.com/article" in str(answer)
        assert answer.text.startswith("This is a sample reply")


def test_the_sdks_own_helpers(model):
    import anthropic
    import openai
    from google import genai

    asked = [{"role": "user", "content": "Plan it."}]
    with openai.OpenAI(base_url=f"{model.url}/v1", api_key=KEY) as sdk:
        with sdk.responses.stream(model="gpt-4o", input="Plan it.", text_format=Plan) as stream:
            assert stream.get_final_response().output_parsed.steps
        assert sdk.responses.input_tokens.count(model="gpt-4o", input="Plan it.").input_tokens
        assert not sdk.moderations.create(input="Plan it.").results[0].flagged
    model.reset()
    with anthropic.Anthropic(base_url=model.url, api_key=KEY) as sdk:
        options = {"model": "claude-sonnet-4-5", "messages": asked}
        with sdk.messages.stream(**options, max_tokens=99, output_format=Plan) as stream:
            assert stream.get_final_message().parsed_output.steps
        assert sdk.messages.count_tokens(**options).input_tokens
    model.reset()
    with genai.Client(api_key=KEY, http_options={"base_url": model.url}) as sdk:
        options = {"model": "gemini-2.5-flash", "contents": "Plan it."}
        config = {"response_mime_type": "application/json", "response_schema": Plan}
        assert sdk.models.generate_content(**options, config=config).parsed.steps
        assert sdk.models.count_tokens(**options).total_tokens
        found = sdk.models.generate_content(**options, config={"tools": [{"google_search": {}}]})
        grounding = found.candidates[0].grounding_metadata
        assert grounding.grounding_supports[0].segment.end_index == len(found.text)
        assert grounding.grounding_chunks[0].web.title == "example.com"


def test_embeddings_find_the_text_with_the_same_words(model, tmp_path, monkeypatch):
    from langchain_google_genai import GoogleGenerativeAIEmbeddings
    from langchain_openai import OpenAIEmbeddings

    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path / "tiktoken"))
    options = {"base_url": model.url, "api_key": KEY}
    embedders = {
        1536: OpenAIEmbeddings(**options),
        64: OpenAIEmbeddings(model="text-embedding-3-large", dimensions=64, **options),
        3072: GoogleGenerativeAIEmbeddings(model="gemini-embedding-001", **options),
    }
    with patched(tokenizer.patches()):
        for size, embedder in embedders.items():
            query = embedder.embed_query("refund policy")
            vectors = embedder.embed_documents(["opening hours", "our refund policy"])
            far, near = (sum(a * b for a, b in zip(query, it, strict=True)) for it in vectors)
            assert len(query) == size
            assert 0.7 < far < near < 1


def specialists(model, make, **hand_offs):
    def tool(name):
        def run() -> str:
            """Work."""
            return "ok"

        run.__name__ = name
        return run

    llm = client("gemini", model.url)
    return [make(llm, [tool(f"{it}_work"), *more], name=it) for it, more in hand_offs.items()]


def test_a_swarm_reaches_each_agent_and_ends(model):
    from langchain.agents import create_agent
    from langgraph_swarm import create_handoff_tool, create_swarm

    to = {name: create_handoff_tool(agent_name=name) for name in "abcd"}
    hub = [to["b"], to["c"], to["d"]]
    agents = specialists(model, create_agent, a=hub, b=[to["a"]], c=[to["a"]], d=[to["a"]])
    create_swarm(agents, default_active_agent="a").compile().invoke({"messages": "Go"})
    visits = [[f"transfer_to_{it}", f"{it}_work", "transfer_to_a"] for it in "bcd"]
    assert model.called == ["a_work", *visits[0], *visits[1], *visits[2]]


@pytest.mark.filterwarnings("ignore:create_react_agent")
@pytest.mark.parametrize("output_mode", ["last_message", "full_history"])
def test_a_supervisor_asks_each_agent_once(model, output_mode):
    from langchain.agents import create_agent
    from langgraph_supervisor import create_supervisor

    agents, llm = specialists(model, create_agent, a=[], b=[]), client("anthropic", model.url)
    team = create_supervisor(agents, model=llm, tools=[get_order], output_mode=output_mode)
    team.compile().invoke({"messages": "Go"})
    assert sorted(model.called) == [
        "a_work",
        "b_work",
        "get_order",
        "transfer_to_a",
        "transfer_to_b",
    ]


def test_a_deep_agent_does_the_applications_work_first(model):
    from deepagents import create_deep_agent

    clerk = {"name": "clerk", "description": "Pays", "system_prompt": "Pay.", "tools": [refund]}
    agent = create_deep_agent(client("anthropic", model.url), [get_order], subagents=[clerk])
    agent.invoke({"messages": "Go"})
    assert sorted(model.called) == ["get_order", "refund", "task"]
    model.reset({next(iter(model.choices.offered)): "ls"})
    state = agent.invoke({"messages": "Go"})
    assert model.called == ["ls", "read_file", "glob", "grep", "write_file", "edit_file", "delete"]
    assert not [it for it in state["messages"] if "validation error" in it.text]
