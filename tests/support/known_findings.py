"""The known findings on the pinned LangGraphs, as replay files.

Their one stored copy is the baselines that ship with stepstorm. These hold each finding's scenario,
and its history is made again here by playing it.
"""

from contextlib import chdir
from functools import cache
from pathlib import Path

from node_side import JS_FOLDER
from task_order import OUT_OF_REACH

from stepstorm.api.engines import planned
from stepstorm.fixtures.baselines import SHIPPED
from stepstorm.harness.conformance.runner import Runner
from stepstorm.harness.conformance.verdicts import evidence_of, summary_of
from stepstorm.harness.model.baseline import Baseline
from stepstorm.harness.model.replay import Replay, TargetId
from stepstorm.harness.model.scenario import Scenario
from stepstorm.harness.sim import frozen_wall_clock

ROOT = Path(__file__).parents[2]
BASELINES = {name.rpartition("-")[0]: path for name, path in SHIPPED.items()}
_SCRIPTS = {"langgraph": "tests/upstream/scripts/{}.py", "langgraph-js": "tests/js/scripts/{}.mjs"}


def baseline_of(engine):
    return Baseline.model_validate_json(BASELINES[engine].read_bytes())


def script_of(engine, finding):
    """The script that shows it without stepstorm, from the repository's root."""
    return _SCRIPTS[engine].format(finding.replace("/", "--"))


@cache
def scenarios(engine):
    """By finding id, but for those that cannot show on this Python. Nothing is played."""
    entries = baseline_of(engine).entries
    left_out = OUT_OF_REACH if engine == "langgraph" else ()
    return {it.id: Scenario.model_validate(it.witness) for it in entries if it.id not in left_out}


@cache
def replays(engine):
    """By finding id, each as a run would save it. They are played once in a process."""
    with chdir(JS_FOLDER), planned(engine, (), None, 1, None) as plan, frozen_wall_clock():
        return {name: _played(plan, name, it) for name, it in scenarios(engine).items()}


def replay_file(engine, finding, folder):
    path = folder / f"{engine}--{finding.replace('/', '--')}.json"
    path.write_text(replays(engine)[finding].model_dump_json(), encoding="utf-8")
    return path


def _played(plan, finding, scenario):
    check, _, kind = finding.partition("/")
    played = Runner(plan.target, plan.profile, plan.clauses).examine(scenario)
    violation = played.violation(check, kind)
    assert violation, f"a search that met the scenario of {finding} would not report it"
    return Replay(
        target=TargetId(name=plan.target.name, version=plan.target.version),
        profile=plan.profile.name,
        check=check,
        kind=kind,
        summary=summary_of(violation),
        scenario=scenario,
        evidence=evidence_of(plan.target, violation, played.trace.history, played.twin_history),
    )
