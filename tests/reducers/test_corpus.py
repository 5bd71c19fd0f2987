"""One seed of some of the corpus. `make reducers` runs all of it on ten."""

from importlib import import_module

import pytest

from stepstorm.api.reducers import REFERENCE, options_of
from stepstorm.fixtures.reducers.campaign import MODULES, disagreements
from stepstorm.harness.reducers.discovery import discover
from stepstorm.harness.reducers.report import LAWS
from stepstorm.harness.reducers.run import examine_all

CORPUS = "stepstorm.fixtures.reducers"
# Those that the harness has a rule of its own for.
ODD_ONES = {
    "everyday": ("plain_object", "last_three"),
    "agents": ("touch", "worst"),
    "loose": ("best_score", "one_system_message"),
    "services": ("cite", "unique_lines", "patch_from_dict"),
    "assistants": ("newer_note",),
    "pipelines": ("sampled_trace", "last_errors"),
    "corners": ("delete_marked", "add_languages", "put_pairs"),
}


@pytest.mark.parametrize("module", MODULES)
def test_each_reducer_of_the_corpus_has_a_label(module):
    labels = import_module(module).label
    assert sorted(subject.name for subject in discover([module], True)) == sorted(labels)


@pytest.mark.campaign
@pytest.mark.usefixtures("other_hash_seeds")
def test_verdicts_match_their_labels_and_counterexamples_fail():
    module = f"{CORPUS}.corners"
    reducers = discover([module], all_functions=True)[::4]
    report = examine_all(reducers, options_of([], 1, 400), REFERENCE, [module])
    assert report.errors == ()
    assert [it for it in disagreements(module, report) if not it.endswith("not found")] == []
    assert failing_scripts(report) > 0


@pytest.mark.usefixtures("one_process")
@pytest.mark.slow
def test_the_odd_ones():
    modules = {name: import_module(f"{CORPUS}.{name}") for name in ODD_ONES}
    chosen = [(modules[part], name) for part, names in ODD_ONES.items() for name in names]
    specs = [f"{module.__name__}:{name}" for module, name in chosen]
    report = examine_all(discover(specs), options_of([], 1, 30), REFERENCE, specs)
    assert report.errors == ()
    for (module, name), found in zip(chosen, report.reducers, strict=True):
        required = [found.laws[law] for law in LAWS[:3]]
        assert (name, required) == (name, module.label.statuses(name)[:3])
    assert failing_scripts(report) >= 10


def failing_scripts(report):
    """How many counterexamples were run. Each must fail."""
    steady = {it.name for it in report.reducers if it.laws["deterministic"] == "holds"}
    scripts = [
        it
        for it in (*report.findings, *report.advice)
        # The scripts about hash seeds start eight processes each; test_laws runs one.
        if "subprocess" not in it.counterexample
        and (it.reducer in steady or it.check == "deterministic")
    ]
    for evidence in scripts:
        expected = (AssertionError, AttributeError, TypeError, LookupError, ValueError)
        with pytest.raises(expected if evidence.check in ("raises", "round-trip") else expected[0]):
            exec(evidence.counterexample, {})
    return len(scripts)
