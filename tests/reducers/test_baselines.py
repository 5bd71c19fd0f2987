"""An entry excuses one statement."""

import json
import shutil
from pathlib import Path

import pytest
from manual import ROOT

SAMPLES = ROOT / "tests/samples"
GATE = ("--baseline", "known.json", "--examples", "12")
# The release wrote reducers-baseline-1.json for this module.
LEDGER = """
import time, uuid

def extend(left: list[int], right: list[int]) -> list[int]:
    left += right
    return left

def stamp(left: list[str], right: str) -> list[str]:
    return [*left, f"{right} at {time.time()}"]

def send(address: str, text: str) -> str:
    return text
"""
WORSE = LEDGER.replace("    return left\n", "    left.sort()\n    return left\n").replace(
    "    return [*left", "    left = [*left, uuid.uuid4().hex]\n    return [*left"
)
# By line. Baselines store these, so they must never change.
ENTRIES = {
    9: "no-mutation/twice/4d9a04",
    11: "no-mutation/twice/050607",
    16: "deterministic/drawn/1339bb",
    17: "deterministic/drawn/0b82e0",
    18: "deterministic/drawn/f9d812",
    19: "deterministic/drawn/4e4098",
    23: "deterministic/ordered/706205",
    30: "deterministic/ordered/caf129",
    34: "deterministic/numbered/7b130d",
    35: "deterministic/numbered/5b64d0",
}


def codes(outcome):
    return [it["source"]["code"] for it in outcome.report["findings"]]


@pytest.mark.long
def test_a_released_baseline_excuses_its_own_bugs_and_no_others(cli, project):
    def gate(source, seed, *more):
        spec = project("ledger.py", source)
        return cli("reducers", spec, *GATE, "--seed", seed, *more, "--json", f"{seed}.json")

    shutil.copy(SAMPLES / "reducers-baseline-1.json", "known.json")
    outcome = gate(WORSE, "1")
    assert (outcome.code, codes(outcome)) == (
        1,
        ["left.sort()", "left = [*left, uuid.uuid4().hex]"],
    )

    outcome = gate(LEDGER, "2", "--update-baseline")
    assert (outcome.code, len(outcome.report["baseline"]["known"])) == (0, 2)
    assert [it["name"] for it in outcome.report["reducers"]] == ["extend", "stamp"]
    assert "Breaks 2: fixes 0" in cli("diff", "2.json", "1.json").out

    moved = "\n\n" + LEDGER.replace("left += right", "# Quicker.\n    left += (right)")
    assert gate(moved, "3", "--junit", "j.xml").code == 0
    assert "<failure" not in Path("j.xml").read_text(encoding="utf-8")
    assert codes(gate(WORSE, "1")) == ["left.sort()", "left = [*left, uuid.uuid4().hex]"]


@pytest.mark.usefixtures("one_process")
@pytest.mark.long
def test_a_released_entry_does_not_pass_to_another_kind_of_bug(cli, project):
    shutil.copy(SAMPLES / "reducers-baseline-1.json", "known.json")
    spec = project("ledger.py", LEDGER.replace("time.time()", "random()") + "from random import *")
    outcome = cli("reducers", spec, *GATE, "--seed", "1", "--json", "r.json")
    assert [it["summary"] for it in outcome.report["findings"]] == [
        "stamp depends on the random seed"
    ]
    assert [it["id"] for it in outcome.report["baseline"]["stale"]] == ["deterministic/stamp"]


@pytest.mark.usefixtures("one_process")
def test_a_released_replay_file_may_name_a_function_that_nothing_declares(cli, project):
    project("notes.py", LEDGER.replace("extend", "group"))
    shutil.copy(SAMPLES / "reducers-replay-1.json", "kept.json")
    outcome = cli("replay", "kept.json", "--json", "r.json")
    assert (outcome.code, [it["name"] for it in outcome.report["reducers"]]) == (1, ["group"])


@pytest.mark.usefixtures("other_hash_seeds")
@pytest.mark.parametrize("seed", ["1", pytest.param("2", marks=pytest.mark.long)])
@pytest.mark.slow
def test_each_cause_is_a_finding_of_its_own_on_any_seed(cli, project, seed):
    source = """
        import itertools, random, secrets, time, uuid
        from collections import Counter

        serials, tickets = itertools.count(), itertools.count()

        def twice(left: list[int], right: int):
            if right > 0:
                left.append(right)
            else:
                left.append(right)
            return left

        def drawn(left: list[dict[str, str]], right: str):
            harmless = time.time()
            item = {"id": str(uuid.uuid4())}
            item["at"] = str(time.time())
            item["nonce"] = secrets.token_hex()
            item["lot"] = str(random.random())
            return [*left, item]

        def unique(items):
            return list(set(items))

        def ordered(left: list[str], right: list[str]):
            out = {}
            for harmless in {"a", "b", "c"}:
                out[harmless] = len(left)
            out["old"] = unique([*left, "p", "q", "r", "s"])
            out["new"] = [*{*right, "p", "q", "r", "s"}]
            return [str(sorted(out.items()))[:99]]

        def numbered(left: list[list[int]], right: int):
            item = [next(serials)]
            item.append(next(tickets))
            harmless = [*left, item]
            return harmless
    """
    words = ("--all-functions", "--seed", seed, "--examples", "20", "--json", "r.json")
    findings = cli("reducers", project("many.py", source), *words).report["findings"]
    assert {it["source"]["line"]: it["entry"] for it in findings} == ENTRIES
    firsts = sorted(it["source"]["line"] for it in findings if it["id"] == it["group"])
    assert (firsts, len({it["id"] for it in findings})) == ([9, 16, 23, 34], 10)


@pytest.mark.usefixtures("one_process")
@pytest.mark.long
def test_a_stored_finding_is_not_gone_because_its_seed_now_draws_other_cases(cli, project):
    source = """
        def merge(left: list[int], right: int):
            if len(left) == 3 and sum(left) == right:
                left.append(right)
            return [*left, right]
    """
    spec = project("rare.py", source) + ":merge"
    words = ("reducers", spec, "--examples", "12", "--seed", "6")
    assert cli(*words).code == 0, "the test needs a seed that misses the bug"
    search, head = {"seed": 6, "examples": 12}, {"format": 1, "command": "reducers"}
    replay = {**head, **search, "spec": spec, "reducer": "merge", "check": "no-mutation"}
    Path("kept.json").write_text(json.dumps(replay))
    entry = {"id": "no-mutation/merge", "reason": "Rare.", "witness": search}
    Path("known.json").write_text(json.dumps({**head, "entries": [entry]}))

    def gate():
        return cli(*words, "--baseline", "known.json", "--json", "r.json").report["baseline"]

    assert cli("replay", "kept.json").code == 1
    assert [it["id"] for it in gate()["known"]] == [entry["id"]]

    project("rare.py", source.replace("left.append(right)", "return left"))
    assert cli("replay", "kept.json").code == 0
    assert [it["id"] for it in gate()["stale"]] == [entry["id"]]
