"""A whole run: search every suite, shrink each finding, save the replay files, report."""

from concurrent.futures import BrokenExecutor
from pathlib import Path

from ..model.replay import Replay, TargetId
from ..model.report import Finding, HarnessError, Report
from ..model.scenario import Scenario
from . import verdicts
from .files import save_replay
from .plan import Plan
from .tally import Incident, Tally, Witness
from .trial import mishap
from .work import minimise, search
from .workers import perform

OUTPUT_FOLDER = Path(".stepstorm")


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
    tally, interrupted = Tally(), False
    try:
        _search_all(plan, tally, watcher, jobs)
        if not tally.abandoned:
            _shrink_all(plan, tally, watcher, jobs)
    except KeyboardInterrupt:
        interrupted = True
    except BrokenExecutor as error:
        tally.add_mishap(mishap("worker process", error))
    return Report(
        command="run",
        seed=plan.seed,
        scenarios=tally.scenarios.total(),
        target=_target_id(plan),
        target_option=plan.target_option,
        profile=plan.profile.name,
        process=plan.process,
        interrupted=interrupted or watcher.pulse(0),
        digest=tally.digest,
        suites=verdicts.suite_results(plan, tally),
        cuts=verdicts.cut_counts(tally),
        clauses=verdicts.clause_results(plan, tally),
        findings=tuple(_saved_finding(plan, w, folder) for w in _convictions(plan, tally)),
        errors=tuple(_saved_error(plan, i, folder) for i in tally.incidents.values()),
    )


def _search_all(plan: Plan, tally: Tally, watcher: Watcher, jobs: int) -> None:
    results = perform(search, plan, plan.batches(), watcher.pulse, jobs)
    for batch in plan.batches():
        if batch.number == 0 and not watcher.pulse(0):
            watcher.searching(plan.suites[batch.suite].name)
        if (result := next(results, None)) is None:
            return
        tally.merge(result)
        if tally.abandoned:
            results.close()
            return


def _shrink_all(plan: Plan, tally: Tally, watcher: Watcher, jobs: int) -> None:
    witnesses = _convictions(plan, tally)
    results = perform(minimise, plan, witnesses, watcher.pulse, jobs)
    for position, witness in enumerate(witnesses, 1):
        if not watcher.pulse(0):
            watcher.shrinking(verdicts.finding_id(witness), position, len(witnesses))
        if (result := next(results, None)) is None:
            return
        tally.witnesses[result.check, result.violation.kind] = result
        for fault, scenario in result.faults:
            tally.add_mishap(fault, scenario)
        if tally.abandoned:
            results.close()
            return


def _convictions(plan: Plan, tally: Tally) -> list[Witness]:
    convicting = {clause.id for clause in plan.clauses if clause.convicts}
    return [tally.witnesses[key] for key in sorted(tally.witnesses) if key[0] in convicting]


def _saved_finding(plan: Plan, witness: Witness, folder: Path) -> Finding:
    check, kind = witness.check, witness.violation.kind
    replay = _replay(plan, witness.scenario, verdicts.summary_of(witness.violation), check, kind)
    evidence = verdicts.evidence_of(plan.target, witness.violation, witness.history, witness.twin)
    replay = replay.model_copy(update={"evidence": evidence})
    clause = next(clause for clause in plan.clauses if clause.id == check)
    path = save_replay(folder / "findings", replay, check, kind)
    return verdicts.finding_of(witness, clause, path)


def _saved_error(plan: Plan, incident: Incident, folder: Path) -> HarnessError:
    error = verdicts.error_of(incident, None)
    if incident.scenario is None:
        return error
    replay = _replay(plan, incident.scenario, f"{error.source} raised {error.error}", None, None)
    path = save_replay(folder / "errors", replay, *incident.mishap.identity)
    return verdicts.error_of(incident, path)


def _replay(
    plan: Plan, scenario: Scenario, summary: str, check: str | None, kind: str | None
) -> Replay:
    return Replay(
        target=_target_id(plan),
        target_option=plan.target_option,
        profile=plan.profile.name,
        process=plan.process,
        check=check,
        kind=kind,
        summary=summary,
        scenario=scenario,
    )


def _target_id(plan: Plan) -> TargetId:
    return TargetId(name=plan.target.name, version=plan.target.version)
