"""A whole run: replay old findings, search every suite, shrink what is new, save it, report."""

from concurrent.futures import BrokenExecutor
from dataclasses import replace
from functools import partial
from itertools import tee
from pathlib import Path
from typing import Any

from ..isolation.parallel import map_in_order
from ..model.replay import Replay, TargetId
from ..model.report import Finding, Report, ShardResult
from ..report.files import OUTPUT_FOLDER, save_replay
from ..report.records import HarnessError
from . import verdicts
from .plan import Plan
from .regressions import Recall, play_regressions, saved_regressions
from .tally import Incident, Tally, Witness
from .trial import mishap
from .unplayed import with_untested
from .work import minimise, search


class Watcher:
    """Follows a run, and may end it early. This one does neither."""

    def searching(self, suite: str) -> None:
        """The results of this suite are the next to come in."""

    def shrinking(self, finding: str, position: int, total: int) -> None:
        """The result for this finding is the next to come in."""

    def pulse(self, scenarios: int) -> bool:
        """Called between scenarios with how many more are done. True stops the run."""
        return False


def run_plan(
    plan: Plan, *, folder: Path = OUTPUT_FOLDER, jobs: int = 1, watcher: Watcher | None = None
) -> Report:
    watcher = watcher or Watcher()
    earlier = saved_regressions(folder / "findings", plan)
    plan = replace(plan, regressions=(*plan.regressions, *earlier))
    tally, recall, interrupted = Tally(), Recall(), False
    try:
        play_regressions(plan, recall, tally, watcher.pulse)
        if not tally.abandoned:
            _search_all(plan, tally, watcher, jobs)
        if not tally.abandoned:
            _shrink_all(plan, _convictions(plan, tally, recall), tally, watcher, jobs)
    except KeyboardInterrupt:
        interrupted = True
    except BrokenExecutor as error:
        tally.add_mishap(mishap("worker process", error))
    tally.witnesses = recall.witnesses | tally.witnesses
    convictions = _convictions(plan, tally, recall)
    report = Report(
        command="run",
        seed=plan.seed,
        scenarios=tally.scenarios.total(),
        **_played_on(plan),
        interrupted=interrupted or watcher.pulse(0),
        digest=tally.digest,
        suites=verdicts.suite_results(plan, tally),
        cuts=verdicts.cut_counts(tally),
        clauses=verdicts.clause_results(plan, tally),
        findings=tuple(_saved_finding(plan, w, folder) for w in convictions),
        errors=tuple(_saved_error(plan, i, folder) for i in tally.incidents.values()),
        shard=_shard_result(plan, convictions),
        baseline=recall.entries.result(plan.baseline) if plan.baseline else None,
    )
    return with_untested(report)


def _shard_result(plan: Plan, convictions: list[Witness]) -> ShardResult | None:
    if plan.shard is None:
        return None
    return ShardResult(
        index=plan.shard.index,
        count=plan.shard.count,
        examples=plan.examples,
        timed=plan.time_is_up is not None,
        ranks={verdicts.finding_id(w): w.size for w in convictions if w.occurrences},
    )


def _search_all(plan: Plan, tally: Tally, watcher: Watcher, jobs: int) -> None:
    to_do, to_announce = tee(plan.batches())
    results = map_in_order(partial(search, plan), to_do, watcher.pulse, jobs)
    announced = set()
    for batch in to_announce:
        if batch.suite not in announced and not watcher.pulse(0):
            announced.add(batch.suite)
            watcher.searching(plan.suites[batch.suite].name)
        if (result := next(results, None)) is None:
            return
        tally.merge(result)
        if tally.abandoned:
            results.close()
            return


def _shrink_all(
    plan: Plan, witnesses: list[Witness], tally: Tally, watcher: Watcher, jobs: int
) -> None:
    results = map_in_order(partial(minimise, plan), witnesses, watcher.pulse, jobs)
    for position, witness in enumerate(witnesses, 1):
        if not watcher.pulse(0):
            watcher.shrinking(verdicts.finding_id(witness), position, len(witnesses))
        if (result := next(results, None)) is None:
            return
        del tally.witnesses[witness.check, witness.violation.kind]
        tally.merge(result)
        if tally.abandoned:
            results.close()
            return


def _convictions(plan: Plan, tally: Tally, recall: Recall) -> list[Witness]:
    convicting = {clause.id for clause in plan.clauses if clause.convicts}
    found = (tally.witnesses[key] for key in sorted(tally.witnesses) if key[0] in convicting)
    excused = recall.excused
    return [witness for witness in found if verdicts.finding_id(witness) not in excused]


def _saved_finding(plan: Plan, witness: Witness, folder: Path) -> Finding:
    check, violation = witness.check, witness.violation
    replay = Replay(
        **_played_on(plan),
        check=check,
        kind=violation.kind,
        summary=verdicts.summary_of(violation),
        scenario=witness.scenario,
        evidence=verdicts.evidence_of(plan.target, violation, witness.history, witness.twin),
    )
    path = save_replay(folder / "findings", replay, check, violation.kind)
    return verdicts.finding_of(witness, next(c for c in plan.clauses if c.id == check), path)


def _saved_error(plan: Plan, incident: Incident, folder: Path) -> HarnessError:
    error = verdicts.error_of(incident, None)
    if incident.scenario is None:
        return error
    summary, scenario = f"{error.source} raised {error.error}", incident.scenario
    replay = Replay(**_played_on(plan), check=None, kind=None, summary=summary, scenario=scenario)
    path = save_replay(folder / "errors", replay, *incident.mishap.identity)
    return verdicts.error_of(incident, path)


def _played_on(plan: Plan) -> dict[str, Any]:
    """The fields by which a report and its replay files name the engine."""
    return {
        "target": TargetId(name=plan.target.name, version=plan.target.version),
        "target_option": plan.target_option,
        "profile": plan.profile.name,
        "process": plan.process,
    }
