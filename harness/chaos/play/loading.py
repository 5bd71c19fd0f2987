"""The first import of the application, and the first call of its factory.

They run as the later ones do, on virtual time and the simulated wire.
"""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from itertools import product
from traceback import walk_tb
from types import ModuleType
from typing import Any

from ... import system
from ...isolation.addresses import Address
from ...redaction import SECRETS
from ...sim import Stuck
from ...sim.clock import real_sleep
from ...sim.stand_ins import STAND_INS
from ...sim.world import World, here, watchdog_paused
from ...usercode.places import is_library
from ...usercode.specs import BadSpec
from ..app import async_sqlite
from ..app.application import Application
from ..app.hooks import Hooks
from ..app.places import UsersCode
from ..app.stubs import Stubs
from ..declarations import declared_in
from ..deployments.old_graph import load_old
from ..errors import Untestable
from ..guard import SweepGuard
from ..log import Log
from ..patching import Patch, around, patched
from ..settings import Settings
from ..stand_in.reading import forget_sources
from ..stand_in.sites import with_readers
from ..wire.clients import client_patches, wired
from ..wire.messages import Delivery, Request, Responder, Response
from ..wire.services import Source
from ..wire.waiting import Waits
from .effects import functions
from .effects.observer import EffectObserver
from .inventions import POLLED, problem_of
from .runner import Runner, library_patches, quiet
from .serving import Services
from .timing import WallClock


def load(
    settings: Settings, guard: SweepGuard, log: Log, ask_parent: Source | None = None
) -> Runner:
    """What the import asks of the outside world goes into the `log`, even if it then fails."""
    guard.observer = observer = EffectObserver(settings, guard)
    services = Services(settings, stubs := Stubs(settings), guard, ask_parent)
    wall_clock = WallClock(is_shared=bool(settings.allow_hosts) or ask_parent is not None)
    log.waited = services.relay.seen
    not_yet_up: list[str] = []  # The import may start a listed service, and try until it answers.
    forget_sources()

    def respond(add_readers: Callable[[Request], Request], request: Request) -> Delivery:
        serve = partial(wall_clock.serve_in_step, log, partial(services.serve, log))
        try:
            answer = serve(add_readers(request))
        except Untestable:
            if Address.in_url(request.url) in guard.allowed.hosts:
                not_yet_up.append(guard.troubles.pop())
            return Delivery(None, "reset")
        learn(request, answer)
        return Delivery(answer, on_more=partial(learn, request))

    def learn(request: Request, answer: Response) -> None:
        log.declared.update(declared_in(request, answer))

    def connect() -> Responder:
        return partial(respond, with_readers(UsersCode(None).holds))

    def start() -> Runner:
        before = set(sys.modules)
        sleeps = [(time, "sleep", around(partial(_really_too, here.world)))]
        # A first import may take long.
        with watchdog_paused(), patched(sleeps if settings.allow_hosts else []):
            given, hooks = stubs.load(), Hooks(settings)
            guard.scratch.keep_all()
            app = Application(settings, [given, *hooks.functions], before)
            for effect in settings.effects:
                functions.resolve(effect)
            old = load_old(settings, app)
        loops_nest = bool(here.world and here.world.loops_nest)
        return Runner(settings, app, hooks, services, observer, wall_clock, log, loops_nest, old)

    if not settings.allow_hosts and not ask_parent:
        guard.for_threads = lambda: partial(services.respond_outside_trials, "a thread of its own")
    try:
        with (
            guard.active(),
            quiet(),
            closing(services.relay),
            _on_the_wire(connect, guard, services.waits(log)),
            patched([*library_patches(settings), *_real_for_libraries()]),
            wall_clock.simulation(log) as sim,
        ):
            runner = sim.call(start)
    except (BadSpec, Stuck) as error:
        guard.troubles += not_yet_up
        guard.check("while it was being imported, ")
        if _blames_an_invention(error, log) or isinstance(error, Stuck):
            raise Untestable(f"the import of the application did not end: {error}.") from None
        raise
    guard.check("while it was being imported, ")
    if invented := dict.fromkeys(it.pattern for it in log.inventions.values()):
        log.notes.add(f"Invented answers during the import: {', '.join(invented)}.")
    if not runner.app.reimports:
        guard.scratch.keep_all()
    runner.app.forget()
    SECRETS.learn_modules()  # Those that the import has loaded.
    return runner


def _really_too(world: World | None, sleep: Callable[[float], None], seconds: float) -> None:
    """In this world alone: a module that stays loaded may keep the function."""
    if here.world is world:
        real_sleep(seconds)
    sleep(seconds)


def _blames_an_invention(error: BaseException, log: Log) -> bool:
    cause = error.__context__ or error
    lines = [(frame.f_code.co_filename, line) for frame, line in walk_tb(cause.__traceback__)]
    for line, invention in product(reversed(lines), reversed(log.inventions.values())):
        if line in invention.lines:
            invention.problem = POLLED if log.is_endless else problem_of(cause, line)
            return True
    return False


@contextmanager
def _on_the_wire(
    connect: Callable[[], Responder], guard: SweepGuard, waits: Waits
) -> Iterator[None]:
    with ExitStack() as stack:
        if guard.is_for_good:  # For the application's threads, between trials and after them.
            guard.until_exit.enter_context(patched(client_patches()))
        if find_spec("langsmith"):
            import langsmith

            stack.enter_context(langsmith.tracing_context(enabled=False))
        async_sqlite.run_inline(stack)
        stack.enter_context(wired(connect, guard, waits))
        yield


def _real_for_libraries() -> list[Patch]:
    """A library stays imported, so it must not take hold of the simulator's clock or classes."""
    originals = [(owner, name, getattr(owner, name)) for owner, name, _ in STAND_INS]

    def execute(real: Callable[..., None], loader: Any, module: ModuleType) -> None:
        with ExitStack() as undo:
            if here.world and is_library(loader.path):
                system.replace(undo, [*originals, (here, "world", None)])
            real(loader, module)

    return [(SourceFileLoader, "exec_module", around(execute))]
