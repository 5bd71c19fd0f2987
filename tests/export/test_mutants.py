"""Findings of clauses that no released engine breaks, chosen for the ways that they are watched."""

import json
from pathlib import Path

import pytest
from scripts import run_python

from stepstorm.api.exporting import script_for
from stepstorm.fixtures.mutants import MUTANTS

SCENARIOS = json.loads(Path(__file__).with_name("mutant_scenarios.json").read_bytes())


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_script_tells_the_mutant_from_the_reference_engine(frozen, finding_of, name):
    script = script_for(finding_of(MUTANTS[name], SCENARIOS[name]))
    faulty = run_python(script, MUTANTS[name].swaps, virtual=True)
    sound = run_python(script, virtual=True)
    assert faulty.code == 1, script + faulty.output
    assert sound.code == 0, script + sound.output
