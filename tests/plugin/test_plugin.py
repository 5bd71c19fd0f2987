"""The plugin as a user meets it: pytest in a child process, in a project of its own."""

import json
import re
import subprocess
import sys
import xml.etree.ElementTree as ET
from contextlib import chdir
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

MUTANT = "stepstorm.fixtures.mutants:one_attempt_too_many"
SEARCH = ["--target", MUTANT, "--suite", "retry", "--examples", "20", "--seed", "1"]
ATTEMPTS = "test_engine[retry.max-attempts]"
LOST = "test_chaos[charge:POST_/charges_1:lost]"
DUPLICATE = "duplicate-effect/charge/POST /charges"
UNUSED = [f"-pno:{plugin}" for plugin in ("faker", "hypothesispytest", "langsmith_plugin")]
"""Plugins that would only slow the start of each child."""
GATED = re.compile("test_(known|mended|no_file)")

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
SEARCH = {{"suites": "retry", "examples": 20, "seed": 1}}

test_engine = engine_tests({MUTANT!r}, **SEARCH)
test_chaos = chaos_tests("app.py:builder", {{"log": []}}, stubs=STUBS)
test_unlisted_host = chaos_tests("app.py:builder", {{"log": []}}, stubs={{}})


class TestInAClass:
    test_reducers = reducer_tests("app.py:extend", cases=20, seed=1)


def test_clock(virtual_clock, faults):
    began = time.monotonic()
    assert virtual_clock.run(faults.latency(3600, "late")) == "late"
    assert time.monotonic() - began == 3600


async def test_asyncio():
    await asyncio.sleep(0.001)


async def test_clock_in_a_coroutine(virtual_clock):
    await asyncio.sleep(3600)
"""

GATED_TESTS = f"""
from contextlib import redirect_stdout

from test_mine import SEARCH, STUBS

from stepstorm.cli.app import exit_code_of
from stepstorm.testing import chaos_tests, engine_tests, reducer_tests

with open("printed.txt", "w", encoding="utf-8") as printed, redirect_stdout(printed):
    assert exit_code_of(["run", *{SEARCH!r}]) == 1
    assert exit_code_of(["run", *{SEARCH!r}, "--baseline", "run.json", "--update-baseline"]) == 0

test_known = engine_tests({MUTANT!r}, baseline="run.json", **SEARCH)
test_mended = engine_tests(suites="idle-timeout", examples=1, baseline="run.json")
test_no_file = engine_tests(baseline="absent.json", **SEARCH)
test_known_reducers = reducer_tests(
    "app.py:extend", "app.py:join", cases=20, baseline="reducers.json"
)
test_known_chaos = chaos_tests("app.py:builder", {{"log": []}}, stubs=STUBS, baseline="chaos.json")
"""

INI = """
[pytest]
asyncio_mode = auto
asyncio_default_fixture_loop_scope = function
filterwarnings = error
"""

CONFTEST = """
import pytest

from stepstorm.harness.reducers.calls import hash_seeds
from stepstorm.harness.reducers.checks import causes, laws

# Each hash seed costs an interpreter.
hash_seeds.SEEDS = laws.SEEDS = causes.SEEDS = (1,)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def pytest_sessionfinish(session):
    with open("seeds.txt", "a") as seeds:
        print(session.config.option.stepstorm_seed, file=seeds)
"""


def outcomes(project, *arguments):
    """By item: how it ended, and with what text."""
    command = [sys.executable, "-m", "pytest", "--junitxml=out.xml", *UNUSED, *arguments]
    subprocess.run(command, cwd=project, capture_output=True, check=False, timeout=300)
    found = {}
    for case in ET.parse(project / "out.xml").iter("testcase"):
        end = case[0] if len(case) else ET.Element("passed", message="")
        how = "xfailed" if end.get("type") == "pytest.xfail" else end.tag
        found[case.get("name")] = (how, end.text or end.get("message"))
    return found


def project_in(folder):
    folder.mkdir()
    for name, text in {"app.py": APP, "test_mine.py": TESTS, "conftest.py": CONFTEST}.items():
        (folder / name).write_text(text)
    (folder / "pytest.ini").write_text(INI)
    return folder


def ended(found, how, prefix):
    return [name for name, (end, _) in found.items() if end == how and name.startswith(prefix)]


def write_baseline(command, examples):
    entries = [{"id": name, "reason": "", "witness": it} for name, it in examples.items()]
    Path(f"{command}.json").write_text(json.dumps({"command": command, "entries": entries}))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return project_in(tmp_path_factory.mktemp("plugin") / "my project")


@pytest.fixture(scope="module")
def serial(project):
    """One run for all the tests, because each child takes seconds to start."""
    with chdir(project):
        write_baseline("reducers", {"no-mutation/extend": None, "no-mutation/gone": None})
        examples = {DUPLICATE: {"trial": "fault-free"}, "stuck/gone": {"trial": "gone"}}
        write_baseline("chaos", examples)
    (project / "test_gated.py").write_text(GATED_TESTS)
    return outcomes(project, "--assert=plain")  # Or it rewrites all of Hypothesis.


def test_a_failure_reads_as_on_the_command_line(project, serial):
    printed = (project / "printed.txt").read_text("utf-8")
    assert serial[ATTEMPTS][1].rpartition("\n\n")[0] in printed


@pytest.mark.campaign
def test_a_user_sees_the_same_under_xdist(tmp_path, serial):
    parallel = outcomes(project_in(tmp_path / "xdist"), "-n", "2", "--stepstorm-seed", "random")
    first, *others = (tmp_path / "xdist" / "seeds.txt").read_text().split()
    assert others == [first, first]
    assert {name: how for name, (how, _) in parallel.items()} == {
        name: how for name, (how, _) in serial.items() if not GATED.match(name)
    }
    assert parallel[ATTEMPTS][1].endswith(serial[ATTEMPTS][1])


def test_each_item_has_its_verdict(serial):
    assert ATTEMPTS in ended(serial, "failure", "test_engine")
    assert ended(serial, "passed", "test_engine[retry.")
    assert ended(serial, "skipped", "test_engine")
    assert ended(serial, "failure", "test_reducers") == ["test_reducers[extend]"]
    assert "test_chaos[fault-free]" in ended(serial, "passed", "test_chaos")
    assert LOST in ended(serial, "failure", "test_chaos")
    assert "pay.example" in serial[ended(serial, "failure", "test_unlisted_host")[0]][1]
    assert serial["test_clock"][0] == serial["test_asyncio"][0] == "passed"
    assert "plain `def`" in serial["test_clock_in_a_coroutine"][1]


def test_a_baseline_excuses_items_or_goes_stale(serial):
    assert serial["test_known[retry.max-attempts]"][0] == "xfailed"
    assert not ended(serial, "failure", "test_known[")
    assert "STALE retry.max-attempts/" in serial["test_mended[retry.max-attempts]"][1]
    assert "there is no baseline" in serial["test_no_file[retry.max-attempts]"][1]
    assert serial["test_known_reducers[extend]"][0] == "xfailed"
    assert serial["test_known_reducers[join]"][0] == "passed"
    assert "STALE no-mutation/gone" in serial["test_known_reducers[gone]"][1]
    assert serial[LOST.replace("test_", "test_known_")][0] == "xfailed"
    assert ended(serial, "failure", "test_known_chaos") == ["test_known_chaos[fault-free]"]
    stale = re.findall(r"STALE (\S+)", serial["test_known_chaos[fault-free]"][1])
    assert stale == ["stuck/gone"]


def test_the_plugin_loads_nothing_until_it_is_used(tmp_path):
    tests = """
import sys

import pytest


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_inert():
    assert [m for m in sys.modules if m.startswith("stepstorm.")] == ["stepstorm.pytest_plugin"]
"""
    (tmp_path / "test_mine.py").write_text(tests)
    assert outcomes(tmp_path) == {"test_inert[asyncio]": ("passed", "")}
