"""Each finding on the pinned LangGraph has a script that shows the bug without stepstorm."""

import runpy

import pytest
from known_findings import ROOT, scenarios, script_of

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("unmeasured_programs")]


@pytest.mark.parametrize("finding", scenarios("langgraph"))
def test_the_script_shows_its_bug(finding):
    script = ROOT / script_of("langgraph", finding)
    assert "stepstorm" not in script.read_text(encoding="utf-8")
    with pytest.raises(SystemExit) as stop:
        runpy.run_path(str(script), run_name="__main__")
    assert stop.value.code == 1
