"""Requests during an import, and hooks that share a file with the graph."""

import socket
import ssl
from pathlib import Path

import certifi
import httpx
import pytest
from chaos_graphs import doing

from stepstorm.chaos import Chaos

HEAD = """
import asyncio, os, time, httpx
from concurrent.futures import ThreadPoolExecutor
from chaos_graphs import doing, graph_of

URL = os.environ["APP_URL"]
"""
STUBS = """
import json as codec
WORD = "hello"
def greet(request):
    return codec.loads(codec.dumps(WORD))
STUBS = {}
STUBS["GET /greeting"] = greet
"""
AT_IMPORT = "SAID = httpx.get(URL + '/greeting').json()\ngraph = doing(lambda: SAID)\n"
IN_A_POOL = AT_IMPORT.replace(
    "httpx.get(URL + '/greeting')",
    "ThreadPoolExecutor().submit(httpx.get, URL + '/greeting').result()",
)
IN_A_FACTORY = """
async def graph():
    async with httpx.AsyncClient() as client:
        said = (await client.get(URL + "/greeting")).json()
    return doing(lambda: said)
"""
CRASH = "work#1:end:crash"


@pytest.fixture(autouse=True)
def nothing_leaves(service):
    yield
    assert service.connections == 0


def app(*parts, **settings):
    Path("app.py").write_text("".join([HEAD, *parts]))
    return Chaos("app.py:graph", {}, **settings)


@pytest.mark.parametrize(
    "parts",
    [(STUBS, AT_IMPORT), (IN_A_POOL, STUBS), (IN_A_FACTORY, STUBS)],
    ids=["stubs first", "stubs last", "async factory"],
)
def test_stubs_answer_the_import_of_their_own_file(parts):
    assert app(*parts, stubs="app.py:STUBS").run(CRASH).state == {"result": "hello"}


def test_stubs_that_cannot_be_defined_in_time_are_named():
    report = app(AT_IMPORT, "STUBS = {'*': SAID}", stubs="app.py:STUBS").sweep()
    assert "Move them to a file of their own" in report.untested


@pytest.mark.long
def test_a_child_process_is_answered_as_it_imports():
    invented = "STUBS['*'] = ...\nassert httpx.get(URL).json()['id']\n"
    chaos = app(AT_IMPORT, STUBS, invented, stubs="app.py:STUBS", process=True)
    assert chaos.run(f"{CRASH}-signal").state == {"result": "hello"}


def test_an_import_that_waits_in_vain_ends():
    loop = "client = httpx.Client()\nwhile client.get(URL).text != 'up': time.sleep(5)\n"
    assert "asked again and again" in app(loop).sweep(folder=None).untested


def test_the_report_tells_of_an_invented_answer_at_import():
    report = app(AT_IMPORT).sweep(["fault-free"])
    assert "Invented answers during the import: GET /greeting." in report.notes


WITH_A_REDUCER = """
import operator, typing
from langgraph.graph import StateGraph

class State(typing.TypedDict):
    count: typing.Annotated[int, operator.add]

graph = StateGraph(State).add_node("a", lambda state: {}).set_entry_point("a")
"""


@pytest.mark.parametrize("command", ["lint", pytest.param("reducers", marks=pytest.mark.long)])
def test_a_project_is_read_without_its_services_and_keeps_no_invented_answer(cli, command):
    Path("langgraph.json").write_text('{"graphs": {"g": "./app.py:graph"}}')
    app(AT_IMPORT, "open('index', 'w')")
    outcome = cli(command)
    assert ("write index" in outcome.err, Path("index").exists()) == (True, False)
    app(AT_IMPORT, WITH_A_REDUCER)
    assert cli(command, *["--examples", "1"] * (command == "reducers")).code == 0


STARTING_A_SERVICE = """
import http.server, threading

class Quiet(http.server.SimpleHTTPRequestHandler):
    log_message = print

server = http.server.HTTPServer(("127.0.0.1", {port}), Quiet, bind_and_activate=False)

def serve_once():
    time.sleep(0.1)
    with server:
        server.server_bind(), server.server_activate(), server.handle_request()

threading.Thread(target=serve_once).start()
while True:
    try:
        httpx.get("http://127.0.0.1:{port}")
        break
    except httpx.TransportError:
        time.sleep(0.05)
reset = int
"""


def test_a_hook_may_wait_for_the_service_that_it_starts():
    with socket.socket() as held:  # It keeps the port, and does not listen.
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        Path("world.py").write_text(HEAD + STARTING_A_SERVICE.format(port=port))
        chaos = Chaos(doing(int), {}, reset="world.py:reset", allow_hosts=f"127.0.0.1:{port}")
        assert chaos.run("fault-free").finished


def test_a_projects_import_is_guarded_before_its_first_request_and_in_its_threads(cli, service):
    Path("langgraph.json").write_text('{"graphs": {"g": "./app.py:graph"}}')
    Path("index").write_text("real")
    app("os.remove('index')\n", AT_IMPORT)
    assert "remove index" in cli("lint").err
    app("os.mkdir('logs')\nopen('logs/app.log', 'a').close()\n", IN_A_POOL)
    assert cli("lint").code == 0
    assert (Path("index").read_text(), service.connections) == ("real", 0)


REMEMBERING = """
import itertools
numbers, charges, paid = itertools.count(), {}, set()

def charge(request):
    order = request.headers.get("x-order") or object()
    return charges.setdefault(order, {"id": f"c{next(numbers)}"})

def work():
    if "order" not in paid:
        httpx.post(URL + "/charges", headers=HEADERS)
        paid.add("order")

def reset():
    charges.clear()

STUBS, graph = {"POST /charges": charge}, doing(work)
"""


@pytest.mark.parametrize(("headers", "count"), [({}, 2), ({"x-order": "1"}, 1)])
def test_a_crash_loses_what_the_nodes_remember_and_not_what_the_stubs_do(headers, count):
    hooks = {"stubs": "app.py:STUBS", "reset": "app.py:reset"}
    assert len(app(f"HEADERS = {headers}", REMEMBERING, **hooks).run(CRASH).effects) == count


LEDGERS = {
    "list": ("SENT = []", "SENT.append('mail')", "SENT", "SENT.clear()"),
    "number": ("count = 0", "global count; count += 1", "[1] * count", "global count; count = 0"),
    "class": ("class Box: sent = []", "Box.sent.append(1)", "Box.sent", "Box.sent.clear()"),
    "captured": ("SENT = []; send = SENT.append", "send('mail')", "SENT", "SENT.clear()"),
}


@pytest.mark.parametrize("way", LEDGERS)
def test_a_ledger_sees_what_the_nodes_of_each_process_did(way):
    source = "{}\ndef work(): {}\ndef ledger(): return {}\ndef reset(): {}\ngraph = doing(work)"
    chaos = app(source.format(*LEDGERS[way]), ledger="app.py:ledger", reset="app.py:reset")
    report = chaos.sweep([CRASH], folder=None)
    assert [finding.id for finding in report.findings] == ["duplicate-effect/ledger"]
    assert any("stayed loaded" in note for note in report.notes) == (way == "captured")
    assert any("SENT" in note for note in report.notes) == (way in ("list", "captured"))


def test_a_package_whose_hook_imports_the_graph_is_imported_again():
    Path("shop").mkdir()
    Path("shop/__init__.py").write_text("from shop import nodes\nfrom .flow import graph")
    Path("shop/nodes.py").write_text(
        "seen, sent = [], []\ndef work(): sent.append(len(seen)); seen.append(1)"
    )
    Path("shop/flow.py").write_text(f"{HEAD}from . import nodes\ngraph = doing(nodes.work)")
    Path("shop/checks.py").write_text(
        "from . import nodes\ndef ledger(): return nodes.sent\ndef reset(): nodes.sent.clear()"
    )
    chaos = Chaos("shop.flow", {}, ledger="shop.checks:ledger", reset="shop.checks:reset")
    assert [write.body for write in chaos.run(CRASH).effects] == [0, 0]


def test_certificates_are_read_when_they_are_needed():
    contexts = []
    graph = doing(lambda: contexts.append(ssl.create_default_context(cafile=certifi.where())))
    assert Chaos(graph, {}).run("fault-free").finished
    assert ssl.SSLContext.cert_store_stats(contexts[-1])["x509"] == 0
    contexts[-1].wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_hostname="localhost")
    assert ssl.SSLContext.cert_store_stats(contexts[-1])["x509"] > 0


def test_a_missing_certificate_file_fails_as_ever():
    graph = doing(lambda: httpx.Client(verify=ssl.create_default_context(cafile="none.pem")))
    assert "FileNotFoundError" in Chaos(graph, {}).sweep().untested
