"""Which requests change something. Each answer names the layer that decided."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..endpoints import key_of
from ..faults import CALL
from ..log import Exchange
from ..values import leaves
from ..wire.bodies import document_in
from ..wire.messages import Action, Request, Response
from ..wire.patterns import matches

_MODEL_PATH = re.compile(
    r"/(completions|embeddings|moderations|converse|converse-stream|count_tokens)$"
    r"|:(stream)?(generate|embed)Content$|/model/.*/invoke",
    re.IGNORECASE,
)
_PROMPT_FIELDS = {"messages", "input", "prompt", "contents", "query"}
_READING_WORD = re.compile(
    r"(analy[sz]e|calculate|check|classify|count|describe|detect|embed|estimate|evaluate|extract"
    r"|fetch|find|geocode|get|infer|list|lookup|moderate|parse|predict|preview|query|quote|rank"
    r"|read|recommend|rerank|retrieve|score|search|suggest|summari[sz]e|token|translate|validate"
    r"|verify)(e?s)?"
)
_WRITING_WORD = re.compile(
    r"(add|append|book|cancel|charge|create|credit|debit|delete|email|enqueue|insert|invite|mark"
    r"|notification|notify|pay|payment|payout|publish|refund|send|sms|submit|transfer|update)s?"
)
_ID_NAME = re.compile(r"(?!(request|trace|correlation)_?id)(.*_)?(id|uuid|sid|ref)|.*[a-z]Id")
_RECEIPT_FIELDS = re.compile(
    r"(ok|success|status|result|message|detail|accepted|received|queued|sent|created|done|ts)|.*ed"
)


class Nature(NamedTuple):
    writes: bool
    layer: str


def nature_of(exchange: Exchange, reads: Sequence[str], writes: Sequence[str]) -> Nature:
    request, answer = exchange.request, exchange.answer
    if any(matches(pattern, request) for pattern in reads):
        return Nature(False, "--read")
    if any(matches(pattern, request) for pattern in writes):
        return Nature(True, "--write")
    if request.method == CALL:
        return Nature(True, "--effect")
    if isinstance(request, Action):
        return Nature(True, "its method")
    if request.method != "POST":
        return Nature(request.method in ("PUT", "PATCH", "DELETE"), "its method")
    if is_model_call(request):
        return Nature(False, "a model's endpoint")
    if answer and answer.status in (201, 202, 204):
        return Nature(True, f"status {answer.status}")
    if (by_name := _writes_by_name(request)) is not None:
        return Nature(by_name, "its name")
    if key_of(request):
        return Nature(True, "its idempotency key")
    if answer and answer.status < 300:
        return Nature(is_receipt(answer) or bool(ids_in(answer)), "its answer")
    return Nature(True, "its method")


def is_model_call(request: Request) -> bool:
    body = document_in(request.body)
    has_prompt = isinstance(body, dict) and "model" in body and bool(_PROMPT_FIELDS & body.keys())
    return has_prompt or bool(_MODEL_PATH.search(request.path))


def _writes_by_name(request: Request) -> bool | None:
    body = document_in(request.body)
    fields = body if isinstance(body, dict) else {}
    if "graphql" in request.path.lower() and isinstance(fields.get("query"), str):
        return bool(re.match(r"\s*mutation", fields["query"]))
    segments = [part for part in request.path.split("/") if part and not re.search(r"\d", part)]
    name = str(fields.get("method")) if "jsonrpc" in fields else "".join(segments[-1:])
    words = [word.lower() for word in re.findall(r"[A-Za-z][a-z]*", name)]
    # The first word that is a verb decides: `getRefund` reads, and `create-quote` writes.
    for word in words:
        if _READING_WORD.fullmatch(word):
            return False
        if _WRITING_WORD.fullmatch(word):
            reads_after_all = words[-1] in ("search", "lookup", "check", "preview", "validate")
            return not reads_after_all
    return None


def is_receipt(answer: Response) -> bool:
    """A bare acknowledgement, such as {"ok": true}. Nobody reads in order to get that."""
    body = document_in(answer.body)
    if isinstance(body, dict):
        scalars = not any(isinstance(part, dict | list) for part in body.values())
        return scalars and all(_RECEIPT_FIELDS.fullmatch(key) for key in body)
    return body in (None, True) or (isinstance(body, str) and len(body.split()) <= 2)


def ids_in(answer: Response) -> set[Any]:
    """The ids of the one thing that an answer describes. A list of things has none."""
    return {
        leaf
        for path, leaf in leaves(document_in(answer.body))
        if leaf and 0 < len(path) <= 2 and "*" not in path and _ID_NAME.fullmatch(path[-1])
    }
