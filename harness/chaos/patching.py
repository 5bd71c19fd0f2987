"""Replacing attributes for a while."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

Patch = tuple[Any, str, Callable[[Any], Any]]
"""An owner, the name of its attribute, and a function from the original to its stand-in."""


@contextmanager
def patched(patches: Iterable[Patch]) -> Iterator[None]:
    with ExitStack() as undo:
        for owner, name, replace in patches:
            if name in vars(owner):
                undo.callback(setattr, owner, name, vars(owner)[name])
            else:
                undo.callback(delattr, owner, name)
            setattr(owner, name, replace(getattr(owner, name)))
        yield
