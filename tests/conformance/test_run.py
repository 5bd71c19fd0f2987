import asyncio
import json
import os
from dataclasses import replace
from pathlib import Path

import pytest

from stepstorm.harness.conformance import plan as planning
from stepstorm.harness.conformance.report import RunReport
from stepstorm.harness.conformance.run import Watcher, run_plan, run_replay
from stepstorm.harness.model.clause import Clause, Violation, violation
from stepstorm.harness.model.graph import Node
from stepstorm.harness.model.scenario import Scenario, Store, Twin
from stepstorm.harness.model.suite import Drawn
from stepstorm.harness.report.files import load_replay
from stepstorm.harness.targets.target import Unsupported
from stepstorm.properties.shared.generators.choices import drawn_from

from .toys import CALM, CLAUSES, ENDS, ERRORS, SURFACES, Toy, chain, plan


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def verdicts(report):
    return {clause.id: clause.verdict for clause in report.clauses}


def raising(error):
    class Raising(Toy):
        def run(self, scenario):
            raise error

    return Raising()


class StopAfter(Watcher):
    def __init__(self, scenarios):
        self.left = scenarios

    def on_progress(self, scenarios):
        self.left -= scenarios
        return self.left <= 0


def test_a_bug_is_found_once_shrunk_and_saved():
    report = run_plan(plan())
    (finding,) = report.findings
    assert (finding.id, report.exit_code, report.scenarios) == ("toy.surfaces/swallowed", 1, 60)
    assert finding.occurrences > 1
    assert [node.name for node in finding.scenario.graph.nodes] == ["a"]
    assert load_replay(Path(finding.replay)).scenario == finding.scenario
    assert verdicts(report) == {
        "toy.surfaces": "fail",
        "toy.never": "not-exercised",
        "toy.dialect": "differs",
        "toy.ends": "pass",
    }
    assert RunReport.model_validate(json.loads(report.model_dump_json())) == report


def test_a_clean_run_leaves_nothing_behind():
    assert run_plan(plan(target=Toy(buggy=False))).exit_code == 0
    assert os.listdir() == []


def test_examples_counts_derived_scenarios_too():
    toy = Toy()
    report = run_plan(plan(target=toy, suites=(CALM,), examples=10))
    assert report.scenarios == len(toy.played) == 10
    (crashes,) = report.cuts
    assert crashes.planned == sum(bool(scenario.calls[0].cut) for scenario in toy.played) > 0
    assert crashes.fired == sum(
        bool(s.calls[0].cut and s.calls[0].cut.at.label) for s in toy.played
    )


def test_a_suite_plays_the_same_scenarios_whatever_else_runs():
    alone, together = Toy(buggy=False), Toy(buggy=False)
    run_plan(plan(target=alone, suites=(CALM,)))
    run_plan(plan(target=together))
    assert together.played[ERRORS.examples :] == alone.played


def test_jobs_do_not_change_the_report(monkeypatch):
    monkeypatch.setattr(planning, "BATCH_SIZE", 15)
    assert run_plan(plan(), jobs=2) == run_plan(plan())


def test_the_digest_follows_the_histories():
    digests = [run_plan(plan(seed=seed, suites=(CALM,))).digest for seed in (1, 1, 2)]
    assert digests[0] == digests[1] != digests[2]


def test_each_kind_of_violation_is_a_finding_of_its_own():
    def judge(trace, profile):
        return [violation(kind, "this", "that") for kind in ("one", "two", "one")]

    report = run_plan(plan(clauses=[replace(SURFACES, judge=judge)], examples=3))
    found = [(finding.id, finding.occurrences) for finding in report.findings]
    assert found == [("toy.surfaces/one", 3), ("toy.surfaces/two", 3)]


def test_a_run_reports_the_earliest_broken_invariant_and_a_replay_any():
    def judge(trace, profile):
        yield violation("late", "this", "that", trace.history[-1])
        yield violation("early", "this", "that", trace.history[0])

    chosen = plan(clauses=[replace(ENDS, judge=judge)], examples=3)
    (finding,) = run_plan(chosen).findings
    assert finding.kind == "early"
    late = load_replay(Path(finding.replay)).model_copy(update={"kind": "late"})
    assert run_replay(chosen, late, "late.json").exit_code == 1


def test_breaking_an_observed_clause_only_differs():
    report = run_plan(plan(clauses=[replace(SURFACES, basis="observed")]))
    assert (report.exit_code, verdicts(report)) == (0, {"toy.surfaces": "differs"})
    assert "expected an error" in report.clauses[0].note


def test_a_clause_that_raises_is_inconclusive_and_convicts_nobody():
    def judge(trace, profile):
        yield violation("early", "this", "that")
        raise KeyError("slip")

    clauses = [ENDS, Clause("toy.slips", "calm", "documented", judge)]
    report = run_plan(plan(clauses=clauses, suites=(CALM,)))
    assert verdicts(report) == {"toy.ends": "pass", "toy.slips": "inconclusive"}
    (error,) = report.errors
    assert (error.source, error.error, error.occurrences) == ("toy.slips", "KeyError: 'slip'", 20)
    assert load_replay(Path(error.replay)).check is None
    assert (report.findings, report.exit_code) == ((), 3)


@pytest.mark.parametrize("error", [RuntimeError("slip"), asyncio.CancelledError(), SystemExit(0)])
def test_a_target_that_raises_could_not_be_tested(error):
    report = run_plan(plan(target=raising(error), examples=3))
    assert [(error.source, error.occurrences) for error in report.errors] == [("target", 6)]
    assert (set(verdicts(report).values()), report.exit_code) == ({"inconclusive"}, 3)


def test_a_generator_that_raises_does_not_stop_other_suites():
    broken = replace(CALM, strategy=drawn_from(lambda draw: 1 / 0))
    report = run_plan(plan(suites=(broken, ERRORS)))
    assert [error.source for error in report.errors] == ["generator of calm"]
    assert report.exit_code == 1


def test_a_worker_that_dies_is_a_harness_error():
    class Dying(Toy):
        def run(self, scenario):
            os._exit(1)

    report = run_plan(plan(target=Dying()), jobs=2)
    assert ([error.source for error in report.errors], report.exit_code) == (["worker process"], 3)


def test_refused_scenarios_make_clauses_unsupported():
    report = run_plan(plan(target=raising(Unsupported("no stores")), examples=2))
    assert {(c.verdict, c.note) for c in report.clauses} == {("unsupported", "no stores")}
    assert report.exit_code == 3


def test_a_mixed_suite_applies_every_clause_and_counts_feature_pairs():
    features = {"z": lambda trace: True, "y": lambda trace: False, "x": lambda trace: True}
    swarm = replace(ERRORS, name="swarm", all_clauses=True, features=features, examples=12)
    report = run_plan(plan(suites=(swarm,)))
    assert set(verdicts(report)) == {clause.id for clause in CLAUSES} - {"toy.never"}
    pairs = {pair.features: pair.scenarios for pair in report.suites[0].pairs}
    assert pairs == {("x", "y"): 0, ("x", "z"): 12, ("y", "z"): 0}


def test_derived_scenarios_share_one_comparison_run():
    base = Scenario(graph=chain(Node(name="a")), store=Store(), heal=True, twin=Twin(seed=9))
    suite = replace(CALM, strategy=drawn_from(lambda draw: Drawn(base, ("crash",), points=None)))
    toy = Toy()
    assert run_plan(plan(target=toy, suites=(suite,))).scenarios == 4
    assert sum(scenario.twin is None for scenario in toy.played) == 1


def test_targets_keep_their_own_replay_files():
    toys = (Toy(), Toy(version="2.0"), Toy(name="../other toy"))
    paths = {run_plan(plan(target=toy, suites=(ERRORS,))).findings[0].replay for toy in toys}
    assert {Path(path) for path in paths} == set(Path(".stepstorm/findings").iterdir())
    assert len(paths) == 3


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_stopped_run_keeps_what_it_found(jobs):
    report = run_plan(plan(examples=10**9), jobs=jobs, watcher=StopAfter(30))
    assert (report.interrupted, report.exit_code) == (True, 1)
    assert Path(report.findings[0].replay).exists()


def test_a_stopped_run_without_findings_is_not_clean():
    report = run_plan(plan(target=Toy(buggy=False)), watcher=StopAfter(5))
    assert (report.scenarios, report.exit_code) == (5, 3)


def test_what_follows_a_derailing_violation_is_no_finding_of_its_own():
    def broken_at(seq):
        def judge(trace, profile):
            """It never holds."""
            yield Violation("broken", "one thing", "another", (seq,))

        return judge

    clauses = [
        Clause("toy.before", "calm", "documented", broken_at(1)),
        Clause("toy.cause", "calm", "documented", broken_at(2), derailing=("broken",)),
        Clause("toy.with", "calm", "documented", broken_at(2)),
        Clause("toy.after", "calm", "documented", broken_at(3)),
    ]
    report = run_plan(plan(clauses=clauses, suites=(CALM,), examples=1))
    assert [finding.check for finding in report.findings] == ["toy.before", "toy.cause"]


def test_a_violation_that_eclipses_the_rest_stands_alone():
    def judge(trace, profile):
        yield Violation("earlier", "one thing", "another", (1,))
        yield Violation("eclipsing", "one thing", "another", (2,), eclipses=True)

    report = run_plan(plan(clauses=[replace(SURFACES, judge=judge), ENDS], examples=1))
    assert [finding.kind for finding in report.findings] == ["eclipsing"]
