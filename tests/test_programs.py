"""The programs that the Makefile runs to make the files in the repository."""

import runpy
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from stepstorm import run
from stepstorm.fixtures import mutants
from stepstorm.fixtures.mutants import matrix
from stepstorm.fixtures.upstream import publish, refresh

SCHEMAS = "stepstorm.harness.targets.stdio.schemas"
FINDING = next(refresh.FOLDER.glob("langgraph--retry.default-status--*.json"))


def exit_of(monkeypatch, module, *arguments):
    monkeypatch.setattr(sys, "argv", [module, *map(str, arguments)])
    monkeypatch.delitem(sys.modules, module, raising=False)
    with pytest.raises(SystemExit) as stop:
        runpy.run_module(module, run_name="__main__")
    return stop.value.code


@pytest.mark.parametrize(("files", "complaint"), [((), "Name one"), (("absent",), "cannot read")])
def test_refreshing_needs_findings(monkeypatch, files, complaint):
    assert complaint in exit_of(monkeypatch, refresh.__name__, *files)


@pytest.fixture
def one_finding(tmp_path, monkeypatch):
    """Publishing, with a search so short that only the one stored finding shows."""
    (stored := tmp_path / "stored").mkdir()
    shutil.copy(FINDING, stored)
    monkeypatch.setattr(publish, "FOLDER", stored)
    monkeypatch.setattr(publish, "ENGINES", ("reference", "langgraph"))
    monkeypatch.setattr(
        publish, "run", lambda engine, jobs, **how: run(engine, suites=["retry"], examples=1, **how)
    )
    return tmp_path / "reports"


def test_the_published_results_link_a_script_for_each_finding(one_finding, tmp_path):
    publish.publish(one_finding, tmp_path)
    script = f"findings/{FINDING.stem}.py"
    assert f"]({script})" in (one_finding / "README.md").read_text(encoding="utf-8")
    assert "from langgraph" in (one_finding / script).read_text(encoding="utf-8")
    assert "retry.default-status" in (one_finding / "index.html").read_text(encoding="utf-8")


def test_an_interrupted_run_is_not_published(one_finding, tmp_path, monkeypatch):
    whole = publish.run
    cut_short = lambda *a, **how: whole(*a, **how).model_copy(update={"interrupted": True})  # noqa: E731
    monkeypatch.setattr(publish, "run", cut_short)
    with pytest.raises(SystemExit, match="nothing is published"):
        publish.publish(one_finding, tmp_path)
    assert not one_finding.exists()


@pytest.mark.parametrize("swaps", [None, ()], ids=["caught", "survived"])
def test_the_matrix_fails_if_a_mutant_survives(monkeypatch, capsys, swaps):
    mutant = mutants.MUTANTS["only_first_tool_called"]
    mutant = mutant if swaps is None else replace(mutant, swaps=swaps)
    monkeypatch.setattr(mutants, "MUTANTS", {mutant.name: mutant})
    monkeypatch.setattr(mutants, "VARIANTS", {})
    monkeypatch.setattr(matrix, "SUITES", [replace(suite, examples=10) for suite in matrix.SUITES])
    code = exit_of(monkeypatch, f"{mutants.__name__}.__main__", "--seeds", 1, "--examples", 1)
    assert code == (0 if swaps is None else f"The matrix fails for: {mutant.name}")
    assert mutant.name in capsys.readouterr().out


def test_the_schemas_that_are_written_are_those_in_the_manual(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "argv", ["schemas", str(tmp_path)])
    monkeypatch.delitem(sys.modules, SCHEMAS, raising=False)
    runpy.run_module(SCHEMAS, run_name="__main__")
    kept = Path(__file__).parents[1] / "docs" / "schemas"
    written, wanted = ({it.name: it.read_bytes() for it in at.iterdir()} for at in (tmp_path, kept))
    assert written == wanted
