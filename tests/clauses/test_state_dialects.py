"""A dialect passes only under the profile that names it, and binds the engine that claims it."""

import pytest
from judging import checks, kinds, traced
from rejections.limits import looping
from rejections.state import in_turn, narrowed, node, together

from stepstorm.harness.model.clause import Dialect

# The clause, a scenario, and the violation if each engine is held to the other's profile.
DIALECTS = [
    ("return.null", together(node("a", form="none")), "accepted", "refused"),
    ("return.message", together(node("a", form="message")), "accepted", "refused"),
    ("state.validation", in_turn(node("a", "mistyped"), node("b")), "accepted", "refused"),
    ("schema.updates-leak", narrowed(stream=("updates",)), "shown", "hidden"),
    ("limit.default", looping(27, None), "wrong-limit", "wrong-limit"),
    ("limit.boundary", looping(3, 3), "exact", "exact"),
]


@pytest.mark.parametrize(
    ("clause", "scenario", "too_lax", "too_strict"), DIALECTS, ids=[row[0] for row in DIALECTS]
)
def test_a_dialect_holds_only_under_its_own_profile(clause, scenario, too_lax, too_strict):
    upstream = traced(scenario, on="langgraph")
    assert {type(check) for check in checks(clause, upstream, "langgraph-python")} == {Dialect}
    assert kinds(checks(clause, upstream, "spec")) == {too_lax}
    assert kinds(checks(clause, traced(scenario), "langgraph-python")) == {too_strict}
