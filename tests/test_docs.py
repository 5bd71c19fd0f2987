import re
import subprocess
import sys
from pathlib import Path

import pytest
from judging import play

from stepstorm.harness.model.history import CallEnded
from stepstorm.harness.model.scenario import Scenario

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def test_the_clause_reference_is_current():
    command = [sys.executable, "-m", "stepstorm", "clauses", "--markdown"]
    printed = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    assert printed == (ROOT / "docs/clauses.md").read_text(encoding="utf-8"), "run: make docs"


def test_the_example_scenario_crashes_and_recovers():
    [example] = blocks("docs/scenarios.md", "json")
    history = play(Scenario.model_validate_json(example))
    assert [event.how for event in history if isinstance(event, CallEnded)] == [
        "crashed",
        "returned",
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
