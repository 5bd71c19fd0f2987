"""Keeps credentials out of reports and replay files."""

import base64
import binascii
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, quote, quote_plus, urlsplit

from ..values import leaves
from .messages import Request

HIDDEN = "***"

_SECRET_NAME = re.compile(
    r"auth(?!or(?!iz))|cookie|credential|jwt|passw|secret|session|signature|api.?key|token(?!s)"
    r"|(^|[-_])(key|sig|pwd|pass|pat)$|^code$",
    re.IGNORECASE,
)
_LOGIN = re.compile(r"(?<=://)[^/\s@]+(?=@)")
_PARAMETER = re.compile(r"(?<=[?&])([^=&\s]+)=([^&\s'\"]+)")
# Webhooks and bots carry their token in the path.
_PATH_TOKEN = re.compile(r"(?![0-9a-f]{8}-)(?=.*[\dA-Z])(?=.*[a-zA-Z])[\w:%=~-]{20,}")
_SHORTEST_SOUGHT = 6
"""A shorter value is hidden where its name shows, but would match by chance elsewhere."""


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and "idempoten" not in name.lower()


def _is_id_name(name: str) -> bool:
    return bool(re.search(r"(^|_)id$|[a-z]Id$", name)) and not is_secret_name(name)


class Secrets:
    """Learns credentials from requests, and hides them wherever else they turn up."""

    def __init__(self, given: Any = None) -> None:
        """An id in the `given` input is no credential, though it looks like one in a URL's path."""
        self._known: set[str] = set()
        self._ids = {leaf for path, leaf in leaves(given) if path and _is_id_name(path[-1])}

    def learn(self, request: Request) -> None:
        tokens = set(filter(_PATH_TOKEN.fullmatch, request.path.split("/"))) - self._ids
        for value in (*tokens, *_credentials(request)):
            if len(value) >= _SHORTEST_SOUGHT:
                self._known |= {value, quote(value, safe=""), quote_plus(value)}

    def text(self, text: str) -> str:
        for secret in sorted(self._known, key=len, reverse=True):
            text = text.replace(secret, HIDDEN)
        text = _LOGIN.sub(HIDDEN, text)
        return _PARAMETER.sub(lambda m: f"{m[1]}={HIDDEN}" if is_secret_name(m[1]) else m[0], text)

    def document(self, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {self.text(str(key)): self.document(part) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return [self.document(part) for part in value]
        return self.text(value) if isinstance(value, str) else value


def without_secret_fields(value: Any) -> Any:
    """For showing a body or a state, whose credentials may never have been in a header."""
    if isinstance(value, Mapping):
        return {
            key: HIDDEN
            if isinstance(part, str) and key not in ("key", "code") and is_secret_name(str(key))
            else without_secret_fields(part)
            for key, part in value.items()
        }
    return list(map(without_secret_fields, value)) if isinstance(value, list) else value


def _credentials(request: Request) -> Iterator[str]:
    url = urlsplit(request.url)
    yield url.password or url.username or ""

    yield from (value for name, value in parse_qsl(url.query) if is_secret_name(name))
    for name, value in request.headers.items():
        scheme, _, rest = value.partition(" ")
        if is_secret_name(name) or scheme.lower() in ("bearer", "basic"):
            yield from (value, rest, *re.findall(r"=([^;\s]+)", value))
        if scheme.lower() == "basic":
            with suppress(binascii.Error, UnicodeDecodeError):
                user, _, password = base64.b64decode(rest).decode().partition(":")
                yield password or user
