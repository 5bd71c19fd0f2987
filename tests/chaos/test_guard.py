"""Every address here belongs to a loopback server that the test has started."""

import asyncio
import json
import socket
import threading
from contextlib import suppress
from pathlib import Path

import aiohttp
import httpx
import pytest
import requests
from chaos_graphs import awaiting, doing, graph_of
from chaos_service import serving

from stepstorm.chaos import Chaos, Response


@pytest.fixture
def unlisted():
    with serving() as other:
        yield other


def swallowing(work):
    def swallow():
        with suppress(Exception):
            work()

    return swallow


def on_a_thread(work):
    thread = threading.Thread(target=swallowing(work))
    thread.start()
    thread.join()


async def by_aiohttp(url):
    async with aiohttp.request("POST", url):
        pass


WAYS = {
    "httpx": lambda other: httpx.post(other.url),
    "requests": lambda other: requests.post(other.url),
    "aiohttp": lambda other: asyncio.run(by_aiohttp(other.url)),
    "socket": lambda other: socket.create_connection(other.server_address).close(),
    "asyncio": lambda other: asyncio.run(asyncio.open_connection(*other.server_address)),
    "thread": lambda other: on_a_thread(lambda: requests.post(other.url)),
}


@pytest.mark.parametrize("way", WAYS)
def test_an_unlisted_port_is_refused_although_the_error_is_swallowed(service, unlisted, way):
    graph = doing(swallowing(lambda: WAYS[way](unlisted)))
    report = Chaos(graph, {}, allow_hosts=service.address).sweep()
    assert report.exit_code == 3
    assert f"--allow-host {unlisted.address}" in report.untested
    assert unlisted.connections == 0


def test_a_redirect_does_not_lead_past_the_guard(service, unlisted):
    graph = doing(lambda: requests.get(f"{service.url}/away").text)
    stubs = {"GET /away": Response(302, {"location": unlisted.url})}
    assert unlisted.address in Chaos(graph, {}, stubs=stubs).sweep().untested
    assert unlisted.connections == 0


def test_a_host_that_only_a_handler_calls_is_refused_too(service, unlisted):
    async def work():
        async with httpx.AsyncClient() as client:
            try:
                await client.get(f"{service.url}/a")
            except httpx.HTTPError:
                await client.post(f"{unlisted.url}/alerts")

    report = Chaos(awaiting(work), {}, allow_hosts=service.address).sweep()
    assert (report.exit_code, unlisted.connections) == (3, 0)
    assert unlisted.address in report.untested


def test_a_request_made_on_import_is_refused(cli, service, unlisted):
    Path("eager.py").write_text(f"import httpx\nhttpx.get({unlisted.url!r})")
    outcome = cli("chaos", "eager.py", "--input", "{}", "--allow-host", service.address)
    assert (outcome.code, unlisted.connections) == (3, 0)
    assert f"--allow-host {unlisted.address}" in outcome.out


def test_the_guard_leaves_with_the_sweep(unlisted):
    assert Chaos(doing(lambda: httpx.get(unlisted.url)), {}, stubs={}).sweep().untested
    assert httpx.get(f"{unlisted.url}/a").status_code == 200


LEAKY = """
import os, httpx
from chaos_graphs import graph_of

def work(state):
    url = os.environ["APP_URL"].replace("//", "//ann:SECRETlogin@")
    headers = {"X-Api-Key": state["token"], "Cookie": "sid=SECRETcookie"}
    path = "/hooks/SECRETpath0123456789abcd/charges?access_token=SECRET%2Fquery"
    httpx.post(url + path, json={"echo": state["token"]}, headers=headers).raise_for_status()
    httpx.get(url + "/missing?sig=SECRETsig", headers=headers)
    return {"result": str(headers)}

graph = graph_of(work)
"""


def test_credentials_reach_no_output(cli, service):
    Path("leaky.py").write_text(LEAKY)
    options = ["--input", '{"token": "SECRETheader"}', "--allow-host", service.address]
    options += ["--reset", f"{service.url}/_reset?token=SECRETreset", "--json", "report.json"]
    faults = ["work:POST /hooks/*/charges#1:503", "work:GET /missing#1:reset"]
    outcome = cli("chaos", "leaky.py", *options, *(f"--fault={fault}" for fault in faults))
    [finding] = json.loads(Path("report.json").read_text())["findings"]
    refusal = cli("replay", finding["replay"])
    assert (outcome.code, refusal.code) == (1, 2)
    assert "credentials" in refusal.err
    written = [path.read_text() for path in Path().rglob("*.json")]
    assert len(written) == 2
    assert "SECRET" not in "".join([outcome.out, outcome.err, refusal.err, *written])


def test_a_long_id_in_a_path_is_not_taken_for_a_credential(service):
    order = "ord_0123456789abcdefghijKLM"
    graph = graph_of(lambda state: {"result": httpx.get(f"{service.url}/orders/{order}").text})
    trial = Chaos(graph, {"order_id": order}, allow_hosts=service.address).run("fault-free")
    assert any(order in event.text for event in trial.timeline)
