from dataclasses import dataclass, field, replace
from itertools import count

import pytest

from stepstorm.fixtures.adapter_checks import ADAPTER_CHECKS
from stepstorm.harness.conformance.adapter_checks import exit_code, run_checks
from stepstorm.harness.model import history as h
from stepstorm.harness.targets.builtin import TARGETS


@pytest.mark.parametrize("target", ["reference", "langgraph"])
def test_the_built_in_adapters_pass(stepstorm_cli, target):
    outcome = stepstorm_cli("check-adapter", "--target", target)
    assert (outcome.code, outcome.out.splitlines()[-1]) == (
        0,
        f"The adapter passed: {len(ADAPTER_CHECKS)} ok",
    )


@dataclass
class Careless:
    """The reference engine, behind an adapter that spoils the events of one kind."""

    kind: type
    changes: object
    name = version = "careless"
    plays: count = field(default_factory=count)

    def run(self, scenario):
        play, history = next(self.plays), TARGETS["reference"].load().run(scenario)
        return tuple(
            replace(e, **self.changes(e, play)) if isinstance(e, self.kind) else e for e in history
        )


SLIPS = {
    "virtual time": (h.Moment, lambda e, _: {"at": e.at // 1000}),
    "tokens": (h.Ended, lambda e, _: {"writes": {"log": ["a#1"]}} if e.id == 2 else {}),
    "errors": (h.CallEnded, lambda e, _: {"error": e.error and replace(e.error, origin=None)}),
    "routers": (h.Began, lambda e, _: {"owner": None}),
    "snapshots": (h.Stored, lambda e, _: {"tokens": ()}),
    "text": (h.Moment, lambda e, play: {"at": e.at + play}),
    "crash": (h.Moment, lambda e, _: {"seq": e.seq + 1}),
}


@pytest.mark.parametrize("name", SLIPS)
def test_an_adapters_slip_is_caught(name):
    checks = [check for check in ADAPTER_CHECKS if check.name == name]
    results = run_checks(Careless(*SLIPS[name]), checks)
    assert ([result.outcome for result in results], exit_code(results)) == (["wrong"], 1)


def test_an_adapter_that_refuses_everything_has_not_passed():
    target = Careless(*SLIPS["text"])
    target.capabilities = ()
    assert exit_code(run_checks(target, [p for p in ADAPTER_CHECKS if p.scenario.store])) == 3
