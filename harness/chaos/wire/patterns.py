"""How users name requests, as in `--read 'POST /search'` and the keys of stubs."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from .messages import ACTIONS, CALL, Action, Request
from .operations import Operation, operations_in

_PATTERN = re.compile(r"\s*(?:([A-Za-z]+)\s+)?((?:/|\*|https?://)\S*)((?:\s+[^\s/]\S*){0,2})\s*")


def is_pattern(text: str) -> bool:
    method, _, target = text.strip().partition(" ")
    return bool((method.upper() in (*ACTIONS, CALL) and target) or _PATTERN.fullmatch(text))


def matches(pattern: str, request: Request) -> bool:
    """`METHOD /path OPERATION`, where `*` is any text. Only the path, or a whole URL, is needed."""
    return any(names([pattern], request, it) for it in operations_in(request) or [None])


def names(patterns: Iterable[str], request: Request, operation: Operation | None) -> bool:
    """Does one of the patterns match this operation of the request?"""
    return any(_names(pattern, request, operation) for pattern in patterns)


def _names(pattern: str, request: Request, operation: Operation | None) -> bool:
    method, _, target = pattern.strip().partition(" ")
    if isinstance(request, Action) or method.upper() == CALL:
        return method.upper() == request.method and fnmatchcase(request.url, target.strip())
    parts = _PATTERN.fullmatch(pattern)
    if parts is None or (parts[1] or request.method).upper() != request.method:
        return False
    whole, wanted = request.url.partition("?")[0], " ".join(parts[3].split())
    return any(fnmatchcase(candidate, parts[2]) for candidate in (request.path, whole)) and (
        not wanted or any(fnmatchcase(name, wanted) for name in _names_of(operation))
    )


def _names_of(operation: Operation | None) -> list[str]:
    if operation is None:
        return []
    own = [name for name in (operation.name, operation.alias) if name]
    return [operation.kind, *own, *(f"{operation.kind} {name}" for name in own)]
