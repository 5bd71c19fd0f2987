import json
import shutil
from itertools import count
from pathlib import Path

import pytest

from stepstorm.api import engines as api
from stepstorm.harness.conformance import plan as planning
from stepstorm.harness.conformance.report import Shard
from stepstorm.harness.conformance.run import run_plan

from ..conformance import toys

TOY = ("run", "--target", "toy", "--seed", 3)


def read(name):
    return json.loads(Path(name).read_bytes())


def shards(cli, total, *arguments):
    for index in range(1, total + 1):
        shutil.rmtree(".stepstorm", ignore_errors=True)
        cli(*TOY, "--shard", f"{index}/{total}", "--json", f"{index}.json", *arguments)
    return [f"{index}.json" for index in range(1, total + 1)]


@pytest.mark.parametrize("batch_size", [250, 7], ids=["batches shared", "batches dealt out"])
@pytest.mark.parametrize("total", [3, *(pytest.param(n, marks=pytest.mark.long) for n in (1, 2))])
def test_merged_shards_are_the_whole_run(cli, monkeypatch, batch_size, total):
    monkeypatch.setattr(planning, "BATCH_SIZE", batch_size)
    whole = cli(*TOY, "--json", "whole.json")
    merged = cli("report", *reversed(shards(cli, total)), "--json", "merged.json")
    assert read("whole.json")["findings"]
    assert read("merged.json") == read("whole.json")
    assert (merged.code, whole.out.endswith(merged.out)) == (1, True)
    assert total == 1 or read("1.json")["scenarios"] < read("whole.json")["scenarios"]


def test_shards_that_are_not_one_whole_run_are_refused(cli):
    first, second = shards(cli, 2)
    cli("run", "--target", "toy", "--seed", 4, "--shard", "2/2", "--json", "other.json")
    for files, complaint in [
        ((first,), "shard 2/2 of toy 1.0 is missing"),
        ((first, first, second), "shard 1/2 of toy 1.0 is given twice"),
        ((first, "other.json"), "differ in their --seed"),
    ]:
        outcome = cli("report", *files)
        assert (outcome.code, complaint in outcome.err) == (2, True)
    assert "Merge them first" in cli("diff", first, second).err


def test_several_runs_share_a_page_but_no_json(cli):
    cli(*TOY, "--json", "toy.json")
    cli("run", "--json", "reference.json")
    assert cli("report", "reference.json").code == 0
    assert cli("report", "reference.json", "toy.json", "--html", "both.html").code == 1
    assert "toy 1.0" in Path("both.html").read_text(encoding="utf-8")
    assert "holds one run" in cli("report", "reference.json", "toy.json", "--json", "x").err


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("--shard", "0/2", "--seed", 1), "is no shard"),
        (("--shard", "3/2", "--seed", 1), "is no shard"),
        (("--shard", "1/2"), "must share a seed"),
        (("--time-budget", "soon"), "90s, 30m or 2h"),
        (("--time-budget", "1m", "--examples", 5), "Give only one"),
        (("--seed", "one"), "whole number, or random"),
    ],
)
def test_wrong_flags(cli, arguments, complaint):
    outcome = cli("run", *arguments)
    assert (outcome.code, complaint in outcome.err) == (2, True)


def test_under_ci_the_seed_is_fixed_unless_a_fresh_one_is_asked_for(cli, monkeypatch):
    def headings(*arguments):
        return {cli("run", "--examples", 1, *arguments).out.split("\n")[0] for _ in range(3)}

    assert len(headings()) > 1
    monkeypatch.setenv("CI", "true")
    assert headings() == {"Testing reference 1.0 (profile spec) with --seed 1"}
    assert len(headings("--seed", "random")) > 1


def test_a_timed_run_goes_past_the_usual_budget_and_ends_clean(cli, monkeypatch):
    ticks = count()
    monkeypatch.setattr(api, "real_monotonic", lambda: next(ticks))
    assert cli("run", "--time-budget", "3m", "--json", "r.json").code == 0
    played = {suite["name"]: suite["scenarios"] for suite in read("r.json")["suites"]}
    assert played["errors"] > toys.ERRORS.examples
    assert played["calm"] > toys.CALM.examples


def test_timed_shards_each_meet_every_suite_and_never_the_same_scenario(tmp_path):
    played = []
    for index in (1, 2):
        engine, ticks = toys.Toy(buggy=False), count()
        shard = Shard(index=index, count=2)
        plan = toys.plan(target=engine, shard=shard, time_is_up=lambda t=ticks: next(t) > 60)
        assert all(suite.scenarios for suite in run_plan(plan, folder=tmp_path).suites)
        played.append({scenario.model_dump_json() for scenario in engine.played})
    assert not played[0] & played[1]
