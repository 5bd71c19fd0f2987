"""The two kinds of work in a run: searching a batch, and shrinking an example."""

import gc
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from random import Random

from ..isolation.parallel import Progress
from ..model.clause import EVERY_SUITE
from ..model.draw import draw_distinct
from ..model.history import Began, History
from ..model.scenario import Scenario
from ..model.suite import Suite
from ..report.records import ADAPTER, TIME_LIMIT
from ..sim import frozen_wall_clock
from .derive import derived
from .plan import Batch, Plan
from .runner import Judged, Runner, caught
from .shrink import shrink
from .totals import Example, Totals

_SLACK = 80
"""How many events a history may grow by in one step of shrinking."""

_YOUNG_OBJECTS = 500_000
"""How many may pile up before a collection. A Python target collects after each scenario anyway."""


@contextmanager
def batch_conditions() -> Iterator[None]:
    """One frozen clock for many scenarios, and few sweeps over objects that are still in use."""
    thresholds = gc.get_threshold()
    with frozen_wall_clock():
        gc.freeze()
        gc.set_threshold(_YOUNG_OBJECTS)
        try:
            yield
        finally:
            gc.set_threshold(*thresholds)
            gc.collect()  # Or the next batch would freeze this one's garbage.
            gc.unfreeze()


def search(plan: Plan, batch: Batch, on_progress: Progress) -> Totals:
    suite, totals = plan.suites[batch.suite], Totals()
    with batch_conditions():
        try:
            for judged in _judge_batch(plan, suite, batch):
                totals.add(suite.name, judged)
                totals.add_pairs(suite, judged)
                del judged  # So that the next scenario's collection takes it while it is young.
                if on_progress(1) or totals.abandoned or (plan.time_is_up and plan.time_is_up()):
                    break
        except KeyboardInterrupt:
            if not on_progress(0):
                raise
        except Exception as error:
            totals.add_error(caught(f"generator of {suite.name}", error))
    return totals


def judge_all(plan: Plan) -> Generator[Judged, None, None]:
    """The scenarios that `search` would play, judged, batch after batch. Close it to stop early."""
    with batch_conditions():
        for batch in plan.batches():
            yield from _judge_batch(plan, plan.suites[batch.suite], batch)


def _judge_batch(plan: Plan, suite: Suite, batch: Batch) -> Iterator[Judged]:
    clauses, catalogue = plan.clauses_of(suite), plan.catalogue.for_unshrunk
    runner = Runner(plan.target, plan.profile, clauses, catalogue=catalogue)
    # Two streams, so that every target meets the same draws, whatever their histories are.
    drawing, sampling = (Random(f"{plan.seed}/{suite.name}/{batch.number}/{use}") for use in "ds")
    done = 0
    for drawn in draw_distinct(suite.strategy(plan.texts), drawing, simplest=batch.number == 0):
        base = runner.examine(drawn.scenario)
        if batch.counts(done):
            yield base
        done += 1
        room = batch.size - done
        further = derived(drawn, base.trace.history, sampling, room) if base.trace else ()
        del base
        for scenario in islice(further, room):
            if batch.counts(done):
                yield runner.examine(scenario)
            done += 1
        if done == batch.size:
            return


def minimise(plan: Plan, example: Example, on_progress: Progress) -> Totals:
    """Only the smaller examples, and how the adapter misbehaved on the way to them.

    Shrinking takes away whatever the violation does not need, and that may be a bug's trigger.
    Then the example is another bug's, or unknown, and a spare is tried in its place.
    """
    totals, left = Totals(), example.occurrences
    candidates = (replace(example, spares=()), *example.spares)
    with batch_conditions():
        for candidate in candidates:
            shrunk = _shrunk(plan, candidate, totals, on_progress)
            is_last = shrunk.bug == example.bug or candidate is candidates[-1]
            totals.add_example(replace(shrunk, occurrences=left if is_last else 1))
            left -= 1
            if is_last:
                break
    return totals


def _shrunk(plan: Plan, example: Example, totals: Totals, on_progress: Progress) -> Example:
    clauses = [c for c in plan.clauses if c.id == example.check or c.suite == EVERY_SUITE]
    runner = Runner(plan.target, plan.profile, clauses, catalogue=plan.catalogue.for_unshrunk)
    best, key = example, (example.check, example.violation.kind)
    ran_out_of_time = False  # The finding stands, but each further candidate might take as long.

    def should_stop() -> bool:
        return on_progress(0) or ran_out_of_time or totals.abandoned

    def fails(scenario: Scenario, *, alike: bool = False) -> bool:
        nonlocal best, ran_out_of_time
        judged = runner.examine(scenario)
        ran_out_of_time = any(error.source == TIME_LIMIT for error in judged.errors)
        for error in (error for error in judged.errors if error.source == ADAPTER):
            totals.add_error(error, scenario)
        violation, twin = judged.violations.get(key), judged.twin_history
        history = judged.trace.history if judged.trace else ()
        # A smaller graph may loop until its recursion limit, which is no easier to read.
        if violation is None or len(history) > len(best.history) + _SLACK:
            return False
        if (bug := judged.bugs.get(key)) not in (best.bug, None) and alike:
            return False
        best = replace(
            best, scenario=scenario, violation=violation, history=history, twin=twin, bug=bug
        )
        return True

    suspects = _root_nodes_at(example.history, example.violation.events)
    _, runs = shrink(
        example.scenario,
        fails,
        fails_alike=partial(fails, alike=True),
        suspects=suspects,
        should_stop=should_stop,
    )
    if best.bug is None and plan.catalogue.widened and not should_stop():
        judged = replace(runner, catalogue=plan.catalogue).examine(best.scenario)
        best = replace(best, bug=judged.bugs.get(key))
    return replace(best, shrink_runs=runs)


def _root_nodes_at(history: History, seqs: tuple[int, ...]) -> set[str]:
    ids = {getattr(event, "id", None) for event in history if event.seq in seqs}
    labels = (event.label for event in history if isinstance(event, Began) and event.id in ids)
    return {re.split(r"[:|]", label)[0] for label in labels}
