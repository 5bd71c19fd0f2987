"""Sets the application on virtual time and the simulated wire, and plays trials on it."""

import asyncio
import gc
import logging
import os
import signal
import time
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from ...faults.crashes import Crash, Fence
from ...redaction import SECRETS
from ...sim import Stuck
from ...sim.futures import SeededThreadFuture
from ...sim.world import here
from .. import credentials, turns
from ..app import clocks, sync_middleware
from ..app.application import Application
from ..app.hooks import Hooks
from ..app.storage import Storage
from ..deployments import handover
from ..deployments.old_graph import OldGraph
from ..faults import FAULT_FREE
from ..guard import SweepGuard
from ..llm import tokenizer
from ..log import CallEnd, Inconclusive, Log
from ..patching import Patch, around, patched
from ..settings import Settings
from ..wire import certificates
from ..wire.clients import wired
from . import chat_models
from .attempts import AttemptRecorder
from .client import PAUSE_SECONDS, Client, end_call
from .effects import functions
from .effects.observer import EffectObserver
from .exchanges import ExchangeRecorder
from .injector import Injector
from .inventions import Problems
from .serving import Services
from .sessions import is_left_waiting
from .timing import WallClock, cut_short, was_cut_short

_SESSION_BROKE = "what the factory holds open has failed, and has cancelled the run"
_CONFLICTS = (400, 403, 409, 412, 422, 423)


@dataclass(frozen=True, slots=True)
class Runner:
    settings: Settings
    app: Application
    hooks: Hooks
    services: Services
    observer: EffectObserver
    wall_clock: WallClock
    loaded: Log
    """Of the first import, which may be the only one."""
    loops_nest: bool
    """That import applied nest_asyncio."""
    old: OldGraph | None = None
    problems: Problems = field(default_factory=Problems)

    @property
    def guard(self) -> SweepGuard:
        return self.services.guard

    def play(self, log: Log, run_process: Callable[[Log], Log] | None = None) -> Log:
        """One trial, with as many processes as it takes."""
        log.declared.update(self.loaded.declared)
        log.notes |= self.loaded.notes
        log.waited = self.loaded.waited
        memory = self.services.stubs.as_loaded
        blank = deepcopy(log, {id(log.waited): log.waited}) if memory.has_changed() else None
        log = self._played(log, run_process)
        # A lock that one trial leaves in a stub would otherwise be blamed on all that follow.
        if blank and _met_an_obstacle(log):
            memory.restore()
            blank.thread = str(uuid.uuid5(uuid.NAMESPACE_OID, blank.thread))
            log = self._played(blank, run_process)
        return log

    def _played(self, log: Log, run_process: Callable[[Log], Log] | None) -> Log:
        return (
            self._play(log, run_process) if run_process else self.problems.played(log, self._play)
        )

    def _play(self, log: Log, run_process: Callable[[Log], Log] | None = None) -> Log:
        storage = Storage()
        run_process = run_process or partial(self.run_process, storage=storage)
        try:
            self.guard.scratch.clear()
            self.hooks.reset()
            turns.begin(log, self.settings)
            while not log.over:
                log = run_process(log)
                self.services.relay.release()
                log.process += 1
                self.guard.check()
                if log.over:
                    log.ledger = turns.own_entries(self.hooks.ledger(), log)
                    turns.go_on(log, self.settings)
        finally:
            storage.undo.close()
            for turn in log.turns:
                credentials.learn_turn(turn)
            self.guard.check()
        return log.own_turn()

    def run_process(
        self, log: Log, storage: Storage, save: Callable[[], None] | None = None
    ) -> Log:
        """From its imports to its end. With a way to `save` the log, real signals stop it."""
        if self.old and log.deployment and log.deployment.side == "old":
            old = replace(self, app=self.old.app, settings=self.old.settings, old=None)
            with self.old.in_place_of(self.app):
                return old.run_process(log, storage)
        lib = self.app.engine.api.lib
        with quiet(), self.wall_clock.simulation(log) as sim:
            assert here.world
            here.world.nest_asyncio_applied = self.loops_nest
            time.sleep(log.now)
            fence, client = Fence(), Client(log, self.settings, lib, self.app.code)

            def crash() -> None:
                end_process(log, "crashed")
                if save:
                    self.observer.settle()
                    save()
                    os.kill(os.getpid(), signal.SIGKILL)
                fence.close()
                fence.check()

            drain = partial(_by_sigterm, client.drain) if save else client.drain
            stops = {"crash": crash, "drain": drain, "abort": client.abort}
            stops["deploy"] = partial(handover.stop, log, lib, drain)
            injector = Injector(log, sim, fence, stops)

            async def run() -> None:
                async with opening as graph:
                    graph.checkpointer = injector.checkpointer(graph.checkpointer)
                    if not log.deployment or handover.take_up(graph, log, lib, drain):
                        await fence.run(client.drive(graph, injector))

            with self._started(log, storage, injector) as opening:
                try:
                    sim.run(run())
                except Crash:
                    pass
                except asyncio.CancelledError:
                    # The connection of an MCP session that a factory holds has broken.
                    if not fence.closed:
                        _end_abruptly(log, injector, ConnectionError(_SESSION_BROKE))
                except (Stuck, SystemExit) as error:
                    _end_abruptly(log, injector, error)
                else:
                    end_process(log)
        log.inconclusive[:] = dict.fromkeys([*log.inconclusive, *self._inconclusive()])
        return log

    @contextmanager
    def _started(self, log: Log, storage: Storage, injector: Injector) -> Iterator[Any]:
        recorder = handover.Recorder if log.deployment else AttemptRecorder
        attempts = recorder(log, self.app, injector, self.observer.settle)
        serve = partial(self.wall_clock.serve_in_step, log, partial(self.services.serve, log))
        exchanges = ExchangeRecorder(log, self.settings, self.app.code, attempts, injector, serve)
        with ExitStack() as stack:
            stack.enter_context(self.app.engine.api.isolation())
            stack.enter_context(clocks.virtual_dates())
            stack.enter_context(patched(library_patches(self.settings)))
            stack.enter_context(wired(exchanges.connect, self.guard, self.services.waits(log)))
            opening, modules = stack.enter_context(self.app.process(storage)), self.app.modules()
            sync_middleware.run_too(stack)
            effects = functions.patches(self.settings.effects, modules, exchanges)
            patches = [*attempts.patches(), *_WAITS, *clocks.patches(modules), *effects]
            stack.enter_context(patched([*patches, *chat_models.patches(log)]))
            stack.enter_context(self.observer.watching(exchanges, storage))
            yield opening

    def run_exit_hooks(self) -> list[Inconclusive]:
        """While a report can still tell of them, but last: they close what trials would need."""
        log = Log(FAULT_FREE, self.settings.seed, ())
        respond = partial(self.services.respond_outside_trials, "an exit hook")
        self.observer.is_exiting = True
        with (
            quiet(),
            self.wall_clock.simulation(log) as sim,
            wired(lambda: respond, self.guard, self.services.waits(log)),
            suppress(Stuck, SystemExit),
        ):
            for hook in reversed(self.guard.exit_hooks):
                sim.call(hook)
            self.app.forget()
            sim.call(gc.collect)  # Some clients flush when they are dropped.
        self.guard.check("as it exited, ")
        return self._inconclusive()

    def _inconclusive(self) -> list[Inconclusive]:
        """What happened outside any node."""
        return [*self.services.inconclusive, *self.observer.inconclusive()]


def _met_an_obstacle(log: Log) -> bool:
    statuses = (it.status for turn in log.turns for it in turn.exchanges)
    has_failed = not log.turns[-1].finished and not was_cut_short(log)
    return has_failed or any(it in _CONFLICTS for it in statuses)


def library_patches(settings: Settings) -> Iterator[Patch]:
    """For all of the application's code, from its import on."""
    yield from credentials.patches()
    yield from certificates.patches()
    # A recording, or the real encoding, needs the real tokens.
    if not settings.cassette and not any("openaipublic" in host for host in settings.allow_hosts):
        yield from tokenizer.patches()


def _by_sigterm(handle: Callable[[], None]) -> None:
    signal.signal(signal.SIGTERM, lambda *_: handle())
    signal.raise_signal(signal.SIGTERM)


def _wait(real: Callable[..., Any], future: Future[Any], timeout: float | None = None) -> Any:
    """Lets a sync node wait for a task, although both run on the simulator's one thread."""
    loops = [loop for loop in here.world.open_loops if loop.is_running()] if here.world else []
    if loops and not future.done():
        loops[-1].turn_until(future.done)
    return real(future, timeout)


_WAITS = [(SeededThreadFuture, name, around(_wait)) for name in ("result", "exception")]


def end_process(log: Log, how: CallEnd | None = None, detail: str = "") -> None:
    """The process is ending. The next one starts a little later."""
    if how:
        end_call(log, how, detail)
    log.seconds += time.monotonic() - log.now
    log.now = time.monotonic() + PAUSE_SECONDS


def _end_abruptly(log: Log, injector: Injector, error: BaseException) -> None:
    hung = (sent.attempt for sent in log.exchanges if is_left_waiting(sent))
    is_hanging = any(it.process == log.process and it.how == "running" for it in hung)
    if isinstance(error, SystemExit | ConnectionError):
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
