"""How a whole run's CPU time on LangGraph divides between the engine and the harness."""

from pathlib import Path
from tempfile import TemporaryDirectory

from .owners import ENGINE, LANGGRAPH, owner_of
from .sampling import sampled


def measure(seed, examples=None):
    with sampled(owner_of) as seconds:
        report = run_without_shrinking(seed, examples)
    if report.errors:
        raise RuntimeError(f"the run did not test what it should: {report.errors[0]}")
    return {
        "seed": seed,
        "examples": examples,
        "scenarios": report.scenarios,
        "digest": report.digest,
        "seconds": {owner: round(spent, 3) for owner, spent in seconds.most_common()},
        "ratio": round(seconds.total() / sum(seconds[owner] for owner in ENGINE), 3),
        "ratio_to_langgraph_alone": round(seconds.total() / seconds[LANGGRAPH], 3),
    }


def run_without_shrinking(seed, examples):
    # Imported here, because a run pays for its imports.
    from stepstorm.cli.api import planned
    from stepstorm.harness.runner.run import Watcher, run_plan

    class UntilShrinking(Watcher):
        searched = False

        def shrinking(self, finding, position, total):
            self.searched = True

        def pulse(self, scenarios):
            return self.searched

    with planned("langgraph", (), None, seed, examples) as plan, TemporaryDirectory() as folder:
        return run_plan(plan, folder=Path(folder), watcher=UntilShrinking())
