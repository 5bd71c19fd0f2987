"""A target for any Python engine with the StateGraph API."""

import gc
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from ..faults.http import preload_clients
from ..model.history import History
from ..model.scenario import Scenario
from ..sim import Simulation
from .api import EngineApi
from .checkpointer import opened
from .client import Client
from .recorder import Recorder
from .target import Unsupported, refuse_if_lacking

_YOUNG_COLLECTIONS = 50
"""After so many, one also takes what outlived a scenario, such as a comparison run's trace."""


class StateGraphTarget:
    def __init__(self, api: EngineApi) -> None:
        self.api, self.name, self.version = api, api.name, api.version
        self.capabilities, self.imports = api.capabilities, api.imports
        # A module first imported while the wall clock is frozen would keep the fake datetime.
        preload_clients()

    def run(self, scenario: Scenario) -> History:
        refuse_if_lacking(self, scenario)
        with _undisturbed():
            history = self._record(scenario)
        for event in history:
            # No scenario injects this error, so it is the engine's way to own up to a gap.
            error = getattr(event, "error", None)
            if error and "builtins.NotImplementedError" in error.lineage:
                raise Unsupported(f"{self.name} raised NotImplementedError({error.message!r})")
        return history

    def _record(self, scenario: Scenario) -> History:
        """Only the history outlives this, so one young collection clears away all the rest."""
        with Simulation(scenario.seed) as sim, self.api.isolation():
            recorder = Recorder(sim)
            with recorder.capturing_warnings(self.api.logger):
                self.play(scenario, recorder)
        if recorder.own_bug:
            raise recorder.own_bug
        return tuple(recorder.events)

    def play(self, scenario: Scenario, recorder: Recorder) -> None:
        with opened(self.api, scenario.store, recorder) as checkpointer:
            Client(self.api, scenario, recorder, checkpointer).play()


@contextmanager
def _undisturbed() -> Iterator[None]:
    """The collector would run finalizers at moments that no seed fixes, so it waits until after.

    What a crash abandons warns that it was never awaited, which is no news.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "coroutine .* was never awaited", RuntimeWarning)
            yield
            gc.collect(0 if gc.get_count()[1] < _YOUNG_COLLECTIONS else 1)
    finally:
        if was_enabled:
            gc.enable()
