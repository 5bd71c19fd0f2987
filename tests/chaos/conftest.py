import sys
from dataclasses import dataclass

import pytest
from chaos_service import serving

from stepstorm.cli.app import exit_code_of
from stepstorm.harness.isolation import audit


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    before = set(sys.modules)
    yield
    # The applications' modules read the environment of the test that first imports them.
    for name in sys.modules.keys() - before:
        own = getattr(sys.modules[name], "__dict__", {})
        # A namespace package has no file, and its path would be sought anew.
        file = own.get("__file__") or "".join(getattr(own.get("__path__"), "_path", ())[:1])
        if file.startswith(str(tmp_path)) or "/chaos/apps/" in file:
            del sys.modules[name]


@pytest.fixture
def traced_hook(monkeypatch):
    """Python hides an audit hook from coverage, unless the hook asks to be seen."""
    monkeypatch.setattr(audit.hook, "__cantrace__", True, raising=False)


@pytest.fixture
def service(monkeypatch):
    with serving() as running:
        monkeypatch.setenv("APP_URL", running.url)
        yield running


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        code = exit_code_of([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return run
