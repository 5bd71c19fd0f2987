"""Play a saved scenario again, and see whether its violation shows."""

from collections.abc import Sequence

from ..model.clause import Clause
from ..model.profile import Profile
from ..model.replay import Replay, TargetId
from ..model.report import Replayed, Report
from ..sim import frozen_wall_clock
from ..targets.target import Target
from . import verdicts
from .plan import WhyWithdrawn, never_withdrawn
from .tally import Tally
from .trial import Runner


def run_replay(
    replay: Replay,
    file: str,
    target: Target,
    profile: Profile,
    clauses: Sequence[Clause],
    why_withdrawn: WhyWithdrawn = never_withdrawn,
) -> Report:
    """Every clause judges the history, but only the file's own violation is a finding."""
    with frozen_wall_clock():
        # An earlier broken invariant must not hide the violation that is sought.
        trial = Runner(target, profile, clauses, echoes=True).examine(replay.scenario)
    tally = Tally()
    tally.add("replay", trial)
    by_id = {clause.id: clause for clause in clauses}
    # A file that names no kind was written by hand, to look for whatever its clause says.
    name = replay.kind and f"{replay.check}/{replay.kind}"
    why = why_withdrawn(name, replay.scenario, profile) if name else None
    sought, others = [], []
    for (check, kind), witness in sorted(tally.witnesses.items()):
        is_sought = check == replay.check and replay.kind in (None, kind)
        if is_sought and (by_id[check].convicts or why is None):
            sought.append(verdicts.finding_of(witness, by_id[check], file))
        elif by_id[check].convicts:
            others.append(verdicts.finding_id(witness))
    results = (verdicts.clause_result(clause, tally, trial.refusal) for clause in clauses)
    return Report(
        command="replay",
        seed=replay.scenario.seed,
        scenarios=1,
        target=TargetId(name=target.name, version=target.version),
        profile=profile.name,
        digest=tally.digest,
        cuts=verdicts.cut_counts(tally),
        clauses=tuple(r for r in results if r.id == replay.check or r.verdict != "not-exercised"),
        findings=tuple(sought),
        errors=tuple(verdicts.error_of(incident, None) for incident in tally.incidents.values()),
        replayed=Replayed(
            file=file,
            check=replay.check,
            kind=replay.kind,
            recorded_on=replay.target,
            other_violations=tuple(others),
            withdrawn=None if sought else why,
        ),
    )
