"""Play a saved scenario again, and see whether its violation shows."""

from collections.abc import Sequence

from ..model.clause import Clause
from ..model.profile import Profile
from ..model.replay import Replay, TargetId
from ..sim import frozen_wall_clock
from ..targets.target import Target
from . import verdicts
from .plan import WhyWithdrawn, never_withdrawn
from .report import Replayed, RunReport
from .runner import Runner
from .totals import Totals


def run_replay(
    replay: Replay,
    file: str,
    target: Target,
    profile: Profile,
    clauses: Sequence[Clause],
    why_withdrawn: WhyWithdrawn = never_withdrawn,
) -> RunReport:
    """Every clause judges the history, but only the file's own violation is a finding."""
    with frozen_wall_clock():
        # An earlier broken invariant must not hide the violation that is sought.
        judged = Runner(target, profile, clauses, keep_symptoms=True).examine(replay.scenario)
    totals = Totals()
    totals.add("replay", judged)
    by_id = {clause.id: clause for clause in clauses}
    # A file that names no kind was written by hand, to look for whatever its clause says.
    name = replay.kind and f"{replay.check}/{replay.kind}"
    why = why_withdrawn(name, replay.scenario, profile) if name else None
    sought, others = [], []
    for (check, kind), example in sorted(totals.examples.items()):
        is_sought = check == replay.check and replay.kind in (None, kind)
        if is_sought and (by_id[check].convicts or why is None):
            sought.append(verdicts.finding_of(example, by_id[check], file))
        elif by_id[check].convicts:
            others.append(verdicts.finding_id(example))
    results = (verdicts.clause_result(clause, totals, judged.refusal) for clause in clauses)
    return RunReport(
        command="replay",
        seed=replay.scenario.seed,
        scenarios=1,
        target=TargetId(name=target.name, version=target.version),
        profile=profile.name,
        digest=totals.digest,
        cuts=verdicts.cut_counts(totals),
        clauses=tuple(r for r in results if r.id == replay.check or r.verdict != "not-exercised"),
        findings=tuple(sought),
        errors=tuple(
            verdicts.error_of(error_example, None) for error_example in totals.errors.values()
        ),
        replayed=Replayed(
            file=file,
            check=replay.check,
            kind=replay.kind,
            recorded_on=replay.target,
            other_violations=tuple(others),
            withdrawn=None if sought else why,
        ),
    )
