"""A whole run: replay old findings, search every suite, shrink what is new, save it, report.

And a replay of one saved finding.
"""

from concurrent.futures import BrokenExecutor
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import tee
from pathlib import Path
from typing import Any

from ..isolation.parallel import map_in_order
from ..model.record import changed
from ..model.replay import Replay, TargetId
from ..report.baselines import result_of
from ..report.files import OUTPUT_FOLDER, save_replay
from ..report.records import HarnessError
from ..report.words import joined
from ..sim import frozen_wall_clock
from . import verdicts
from .grouping import grouped
from .plan import Plan
from .regressions import RegressionResults, play_regressions, saved_regressions
from .report import Replayed, RunFinding, RunReport, with_untested
from .runner import Runner, caught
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
        _search_all(plan, totals, watcher, jobs)
        # Only its shrunk scenario tells which bug an example is, and so whether it is excused.
        found = [it for it in _convicting(plan, totals) if it.bug or not regressed.known(it)]
        _shrink_all(plan, found, totals, watcher, jobs)
    except KeyboardInterrupt:
        interrupted = True
    except BrokenExecutor as error:
        totals.add_error(caught("worker process", error))
    totals.examples = regressed.examples | totals.examples
    regressed.excuse_hidden(totals.examples.values(), plan.bugs_then)
    known = [it for example in _convicting(plan, totals) if (it := regressed.known(example))]
    convictions = [it for it in _convicting(plan, totals) if not regressed.known(it)]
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
        shard=verdicts.shard_result(plan, convictions),
        baseline=result_of(plan.baseline, [*known, *regressed.others]) if plan.baseline else None,
    )
    return with_untested(_with_bugs(plan, report))


def _search_all(plan: Plan, totals: Totals, watcher: Watcher, jobs: int) -> None:
    to_do, to_announce = tee(plan.batches())
    announced = set()
    with closing(map_in_order(partial(search, plan), to_do, watcher.on_progress, jobs)) as results:
        for batch in to_announce:
            if totals.abandoned:
                return
            if batch.suite not in announced and not watcher.on_progress(0):
                announced.add(batch.suite)
                watcher.searching(plan.suites[batch.suite].name)
            if (result := next(results, None)) is None:
                return
            totals.merge(result)


def _shrink_all(
    plan: Plan, found: list[Example], totals: Totals, watcher: Watcher, jobs: int
) -> None:
    done = Totals()  # Kept apart, since an example may shrink to one that has yet to be shrunk.
    results = map_in_order(partial(minimise, plan), found, watcher.on_progress, jobs)
    try:
        for position, example in enumerate(found, 1):
            if totals.abandoned:
                return
            if not watcher.on_progress(0):
                watcher.shrinking(joined(example.key, "/"), position, len(found))
            if (result := next(results, None)) is None:
                return
            del totals.examples[example.key]
            done.merge(Totals(examples=result.examples))
            totals.merge(Totals(errors=result.errors))
    finally:
        totals.merge(done)
        results.close()


def _convicting(plan: Plan, totals: Totals) -> list[Example]:
    convicting = {clause.id for clause in plan.clauses if clause.convicts}
    return [totals.examples[key] for key in sorted(totals.examples) if key.check in convicting]


def _with_bugs(plan: Plan, report: RunReport) -> RunReport:
    bugs = [bug.report(plan.catalogue.engine) for bug in plan.catalogue.bugs]
    return grouped(changed(report, catalogued=bool(bugs)), bugs)


def _saved_finding(plan: Plan, example: Example, folder: Path) -> RunFinding:
    check, violation = example.check, example.violation
    replay = Replay(
        **_played_on(plan),
        check=check,
        kind=violation.kind,
        bug=example.bug,
        summary=verdicts.summary_of(violation),
        scenario=example.scenario,
        evidence=verdicts.evidence_of(plan.target, violation, example.history, example.twin),
    )
    path = save_replay(folder / "findings", replay, *filter(None, example.key))
    return verdicts.finding_of(example, next(c for c in plan.clauses if c.id == check), path)


def _saved_error(plan: Plan, example: ErrorExample, folder: Path) -> HarnessError:
    error, scenario = changed(example.error, occurrences=example.occurrences), example.scenario
    if scenario is None:
        return error
    summary = f"{error.source} raised {error.error}"
    replay = Replay(**_played_on(plan), check=None, kind=None, summary=summary, scenario=scenario)
    return changed(error, replay=save_replay(folder / "errors", replay, *error.identity))


def _played_on(plan: Plan) -> dict[str, Any]:
    """The fields by which a report and its replay files name the engine."""
    return {
        "target": TargetId(name=plan.target.name, version=plan.target.version),
        "target_option": plan.target_option,
        "profile": plan.profile.name,
        "process": plan.process,
    }


def run_replay(plan: Plan, replay: Replay, file: str) -> RunReport:
    """Every clause judges the history, but only the file's own violation is a finding."""
    # An earlier broken invariant must not hide the violation that is sought.
    runner = Runner(
        plan.target, plan.profile, plan.clauses, keep_symptoms=True, catalogue=plan.catalogue
    )
    with frozen_wall_clock():
        judged = runner.examine(replay.scenario)
    totals = Totals()
    totals.add("replay", judged)
    by_id = {clause.id: clause for clause in plan.clauses}
    # A file that names no kind was written by hand, to look for whatever its clause says.
    name = replay.kind and f"{replay.check}/{replay.kind}"
    why = plan.why_withdrawn(name, replay.scenario, plan.profile) if name else None
    sought, others = [], []
    for (check, kind, _), example in sorted(totals.examples.items()):
        is_sought = check == replay.check and replay.kind in (None, kind)
        if is_sought and (by_id[check].convicts or why is None):
            sought.append(verdicts.finding_of(example, by_id[check], file))
        elif by_id[check].convicts:
            others.append(example.id)
    results = (verdicts.clause_result(clause, totals, judged.refusal) for clause in plan.clauses)
    report = RunReport(
        command="replay",
        seed=replay.scenario.seed,
        scenarios=1,
        **_played_on(plan),
        digest=totals.digest,
        cuts=verdicts.cut_counts(totals),
        clauses=tuple(r for r in results if r.id == replay.check or r.verdict != "not-exercised"),
        findings=tuple(sought),
        errors=judged.errors,
        replayed=Replayed(
            file=file,
            check=replay.check,
            kind=replay.kind,
            recorded_on=replay.target,
            other_violations=tuple(others),
            withdrawn=None if sought else why,
        ),
    )
    return _with_bugs(plan, report)
