from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path

import pytest

from benchmarks import checking, harness_speed, long_histories, owners, results
from benchmarks.long_histories import WORKLOADS
from benchmarks.sampling import COLLECTOR

RUN = ("stepstorm.harness.conformance.runner", "Runner.examine")
DISPATCH = ("stepstorm.harness.sim.loop", "VirtualLoop.run_ready")
NEW_TASK = ("stepstorm.harness.sim.futures", "SeededTask.__init__")
ASYNCIO = ("asyncio.base_events", "BaseEventLoop.call_soon")
ENGINE = ("langgraph.pregel.main", "Pregel.astream")
NODE = ("stepstorm.harness.targets.steps", "run")
LIBRARY = ("pydantic.main", "BaseModel.__init__")
IMPORT = ("importlib._bootstrap", "_find_and_load")


@pytest.mark.parametrize(
    ("stack", "is_the_engines"),
    [
        ((LIBRARY, ENGINE, DISPATCH, RUN), True),
        ((ENGINE, NODE, ENGINE, DISPATCH, RUN), True),
        ((LIBRARY, NODE, ENGINE, DISPATCH, RUN), False),
        ((ASYNCIO, NEW_TASK, ENGINE, DISPATCH, RUN), True),
        ((ASYNCIO, NEW_TASK, NODE, ENGINE, DISPATCH, RUN), False),
        ((NEW_TASK, ENGINE, DISPATCH, RUN), False),
        ((ASYNCIO, DISPATCH, RUN), True),
        ((DISPATCH, RUN), False),
        ((COLLECTOR, ENGINE, RUN), False),
        ((("freezegun.api", "FakeDatetime.now"), ENGINE, RUN), False),
        ((LIBRARY, IMPORT, ENGINE), True),
        ((LIBRARY, IMPORT, NODE, ENGINE), False),
        ((LIBRARY,), False),
    ],
)
def test_a_sample_belongs_to_its_innermost_owner(stack, is_the_engines):
    assert (owners.owner_of(stack) in owners.ENGINE) == is_the_engines


def test_each_package_that_has_an_owner_exists():
    """Or its time would go to its caller, and nothing would show that."""
    source = Path(__file__).parents[2] / "src"
    for package in chain(*owners.PACKAGES.values()):
        if package.startswith("stepstorm."):
            path = package.replace(".", "/")
            assert [*source.glob(f"{path}.py"), *source.glob(f"{path}/*.py")], package


@pytest.mark.usefixtures("unmeasured_programs")
def test_a_tiny_measurement_has_every_part_and_is_not_saved(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(results, "FOLDER", tmp_path)
    monkeypatch.setattr(long_histories, "WORKLOADS", [replace(WORKLOADS[0], size=3)])
    measured = harness_speed.main(["--examples", "2", "--repeats", "1"])
    assert owners.LANGGRAPH in measured["run"]["seconds"]
    assert measured["checking"][0]["sizes"] == [3, 30]
    assert measured["help"]["imports"] == {"hypothesis": False, "langgraph": False}
    assert "times the engine's own time" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())


@pytest.mark.long
@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload.name)
def test_the_work_of_checking_grows_in_a_straight_line(workload):
    size = 3 if workload.size <= 10 else 30
    recorded = checking.record(workload, (size, 2 * size, 4 * size))
    costs = [(len(history), checking.function_calls(s, history)) for s, history in recorded]
    # Differences leave out the fixed cost, behind which a square could hide at these sizes.
    early, late = ((b[1] - a[1]) / (b[0] - a[0]) for a, b in pairwise(costs))
    assert late < 1.05 * early
