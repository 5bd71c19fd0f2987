"""POSTs in the manner of real services, each model-labelled as a write or a read."""

import json
from typing import NamedTuple

from stepstorm.chaos import Response


class Post(NamedTuple):
    path: str
    body: object
    answer: object = None
    headers: dict = {}  # noqa: RUF012

    @property
    def content(self):
        return (self.body if isinstance(self.body, str) else json.dumps(self.body)).encode()

    @property
    def response(self):
        is_whole = isinstance(self.answer, Response)
        return self.answer if is_whole else Response.of(self.answer or {"items": [{"n": 1}]})


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 7, "method": method, "params": params}


def aws(target, **fields):
    return Post("/", fields, headers={"x-amz-target": target})


def soap(name):
    return (
        '<?xml version="1.0"?><s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/">'
        f'<s:Header/><s:Body><m:{name} xmlns:m="urn:bank"><m:Account>7</m:Account></m:{name}>'
        "</s:Body></s:Envelope>"
    )


def moved(status):
    return Response(status, {"location": "/done"})


CHAT = {"model": "m", "messages": [{"role": "user", "content": "hi"}]}
BOTH = "query Price { price } mutation Pay { pay(cents: 5) { ok } }"
HASH = {"persistedQuery": {"version": 1, "sha256Hash": "ab12" * 16}}
FORM = {"content-type": "application/x-www-form-urlencoded"}
GRAPHQL = {"content-type": "application/graphql"}

WRITES = [
    Post("/graphql", {"query": "# monthly\nmutation { pay(cents: 5) { ok } }"}),
    Post("/graphql", {"query": "fragment F on P { ok } mutation { pay { ...F } }"}),
    Post("/graphql", {"query": BOTH, "operationName": "Pay"}),
    Post("/graphql", [{"query": "{ price }"}, {"query": "mutation { pay }"}]),
    Post("/graphql", {"operationName": "GetOrder", "extensions": HASH}),
    Post("/query", {"query": "mutation { search(save: true) }"}),
    Post("/query", "mutation { pay }", headers=GRAPHQL),
    Post("/query", {"query": "mutation { pay(cents: 5 }"}),
    Post("/api/v4", {"query": "\ufeff,mutation($n: Int) { pay(cents: $n) }", "variables": {}}),
    Post("/mcp", rpc("tools/call", name="search", arguments={})),
    Post("/mcp", [rpc("tools/list"), rpc("tools/call", name="pay", arguments={})]),
    Post("/rpc", rpc("eth_sendRawTransaction")),
    Post("/rpc", rpc("getOrCreateInvoice")),
    Post("/rpc", rpc("checkout")),
    Post("/rpc", rpc("listItemForSale")),
    Post("/rpc", rpc("notifications/send")),
    Post("/rpc", rpc("orders.search_and_cancel")),
    Post("/rpc", {"id": 1, "method": "sendtoaddress", "params": ["a", 1]}),
    Post("/a2a", rpc("message/send")),
    aws("DynamoDB_20120810.UpdateItem", UpdateExpression="ADD n :one"),
    aws("AmazonSQS.SendMessage", MessageBody="list"),
    aws("Kinesis_20131202.PutRecord"),
    aws("AmazonAthena.StartQueryExecution"),
    Post("/", "Action=Publish&Version=2010-03-31&Message=hi", headers=FORM),
    Post("/", "Action=VerifyEmailIdentity&Version=2010-12-01", headers=FORM),
    Post("/bank/query", soap("TransferFunds"), headers={"soapaction": '"urn:TransferFunds"'}),
    Post("/RPC2", "<methodCall><methodName>wp.newPost</methodName><params></params></methodCall>"),
    Post("/orders/search-and-cancel", {"q": "old"}),
    Post("/v1/checks", {"amount": 5}),
    Post("/v1/quotes", {"customer": "c"}),
    Post("/3.0/lists", {"name": "n"}),
    Post("/api/v2/folder/7/list", {"name": "n"}),
    Post("/v1/tokens", {"card": "4242"}),
    Post("/user/tokens", {"name": "ci"}, {"access_token": "abc"}),
    Post("/verify", {"to": "+1555"}),
    Post("/saved-search", {"q": "mugs"}),
    Post("/search/alerts", {"q": "mugs"}),
    Post("/search", {"q": "mugs"}, Response.of({"sid": "1"}, 201)),
    Post("/cars/orders", {"model": "T", "input": "red"}),
    Post("/v1/fine_tuning/jobs", {"model": "m", "input": "file-1"}),
    Post("/conversations", CHAT, {"id": "c1"}),
    Post("/habits/7/completions", {"day": 3}),
    Post("/surveys/7/responses", {"model": "nps", "input": "9"}),
    Post("/v1/threads/t1/messages", {"role": "user", "content": "hi"}),
    Post("/v1/messages", {"to": "+1555", "text": "hi"}),
    Post("/v1/messages/batches", {"requests": [CHAT]}),
    Post("/d1/database/7/query", {"sql": "INSERT INTO orders VALUES (1)"}),
    Post("/db/neo4j/query", {"statement": "MATCH (a) CREATE (a)-[:PAID]->(:Bill)"}),
    Post("/index/_delete_by_query", {"query": {"match_all": {}}}),
    Post("/pay", "cents=5", moved(302), FORM),
    Post("/pay", "cents=5", moved(303), FORM),
    Post("/pay", "cents=5", moved(301), FORM),
    Post("/ueberweisungen", {"betrag": 5}, {"kontostand": 95}),
    Post("/hooks/T1", {"text": "hi"}, "thank you for the message"),
    Post("/bank.v1.Bank/GetAndResetCounter", {}),
    Post("/v1/projects/p/topics/t:publish", {"messages": [{"data": "aGk="}]}),
]

READS = [
    Post("/graphql", {"query": "# mutation\n{ price }"}),
    Post("/graphql", {"query": 'query { search(text: "mutation { pay }") { id } }'}),
    Post("/graphql", {"query": BOTH, "operationName": "Price"}),
    Post("/graphql", [{"query": "{ price }"}, {"query": "query { stock }"}]),
    Post("/graphql", {"query": "{ price }", "extensions": HASH}),
    Post("/v1/gateway", {"query": "query Refunds { refunds { id } }"}, {"data": {"id": 1}}),
    Post("/api", "{ price }", headers=GRAPHQL),
    Post("/mcp", rpc("initialize", protocolVersion="2025-06-18")),
    Post("/mcp", {"jsonrpc": "2.0", "method": "notifications/initialized"}, Response(202)),
    Post("/mcp", {"jsonrpc": "2.0", "id": 3, "result": {}}, Response(202)),
    Post("/mcp", rpc("tools/list")),
    Post("/mcp", rpc("resources/read", uri="file:///a")),
    Post("/rpc", rpc("eth_getBalance")),
    Post("/rpc", rpc("eth_blockNumber")),
    Post("/rpc", rpc("host.get")),
    aws("DynamoDB_20120810.GetItem"),
    aws("DynamoDB_20120810.Query"),
    aws("DynamoDB_20120810.BatchGetItem"),
    aws("secretsmanager.GetSecretValue"),
    aws("Comprehend_20171127.DetectSentiment"),
    Post("/", "Action=DescribeInstances&Version=2016-11-15", headers=FORM),
    Post("/", "Action=AssumeRole&Version=2011-06-15", headers=FORM),
    Post("/bank", soap("GetBalance")),
    Post("/v1/chat/completions", CHAT),
    Post("/openai/deployments/d/embeddings", {"input": "hi"}),
    Post("/v1/responses", {"model": "m", "input": "hi"}),
    Post("/v1/messages", {**CHAT, "max_tokens": 9}),
    Post("/v1beta/models/g:streamGenerateContent", {"contents": []}),
    Post("/model/anthropic.claude/converse", {"messages": []}),
    Post("/api/chat", CHAT),
    Post("/api/generate", {"model": "m", "prompt": "hi"}),
    Post("/v2/rerank", {"model": "m", "query": "q", "documents": []}),
    Post("/gateway/llm", CHAT, {"choices": [{"message": {"content": "hi"}}]}),
    Post("/v1/images/generations", {"model": "m", "prompt": "a mug"}),
    Post("/search", {"query": "delete my account"}),
    Post("/crm/v3/objects/contacts/search", {"filterGroups": []}),
    Post("/orders/_search", {"query": {"match_all": {}}}),
    Post("/v1/databases/7/query", {"filter": {}}),
    Post("/d1/database/7/query", {"sql": "SELECT 1"}),
    Post("/collections/c/points/scroll", {"limit": 5}),
    Post("/v1/places:searchText", {"textQuery": "mugs"}),
    Post("/v1/documents:runQuery", {"structuredQuery": {}}),
    Post("/1/indexes/*/queries", {"requests": []}),
    Post("/accounts/balance/get", {"access": "a"}),
    Post("/2/files/list_folder", {"path": ""}),
    Post("/bank.v1.Bank/GetBalance", {}),
    Post("/oauth2/v2.0/token", "grant_type=client_credentials", {"access_token": "t"}, FORM),
    Post("/v2/translate", {"text": ["hi"], "target_lang": "DE"}),
    Post("/v1/scrape", {"url": "https://example.test"}),
]
