"""The built-in model, and how any model's requests and answers are read.

A provider's module parses a request into a `Prompt`, `replies.py` makes the `Reply`, and the
provider's module renders that.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..choices import Choices
from ..errors import Untestable
from ..wire.messages import Canned, Generated, Request, Response, document_in, documents_in
from . import anthropic, embeddings, gemini, ollama, openai_chat, openai_responses
from .digests import label
from .records import Json, Prompt, Provider, Reply, document
from .replies import reply_to
from .routes import is_model_request, may_be_to_a_gateway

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


def answer(request: Request, choices: Choices, provider: Provider | None = None) -> Response | None:
    """None if it is no request to a model. `Untestable` if it is one that cannot be answered."""
    if not (provider or is_model_request(request)):
        return None
    body, provider = document_in(request.body), provider or _provider(request)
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
    reply = reply_to(prompt, choices)
    calls = tuple(replace(it, id=provider.call_prefix + it.id) for it in reply.calls)
    return provider.render(request, body, prompt, replace(reply, calls=calls))


@dataclass(frozen=True, slots=True)
class Chat:
    """A request to a model and its answer, whoever gave that."""

    request: Request
    answer: Response
    provider: Provider
    prompt: Prompt
    reply: Reply

    def answered_with(self, reply: Reply) -> Response:
        """In the form of its own answer."""
        is_streamed = _is_streamed(self.answer)
        body = document_in(self.request.body) | {"stream": is_streamed}
        made = self.provider.render(self.request, body, self.prompt, reply)
        return made if isinstance(self.answer, Generated) else Canned.like(made)


def chat_in(request: Request, answer: Response | None) -> Chat | None:
    """None unless a model has answered, in a form that is known here."""
    if answer and answer.status == 200:
        for provider in _providers(request):
            with suppress(*_MALFORMED):
                reply = provider.read(_documents(answer))
                prompt = provider.parse(request, document_in(request.body))
                return Chat(request, answer, provider, prompt, reply)
    return None


def reply_in(request: Request, answer: Response | None) -> Reply | None:
    return chat.reply if (chat := chat_in(request, answer)) else None


def prompt_in(request: Request, answer: Response | None = None) -> Prompt | None:
    """Only the answer tells which form a gateway speaks at a path of its own."""
    if provider := _provider_of(request, answer):
        with suppress(*_MALFORMED):
            return provider.parse(request, document_in(request.body))
    return None


def objection_to(request: Request, answer: Response | None = None) -> str:
    """The words with which the real provider would certainly refuse it, if it would."""
    if provider := _provider_of(request, answer):
        with suppress(*_MALFORMED):
            body = document_in(request.body)
            return next(provider.objections(request, body, provider.parse(request, body)), "")
    return ""


class Tools(NamedTuple):
    offered: tuple[str, ...] = ()
    called: tuple[str, ...] = ()


def tools_in(request: Request, answer: Response | None) -> Tools:
    """The application's tools that a request to a model offers, and those that its answer calls."""
    has_tools = b'"tools"' in request.body or b'"functions"' in request.body
    if not (has_tools and (prompt := prompt_in(request, answer))):
        return Tools()
    offered, reply = [it.name for it in prompt.tools], reply_in(request, answer)
    called = {call.name for call in reply.calls} if reply else set()
    return Tools((*map(label, offered),), (*(label(it) for it in offered if it in called),))


def _is_streamed(answer: Response) -> bool:
    return any(it in answer.headers.get("content-type", "") for it in ("event-stream", "ndjson"))


def _documents(answer: Response) -> list[Json]:
    is_lines = "ndjson" in answer.headers.get("content-type", "")
    found = list(map(document_in, answer.events())) if is_lines else documents_in(answer)
    found = found[0] if len(found) == 1 and isinstance(found[0], list) else found
    return [it for it in found if isinstance(it, dict)]


def _provider_of(request: Request, answer: Response | None) -> Provider | None:
    if is_model_request(request) and (provider := _provider(request)):
        return provider
    return chat.provider if (chat := chat_in(request, answer)) else None


def _providers(request: Request) -> list[Provider]:
    """Those whose form it may have."""
    if not (is_model_request(request) or may_be_to_a_gateway(request)):
        return []
    usual = [openai_chat.PROVIDER, anthropic.PROVIDER] * _has_form(request, "", "messages")
    return list(dict.fromkeys(filter(None, (_provider(request), *usual))))


def _provider(request: Request) -> Provider | None:
    return next((it for *form, it in _PROVIDERS if _has_form(request, *form)), None)


def _has_form(request: Request, end: str, field: str) -> bool:
    if not re.search(rf"(?i)(?:{end})/?$", request.path):
        return False
    body = document_in(request.body)
    return isinstance(body, dict) and (not field or field in body)
