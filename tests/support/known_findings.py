"""The known findings on the pinned LangGraphs, as replay files made from the bugs' examples."""

from functools import cache
from pathlib import Path

from bug_examples import examples, played
from task_order import OUT_OF_REACH

from stepstorm.api.engines import profile_for
from stepstorm.fixtures.baselines import SHIPPED
from stepstorm.harness.conformance.verdicts import summary_of
from stepstorm.harness.model.baseline import Baseline
from stepstorm.harness.model.replay import Evidence, Replay, TargetId

ROOT = Path(__file__).parents[2]
BASELINES = {name.rpartition("-")[0]: path for name, path in SHIPPED.items()}
_SCRIPTS = {"langgraph": "tests/upstream/scripts/{}.py", "langgraph-js": "tests/js/scripts/{}.mjs"}


def baseline_of(engine):
    return Baseline.model_validate_json(BASELINES[engine].read_bytes())


def script_of(engine, bug):
    """The script that shows it without stepstorm, from the repository's root."""
    return _SCRIPTS[engine].format(bug)


@cache
def _first_examples(engine):
    """By finding id, but for those that cannot show on this Python."""
    left_out = OUT_OF_REACH if engine == "langgraph" else ()
    own = [it for it in examples() if it.engine == engine and not it.history]
    first = {it.finding: it for it in reversed(own) if it.finding not in left_out}
    return dict(sorted(first.items()))


def scenarios(engine):
    """By finding id. Nothing is played."""
    return {name: it.scenario for name, it in _first_examples(engine).items()}


@cache
def replays(engine):
    """By finding id, each as a run would save it."""
    return {name: _replay(it) for name, it in _first_examples(engine).items()}


def replay_file(engine, finding, folder):
    path = folder / f"{engine}--{finding.replace('/', '--')}.json"
    path.write_text(replays(engine)[finding].model_dump_json(), encoding="utf-8")
    return path


def _replay(example):
    judged, (check, kind) = played(example.engine)[example], example.key
    violation = judged.violation(check, kind)
    assert violation, f"a search that met the scenario of {example} would not report it"
    return Replay(
        target=TargetId(name=example.engine, version=example.version),
        profile=profile_for(example.engine, None).name,
        check=check,
        kind=kind,
        bug=example.bug,
        summary=summary_of(violation),
        scenario=example.scenario,
        evidence=Evidence.model_construct(
            events=violation.events, history=judged.trace.history, twin=judged.twin_history
        ),
    )
