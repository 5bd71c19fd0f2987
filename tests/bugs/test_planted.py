"""A new bug turns a shipped baseline red, whichever id it shows under."""

import shutil

import pytest
from node_side import JS_FOLDER, needs_node
from planted import PLANTED

import stepstorm
from stepstorm.api.engines import planned
from stepstorm.harness.conformance.runner import Runner
from stepstorm.harness.conformance.totals import Totals
from stepstorm.harness.conformance.work import batch_conditions, minimise
from stepstorm.harness.model import graph as g
from stepstorm.harness.model.scenario import Scenario, Store

SAMPLE = ("handlers_update_is_dropped", "task_result_is_not_saved")


def check_red(name, examples, folder):
    target = PLANTED[name]
    options = {"suites": [target.suite], "seed": 1, "examples": examples, "folder": folder}
    report = stepstorm.run(
        target, profile="langgraph-python", baseline="langgraph-1.3.6", **options
    )
    # A few bring back a bug of an older release, which the catalogue then names.
    assert report.findings
    assert [bug.id for bug in report.bugs if target.version in bug.versions] == []


@pytest.mark.campaign
@pytest.mark.parametrize("name", [name for name in PLANTED if name not in SAMPLE])
def test_a_new_bug_of_langgraph_is_not_excused(name, tmp_path):
    check_red(name, 250, tmp_path)


@pytest.mark.long
@pytest.mark.parametrize("name", SAMPLE)
def test_a_short_search_is_enough_for_a_plain_one(name, tmp_path):
    check_red(name, 15, tmp_path)


def js_that_drops_saved_routes(folder):
    """A copy of the package, beside links to the others."""
    installed, modules = JS_FOLDER / "node_modules", folder / "node_modules"
    (modules / "@langchain").mkdir(parents=True)
    shutil.copytree(installed / "@langchain/langgraph", modules / "@langchain/langgraph")
    for package in (*installed.iterdir(), *installed.glob("@langchain/*")):
        if not (link := modules / package.relative_to(installed)).exists():
            link.symlink_to(package)
    loop = modules / "@langchain/langgraph/dist/pregel/loop.cjs"
    before, line, after = loop.read_text(encoding="utf-8").partition("task.writes.push([k, v]);")
    assert line
    loop.write_text(f'{before}if (!k.startsWith("branch:")) {line}{after}', encoding="utf-8")


@pytest.mark.long
@needs_node
def test_a_new_bug_is_not_shrunk_into_the_tie_that_a_known_one_needs(tmp_path, monkeypatch):
    """Without the sleep, `a` returns just as `b` fails, as in `stopped-node-loses-edges`."""
    js_that_drops_saved_routes(tmp_path)
    monkeypatch.chdir(tmp_path)
    fails_later = g.Node(name="b", steps=(g.Sleep(ms=100), g.Fail(times=1)))
    nodes = (g.Node(name="a", next=("c",)), fails_later, g.Node(name="c"))
    scenario = Scenario(graph=g.Graph(nodes=nodes, entry=("a", "b")), store=Store(), heal=True)
    found = Totals()
    with planned("langgraph-js", (), None, 1, None) as plan, batch_conditions():
        runner = Runner(plan.target, plan.profile, plan.clauses, catalogue=plan.catalogue)
        found.add("", runner.examine(scenario))
        example = found.examples["run.no-skipped-work", "never-started", ""]
        assert list(minimise(plan, example, lambda _: False).examples) == [example.key]
