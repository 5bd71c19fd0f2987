"""MCP tool calls are effects, over standard streams and over HTTP, through the real SDK."""

import logging
import shutil
import socket
import sys
import threading
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import timedelta
from pathlib import Path

import mcp_by_hand
import pytest
from chaos_graphs import State, awaiting
from langgraph.graph import START, StateGraph

from stepstorm.chaos import BadSpec, Chaos, Untestable
from stepstorm.harness.chaos.faults import Fault, Point
from stepstorm.harness.chaos.wire import mcp_servers, relay
from stepstorm.harness.chaos.wire.mcp import Launch

PYTHON = sys.executable
FORKED, DIRECT = ["shop.py"], ["-S", "shop.py"]
KEYED = ("pay", {"order": "o-1", "idempotency_key": "o-1"})
PLAIN = ("pay", {"order": "o-1"})
PRICE = ("price", {"order": "o-1"})


@pytest.fixture(autouse=True)
def shop(in_empty_folder):
    shutil.copy(mcp_by_hand.__file__, "shop.py")


def piped(arguments=DIRECT, command=PYTHON):
    return {"transport": "stdio", "command": command, "args": arguments}


def client_of(connection):
    from langchain_mcp_adapters.callbacks import Callbacks
    from langchain_mcp_adapters.client import MultiServerMCPClient
    from mcp.types import ElicitResult

    async def consent(*_):
        return ElicitResult(action="accept", content={"given": True})

    return MultiServerMCPClient({"shop": connection}, callbacks=Callbacks(on_elicitation=consent))


async def called(tools, calls):
    by_name = {tool.name: tool for tool in tools}
    return [(await by_name[name].ainvoke(arguments))[0]["text"] for name, arguments in calls]


def calling(connection, *calls):
    """A factory that lists the tools. Each call then has a session of its own."""
    client = client_of(connection)

    async def make_graph():
        tools = await client.get_tools()
        return awaiting(lambda: called(tools, calls))

    return make_graph


def holding(connection, **nodes):
    """A factory that holds one session open, for nodes that run side by side."""
    from langchain_mcp_adapters.tools import load_mcp_tools

    @asynccontextmanager
    async def make_graph():
        async with client_of(connection).session("shop") as session:
            tools, builder = await load_mcp_tools(session), StateGraph(State)
            for name, call in nodes.items():

                async def node(state, call=call):
                    await called(tools, [call])

                builder.add_node(name, node).add_edge(START, name)
            yield builder

    return make_graph


def notes(word):
    rows = map(str.split, Path("notes").read_text().splitlines())
    return [int(pid) for noted, pid in rows if noted == word]


def ends(pid):
    """A killed fork takes a moment to die, and is reaped by whoever inherits it."""
    with suppress(OSError):
        for _ in range(3000):
            if Path(f"/proc/{pid}/stat").read_text().split()[2] in "ZX":
                break
            time.sleep(0.01)
        else:
            return False
    return True


def summary(trial):
    return trial.outcome, [(it.check, it.node) for it in trial.findings]


@pytest.mark.slow
def test_each_call_is_faulted_and_judged_and_no_handshake_is():
    chaos = Chaos(calling(piped(), PRICE, PLAIN), {}, allow_programs=PYTHON)
    faults = [point.faults[0] for point in chaos.points()[1:]]
    assert {fault.endpoint for fault in faults} == {
        *("", "MCP /shop.py tools/call price", "MCP /shop.py tools/call pay")
    }
    at = "work:MCP /shop.py tools/call"
    for kind in ("lost", "hang", "crash"):
        trial = chaos.run(f"{at} pay#1:{kind}")
        assert summary(trial) == ("finding", [("duplicate-effect", "work")])
    paid = len(notes("pay"))
    assert summary(chaos.run(f"{at} pay#1:error")) == ("failed-loudly", [])
    assert len(notes("pay")) == paid + 1
    assert summary(chaos.run(f"{at} price#1:lost")) == ("failed-loudly", [])


@pytest.mark.parametrize("arguments", [FORKED, ["-u", "-m", "shop"]])
def test_each_session_has_a_fresh_server_and_a_listing_needs_only_the_first(arguments):
    chaos = Chaos(calling(piped(arguments), *[("count", {})] * 2), {}, allow_programs=PYTHON)
    assert chaos.run("fault-free").state == {"result": ["1", "1"]}
    assert notes("start")[1:] == notes("count")
    assert all(map(ends, notes("start")))


@pytest.mark.parametrize("arguments", [FORKED, DIRECT])
def test_a_server_that_does_not_end_is_stopped(monkeypatch, arguments):
    monkeypatch.setattr(mcp_servers, "_EXIT_SECONDS", 0.01)
    Chaos(calling(piped([*arguments, "--linger"]), PRICE), {}, allow_programs=PYTHON).points()
    assert notes("price")
    assert all(map(ends, notes("start")))


def test_a_held_session_is_opened_again_and_its_calls_belong_to_their_nodes():
    chaos = Chaos(holding(piped(), buy=KEYED, look=PRICE), {}, allow_programs=PYTHON)
    trial = chaos.run("buy:MCP /shop.py tools/call pay#1:lost")
    assert (summary(trial), trial.finished) == (("failed-loudly", []), True)
    assert [(write.node, write.key) for write in trial.effects] == [("buy", "o-1")]


def test_a_tool_that_waits_for_the_client_has_not_acted_yet():
    chaos = Chaos(calling(piped(), ("confirm", {})), {}, allow_programs=PYTHON)
    assert len(chaos.run("fault-free").effects) == 1
    trial = chaos.run("work:MCP /shop.py tools/call confirm#1:lost")
    assert (summary(trial), len(trial.effects)) == (("failed-loudly", []), 1)


def test_a_program_that_is_not_named_is_never_started():
    with pytest.raises(Untestable, match=f"--allow-program {Path(PYTHON).name}.*MCP /shop.py"):
        Chaos(calling(piped(), PLAIN), {}).points()
    assert not Path("notes").exists()


@pytest.mark.parametrize(
    ("command", "told"), [(PYTHON, "shop.py ended .* out of order"), ("absent", "not be started")]
)
def test_a_server_that_fails_by_itself_is_named(command, told):
    with pytest.raises(Untestable, match=told):
        Chaos(calling(piped(command=command), ("die", {})), {}, allow_programs=command).points()


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("uv --directory /srv/shop run main.py", "main.py"),
        ("npx -y @acme/server-files@1.2 /data", "server-files"),
        ("python -m shop.tools", "shop.tools"),
        ("/opt/tools --token abc", "tools"),
    ],
)
def test_a_server_is_named_by_what_it_runs(command, name):
    assert Launch(tuple(command.split()), (), "").url == f"stdio:///{name}"


def over_http(url="http://127.0.0.1:9/mcp"):
    return {"transport": "sse" if url.endswith("sse") else "streamable_http", "url": url}


@pytest.mark.parametrize("path", ["mcp", "sse"])
def test_tools_that_nobody_gave_are_not_invented(path):
    client = client_of(over_http(f"http://127.0.0.1:9/{path}"))

    async def work():
        try:
            return len(await client.get_tools())
        except Exception:
            return 0

    report = Chaos(awaiting(work), {}).sweep()
    assert report.exit_code == 3
    assert "--allow-host 127.0.0.1:9" in report.untested
    assert (f'"MCP /{path}"' in report.untested) == (path == "mcp")


STUBBED = {
    "price": {"annotations": {"readOnlyHint": True}, "result": "42"},
    "pay": {"result": lambda order: {"paid": order}},
    "refund": {"result": {"content": [{"type": "text", "text": "no"}], "isError": False}},
}


@pytest.mark.parametrize(
    ("connection", "route"), [(over_http(), "POST /mcp"), (piped(), "MCP /shop.py")]
)
def test_a_stub_gives_only_the_tools(connection, route):
    stubs = {"*": {}} if route.startswith("MCP") else {}
    stubs[f"MCP {route.split()[1]}"] = STUBBED
    chaos = Chaos(calling(connection, PRICE, PLAIN, ("refund", {})), {}, stubs=stubs)
    assert chaos.run("fault-free").state == {"result": ["42", '{"paid": "o-1"}', "no"]}
    trial = chaos.run(f"work:{route} tools/call pay#1:lost")
    assert summary(trial) == ("finding", [("duplicate-effect", "work")])
    assert not Path("notes").exists()


@pytest.mark.parametrize("stubs", [{"MCP /mcp": {"pay": 1}}, {"MCP /mcp pay": STUBBED}])
def test_a_stub_in_another_form_is_refused(stubs):
    with pytest.raises(BadSpec, match="each tool with its result"):
        Chaos(awaiting(int), {}, stubs=stubs).points()


def test_a_stub_declines_what_it_was_not_given():
    from mcp import McpError

    async def work():
        async with client_of(over_http()).session("shop") as session:
            await session.send_ping()
            for ask in (session.list_prompts, lambda: session.call_tool("other")):
                with pytest.raises(McpError, match="The stub has no"):
                    await ask()

    assert Chaos(awaiting(work), {}, stubs={"MCP /mcp": STUBBED}).run("fault-free").effects == ()


def test_a_broken_connection_ends_a_held_session_and_a_cut_reply_is_waited_for():
    chaos = Chaos(holding(over_http(), look=PRICE), {}, stubs={"MCP /mcp": STUBBED})
    at = "look:POST /mcp tools/call price#1"
    assert summary(chaos.run(f"{at}:503")) == ("failed-loudly", [])
    assert summary(chaos.run(f"{at}:crash")) == ("recovered", [])
    trial = chaos.run(f"{at}:truncated")
    assert (summary(trial), [it.check for it in trial.advice]) == (("hung", []), ["no-timeout"])
    limited = over_http() | {"session_kwargs": {"read_timeout_seconds": timedelta(seconds=60)}}
    trial = Chaos(holding(limited, look=PRICE), {}, stubs={"MCP /mcp": STUBBED}).run(trial.point)
    assert (summary(trial), trial.advice) == (("failed-loudly", []), ())


def test_a_saved_trial_may_strike_a_handshake():
    fault = Fault(kind="503", moment="request", nodes=("work",), endpoint="POST /mcp initialize")
    chaos = Chaos(calling(over_http(), PRICE), {}, stubs={"MCP /mcp": STUBBED})
    assert summary(chaos.run(Point(faults=(fault,)))) == ("failed-loudly", [])


@contextmanager
def serving(path="mcp", **options):
    import uvicorn
    from fastmcp_shop import shop

    handlers = logging.root.handlers.copy(), logging.root.level
    made = shop(**options)
    logging.root.handlers, logging.root.level = handlers
    app = made.sse_app() if path == "sse" else made.streamable_http_app()
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/{path}"
        finally:
            server.should_exit = True
            thread.join()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"path": "sse"},
        pytest.param({"json_response": True}, marks=pytest.mark.long),
        pytest.param({"stateless_http": True}, marks=pytest.mark.long),
    ],
    ids=str,
)
@pytest.mark.slow
def test_a_listed_server_is_judged_by_its_hints_and_keys(monkeypatch, options):
    monkeypatch.setattr(relay, "_FIRST_WAIT_SECONDS", 0.2)
    with serving(**options) as url:
        chaos = Chaos(calling(over_http(url), PRICE, KEYED, PLAIN), {}, allow_hosts=url)
        trial = chaos.run("work#1:end:crash")
    assert [write.key for write in trial.effects] == ["o-1", None, None]
    assert summary(trial) == ("finding", [("duplicate-effect", "work")])


def test_a_listed_server_may_ask_the_client_in_the_middle_of_a_call():
    with serving() as url:
        graph = calling(over_http(url), ("confirm", {"order": "o-1"}))
        trial = Chaos(graph, {}, allow_hosts=url).run("fault-free")
    assert (trial.state, len(trial.effects)) == ({"result": ["accept"]}, 1)


AT_IMPORT = """
import asyncio, sys
from chaos_graphs import awaiting
from langchain_mcp_adapters.client import MultiServerMCPClient

shop = {"transport": "stdio", "command": sys.executable, "args": ["shop.py"]}
pay, *_ = asyncio.run(MultiServerMCPClient({"shop": shop}).get_tools())
streamed = {"transport": "sse", "url": "URL"}
_, price, _ = asyncio.run(MultiServerMCPClient({"shop": streamed}).get_tools())

async def work():
    return [(await tool.ainvoke({"order": "o-1"}))[0]["text"] for tool in (price, pay)]

graph = awaiting(work)
"""


@pytest.mark.long
def test_real_processes_reach_a_program_and_an_open_stream_through_their_parent():
    shutil.copy(Path(mcp_by_hand.__file__).with_name("fastmcp_shop.py"), "shop.py")
    with serving("sse") as url:
        Path("app.py").write_text(AT_IMPORT.replace("URL", url))
        chaos = Chaos("app.py", {}, allow_programs=PYTHON, allow_hosts=url, process=True)
        trial = chaos.run("work:MCP /shop.py tools/call pay#1:crash-signal")
    assert summary(trial) == ("finding", [("duplicate-effect", "work")])
    assert {write.endpoint for write in trial.effects} == {"MCP /shop.py tools/call pay"}
