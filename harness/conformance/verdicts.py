"""From a tally to the parts of a report."""

from itertools import combinations

from ..model.clause import EVERY_SUITE, Clause, Verdict, Violation
from ..model.history import History
from ..model.replay import Evidence
from ..model.report import (
    ADAPTER,
    ClauseResult,
    CutCount,
    FeaturePair,
    Finding,
    HarnessError,
    SuiteResult,
)
from ..targets.target import Target
from .plan import Plan
from .tally import Incident, Tally, Witness

_MAX_MESSAGE = 500
_MAX_EVIDENCE = 6000


def clause_result(clause: Clause, tally: Tally, refusal: str | None) -> ClauseResult:
    verdict, note = _verdict(clause, tally, refusal)
    return ClauseResult(
        id=clause.id,
        suite=clause.suite,
        verdict=verdict,
        exercised=tally.exercised[clause.id],
        basis=clause.basis,
        note=note,
    )


def _verdict(clause: Clause, tally: Tally, refusal: str | None) -> tuple[Verdict, str | None]:
    witness = next((w for w in tally.witnesses.values() if w.check == clause.id), None)
    if witness and clause.convicts:
        return "fail", None
    raised = any(incident.mishap.source == clause.id for incident in tally.incidents.values())
    if raised or clause.id in tally.unjudged:
        return "inconclusive", None
    if witness:
        return "differs", summary_of(witness.violation)
    if clause.id in tally.dialects:
        return "differs", tally.dialects[clause.id]
    if tally.exercised[clause.id]:
        return "pass", None
    return ("not-exercised", None) if refusal is None else ("unsupported", refusal)


def clause_results(plan: Plan, tally: Tally) -> tuple[ClauseResult, ...]:
    """The clauses of the plan's suites, and those of other suites that had something to say."""
    chosen = {EVERY_SUITE, *(suite.name for suite in plan.suites)}
    refusals = dict(tally.refusals)
    if refusals:  # Any of the refused scenarios might have exercised an invariant.
        refusals[EVERY_SUITE] = refusals[min(refusals)]
    results = (clause_result(c, tally, refusals.get(c.suite)) for c in plan.clauses)
    return tuple(r for r in results if r.suite in chosen or r.verdict != "not-exercised")


def suite_results(plan: Plan, tally: Tally) -> tuple[SuiteResult, ...]:
    return tuple(
        SuiteResult(
            name=suite.name,
            scenarios=tally.scenarios[suite.name],
            unsupported=tally.refused[suite.name],
            named=plan.named,
            pairs=tuple(
                FeaturePair(features=pair, scenarios=tally.pairs[suite.name, *pair])
                for pair in combinations(sorted(suite.features), 2)
            ),
        )
        for suite in plan.suites
    )


def cut_counts(tally: Tally) -> tuple[CutCount, ...]:
    return tuple(
        CutCount(kind=kind, planned=planned, fired=tally.fired[kind])
        for kind, planned in sorted(tally.planned.items())
    )


def finding_id(witness: Witness) -> str:
    return f"{witness.check}/{witness.violation.kind}"


def summary_of(violation: Violation) -> str:
    return f"expected {violation.expected}; observed {violation.observed}"


def evidence_of(target: Target, violation: Violation, history: History, twin: History) -> Evidence:
    imports = dict(getattr(target, "imports", {}))
    return Evidence.model_construct(
        events=violation.events, history=history, twin=twin, imports=imports
    )


def finding_of(witness: Witness, clause: Clause, replay: str) -> Finding:
    violation = witness.violation
    # The history is the target's word, and a slip in its types must not cost the whole report.
    return Finding.model_construct(
        id=finding_id(witness),
        check=clause.id,
        kind=violation.kind,
        summary=summary_of(violation),
        replay=replay,
        rule=clause.rule,
        expected=violation.expected,
        observed=violation.observed,
        occurrences=witness.occurrences,
        shrink_runs=witness.shrink_runs,
        scenario=witness.scenario,
        events=violation.events,
        history=witness.history,
    )


def error_of(incident: Incident, replay: str | None) -> HarnessError:
    mishap = incident.mishap
    limit = _MAX_EVIDENCE if mishap.source == ADAPTER else _MAX_MESSAGE
    return HarnessError(
        source=mishap.source,
        error=f"{mishap.type}: {mishap.message[:limit]}".removesuffix(": "),
        frames=mishap.frames,
        occurrences=incident.occurrences,
        replay=replay,
    )
