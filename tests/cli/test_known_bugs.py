"""Findings under their bugs, and baselines that excuse bugs, on a toy engine with two of them."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from stepstorm.api import engines as api
from stepstorm.api import gating
from stepstorm.harness.conformance.run import run_plan
from stepstorm.harness.model.bug import Bug, Catalogue, Seen
from stepstorm.properties.bugs.releases import RELEASES

from ..conformance import toys

FOUND = "toy.surfaces/swallowed"
TOY = ("run", "--target", "toy", "--seed", 1, "--json", "r.json")
GATE = ("--baseline", "known.json")


@dataclass
class Swallowing(toys.Toy):
    """Carries on past these statuses."""

    statuses: tuple[int, ...] = (404, 503)

    def run(self, scenario):
        steps = (step for node in scenario.graph.nodes for step in node.steps)
        raised = {step.error.status for step in steps if step.do == "fail"}
        history = super().run(scenario)
        if raised and raised <= set(self.statuses):
            return (*history[:-1], replace(history[-1], how="returned"))
        return history


def bug(id, harm, matches):
    words = {name: f"The {name} of {id}." for name in ("title", "trigger", "cause", "workaround")}
    return Bug(id=id, harm=harm, seen=(Seen("toy", ("1.0",)),), matches=matches, **words)


def status_is(status):
    return lambda it: it.attempts[0].failure.fault.status == status


NOT_FOUND = bug("not-found", "noise", status_is(404))
UNAVAILABLE = bug("unavailable", "lost work", status_is(503))
BOTH = Catalogue("toy", (NOT_FOUND, UNAVAILABLE))


def found(report):
    return [(it["id"], it["bug"]) for it in report["findings"]]


@pytest.fixture
def toy(cli, monkeypatch):
    monkeypatch.setattr(gating, "SHIPPED", {})

    def run(statuses, *options, catalogue=BOTH):
        target = Swallowing(buggy=False, statuses=statuses)
        monkeypatch.setattr(api.TARGETS["toy"], "load", lambda: target)
        monkeypatch.setattr(api, "catalogue_for", lambda *names, version: catalogue)
        code = cli(*TOY, *options).code
        return code, json.loads(Path("r.json").read_bytes())

    return run


def entries():
    return [entry["id"] for entry in json.loads(Path("known.json").read_bytes())["entries"]]


def test_two_bugs_under_one_id_are_two_findings_with_the_worst_first(toy, cli):
    _, report = toy((404, 503))
    assert found(report) == [(FOUND, "unavailable"), (f"{FOUND}/not-found", "not-found")]
    assert [(it["id"], it["findings"]) for it in report["bugs"]] == [
        ("unavailable", [FOUND]),
        ("not-found", [f"{FOUND}/not-found"]),
    ]
    for finding in report["findings"]:
        assert cli("replay", finding["replay"], "--json", "again.json").code == 1
        assert found(json.loads(Path("again.json").read_bytes())) == [(FOUND, finding["bug"])]


def test_an_unknown_finding_comes_first_and_no_entry_of_a_bug_excuses_it(toy):
    catalogue = Catalogue("toy", (NOT_FOUND,))
    assert toy((404,), *GATE, "--update-baseline", catalogue=catalogue)[0] == 0
    assert entries() == [f"{FOUND}/not-found"]
    code, report = toy((404, 503), *GATE, catalogue=catalogue)
    assert (code, found(report), report["bugs"]) == (1, [(FOUND, None)], [])
    assert [it["findings"] for it in report["baseline"]["bugs"]] == [[f"{FOUND}/not-found"]]
    _, report = toy((404, 503), catalogue=catalogue)
    assert [bug for _, bug in found(report)] == [None, "not-found"]


@pytest.mark.parametrize("made_with", [BOTH, Catalogue()], ids=["by bug", "by id"])
def test_another_bug_under_an_excused_id_is_red(toy, made_with):
    toy((404,), *GATE, "--update-baseline", catalogue=made_with)
    assert toy((404,), *GATE)[0] == 0
    code, report = toy((404, 503), *GATE)
    assert (code, found(report)) == (1, [(FOUND, "unavailable")])
    assert toy((404, 503), *GATE, "--update-baseline")[0] == 0
    assert (len(entries()), toy((404, 503), *GATE)[0]) == (2, 0)


def test_a_new_symptom_of_an_excused_bug_is_green(toy, monkeypatch):
    toy((404,), *GATE, "--update-baseline")
    echo = replace(toys.SURFACES, id="toy.echo")
    monkeypatch.setattr(api.registry, "CLAUSES", (*api.registry.CLAUSES, echo))
    code, report = toy((404,), *GATE)
    assert code == 0
    assert report["baseline"]["bugs"][0]["findings"] == ["toy.echo/swallowed", FOUND]
    Path("known.json").unlink()
    toy((404,), *GATE, "--update-baseline")
    assert len(entries()) == 1


def test_an_entry_is_stale_once_its_example_shows_something_else(toy):
    toy((404,), *GATE, "--update-baseline")
    narrower = Catalogue("toy", (replace(NOT_FOUND, matches=lambda it: False),))
    code, report = toy((404,), *GATE, catalogue=narrower)
    assert (code, found(report)) == (1, [(FOUND, None)])
    assert [it["id"] for it in report["baseline"]["stale"]] == [f"{FOUND}/not-found"]


def test_an_entry_outlives_a_change_of_its_bugs_id(toy):
    toy((404,), *GATE, "--update-baseline")
    renamed = Catalogue("toy", (replace(NOT_FOUND, id="missing"),))
    assert toy((404,), *GATE, catalogue=renamed)[0] == 0


def test_the_shards_of_a_gated_run_merge_into_its_bugs(toy, cli):
    toy((404,), *GATE, "--update-baseline")
    _, whole = toy((404, 503), *GATE)
    for part in (1, 2):
        toy((404, 503), *GATE, "--shard", f"{part}/2")
        Path("r.json").rename(f"{part}.json")
    assert cli("report", "1.json", "2.json", "--json", "merged.json").code in (0, 1)
    merged = json.loads(Path("merged.json").read_bytes())
    assert (merged["bugs"], merged["baseline"]) == (whole["bugs"], whole["baseline"])
    assert found(merged) == found(whole)


def has_two_nodes(sighting):
    return len(sighting.trace.scenario.graph.nodes) > 1


@pytest.mark.parametrize(
    ("matches", "due"), [(has_two_nodes, None), (lambda it: not has_two_nodes(it), "size")]
)
def test_it_is_the_shrunk_scenario_that_is_matched(matches, due, tmp_path):
    catalogue = Catalogue("toy", (bug("size", "noise", matches),))
    [finding] = run_plan(toys.plan(catalogue=catalogue), folder=tmp_path).findings
    [plain] = run_plan(toys.plan(), folder=tmp_path / "plain").findings
    assert (finding.bug, finding.occurrences) == (due, plain.occurrences)


def test_a_trigger_that_raises_is_an_error_and_excuses_nothing(tmp_path):
    catalogue = Catalogue("toy", (bug("broken", "noise", lambda it: 1 / 0),))
    report = run_plan(toys.plan(catalogue=catalogue), folder=tmp_path)
    assert [error.source for error in report.errors] == ["catalogue"]
    assert [finding.bug for finding in report.findings] == [None]


def test_an_entry_from_before_the_catalogue_covers_the_bugs_that_its_release_had(toy, monkeypatch):
    toy((404, 503), *GATE, "--update-baseline", catalogue=Catalogue())
    monkeypatch.setitem(RELEASES, "toy", ("1.0",))
    code, report = toy((404, 503), *GATE)
    assert (code, len(report["baseline"]["bugs"])) == (0, 2)


def test_a_shipped_entry_excuses_its_bug_on_its_own_release_even_if_its_example_passes(
    toy, monkeypatch
):
    toy((404,), *GATE, "--update-baseline")
    known = Path("known.json").resolve()
    known.write_text(known.read_text().replace('"status": 404', '"status": 500'))
    monkeypatch.setattr(gating, "SHIPPED", {"toy-1.0": known})
    code, report = toy((404,), "--baseline", "toy-1.0")
    assert (code, report["baseline"]["unchecked"]) == (0, [f"{FOUND}/not-found"])
    assert toy((404,), *GATE)[0] == 1
