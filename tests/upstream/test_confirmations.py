"""Each finding on the pinned LangGraph has a script that shows the bug without stepstorm."""

import runpy
from pathlib import Path

import pytest
from task_order import within_reach

pytestmark = pytest.mark.usefixtures("unmeasured_programs")

SCRIPTS = within_reach(Path(__file__).with_name("scripts").glob("*.py"))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_the_script_shows_its_bug(script):
    assert "stepstorm" not in script.read_text(encoding="utf-8")
    with pytest.raises(SystemExit) as stop:
        runpy.run_path(str(script), run_name="__main__")
    assert stop.value.code == 1
