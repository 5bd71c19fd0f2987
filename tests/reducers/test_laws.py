"""What the corpus cannot hold: reducers that misbehave, and the traps of the harness itself."""

import subprocess
import sys

import pytest

EVERY = ("--all-functions", "--seed", "1")


def statuses(outcome, law):
    return {it["name"]: it["laws"][law] for it in outcome.report["reducers"]}


def by_id(outcome):
    return {it["id"]: it for it in outcome.report["findings"] + outcome.report["advice"]}


@pytest.mark.slow
def test_a_reducer_that_hangs_exits_or_raises_does_not_stop_the_others(cli, project):
    source = """
        import os, time

        def waits(left: int, right: int):
            while right == 3:
                time.sleep(0.01)
            return left

        def dies(left: int, right: int):
            os._exit(7)

        def divides(left: int, right: int):
            print("chatter")
            return left // right

        def refuses(left: int, right: int):
            raise NotImplementedError

        async def awaited(left: int, right: int):
            return left
    """
    outcome = cli(
        "reducers", project("rough.py", source), *EVERY, "--examples", "60", "--json", "r.json"
    )
    found = by_id(outcome)
    assert outcome.code == 1
    assert [it["id"] for it in outcome.report["findings"]] == [
        "terminates/waits",
        "terminates/dies",
        "raises/divides",
    ]
    assert found["terminates/waits"]["counterexample"].endswith(", 3)")
    assert found["raises/divides"]["counterexample"].endswith("divides(0, 0)")
    assert found["raises/divides"]["source"]["code"] == "return left // right"
    untested = {name for name, it in statuses(outcome, "no-mutation").items() if it != "holds"}
    assert untested == {"waits", "dies", "refuses", "awaited"}
    assert "chatter" not in outcome.out + outcome.err


@pytest.mark.usefixtures("other_hash_seeds")
@pytest.mark.slow
def test_hidden_inputs_are_varied_and_real_dates_survive(cli, project):
    # freezegun leaves a module alone by default if its name begins like this one's.
    source = """
        from datetime import date, datetime
        from time import time

        def by_set(left: list[str], right: list[str]):
            return list(set(left + right))

        def seconds(left: int, right: int, clock=time):
            return right + int(clock())

        def today(left: str, right: str):
            return right + str(date.today())

        def newest(left: datetime, right: datetime):
            return max(left, right)

        def clips(left: list[dict[str, str]], right: dict[str, str]):
            if len(right["text"]) > 2000:
                right["text"] = right["text"][:2000]
            return [*left, right]
    """
    spec = project("queue_state.py", source)
    outcome = cli("reducers", spec, *EVERY, "--examples", "40", "--json", "r.json")
    assert sorted(it["id"] for it in outcome.report["findings"]) == [
        "deterministic/by_set",
        "deterministic/seconds",
        "deterministic/today",
        "no-mutation/clips",
    ]
    found = by_id(outcome)
    assert len(found["no-mutation/clips"]["counterexample"]) < 250
    script = found["deterministic/by_set"]["counterexample"]
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ran.stderr.splitlines()[-1] == "AssertionError"


@pytest.mark.usefixtures("one_process")
@pytest.mark.slow
def test_each_engine_is_judged_by_its_own_serializer(cli, project):
    source = """
        import operator
        from datetime import datetime
        from typing import Annotated, TypedDict
        from stepstorm.engine import StateGraph, add_messages

        class State(TypedDict):
            path: Annotated[tuple[datetime, ...], operator.add]

        class Chat(State):
            messages: Annotated[list, add_messages]

        builder = StateGraph(Chat)
    """
    specs = [f"{project('paths.py', source)}:{name}" for name in ("State", "builder")]
    outcome = cli("reducers", *specs, "--seed", "1", "--examples", "20", "--json", "r.json")
    assert statuses(outcome, "round-trip") == {
        "State.path": "broken",
        "Chat.path": "holds",
        "Chat.messages": "holds",
    }
    assert [it["id"] for it in outcome.report["findings"]] == ["round-trip/State.path"]


@pytest.mark.usefixtures("one_process")
def test_only_the_engine_s_add_messages_may_make_up_ids(cli, project):
    source = """
        import uuid

        def add_messages(left: list[dict[str, str]], right: str):
            return [*left, {"content": right, "id": str(uuid.uuid4())}]

        def chat(left: list[dict[str, str]], right: str):
            return add_messages(left, right)
    """
    words = ("--all-functions", "--seed", "1", "--examples", "12", "--json", "r.json")
    findings = cli("reducers", project("langgraph_app.py", source), *words).report["findings"]
    assert [it["id"] for it in findings] == ["deterministic/add_messages", "deterministic/chat"]
