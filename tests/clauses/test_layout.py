"""A suite is a folder: all of it is there, and nothing else is."""

import ast
from importlib.util import resolve_name
from pathlib import Path

import pytest

from stepstorm import properties
from stepstorm.harness.model.clause import EVERY_SUITE
from stepstorm.properties.registry import CLAUSES, SUITES

ROOT = Path(properties.__file__).parent
FOLDERS = sorted(init.parent.name for init in ROOT.glob("*/__init__.py"))


def folder_of(suite):
    return suite.replace("-", "_")


def test_every_folder_is_a_registered_suite():
    named = [*(folder_of(suite.name) for suite in SUITES), EVERY_SUITE, "bugs", "shared"]
    assert sorted(named) == FOLDERS


def test_every_clause_lives_in_the_folder_of_its_suite():
    homes = {clause.id: clause.judge.__module__.split(".")[2] for clause in CLAUSES}
    assert homes == {clause.id: folder_of(clause.suite) for clause in CLAUSES}


@pytest.mark.parametrize("folder", [name for name in FOLDERS if name != "shared"])
def test_a_folder_tells_what_each_of_its_files_does(folder):
    guide = ast.get_docstring(ast.parse((ROOT / folder / "__init__.py").read_bytes()))
    listed = {line.split()[0] for line in guide.splitlines() if line}
    files = {file.name for file in (ROOT / folder).glob("[!_]*.py")}
    assert {word for word in listed if word.endswith(".py")} == files


def test_no_suite_imports_another():
    crossings = set()
    for file in ROOT.glob("*/**/*.py"):
        parts = file.relative_to(ROOT).parent.parts
        package = ".".join((properties.__name__, *parts))
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                module = resolve_name("." * node.level + (node.module or ""), package)
                match module.split("."):
                    case ["stepstorm", "properties", other, *_] if other != parts[0]:
                        crossings.add((parts[0], other))
    # A comparison run is no standard if it breaks an invariant itself.
    # No suite may read the catalogue in `bugs` either.
    assert {it for it in crossings if it[1] not in ("shared", "discovery")} == {
        ("reducers", EVERY_SUITE)
    }
