import pytest

from stepstorm.harness.sim import Simulation


@pytest.fixture
def sim():
    with Simulation(seed=0, wall_clock=False) as simulation:
        yield simulation
