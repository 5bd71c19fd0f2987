"""Each remedy is applied as it is worded, and the advice must go away."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from functools import partial

import httpx
import pytest
import requests
from chaos_graphs import State, awaiting, doing, graph_of
from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool
from langgraph.func import entrypoint, task
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, create_react_agent
from langgraph.types import RetryPolicy, Send

from stepstorm.chaos import Chaos

URL = "http://127.0.0.1:9"
PAGE = f"{URL}/page"
ASK = {"messages": [{"role": "user", "content": "Hello."}]}
CALL = {"name": "read", "args": {}, "id": "1"}
FAULTS = ("reset", "503", "401-always")
UNRETRIED, NEEDLESS = "transient-error-not-retried", "permanent-error-retried"


def services(request):
    if request.path == "/page":
        return {"text": "t"}
    body = request.json()
    if "embed" in request.path.lower():
        return {"data": [{"embedding": [1.0], "index": 0}], "embeddings": [{"values": [1.0]}]}
    if "contents" in body:
        return {"candidates": [{"content": {"role": "model", "parts": [{"text": "Hi."}]}}]}
    if request.path.endswith("/messages"):
        usage = {"input_tokens": 1, "output_tokens": 1}
        return {"role": "assistant", "content": [{"type": "text", "text": "Hi."}], "usage": usage}
    message = {"role": "assistant", "content": "Hi."}
    if body.get("tools") and body["messages"][-1]["role"] != "tool":
        function = {"name": body["tools"][0]["function"]["name"], "arguments": "{}"}
        message["tool_calls"] = [{"id": "1", "type": "function", "function": function}]
    return {"choices": [{"message": message, "finish_reason": "stop"}]}


def advice_on(graph, node="", faults=FAULTS):
    """From the first request of that node, or of each."""
    chaos = Chaos(graph, ASK, stubs=services)
    ends = tuple(f"#1:{fault}" for fault in faults)
    points = [it for it in chaos.points() if it.id.endswith(ends) and it.id.startswith(node)]
    report = chaos.sweep(points, folder=None)
    assert points
    assert (report.untested, report.findings) == (None, ())
    return report.advice


def assert_cured(check, words, before, *after, **which):
    """No other advice may take its place."""
    given = advice_on(before, **which)
    [advice] = [it for it in given if it.check == check]
    assert words in advice.remedy
    for graph in after:
        left = {it.check for it in advice_on(graph, **which)}
        assert left <= {it.check for it in given} - {check}
    return advice


def read() -> str:
    """Read the page."""
    return httpx.get(PAGE).raise_for_status().text


def is_transient(error):
    status = getattr(getattr(error, "response", None), "status_code", None)
    return status is None or status == 429 or status >= 500


POLICY = RetryPolicy(retry_on=is_transient)


def retrying(work, retry_on=is_transient):
    def read() -> str:
        """Read the page."""
        for _ in range(2):
            try:
                return work()
            except Exception as error:
                if not retry_on(error):
                    raise
        return work()

    return read


def telling(work):
    try:
        return work()
    except httpx.HTTPError as error:
        return f"error: {error}"


def test_a_node_with_no_policy():
    advice = assert_cured(
        UNRETRIED, "a retry_policy", doing(read), doing(read, retry_policy=POLICY)
    )
    assert advice.summary == "Nothing retries GET /page after a 503 or a connection reset."


def test_a_node_whose_policy_leaves_some_failures_out():
    before, after = (doing(read, retry_policy=it) for it in (RetryPolicy(), POLICY))
    advice = assert_cured(UNRETRIED, "Add those", before, after, faults=["429", "503"])
    assert advice.summary.endswith("after a 429.")


def test_a_node_that_never_raises():
    before = doing(partial(telling, read), retry_policy=RetryPolicy(retry_on=Exception))
    after = doing(partial(telling, retrying(read))), doing(read, retry_policy=POLICY)
    assert_cured(UNRETRIED, "without raising", before, *after)


def test_a_node_that_takes_an_error_for_the_answer():
    before = doing(lambda: httpx.get(PAGE).json()["text"])
    assert_cured(UNRETRIED, "raise_for_status", before, doing(read, retry_policy=POLICY))


@pytest.mark.long
def test_a_task():
    def flow(**options):
        step = task(**options)(read)
        return entrypoint()(lambda state: step().result())

    assert_cured(UNRETRIED, "or task", flow(), flow(retry_policy=POLICY))


@pytest.mark.slow
def test_a_node_of_a_subgraph():
    inner, cured = doing(read).compile(), doing(read, retry_policy=POLICY).compile()
    assert_cured(UNRETRIED, "a retry_policy", graph_of(inner), graph_of(cured), faults=["503"])
    policies = RetryPolicy(retry_on=Exception), POLICY
    before, after = (graph_of(inner, retry_policy=it) for it in policies)
    assert_cured(NEEDLESS, "retry policy's", before, after, faults=["401-always"])


def test_a_loop_that_retries_a_401():
    before = doing(retrying(read, lambda error: True))
    assert_cured(NEEDLESS, "in your code", before, doing(retrying(read)))


def test_a_loop_inside_a_policy():
    before = doing(retrying(read), retry_policy=POLICY)
    after, faults = doing(retrying(read)), ["503", "503-always"]
    advice = assert_cured("retries-multiply", "in your code", before, after, faults=faults)
    assert "9 times" in advice.summary


def test_other_items_and_other_tasks_are_no_retries():
    def pages():
        return [telling(lambda n=n: httpx.get(PAGE, params={"n": n}).status_code) for n in range(4)]

    fan = StateGraph(State).add_node("work", lambda state: telling(read) and {})
    fan.add_conditional_edges(START, lambda state: [Send("work", {})] * 3)
    for graph in (doing(pages), fan):
        assert NEEDLESS not in [it.check for it in advice_on(graph, faults=["401-always"])]


def test_a_sync_node_is_not_told_to_take_a_timeout():
    before, after = (doing(lambda t=t: requests.get(PAGE, timeout=t).text) for t in (None, 60))
    advice = assert_cured("no-timeout", "Give the request", before, after, faults=["hang"])
    assert "node" not in advice.remedy


@pytest.mark.long
def test_a_handler_that_gives_up_on_a_write():
    def pay():
        httpx.post(f"{URL}/charges", json={"order": "o-1"}, headers={"Idempotency-Key": "o-1"})
        return "paid"

    def advice(undo):
        graph = doing(pay, error_handler=lambda state: undo() and {"result": "unpaid"})
        return [it.check for it in Chaos(graph, {}).run("work:POST /charges#1:lost").advice]

    assert advice(lambda: True) == ["effect-left-behind"]
    assert advice(partial(httpx.delete, f"{URL}/charges/o-1")) == []


@pytest.mark.long
def test_a_key_from_the_engine():
    def pay(state, runtime):
        httpx.post(f"{URL}/charges", headers={"Idempotency-Key": runtime.execution_info.task_id})

    def advice(durability):
        chaos = Chaos(graph_of(pay), {}, durability=durability)
        return [it.remedy for it in chaos.run("work#1:end:crash-slow-store").advice]

    assert advice("async") == ['Derive the key from the input, or run with durability="sync".']
    assert advice("sync") == []


@pytest.mark.parametrize(
    ("client", "action", "words"),
    [
        ("google-genai-sdk/1", "generateContent", "http_options"),
        ("google-genai-sdk/1 langchain-google-genai/1", "generateContent", "init_chat_model"),
        ("google-genai-sdk/1 langchain-google-genai/1", "embedContent", "asyncio.timeout"),
        ("python-requests/1", "generateContent", "Give the request"),
    ],
)
def test_a_client_is_known_by_its_headers(client, action, words):
    """The long tests apply these remedies to the real clients."""
    url, headers = f"{URL}/v1/models/m:{action}", {"User-Agent": client}
    graph = doing(lambda: requests.post(url, json={"contents": []}, headers=headers).text)
    [advice] = advice_on(graph, faults=["hang"])
    assert words in advice.remedy


def with_tools(tools, **options):
    builder = StateGraph(MessagesState).add_node("tools", tools, **options)
    builder.add_node("ask", lambda state: {"messages": [AIMessage("", tool_calls=[CALL])]})
    return builder.add_edge(START, "ask").add_edge("ask", "tools")


@pytest.mark.slow
def test_a_tool_in_a_tool_node():
    after = ToolNode([retrying(read)]), ToolNode([read], handle_tool_errors=True)
    before = with_tools(ToolNode([read]))
    assert_cured(UNRETRIED, "handle_tool_errors=True", before, *map(with_tools, after))


def test_a_tool_that_hides_its_failure():
    def hiding(fallback):
        def tool() -> str:
            """Read the page."""
            with suppress(httpx.HTTPError):
                return read()
            return fallback

        return with_tools(ToolNode([StructuredTool.from_function(tool, name="read")]))

    assert_cured("error-swallowed", "for the model", hiding(""), hiding("The page is down."))


def test_a_librarys_tool():
    def tool(timeout):
        source = f"def read(): return httpx.get({PAGE!r}, timeout={timeout}).text"
        exec(compile(source, "/site-packages/pages.py", "exec"), names := {"httpx": httpx})
        return with_tools(ToolNode([StructuredTool.from_function(names["read"], description="R")]))

    assert_cured("no-timeout", "is a library's", tool(None), tool(60), faults=["hang"])


def chat(provider="openai", **options):
    from langchain.chat_models import init_chat_model

    return init_chat_model(f"{provider}:m", base_url=URL, api_key="placeholder", **options)


def agent(*middleware, tool=read, **options):
    from langchain.agents import create_agent

    return create_agent(chat(**options), [tool] if tool else [], middleware=middleware)


def asking(model, **options):
    return doing(lambda: model.invoke("Hello.").content, **options)


@pytest.mark.slow
def test_one_model_with_no_timeout_is_one_piece_of_advice():
    def chain(model):
        async def ask(state):
            prompt = "Hello."
            return {"result": (await model.ainvoke(prompt)).content}

        builder = StateGraph(State).add_sequence([(name, ask) for name in "abc"])
        return builder.add_edge(START, "a"), ask.__code__.co_firstlineno

    (before, first_line), (after, _) = chain(chat()), chain(chat(timeout=60))
    advice = assert_cured("no-timeout", "init_chat_model(", before, after, faults=["hang"])
    assert (advice.id, advice.nodes, len(advice.trials)) == ("no-timeout/a", ("a", "b", "c"), 3)
    assert advice.places == (f"{__file__}:{first_line + 2}",)


def test_two_causes_in_one_node_have_an_id_each():
    model = chat()
    graph = doing(lambda: model.invoke(requests.get(PAGE).text).content)
    ids = [it.id for it in advice_on(graph, faults=["hang"])]
    assert ids == ["no-timeout/work", "no-timeout/work/POST /chat/completions"]


def test_a_model_that_does_not_retry():
    before, after = (agent(tool=None, max_retries=it) for it in (0, 2))
    assert_cured(UNRETRIED, "max_retries=2", before, after, faults=["503"])


def test_a_model_with_a_fallback_needs_no_retry():
    model = chat(max_retries=0).with_fallbacks([chat(temperature=1)])
    assert advice_on(asking(model), faults=["503"]) == ()


def test_a_model_that_retries_inside_a_policy():
    before, after = (asking(chat(max_retries=it), retry_policy=POLICY) for it in (2, 0))
    assert_cured("retries-multiply", "max_retries=0", before, after, faults=["503", "503-always"])


def test_a_tool_of_an_agent():
    from langchain.agents.middleware import ToolRetryMiddleware

    cured = agent(ToolRetryMiddleware(retry_on=is_transient))
    assert_cured(UNRETRIED, "ToolRetryMiddleware", agent(), cured, node="tools", faults=["503"])
    before = agent(ToolRetryMiddleware())
    assert_cured(
        NEEDLESS, "ToolRetryMiddleware", before, cured, node="tools", faults=["401-always"]
    )


@pytest.mark.long
def test_a_tool_that_tells_the_model_of_a_failed_write_needs_no_advice():
    def booking(failure):
        def book() -> str:
            """Book."""
            try:
                httpx.post(f"{URL}/rooms", headers={"Idempotency-Key": "1"}).raise_for_status()
            except httpx.HTTPError:
                return failure
            return "Booked."

        return Chaos(agent(tool=book), ASK).run("tools:POST /rooms#1:503")

    silent, told = map(booking, ("Booked.", "No room could be booked."))
    assert [it.remedy for it in silent.findings] == [
        "Let the tool raise, or return the error for the model to read."
    ]
    assert (told.findings, told.advice) == ((), ())


@pytest.mark.long
def test_a_tool_is_placed_at_its_own_line_and_not_at_a_middleware():
    from langchain.agents.middleware import wrap_tool_call

    @wrap_tool_call
    async def passing(request, handler):
        return await handler(request)

    async def fetch() -> str:
        """Read the page."""
        return (await httpx.AsyncClient().get(PAGE)).text

    [advice] = advice_on(agent(passing, tool=fetch), "tools", ["reset"])
    assert advice.place == f"{__file__}:{fetch.__code__.co_firstlineno + 2}"


@pytest.mark.long
def test_a_tool_of_an_mcp_server():
    from langchain_mcp_adapters.client import MultiServerMCPClient

    def with_server(**options):
        async def make():
            server = {"transport": "streamable_http", "url": f"{URL}/mcp", **options}
            tools = await MultiServerMCPClient({"pages": server}).get_tools()
            return with_tools(ToolNode(tools))

        stubs = {"MCP /mcp": {"read": {"annotations": {"readOnlyHint": True}, "result": "t"}}}
        return Chaos(make, ASK, stubs=stubs).run("tools:POST /mcp tools/call read#1:truncated")

    [advice] = with_server().advice
    assert (advice.check, "session_kwargs" in advice.remedy) == ("no-timeout", True)
    assert with_server(session_kwargs={"read_timeout_seconds": timedelta(seconds=60)}).advice == ()


def test_a_hook_of_an_agent_takes_no_policy():
    from langchain.agents.middleware import before_agent

    def hooked(work):
        return agent(before_agent(name="hook")(lambda state, runtime: work() and None), tool=None)

    assert_cured(UNRETRIED, "own code", hooked(read), hooked(retrying(read)), node="hook")


@pytest.mark.long
def test_retries_around_a_model_that_go_on_after_a_401():
    import openai
    from langchain.agents.middleware import ModelRetryMiddleware

    model, which = chat(), {"faults": ["401-always"]}
    kinds = (openai.RateLimitError, openai.InternalServerError, openai.APIConnectionError)
    after = asking(model.with_retry(retry_if_exception_type=kinds))
    assert_cured(NEEDLESS, "retry_if_exception_type", asking(model.with_retry()), after, **which)
    before, after = (
        agent(ModelRetryMiddleware(retry_on=it, on_failure="error"), tool=None)
        for it in ((Exception,), kinds)
    )
    assert_cured(NEEDLESS, "ModelRetryMiddleware's", before, after, **which)


@pytest.mark.long
def test_openais_embeddings():
    from langchain_openai import OpenAIEmbeddings

    def embedding(**options):
        options |= {"base_url": URL, "api_key": "placeholder", "check_embedding_ctx_length": False}
        return doing(partial(OpenAIEmbeddings(**options).embed_query, "a"))

    before, after = embedding(), embedding(timeout=60)
    assert_cured("no-timeout", "OpenAIEmbeddings(timeout=60)", before, after, faults=["hang"])


@pytest.mark.long
@pytest.mark.parametrize("provider", ["anthropic", "google_genai"])
def test_other_providers_take_the_same_timeout(provider):
    before, after = (agent(tool=None, provider=provider, timeout=it) for it in (None, 60))
    assert_cured("no-timeout", "init_chat_model(", before, after, faults=["hang"])


@pytest.mark.long
def test_gemini_counts_tries():
    before, after = (
        asking(chat("google_genai", max_retries=it), retry_policy=POLICY) for it in (6, 1)
    )
    assert_cured("retries-multiply", "max_retries=1", before, after, faults=["503", "503-always"])


@pytest.mark.long
def test_a_model_of_an_agent_whose_client_gives_up():
    from langchain.agents.middleware import ModelRetryMiddleware

    gemini = partial(agent, tool=None, provider="google_genai", max_retries=1, timeout=60)
    after = gemini(ModelRetryMiddleware(on_failure="error"))
    assert_cured(UNRETRIED, "Give the agent a ModelRetryMiddleware", gemini(), after)
    with pytest.deprecated_call():
        before = create_react_agent(chat("google_genai", max_retries=1, timeout=60), [])
    assert_cured(UNRETRIED, "Move to create_agent", before, after, faults=["503"])


@pytest.mark.long
def test_geminis_own_sdk_and_embeddings():
    from google import genai
    from langchain_google_genai import GoogleGenerativeAIEmbeddings

    def generating(**options):
        client = genai.Client(api_key="placeholder", http_options={"base_url": URL, **options})
        return doing(lambda: client.models.generate_content(model="m", contents="Hello.").text)

    before, after = generating(), generating(timeout=60_000)
    assert_cured("no-timeout", "http_options", before, after, faults=["hang"])
    embeddings = GoogleGenerativeAIEmbeddings(model="m", base_url=URL, api_key="placeholder")

    async def embed(seconds):
        async with asyncio.timeout(seconds):
            return await embeddings.aembed_query("a")

    before, after = (awaiting(partial(embed, seconds)) for seconds in (None, 60))
    assert_cured("no-timeout", "asyncio.timeout(60)", before, after, faults=["hang"])
