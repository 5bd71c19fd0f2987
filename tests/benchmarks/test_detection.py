import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks import results
from benchmarks.detection import Search, measurement, page, search


def test_a_search_counts_up_to_the_first_sighting():
    found = search("langgraph", 1, ["retry"], 30)
    finding = "retry.default-status/retried-requests"
    assert (found.scenarios, found.harness_errors) == (30, 0)
    shorter = search("langgraph", 1, ["retry"], found.first[finding])
    assert shorter.hits[finding] == 1


def test_seeds_that_miss_a_finding_count_against_its_median():
    sightings = [{"a/x": 5, "b/y": 1, "c/z": 2}, {"a/x": 9}, {}]
    searches = [Search(seed, 10, 0, first, first) for seed, first in enumerate(sightings)]
    text = page("toy", measurement(["a/x", "b/y"], searches))
    assert "| `a/x` | 2 | 9 |" in text
    assert "| `b/y` | 1 | never |" in text
    assert "| `c/z` (not stored) | 1 | never |" in text


@pytest.mark.parametrize("engine", ["langgraph", "langgraph-js"])
def test_the_published_page_is_made_from_the_published_figures(engine):
    file = results.FOLDER / f"detection-{engine}.json"
    text = file.with_suffix(".md").read_text(encoding="utf-8")
    assert text == page(engine, json.loads(file.read_bytes()))


@pytest.mark.campaign
def test_reach_sees_langgraphs_retry_code_run():
    program = (
        "from benchmarks.reach import reach;"
        "print(*reach(1, ['retry'], 10)['_retry']['missed_lines'])"
    )
    ran = subprocess.run(
        [sys.executable, "-c", program],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"PYTHONPATH": "support"},
        capture_output=True,
        text=True,
        check=True,
    )
    unreached = ran.stdout.split()
    assert "_dispatch_observer" in unreached
    assert "" not in unreached
