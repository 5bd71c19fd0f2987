"""An answer that never ends holds up no sweep, and one that is slow still arrives whole."""

import asyncio
import itertools
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import aiohttp
import httpx
import pytest
import requests
from chaos_graphs import awaiting, doing

from stepstorm.chaos import Chaos, Untestable
from stepstorm.harness.chaos.wire import relay, waiting
from stepstorm.harness.sim.clock import real_sleep

EVENTS = [b"data: 0\n\n", b"data: 1\n\n", b"data: 2\n\n"]


class Streams(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        with suppress(OSError):
            getattr(self, self.path[1:])()

    do_POST = do_GET

    def begin(self, **headers):
        self.send_response_only(200)
        for name, value in {"content-type": "text/event-stream", **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def pings(self):
        self.begin()
        for number in itertools.count():
            self.wfile.write(b"data: %d\n\n" % number)
            real_sleep(0.01)

    def download(self):
        self.begin(content_length=10**15)
        while True:
            self.wfile.write(bytes(2**16))

    def silent(self):
        self.begin()
        self.poll()

    def poll(self):
        self.rfile.read(1)
        self.server.left.release()

    def slow(self, **headers):
        real_sleep(0.05)
        self.begin(**headers)
        for event in EVENTS:
            real_sleep(0.05)
            self.wfile.write(event)

    def sized(self):
        self.slow(content_length=len(b"".join(EVENTS)))

    def broken(self):
        self.slow(content_length=1000)

    def news(self):
        self.begin()
        self.server.has_news.acquire()
        self.wfile.write(EVENTS[0])
        self.poll()

    def publish(self):
        self.server.has_news.release()
        self.begin(content_length=0)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(relay, "_FIRST_WAIT_SECONDS", 0.02)
    with ThreadingHTTPServer(("127.0.0.1", 0), Streams) as running:
        running.address = f"127.0.0.1:{running.server_port}"
        running.url, running.asked = f"http://{running.address}", []
        running.left, running.has_news = threading.Semaphore(0), threading.Semaphore(0)
        thread = threading.Thread(target=running.serve_forever, args=(0.01,))
        thread.start()
        yield running
        running.shutdown()
        thread.join()
    assert "stepstorm-relay" not in [thread.name for thread in threading.enumerate()]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(waiting, "STILL_SECONDS", 0.05)
    monkeypatch.setattr(waiting, "_STILL_IF_ENDLESS_SECONDS", 0.01)
    monkeypatch.setattr(waiting, "_GLANCE_SECONDS", 0.01)


def by_httpx(url, size=None, timeout=None):
    def read():
        with httpx.stream("GET", url, timeout=timeout) as response:
            return (next(response.iter_bytes(size)) if size else response.read()).decode()

    return doing(read)


def by_requests(url, size=None, timeout=None):
    def read():
        with requests.get(url, stream=True, timeout=timeout) as response:
            return (response.raw.read(size) if size else response.content).decode()

    return doing(read)


def by_async_httpx(url, size=None, timeout=None):
    async def read():
        async with httpx.AsyncClient(timeout=timeout) as client, client.stream("GET", url) as got:
            return (await anext(got.aiter_bytes(size)) if size else await got.aread()).decode()

    return awaiting(read)


def by_aiohttp(url, size=None, timeout=None):
    async def read():
        async with aiohttp.request("GET", url, timeout=aiohttp.ClientTimeout(timeout)) as got:
            return (await (got.content.readexactly(size) if size else got.read())).decode()

    return awaiting(read)


CLIENTS = [by_httpx, by_requests, by_async_httpx, by_aiohttp]


def chaos_of(graph, server):
    return Chaos(graph, {}, allow_hosts=server.address)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_node_that_reads_some_events_and_leaves_gets_a_verdict(server, client):
    chaos = chaos_of(client(f"{server.url}/pings", 27, timeout=5), server)
    for kind in ("hang", "truncated"):
        trial = chaos.run(f"work:GET /pings#1:{kind}")
        requests_sent = [event for event in trial.timeline if event.text.startswith("GET")]
        assert (len(requests_sent), trial.findings) == (2, ())
        assert trial.state == {"result": b"".join(EVENTS).decode()}


@pytest.mark.parametrize(("client", "path"), list(zip(CLIENTS, ["slow", "sized"] * 2, strict=True)))
def test_a_slow_answer_arrives_whole_while_timers_stand_still(server, client, path):
    trial = chaos_of(client(f"{server.url}/{path}", timeout=0.01), server).run("fault-free")
    assert trial.state == {"result": b"".join(EVENTS).decode()}
    assert trial.timeline[-1].at < 0.01


def test_a_slow_answer_that_breaks_off_is_the_services_failure(server):
    with pytest.raises(Untestable, match="IncompleteRead"):
        chaos_of(by_httpx(f"{server.url}/broken"), server).points()


@pytest.mark.parametrize("path", ["silent", "poll"])
def test_a_wait_for_what_never_comes_meets_its_time_out(server, impatient, path):
    def listen():
        began = time.monotonic()
        with pytest.raises(httpx.ReadTimeout):
            httpx.get(f"{server.url}/{path}", timeout=0.1)
        return time.monotonic() - began >= 0.1

    chaos = chaos_of(doing(listen), server)
    assert chaos.run("fault-free").state == {"result": True}
    assert all(server.left.acquire(timeout=60) for _ in server.asked)


def test_a_silence_that_was_sat_through_is_not_sat_through_again(impatient):
    class Silent(waiting.Source):
        told, speaks = 0, False

        def poll(self, seconds):
            real_sleep(seconds)
            return self.speaks

    def wait(seconds, speaks=False):
        waits = waiting.Waits(seen=seen)
        source = Silent(waits, "silent", "")
        source.speaks = speaks
        return waits.first_of([source], seconds), source

    seen = waiting.Seen()
    assert wait(0.1)[1].waited >= 0.1
    [state] = seen.silences
    seen.silences[state] = 3600
    assert wait(3000)[0] is None
    # One that has spoken sooner is waited for from then on.
    assert wait(3000, speaks=True)[0]
    assert wait(0.1)[1].waited >= 0.1


def test_a_deadline_passes_while_pings_keep_coming(server, impatient):
    async def listen():
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.1), httpx.AsyncClient(timeout=None) as client:
                await client.get(f"{server.url}/pings")
        return "over"

    assert chaos_of(awaiting(listen), server).run("fault-free").state == {"result": "over"}


def test_a_stream_in_the_background_brings_what_a_later_request_causes(server, impatient):
    async def subscribe():
        client = httpx.AsyncClient(timeout=None)
        async with client, client.stream("GET", f"{server.url}/news") as news:
            first = asyncio.ensure_future(anext(news.aiter_bytes(9)))
            await asyncio.sleep(0.02)
            await client.get(f"{server.url}/publish")
            return (await first).decode()

    chaos = chaos_of(awaiting(subscribe), server)
    assert chaos.run("fault-free").state == {"result": "data: 0\n\n"}


def test_a_stream_in_the_background_does_not_hide_a_hang(server, impatient):
    async def work():
        async with httpx.AsyncClient(timeout=None) as client:
            listening = asyncio.ensure_future(client.get(f"{server.url}/pings"))
            await client.get(f"{server.url}/publish")
            listening.cancel()

    assert chaos_of(awaiting(work), server).run("work:GET /publish#1:hang").outcome == "hung"


@pytest.mark.parametrize(("path", "reason"), [("pings", "real seconds"), ("download", "over 1 MB")])
def test_to_read_on_for_ever_is_inconclusive(server, monkeypatch, path, reason):
    monkeypatch.setattr(waiting, "MAX_BYTES", 2**20)
    if path == "pings":
        monkeypatch.setattr(waiting, "_limit_seconds", lambda: 0.05)
    report = chaos_of(by_async_httpx(f"{server.url}/{path}"), server).sweep()
    assert (report.exit_code, report.findings) == (3, ())
    assert f"The answer to GET /{path}" in report.inconclusive[0]
    assert reason in report.inconclusive[0]
