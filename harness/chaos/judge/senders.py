"""Tells apart the statements of a node that send to one endpoint, by their source text."""

import ast
import hashlib
import linecache
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import urlsplit

from ..log import Exchange, Log

Stack = frozenset[tuple[str, int]]


class Sender(NamedTuple):
    name: str
    """The endpoint, with a digest unless this is the node's one usual statement for it."""
    digests: frozenset[str]
    """Of the calls that lead to it and to no other. One stays if it is moved into a helper."""


def sender_of(exchange: Exchange, fault_free: Log, log: Log) -> Sender:
    usual = dict.fromkeys(sent.stack for sent in _alike(exchange, fault_free.exchanges))
    seen = dict.fromkeys(sent.stack for sent in _alike(exchange, [*log.exchanges, exchange]))
    calls = {stack: _calls_in(stack) for stack in usual | seen}
    own = calls[exchange.stack]
    equal = [stack for stack in calls if calls[stack] == own]  # Only their order differs.
    number = equal.index(exchange.stack)
    whole = _digest([*sorted(own), number])
    shared = set[str]().union(*(other for other in calls.values() if other != own))
    is_plain = list(usual or seen)[:1] == [exchange.stack] and len(usual) <= 1
    return Sender(
        exchange.endpoint if is_plain else f"{exchange.endpoint} ({whole})",
        frozenset([whole, *(() if number else own - shared)]),
    )


def senders_in(fault_free: Log, log: Log) -> set[Sender]:
    exchanges = (*fault_free.exchanges, *log.exchanges)
    distinct = {(sent.attempt.node, sent.endpoint, sent.stack): sent for sent in exchanges}
    return {sender_of(sent, fault_free, log) for sent in distinct.values()}


def host_of(exchange: Exchange, log: Log) -> tuple[str, int]:
    """Its endpoint, and which of that one's hosts it went to. An address may differ in each run."""
    alike = _alike(exchange, [*log.exchanges, exchange])
    hosts = list(dict.fromkeys(urlsplit(sent.request.url).netloc for sent in alike))
    return exchange.endpoint, hosts.index(urlsplit(exchange.request.url).netloc)


def _alike(exchange: Exchange, others: Sequence[Exchange]) -> list[Exchange]:
    place = exchange.attempt.node, exchange.endpoint
    return [sent for sent in others if (sent.attempt.node, sent.endpoint) == place]


def _calls_in(stack: Stack) -> frozenset[str]:
    for file, _ in stack:
        linecache.checkcache(file)
    return frozenset(_calls_at("".join(linecache.getlines(file)), line) for file, line in stack)


@lru_cache(maxsize=256)
def _calls_at(source: str, line: int) -> str:
    """A digest of their names and literals, which neither layout nor Python's version changes."""
    try:
        pending: list[ast.AST] = [ast.parse(source)]
    except SyntaxError:  # The file was edited during the sweep.
        pending = []
    words = []
    while pending:
        node = pending.pop()
        if not isinstance(node, ast.Call):
            pending += ast.iter_child_nodes(node)
        elif node.lineno <= line <= (node.end_lineno or line):
            fields = (value for part in ast.walk(node) for _, value in ast.iter_fields(part))
            words += [it for it in fields if isinstance(it, str | bytes | int | float) and it != ""]
    return _digest(words)


def _digest(words: Iterable[object]) -> str:
    """Too short to give away a secret among them."""
    return hashlib.blake2b(ascii(list(words)).encode(), digest_size=3).hexdigest()
