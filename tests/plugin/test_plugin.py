"""The plugin as a user meets it: pytest in a child process, in a project of its own."""

import subprocess
import sys
import xml.etree.ElementTree as ET

import pytest

from stepstorm.cli.app import exit_code_of

MUTANT = "stepstorm.fixtures.mutants:one_attempt_too_many"
SEARCH = {"suites": ["retry"], "examples": 60}

APP = """
import operator
from typing import Annotated, TypedDict

import httpx

from stepstorm.engine import START, RetryPolicy, StateGraph


def extend(old: list[int], new: list[int]) -> list[int]:
    old += new
    return old


def join(old: list[int], new: list[int]) -> list[int]:
    return old + new


class State(TypedDict):
    log: Annotated[list[str], operator.add]


async def charge(state):
    async with httpx.AsyncClient() as client:
        (await client.post("https://pay.example/charges", json={"cents": 5})).raise_for_status()
    return {"log": ["charged"]}


builder = StateGraph(State).add_node(charge, retry_policy=RetryPolicy()).add_edge(START, "charge")
"""

TESTS = f"""
import asyncio
import time

import pytest

from stepstorm.testing import chaos_tests, engine_tests, reducer_tests

STUBS = {{"POST https://pay.example/charges": {{"ok": True}}}}

test_engine = engine_tests({MUTANT!r}, **{SEARCH!r})
test_reducers = reducer_tests("app.py:extend", "app.py:join", cases=30)
test_chaos = chaos_tests("app.py:builder", {{"log": []}}, stubs=STUBS)
test_unlisted_host = chaos_tests("app.py:builder", {{"log": []}}, stubs={{}})


def test_clock(virtual_clock, faults):
    began = time.monotonic()
    assert virtual_clock.run(faults.latency(3600, "late")) == "late"
    assert time.monotonic() - began == 3600


@pytest.mark.asyncio
async def test_asyncio():
    await asyncio.sleep(0.001)


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_anyio():
    await asyncio.sleep(0.001)


@pytest.mark.asyncio
async def test_clock_in_a_coroutine(virtual_clock):
    await asyncio.sleep(3600)
"""


def outcomes(project, *arguments):
    """By item: how it ended, with what text, and after how many seconds."""
    command = [sys.executable, "-m", "pytest", "--junitxml=out.xml", *arguments]
    subprocess.run(command, cwd=project, capture_output=True, check=False, timeout=300)
    cases = ET.parse(project / "out.xml").iter("testcase")
    return {
        case.get("name"): (
            (case[0].tag, case[0].text or case[0].get("message")) if len(case) else ("passed", "")
        )
        for case in cases
    }


def project_with(folder, tests):
    (folder / "app.py").write_text(APP)
    (folder / "test_mine.py").write_text(tests)
    return folder


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    return outcomes(project_with(tmp_path_factory.mktemp("my project"), TESTS))


def ended(serial, how, prefix):
    return [name for name, (tag, _) in serial.items() if tag == how and name.startswith(prefix)]


def test_a_user_sees_the_same_in_series_under_xdist_and_on_the_command_line(
    serial, tmp_path, monkeypatch, capsys
):
    assert "test_engine[retry.max-attempts]" in ended(serial, "failure", "test_engine")
    assert ended(serial, "passed", "test_engine[retry.")
    assert ended(serial, "skipped", "test_engine")
    assert ended(serial, "failure", "test_reducers") == ["test_reducers[extend]"]
    assert ended(serial, "passed", "test_reducers") == ["test_reducers[join]"]
    assert "test_chaos[fault-free]" in ended(serial, "passed", "test_chaos")
    assert any(
        "duplicate-effect" in serial[name][1] for name in ended(serial, "failure", "test_ch")
    )
    assert "pay.example" in serial[ended(serial, "failure", "test_unlisted_host")[0]][1]
    for name in ("test_clock", "test_asyncio", "test_anyio[asyncio]"):
        assert serial[name][0] == "passed"
    assert "plain `def`" in serial["test_clock_in_a_coroutine"][1]

    parallel = outcomes(project_with(tmp_path, TESTS), "-n", "2")
    assert {name: how for name, (how, _) in parallel.items()} == {
        name: how for name, (how, _) in serial.items()
    }
    item = "test_engine[retry.max-attempts]"
    assert parallel[item][1].endswith(serial[item][1])

    monkeypatch.chdir(tmp_path)
    exit_code_of(["run", "--target", MUTANT, "--suite", "retry", "--examples", "60", "--seed", "1"])
    assert serial[item][1].rpartition("\n\n")[0] in capsys.readouterr().out


def test_a_baseline_makes_a_known_finding_an_expected_failure_until_it_is_mended(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    search = ["--suite", "retry", "--examples", "60", "--seed", "1"]
    exit_code_of(["run", "--target", MUTANT, *search, "--baseline", "b.json", "--update-baseline"])
    tests = f"""
from stepstorm.testing import engine_tests
test_known = engine_tests({MUTANT!r}, baseline="b.json", **{SEARCH!r})
test_mended = engine_tests("reference", baseline="b.json", **{SEARCH!r})
"""
    found = outcomes(project_with(tmp_path, tests), "-k", "retry.max-attempts")
    assert {name: how for name, (how, _) in found.items()} == {
        "test_known[retry.max-attempts]": "skipped",
        "test_mended[retry.max-attempts]": "failure",
    }
    assert "STALE retry.max-attempts/" in found["test_mended[retry.max-attempts]"][1]


def test_the_plugin_loads_nothing_until_it_is_used(tmp_path):
    tests = """
import sys
def test_inert():
    assert [m for m in sys.modules if m.startswith("stepstorm.")] == ["stepstorm.pytest_plugin"]
"""
    assert outcomes(project_with(tmp_path, tests)) == {"test_inert": ("passed", "")}
