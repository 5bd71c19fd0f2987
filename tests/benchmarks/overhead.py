"""How a whole run's CPU time on LangGraph divides between the engine and the harness."""

from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time, thread_time

from .owners import ENGINE, GARBAGE, SIMULATOR, owner_of
from .sampling import sampled


def measure(seed, examples=None):
    other_threads = process_time() - thread_time()
    with sampled(owner_of) as seconds:
        report = run_without_shrinking(seed, examples)
    seconds[SIMULATOR] += process_time() - thread_time() - other_threads  # Its watchdog.
    if report.errors:
        raise RuntimeError(f"the run did not test what it should: {report.errors[0]}")
    engine = sum(seconds[owner] for owner in ENGINE)
    return {
        "seed": seed,
        "examples": examples,
        "scenarios": report.scenarios,
        "digest": report.digest,
        "seconds": {owner: round(spent, 3) for owner, spent in seconds.most_common()},
        "ratio": round(seconds.total() / engine, 3),
        "ratio_if_the_engine_paid_for_garbage": round(
            seconds.total() / (engine + seconds[GARBAGE]), 3
        ),
    }


def run_without_shrinking(seed, examples):
    # Imported here, because a run pays for its imports.
    from stepstorm.api.engines import planned
    from stepstorm.harness.conformance.run import Watcher, run_plan

    class UntilShrinking(Watcher):
        searched = False

        def shrinking(self, finding, position, total):
            self.searched = True

        def on_progress(self, scenarios):
            return self.searched

    with planned("langgraph", (), None, seed, examples) as plan, TemporaryDirectory() as folder:
        return run_plan(plan, folder=Path(folder), watcher=UntilShrinking())
