"""The suites as Hypothesis strategies, for `@given` tests of your own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from hypothesis import strategies as st

from .api.engines import profile_for
from .api.targets import opened
from .fixtures.payloads import payloads
from .harness.conformance.derive import fault_kinds, with_fault
from .harness.conformance.runner import Judged, Runner
from .harness.conformance.surgery import labels_of
from .harness.conformance.verdicts import summary_of
from .harness.errors import UsageError, choose
from .harness.model.calls import Anchor
from .harness.model.history import History
from .harness.model.profile import Profile
from .harness.model.scenario import Scenario
from .harness.model.suite import Drawn
from .harness.redaction import SECRETS
from .harness.sim import frozen_wall_clock
from .harness.targets.target import Target, Unsupported
from .properties import registry

__all__ = ["Played", "player", "scenarios"]


def scenarios(suite: str) -> st.SearchStrategy[Scenario]:
    """The scenarios of the named suite.

    Where `stepstorm run` plays a scenario again with a crash, abort, drain or checkpointer error,
    most of these hold such a fault. Drawing plays nothing, so the fault is aimed by the graph
    alone, and it does not fire if the run never reaches that moment.
    """
    chosen = choose("suite", suite, {each.name: each for each in registry.SUITES})
    return chosen.strategy(payloads(0)).flatmap(_with_a_fault)


@st.composite
def _with_a_fault(draw: st.DrawFn, drawn: Drawn) -> Scenario:
    scenario, kinds = drawn.scenario, fault_kinds(drawn)
    free = [number for number, call in enumerate(scenario.calls) if call.cut is None]
    if not (kinds and free and draw(st.integers(0, 3))):
        return scenario
    anchor = Anchor(
        label=draw(st.sampled_from([*labels_of(scenario.graph), None])),
        edge=draw(st.sampled_from(("start", "end"))),
        saves=draw(st.sampled_from((0, 0, 1, 2))) if scenario.store else 0,
        delay_ms=0 if scenario.options.sync_calls else draw(st.sampled_from((0, 0, 0, 7, 53))),
    )
    kind = draw(st.sampled_from(kinds))
    return with_fault(scenario, free[0], kind, anchor, scenario.seed) or scenario


@dataclass(frozen=True, slots=True)
class Played:
    """What came of one scenario, judged by the clauses of every suite."""

    history: History
    findings: Mapping[str, str]
    """What would fail a run: each finding's summary, by its id."""
    exercised: frozenset[str]
    """The ids of the clauses that had something to judge."""


class player:
    """`with player(TARGET) as play` loads a target as `stepstorm.run` does.

    `play(scenario)` raises `Unsupported` if the target lacks a feature, and RuntimeError if the
    scenario could not be played or judged to its end.
    """

    # No `contextmanager`: calling one of those with a scenario would play nothing, and pass.
    def __init__(self, target: str | Target = "reference", *, profile: str | Profile | None = None):
        self._profile = profile_for(target, profile)
        self._opened = opened(target)

    def __enter__(self) -> Callable[[Scenario], Played]:
        engine = self._opened.__enter__()

        def play(scenario: Scenario) -> Played:
            if not isinstance(scenario, Scenario):
                kind = type(scenario).__name__
                raise UsageError(f"a {kind} is no scenario. Draw one with @given(scenarios(...)).")
            with frozen_wall_clock():
                return _played(Runner(engine, self._profile, registry.CLAUSES).examine(scenario))

        return play

    def __exit__(self, *exception: Any) -> None:
        self._opened.__exit__(*exception)


def _played(judged: Judged) -> Played:
    for error in judged.errors:
        lines = (f"could not test: {error.source} raised {error.error}", *error.frames)
        raise RuntimeError(SECRETS.data("\n  ".join(lines)))
    if judged.trace is None:
        raise Unsupported(judged.refusal)
    failing = {clause.id for clause in registry.CLAUSES if clause.convicts}
    findings = {
        f"{clause}/{kind}": summary_of(violation)
        for (clause, kind), violation in judged.violations.items()
        if clause in failing
    }
    return Played(judged.trace.history, findings, frozenset(judged.checks))
