"""Runs the application's exit hooks while there is still a report to tell of them."""

import gc
from contextlib import suppress

from ...sim import Stuck
from ..errors import Untestable
from ..faults import FAULT_FREE
from ..log import Inconclusive, Log
from ..wire.clients import wired
from ..wire.messages import Delivery, Request
from .effects.actions import unless_declared
from .limits import simulation_of
from .runner import Runner, quiet


def run_exit_hooks(runner: Runner) -> list[Inconclusive]:
    """Only when the process is about to end, since they close what later trials would need."""
    log = Log(FAULT_FREE, runner.settings.seed, ())

    def respond(request: Request) -> Delivery:
        if request.method not in ("GET", "HEAD"):
            what = f"sent {request.method} {request.path} from an exit hook"
            log.inconclusive += unless_declared(runner.settings, request, what)
        try:
            return Delivery(runner.serve(log, request))
        except Untestable:
            return Delivery(None, "reset")

    runner.observer.is_exiting = True
    with (
        quiet(),
        simulation_of(log, runner.wall_clock.epoch()) as sim,
        wired(lambda: respond, runner.guard),
        suppress(Stuck, SystemExit),
    ):
        for hook in reversed(runner.guard.exit_hooks):
            sim.call(hook)
        runner.app.forget()
        sim.call(gc.collect)  # Some clients flush when they are dropped.
    runner.guard.check("as it exited, ")
    return [*log.inconclusive, *runner.observer.inconclusive()]
