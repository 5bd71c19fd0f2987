from itertools import islice
from random import Random

from hypothesis import strategies as st

from stepstorm.harness.conformance.derive import derived, moments_of
from stepstorm.harness.model import history as h
from stepstorm.harness.model.calls import Anchor, Call, Cut, Options
from stepstorm.harness.model.draw import draw_distinct
from stepstorm.harness.model.graph import Node, Sleep
from stepstorm.harness.model.replay import fingerprint
from stepstorm.harness.model.scenario import Scenario, Store, Twin
from stepstorm.harness.model.suite import Drawn

from .toys import ERRORS, chain

BASE = Scenario(graph=chain(Node(name="a", steps=(Sleep(ms=100),))), store=Store())
A = {"role": "node", "label": "a", "node": "a", "scope": "t", "step": 1}
HISTORY = (
    h.CallBegan(seq=0, at=0, action="start", scripted=0, thread="t"),
    h.Began(seq=1, at=0, id=1, **A),
    h.Ended(seq=2, at=100_000, id=1, how="raised"),
    h.Stored(seq=3, at=100_000, phase="issued", number=1, kind="writes"),
    h.Stored(seq=4, at=100_000, phase="applied", number=1, kind="writes"),
    h.Began(seq=5, at=600_000, id=2, **A),
    h.CallEnded(seq=6, at=600_000, how="raised"),
    h.Snapshot(seq=7, at=900_000),
    h.CallBegan(seq=8, at=900_000, action="resume", scripted=None, thread="t"),
    h.Began(seq=9, at=900_000, id=3, **A),
)
MOMENTS = [
    Anchor(),
    Anchor(label="a"),
    Anchor(label="a", delay_ms=50),
    Anchor(label="a", edge="end"),
    Anchor(label="a", edge="end", saves=1),
    Anchor(label="a", edge="end", saves=2),
    Anchor(label="a", edge="end", saves=2, delay_ms=250),
    Anchor(label="a", nth=2),
]


def derive(base=BASE, room=100, **plan):
    return list(derived(Drawn(base, **plan), HISTORY, Random(1), room))


def cuts(scenarios):
    return [scenario.calls[0].cut for scenario in scenarios]


def test_moments_are_the_events_the_save_boundaries_and_the_gaps_of_scripted_calls():
    assert list(moments_of(HISTORY)) == [(0, anchor) for anchor in MOMENTS]


def test_a_sweep_takes_every_moment_with_the_first_kind():
    swept = derive(faults=("drain", "crash"), points=None)
    assert set(cuts(swept)) == {Cut(kind="drain", at=anchor) for anchor in MOMENTS}
    assert all(scenario.heal for scenario in swept)


def test_points_and_room_bound_the_sample():
    assert len(set(cuts(derive(faults=("crash",), points=3)))) == 3
    assert len(derive(faults=("crash",), points=None, room=2)) == 2
    assert derive(faults=("crash",), points=0) == []


def test_schedules_change_only_the_seed():
    again = derive(schedules=3)
    assert len({scenario.seed for scenario in (BASE, *again)}) == 4
    assert all(scenario.model_copy(update={"seed": 0}) == BASE for scenario in again)


def test_without_a_checkpointer_nothing_resumes_and_no_save_fails():
    bare = Scenario(graph=BASE.graph)
    found = derive(bare, faults=("store-error", "store-outage", "abort"), points=5)
    assert {(s.calls[0].cut.kind, s.heal) for s in found} == {("abort", False)}


def test_a_call_keeps_the_fault_that_it_has():
    cut = BASE.model_copy(update={"calls": (Call(cut=Cut()),)})
    assert derive(cut, faults=("crash",), points=None) == []


def test_invalid_scenarios_are_skipped():
    sync = BASE.model_copy(update={"options": Options(sync_calls=True)})
    found = cuts(derive(sync, faults=("crash",), points=None))
    assert {cut.at for cut in found} == {anchor for anchor in MOMENTS if not anchor.delay_ms}


def test_a_comparison_run_is_left_without_faults():
    twinned = BASE.model_copy(update={"twin": Twin(seed=4)})
    assert derive(twinned, faults=("crash",), points=1)[0].twin == Twin(seed=4, calm=True)


def test_drawn_scenarios_are_distinct_and_follow_the_seed():
    def drawn(seed):
        cases = draw_distinct(ERRORS.strategy(["text"]), Random(seed), simplest=False)
        return [fingerprint(case.scenario) for case in islice(cases, 24)]

    assert drawn(1) == drawn(1)
    assert len({*drawn(1), *drawn(2)}) == 48


def test_drawing_ends_when_the_strategy_has_nothing_new():
    assert list(draw_distinct(st.just(Drawn(BASE)), Random(1), simplest=True)) == [Drawn(BASE)]
