"""The clauses on stored histories. The pins hold today's behaviour: see corpus/README.md."""

from difflib import unified_diff
from functools import cache

import pytest

from stepstorm.harness.model.clause import Violation
from stepstorm.harness.model.coherence import incoherence
from stepstorm.properties.profiles import SPEC
from stepstorm.properties.registry import CLAUSES

from .corpus import pins
from .corpus.recordings import stored


def each_of(clauses):
    return pytest.mark.parametrize("clause", clauses, ids=lambda clause: clause.id)


@cache
def legal_traces():
    legal = (name for name in stored() if name.startswith(("reference-", "variant-")))
    return {name: stored()[name].trace() for name in legal}


@each_of(CLAUSES)
def test_a_clause_says_what_is_pinned(clause):
    pinned = pins.pinned(clause.id)
    if not pinned:
        pytest.fail(f"{clause.id} has no cases. Run: {pins.COMMAND} add {clause.id}", pytrace=False)
    for case, before in pinned.items():
        now = pins.pin(case, pins.judged(clause, case))
        if now != before:
            change = unified_diff(before.split("\n"), now.split("\n"), "pinned", "now", n=99)
            advice = f"If that is meant, run: {pins.COMMAND} approve"
            pytest.fail("\n".join([*map(str.rstrip, change), advice]), pytrace=False)


@each_of([clause for clause in CLAUSES if clause.convicts])
def test_no_clause_convicts_a_legal_history(clause):
    """No pin can approve this away."""
    for name, trace in legal_traces().items():
        found = [check for check in clause.judge(trace, SPEC) if isinstance(check, Violation)]
        assert not found, f"{name}: {found}"


def test_the_pins_of_each_clause_show_a_pass_and_a_violation():
    def lacking(*words):
        texts = {clause.id: "\n".join([*pins.pinned(clause.id).values(), ""]) for clause in CLAUSES}
        return [name for name, text in texts.items() if not any(word in text for word in words)]

    assert lacking(" held\n", " dialect ") == [], f"Run: {pins.COMMAND} add CLAUSE"
    assert lacking(" BROKEN ") == [], f"Run: {pins.COMMAND} add CLAUSE"


def test_every_edited_case_is_a_history_that_an_adapter_could_give():
    cases = {case for clause in CLAUSES for case in pins.pinned(clause.id)}
    recordings = {case: pins.recording_of(case) for case in cases if case.edits}
    flaws = {case: incoherence(each.scenario, each.history) for case, each in recordings.items()}
    assert {case: flaw for case, flaw in flaws.items() if flaw} == {}


def test_nothing_is_kept_that_no_clause_uses():
    advice = f"Run: {pins.COMMAND} approve"
    used = {case.recording for clause in CLAUSES for case in pins.pinned(clause.id)}
    assert stored().keys() == used, advice
    assert {file.stem for file in pins.FOLDER.iterdir()} <= {c.id for c in CLAUSES}, advice
