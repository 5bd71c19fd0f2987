"""Tells the redactor of all that a sweep is given and sees."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from pydantic import Secret, SecretBytes, SecretStr

from ..redaction import SECRETS, is_secret_name
from .log import Log
from .patching import Patch, around
from .settings import Settings
from .wire.messages import Request, Response, document_in

# Webhooks and bots carry their token in the path. An id has a prefix, or comes in short groups.
_PATH_TOKEN = re.compile(r"(?![a-z]{2,10}_[^\W_]+$|[0-9a-f]{8}-)[\w:%=~-]{20,}")
_RUN = re.compile(r"[^\W_]{10,}")
_WORDS_OR_NUMBER = re.compile(r"[a-z]*+(?:[A-Z][a-z]{2,}+)*+|[A-Z]{0,4}\d+")
_ASKS_FOR_A_SECRET = re.compile(
    r"pass.?(word|phrase|code)|secret|api.?key|token\b|\b(otp|pin|cvv|2fa|mfa)\b"
    r"|(verification|security|one.time|sms).code",
    re.IGNORECASE,
)
_LARGE_BODY = 2**16
_FIELD = re.compile(rb'"([\w-]{1,80})": ?"([^"\\]{4,8192}+)"')


def learn_settings(settings: Settings) -> None:
    SECRETS.learn_modules()
    for name, value in settings:
        if name in ("reset", "ledger") and isinstance(value, str) and "://" in value:
            learn_request(Request("POST", value))
        elif name not in ("graph", "old_graph", "made_up"):
            SECRETS.learn(dict(value) if isinstance(value, Mapping) else value)


def learn_request(request: Request) -> None:
    SECRETS.learn(request.url)
    _learn_message(request)
    for segment in request.path.split("/") if "://" in request.url else ():
        runs = _RUN.findall(segment) if _PATH_TOKEN.fullmatch(segment) else ()
        if not all(map(_WORDS_OR_NUMBER.fullmatch, runs)):
            SECRETS.add_suspect(segment)
        else:
            SECRETS.add_public([segment])


def learn_turn(log: Log) -> None:
    SECRETS.add_public(attempt.node for attempt in log.attempts)
    for exchange in log.exchanges:
        learn_request(exchange.request)
        if exchange.answer:
            _learn_message(exchange.answer)
    SECRETS.learn_variables({"state": log.state, "ledger": log.ledger})
    for interrupt, index in log.interrupts.items():
        answer = log.answers[min(index, len(log.answers) - 1)]
        is_one_word = isinstance(answer, str | int) and len(str(answer).split()) == 1
        # "Approve the password reset?" is answered with a plain word.
        is_choice = str(answer).isalpha() and "?" in interrupt
        if is_one_word and not is_choice and _ASKS_FOR_A_SECRET.search(interrupt):
            SECRETS.add(answer)


def _learn_message(message: Request | Response) -> None:
    SECRETS.learn_headers(message.headers)
    body = message.body
    if not SECRETS.is_new(body):
        return
    if body.startswith(b"--"):  # A form's fields stand before or after its files.
        SECRETS.learn([body[:_LARGE_BODY], body[-_LARGE_BODY:]])
    elif len(body) < _LARGE_BODY:
        SECRETS.learn(document_in(body))
    else:  # To take it all apart would cost more than the trial does.
        fields = _FIELD.findall(body)
        names = {name for name in dict(fields) if is_secret_name(name.decode())}
        SECRETS.learn([{name.decode(): value} for name, value in fields if name in names])


def patches() -> Iterator[Patch]:
    """What the application wraps as a secret is one, whatever its name."""
    for kind in (Secret, SecretBytes, SecretStr):
        yield kind, "__init__", around(_noting)


def _noting(initialise: Callable[..., None], secret: Any, secret_value: Any) -> None:
    SECRETS.add(secret_value)
    initialise(secret, secret_value)
