"""A run that could not play a suite, or that real time cut short, is never clean."""

import asyncio
import inspect
import json
import threading
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

import pytest

import stepstorm
from stepstorm.cli.app import exit_code_of
from stepstorm.engine.compiled import CompiledGraph
from stepstorm.harness.conformance.report import Shard
from stepstorm.harness.conformance.run import run_plan
from stepstorm.harness.conformance.shards import whole_runs
from stepstorm.harness.model.scenario import Scenario
from stepstorm.harness.sim import Simulation, Stuck
from stepstorm.harness.targets import stategraph
from stepstorm.harness.targets.builtin import TARGETS
from stepstorm.harness.targets.processes import in_real_processes
from stepstorm.harness.targets.target import OutOfTime, Unsupported

from . import toys

NO_TOOLS = ("run", "--target", "no_tools.py", "--examples", "4", "--seed", "1")
BOTH = (*NO_TOOLS, "--suite", "retry", "--suite", "tools")


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("no_tools.py").write_text("from stepstorm.engine import *\n\nToolNode = None\n")


class Picky(toys.Toy):
    def __init__(self, refuses):
        super().__init__(buggy=False)
        self.refuses = refuses

    def run(self, scenario):
        if self.refuses(scenario):
            raise Unsupported("not that")
        return super().run(scenario)


def test_a_named_suite_that_is_refused_exits_3_and_says_why(capsys):
    assert exit_code_of([*BOTH, "--json", "r.json"]) == 3
    said = " ".join(capsys.readouterr().out.split())
    assert "tools was not played: the target refused every scenario" in said
    assert said.count("no_tools lacks tools") == 1
    assert "retry was not played" not in said
    assert exit_code_of(["diff", "r.json", "r.json"]) == 3
    assert exit_code_of([*BOTH, "--baseline", "b.json", "--update-baseline"]) == 3
    assert not Path("b.json").exists()


def test_a_suite_that_nobody_named_may_be_refused():
    report = stepstorm.run("no_tools.py", examples=1, seed=1)
    assert {c.verdict for c in report.clauses if c.suite == "tools"} == {"unsupported"}
    assert (report.exit_code, report.untested) == (0, None)


def test_a_named_suite_needs_more_than_the_scenarios_that_test_nothing_of_it():
    def has_a_failure(scenario):
        return any(step.do == "fail" for step in scenario.graph.all_steps())

    report = run_plan(toys.plan(target=Picky(has_a_failure), named=True))
    assert 0 < report.suites[0].unsupported < report.suites[0].scenarios
    assert report.exit_code == 3
    assert report.untested.startswith("errors was not played")


def test_the_merged_report_decides_whether_a_suite_was_played():
    def shard(index, refuses):
        part = Shard(index=index, count=2)
        return run_plan(toys.plan(target=Picky(lambda _: refuses), named=True, shard=part))

    refused, played = shard(1, True), shard(2, False)
    assert (bool(refused.untested), played.untested) == (True, None)
    assert whole_runs([refused, played])[0].exit_code == 0
    assert "calm was not played" in whole_runs([refused, shard(2, True)])[0].untested


def test_a_time_budget_that_ends_before_a_suite_is_no_pass():
    ticks = count()
    report = run_plan(toys.plan(target=toys.Toy(buggy=False), time_is_up=lambda: next(ticks) > 3))
    assert [bool(suite.scenarios) for suite in report.suites] == [True, False]
    assert (report.exit_code, report.untested.partition(":")[0]) == (3, "calm was not played")


@pytest.mark.slow
def test_pytest_fails_the_items_of_a_named_suite_that_is_refused(capsys):
    Path("test_mine.py").write_text(
        "from stepstorm.testing import engine_tests\n"
        "test_named = engine_tests('no_tools.py', suites=['retry', 'tools'], examples=4)\n"
        "test_unnamed = engine_tests('no_tools.py', examples=1)\n"
    )
    pytest.main(["-v", "-pno:asyncio", "-k", "tool.node or retry.max-attempts"])
    out = capsys.readouterr().out
    assert "test_named[tool.node] FAILED" in out
    assert "test_unnamed[tool.node] SKIPPED" in out
    assert "1 failed" in out


def blocked(*args, **options):
    raise Stuck("blocked", "the code did not yield")


def test_an_engine_that_outlasts_the_watchdog_is_inconclusive_and_ends_the_run(monkeypatch):
    async def spin(*args, **options):
        while True:
            pass

    for method in ("ainvoke", "astream", "invoke", "stream"):
        monkeypatch.setattr(CompiledGraph, method, blocked)
    monkeypatch.setattr(CompiledGraph, "ainvoke", spin)
    monkeypatch.setattr(stategraph, "Simulation", partial(Simulation, watchdog_seconds=0.1))
    report = stepstorm.run(suites=["tools"], seed=1, examples=50)
    assert (report.exit_code, report.findings, report.scenarios) == (3, (), 3)
    assert {clause.verdict for clause in report.clauses} == {"inconclusive"}
    [error] = report.errors
    assert error.source == "time-limit"
    assert exit_code_of(["replay", error.replay]) == 3


@pytest.mark.parametrize("in_processes", [False, True])
@pytest.mark.parametrize(
    ("method", "sync_calls"), [("ainvoke", False), ("invoke", True), ("get_state", False)]
)
def test_the_watchdog_leaves_no_history_to_judge(monkeypatch, method, sync_calls, in_processes):
    scenario = {
        "graph": {"nodes": [{"name": "a"}], "entry": ["a"]},
        "calls": [{"cut": {"at": {"label": "a"}}}],
        "store": {},
        "options": {"sync_calls": sync_calls},
    }
    monkeypatch.setattr(CompiledGraph, method, blocked)
    target = TARGETS["reference"].load()
    with pytest.raises(OutOfTime):
        (in_real_processes(target) if in_processes else target).run(Scenario(**scenario))


def wait_for_a_thread(*args, **options):
    threading.Event().wait()


async def wait_in_a_job(*args, **options):
    await asyncio.to_thread(wait_for_a_thread)


async def wait_on_the_loop(*args, **options):
    wait_for_a_thread()


def wait_for_a_task(*args, **options):
    asyncio.run(asyncio.Event().wait())


def played_with(monkeypatch, wait):
    is_sync = not inspect.iscoroutinefunction(wait)
    monkeypatch.setattr(CompiledGraph, "invoke" if is_sync else "ainvoke", wait)
    graph = {"nodes": [{"name": "a"}], "entry": ["a"]}
    return TARGETS["reference"].load().run(Scenario(graph=graph, options={"sync_calls": is_sync}))


@pytest.mark.parametrize("wait", [wait_for_a_thread, wait_in_a_job])
def test_a_wait_that_a_real_thread_might_end_is_no_hang(monkeypatch, wait):
    with pytest.raises(Unsupported, match="threads"):
        played_with(monkeypatch, wait)


@pytest.mark.parametrize("wait", [wait_on_the_loop, wait_for_a_task])
def test_a_wait_that_nothing_could_end_is_a_hang(monkeypatch, wait):
    assert played_with(monkeypatch, wait)[-1].how == "stuck"


def test_one_scenario_out_of_time_spoils_the_passes_of_its_suite_only():
    class Slow(toys.Toy):
        def run(self, scenario):
            history = super().run(scenario)
            if len(self.played) == 2:
                raise OutOfTime("too slow")
            return history

    report = run_plan(toys.plan(target=Slow(buggy=False)))
    verdicts = {clause.id: clause.verdict for clause in report.clauses}
    assert (report.exit_code, verdicts["toy.dialect"]) == (3, "differs")
    assert verdicts["toy.surfaces"] == verdicts["toy.ends"] == "inconclusive"


def test_shrinking_stops_at_the_first_candidate_out_of_time():
    class Slow(toys.Toy):
        def run(self, scenario):
            if len(self.played) == toys.ERRORS.examples:
                raise OutOfTime("too slow")
            return super().run(scenario)

    [finding] = run_plan(replace(toys.plan(), target=Slow(), suites=[toys.ERRORS])).findings
    assert finding.shrink_runs == 1


def test_a_released_report_with_a_refused_suite_stays_clean():
    path = Path(__file__).parents[1] / "samples" / "report-refused-suite-1.json"
    assert json.loads(path.read_bytes())["suites"][1]["unsupported"] == 1
    assert exit_code_of(["report", str(path), "--html", "r.html"]) == 0
