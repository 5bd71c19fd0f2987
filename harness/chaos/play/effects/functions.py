"""Functions that the user names as effects: a database write, a queue, a mail."""

import asyncio
import functools
import inspect
import json
import pkgutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from ....annotations import signature_of
from ....faults.wrapping import is_async
from ....usercode.specs import load_module, load_spec, split_spec, users_code
from ...errors import BadSetting
from ...faults import MESSAGE
from ...patching import Patch, instead
from ...settings import Hook
from ...values import plain
from ...wire.messages import CALL, Request, Response
from ..attempts import InjectedFault
from ..exchanges import ExchangeRecorder, end, named_call
from .memory import MemoryWatch

_Function = Callable[..., Any]
_SECONDS = 0.001


@dataclass(slots=True)
class _Call:
    seconds: float
    result: Any = None


def resolve(hook: Hook) -> tuple[Any, str]:
    """The module or class that holds the function, and its name there."""
    spec = hook if isinstance(hook, str) else f"{hook.__module__}:{hook.__qualname__}"
    source, attribute = split_spec(spec)
    owner: Any = None
    if attribute:
        outer, _, name = attribute.rpartition(".")
        owner = load_spec(f"{source}:{outer}") if outer else load_module(source)
    else:
        outer, _, name = spec.rpartition(".")
        if outer and name != "py":
            owner = users_code(f"--effect {spec}", lambda: pkgutil.resolve_name(outer))
    if not inspect.isroutine(getattr(owner, name, None)):
        raise BadSetting(f"--effect: {spec} is not a function. Name one, as module:function.")
    return owner, name


def patches(
    hooks: Iterable[Hook], modules: list[ModuleType], recorder: ExchangeRecorder
) -> Iterator[Patch]:
    for owner, name in map(resolve, hooks):
        function = getattr(owner, name)
        outer = getattr(owner, "__name__", type(owner).__name__)
        label = name if isinstance(owner, ModuleType) else f"{outer}.{name}"
        watched: Any = _watched(function, label, recorder)
        if isinstance(inspect.getattr_static(owner, name), staticmethod | classmethod):
            watched = staticmethod(watched)
        holders = [(owner, name)]
        for module in modules:  # As after `from mail import send`.
            holders += [(module, key) for key, value in vars(module).items() if value is function]
        yield from ((holder, key, instead(watched)) for holder, key in holders)


def _watched(function: _Function, label: str, recorder: ExchangeRecorder) -> _Function:
    @contextmanager
    def calling(args: Any, options: Any) -> Iterator[_Call]:
        if (caller := recorder.caller()) is None:
            yield _Call(0)
            return
        body = json.dumps(_arguments(function, args, options)).encode()
        exchange = recorder.begin(caller, Request(CALL, label, {}, body))
        if exchange.fault.prevents:
            raise InjectedFault(MESSAGE)
        # What it does in memory, and what it sends, tell whether it may repeat.
        memory = MemoryWatch(function, (*args, *options.values()), json.loads(body), recorder.code)
        token = named_call.set(exchange)
        try:
            yield (made := _Call(_SECONDS + exchange.delay))
        finally:
            named_call.reset(token)
        exchange.memory, exchange.answer = memory.change(), Response.of(plain(made.result))
        recorder.injector.stop(exchange.fault)
        end(exchange)
        if exchange.fault.ending != "complete":
            raise InjectedFault(MESSAGE)

    def call(*args: Any, **options: Any) -> Any:
        with calling(args, options) as made:
            time.sleep(made.seconds)
            made.result = function(*args, **options)
        return made.result

    async def call_async(*args: Any, **options: Any) -> Any:
        with calling(args, options) as made:
            await asyncio.sleep(made.seconds)
            made.result = await function(*args, **options)
        return made.result

    return functools.wraps(function)(call_async if is_async(function) else call)


def _arguments(function: _Function, args: Any, options: Any) -> Any:
    try:
        named = dict(signature_of(function).bind(*args, **options).arguments)
    except (TypeError, ValueError):
        return plain({"args": args, **options})
    named.pop("self", None)
    return plain(named)
