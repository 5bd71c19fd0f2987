"""Which POSTs write, and what they are called where one path serves many operations."""

import itertools
import json
import uuid
from pathlib import Path
from types import SimpleNamespace

import boto3
import httpx
import pytest
from botocore.config import Config
from chaos_graphs import doing
from chaos_posts import FORM, HASH, READS, WRITES, Post, aws, rpc, soap

from stepstorm.chaos import BadSpec, Chaos, Request, Response
from stepstorm.harness.chaos.endpoints import endpoint_of, key_of
from stepstorm.harness.chaos.judge.writes import Rules
from stepstorm.harness.chaos.plan import on_routes
from stepstorm.harness.chaos.report import without_digests

URL = "http://shop.test"
AGAIN = "work#1:end:crash"
UNPROVEN = ("/1/indexes/*/queries", "/2/files/list_folder")
"""They read, but nothing in them shows it."""
TOOLS = [
    {"name": "price", "annotations": {"readOnlyHint": True}},
    {"name": "mark", "annotations": {"idempotentHint": True}},
    {"name": "pay"},
]


def request_of(post, host=URL):
    return Request("POST", host + post.path, post.headers, post.content)


def writes(post, reads=(), written=()):
    answer = post.response
    sent = SimpleNamespace(
        request=request_of(post), answer=answer, status=answer.status, declared={}
    )
    return Rules(reads, written, {}).access(sent).writes


def send(post):
    httpx.post(URL + post.path, content=post.content, headers=post.headers, follow_redirects=True)


def sending(*posts, stubs=None, **settings):
    graph = doing(lambda: [send(post() if callable(post) else post) for post in posts])
    return Chaos(graph, {}, stubs=stubs or {"*": {}}, **settings)


def repeated(chaos, fault=AGAIN):
    return [it.id.removeprefix("duplicate-effect/work/") for it in chaos.run(fault).findings]


def test_a_post_writes_unless_something_shows_that_it_reads():
    assert [post for post in WRITES if not writes(post)] == []
    assert tuple(post.path for post in READS if writes(post)) == UNPROVEN


def test_a_write_that_resembles_a_read_writes():
    posts = [
        Post("/grants", {"grant_type": "scholarship"}),
        Post("/v1/messages", {"to": "+1555", "message": "ready", "model": "Golf"}),
        Post("/v1/chat", {"to": "+1555", "message": "ready", "model": "Golf"}),
        Post("/rpc", rpc("find_one_update")),
        *(Post(path, {}) for path in ("/api/chat.postMessage", "/jobs/1/extract")),
        Post("/query?q=INSERT+INTO+pay+VALUES+(5)", {}),
        Post("/query", "/* monthly */ delete from carts where id = 1"),
        Post("/query", {"statements": ["SELECT 1", "pay_invoice 5"]}),
        Post("/query", {"sql": "SELECT 'open"}),
        *(Post(path, {}) for path in ("/payments/authenticate", "/login/emails", "/v1/tokens")),
    ]
    statements = (
        *("EXEC pay 5", "exec dbo.pay 5", "SELECT pay(5)", "SELECT * INTO b FROM a"),
        *("SELECT 1; DROP TABLE a", "with a as (delete from b returning *) select * from a"),
        *("update accounts as a set n = n - 5", "MATCH (a) DETACH DELETE a"),
    )
    posts += (Post("/query", {"query": text}) for text in statements)
    assert [post for post in posts if not writes(post)] == []


def test_a_read_that_resembles_a_write_reads():
    posts = [
        *(Post(path, {}) for path in ("/login", "/api/v1/auth/sign-in/", "/v2/auth/token")),
        Post("/session", {"grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer"}),
        Post("/session", "grant_type=refresh_token", headers=FORM),
        Post("/v1/chat", {"model": "m", "message": "hi"}),
        Post("/rpc", rpc("getLastUpdate")),
        *(Post(path, {}) for path in ("/api/conversations.list", "/api/users.info", "/extract")),
        Post("/collections/docs/points/search/batch", {"searches": []}),
        Post("/query", {"sql": "EXPLAIN SELECT count(*) FROM `a` WHERE b = 'insert into c';"}),
        Post("/query", {"statement": "MATCH (a:Bill {paid: $p})-[:TO]->(b) RETURN b"}),
    ]
    prose = ("how do I delete from my cart", "exec summary", "update on Ann's order", "call center")
    posts += (Post("/query", {"query": text}) for text in prose)
    assert [post for post in posts if writes(post)] == []


@pytest.mark.parametrize(
    ("post", "name"),
    [
        (Post("/g", {"query": "mutation P { a: pay b: tip }"}), "/g mutation pay,tip"),
        (Post("/g", {"query": "{ ...F ... { b } } fragment F on Q { a ...F }"}), "/g query a,b"),
        (Post("/g", {"extensions": HASH}), "/g ab12ab12"),
        (Post("/g", {"query": "query A { a } query B { b }"}), "/g"),
        (Post("/g", {"query": "{" * 5000}), "/g"),
        (Post("/m", [rpc("ping"), rpc("tools/call", name="pay")]), "/m ping, tools/call pay"),
        (Post("/m", [rpc("ping"), {"jsonrpc": "2.0", "method": 7}]), "/m"),
        (Post("/", "Action=Publish&Version=2010-03-31", headers=FORM), "/ Publish"),
        (Post("/s", soap("Pay")), "/s Pay"),
        (Post("/s", "<html>"), "/s"),
    ],
)
def test_the_operation_is_the_endpoint(post, name):
    assert endpoint_of(request_of(post), ()) == f"POST {name}"


@pytest.mark.parametrize(
    ("reads", "written", "expected"),
    [
        ("POST /graphql", "", False),
        ("POST /graphql log*", "", False),
        ("/graphql Enter", "", False),
        ("POST /graphql mutation login", "", False),
        ("POST /graphql pay", "", True),
        ("POST /graphql", "POST /graphql login", True),
    ],
)
def test_a_pattern_names_a_path_or_an_operation(reads, written, expected):
    login = Post("/graphql", {"query": "mutation Enter { login }"})
    assert writes(login, [reads], [written]) == expected


def test_a_pattern_with_two_paths_is_refused():
    with pytest.raises(BadSpec, match="METHOD /path"):
        sending(reads="POST /a /b")


def test_a_point_that_names_a_path_alone_counts_all_its_requests():
    chaos = sending(*(Post("/g", {"query": text}) for text in ("{ price }", "mutation { pay }")))
    points = list(on_routes(chaos.points()[1:], chaos._session.fault_free[0]))
    [second] = [point for point in points if point.id == "work:POST /g#2:lost"]
    assert repeated(chaos, second) == ["POST /g mutation pay"]


def tool_server(request):
    result = {"tools": TOOLS} if request.json()["method"] == "tools/list" else {"content": []}
    events = ({"method": "notifications/message"}, {"id": request.json()["id"], "result": result})
    body = "".join(f"event: message\r\ndata: {json.dumps(it)}\r\n\r\n" for it in events)
    return Response(200, {"content-type": "text/event-stream"}, body.encode())


def test_a_tool_writes_unless_it_has_a_hint_and_its_number_is_no_content():
    numbers = itertools.count()

    def call(name):
        return lambda: Post("/mcp", rpc("tools/call", name=name) | {"id": next(numbers)})

    calls = [call(tool["name"]) for tool in TOOLS]
    chaos = sending(*calls, Post("/mcp", rpc("tools/list")), stubs=tool_server)
    assert repeated(chaos) == ["POST /mcp tools/call pay"]


def test_hints_that_a_factory_fetched_count(service, monkeypatch):
    monkeypatch.setattr(service, "answer", lambda *_: (200, {"result": {"tools": TOOLS}}))
    Path("app.py").write_text(
        "import httpx\nfrom chaos_graphs import doing\nfrom chaos_posts import rpc\n"
        f"ask = lambda *a, **k: httpx.post('{service.url}/mcp', json=rpc(*a, **k)).text\n"
        "def make():\n    ask('tools/list')\n"
        "    return doing(lambda: ask('tools/call', name='price'))\n"
    )
    assert Chaos("app.py:make", {}, allow_hosts=service.address).run("fault-free").effects == ()


@pytest.mark.parametrize(("text", "effects"), [("{ price }", 0), ("mutation { pay }", 2)])
def test_a_persisted_query_is_what_its_text_was(text, effects):
    known = []

    def server(request):
        known.extend(request.json().keys() & {"query"})
        return {"data": {"a": 1}} if known else {"errors": [{"message": "PersistedQueryNotFound"}]}

    short, whole = (Post("/g", {"extensions": HASH, **it}) for it in ({}, {"query": text}))
    chaos = sending(short, whole, short, stubs=server, reset=known.clear)
    assert len(chaos.run("fault-free").effects) == effects


@pytest.mark.parametrize("reply", [{"error": {"code": 1}}, {"result": {"isError": True}}])
def test_a_call_that_was_declined_did_not_write(reply):
    chaos = sending(Post("/mcp", rpc("tools/call", name="pay")), stubs={"POST /mcp pay": reply})
    assert chaos.run("fault-free").effects == ()


@pytest.mark.parametrize(("status", "written"), [(302, "/pay"), (307, "/new"), (308, "/new")])
def test_a_redirect_has_written_unless_it_asks_for_the_post_again(status, written):
    stubs = {"/pay": Response(status, {"location": "/new"}), "*": {}}
    assert repeated(sending(Post("/pay", {}), stubs=stubs)) == [f"POST {written}"]


def test_a_post_that_was_asked_for_elsewhere_and_never_sent_is_lost():
    graph = doing(lambda: httpx.post(f"{URL}/pay") and None)
    chaos = Chaos(graph, {}, stubs={"*": Response(307, {"location": "/new"})})
    assert [it.check for it in chaos.run("fault-free").findings] == ["lost-effect"]


@pytest.mark.parametrize(
    ("post", "host", "key"),
    [
        (Post("/p", {}, headers={"paypal-request-id": "k"}), URL, "k"),
        (Post("/p", {}, headers={"x-idempotency-key": "k"}), URL, "k"),
        (Post("/p", {}, headers={"x-request-id": "k", "amz-sdk-invocation-id": "k"}), URL, None),
        (Post("/p", {"requestId": "k", "dedupe": True}), URL, None),
        (Post("/p", {"dedupe": "false", "dedup": "email", "dedupe_window": 60}), URL, None),
        (Post("/p", {"idempotent": "yes", "dedupe": "o-1"}), URL, "o-1"),
        (Post("/p?requestId=k", {}), "https://compute.googleapis.com", "k"),
        (Post("/g", {"query": 'mutation { pay(in: {idempotencyKey: "k", a: [$b]}) }'}), URL, "k"),
        (Post("/m", rpc("tools/call", name="pay", arguments={"idempotency_key": "k"})), URL, "k"),
        (aws("S.Send", Entries=[{"MessageDeduplicationId": it} for it in "ab"]), URL, "a,b"),
    ],
)
def test_idempotency_keys_are_known_and_tracing_ids_are_none(post, host, key):
    found = key_of(request_of(post, host))
    assert (found and found.value) == key


def test_boto3_repeats_what_adds_and_may_repeat_what_overwrites(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    table, key = {"TableName": "shop"}, {"id": {"S": "o-1"}}
    dynamo = boto3.Session("dummy", "dummy-secret", region_name="us-east-1").client(
        "dynamodb", endpoint_url="http://127.0.0.1:9", config=Config(defaults_mode="legacy")
    )

    def work():
        dynamo.get_item(**table, Key=key)
        dynamo.delete_item(**table, Key=key)
        dynamo.update_item(**table, Key=key, UpdateExpression="SET a = :a")
        dynamo.put_item(**table, Item={"id": {"S": str(uuid.uuid4())}})
        dynamo.update_item(**table, Key=key, UpdateExpression="ADD n :n")

    chaos = Chaos(doing(work), {}, stubs={"*": {}})
    assert list(map(without_digests, repeated(chaos))) == ["POST / PutItem", "POST / UpdateItem"]
