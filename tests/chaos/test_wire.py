"""Each client meets each fault as it would on a real network."""

import json
import shutil
import ssl
import subprocess
import urllib.request

import aiohttp
import httpx
import openai
import pytest
import requests
import vcr
from chaos_graphs import awaiting, doing
from chaos_service import serving

from stepstorm.chaos import Chaos, Response, Untestable
from stepstorm.harness.chaos.wire import relay

PATH = "/v1/models"
ANSWER = {"data": [], "padding": "x" * 100}


def by_httpx(url):
    return doing(lambda: httpx.get(url + PATH, timeout=3).raise_for_status().json())


def by_async_httpx(url):
    async def get():
        async with httpx.AsyncClient(timeout=3) as client:
            return (await client.get(url + PATH)).raise_for_status().json()

    return awaiting(get)


def by_requests(url):
    def get():
        response = requests.get(url + PATH, timeout=3)
        response.raise_for_status()
        return response.json()

    return doing(get)


def by_aiohttp(url):
    async def get():
        options = {"raise_for_status": True, "timeout": aiohttp.ClientTimeout(total=3)}
        async with aiohttp.request("GET", url + PATH, **options) as response:
            return await response.json()

    return awaiting(get)


def by_openai(url):
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0, timeout=3)
    return doing(lambda: json.loads(client.models.with_raw_response.list().content))


def by_urllib(url):
    return doing(lambda: json.load(urllib.request.urlopen(url + PATH, timeout=3)))


FAULTS = ("429-always", "reset", "hang", "truncated")
ERRORS = {
    by_httpx: ("HTTPStatusError", "ReadError", "ReadTimeout", "RemoteProtocolError"),
    by_async_httpx: ("HTTPStatusError", "ReadError", "ReadTimeout", "RemoteProtocolError"),
    by_requests: ("HTTPError", "ConnectionError", "ReadTimeout", "ChunkedEncodingError"),
    # aiohttp repeats a GET by itself when the connection is reset.
    by_aiohttp: ("ClientResponseError", None, "TimeoutError", "ClientPayloadError"),
    by_openai: ("RateLimitError", "APIConnectionError", "APITimeoutError", "APIConnectionError"),
    by_urllib: ("HTTPError", "ConnectionResetError", "TimeoutError", "IncompleteRead"),
}


@pytest.mark.parametrize("client", ERRORS)
def test_a_client_raises_its_own_errors(service, client):
    chaos = Chaos(client(f"https://{service.address}"), {}, stubs={f"GET {PATH}": ANSWER})
    for fault, error in zip(FAULTS, ERRORS[client], strict=True):
        trial = chaos.run(f"work:GET {PATH}#1:{fault}")
        raised = [event for event in trial.timeline if event.text.startswith("raises")]
        assert [e.text.split()[1].rstrip(":") for e in raised] == ([error] if error else [])
        assert trial.state == {"result": ANSWER}
        if fault == "hang":
            assert raised[0].at == pytest.approx(3, abs=0.01)
    slow = chaos.run("work:slow")
    assert (slow.outcome, slow.timeline[-1].at) == ("recovered", pytest.approx(2, abs=0.01))
    assert service.connections == 0


def test_a_wait_with_no_limit_is_advice(service):
    graph = doing(lambda: requests.get(service.url + PATH).json())
    trial = Chaos(graph, {}, allow_hosts=service.address).run(f"work:GET {PATH}#1:hang")
    assert (trial.outcome, [advice.check for advice in trial.advice]) == ("hung", ["no-timeout"])


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_a_listed_https_service_is_reached_only_if_its_certificate_is_trusted(monkeypatch):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=t"
    )
    command += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem"
    subprocess.run(command.split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert.pem", "key.pem")
    monkeypatch.setattr(relay, "_trusted", ssl.create_default_context)
    with serving(tls) as secure:
        with pytest.raises(Untestable, match="CERTIFICATE_VERIFY_FAILED"):
            Chaos(by_httpx(secure.url), {}, allow_hosts=secure.address).points()
        monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
        trial = Chaos(by_httpx(secure.url), {}, allow_hosts=secure.address).run("fault-free")
    assert trial.state["result"]["name"] == "models"


@pytest.mark.parametrize(("client", "file"), [(requests, "tape.yaml"), (httpx, "tape.json")])
def test_a_recorded_cassette_answers_in_order_and_again_after_a_fault(service, client, file):
    def poll():
        return [client.get(f"{service.url}/jobs/1").json()["state"] for _ in range(3)]

    with vcr.use_cassette(file, serializer=file.split(".")[1]):
        recorded = poll()
    before = service.connections
    chaos = Chaos(doing(poll), {}, cassette=file)
    assert chaos.run("fault-free").state["result"] == recorded == ["running", "running", "done"]
    assert chaos.run("work:GET /jobs/*#3:truncated").outcome == "failed-loudly"
    assert service.connections == before


def test_a_stub_is_given_the_request_and_may_choose_the_status(service):
    def echo(request):
        return Response.of(request.json(), 202)

    graph = doing(lambda: repr(httpx.post(f"{service.url}/jobs", json=[1])))
    trial = Chaos(graph, {}, stubs={"POST /jobs": echo}).run("fault-free")
    assert trial.state["result"] == "<Response [202 Accepted]>"
    assert [(write.endpoint, write.body) for write in trial.effects] == [("POST /jobs", [1])]
