"""Which requests go to a model. A path alone is no proof, and nor is a field called `model`."""

import re

from ..log import Exchange
from ..wire.messages import document_in, documents_in

_ONLY_MODELS = re.compile(
    r"/(chat|fim)/completions$|/deployments/[^/]+/(completions|embeddings)$"
    r"|/(messages/count_tokens|responses/input_tokens)$"
    r"|/(audio/(speech|transcriptions|translations)|images/(edits|generations|variations))$"
    r"|/(models|endpoints)/[^/]+:(stream|batch)?"
    r"((generate|embed)Contents?|countTokens|(raw)?predict)$"
    r"|/model/.+/(converse|invoke)(-stream|-with-response-stream)?$",
    re.IGNORECASE,
)
_ALSO_MODELS = re.compile(r"(?:^|/(?:v\d\w*|api|openai|anthropic|inference))/(\w+)$")
# Where a model's API at such a path takes its prompt.
_PROMPT_FIELDS = {
    "chat": {"messages", "message"},
    "messages": {"messages"},
    "rerank": {"query"},
    "responses": {"input", "prompt"},
    "moderations": {"input"},
    **{name: {"prompt", "inputs", "messages"} for name in ("complete", "completions", "generate")},
    **{name: {"input", "inputs", "prompt", "texts"} for name in ("embed", "embeddings")},
}
_ANY_PROMPT = set[str]().union(*_PROMPT_FIELDS.values())
_ADDRESSEES = {"to", "recipient", "recipients", "channel"}


def is_model_call(exchange: Exchange) -> bool:
    request = exchange.request
    path, body = request.path.rstrip("/"), document_in(request.body)
    if request.method != "POST" or _ONLY_MODELS.search(path):
        return request.method == "POST"
    if not isinstance(body, dict) or not _ANY_PROMPT & body.keys():
        return False
    name = found[1] if (found := _ALSO_MODELS.search(path)) else ""
    has_prompt = _PROMPT_FIELDS.get(name, set()) & body.keys() and not _ADDRESSEES & body.keys()
    if has_prompt and ("model" in body or name in ("embeddings", "moderations")):
        return True
    # A gateway may have any path. A chat service that takes no model may keep what it is told.
    answer = exchange.answer if name not in _PROMPT_FIELDS else None
    for document in documents_in(answer) if answer else ():
        match document:
            case {"choices": [{"message": {}} | {"delta": {}}, *_]}:
                return True
            case {"stop_reason": _, "content": _}:
                return True
    return False
