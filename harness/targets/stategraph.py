"""A target for any Python engine with the StateGraph API."""

from dataclasses import dataclass

from ..model.history import History
from ..model.scenario import Scenario
from ..sim import Simulation
from .api import EngineApi
from .client import Client
from .recorder import Recorder
from .store import opened


@dataclass(frozen=True, slots=True)
class StateGraphTarget:
    api: EngineApi

    @property
    def name(self) -> str:
        return self.api.name

    @property
    def version(self) -> str:
        return self.api.version

    def run(self, scenario: Scenario) -> History:
        api = self.api
        with Simulation(scenario.seed) as sim, api.isolation():
            recorder = Recorder(sim)
            with (
                recorder.capturing_warnings(api.logger),
                opened(api, scenario.store, recorder) as store,
            ):
                Client(api, scenario, recorder, store).play()
        if recorder.own_bug:
            raise recorder.own_bug
        return tuple(recorder.events)
