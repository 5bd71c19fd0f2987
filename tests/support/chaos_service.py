"""A loopback service for the applications that chaos is tested on."""

import json
import random
import string
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

LAST_PAGE = 3
CHANCE = random.Random(1)


class Service(HTTPServer):
    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"
        self.ledger, self.by_key, self.requests = [], {}, []
        self.connections = self.tokens = 0

    def verify_request(self, request, client_address):
        self.connections += 1
        return True

    def answer(self, method, path, body, key):
        last = path.rpartition("/")[2]
        if path == "/_reset":
            self.ledger, self.by_key, self.requests = [], {}, []
            return 200, {}
        if path == "/_ledger":
            return 200, self.ledger
        self.requests.append(f"{method} {path}")
        if path == "/v1/chat/completions":
            return 200, completion(body)
        if path == "/search":
            return 200, {"hits": [f"{body['q']}-1", f"{body['q']}-2"]}
        if path == "/oauth/token":
            self.tokens += 1
            return 200, {"access_token": f"t0ken-{self.tokens:06}", "expires_in": 3600}
        if path.startswith("/rows/"):
            page = int(last)
            return 200, {"rows": [page * 2, page * 2 + 1], "next": (page + 1) % (LAST_PAGE + 1)}
        if method == "GET" and path.startswith("/jobs/"):
            return 200, {"state": "done" if self.requests.count(f"GET {path}") > 2 else "running"}
        if method == "GET" and path == "/tickets":
            return 200, [entry["body"] for entry in self.ledger if entry["path"] == path]
        if method == "GET":
            return (404, {}) if last == "missing" else (200, {"name": last, "price": 7})
        return self.write(method, path, body, key)

    def write(self, method, path, body, key):
        entry = {"path": path, "body": body}
        if path == "/emails" and not body:
            return 422, {"error": "no recipient"}
        if path == "/users" and entry in self.ledger:
            return 409, {"error": "exists"}
        key = method if method in ("PUT", "DELETE") or path.endswith("/capture") else key
        if key and (path, key) in self.by_key:
            return 200, self.by_key[path, key]
        self.ledger.append(entry)
        if path == "/hooks/chat":
            return 200, {"ok": True}
        number = sum(other["path"] == path for other in self.ledger)
        is_random = path.startswith("/intents")
        self.by_key[path, key] = made = {"id": f"{path[1:4]}_{made_up() if is_random else number}"}
        return 200 if is_random else 201, made


def made_up():
    """Unlike any earlier one, whatever `random` has been seeded with."""
    return "".join(CHANCE.choices(string.ascii_letters, k=10))


def completion(body):
    last = body["messages"][-1]
    if body.get("stream"):
        deltas = [
            {"index": 0, "delta": {"content": word}} for word in ["a", "b", "c", "d", "e", "f"]
        ]
        return "".join(f"data: {json.dumps({'choices': [d]})}\n\n" for d in deltas)
    reply = {"role": "assistant", "content": f"Found: {last['content']} ({made_up()})"}
    if last["role"] == "user" and body.get("tools"):
        calls = [
            {
                "id": f"call_{made_up()}",
                "type": "function",
                "function": {"name": tool["function"]["name"], "arguments": '{"order": "A1"}'},
            }
            for tool in body["tools"]
        ]
        reply = {"role": "assistant", "content": None, "tool_calls": calls}
    return {"id": "chat-1", "model": body["model"], "choices": [{"index": 0, "message": reply}]}


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        sent = self.rfile.read(int(self.headers.get("content-length") or 0)).decode()
        body = json.loads(sent) if sent[:1] in ("{", "[") else dict(parse_qsl(sent))
        path, key = urlsplit(self.path).path, self.headers.get("idempotency-key")
        status, answer = self.server.answer(self.command, path, body, key)
        is_stream = isinstance(answer, str)
        data = (answer if is_stream else json.dumps(answer)).encode()
        self.send_response(status)
        self.send_header("content-type", "text/event-stream" if is_stream else "application/json")
        self.send_header("content-length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(tls=None):
    with Service(tls) as service:
        thread = threading.Thread(target=service.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield service
        finally:
            service.shutdown()
            thread.join()
