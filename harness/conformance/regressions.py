"""Play the scenarios of earlier findings, and find out which still show."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..model.baseline import Withdrawn
from ..model.scenario import Scenario
from ..report.entries import Entries
from ..report.files import BadFile, load_replay
from ..sim import frozen_wall_clock
from . import verdicts
from .plan import Lead, Plan
from .tally import Tally, Witness
from .trial import Bench, Trial
from .work import Pulse


@dataclass(slots=True)
class Recall:
    """What came of the leads. It stays apart from the tally, which depends on the seed alone."""

    witnesses: dict[tuple[str, str], Witness] = field(default_factory=dict)
    entries: Entries = field(default_factory=Entries)

    @property
    def excused(self) -> set[str]:
        """An entry excuses its finding only for as long as its own witness fails."""
        return {known.id for known in self.entries.known}


def saved_leads(folder: Path, plan: Plan) -> Iterator[Lead]:
    """The findings of earlier runs on any version of this engine."""
    engine = (plan.target.name, plan.target_option, plan.profile.name, plan.process)
    for path in sorted(folder.glob("*.json")):
        try:
            saved = load_replay(path)
        except BadFile:  # Other commands keep their findings here too.
            continue
        if saved.scenario.interrupts_without_a_store():
            continue
        saved_on = (saved.target.name, saved.target_option, saved.profile, saved.process)
        if saved_on == engine and saved.check and saved.kind:
            yield Lead(saved.check, saved.kind, saved.scenario)


def follow_leads(plan: Plan, recall: Recall, tally: Tally, pulse: Pulse) -> None:
    """Only the mishaps go into the tally."""
    convicting = {clause.id for clause in plan.clauses if clause.convicts}
    in_scope = {clause.id for suite in plan.suites for clause in plan.clauses_of(suite)}
    # As in a replay, no other violation may hide the one that is sought.
    bench = Bench(plan.target, plan.profile, plan.clauses, echoes=True)
    tried: dict[tuple[str, str], list[Scenario]] = defaultdict(list)
    with frozen_wall_clock():
        for lead in plan.leads:
            if pulse(0) or tally.abandoned:
                return
            key = (lead.check, lead.kind)
            is_answered = key in recall.witnesses or lead.scenario in tried[key]
            if not lead.entry and (is_answered or lead.check not in in_scope):
                continue
            tried[key].append(lead.scenario)
            trial = bench.examine(lead.scenario)
            played = Tally()
            played.add("leads", trial)
            for fault in trial.mishaps:
                tally.add_mishap(fault, lead.scenario)
            witness = played.witnesses.get(key) if lead.check in convicting else None
            if witness:
                recall.witnesses[key] = replace(witness, occurrences=0)
            elif trial.unjudged:
                tally.unjudged.add(lead.check)
            if lead.entry:
                _settle(plan, lead, trial, witness, recall.entries)


def _settle(plan: Plan, lead: Lead, trial: Trial, found: Witness | None, entries: Entries) -> None:
    assert lead.entry
    if found:
        entries.add(lead.entry, True, lead.check, verdicts.summary_of(found.violation))
    elif why := plan.why_withdrawn(lead.entry.id, lead.scenario, plan.profile):
        entries.withdrawn.append(Withdrawn(id=lead.entry.id, why=why))
    else:
        is_unclear = trial.refusal is not None or trial.mishaps or lead.unmended
        entries.add(lead.entry, None if is_unclear else False, lead.check, "")
