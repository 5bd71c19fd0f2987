"""What vcrpy really records, through each client, plays."""

import asyncio
import gzip
import io
import json
import sys
import urllib.request
import zlib
from pathlib import Path

import aiohttp
import brotli
import httpx
import pytest
import requests
import vcr
import yaml
from chaos_graphs import doing
from loopback import answering

from stepstorm.chaos import BadSpec, Chaos
from stepstorm.harness.chaos.wire import cassettes

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

ENCODERS = {
    "identity": bytes,
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": brotli.compress,
    "zstd": zstd.compress,
}


def echo(asked):
    encoding = asked.path.rpartition("/")[2]
    body = json.dumps({"got": asked.body.decode(), "note": "é" * 40}, ensure_ascii=False).encode()
    headers = [("Content-Type", "application/json"), ("Content-Encoding", encoding)]
    return 200, headers, ENCODERS[encoding](body)


def by_requests(url, document):
    return requests.post(url, json=document).json()


def by_httpx(url, document):
    return json.loads(httpx.post(url, json=document).content)


def by_aiohttp(url, document, field="json", **session):
    async def post():
        async with aiohttp.ClientSession(**session) as client:
            return await (await client.post(url, **{field: document})).json()

    return asyncio.run(post())


def by_urllib(url, document):
    with urllib.request.urlopen(url, json.dumps(document).encode()) as response:
        body, encoding = response.read(), response.headers.get("content-encoding", "")
    return json.loads(cassettes.decoded(body, encoding))


def played(work, file):
    return Chaos(doing(work), {}, cassette=file).run("fault-free").state["result"]


@pytest.mark.parametrize("client", [by_requests, by_httpx, by_aiohttp, by_urllib])
@pytest.mark.parametrize("file", ["tape.yaml", "tape.json"])
def test_each_encoding_plays_and_the_body_chooses_the_interaction(client, file):
    # JSON holds no compressed body, but aiohttp decodes before vcrpy records.
    names = ENCODERS if file == "tape.yaml" or client is by_aiohttp else ["identity"]
    if client is by_httpx and "zstd" not in httpx.Client().headers["accept-encoding"]:
        names = [name for name in names if name != "zstd"]
    asks = [(name, {"country": country}) for name in names for country in ("NO", "12:30")]
    with answering(echo) as url, vcr.use_cassette(file, serializer=file.split(".")[1]):
        recorded = [client(f"{url}/search/{name}", document) for name, document in asks]

    def backwards():
        return [client(f"{url}/search/{name}", document) for name, document in asks[::-1]]

    assert played(backwards, file) == recorded[::-1]


def test_forms_files_iterators_and_relative_urls_play():
    def work(order):
        path = "/search/identity"
        asks = [
            lambda: by_aiohttp(url + path, {"n": 1}, "data"),
            lambda: by_aiohttp(url + path, [("n", "2"), ("n", "3")], "data"),
            lambda: requests.post(url + path, data=io.BytesIO(b"file")).json(),
            lambda: requests.post(url + path, data=iter([b"it", b"er"])).json(),
            lambda: by_aiohttp("/search/gzip", 7, base_url=url),
        ]
        return [ask()["got"] for ask in asks[::order]]

    with answering(echo) as url, vcr.use_cassette("tape.yaml"):
        assert work(1) == ["n=1", "n=2&n=3", "file", "iter", "7"]
    assert played(lambda: work(-1), "tape.yaml") == ["7", "iter", "file", "n=2&n=3", "n=1"]


@pytest.mark.parametrize(
    ("header", "body", "plain"),
    [
        ("GZIP, br", brotli.compress(gzip.compress(b"text")), b"text"),
        ("x-gzip", gzip.compress(b"te") + gzip.compress(b"xt"), b"text"),
        ("deflate", zlib.compress(b"text", wbits=-15), b"text"),
        ("br", b"\x0b\x7f\x80 begins like brotli", b"\x0b\x7f\x80 begins like brotli"),
        ("gzip", b"\x1f", b"\x1f"),
        ("aws-chunked", b"text", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_decoding(header, body, plain):
    assert cassettes.decoded(body, header) == plain


@pytest.mark.parametrize("name", ["gzip", "br", "zstd"])
def test_a_body_that_expands_past_the_limit_is_refused(monkeypatch, name):
    monkeypatch.setattr(cassettes, "_MAX_BYTES", 1000)
    response = {
        "status": {"code": 200},
        "headers": {"Content-Encoding": [name]},
        "body": {"string": ENCODERS[name](bytes(100_000))},
    }
    interaction = {"request": {"method": "GET", "uri": "/", "body": None}, "response": response}
    Path("tape.yaml").write_text(yaml.safe_dump({"interactions": [interaction]}))
    with pytest.raises(BadSpec, match="expands to over"):
        played(int, "tape.yaml")
