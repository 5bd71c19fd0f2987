"""Each bug's plain script shows it where the catalogue says so, and its workaround ends it."""

import json
import runpy
import subprocess
import sys

import pytest
from known_findings import ROOT, script_of
from node_side import JS_FOLDER, needs_node
from task_order import BUGS_OUT_OF_REACH

from stepstorm.properties.bugs.catalogue import catalogue_for
from stepstorm.properties.bugs.releases import JS, PYTHON, RELEASES

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("unmeasured_programs")]
FORMS = pytest.mark.parametrize("flags", [(), ("--workaround",)], ids=["bug", "workaround"])


def due_code(bug, engine, flags):
    return int(RELEASES[engine][-1] in bug.on(engine).versions and not flags)


@FORMS
@pytest.mark.parametrize("bug", catalogue_for(PYTHON).bugs, ids=lambda bug: bug.id)
def test_a_python_script(bug, flags, monkeypatch):
    if bug.id in BUGS_OUT_OF_REACH:
        pytest.skip("it needs another Python's order of tasks")
    script = str(ROOT / script_of(PYTHON, bug.id))
    monkeypatch.setattr(sys, "argv", [script, *flags])
    with pytest.raises(SystemExit) as stop:
        runpy.run_path(script, run_name="__main__")
    assert stop.value.code == due_code(bug, PYTHON, flags)


@needs_node
@FORMS
def test_the_js_scripts(flags):
    bugs = catalogue_for(JS).bugs
    due = {str(ROOT / script_of(JS, bug.id)): due_code(bug, JS, flags) for bug in bugs}
    command = ["node", JS_FOLDER / "run-scripts.mjs", *due, *flags]
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout) == due
