"""How users name requests, as in `--read 'POST /search'` and the keys of stubs."""

import re
from fnmatch import fnmatchcase

from .messages import ACTIONS, Action, Request


def is_pattern(text: str) -> bool:
    method, _, target = text.strip().partition(" ")
    if method.upper() in ACTIONS and target:
        return True
    return bool(re.fullmatch(r"\s*([A-Za-z]+\s+)?(/|\*|https?://)\S*\s*", text))


def matches(pattern: str, request: Request) -> bool:
    """`METHOD /path` or `METHOD https://host/path`, where `*` is any text. The method may lack."""
    if isinstance(request, Action):
        method, _, target = pattern.strip().partition(" ")
        return method.upper() == request.method and fnmatchcase(request.url, target.strip())
    method, _, target = pattern.strip().rpartition(" ")
    whole = request.url.partition("?")[0]
    return method.strip().upper() in ("", request.method) and any(
        fnmatchcase(candidate, target) for candidate in (request.path, whole)
    )
