import pytest

from stepstorm.harness.conformance.runner import Runner
from stepstorm.harness.conformance.verdicts import evidence_of, summary_of
from stepstorm.harness.model.replay import Replay, TargetId
from stepstorm.harness.model.scenario import Scenario
from stepstorm.harness.report.files import write_json
from stepstorm.harness.sim import frozen_wall_clock
from stepstorm.harness.targets.builtin import TARGETS
from stepstorm.properties.profiles import SPEC
from stepstorm.properties.registry import CLAUSES

from ..targets.conftest import folder, stepstorm_cli  # noqa: F401


@pytest.fixture(scope="module")
def frozen():
    """Freezing the clock costs more than an export, so a module does it once."""
    for name in ("reference", "langgraph"):
        TARGETS[name].load()
    with frozen_wall_clock():
        yield


@pytest.fixture
def finding_of(tmp_path):
    """Saves a replay file, as a run would that met this scenario on a mutant."""

    def save(mutant, scenario):
        scenario = Scenario.model_validate(scenario)
        clauses = [clause for clause in CLAUSES if clause.id == mutant.clause]
        with frozen_wall_clock():
            judged = Runner(mutant, SPEC, clauses).examine(scenario)
        found, reference = judged.violation(mutant.clause, None), TARGETS["reference"].load()
        replay = Replay(
            target=TargetId(name=mutant.name, version=mutant.version),
            profile=SPEC.name,
            check=mutant.clause,
            kind=found.kind,
            summary=summary_of(found),
            scenario=scenario,
            evidence=evidence_of(reference, found, judged.trace.history, judged.twin_history),
        )
        write_json(tmp_path / "finding.json", replay.model_dump(mode="json"))
        return tmp_path / "finding.json"

    return save
