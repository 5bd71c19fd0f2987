"""The user's own functions around a sweep: reset, ledger and invariants."""

import asyncio
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from wrapt import decorator

from ...isolation.addresses import Address
from ...isolation.scope import unguarded
from ...usercode.specs import load_spec, users_errors
from ..errors import BadSetting, Untestable
from ..settings import Hook, Settings
from ..values import plain
from ..wire.messages import document_in
from ..wire.services import call_url


class Hooks:
    """Loaded before the application and never again: they stand for the world outside it."""

    def __init__(self, settings: Settings) -> None:
        self._reset = _action(settings.reset, "POST", "--reset")
        self._ledger = _action(settings.ledger, "GET", "--ledger")
        invariants = [_function(hook, "--invariant") for hook in settings.invariants]
        self.invariants: list[Callable[..., Any]] = list(map(_exempt, invariants))
        self.functions: list[object] = [self._reset, self._ledger, *invariants]

    def reset(self) -> None:
        if self._reset:
            self._reset()

    def ledger(self) -> list[Any] | None:
        if self._ledger is None:
            return None
        entries = plain(self._ledger())
        if not isinstance(entries, list):
            raise BadSetting("--ledger gave no list. Return one item for each committed effect.")
        return entries


@decorator
def _exempt(real: Callable[..., Any], _: object, args: Any, options: Any) -> Any:
    """The user named it, so it may keep files and run programs. Hosts still need their flag."""
    with unguarded("all but hosts"):
        return real(*args, **options)


def _function(hook: Hook, flag: str) -> Callable[..., Any]:
    found = load_spec(hook) if isinstance(hook, str) else hook
    if not callable(found):
        raise BadSetting(f"{flag}: {hook} is not a function. Name one, as module:function.")
    return found


def _action(hook: Hook | None, method: str, flag: str) -> Callable[[], Any] | None:
    if hook is None:
        return None
    if isinstance(hook, str) and hook.lower().startswith(("http://", "https://")):
        with suppress(ValueError):
            if Address.in_url(hook).host:
                return lambda: document_in(call_url(method, hook, flag).body)
        raise BadSetting(f"{flag} got a URL with a bad host or port. Write http://HOST:PORT/PATH.")
    if isinstance(hook, str) and "/" in hook and ".py" not in hook:
        raise BadSetting(f"{flag} got neither a function nor a URL. A URL starts with http://.")
    return partial(_call, _function(hook, flag), flag)


@_exempt
def _call(function: Callable[[], Any], flag: str) -> Any:
    try:
        with users_errors(f"the function of {flag}"):
            result = function()
            return asyncio.run(result) if inspect.iscoroutine(result) else result
    except Exception as error:
        raise Untestable(str(error)) from None
