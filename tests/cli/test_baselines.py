import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from stepstorm.api import engines as api
from stepstorm.api import gating
from stepstorm.harness.report.baselines import baseline_text, load_baseline
from stepstorm.harness.targets.target import Unsupported

from ..conformance import toys

FOUND = "toy.surfaces/swallowed"
TOY = ("run", "--target", "toy", "--seed", 1)
GATE = ("--baseline", "known.json")
SAMPLE = Path(__file__).parents[1] / "samples" / "baseline-1.json"


@pytest.fixture(autouse=True)
def nothing_shipped(monkeypatch):
    monkeypatch.setattr(gating, "SHIPPED", {})


@pytest.fixture
def known(cli):
    assert cli(*TOY, *GATE, "--update-baseline").code == 0
    return Path("known.json")


def edit(path, change):
    document = json.loads(path.read_bytes())
    change(document)
    path.write_text(json.dumps(document))


def report():
    return json.loads(Path("r.json").read_bytes())


def test_a_known_finding_passes_on_any_seed_and_is_not_shrunk_again(cli, known):
    outcome = cli("run", "--target", "toy", "--seed", 2, *GATE, "--json", "r.json")
    assert outcome.code == 0
    assert "shrinking" not in outcome.out
    assert report()["findings"] == []
    assert [each["id"] for each in report()["baseline"]["known"]] == [FOUND]
    assert {c["id"]: c["verdict"] for c in report()["clauses"]}["toy.surfaces"] == "fail"


def test_another_kind_of_violation_of_a_known_clause_fails(cli, known):
    edit(known, lambda d: d["entries"][0].update(id="toy.surfaces/other"))
    assert cli(*TOY, *GATE, "--json", "r.json").code == 1
    assert [finding["id"] for finding in report()["findings"]] == [FOUND]


def test_a_mended_engine_makes_the_entry_stale(cli, known):
    outcome = cli("run", "--seed", 1, *GATE)
    assert outcome.code == 1
    assert f"STALE {FOUND} no longer shows. Drop its entry." in outcome.out


def test_an_entry_whose_witness_passes_excuses_nothing(cli, known):
    edit(known, lambda d: d["entries"][0]["witness"]["graph"]["nodes"][0].pop("steps"))
    assert cli(*TOY, *GATE, "--json", "r.json").code == 1
    assert [finding["id"] for finding in report()["findings"]] == [FOUND]
    assert [entry["id"] for entry in report()["baseline"]["stale"]] == [FOUND]


def test_a_refused_witness_is_neither_known_nor_stale(cli, known, monkeypatch):
    class Picky(toys.Toy):
        def run(self, scenario):
            if scenario.store is None:
                raise Unsupported("it needs a store")
            return super().run(scenario)

    picky = SimpleNamespace(profile="spec", load=lambda: Picky("picky", buggy=False))
    monkeypatch.setitem(api.TARGETS, "picky", picky)
    outcome = cli("run", "--target", "picky", *GATE, "--update-baseline")
    assert (outcome.code, f"Not checked: {FOUND}" in outcome.out) == (0, True)
    assert FOUND in known.read_text()


def test_an_update_keeps_reasons_and_changes_nothing_else(cli, known):
    known.write_text(known.read_text().replace('"reason": "', '"reason": "Tracked: naïve 文. '))
    before = known.read_bytes()
    assert cli("run", "--target", "toy", "--seed", 5, *GATE, "--update-baseline").code == 0
    assert known.read_bytes() == before


def test_an_update_drops_what_is_mended_and_says_so(cli, known):
    outcome = cli("run", "--seed", 1, *GATE, "--update-baseline")
    assert (outcome.code, f"Dropped: {FOUND}" in outcome.out) == (0, True)
    assert json.loads(known.read_bytes())["entries"] == []


def test_a_run_with_harness_errors_leaves_the_file_alone(cli, known, monkeypatch):
    before = known.read_bytes()
    monkeypatch.setattr(toys.Toy, "run", lambda self, scenario: 1 / 0)
    outcome = cli(*TOY, *GATE, "--update-baseline")
    assert (outcome.code, known.read_bytes()) == (3, before)
    assert "left as it was" in outcome.err


def test_shipped_witnesses_add_what_the_search_misses(cli, known, monkeypatch):
    monkeypatch.setattr(gating, "SHIPPED", {"toy-1.0": known.resolve()})
    for saved in Path(".stepstorm/findings").iterdir():
        saved.unlink()
    assert cli(*TOY, "--examples", 1).code == 0
    assert cli(*TOY, "--examples", 1, "--baseline", "new.json", "--update-baseline").code == 0
    assert FOUND in Path("new.json").read_text()
    assert cli(*TOY, "--baseline", "toy-1.0").code == 0
    assert "ships with" in cli(*TOY, "--baseline", "toy-1.0", "--update-baseline").err


@pytest.mark.parametrize(("version", "code", "unchecked"), [("1.0", 0, [FOUND]), ("1.1", 1, [])])
def test_a_shipped_entry_goes_stale_only_on_another_release(
    cli, known, monkeypatch, version, code, unchecked
):
    monkeypatch.setattr(gating, "SHIPPED", {"toy-1.0": known.resolve()})
    monkeypatch.setattr(api.TARGETS["toy"], "load", lambda: toys.Toy(version=version, buggy=False))
    assert cli(*TOY, "--baseline", "toy-1.0", "--json", "r.json").code == code
    assert report()["baseline"]["unchecked"] == unchecked


def test_a_saved_finding_is_replayed_by_later_runs(cli):
    assert cli(*TOY, "--examples", 1).code == 0
    assert cli(*TOY).code == 1
    outcome = cli(*TOY, "--examples", 1)
    assert (outcome.code, "this run's search did not meet it" in outcome.out) == (1, True)
    assert cli(*TOY, "--suite", "calm").code == 0
    assert cli("run", "--examples", 1).code == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_baseline_saved_on_windows_reads_the_same(cli, known, encoding):
    Path("my file é.json").write_bytes(known.read_text().replace("\n", "\r\n").encode(encoding))
    assert cli(*TOY, "--baseline", "my file é.json").code == 0


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda d: d.update(format=2), "Upgrade stepstorm"),
        (lambda d: d.update(command="lint"), "a baseline for `lint`"),
        (lambda d: d.pop("entries"), "no baseline"),
        (lambda d: d["entries"].append(d["entries"][0]), f"two entries for {FOUND}"),
        (lambda d: d["entries"][0].pop("reason"), "entries.0.reason"),
        (lambda d: d["entries"][0].pop("witness"), f"witness of {FOUND}"),
    ],
)
def test_a_bad_baseline_is_refused_and_never_overwritten(cli, known, change, complaint):
    edit(known, change)
    before = known.read_bytes()
    outcome = cli(*TOY, *GATE, "--update-baseline")
    assert (outcome.code, known.read_bytes()) == (2, before)
    assert complaint in outcome.err


def test_a_merge_conflict_is_named_as_the_cause(cli, known):
    known.write_text(known.read_text().replace("    {", "<<<<<<< HEAD\n=======\n>>>>>>> b\n    {"))
    outcome = cli(*TOY, *GATE, "--update-baseline")
    assert (outcome.code, "merge conflict at line 6" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("--baseline", "absent.json"), "Make it with --update-baseline"),
        (("--update-baseline",), "Add --baseline FILE"),
        ((*GATE, "--update-baseline", "--json", "known.json"), "would overwrite"),
        (("--json", "same", "--html", "same"), "would overwrite the file of --json"),
    ],
)
def test_wrong_flags(cli, arguments, complaint):
    outcome = cli(*TOY, *arguments)
    assert (outcome.code, complaint in outcome.err) == (2, True)


def test_format_1_opens_whole():
    assert baseline_text(load_baseline(SAMPLE, "run")) == SAMPLE.read_text(encoding="utf-8")


def test_a_witness_that_is_also_shipped_is_played_once(cli, known, monkeypatch):
    def scenarios_played():
        mended = toys.Toy(buggy=False)
        monkeypatch.setattr(api.TARGETS["toy"], "load", lambda: mended)
        assert cli(*TOY, *GATE, "--examples", 1).code == 1
        return mended.played

    shutil.rmtree(".stepstorm")
    alone = scenarios_played()
    monkeypatch.setattr(gating, "SHIPPED", {"toy-1.0": known.resolve()})
    assert scenarios_played() == alone
