"""A whole run: replay old findings, search every suite, shrink what is new, save it, report."""

from concurrent.futures import BrokenExecutor
from dataclasses import replace
from functools import partial
from itertools import tee
from pathlib import Path
from typing import Any

from ..isolation.parallel import map_in_order
from ..model.replay import Replay, TargetId
from ..report.files import OUTPUT_FOLDER, save_replay
from ..report.records import HarnessError
from . import verdicts
from .plan import Plan
from .regressions import RegressionResults, play_regressions, saved_regressions
from .report import RunFinding, RunReport, ShardResult, with_untested
from .runner import caught
from .totals import ErrorExample, Example, Totals
from .work import minimise, search


class Watcher:
    """Follows a run, and may end it early. This one does neither."""

    def searching(self, suite: str) -> None:
        """The results of this suite are the next to come in."""

    def shrinking(self, finding: str, position: int, total: int) -> None:
        """The result for this finding is the next to come in."""

    def on_progress(self, scenarios: int) -> bool:
        """Called between scenarios with how many more are done. True stops the run."""
        return False


def run_plan(
    plan: Plan, *, folder: Path = OUTPUT_FOLDER, jobs: int = 1, watcher: Watcher | None = None
) -> RunReport:
    watcher = watcher or Watcher()
    earlier = saved_regressions(folder / "findings", plan)
    plan = replace(plan, regressions=(*plan.regressions, *earlier))
    totals, regressed, interrupted = Totals(), RegressionResults(), False
    try:
        play_regressions(plan, regressed, totals, watcher.on_progress)
        if not totals.abandoned:
            _search_all(plan, totals, watcher, jobs)
        if not totals.abandoned:
            _shrink_all(plan, _convictions(plan, totals, regressed), totals, watcher, jobs)
    except KeyboardInterrupt:
        interrupted = True
    except BrokenExecutor as error:
        totals.add_error(caught("worker process", error))
    totals.examples = regressed.examples | totals.examples
    convictions = _convictions(plan, totals, regressed)
    report = RunReport(
        command="run",
        seed=plan.seed,
        scenarios=totals.scenarios.total(),
        **_played_on(plan),
        interrupted=interrupted or watcher.on_progress(0),
        digest=totals.digest,
        suites=verdicts.suite_results(plan, totals),
        cuts=verdicts.cut_counts(totals),
        clauses=verdicts.clause_results(plan, totals),
        findings=tuple(_saved_finding(plan, w, folder) for w in convictions),
        errors=tuple(_saved_error(plan, i, folder) for i in totals.errors.values()),
        shard=_shard_result(plan, convictions),
        baseline=regressed.entries.result(plan.baseline) if plan.baseline else None,
    )
    return with_untested(report)


def _shard_result(plan: Plan, convictions: list[Example]) -> ShardResult | None:
    if plan.shard is None:
        return None
    return ShardResult(
        index=plan.shard.index,
        count=plan.shard.count,
        examples=plan.examples,
        timed=plan.time_is_up is not None,
        ranks={verdicts.finding_id(w): w.size for w in convictions if w.occurrences},
    )


def _search_all(plan: Plan, totals: Totals, watcher: Watcher, jobs: int) -> None:
    to_do, to_announce = tee(plan.batches())
    results = map_in_order(partial(search, plan), to_do, watcher.on_progress, jobs)
    announced = set()
    for batch in to_announce:
        if batch.suite not in announced and not watcher.on_progress(0):
            announced.add(batch.suite)
            watcher.searching(plan.suites[batch.suite].name)
        if (result := next(results, None)) is None:
            return
        totals.merge(result)
        if totals.abandoned:
            results.close()
            return


def _shrink_all(
    plan: Plan, examples: list[Example], totals: Totals, watcher: Watcher, jobs: int
) -> None:
    results = map_in_order(partial(minimise, plan), examples, watcher.on_progress, jobs)
    for position, example in enumerate(examples, 1):
        if not watcher.on_progress(0):
            watcher.shrinking(verdicts.finding_id(example), position, len(examples))
        if (result := next(results, None)) is None:
            return
        del totals.examples[example.check, example.violation.kind]
        totals.merge(result)
        if totals.abandoned:
            results.close()
            return


def _convictions(plan: Plan, totals: Totals, regressed: RegressionResults) -> list[Example]:
    convicting = {clause.id for clause in plan.clauses if clause.convicts}
    found = (totals.examples[key] for key in sorted(totals.examples) if key[0] in convicting)
    excused = regressed.excused
    return [example for example in found if verdicts.finding_id(example) not in excused]


def _saved_finding(plan: Plan, example: Example, folder: Path) -> RunFinding:
    check, violation = example.check, example.violation
    replay = Replay(
        **_played_on(plan),
        check=check,
        kind=violation.kind,
        summary=verdicts.summary_of(violation),
        scenario=example.scenario,
        evidence=verdicts.evidence_of(plan.target, violation, example.history, example.twin),
    )
    path = save_replay(folder / "findings", replay, check, violation.kind)
    return verdicts.finding_of(example, next(c for c in plan.clauses if c.id == check), path)


def _saved_error(plan: Plan, error_example: ErrorExample, folder: Path) -> HarnessError:
    error = verdicts.error_of(error_example, None)
    if error_example.scenario is None:
        return error
    summary, scenario = f"{error.source} raised {error.error}", error_example.scenario
    replay = Replay(**_played_on(plan), check=None, kind=None, summary=summary, scenario=scenario)
    path = save_replay(folder / "errors", replay, *error_example.caught.identity)
    return verdicts.error_of(error_example, path)


def _played_on(plan: Plan) -> dict[str, Any]:
    """The fields by which a report and its replay files name the engine."""
    return {
        "target": TargetId(name=plan.target.name, version=plan.target.version),
        "target_option": plan.target_option,
        "profile": plan.profile.name,
        "process": plan.process,
    }
