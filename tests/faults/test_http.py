"""Each injected error is compared with what the real client raises against a loopback server."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import openai
import pytest
import requests

from stepstorm import faults

CLIENTS = ["httpx", "requests", "openai"]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        behaviour = self.path.split("/")[1]
        if behaviour == "hang":
            self.rfile.read()  # Returns when the client gives up.
        elif behaviour == "quota":
            self.answer(429, faults.quota_error().body)
        elif behaviour != "drop":
            self.answer(int(behaviour), faults.http_error(int(behaviour), "openai").body)

    def answer(self, status, error):
        body = json.dumps({"error": error}).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def real_error():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    url = f"http://127.0.0.1:{server.server_port}"
    session, plain = requests.Session(), httpx.Client(trust_env=False)
    session.trust_env = False
    transport = openai.DefaultHttpxClient(trust_env=False)
    sdk = openai.OpenAI(api_key="none", base_url=url, max_retries=0, http_client=transport)

    def provoke(client, behaviour):
        address, timeout = f"{url}/{behaviour}/", 0.05 if behaviour == "hang" else 30
        try:
            if client == "openai":
                sdk.get(address, cast_to=object, options={"timeout": timeout})
            else:
                getter = plain if client == "httpx" else session
                getter.get(address, timeout=timeout).raise_for_status()
        except Exception as error:
            return error
        return None

    with server, session, plain, sdk:
        yield provoke
        server.shutdown()


def without_url(error):
    return re.sub(r"https?://\S+", "", str(error))


def shape(error):
    """What a retry rule or a handler can tell about an error, addresses aside."""
    response = getattr(error, "response", None)
    return {
        "class": type(error),
        "cause": type(error.__cause__),
        "arguments": [type(argument) for argument in error.args],
        "attributes": {name: type(value) for name, value in vars(error).items()},
        "values": [getattr(error, name, None) for name in ("status_code", "code", "type", "body")],
        "status": getattr(response, "status_code", None),
        "truthy response": bool(response),
    }


@pytest.mark.parametrize("client", CLIENTS)
def test_statuses_match_the_real_client(real_error, client):
    for status in (400, 401, 402, 403, 404, 408, 409, 410, 422, 429, 499, 500, 503, 529, 599):
        made, real = faults.http_error(status, client), real_error(client, status)
        assert shape(made) == shape(real)
        assert without_url(made) == without_url(real)


@pytest.mark.parametrize("client", CLIENTS)
@pytest.mark.parametrize("status", [300, 302, 600])
def test_unusual_statuses_are_errors_only_where_the_client_says_so(real_error, client, status):
    if (real := real_error(client, status)) is None:
        with pytest.raises(ValueError, match=f"{client} raises nothing for status {status}"):
            faults.http_error(status, client)
    else:
        assert shape(faults.http_error(status, client)) == shape(real)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_dropped_connection_matches_the_real_client(real_error, client):
    made, real = faults.dropped_connection(client), real_error(client, "drop")
    assert (shape(made), str(made)) == (shape(real), str(real))


@pytest.mark.parametrize("client", CLIENTS)
def test_a_timeout_matches_the_real_client(real_error, client):
    assert shape(faults.request_timeout(client)) == shape(real_error(client, "hang"))


def test_the_quota_error_matches_the_real_client(real_error):
    made, real = faults.quota_error(), real_error("openai", "quota")
    assert (shape(made), str(made)) == (shape(real), str(real))
    assert (made.status_code, made.code) == (429, "insufficient_quota")


@pytest.mark.parametrize("message", ["", "déjà vu (#3)"])
def test_a_message_is_the_whole_text(message):
    errors = [faults.quota_error(message), faults.abort_error(message)]
    for client in CLIENTS:
        errors.append(faults.http_error(503, client, message))
        errors.append(faults.dropped_connection(client, message))
        errors.append(faults.request_timeout(client, message))
    assert {str(error) for error in errors} == {message}
    assert errors[0].message == message


def test_bad_input_names_the_remedy():
    with pytest.raises(ValueError, match="choose one of httpx, requests, openai"):
        faults.dropped_connection("aiohttp")
    for status in (200, "503", 503.0, 42):
        with pytest.raises(ValueError, match="give an integer"):
            faults.http_error(status)
