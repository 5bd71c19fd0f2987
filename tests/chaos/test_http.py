"""The simulated wire gives each client what a real connection gives it."""

import asyncio
import http.client
import io
import json

import aiohttp
import boto3
import httpx
import pytest
import requests
from botocore.config import Config
from chaos_graphs import awaiting, doing
from loopback import answering

from stepstorm.chaos import Chaos, Response

NOWHERE = "http://127.0.0.1:9"


def result_of(work, **settings):
    return Chaos(doing(work), {}, **settings).run("fault-free").state["result"]


@pytest.fixture
def s3(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
        monkeypatch.setenv(name, "none")
    objects = {}

    def answer(asked):
        if asked.command == "PUT":
            objects[asked.path] = asked.body
            return 200, [("ETag", '"1"'), ("Content-Length", 0)], b""
        return 200, [], objects[asked.path]

    with answering(answer) as url:
        session = boto3.Session("dummy", "dummy-too", region_name="us-east-1")
        config = Config(s3={"addressing_style": "path"})
        yield url, objects, session.client("s3", endpoint_url=url, config=config)


@pytest.mark.slow
def test_boto3_uploads_and_downloads(s3):
    url, objects, client = s3

    def work():
        client.put_object(Bucket="box", Key="a", Body=b"hello")
        client.put_object(Bucket="box", Key="empty", Body=b"")
        client.upload_fileobj(io.BytesIO(b"x" * 70_000), "box", "b")
        size = client.head_object(Bucket="box", Key="b")["ContentLength"]
        return [size, client.get_object(Bucket="box", Key="a")["Body"].read().decode()]

    chaos = Chaos(doing(work), {}, allow_hosts=url)
    trial = chaos.run("fault-free")
    assert trial.state["result"] == [70_000, "hello"]
    assert objects == {"/box/a": b"hello", "/box/empty": b"", "/box/b": b"x" * 70_000}
    assert trial.timeline[-1].at < 0.1  # It never sat out its wait for "100 Continue".
    for fault in ("503", "reset", "lost", "hang"):
        for key in ("a", "empty"):
            assert chaos.run(f"work:PUT /box/{key}#1:{fault}").outcome == "recovered"


def test_aiohttp_is_told_to_continue():
    async def work():
        async with aiohttp.request("PUT", f"{NOWHERE}/a", data=b"hi", expect100=True) as response:
            return await response.json()

    chaos = Chaos(awaiting(work), {}, stubs=lambda request: request.body.decode())
    assert chaos.run("fault-free").state["result"] == "hi"


def test_a_client_may_send_the_body_without_waiting():
    def work():
        headers = {"Expect": "100-continue"}
        return [
            requests.put(f"{NOWHERE}/a", data=b"one", headers=headers).json(),
            httpx.put(f"{NOWHERE}/b", content=b"two", headers=headers).json(),
        ]

    assert result_of(work, stubs=lambda request: request.body.decode()) == ["one", "two"]


def by_aiohttp(method, url, headers=None):
    async def ask():
        async with aiohttp.request(method, url, headers=headers) as response:
            return list(response.headers.items()), await response.read()

    return asyncio.run(ask())


def by_httpx(method, url, headers=None):
    response = httpx.request(method, url, headers=headers)
    return response.headers.multi_items(), response.content


def by_http_client(method, url, headers=()):
    connection = http.client.HTTPConnection(url.split("/")[2])
    connection.putrequest(method, "/" + url.split("/", 3)[3])
    for line in headers:
        connection.putheader(*line)
    connection.endheaders()
    with connection.getresponse() as response:
        return response.getheaders(), response.read()


CLIENTS = [by_aiohttp, by_httpx, by_http_client]
ANSWERS = {
    "HEAD /sized": (200, [], b"12345"),
    "HEAD /unsized": (200, [], b""),
    "GET /none": (204, [], b""),
    "GET /same": (304, [("Content-Length", 5)], b""),
    "GET /cookies": (200, [("Set-Cookie", "a=1, x"), ("set-cookie", "b=2"), ("Link", "l")], b"{}"),
}


@pytest.mark.parametrize("client", CLIENTS)
def test_lengths_and_repeated_headers_arrive_as_the_service_sent_them(client):
    def work():
        heard = [client(key.split()[0], url + key.split()[1]) for key in ANSWERS]
        return [[[[n.lower(), v] for n, v in lines], body.decode()] for lines, body in heard]

    with answering(lambda asked: ANSWERS[f"{asked.command} {asked.path}"]) as url:
        assert result_of(work, allow_hosts=url) == work()


@pytest.mark.parametrize("client", CLIENTS)
def test_a_repeated_header_reaches_a_service_line_by_line_and_a_stub_joined(client):
    def work():
        return json.loads(client("GET", f"{url}/tags", [("X-Tag", "a"), ("X-Tag", "b")])[1])

    def echo(asked):
        return 200, [], json.dumps(asked.headers.get_all("x-tag")).encode()

    with answering(echo) as url:
        assert result_of(work, allow_hosts=url) == ["a", "b"]
        assert result_of(work, stubs=lambda request: request.headers["x-tag"]) == "a, b"


def test_a_stub_may_spell_its_headers_freely():
    stubs = {
        "HEAD /file": Response(200, {"Content-Length": 9, "Set-Cookie": ["a=1", "b=€"]}),
        "DELETE /file": Response.of({"ignored": True}, 204),
    }

    def work():
        head, gone = httpx.head(f"{NOWHERE}/file"), by_aiohttp("DELETE", f"{NOWHERE}/file")
        return [head.headers["content-length"], head.headers.get_list("set-cookie"), len(gone[1])]

    assert result_of(work, stubs=stubs) == ["9", ["a=1", "b=€"], 0]


def test_a_body_of_many_reads_or_events_is_not_taken_for_an_endless_loop(monkeypatch):
    monkeypatch.setattr("stepstorm.harness.chaos.play.timing._MAX_TURNS", 3000)
    lines = Response(200, {"content-type": "application/x-ndjson"}, b"1\n" * 5000)

    def work():
        return len(requests.get(f"{NOWHERE}/rows").content)

    trial = Chaos(doing(work), {}, stubs={"GET /rows": lines}).run("work:slow")
    assert (trial.outcome, trial.state) == ("recovered", {"result": 10_000})


def test_early_hints_are_not_the_answer():
    def answer(asked):
        asked.wfile.write(b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n")
        return 200, [], b"final"

    with answering(answer) as url:
        assert result_of(lambda: httpx.get(url).text, allow_hosts=url) == "final"
