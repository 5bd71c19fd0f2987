"""What a trial's traffic declares about operations: a tool's hints, a persisted query's text."""

from collections.abc import Iterator
from typing import Literal
from urllib.parse import urlsplit

from .wire.mcp import messages_in, session_announced, session_in
from .wire.messages import Request, Response
from .wire.operations import Operation, operations_in, result_of

Trait = Literal["reads", "can repeat", "writes"]
Declared = dict[tuple[str, str], Trait]

_FIRST_EVENT_BYTES = 2**10


def declared_in(request: Request, answer: Response) -> Iterator[tuple[tuple[str, str], Trait]]:
    operations = operations_in(request)
    for operation in operations:
        if operation.stored_as and operation.kind:
            trait: Trait = "writes" if operation.kind == "mutation" else "reads"
            yield subject_of(request, operation), trait
    if any(operation.name == "tools/list" for operation in operations):
        results = result_of(request, answer)
        server = subject_of(request, operations[-1])[0]
        yield from _hints(server, results if isinstance(results, list) else [results])
    elif request.method == "GET" and session_announced(answer.body[:_FIRST_EVENT_BYTES]):
        yield from _hints(_host(request), [reply.get("result") for reply in messages_in(answer)])


def _hints(server: str, results: list[object]) -> Iterator[tuple[tuple[str, str], Trait]]:
    for result in results:
        tools = result.get("tools") if isinstance(result, dict) else None
        for tool in tools if isinstance(tools, list) else ():
            if isinstance(tool, dict):
                yield (server, str(tool.get("name"))), _trait(tool.get("annotations"))


def subject_of(request: Request, operation: Operation) -> tuple[str, str]:
    if operation.stored_as:
        return _server(request), f"{operation.stored_as} {operation.alias}"
    return (_host if session_in(request.url) else _server)(request), operation.name


def _server(request: Request) -> str:
    return request.url.partition("?")[0].rstrip("/")


def _host(request: Request) -> str:
    return urlsplit(request.url).netloc


def _trait(annotations: object) -> Trait:
    match annotations:
        case {"readOnlyHint": True}:
            return "reads"
        case {"idempotentHint": True}:
            return "can repeat"
    return "writes"
