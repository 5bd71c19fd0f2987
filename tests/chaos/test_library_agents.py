"""A small sample of the corpus that `make agent-corpus` sweeps."""

import pytest
from agent_corpus import Case, problems_in, swept

LOST = "POST /payments#1:lost"
REVIEW = "HumanInTheLoopMiddleware.after_model"


@pytest.mark.long
@pytest.mark.parametrize("is_keyed", [False, True])
@pytest.mark.parametrize(
    ("agent", "provider", "faults"),
    [
        ("swarm", "openai", [f"billing/tools:{LOST}", "desk/tools#2:end:crash"]),
        ("approval", "anthropic", [f"tools:{LOST}", f"with pay#1=reject + {REVIEW}#3:end:crash"]),
    ],
)
def test_a_payment_repeats_unless_it_has_a_key(agent, provider, faults, is_keyed):
    case = Case(agent, provider, is_keyed)
    code, report, printed = swept(case, "--jobs", "1", *(f"--fault={it}" for it in faults))
    assert list(problems_in(case, code, report)) == [], printed


@pytest.mark.long
def test_the_remedy_keeps_a_thread_working():
    case, fault = Case("react", "openai", is_keyed=True), "tools:POST /payments#1:abort-new-message"
    code, report, printed = swept(case, "--jobs", "1", f"--fault={fault}")
    assert (report["turns"], list(problems_in(case, code, report))) == (2, []), printed


def test_a_sweep_that_tested_too_little_is_wrong():
    report = {
        "findings": [{"id": "stuck/a", "check": "stuck"}],
        "unreached": ["b"],
        "trials": [{"id": "a#1:end:crash", "outcome": "not-fired"}],
    }
    assert list(problems_in(Case("tools", "openai", is_keyed=False), 0, report)) == [
        "exit 0",
        "false alarm stuck/a",
        "missed the second payment",
        "never reached b",
        "not-fired a#1:end:crash",
    ]
