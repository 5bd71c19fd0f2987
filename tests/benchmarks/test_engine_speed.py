import pytest

from benchmarks import engine_speed
from benchmarks.engine_workloads import ENGINES, WORKLOADS


@pytest.mark.campaign
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", WORKLOADS)
def test_each_workload_gives_its_result(name, engine):
    assert engine_speed.peak_bytes(name, engine, size=5) > 0


def test_a_wrong_result_is_not_timed(monkeypatch):
    idle = WORKLOADS["chain"]._replace(build=WORKLOADS["Send"].build)
    monkeypatch.setitem(WORKLOADS, "chain", idle)
    with pytest.raises(AssertionError, match="reference got 'chain' wrong"):
        engine_speed.seconds("chain", "reference", size=5)
