"""What the faults share: checks of their arguments, and the wrapping of users' functions."""

import asyncio
import functools
import inspect
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar, cast

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


def check_seconds(name: str, seconds: float) -> float:
    if not isinstance(seconds, int | float) or not seconds >= 0:
        raise ValueError(f"{name} is {seconds!r}: give a number of seconds, zero or more")
    return seconds


def is_async(function: Callable[..., Any]) -> bool:
    if not callable(function):
        raise TypeError(f"{type(function).__name__} is not callable: pass the node's function")
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"{name_of(function)} is a generator: wrap the function that consumes it")
    return any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))


def name_of(function: Callable[..., Any]) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return getattr(function, "__name__", type(function).__name__)


def disguised_as(function: F, wrapper: Callable[..., Any]) -> F:
    """Engines read a node's name, signature and annotations to decide what to pass it."""
    wrapper.__name__ = name_of(function)
    return cast(F, functools.update_wrapper(wrapper, function))


def as_error(made: object, maker: str) -> BaseException:
    """What a user's function gave as the error to inject."""
    error = made() if isinstance(made, type) and issubclass(made, BaseException) else made
    if not isinstance(error, BaseException):
        raise TypeError(f"{maker} returned {made!r}: return an exception, such as OSError('full')")
    return error


def as_future(run: Awaitable[T]) -> asyncio.Future[T]:
    if not inspect.isawaitable(run):
        raise TypeError(f"a {type(run).__name__} cannot be awaited: pass graph.ainvoke(...)")
    return asyncio.ensure_future(run)
