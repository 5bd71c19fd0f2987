import sys

import pytest

from stepstorm.cli.app import exit_code_of


@pytest.fixture
def lint(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    modules = set(sys.modules)

    def run(source, *arguments, name="flow.py"):
        (tmp_path / name).write_bytes(source if isinstance(source, bytes) else source.encode())
        code = exit_code_of(["lint", *(arguments or [name])])
        return code, *capsys.readouterr()

    yield run
    for name in set(sys.modules) - modules:
        if str(tmp_path) in str(vars(sys.modules[name]).get("__file__")):
            del sys.modules[name]
