"""What it costs to index and judge a history, at two sizes a factor of ten apart."""

import cProfile
import gc
import tracemalloc
from dataclasses import dataclass
from functools import partial
from time import process_time

from stepstorm.harness.conformance.runner import Runner
from stepstorm.harness.conformance.work import batch_conditions
from stepstorm.harness.model.clause import Violation
from stepstorm.harness.model.history import History
from stepstorm.harness.targets.builtin import TARGETS
from stepstorm.properties.profiles import PROFILES
from stepstorm.properties.registry import CLAUSES

GROWTH = 10


@dataclass(frozen=True)
class Recording:
    """A target that has already played its one scenario."""

    history: History
    name = "recording"
    version = "1"

    def run(self, scenario):
        return self.history


def measure(workload, repeats):
    with batch_conditions():
        recorded = record(workload, (workload.size, workload.size * GROWTH))
        # The sizes take turns, so that a busy spell of the machine falls on both.
        rounds = [[_seconds(*each) for each in recorded] for _ in range(repeats)]
        peaks = [_peak_bytes(*each) for each in recorded]
        calls = [function_calls(*each) for each in recorded]
    seconds = [min(times) for times in zip(*rounds, strict=True)]
    return {
        "workload": workload.name,
        "sizes": [workload.size, workload.size * GROWTH],
        "events": [len(history) for _, history in recorded],
        "seconds": [round(each, 5) for each in seconds],
        "peak_bytes": peaks,
        "function_calls": calls,
        "time_ratio": round(seconds[1] / seconds[0], 2),
        "memory_ratio": round(peaks[1] / peaks[0], 2),
        "calls_ratio": round(calls[1] / calls[0], 2),
    }


def record(workload, sizes):
    engine = TARGETS["reference"].load()
    return [(scenario, engine.run(scenario)) for scenario in map(workload.scenario, sizes)]


def function_calls(scenario, history):
    """A measure of the work that, unlike time, does not depend on what fits in a CPU's cache."""
    profile = cProfile.Profile()
    profile.runcall(_judge(scenario, history))
    return sum(entry.callcount for entry in profile.getstats())


def _judge(scenario, history):
    """A function that judges by every clause, as a run does."""
    unseen = scenario.model_copy(deep=True)  # A graph remembers what was worked out from it.
    return partial(Runner(Recording(history), PROFILES["spec"], CLAUSES).examine, unseen)


def _seconds(scenario, history):
    judge = _judge(scenario, history)
    gc.collect()
    began = process_time()
    judged = judge()
    spent = process_time() - began
    found = [c for checks in judged.checks.values() for c in checks if isinstance(c, Violation)]
    if trouble := (*judged.errors, *found):
        raise RuntimeError(f"the reference engine's history did not pass: {trouble[0]}")
    return spent


def _peak_bytes(scenario, history):
    judge = _judge(scenario, history)
    tracemalloc.start()
    try:
        judge()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
