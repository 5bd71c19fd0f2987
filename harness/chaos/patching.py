"""Replacing attributes for a while."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any
from unittest.mock import patch

Patch = tuple[Any, str, Callable[[Any], Any]]
"""An owner, the name of its attribute, and a function from the original to its stand-in."""


def instead(stand_in: object) -> Callable[[Any], Any]:
    return lambda real: stand_in


def around(wrapper: Callable[..., Any]) -> Callable[[Any], Any]:
    """The wrapper is given the original, and then the call's arguments."""
    return lambda real: wraps(real)(lambda *args, **options: wrapper(real, *args, **options))


@contextmanager
def patched(patches: Iterable[Patch]) -> Iterator[None]:
    with ExitStack() as undo:
        for owner, name, replace in patches:
            undo.enter_context(patch.object(owner, name, replace(getattr(owner, name))))
        yield
