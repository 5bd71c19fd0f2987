"""The programs that the Makefile runs to make the files in the repository."""

import runpy
import shutil
import sys

import pytest

from stepstorm import run
from stepstorm.fixtures.upstream import publish, refresh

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
