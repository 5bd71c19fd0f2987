"""The built-in model.

A provider's module parses a request into a `Prompt`, `replies.py` makes the `Reply`, and the
provider's module renders that.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ..choices import Choices
from ..errors import Untestable
from ..wire.messages import Generated, Request, Response, document_in, documents_in
from . import anthropic, embeddings, gemini, ollama, openai_chat, openai_responses
from .digests import label
from .records import Json, Provider, document
from .replies import reply_to
from .routes import is_model_request

# By the end of the path, and a field of the body.
_PROVIDERS = (
    (r"/chat/completions", "messages", openai_chat.PROVIDER),
    (r"/completions", "prompt", openai_chat.PROVIDER),
    (r"/responses(/input_tokens)?", "model", openai_responses.PROVIDER),
    (r"/messages(/count_tokens)?", "messages", anthropic.PROVIDER),
    (r":(stream)?rawPredict|/invoke", "anthropic_version", anthropic.PROVIDER),
    (r":((stream)?generateContent|countTokens)", "", gemini.PROVIDER),
    (r"/api/chat", "messages", ollama.PROVIDER),
    (r"/api/generate", "prompt", ollama.PROVIDER),
)
_COUNTS = {
    "count_tokens": "input_tokens",
    "input_tokens": "input_tokens",
    "countTokens": "totalTokens",
}
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError)


def _moderation(request: Request, body: Json) -> Generated:
    texts = body["input"] if isinstance(body["input"], list) else [body["input"]]
    results = [{"flagged": False, "categories": {}, "category_scores": {}} for _ in texts]
    return document({"id": "modr-0", "model": body.get("model", ""), "results": results})


_OTHERS: tuple[tuple[str, str, Callable[[Request, Json], Generated]], ...] = (
    (r"/api/embed", "input", embeddings.for_ollama),
    (r"/api/embeddings", "prompt", embeddings.for_ollama),
    (r"/embeddings", "input", embeddings.for_openai),
    (r":(batch)?embedContents?", "", embeddings.for_gemini),
    (r"/moderations", "input", _moderation),
)


def answer(request: Request, choices: Choices) -> Response | None:
    """None if it is no request to a model. `Untestable` if it is one that cannot be answered."""
    if not is_model_request(request):
        return None
    body, provider = document_in(request.body), _provider(request)
    other = next((it for *form, it in _OTHERS if _has_form(request, *form)), None)
    cause = "in a form that the built-in one does not speak"
    try:
        if provider:
            return _chat(provider, request, body, choices)
        if other:
            return other(request, body)
    except _MALFORMED as error:
        cause = f"with a body that the built-in one cannot read ({error!r})"
    raise Untestable(
        f"{request.method} {request.url.partition('?')[0]} asks a model {cause}. "
        "It answers the chat and embedding APIs of OpenAI, Anthropic, Gemini and Ollama. "
        "Choose one of those for this test, or answer with --stubs or --cassette."
    )


def _chat(provider: Provider, request: Request, body: Json, choices: Choices) -> Generated:
    prompt = provider.parse(request, body)
    for objection in provider.objections(request, body, prompt):
        return document(provider.error(objection), 400)
    if count := _COUNTS.get(re.split("[/:]", request.path)[-1]):
        return document({count: prompt.tokens})
    return provider.render(request, body, prompt, reply_to(prompt, choices))


class Tools(NamedTuple):
    offered: tuple[str, ...] = ()
    called: tuple[str, ...] = ()


def tools_in(request: Request, answer: Response | None) -> Tools:
    """The application's tools that a request to a model offers, and those that its answer calls."""
    has_tools = b'"tools"' in request.body or b'"functions"' in request.body
    if has_tools and is_model_request(request) and (provider := _provider(request)):
        with suppress(*_MALFORMED):
            offered = [it.name for it in provider.parse(request, document_in(request.body)).tools]
            is_lines = answer and "ndjson" in answer.headers.get("content-type", "")
            said = documents_in(answer) if answer else []
            said = list(map(document_in, answer.events())) if answer and is_lines else said
            called = set(_names_called(said))
            return Tools((*map(label, offered),), (*(label(it) for it in offered if it in called),))
    return Tools()


def _names_called(value: Any, key: str = "") -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _names_called(item)
    elif isinstance(value, dict) and key not in ("args", "arguments", "input", "tool_choice"):
        is_call = value.get("type") in ("tool_use", "function_call", "custom_tool_call")
        if is_call or key in ("function", "function_call", "functionCall"):
            yield value.get("name")
        for name, part in value.items():
            yield from _names_called(part, name)


def _provider(request: Request) -> Provider | None:
    return next((it for *form, it in _PROVIDERS if _has_form(request, *form)), None)


def _has_form(request: Request, end: str, field: str) -> bool:
    if not re.search(rf"(?i)(?:{end})/?$", request.path):
        return False
    body = document_in(request.body)
    return isinstance(body, dict) and (not field or field in body)
