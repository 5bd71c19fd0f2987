"""What well-known services and protocols answer, where no source tells what is read of it."""

import re
from typing import Any

from ..wire.messages import Request, Response, document_in
from ..wire.operations import operations_in
from .documents import Maker

# A library would keep these in its cache, and use them after the test.
_FILE = re.compile(
    r"/resolve/|\.(bin|bz2|ckpt|gguf|gz|h5|model|npy|npz|onnx|pkl|pt|pth|safetensors|tar|tgz"
    r"|tiktoken|whl|xz|zip)$"
)
_COLLECTION = re.compile(r"/([a-z_]+s|search)$")
_HIT = ("id", "title", "url", "link", "content", "raw_content", "snippet", "description", "text")
_FEED = """<feed xmlns="http://www.w3.org/2005/Atom" xmlns:arxiv="http://arxiv.org/schemas/atom"
xmlns:opensearch="http://a9.com/-/spec/opensearch/1.1/"><title>Invented feed</title>
<opensearch:totalResults>1</opensearch:totalResults><opensearch:startIndex>0</opensearch:startIndex>
<entry><id>{url}</id><title>{title}</title><summary>{content}</summary><link href="{url}"/>
<published>2099-01-01T00:00:00Z</published><updated>2099-01-01T00:00:00Z</updated>
<author><name>{name}</name></author><arxiv:primary_category term="cs.AI"/></entry></feed>"""


def other_than_json(request: Request, maker: Maker) -> Response | None:
    if request.method in ("GET", "HEAD") and _FILE.search(request.path):
        return Response.of({"error": "stepstorm invents no files"}, 404)
    if "search_query" in maker.said or re.search(r"[./](atom|feed|rss|xml)/?$", request.path):
        feed = _FEED.format(**maker.record())
        return Response(200, {"content-type": "application/atom+xml"}, feed.encode())
    return None


def document_for(request: Request, maker: Maker) -> dict[str, Any]:
    """What the code is seen to read goes on top of it."""
    usual: dict[str, Any] = maker.record(names=("id", "status", "ok", "results"))
    path, said, operations = request.path, maker.said, operations_in(request)
    if operations and operations[0].protocol == "GraphQL":
        return {"data": {name: maker.record(name) for name in operations[0].name.split(",")}}
    if operations and operations[0].protocol == "JSON-RPC":
        asked = document_in(request.body)
        number = asked.get("id") if isinstance(asked, dict) else None
        return {"jsonrpc": "2.0", "id": number, "result": usual}
    if "grant_type" in said or re.search(r"[/_]token/?$", path):
        return maker.record(names=("access_token", "expires_in")) | {"token_type": "Bearer"}
    if re.search(r"/commits/[^/]+/[^/]+/[^/]+$", path):  # A prompt from LangSmith.
        text = _made("prompt", "PromptTemplate", input_variables=[], template="An invented prompt.")
        message = _made("chat", "HumanMessagePromptTemplate", prompt=text)
        prompt = _made("chat", "ChatPromptTemplate", input_variables=[], messages=[message])
        return {"commit_hash": maker.id(), "manifest": prompt, "examples": []}
    if path.endswith("/api.php"):  # Wikipedia.
        title = said.get("titles") or said.get("srsearch") or "Invented"
        page = {"pageid": 1, "title": title, "fullurl": maker.origin, "extract": maker.id()}
        page["revisions"] = [{"revid": 1, "parentid": 0}]
        return {"query": {"search": [page], "pages": {"1": page}}}
    if re.search(r"search|extract|crawl|scrape", path) or said.keys() & {"q", "query"}:
        hits = [maker.record("results", names=(*_HIT, "score"))]
        lists = dict.fromkeys(("results", "organic", "organic_results", "items"), hits)
        asked = {"query": said.get("query") or said.get("q") or "", "response_time": 1}
        empty: dict[str, Any] = {"images": [], "failed_results": []}
        return usual | lists | asked | empty | maker.record(names=("answer",))
    return usual


def enveloped(request: Request, document: Any, maker: Maker) -> Any:
    """Stripe's SDK takes the class of its result from the answer, and refuses any other."""
    is_stripes = request.headers.get("user-agent", "").startswith("Stripe/")
    if not (is_stripes and request.method == "GET" and _COLLECTION.search(request.path)):
        return document
    page = {"data": document} if isinstance(document, list) else document
    kind = "search_result" if request.path.endswith("/search") else "list"
    return maker.record(names=("data",)) | page | {"object": kind, "has_more": False}


def _made(module: str, name: str, **arguments: Any) -> dict[str, Any]:
    path = ["langchain", "prompts", module, name]
    return {"lc": 1, "type": "constructor", "id": path, "kwargs": arguments}
