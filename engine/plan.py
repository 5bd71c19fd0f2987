"""The compiled form of a graph, and how graph-wide defaults reach its nodes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .bodies import Body
from .cache import CachePolicy
from .constants import HANDLER_PREFIX
from .record import Record, record
from .retry import RetryPolicy
from .schema import Schema
from .state import StateLayout
from .timeouts import TimeoutPolicy


class Policies(NamedTuple):
    """What a node may set for itself or take from the defaults. None means "not set"."""

    retry: tuple[RetryPolicy, ...] | None = None
    timeout: TimeoutPolicy | None = None
    cache: CachePolicy | None = None
    handler: Body | None = None


NO_POLICIES = Policies()


@record
class Router(Record):
    body: Body
    reads: Schema
    path_map: Mapping[Any, str] | None


class Join(NamedTuple):
    """`target` runs once every source has finished."""

    key: str
    sources: tuple[str, ...]
    target: str


@record
class Node(Record):
    """A node or an error handler. START is a node without a body."""

    name: str
    body: Body | None
    reads: Schema
    policies: Policies = NO_POLICIES
    handler: Node | None = None
    edges: Sequence[str] = ()
    routers: Sequence[Router] = ()
    joins: Sequence[Join] = ()
    defer: bool = False
    metadata: Mapping[str, Any] | None = None
    destinations: Sequence[str] = ()


@record
class Plan(Record):
    nodes: dict[str, Node]
    layout: StateLayout
    context_schema: Any = None


def resolve_policies(own: Policies, defaults: Policies) -> Policies:
    """A node's own setting replaces the default whole."""
    if defaults is NO_POLICIES:
        return own
    return Policies(
        defaults.retry if own.retry is None else own.retry,
        defaults.timeout if own.timeout is None else own.timeout,
        defaults.cache if own.cache is None else own.cache,
        defaults.handler if own.handler is None else own.handler,
    )


def handler_policies(own: Policies, defaults: Policies) -> Policies:
    """Handlers are retried and timed by the defaults alone, and never cached or handled."""
    return Policies(retry=defaults.retry, timeout=defaults.timeout)


def handler_name(node: str) -> str:
    return HANDLER_PREFIX + node
