"""From the totals to the parts of a report."""

from itertools import combinations

from ..model.clause import EVERY_SUITE, Clause, Verdict, Violation
from ..model.history import History
from ..model.replay import Evidence
from ..report.words import joined
from ..targets.target import Target
from .plan import Plan
from .report import ClauseResult, CutCount, FeaturePair, RunFinding, ShardResult, SuiteResult
from .totals import Example, Totals


def clause_result(clause: Clause, totals: Totals, refusal: str | None) -> ClauseResult:
    verdict, note = _verdict(clause, totals, refusal)
    return ClauseResult(
        id=clause.id,
        suite=clause.suite,
        verdict=verdict,
        exercised=totals.exercised[clause.id],
        basis=clause.basis,
        note=note,
    )


def _verdict(clause: Clause, totals: Totals, refusal: str | None) -> tuple[Verdict, str | None]:
    example = next((w for w in totals.examples.values() if w.check == clause.id), None)
    if example and clause.convicts:
        return "fail", None
    raised = any(it.error.source == clause.id for it in totals.errors.values())
    if raised or clause.id in totals.unjudged:
        return "inconclusive", None
    if example:
        return "differs", summary_of(example.violation)
    if clause.id in totals.dialects:
        return "differs", totals.dialects[clause.id]
    if totals.exercised[clause.id]:
        return "pass", None
    return ("not-exercised", None) if refusal is None else ("unsupported", refusal)


def clause_results(plan: Plan, totals: Totals) -> tuple[ClauseResult, ...]:
    """The clauses of the plan's suites, and those of other suites that had something to say."""
    chosen = {EVERY_SUITE, *(suite.name for suite in plan.suites)}
    refusals = dict(totals.refusals)
    if refusals:  # Any of the refused scenarios might have exercised an invariant.
        refusals[EVERY_SUITE] = refusals[min(refusals)]
    results = (clause_result(c, totals, refusals.get(c.suite)) for c in plan.clauses)
    return tuple(r for r in results if r.suite in chosen or r.verdict != "not-exercised")


def suite_results(plan: Plan, totals: Totals) -> tuple[SuiteResult, ...]:
    return tuple(
        SuiteResult(
            name=suite.name,
            scenarios=totals.scenarios[suite.name],
            unsupported=totals.refused[suite.name],
            named=plan.named,
            pairs=tuple(
                FeaturePair(features=pair, scenarios=totals.pairs[suite.name, *pair])
                for pair in combinations(sorted(suite.features), 2)
            ),
        )
        for suite in plan.suites
    )


def shard_result(plan: Plan, convictions: list[Example]) -> ShardResult | None:
    if plan.shard is None:
        return None
    ranks = {joined(it.key, "/"): it.size for it in convictions if it.occurrences}
    timed = plan.time_is_up is not None
    entries = tuple(case.entry.id for case in plan.regressions if case.entry)
    return ShardResult(
        **dict(plan.shard), examples=plan.examples, timed=timed, entries=entries, ranks=ranks
    )


def cut_counts(totals: Totals) -> tuple[CutCount, ...]:
    return tuple(
        CutCount(kind=kind, planned=planned, fired=totals.fired[kind])
        for kind, planned in sorted(totals.planned.items())
    )


def summary_of(violation: Violation) -> str:
    return f"expected {violation.expected}; observed {violation.observed}"


def evidence_of(target: Target, violation: Violation, history: History, twin: History) -> Evidence:
    imports = dict(getattr(target, "imports", {}))
    return Evidence.model_construct(
        events=violation.events, history=history, twin=twin, imports=imports
    )


def finding_of(example: Example, clause: Clause, replay: str) -> RunFinding:
    violation = example.violation
    # The history is the target's word, and a slip in its types must not cost the whole report.
    return RunFinding.model_construct(
        id=example.id,
        check=clause.id,
        kind=violation.kind,
        bug=example.bug,
        summary=summary_of(violation),
        replay=replay,
        rule=clause.rule,
        expected=violation.expected,
        observed=violation.observed,
        occurrences=example.occurrences,
        shrink_runs=example.shrink_runs,
        scenario=example.scenario,
        events=violation.events,
        history=example.history,
    )
