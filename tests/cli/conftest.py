from dataclasses import dataclass
from types import SimpleNamespace

import pytest

from stepstorm.api import engines as api
from stepstorm.cli.app import exit_code_of
from stepstorm.harness.model.clause import Omission
from stepstorm.properties import registry

from ..conformance import toys


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command line in an empty folder, with the toy suites and targets."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.setattr(registry, "CLAUSES", toys.CLAUSES)
    monkeypatch.setattr(registry, "SUITES", (toys.ERRORS, toys.CALM))
    monkeypatch.setattr(registry, "OMISSIONS", (Omission("toy.inner", "Not visible | outside."),))
    monkeypatch.setattr(api, "payloads", lambda seed: ("", "naïve 文"))
    targets = {
        "reference": SimpleNamespace(
            profile="spec", load=lambda: toys.Toy("reference", buggy=False)
        ),
        "toy": SimpleNamespace(profile="langgraph-python", load=toys.Toy),
    }
    for name, target in targets.items():
        monkeypatch.setitem(api.TARGETS, name, target)

    def run(*arguments):
        code = exit_code_of([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return run
