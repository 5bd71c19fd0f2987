import sys

import pytest

from stepstorm.cli.app import exit_code_of

from ..cli.conftest import Outcome, cli  # noqa: F401


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty current folder, whose modules are forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = set(sys.modules)
    yield tmp_path
    for name in set(sys.modules) - before:
        if str(getattr(sys.modules[name], "__file__", "")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def stepstorm_cli(folder, capsys):
    """Unlike `cli`, it has the real suites and targets."""

    def run(*arguments):
        code = exit_code_of([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return run
