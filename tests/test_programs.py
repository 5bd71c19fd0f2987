"""The programs that the Makefile runs to make the files in the repository."""

import runpy
import sys
from pathlib import Path

SCHEMAS = "stepstorm.harness.targets.stdio.schemas"


def test_the_schemas_that_are_written_are_those_in_the_manual(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "argv", ["schemas", str(tmp_path)])
    monkeypatch.delitem(sys.modules, SCHEMAS, raising=False)
    runpy.run_module(SCHEMAS, run_name="__main__")
    kept = Path(__file__).parents[1] / "docs" / "schemas"
    written, wanted = ({it.name: it.read_bytes() for it in at.iterdir()} for at in (tmp_path, kept))
    assert written == wanted
