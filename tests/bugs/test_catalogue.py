"""Each entry is whole, and all that is made from the catalogue fits it."""

import re

import pytest
import shipped_baselines
from bug_examples import examples
from known_findings import ROOT, script_of

from stepstorm.properties.bugs.catalogue import BUGS, catalogue_for
from stepstorm.properties.bugs.releases import JS, PYTHON, RELEASES

SEEN = [(bug, seen) for bug in BUGS for seen in bug.seen]


def test_ids_are_unique_and_cannot_be_taken_for_a_clause():
    ids = [bug.id for bug in BUGS]
    assert len(set(ids)) == len(ids)
    assert [id for id in ids if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)+", id)] == []


def test_each_version_is_a_release_that_was_tried_and_each_link_is_upstream():
    link = r"https://github\.com/langchain-ai/langgraph(js)?/(issues|pull)/\d+"
    for bug, seen in SEEN:
        tried = tuple(version for version in RELEASES[seen.engine] if version in seen.versions)
        assert seen.versions == tried != (), bug.id
        assert all(re.fullmatch(link, url) for url in seen.upstream), bug.id


def test_each_bug_has_an_example_and_each_example_is_of_a_release_that_has_it():
    assert {it.bug for it in examples()} == {bug.id for bug in BUGS}
    due = {(bug.id, seen.engine, version) for bug, seen in SEEN for version in seen.versions}
    assert {(it.bug, it.engine, it.version) for it in examples()} <= due


@pytest.mark.parametrize("engine", RELEASES)
def test_each_bug_has_a_script_and_each_script_a_bug(engine):
    due = {ROOT / script_of(engine, bug.id) for bug in catalogue_for(engine).bugs}
    assert set(ROOT.glob(script_of(engine, "*"))) == due
    assert [path for path in due if "stepstorm" in path.read_text(encoding="utf-8")] == []


@pytest.mark.parametrize("engine", RELEASES)
def test_the_shipped_baseline_is_made_from_the_catalogue(engine):
    shipped = shipped_baselines.path_of(engine).read_text(encoding="utf-8")
    assert shipped == shipped_baselines.text_of(engine), "run: make catalogue"


@pytest.mark.parametrize(
    ("names", "engine"),
    [
        (("langgraph", "spec"), PYTHON),
        (("fork", "langgraph-python"), PYTHON),
        (("fork", "spec", "langgraph-js"), JS),
        (("reference", "spec", ""), ""),
    ],
)
def test_an_engine_gets_the_bugs_of_its_name_profile_or_baseline(names, engine):
    catalogue = catalogue_for(*names)
    assert (catalogue.engine, bool(catalogue.bugs)) == (engine, bool(engine))
