"""The examples of docs/ci.md and docs/pytest.md that no other test runs."""

import re
from pathlib import Path

import pytest
import typer

from stepstorm.cli.app import app
from stepstorm.cli.config import configured_defaults

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    text = (DOCS / page).read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def test_the_fixture_example(virtual_clock, faults):
    names = {}
    exec(blocks("pytest.md", "python")[-1], names)
    names["test_an_hour_takes_no_time"](virtual_clock, faults)


@pytest.mark.parametrize(
    ("command", "key", "value"),
    [("run", "suite", ["retry", "resume"]), ("chaos", "input", '{"order": 1}')],
)
def test_the_example_table(tmp_path, command, key, value):
    (tmp_path / "pyproject.toml").write_text(*blocks("ci.md", "toml"))
    context = typer.main.get_command(app).make_context("stepstorm", [command])
    assert configured_defaults(tmp_path, command, context)[key] == value
