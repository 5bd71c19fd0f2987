"""Functions and tools that the user names as effects: a database write, a queue, a mail."""

import asyncio
import functools
import inspect
import json
import pkgutil
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from ....annotations import signature_of
from ....faults.wrapping import is_async
from ....usercode.specs import load_module, load_spec, split_spec, users_code
from ...errors import BadSetting
from ...faults import MESSAGE
from ...patching import Patch, instead
from ...values import plain
from ...wire.messages import CALL, Request, Response
from ..attempts import InjectedFault
from ..exchanges import ExchangeRecorder, end, named_call
from . import tools
from .memory import MemoryWatch

_Function = Callable[..., Any]
_SECONDS = 0.001


@dataclass(frozen=True, slots=True)
class Function:
    owner: Any
    """The module or class that holds it."""
    name: str

    @property
    def label(self) -> str:
        outer = getattr(self.owner, "__name__", type(self.owner).__name__)
        return self.name if isinstance(self.owner, ModuleType) else f"{outer}.{self.name}"


def resolve(hook: Any) -> Function | list[Any]:
    """A function, or else tools and classes of tools."""
    if found := tools.given_as(hook):
        return found
    if not isinstance(hook, str) and not inspect.isroutine(hook):
        raise BadSetting(
            f"--effect got a {type(hook).__name__}. Give a function, a tool, or the SPEC of one."
        )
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
    if inspect.isroutine(held := getattr(owner, name, None)):
        return Function(owner, name)
    if found := tools.given_as(held) or tools.called(name, owner):
        return found
    raise BadSetting(f"--effect: {spec} is not a function or a tool. Name one, as module:NAME.")


def patches(
    hooks: Iterable[Any], modules: list[ModuleType], recorder: ExchangeRecorder
) -> Iterator[Patch]:
    named = list(map(resolve, hooks))
    functions = [it for it in named if isinstance(it, Function)]
    named_tools = [tool for it in named if isinstance(it, list) for tool in it]
    # A tool that was made from a named function holds that function itself.
    labels = [(inspect.unwrap(getattr(it.owner, it.name)), it.label) for it in functions]

    def calling(run: tools.Run) -> AbstractContextManager[tools.Made]:
        is_named = any(tools.is_one_of(run.tool, it) for it in named_tools)
        own = (label for function, label in labels if function in tools.functions_of(run.tool))
        if label := next(own, run.tool.name if is_named else None):
            return _calling(recorder, label, run.function, run.given, run.arguments(), run.id)
        return nullcontext(tools.Made())

    yield from tools.patches(recorder, calling)
    for tool in named_tools:  # A node may call its function directly.
        for name, function in tools.holders_in(tool):
            yield tool, name, instead(_watched(function, tool.name, recorder, tool))
    for it in functions:
        function = getattr(it.owner, it.name)
        watched: Any = _watched(function, it.label, recorder)
        if isinstance(inspect.getattr_static(it.owner, it.name), staticmethod | classmethod):
            watched = staticmethod(watched)
        holders = [(it.owner, it.name)]
        for module in modules:  # As after `from mail import send`.
            holders += [(module, key) for key, value in vars(module).items() if value is function]
        yield from ((holder, key, instead(watched)) for holder, key in holders)


@contextmanager
def _calling(
    recorder: ExchangeRecorder,
    label: str,
    function: _Function,
    given: tuple[Any, ...],
    arguments: Any,
    call_id: str = "",
) -> Iterator[tools.Made]:
    caller, outer = recorder.caller(), named_call.get()
    is_watched_as_a_tool = outer and outer.tool.name and outer.request.url == label
    if caller is None or is_watched_as_a_tool:
        yield tools.Made()
        return
    caller = caller._replace(place=caller.place or recorder.code.definition(function))
    exchange = recorder.begin(caller, Request(CALL, label, {}, json.dumps(arguments).encode()))
    if exchange.fault.prevents:
        raise InjectedFault(MESSAGE)
    # What it does in memory, and what it sends, tell whether it may repeat.
    memory = MemoryWatch(function, given, arguments, recorder.code, call_id)
    token = named_call.set(exchange)
    try:
        yield (made := tools.Made(_SECONDS + exchange.delay))
    finally:
        named_call.reset(token)
    if not made.has_failed:
        exchange.memory, exchange.answer = memory.change(), Response.of(plain(made.result))
    recorder.injector.stop(exchange.fault)
    end(exchange)
    if exchange.fault.ending != "complete":
        raise InjectedFault(MESSAGE)


def _watched(
    function: _Function, label: str, recorder: ExchangeRecorder, tool: Any = None
) -> _Function:
    def calling(args: Any, options: Any) -> AbstractContextManager[tools.Made]:
        named = _by_name(function, args, options)
        if tool is None:
            return _calling(recorder, label, function, (*args, *options.values()), plain(named))
        run = tools.Run(tool, named, "")
        return _calling(recorder, label, function, run.given, run.arguments())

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


def _by_name(function: _Function, args: Any, options: Any) -> dict[str, Any]:
    try:
        named = dict(signature_of(function).bind(*args, **options).arguments)
    except (TypeError, ValueError):
        return {"args": args, **options}
    named.pop("self", None)
    return named
