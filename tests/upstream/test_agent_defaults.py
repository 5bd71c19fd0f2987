"""The libraries' defaults that docs/turns.md lists, shown without stepstorm."""

import runpy
from pathlib import Path

import pytest

SCRIPT = Path(__file__).with_name("agent_defaults.py")


@pytest.mark.campaign
def test_each_library_breaks_a_thread_as_documented():
    assert "stepstorm" not in SCRIPT.read_text(encoding="utf-8")
    assert runpy.run_path(str(SCRIPT))["main"]() == {
        "create_agent": ["stop", "error", "interrupt"],
        "create_react_agent": ["stop", "error", "interrupt", "not-json"],
        "swarm": ["not-json", "doubled-hand-off"],
        "supervisor": ["not-json"],
        "deepagents": [],
    }
