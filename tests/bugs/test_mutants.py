"""A mutant of the reference engine passes for a bug of LangGraph only if it is that bug."""

from contextlib import closing
from itertools import islice

import pytest

from stepstorm.fixtures.mutants import MUTANTS
from stepstorm.fixtures.mutants.matrix import plan_for
from stepstorm.harness.conformance.runner import Runner
from stepstorm.harness.conformance.totals import Totals
from stepstorm.harness.conformance.work import judge_all, minimise
from stepstorm.properties.bugs.catalogue import catalogue_for
from stepstorm.properties.bugs.releases import JS, PYTHON, RELEASES
from stepstorm.properties.bugs.versions import has_bug

TRULY_KNOWN = {
    "falsy_response_has_no_status": {PYTHON: {"requests-4xx-retried"}},
    "finished_handler_runs_again": {
        PYTHON: {"handler-reruns-on-resume"},
        JS: {"handler-reruns-on-resume"},
    },
    "handler_never_timed": {
        PYTHON: {"handler-ignores-default-timeout"},
        JS: {"handler-ignores-default-timeout"},
    },
    "run_id_dropped": {JS: {"run-id-missing"}},
    "task_error_ends_run": {JS: {"task-error-bypasses-node"}},
}
"""These do what a pinned release does, so its baseline excuses them."""

SAMPLE = ("cache_key_ignores_input", "run_id_dropped")
SEEDS = {"breakpoint_sees_one_task": 2}
"""For those that their own suite does not meet on seed 1."""
ENOUGH = 5
"""Failing scenarios. A run has more, and so more chances of one that meets no trigger."""


def shrunk_findings(mutant):
    """Each as a trace, a clause and a violation."""
    plan = plan_for(mutant, [mutant.suite], SEEDS.get(mutant.name, 1))
    with closing(judge_all(plan)) as judged:
        for failing in islice((each for each in judged if each.bugs), ENOUGH):
            found = Totals()
            found.add(mutant.suite, failing)
            for example in (it for it in found.examples.values() if it.key[:2] in failing.bugs):
                [shrunk] = minimise(plan, example, lambda _: False).examples.values()
                trace = Runner(mutant, plan.profile, ()).examine(shrunk.scenario).trace
                yield trace, shrunk.check, shrunk.violation


def excusing_bugs(mutant):
    """By engine, if all the findings are of bugs that its pinned release has."""
    excusing = {engine: set() for engine in RELEASES}
    with closing(shrunk_findings(mutant)) as findings:
        while excusing and (finding := next(findings, None)):
            for engine in list(excusing):
                catalogue = catalogue_for(engine)
                bug = catalogue.get(catalogue.match(*finding))
                if bug and has_bug(bug, engine, RELEASES[engine][-1]):
                    excusing[engine].add(bug.id)
                else:
                    del excusing[engine]
    return excusing


@pytest.mark.parametrize(
    "name",
    [pytest.param(it, marks=() if it in SAMPLE else pytest.mark.campaign) for it in MUTANTS],
)
def test_a_mutant_is_excused_only_as_the_bug_that_it_is(name):
    assert excusing_bugs(MUTANTS[name]) == TRULY_KNOWN.get(name, {})
