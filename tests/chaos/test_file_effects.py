"""A write to a file that the user has named is an effect."""

import json
import os
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import filelock
import pytest
from chaos_effects import AGAIN, append, reset, swept, verdict
from chaos_graphs import graph_of

from stepstorm.chaos import Chaos

pytestmark = pytest.mark.usefixtures("traced_hook")


def add_to_list(once=False):
    path = Path("out/orders.json")
    orders = json.loads(path.read_text()) if path.exists() else {"orders": []}
    if not once or "o-1" not in orders["orders"]:
        orders["orders"].append("o-1")
    path.write_text(json.dumps(orders))


def count():
    Path("out/count").write_text(str(int(Path("out/count").read_text()) + 1))


def replace_atomically():
    with tempfile.NamedTemporaryFile("w", dir="out", delete=False) as draft:
        draft.write(f"made at {time.time()}")
    os.replace(draft.name, "out/report")


def remove_and_write():
    Path("out/report").unlink(missing_ok=True)
    Path("out/report").write_text(str(time.monotonic()))


FILES = {
    "append": (append, "fail"),
    "append with a time": (lambda: append(f"{time.time()} {uuid.uuid4()}\n"), "fail"),
    "new name each time": (lambda: Path(f"out/{uuid.uuid4()}.json").write_text("{}"), "fail"),
    "add to a list": (add_to_list, "fail"),
    "count": (count, "fail"),
    "overwrite": (lambda: Path("out/o-1.json").write_text("{}"), "pass"),
    "overwrite a large file": (lambda: Path("out/o-1.bin").write_bytes(bytes(2**21)), "pass"),
    "add to a list once": (lambda: add_to_list(once=True), "pass"),
    "start over, then append": (lambda: [append("head\n", "w"), append()], "pass"),
    "replace atomically": (replace_atomically, "pass"),
    "remove and write": (remove_and_write, "pass"),
}


@pytest.mark.parametrize("way", FILES)
def test_a_write_to_a_file_is_judged_by_what_a_repeat_does(way):
    work, expected = FILES[way]
    report = swept(work)
    assert verdict(report) == expected
    assert {finding.check for finding in report.findings} <= {"duplicate-effect"}


@pytest.mark.parametrize("way", ["append", "add to a list", "count", "overwrite"])
def test_the_verdict_on_a_file_needs_no_reset(way):
    reset()
    assert verdict(swept(FILES[way][0], reset=None)) == FILES[way][1]


def test_a_named_file_is_judged_even_in_a_cache():
    def work():
        os.makedirs("cache", exist_ok=True)
        with open("cache/log", "a") as log:
            log.write("o-1")

    assert verdict(swept(work)) == "not-exercised"
    assert verdict(swept(work, allow_writes="cache/log")) == "fail"


@pytest.mark.parametrize("work", [append, count])
def test_equal_writes_in_the_turns_of_a_loop_are_no_repeats(work):
    def node(state):
        work()
        return {"result": state.get("result", 0) + 1}

    graph = graph_of(node).add_conditional_edges(
        "work", lambda state: "work" if state["result"] < 3 else "__end__"
    )
    chaos = Chaos(graph, {}, allow_writes="out", reset=reset)
    assert not chaos.run("fault-free").findings
    assert not chaos.run("work#2:start:error").findings
    assert [it.check for it in chaos.run("work#2:end:error").findings] == ["duplicate-effect"]


def test_a_lock_file_is_no_effect():
    def work():
        with filelock.FileLock("out/lock"):
            pass

    assert verdict(swept(work)) == "not-exercised"


def test_a_file_that_stays_open_is_judged():
    reset()
    with open("out/log", "a") as log:
        [finding] = swept(lambda: log.write("o-1\n"), reset=None).findings
    assert "FILE append out/log took effect twice" in finding.summary


def test_a_crash_between_a_write_and_its_marker_is_tried():
    def work():
        if not Path("out/done").exists():
            append()
            Path("out/done").write_text("yes")

    assert verdict(swept(work)) == "pass"
    [finding] = swept(work, ["work:FILE write out/done#1:crash"]).findings
    assert "just before FILE write out/done" in finding.fault


def test_a_failed_write_that_is_swallowed_is_lost():
    def work():
        with suppress(OSError):
            append()

    [finding] = swept(work, ["work:FILE append out/log#1:error"]).findings
    assert finding.check == "lost-effect"


HELD = {
    "csv": ("rows = csv.writer(open('out/log', 'a'))", "rows.writerow([1])", "fail"),
    "list": (
        "rows = json.load(open('out/rows'))",
        "rows.append(1) or Path('out/rows').write_text(json.dumps(rows))",
        "fail",
    ),
    "descriptor": (
        "log = os.open('out/log', os.O_WRONLY | os.O_CREAT | os.O_APPEND)",
        "os.write(log, b'x')",
        "inconclusive",
    ),
}


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.parametrize("way", HELD)
def test_what_an_import_opened_or_loaded_is_no_pass(way):
    opening, writing, expected = HELD[way]
    reset()
    Path("out/rows").write_text("[]")
    Path("held.py").write_text(
        "import csv, json, os\nfrom pathlib import Path\nfrom chaos_graphs import doing\n"
        f"{opening}\ngraph = doing(lambda: ({writing}) and None)"
    )
    report = Chaos("held.py:graph", {}, allow_writes="out").sweep(AGAIN, folder=None)
    assert verdict(report) == expected


def test_a_password_from_a_settings_file_is_not_shown():
    Path("settings.json").write_text('{"password": "Zq7madeUp4Xw91kLm"}')
    report = swept(lambda: append(json.loads(Path("settings.json").read_text())["password"]))
    assert report.findings
    assert "madeUp" not in report.model_dump_json()
