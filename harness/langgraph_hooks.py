"""Every use of LangGraph's private names, so that an upstream move breaks one module."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

_ID_MODULE = "checkpoint.base.id"
_LAST_ID_TIME = "_last_v6_timestamp"
_SEND = "__pregel_send"
_RUNNER_MODULE = "langgraph.pregel._runner"


@contextmanager
def fresh_checkpoint_ids(package: str = "langgraph") -> Iterator[None]:
    """Forget the last checkpoint id's time, which LangGraph keeps between runs to stay above it."""
    before = _swap_last_id_time(package, None)
    try:
        yield
    finally:
        _swap_last_id_time(package, before)


def _swap_last_id_time(package: str, value: int | None) -> int | None:
    module = sys.modules.get(f"{package}.{_ID_MODULE}")
    if module is None or not hasattr(module, _LAST_ID_TIME):
        return None
    before: int | None = getattr(module, _LAST_ID_TIME)
    setattr(module, _LAST_ID_TIME, value)
    return before


def write_state(config: Mapping[str, Any], update: Mapping[str, Any]) -> None:
    """Write to the state in the middle of an attempt, from inside a LangGraph node."""
    send = config.get("configurable", {}).get(_SEND)
    if send is None:
        raise LookupError(
            f"this config has no {_SEND!r} entry: pass the config of a running LangGraph node "
            "(if it is one, this LangGraph version has moved the entry)"
        )
    send(list(update.items()))


def task_runners() -> list[tuple[Any, str]]:
    """The functions that run each task of every graph, retries included, as (module, name).

    Each takes the task first, and makes an attempt by invoking its `proc`.
    """
    return [(sys.modules[_RUNNER_MODULE], name) for name in ("run_with_retry", "arun_with_retry")]


def swap_contents(store: Any, contents: tuple[Any, Any] | None = None) -> tuple[Any, Any]:
    """Returns an `InMemoryStore`'s items and vectors, each by namespace and then by key.

    In their place it gets a copy of `contents`, or of its own. The copy shares the items.
    """
    before = store._data, store._vectors
    items, vectors = contents or before
    store._data, store._vectors = defaultdict(dict), defaultdict(partial(defaultdict, dict))
    store._data.update({namespace: dict(rows) for namespace, rows in items.items()})
    for namespace, rows in vectors.items():
        store._vectors[namespace].update({key: dict(row) for key, row in rows.items()})
    return before


def tool_node_settings(node: Any) -> tuple[list[Any], bool]:
    """What a `ToolNode` wraps each call in, and whether it turns every error into a message."""
    wrappers = (getattr(node, name, None) for name in ("_wrap_tool_call", "_awrap_tool_call"))
    handling = getattr(node, "_handle_tool_errors", False)
    return list(filter(None, wrappers)), handling is True or isinstance(handling, str)
