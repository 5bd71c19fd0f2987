"""One seed of one part of the corpus. `make reducers` runs all of it on ten."""

import pytest

from stepstorm.cli.reducers_api import REFERENCE, options_of, subjects_of
from stepstorm.fixtures.reducers.campaign import MODULES, disagreements
from stepstorm.harness.reducers.run import examine_all

MODULE = "stepstorm.fixtures.reducers.pipelines"


@pytest.mark.parametrize("module", MODULES)
def test_each_reducer_of_the_corpus_has_a_label(module):
    labels = __import__(module, fromlist=["label"]).label
    assert sorted(subject.name for subject in subjects_of([module])) == sorted(labels)


def test_verdicts_match_their_labels_and_counterexamples_fail():
    report = examine_all(subjects_of([MODULE]), options_of([], 1, 200), REFERENCE, [MODULE])
    assert report.errors == ()
    assert list(disagreements(MODULE, report)) == []
    steady = {it.name for it in report.reducers if it.laws["deterministic"] == "holds"}
    scripts = [
        it
        for it in (*report.findings, *report.advice)
        # The scripts about hash seeds start eight processes each; test_laws runs one.
        if "subprocess" not in it.counterexample
        and (it.reducer in steady or it.check == "deterministic")
    ]
    assert len(scripts) > 30
    for evidence in scripts:
        expected = (AssertionError, TypeError, KeyError, ValueError)
        with pytest.raises(expected if evidence.check in ("raises", "round-trip") else expected[0]):
            exec(evidence.counterexample, {})
