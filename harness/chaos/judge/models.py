"""Which requests go to a model. A path alone is no proof, and nor is a field called `model`."""

import re
from typing import Any

from ..log import Exchange
from ..wire.bodies import document_in, documents_in

_ONLY_MODELS = re.compile(
    r"/(chat|fim)/completions$|/deployments/[^/]+/(completions|embeddings)$"
    r"|/(messages/count_tokens|responses/input_tokens)$"
    r"|/(audio/(speech|transcriptions|translations)|images/(edits|generations|variations))$"
    r"|/(models|endpoints)/[^/]+:(stream|batch)?"
    r"((generate|embed)Contents?|countTokens|(raw)?predict)$"
    r"|/model/.+/(converse|invoke)(-stream|-with-response-stream)?$",
    re.IGNORECASE,
)
_ALSO_MODELS = re.compile(
    r"(^|/(v\d\w*|api|openai|anthropic|inference))"
    r"/(chat|complete|completions|embed|embeddings|generate|messages|moderations|rerank|responses)$"
)
_PROMPT_FIELDS = {"input", "inputs", "messages", "message", "prompt", "query", "texts"}


def is_model_call(exchange: Exchange) -> bool:
    request = exchange.request
    path, body = request.path.rstrip("/"), document_in(request.body)
    if request.method != "POST" or _ONLY_MODELS.search(path):
        return request.method == "POST"
    if not isinstance(body, dict) or not _PROMPT_FIELDS & body.keys():
        return False
    if _ALSO_MODELS.search(path):
        return "model" in body or path.endswith(("/embeddings", "/moderations"))
    # A gateway may have any path.
    return exchange.answer is not None and any(map(_is_completion, documents_in(exchange.answer)))


def _is_completion(document: Any) -> bool:
    match document:
        case {"choices": [{"message": {}} | {"delta": {}}, *_]} | {"stop_reason": _, "content": _}:
            return True
    return False
