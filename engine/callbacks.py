"""Lets LangChain callback events reset idle clocks, if the user has imported LangChain."""

from __future__ import annotations

import sys
from functools import cache
from typing import Any
from uuid import UUID

from .scope import CURRENT, Scope


def ambient_config() -> Any:
    """The context variable from which LangChain runnables inherit their config, or None."""
    module = sys.modules.get("langchain_core.runnables.config")
    return getattr(module, "var_child_runnable_config", None)


def counts_callbacks(scope: Scope | None) -> bool:
    while scope is not None:
        if scope.watchdog is not None and scope.watchdog.counts("callback"):
            return True
        scope = scope.parent
    return False


def progress_callbacks(scope: Scope, given: Any) -> Any:
    """A callback manager with the user's handlers and ours, or None if ours is not needed."""
    if "langchain_core" not in sys.modules or not counts_callbacks(scope):
        return None
    from langchain_core.callbacks import CallbackManager

    handlers = list(getattr(given, "inheritable_handlers", given) or ())
    if _progress_handler() not in handlers:
        handlers.append(_progress_handler())
    # LangChain refuses custom events that have no parent run.
    parent = getattr(given, "parent_run_id", None) or UUID(int=0)
    return CallbackManager(handlers, list(handlers), parent)


def _report(*_: Any, **__: Any) -> None:
    if (scope := CURRENT.get()) is not None:
        scope.progress("callback")


@cache
def _progress_handler() -> Any:
    from langchain_core.callbacks import BaseCallbackHandler

    events = {name: _report for name in dir(BaseCallbackHandler) if name.startswith("on_")}
    return type("ProgressHandler", (BaseCallbackHandler,), {**events, "run_inline": True})()
