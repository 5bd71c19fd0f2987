"""Which requests go to a model. A path alone is no proof, and nor is a field called `model`."""

import re

from ..wire.messages import Request, document_in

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
_SDK = re.compile(r"(Async)?(Azure)?OpenAI/|langchain")


def is_model_request(request: Request) -> bool:
    if request.method != "POST" or _ONLY_MODELS.search(request.path.rstrip("/")):
        return request.method == "POST"
    name, body = _name_of(request), document_in(request.body)
    if not isinstance(body, dict) or _ADDRESSEES & body.keys():
        return False
    has_prompt = _PROMPT_FIELDS.get(name, set()) & body.keys()
    return bool(has_prompt) and ("model" in body or name in ("embeddings", "moderations"))


def may_be_to_a_gateway(request: Request) -> bool:
    """A gateway may have any path. A chat service that takes no model may keep what it is told."""
    body = document_in(request.body) if request.method == "POST" else None
    has_prompt = isinstance(body, dict) and _ANY_PROMPT & body.keys()
    return bool(has_prompt) and _name_of(request) not in _PROMPT_FIELDS


def _name_of(request: Request) -> str:
    path = request.path.rstrip("/")
    if _SDK.match(request.headers.get("user-agent", "")):  # Its base URL may be anything.
        return path.rpartition("/")[2]
    return found[1] if (found := _ALSO_MODELS.search(path)) else ""
