"""Findings of clauses that no released engine breaks, chosen for the ways that they are watched."""

import ast
import json
from pathlib import Path

import pytest
from scripts import run_python

from stepstorm.api.exporting import script_for
from stepstorm.fixtures.mutants import MUTANTS

from .sampling import sampled

SCENARIOS = json.loads(Path(__file__).with_name("mutant_scenarios.json").read_bytes())


@pytest.mark.parametrize("name", SCENARIOS)
def test_a_script_expects_other_notes_than_those_of_the_bug(frozen, finding_of, name):
    script = ast.parse(script_for(finding_of(MUTANTS[name], SCENARIOS[name])))
    lists = {
        node.targets[0].id: sorted(ast.literal_eval(node.value))
        for node in script.body
        if isinstance(node, ast.Assign) and ast.unparse(node).startswith(("EXPECTED", "FAULTY"))
    }
    assert lists["EXPECTED"] != lists["FAULTY"]


@pytest.mark.parametrize("name", sampled(SCENARIOS, 8))
def test_a_script_tells_the_mutant_from_the_reference_engine(frozen, finding_of, name):
    script = script_for(finding_of(MUTANTS[name], SCENARIOS[name]))
    faulty = run_python(script, MUTANTS[name].swaps, virtual=True)
    sound = run_python(script, virtual=True)
    assert faulty.code == 1, faulty.output
    assert sound.as_expected, sound.output
