"""No test runs a measurement, so a move of code could break one unnoticed."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
from mutation import __main__, clauses, engine, suites
from mutation.measurement import ROOT

for it in (clauses.MEASUREMENT, engine.MEASUREMENT):
    assert it.sources()
    for pattern in it.files:
        assert list(ROOT.glob(pattern)), pattern
"""


@pytest.mark.campaign
def test_the_measurements_import_and_name_files_that_exist():
    """In a process of its own, since importing mutmut changes how children are started."""
    tests = Path(__file__).parents[1]
    program = f"import sys; sys.path.insert(0, {str(tests)!r})\n{PROGRAM}"
    subprocess.run([sys.executable, "-c", program], cwd=tests.parent, check=True)
