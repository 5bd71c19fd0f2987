"""Stubs for an MCP server: the user gives its tools and their results, and this does the rest."""

import json
import os
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from ...isolation.addresses import Address
from ...isolation.guard import Refusal
from ..errors import BadSetting, Untestable
from .mcp import Piped, is_message, is_question, line_of, message_in
from .messages import Canned, Request, Response
from .operations import STDIO

_EXAMPLE = '{"pay": {"inputSchema": {"type": "object"}, "result": {"id": "p-1"}}}'
_UNKNOWN_METHOD, _UNKNOWN_TOOL = -32601, -32602


def may_answer(key: str, request: Request) -> bool:
    """A stub such as `*` is meant for HTTP, and does not displace a server that may be started."""
    return _is_for_a_server(key) or not isinstance(request, Piped)


def _is_for_a_server(key: str) -> bool:
    return key.upper().split()[:1] == [STDIO]


def with_servers(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The tools under a key such as `MCP /mcp` become a stub, for both transports."""
    for key, tools in table.items():
        if not _is_for_a_server(key):
            yield key, tools
            continue
        _, target, *operation = key.split()
        is_table = isinstance(tools, Mapping) and all(
            isinstance(tool, Mapping) and "result" in tool for tool in tools.values()
        )
        if operation or not is_table or not tools:
            raise BadSetting(
                f"--stubs has the key {key!r}. Write '{STDIO} {target}', and under it each tool "
                f"with its result, as in {_EXAMPLE}."
            )
        yield from dict.fromkeys((key, target), partial(_serve, tools)).items()


def unanswered(request: Request) -> Untestable | None:
    """For an MCP server that nobody named. With no tools, an agent would pass untested."""
    stub = f'{{"{STDIO} {request.path or "/"}": {_EXAMPLE}}}'
    otherwise = f" Otherwise give its tools in --stubs, as {stub}."
    if isinstance(request, Piped):
        program = os.path.basename(request.launch.command[0])
        what, flag = f"run the MCP server {request.path[1:]}", Refusal("program", program, "").flag
    else:
        if request.path.endswith("/sse") and "event-stream" in request.headers.get("accept", ""):
            otherwise = ""  # The older transport, for which there is no stub.
        elif not is_message(request):
            return None
        address = Address.in_url(request.url)
        what, flag = f"reach the MCP server at {address}", Refusal.of_host(address).flag
    return Untestable(
        f"the application tried to {what}, which is not listed, and its tools cannot be made up. "
        f"If it is a test server whose tools may be called many times, pass {flag}.{otherwise}"
    )


def _serve(tools: Mapping[str, Any], request: Request) -> Response:
    if request.method not in ("POST", STDIO):
        return Canned(405)  # It keeps no session, and has no news to stream.
    message = message_in(request.body)
    if not is_question(message):
        return Canned(202)
    method, params = message["method"], message.get("params") or {}
    kind: type[Response] = Canned
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "stub", "version": "0"}}
        outcome = {"result": {"protocolVersion": params.get("protocolVersion"), **about}}
    elif method == "tools/list":
        outcome = {"result": {"tools": [_listed(name, tool) for name, tool in tools.items()]}}
    elif method == "ping":
        outcome = {"result": {}}
    elif method != "tools/call":
        outcome = {"error": {"code": _UNKNOWN_METHOD, "message": f"The stub has no {method}"}}
    elif params.get("name") not in tools:
        outcome = {"error": {"code": _UNKNOWN_TOOL, "message": "The stub has no such tool"}}
    else:
        if callable(result := tools[params["name"]]["result"]):
            kind, result = Response, result(**params.get("arguments") or {})
        outcome = {"result": _returned(result)}
    return kind(200, {"content-type": "application/json"}, line_of(message["id"], **outcome))


def failure_for(request: Request) -> Response:
    error = {"code": _UNKNOWN_TOOL, "message": "The stub has no answer for these arguments"}
    line = line_of(message_in(request.body)["id"], error=error)
    return Canned(200, {"content-type": "application/json"}, line)


def _listed(name: str, tool: Mapping[str, Any]) -> dict[str, Any]:
    fields = {field: value for field, value in tool.items() if field != "result"}
    return {"name": name, "inputSchema": {"type": "object", "properties": {}}, **fields}


def _returned(result: Any) -> Any:
    """One with a list as its `content` is in the protocol's own form."""
    if isinstance(result, Mapping) and isinstance(result.get("content"), list):
        return result
    text = result if isinstance(result, str) else json.dumps(result)
    structured = {"structuredContent": result} if isinstance(result, Mapping) else {}
    return {"content": [{"type": "text", "text": text}], **structured}
