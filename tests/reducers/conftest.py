import json
import sys
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

import pytest

from stepstorm.cli.app import exit_code_of
from stepstorm.harness.reducers import run
from stepstorm.harness.reducers.calls import fork


@pytest.fixture(autouse=True)
def _unmeasured(unmeasured_programs):
    """Real helpers run the code that their stand-in is measured on."""


@pytest.fixture
def one_process(monkeypatch):
    """Much quicker, for reducers that need no process of their own."""
    for module in (fork, run):
        monkeypatch.setattr(module, "CAN_FORK", False)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes modules in an empty current folder, and forgets them afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.setenv("COLUMNS", "100")

    def forget():
        for name, module in list(sys.modules.items()):
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(tmp_path)):
                del sys.modules[name]

    def write(name, source):
        forget()
        (tmp_path / name).write_text(dedent(source), encoding="utf-8")
        return name

    yield write
    forget()


@pytest.fixture
def cli(project, capsys):
    def command(*arguments):
        code = exit_code_of(list(arguments))
        out, err = capsys.readouterr()
        wrote = "--json" in arguments and code != 2
        report = json.loads(Path(arguments[-1]).read_bytes()) if wrote else None
        return SimpleNamespace(code=code, out=out, err=err, report=report)

    return command
