"""Applications that call `nest_asyncio.apply()`."""

import asyncio
import json
import subprocess
import sys
from pathlib import Path

import nest_asyncio
import pytest
from chaos_graphs import awaiting, doing

from stepstorm.chaos import Chaos, Untestable

APP = """
import asyncio, operator, httpx, nest_asyncio
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph

nest_asyncio.apply()
LOOP = asyncio.get_event_loop()

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]

async def post(path, **headers):
    await asyncio.sleep(1000)
    async with httpx.AsyncClient() as client:
        response = await client.post("http://127.0.0.1:9" + path, headers=headers)
    return {"log": [response.raise_for_status().json()]}

async def charge(state):
    return asyncio.run(post("/charges"))

def ship(state):
    return LOOP.run_until_complete(post("/shipments", **{"Idempotency-Key": "one"}))

graph = StateGraph(State).add_sequence([charge, ship]).add_edge(START, "charge")
"""


@pytest.mark.slow
def test_an_application_that_applies_it_on_import_is_swept(unmeasured_programs):
    """In a fresh process, which the first import patches for good."""
    Path("app.py").write_text(APP)
    Path("stubs.json").write_text('{"POST /*": {"id": "x_1"}}')
    command = ["chaos", "app.py", "--input", "{}", "--stubs", "stubs.json", "--json", "out.json"]
    for request in ("charge:POST /charges#1", "ship:POST /shipments#1"):
        command += [f"--fault={request}:{kind}" for kind in ("hang", "abort", "crash")]
    done = subprocess.run([sys.executable, "-m", "stepstorm", *command], capture_output=True)
    assert done.returncode == 1, done.stdout + done.stderr
    report = json.loads(Path("out.json").read_text())
    assert [(f["check"], f["node"]) for f in report["findings"]] == [("duplicate-effect", "charge")]
    assert "not-fired" not in {trial["outcome"] for trial in report["trials"]}


async def nested(depth=2):
    await asyncio.sleep(100)
    if depth == 2:
        return asyncio.run(nested(1))
    return asyncio.get_event_loop().run_until_complete(nested(0)) if depth else "deep"


@pytest.mark.parametrize("is_async", [False, True])
def test_a_node_may_apply_it(is_async):
    def work():
        nest_asyncio.apply()
        return asyncio.get_event_loop().run_until_complete(nested())

    async def async_work():
        return work()

    chaos = Chaos(awaiting(async_work) if is_async else doing(work), {})
    assert chaos.sweep(["work#1:start:abort", "work#1:end:crash"]).exit_code == 0
    trial = chaos.run("fault-free")
    assert (trial.state, trial.timeline[-1].at) == ({"result": "deep"}, 300)
    assert not hasattr(asyncio, "_nest_patched")


def test_without_it_loops_do_not_nest():
    async def work():
        return asyncio.get_running_loop().run_until_complete(asyncio.Future())

    with pytest.raises(Untestable, match="already running"):
        Chaos(awaiting(work), {}).points()
