"""The operations in a request to a path that serves many: GraphQL, JSON-RPC, MCP, AWS and SOAP."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal
from urllib.parse import urlsplit
from xml.etree import ElementTree

from .messages import Action, Request, Response, document_in, documents_in, fields_in

Protocol = Literal["GraphQL", "JSON-RPC", "MCP tool", "AWS", "XML"]

STDIO = "MCP"
"""Stands for the HTTP method in a message to an MCP server's standard input."""

_STORED_QUERY_FIELDS = ("doc_id", "documentId", "queryId")
_NAME = re.compile(r"[\w./:$-]{1,128}")
# They sign or date a request in the query protocol, and say nothing of what it does.
_AWS_ENVELOPE = re.compile(r"X-Amz-.*|Signature.*|AWSAccessKeyId|SecurityToken|Timestamp|Expires")


@dataclass(frozen=True, slots=True)
class Operation:
    protocol: Protocol
    kind: str
    """`query`, `mutation` or `tools/call`, if the request says so."""
    name: str
    arguments: Any
    """Without what only numbers, signs or traces the request."""
    alias: str = ""
    """The name that the client gave a GraphQL operation."""
    stored_as: str = ""
    """The hash or id of a persisted query."""

    @property
    def label(self) -> str:
        # A persisted query is one operation, whether or not its text comes along.
        return self.name if self.stored_as else f"{self.kind} {self.name}".strip()


def operations_in(request: Request) -> tuple[Operation, ...]:
    """Several for a batch, and none for a request whose path says what it does."""
    if isinstance(request, Action) or request.method not in ("GET", "POST", STDIO):
        return ()
    headers = (request.headers.get(name, "") for name in ("content-type", "x-amz-target"))
    return _operations(urlsplit(request.url).query, request.body, *headers)


@lru_cache(maxsize=256)
def _operations(query: str, body: bytes, media: str, target: str) -> tuple[Operation, ...]:
    document, fields = document_in(body), fields_in(query)
    if _NAME.fullmatch(target):
        return (Operation("AWS", "", target.rpartition(".")[2], document),)
    if media.startswith("application/graphql") and not isinstance(document, list):
        is_text = not isinstance(document, dict)
        document = {"query": body.decode(errors="replace")} if is_text else document
    if isinstance(document, str):
        return tuple(_xml(body)) if document.lstrip("\ufeff \r\n").startswith("<") else ()
    members = document if isinstance(document, list) else [document or {}]
    found = [
        _json_rpc(member) or _graphql(fields | member) or _aws_query(fields | member)
        for member in members
        if isinstance(member, dict)
    ]
    # One member that is not understood may do anything.
    known = tuple(filter(None, found))
    return known if len(known) == len(members) else ()


def _json_rpc(message: dict[str, Any]) -> Operation | None:
    method, params = message.get("method"), message.get("params")
    if "jsonrpc" not in message and message.keys() != {"id", "method", "params"}:
        return None
    if method is None and message.keys() & {"result", "error"}:
        return Operation("JSON-RPC", "", "response", message.get("result"))
    if not _is_name(method):
        return None
    if isinstance(params, dict):
        if method == "tools/call" and _is_name(params.get("name")):
            return Operation("MCP tool", method, params["name"], params.get("arguments"))
        params = {name: value for name, value in params.items() if name != "_meta"}
    return Operation("JSON-RPC", "", str(method), params)


def _aws_query(fields: dict[str, Any]) -> Operation | None:
    is_dated = re.fullmatch(r"\d{4}-\d\d-\d\d", str(fields.get("Version")))
    if not is_dated or not _is_name(fields.get("Action")):
        return None
    arguments = {name: value for name, value in fields.items() if not _AWS_ENVELOPE.fullmatch(name)}
    return Operation("AWS", "", fields["Action"], arguments)


def _graphql(fields: dict[str, Any]) -> Operation | None:
    text, wanted = fields.get("query"), fields.get("operationName")
    alias, variables = str(wanted) if _is_name(wanted) else "", _object(fields.get("variables"))
    persisted = _object(_object(fields.get("extensions")).get("persistedQuery"))
    ids = [persisted.get("sha256Hash")]
    ids += (fields.get(name) for name in _STORED_QUERY_FIELDS if "variables" in fields or alias)
    stored_as = next((str(id) for id in ids if _is_name(id)), "")
    parsed = _parsed(text, alias, variables) if isinstance(text, str) and "{" in text else None
    if not stored_as:
        return parsed
    unread = Operation("GraphQL", "", alias or stored_as[-8:], variables, alias, stored_as)
    return replace(unread, kind=parsed.kind) if parsed else unread


def _parsed(text: str, wanted: str, variables: dict[str, Any]) -> Operation | None:
    import graphql  # It takes long to import, and few applications need it.

    try:
        document = graphql.parse(text, no_location=True)
    except (graphql.GraphQLError, RecursionError):
        return None
    chosen = graphql.get_operation_ast(document, wanted or None)
    if chosen is None:
        return None
    fragments = {
        node.name.value: node
        for node in document.definitions
        if isinstance(node, graphql.FragmentDefinitionNode)
    }
    pending, calls = list(chosen.selection_set.selections), {}
    while pending:
        node: Any = pending.pop(0)
        if isinstance(node, graphql.FieldNode):
            values = {
                it.name.value: graphql.value_from_ast_untyped(it.value, variables)
                for it in node.arguments or ()
            }
            given = {name: it for name, it in values.items() if it is not graphql.Undefined}
            calls[node.name.value, (node.alias or node.name).value] = _defined(given)
        elif not isinstance(node, graphql.FragmentSpreadNode):
            pending += node.selection_set.selections
        elif fragment := fragments.pop(node.name.value, None):
            pending += fragment.selection_set.selections
    name = ",".join(sorted({field for field, _ in calls} - {"__typename"}))
    arguments = list(calls.values())
    return Operation(
        "GraphQL",
        chosen.operation.value,
        name,
        arguments[0] if len(arguments) == 1 else arguments,
        chosen.name.value if chosen.name else "",
    )


def _defined(value: Any) -> Any:
    """None in place of a variable that was not given."""
    if isinstance(value, dict):
        return {key: _defined(part) for key, part in value.items()}
    if isinstance(value, list):
        return list(map(_defined, value))
    return value if isinstance(value, str | int | float) else None


def _xml(body: bytes) -> Iterator[Operation]:
    try:
        root = ElementTree.fromstring(body.strip())
    except (ElementTree.ParseError, ValueError, LookupError):
        return
    call, name = None, None
    if _local(root.tag) == "Envelope" and (call := root.find("{*}Body/*")) is not None:
        name = _local(call.tag)
    elif root.tag == "methodCall":
        call, name = root, root.findtext("methodName")
    if call is not None and _is_name(name):
        values = {
            f"{index}.{_local(tag)}": text.strip()
            for index, element in enumerate(call.iter())
            for tag, text in ((element.tag, element.text or ""), *element.attrib.items())
            if text.strip()
        }
        yield Operation("XML", "", str(name), values)


def _local(tag: str) -> str:
    return tag.rpartition("}")[2]


def _is_name(value: object) -> bool:
    return isinstance(value, str) and bool(_NAME.fullmatch(value))


def _object(value: Any) -> dict[str, Any]:
    """In a form or a query, an object comes as JSON text."""
    value = document_in(value.encode(errors="replace")) if isinstance(value, str) else value
    return value if isinstance(value, dict) else {}


def payload_of(request: Request) -> Any:
    """What a request says, without its protocol's envelope."""
    arguments = [operation.arguments for operation in operations_in(request)]
    if not arguments:
        return document_in(request.body)
    return arguments[0] if len(arguments) == 1 else arguments


def result_of(request: Request, answer: Response) -> Any:
    """What an answer says, without its protocol's envelope."""
    replies = _replies(request, answer)
    if not replies:
        return document_in(answer.body)
    is_graphql = operations_in(request)[0].protocol == "GraphQL"
    results = [_data(reply) if is_graphql else _result(reply) for reply in replies]
    return results[0] if len(results) == 1 else results


def is_declined(request: Request, answer: Response) -> bool:
    """GraphQL and JSON-RPC refuse with status 200."""
    replies = _replies(request, answer)
    if not replies and any(it.protocol == "MCP tool" for it in operations_in(request)):
        # A tool that has asked the client something, as for consent, waits before it acts.
        return any({"id", "method"} <= _object(it).keys() for it in documents_in(answer))
    return bool(replies) and all(
        reply.get("error")
        or _object(reply.get("result")).get("isError") is True
        or (reply.get("errors") and all(it is None for it in _object(reply.get("data")).values()))
        for reply in replies
    )


def _replies(request: Request, answer: Response) -> list[dict[str, Any]]:
    operations = operations_in(request)
    if not operations or operations[0].protocol in ("AWS", "XML"):
        return []
    parts = {"data", "errors"} if operations[0].protocol == "GraphQL" else {"result", "error"}
    return [
        reply
        for document in documents_in(answer)
        for reply in (document if isinstance(document, list) else [document])
        if isinstance(reply, dict) and parts & reply.keys()
    ]


def _data(reply: dict[str, Any]) -> Any:
    fields = list(_object(reply.get("data")).values())
    return fields[0] if len(fields) == 1 and not reply.get("errors") else reply


def _result(reply: dict[str, Any]) -> Any:
    match result := reply.get("result", reply.get("error")):
        case {"structuredContent": dict(structured)}:
            return structured
        case {"content": [{"text": str(text)}]}:
            return document_in(text.encode(errors="replace"))
    return result
