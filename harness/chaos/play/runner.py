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
from . import waiting
from .attempts import AttemptRecorder
from .client import PAUSE_SECONDS, Client, end_call
from .effects import functions
from .effects.observer import EffectObserver
from .exchanges import ExchangeRecorder
from .injector import Injector
from .limits import cut_short, simulation_of
from .wall_clock import WallClock


@dataclass(frozen=True, slots=True)
class Signals:
    """How a real process is stopped. `drain` is given the function that its handler calls."""

    crash: Callable[[], object]
    drain: Callable[[Callable[[], None]], object]


@dataclass(frozen=True, slots=True)
class Runner:
    settings: Settings
    app: Application
    hooks: Hooks
    guard: SweepGuard
    observer: EffectObserver
    ask_parent: Callable[[Request], Response] | None = None
    """In a child process, the parent answers, so that stubs and cassettes keep their memory."""
    wall_clock: WallClock = field(default_factory=partial(WallClock, is_shared=True))

    def play(self, log: Log, run_process: Callable[[Log], Log] | None = None) -> Log:
        """One trial, with as many processes as it takes."""
        run_process = run_process or partial(self.run_process, storage=Storage())
        try:
            self.guard.scratch.clear()
            self.hooks.reset()
            while not log.over:
                log = run_process(log)
                log.process += 1
                self.guard.check()
            log.ledger = self.hooks.ledger()
        finally:
            credentials.learn_trial(log)
            self.guard.check()
        return log

    def run_process(self, log: Log, storage: Storage, signals: Signals | None = None) -> Log:
        """One process, from its imports to its end."""
        with quiet(), simulation_of(log, self.wall_clock.epoch()) as sim:
            time.sleep(log.now)
            fence, client = Fence(), Client(log, self.settings, self.app.engine.api.lib)

            def check_alive() -> None:
                if sim.given_up:
                    fence.close()
                fence.check()

            def crash() -> None:
                end_process(log, "crashed")
                if signals:
                    self.observer.settle()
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
                    end_process(log)
        log.inconclusive[:] = dict.fromkeys([*log.inconclusive, *self.observer.inconclusive()])
        return log

    @contextmanager
    def _started(
        self, log: Log, storage: Storage, injector: Injector, check_alive: Callable[[], None]
    ) -> Iterator[Any]:
        attempts = AttemptRecorder(log, self.app, injector, check_alive, self.observer.settle)
        serve = self.wall_clock.in_step(log, self.ask_parent or partial(self.serve, log))
        exchanges = ExchangeRecorder(log, self.app.code, attempts, injector, serve)
        with ExitStack() as stack:
            stack.enter_context(self.app.engine.api.isolation())
            stack.enter_context(clocks.virtual_dates())
            stack.enter_context(patched(credentials.patches()))
            stack.enter_context(wired(exchanges.connect, self.guard))
            opening, modules = stack.enter_context(self.app.process(storage)), self.app.modules()
            effects = functions.patches(self.settings.effects, modules, exchanges)
            patches = [*attempts.patches(), *waiting.patches(), *clocks.patches(modules), *effects]
            stack.enter_context(patched(patches))
            stack.enter_context(self.observer.watching(exchanges))
            yield opening

    def serve(self, log: Log, request: Request) -> Response:
        credentials.learn_request(request)
        try:
            return answer(request, self.hooks.sources(log.played), self.guard)
        except Untestable as trouble:
            self.guard.troubles.append(str(trouble))
            raise


def end_process(log: Log, how: CallEnd | None = None, detail: str = "") -> None:
    """The process is ending. The next one starts a little later."""
    if how:
        end_call(log, how, detail)
    log.seconds += time.monotonic() - log.now
    log.now = time.monotonic() + PAUSE_SECONDS


def _end_abruptly(log: Log, injector: Injector, error: BaseException) -> None:
    hung = (sent.attempt for sent in log.exchanges if sent.fault.ending == "hang")
    is_hanging = any(it.process == log.process and it.how == "running" for it in hung)
    if isinstance(error, SystemExit):
        end_process(log, "raised", SECRETS.error(error))
        log.over = not injector.lift_fault() and log.count("exit") > len(log.point.faults)
    elif isinstance(error, Stuck) and error.kind == "blocked":
        end_process(log, "hung", str(error))
        cut_short(log, error)
    elif is_hanging and not log.is_endless:
        # Nothing limits the wait, so an operator kills the process.
        end_process(log, "hung")
        injector.lift_fault()
    else:
        end_process(log, "stuck", str(error))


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
