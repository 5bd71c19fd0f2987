import json
import sys
from pathlib import Path
from textwrap import dedent
from types import SimpleNamespace

import pytest

from stepstorm.cli.app import exit_code_of
from stepstorm.harness.isolation.child import Child
from stepstorm.harness.reducers import run
from stepstorm.harness.reducers.calls import fork, hash_seeds
from stepstorm.harness.reducers.checks import causes, laws


@pytest.fixture(autouse=True)
def helpers(request, monkeypatch, unmeasured_programs):
    """Three new interpreters cost more than most searches, so one fork stands in for them."""
    if "other_hash_seeds" not in request.fixturenames:
        monkeypatch.setattr(Child, "python", lambda work, seed: Child.fork(work))
        for module in (hash_seeds, laws, causes):
            monkeypatch.setattr(module, "SEEDS", (1,))


@pytest.fixture
def other_hash_seeds():
    """For a test that needs real helpers, with their own hash seeds and their own imports."""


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
