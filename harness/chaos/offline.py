"""Keeps a project's import from doing harm, for the commands that only look at its graphs."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from ..isolation.observer import Verb
from ..report.words import some_of
from .app.places import UsersCode
from .app.stubs import Stubs
from .endpoints import endpoint_of
from .errors import Untestable
from .faults import FAULT_FREE
from .guard import SweepGuard
from .log import Log
from .patching import patched
from .play.runner import library_patches
from .play.serving import Services
from .settings import Settings
from .stand_in.sites import with_readers
from .wire.clients import wired
from .wire.messages import Delivery, Request, Responder


class _ImportGuard(SweepGuard):
    """These commands have no flags to allow anything, and an import is run only once."""

    def may_write(self, verb: Verb, path: str) -> bool:
        is_harmless = verb == "create" or (verb == "append to" and path.endswith(".log"))
        return is_harmless or super().may_write(verb, path)


@contextmanager
def offline() -> Iterator[None]:
    """The built-in model and the stand-in answer requests, and the guard refuses the rest.

    It guards from the start: an import may delete an index before it asks for the embeddings.
    """
    settings, log, asked = Settings(graph=None, input=None), Log(FAULT_FREE, 0, ()), set[str]()
    guard = _ImportGuard(settings, may_last=False)
    services = Services(settings, Stubs(settings), guard)

    def respond(add_readers: Callable[[Request], Request], request: Request) -> Delivery:
        asked.add(f"send {endpoint_of(request, ())}")
        try:
            return Delivery(services.serve(log, add_readers(request)))
        except Untestable:
            return Delivery(None, "reset")

    def connect() -> Responder:
        return partial(respond, with_readers(UsersCode(None).holds))

    guard.for_threads = connect
    try:
        with guard.active(), wired(connect, guard), patched(library_patches(settings)):
            yield
    finally:
        if held_back := sorted(asked | {it.attempt for it in guard.refusals}):
            logging.getLogger("stepstorm").warning(
                "The import tried to %s. None of that left this process. To let it, name the "
                "graph as FILE.py:NAME.",
                some_of(held_back, 6),
            )
