"""Sets the application on virtual time and the simulated wire, and plays trials on it."""

import logging
import os
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ...faults import Crash, Fence
from ...redaction import SECRETS
from ...sim import Stuck
from .. import credentials
from ..app import clocks
from ..app.application import Application, Storage
from ..app.hooks import Hooks
from ..errors import Untestable
from ..guard import SweepGuard
from ..log import CallEnd, Log
from ..patching import patched
from ..settings import Settings
from ..wire.clients import wired
from ..wire.messages import Request, Response
from ..wire.services import answer
from . import functions, waiting
from .client import PAUSE_SECONDS, Client, end_call
from .exchanges import Exchanges
from .injector import Injector
from .limits import cut_short, simulation_of
from .observer import Unattended
from .present import Present
from .witness import Witness


@dataclass(frozen=True, slots=True)
class Signals:
    """How a real process is stopped. `drain` is given the function that its handler calls."""

    crash: Callable[[], object]
    drain: Callable[[Callable[[], None]], object]


@dataclass(frozen=True, slots=True)
class Stage:
    settings: Settings
    app: Application
    hooks: Hooks
    guard: SweepGuard
    unattended: Unattended
    ask_parent: Callable[[Request], Response] | None = None
    """In a child process, the parent answers, so that stubs and cassettes keep their memory."""
    present: Present = field(default_factory=partial(Present, is_shared=True))

    def play(self, log: Log, live: Callable[[Log], Log] | None = None) -> Log:
        """One trial, with as many processes as it takes."""
        live = live or partial(self.live, storage=Storage())
        try:
            self.guard.scratch.clear()
            self.hooks.reset()
            while not log.over:
                log = live(log)
                log.life += 1
                self.guard.check()
            log.ledger = self.hooks.ledger()
        finally:
            credentials.learn_trial(log)
            self.guard.check()
        return log

    def live(self, log: Log, storage: Storage, signals: Signals | None = None) -> Log:
        """One process, from its imports to its end."""
        with quiet(), simulation_of(log, self.present.epoch()) as sim:
            time.sleep(log.now)
            fence, client = Fence(), Client(log, self.settings, self.app.engine.api.lib)

            def check_alive() -> None:
                if sim.given_up:
                    fence.close()
                fence.check()

            def crash() -> None:
                stop_the_clock(log, "crashed")
                if signals:
                    self.unattended.settle()
                    signals.crash()
                fence.close()
                fence.check()

            drain = partial(signals.drain, client.drain) if signals else client.drain
            injector = Injector(log, {"crash": crash, "drain": drain, "abort": client.abort})

            async def run() -> None:
                async with opening as graph:
                    graph.checkpointer = injector.checkpointer(graph.checkpointer, fence)
                    await fence.run(client.drive(graph, injector))

            with self._started(log, storage, injector, check_alive) as opening:
                try:
                    sim.run(run())
                except Crash:
                    pass
                except (Stuck, SystemExit) as error:
                    _end_abruptly(log, injector, error)
                else:
                    stop_the_clock(log)
        log.doubts[:] = dict.fromkeys([*log.doubts, *self.unattended.doubts()])
        return log

    @contextmanager
    def _started(
        self, log: Log, storage: Storage, injector: Injector, check_alive: Callable[[], None]
    ) -> Iterator[Any]:
        witness = Witness(log, self.app, injector, check_alive, self.unattended.settle)
        serve = self.present.in_step(log, self.ask_parent or partial(self.serve, log))
        exchanges = Exchanges(log, self.app.code, witness, injector, serve)
        with ExitStack() as stack:
            stack.enter_context(self.app.engine.api.isolation())
            stack.enter_context(clocks.virtual_dates())
            stack.enter_context(patched(credentials.patches()))
            stack.enter_context(wired(exchanges.dial, self.guard))
            opening, modules = stack.enter_context(self.app.process(storage)), self.app.modules()
            effects = functions.patches(self.settings.effects, modules, exchanges)
            patches = [*witness.patches(), *waiting.patches(), *clocks.patches(modules), *effects]
            stack.enter_context(patched(patches))
            stack.enter_context(self.unattended.watching(exchanges))
            yield opening

    def serve(self, log: Log, request: Request) -> Response:
        credentials.learn_request(request)
        try:
            return answer(request, self.hooks.sources(log.played), self.guard)
        except Untestable as trouble:
            self.guard.troubles.append(str(trouble))
            raise


def stop_the_clock(log: Log, how: CallEnd | None = None, detail: str = "") -> None:
    """The process is ending. The next one starts a little later."""
    if how:
        end_call(log, how, detail)
    log.seconds += time.monotonic() - log.now
    log.now = time.monotonic() + PAUSE_SECONDS


def _end_abruptly(log: Log, injector: Injector, error: BaseException) -> None:
    hung = (sent.attempt for sent in log.exchanges if sent.fault.ending == "hang")
    is_hanging = any(attempt.life == log.life and attempt.how == "running" for attempt in hung)
    if isinstance(error, SystemExit):
        stop_the_clock(log, "raised", SECRETS.error(error))
        log.over = not injector.heal() and log.count("exit") > len(log.point.faults)
    elif isinstance(error, Stuck) and error.kind == "blocked":
        stop_the_clock(log, "hung", str(error))
        cut_short(log, error)
    elif is_hanging and not log.is_endless:
        # Nothing limits the wait, so an operator kills the process.
        stop_the_clock(log, "hung")
        injector.heal()
    else:
        stop_the_clock(log, "stuck", str(error))


@contextmanager
def quiet() -> Iterator[None]:
    """Hundreds of trials would bury the report in the application's own output."""
    level = logging.root.manager.disable
    logging.disable()
    try:
        with redirect_stdout(_SINK), redirect_stderr(_SINK), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(level)


# Never closed: a logging handler that is made during a trial keeps it.
_SINK = open(os.devnull, "w", encoding="utf-8", errors="replace")  # noqa: SIM115
