"""The adapter's own promises: time, chance, the crash fence, and the shapes of errors."""

import json
import subprocess

import pytest
from node_side import JS_FOLDER, needs_node

from stepstorm.harness.model import history as h
from stepstorm.harness.model.scenario import Scenario
from stepstorm.harness.targets.langgraph_js import ADAPTER
from stepstorm.harness.targets.target import Unsupported

pytestmark = needs_node

DAY_MS = 86_400_000
FAILS = {"do": "fail"}


def scenario(*nodes, **fields):
    graph = {"nodes": nodes, "entry": [nodes[0]["name"]]}
    return Scenario.model_validate({"graph": graph, **fields})


def events(history, kind):
    return [event for event in history if isinstance(event, kind)]


def test_a_day_passes_at_once(js):
    history = js.run(scenario({"name": "a", "steps": [{"do": "sleep", "ms": DAY_MS}]}))
    [ended] = events(history, h.CallEnded)
    assert (ended.how, ended.at) == ("returned", DAY_MS * h.MICROS_PER_MS)


def test_the_seed_alone_picks_the_jitter(js):
    node = {"name": "a", "steps": [FAILS], "retry": {}}
    first, other, again = (js.run(scenario(node, seed=seed, store={})) for seed in (1, 2, 1))
    assert first == again
    assert events(first, h.Began)[-1].at != events(other, h.Began)[-1].at


def test_a_warning_of_nodes_own_is_no_event(js):
    """Node warns of so many listeners on one signal, and names its process id."""
    nodes = [{"name": name, "steps": [{"do": "sleep", "ms": 1}]} for name in "abcdefghijklmnopqrst"]
    graph = {"nodes": nodes, "entry": [node["name"] for node in nodes]}
    history = js.run(Scenario.model_validate({"graph": graph}))
    assert (len(events(history, h.Ended)), events(history, h.Logged)) == (len(nodes), [])


def test_the_retry_warning_becomes_an_event(js):
    history = js.run(scenario({"name": "a", "steps": [FAILS], "retry": {"max_attempts": 2}}))
    [warning] = events(history, h.Logged)
    assert warning.message.startswith('Retrying task "a"')


def test_a_write_that_is_under_way_dies_with_its_process(js):
    cut = {"kind": "crash", "at": {"label": "a", "edge": "end", "delay_ms": 5}}
    history = js.run(
        scenario(
            {"name": "a", "steps": [{"do": "sleep", "ms": 100}]},
            calls=[{"cut": cut}],
            store={"checkpoint_ms": [10], "writes_ms": [10]},
            heal=True,
        )
    )
    [crash], [crashed, resumed] = events(history, h.Struck), events(history, h.CallEnded)
    assert (crashed.how, crashed.seq) == ("crashed", crash.seq + 1)
    assert [began.id for began in events(history, h.Began)] == [2, 3]
    assert resumed.values["log"] == ["input#1", "a#3"]


@pytest.mark.parametrize(
    ("error", "name", "attributes", "attempts"),
    [
        ({"type": "http", "status": 404}, "HTTPError", {"response.status": 404}, 1),
        ({"type": "dropped"}, "TypeError", {}, 3),
        ({"type": "timed-out"}, "TimeoutError", {}, 3),
        ({"type": "cancelled"}, "AbortError", {}, 1),
        (
            {"type": "http", "client": "requests", "status": 503},
            "AxiosError",
            {"isAxiosError": True, "code": "ERR_BAD_RESPONSE", "response.status": 503},
            3,
        ),
        ({"type": "timed-out", "client": "requests"}, "AxiosError", {"code": "ECONNABORTED"}, 1),
        ({"type": "http", "client": "openai", "status": 429}, "RateLimitError", {"status": 429}, 3),
        ({"type": "quota"}, "RateLimitError", {"error.code": "insufficient_quota"}, 1),
    ],
)
def test_errors_have_the_shapes_of_js_clients(js, error, name, attributes, attempts):
    history = js.run(scenario({"name": "a", "steps": [{**FAILS, "error": error}], "retry": {}}))
    [ended] = events(history, h.CallEnded)
    assert ended.error.type == name
    assert attributes.items() <= ended.error.attributes.items()
    assert len(events(history, h.Began)) == attempts


def test_what_js_has_no_form_of_is_refused(js):
    with pytest.raises(Unsupported, match="sync"):
        js.run(scenario({"name": "a"}, options={"sync_calls": True}))


def test_real_file_reads_are_not_taken_for_a_deadlock():
    program = f"""
        import {{ readFile }} from "node:fs/promises";
        import fakeTimers from "@sinonjs/fake-timers";
        import {{ Simulation }} from {json.dumps(ADAPTER.with_name("simulation.mjs").as_uri())};
        const sim = new Simulation({{ fakeTimers, lib: {{ emptyCheckpoint() {{}} }} }}, 1);
        let reads = 0;
        (async () => {{ for (; reads < 20; reads += 1) await readFile("package.json"); }})();
        console.log(await sim.runUntil(() => reads === 20), await sim.runUntil(() => false));
    """
    command = ["node", "--input-type=module", "-e", program]
    said = subprocess.run(command, cwd=JS_FOLDER, capture_output=True, check=True, text=True)
    assert said.stdout.startswith("null deadlock")


def test_a_router_belongs_to_its_node_after_a_subgraphs_command(js):
    inner = {"nodes": [{"name": "x", "result": {"to_parent": True}}], "entry": ["x"]}
    history = js.run(
        scenario({"name": "a", "steps": [{"do": "nest", "graph": inner}], "router": {}})
    )
    node, _, router = events(history, h.Began)
    assert router.owner == node.id
