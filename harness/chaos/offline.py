"""Keeps a project's import off the network, for the commands that only look at its graphs."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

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


@contextmanager
def offline() -> Iterator[None]:
    """The built-in model and the stand-in answer this thread's requests.

    From the first of them on, the guard keeps made-up answers out of files and databases.
    """
    settings, log, asked = Settings(graph=None, input=None), Log(FAULT_FREE, 0, ()), set[str]()
    guard = SweepGuard(settings, may_last=False)
    services = Services(settings, Stubs(settings), guard)

    def respond(add_readers: Callable[[Request], Request], request: Request) -> Delivery:
        asked.add(endpoint_of(request, ()))
        stack.enter_context(guard.active())
        try:
            return Delivery(services.serve(log, add_readers(request)))
        except Untestable:
            return Delivery(None, "reset")

    def connect() -> Responder:
        return partial(respond, with_readers(UsersCode(None).holds))

    try:
        with wired(connect, guard), patched(library_patches(settings)), ExitStack() as stack:
            yield
    finally:
        if asked:
            logging.getLogger("stepstorm").warning(
                "The import's requests did not leave this process: %s. To let them, name the "
                "graph as FILE.py:NAME.",
                some_of(sorted(asked), 6),
            )
