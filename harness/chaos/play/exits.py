"""Runs the application's exit hooks while there is still a report to tell of them."""

import gc
from contextlib import suppress

from ...sim import Stuck
from ..errors import Untestable
from ..faults import FAULT_FREE
from ..log import Doubt, Log
from ..wire.clients import wired
from ..wire.messages import Delivery, Request
from .actions import doubts_about
from .limits import simulation_of
from .stage import Stage, quiet


def run_exit_hooks(stage: Stage) -> list[Doubt]:
    """Only when the process is about to end, since they close what later trials would need."""
    log = Log(FAULT_FREE, stage.settings.seed, ())

    def respond(request: Request) -> Delivery:
        if request.method not in ("GET", "HEAD"):
            what = f"sent {request.method} {request.path} from an exit hook"
            log.doubts += doubts_about(stage.settings, request, what)
        try:
            return Delivery(stage.serve(log, request))
        except Untestable:
            return Delivery(None, "reset")

    stage.unattended.is_exiting = True
    with (
        quiet(),
        simulation_of(log, stage.present.epoch()) as sim,
        wired(lambda: respond, stage.guard),
        suppress(Stuck, SystemExit),
    ):
        for hook in reversed(stage.guard.exit_hooks):
            sim.call(hook)
        stage.app.forget()
        sim.call(gc.collect)  # Some clients flush when they are dropped.
    stage.guard.check("as it exited, ")
    return [*log.doubts, *stage.unattended.doubts()]
