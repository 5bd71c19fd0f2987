"""What one top-level call shares with everything that runs beneath it, and a call's options."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .constants import DEFAULT_RECURSION_LIMIT
from .errors import RunHalted
from .journal import Journal
from .plan import Plan
from .record import Record, record
from .schema import read_schema, schema_kind
from .state import Keys

Config = Mapping[str, Any]
Breakpoints = str | Sequence[str] | None

_MAX_NESTED_THREADS = 1024
_TOP_LEVEL_KEYS = frozenset(
    {"configurable", "metadata", "tags", "callbacks", "run_name", "run_id"}
    | {"recursion_limit", "max_concurrency"}
)


class RunControl:
    """Asks a run to stop at its next superstep boundary. Safe in threads and signal handlers."""

    __slots__ = ("_reason",)

    def __init__(self) -> None:
        self._reason: str | None = None

    def request_drain(self, reason: str = "shutdown") -> None:
        self._reason = reason

    @property
    def drain_requested(self) -> bool:
        return self._reason is not None

    @property
    def drain_reason(self) -> str | None:
        return self._reason


@record
class Options(Record):
    """The settings of one graph run, with what it inherits already merged in."""

    config: Config
    context: Any
    control: RunControl
    recursion_limit: int
    max_concurrency: int | None
    interrupt_before: Collection[str]
    interrupt_after: Collection[str]
    output_keys: Keys
    cache: Any
    store: Any


class Session:
    def __init__(self, saver: Any, thread_id: Any, durability: str | None) -> None:
        self.thread_id = None if saver is None else thread_id
        self.journal = None if saver is None else Journal(saver, durability or "async", self.halt)
        self.answers: dict[str, Any] = {}
        self.fatal: BaseException | None = None
        self.on_halt: Callable[[BaseException], None] | None = None
        # The ids of the top graph's tasks that are under way.
        self.running: Collection[str] = ()
        self._pool: ThreadPoolExecutor | None = None

    def halt(self, error: BaseException) -> None:
        """End the whole call with a crash or a store failure, wherever it happened."""
        if self.fatal is None or isinstance(self.fatal, asyncio.CancelledError):
            self.fatal = error
            if self.on_halt is not None:
                self.on_halt(RunHalted())

    def nested_pool(self) -> ThreadPoolExecutor:
        """Threads for nested sync bodies, whose callers may be filling the loop's own pool."""
        if self._pool is None:
            self._pool = ThreadPoolExecutor(_MAX_NESTED_THREADS, "stepstorm-engine")
        return self._pool

    async def close(self) -> None:
        """Finish saving. A crash or store failure replaces whatever else the call ended with."""
        # Both point back here, and the cycles would keep the call's data until a collection.
        journal, self.journal, self.on_halt = self.journal, None, None
        if self._pool is not None:
            self._pool.shutdown(wait=False)
        try:
            if journal is not None:
                await journal.close()
        finally:
            if self.fatal is not None:
                self.fatal.__suppress_context__ = True
                raise self.fatal


def merge_config(inherited: Config, given: Config | None) -> Config:
    if given is None:
        return inherited
    if type(given) is not dict and not isinstance(given, Mapping):
        raise TypeError(f"config got {given!r}. Pass a dict.")
    if not _TOP_LEVEL_KEYS.issuperset(given):
        given = _with_strays_configurable(given)
    merged = {**inherited, **given}
    for section in ("configurable", "metadata"):
        if inherited.get(section):
            merged[section] = {**inherited[section], **(given.get(section) or {})}
    if inherited.get("tags"):
        merged["tags"] = list(dict.fromkeys([*inherited["tags"], *(given.get("tags") or ())]))
    return merged


def _with_strays_configurable(config: Config) -> Config:
    known = {key: value for key, value in config.items() if key in _TOP_LEVEL_KEYS}
    stray = {key: value for key, value in config.items() if key not in known}
    return {**known, "configurable": {**stray, **(known.get("configurable") or {})}}


def configured(config: Config | None, key: str) -> Any:
    return ((config or {}).get("configurable") or {}).get(key)


def labels_of(config: Config) -> dict[str, Any]:
    """The caller's metadata that checkpoints carry, so that a history can be filtered by it."""
    given = config.get("metadata") or {}
    return {key: value for key, value in given.items() if type(value) in (str, int, float, bool)}


def thread_of(config: Config | None) -> str:
    thread_id = configured(config, "thread_id")
    if thread_id is None:
        raise ValueError(
            "A graph with a checkpointer needs a thread. "
            "Pass config={'configurable': {'thread_id': ...}}."
        )
    return str(thread_id)


def positive_setting(config: Config, key: str) -> int | None:
    value = config.get(key)
    if value is not None and (type(value) is not int or value < 1):
        raise ValueError(f"{key} got {value!r}. Pass a whole number of at least 1.")
    return value


def recursion_limit(config: Config) -> int:
    return positive_setting(config, "recursion_limit") or DEFAULT_RECURSION_LIMIT


def breakpoint_nodes(given: Breakpoints, plan: Plan) -> Collection[str]:
    if not given:
        return ()
    nodes = [name for name, node in plan.nodes.items() if node.body is not None]
    names = nodes if given == "*" else [given] if isinstance(given, str) else list(given)
    known = frozenset(nodes)
    for name in names:
        if not isinstance(name, str) or name not in known:
            raise ValueError(f"A breakpoint names the unknown node {name!r}. Use one of {nodes}.")
    return frozenset(names)


def checked_keys(keys: Keys, plan: Plan) -> Keys:
    for key in [keys] if isinstance(keys, str) else keys or ():
        if key not in plan.layout.channels:
            known = list(plan.layout.channels)
            raise ValueError(f"output_keys names the unknown key {key!r}. Use some of {known}.")
    return keys


def coerce_context(context: Any, schema: Any) -> Any:
    """Check a dict against the context schema, and make an instance of it."""
    if not isinstance(context, dict) or schema_kind(schema) is None:
        return context
    described = read_schema(schema)
    for key, channel in described.channels.items():
        value = context.get(key)
        if value is not None and channel.fits is not None and not channel.fits(value):
            raise TypeError(
                f"The context's {key!r} is a {type(value).__name__}, but is declared as "
                f"{channel.annotation!r}. Fix the value or widen the annotation."
            )
    return context if described.kind == "typeddict" else schema(**context)
