"""No verdict rests on how fast the machine is, or on what a function or a field is called."""

import pytest

from stepstorm.harness.reducers.calls import loops

EVERY = ("--all-functions", "--seed", "1", "--examples", "12")


@pytest.fixture(autouse=True)
def count_at_once(monkeypatch):
    monkeypatch.setattr(loops, "_TICK_SECONDS", 0.01)


@pytest.mark.long
def test_a_slow_reducer_is_no_finding(cli, project):
    source = """
        import itertools, time
        from time import sleep

        done = set()

        def sleeps(left: int, right: int):
            sleep(600)
            time.sleep(600)
            return right

        def polls(left: int, right: int):
            deadline = time.monotonic() + 5
            while time.monotonic() < deadline:
                pass
            return right

        class Tally:
            turns = 0

        def computes(left: int, right: int):
            "Its variables stand still, and yet each loop gets on."
            if not done:
                done.add(1)
                while Tally.turns < 400_000:
                    Tally.turns += 1
            return right

        def burns(left: int, right: int):
            if not done:
                done.add(1)
                deadline = time.process_time() + 0.15
                while time.process_time() < deadline:
                    pass
            return right

        def repeats(left: int, right: int):
            for _ in () if done else itertools.repeat(None, 150_000):
                turn = 0
                while turn < 2:
                    turn += 1
            done.add(1)
            return right
    """
    outcome = cli("reducers", project("slow.py", source), *EVERY, "--json", "r.json")
    assert outcome.code == 0
    assert {it["laws"]["deterministic"] for it in outcome.report["reducers"]} == {"holds"}


@pytest.mark.slow
def test_an_endless_loop_is_found_and_hides_no_other_bug(cli, project, monkeypatch):
    monkeypatch.setattr(loops, "MAX_STEPS", 300_000)
    monkeypatch.setattr(loops, "MAX_GROWTH", 2**25)
    source = """
        def spins(left: int, right: int):
            while True: pass

        def counts(left: list[int], right: int):
            while right % 2:
                right += 2
            left.append(right)
            return left

        def retries(left: int, right: bool):
            while True:
                try:
                    return left // right
                except:
                    continue

        def grows(left: int, right: int):
            items = [left]
            for item in items:
                items.append([item])
    """
    outcome = cli("reducers", project("endless.py", source), *EVERY, "--json", "r.json")
    assert {it["id"]: it["source"]["code"] for it in outcome.report["findings"]} == {
        "terminates/spins": "while True: pass",
        "terminates/counts": "while right % 2:",
        "no-mutation/counts": "left.append(right)",
        "terminates/retries": "while True:",
        "terminates/grows": "for item in items:",
    }


def test_the_time_limit_gives_neither_a_finding_nor_a_pass(cli, project):
    source = """
        import os, signal, threading

        def blocks(left: int, right: int):
            threading.Event().wait()

        def killed(left: int, right: int):
            os.kill(os.getpid(), signal.SIGKILL)
    """
    file = project("blocked.py", source)
    for name, limit, said in (("blocks", "0.3", "--time-limit"), ("killed", "600", "SIGKILL")):
        outcome = cli("reducers", f"{file}:{name}", "--time-limit", limit, "--json", "r.json")
        assert (outcome.code, outcome.report["findings"]) == (3, [])
        assert {it["verdict"] for it in outcome.report["clauses"]} == {"inconclusive"}
        assert said in outcome.out


@pytest.mark.usefixtures("one_process")
def test_a_field_s_name_hides_no_value_of_its_type(cli, project):
    source = """
        from typing import TypedDict

        class Batch(TypedDict):
            count: int

        def clamp(left: int, right: Batch):
            right["count"] = max(right["count"], 1)
            return left + right["count"]
    """
    outcome = cli("reducers", project("batches.py", source), *EVERY, "--json", "r.json")
    assert [it["id"] for it in outcome.report["findings"]] == ["no-mutation/clamp"]
