"""Play the scenarios of earlier findings, and find out which still show."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import ValidationError

from ..isolation.parallel import Progress
from ..model.baseline import Baseline, Entry, Known, Withdrawn
from ..model.scenario import Scenario
from ..report.baselines import Outcome, outcome_of
from ..report.files import BadFile, first_problem, load_replay
from ..sim import frozen_wall_clock
from . import verdicts
from .grouping import plain_id
from .plan import Plan, RegressionCase
from .runner import Runner
from .totals import Example, Key, Totals


@dataclass(slots=True)
class RegressionResults:
    """It stays apart from the totals, which depend on the seed alone."""

    examples: dict[Key, Example] = field(default_factory=dict)
    excusing: dict[str, Entry] = field(default_factory=dict)
    """The entries whose examples still fail: by bug or, if that is unknown, by finding."""
    by_id: dict[str, Entry] = field(default_factory=dict)
    """Those of them that were made before their bug was known."""
    others: list[Outcome] = field(default_factory=list)
    """What became of the other entries."""

    def excuse_hidden(self, examples: Iterable[Example], bugs_then: Collection[str]) -> None:
        """Such an entry stood for each bug that its release had under that id, so none is news."""
        for example in examples:
            if example.bug in bugs_then and (entry := self.by_id.get(example.id)):
                self.excusing.setdefault(example.key.bug, entry)

    def known(self, example: Example) -> Known | None:
        """A bug's entry excuses all its symptoms, and nothing else that shares an id with them."""
        if (entry := self.excusing.get(example.bug or example.id)) is None:
            return None
        # The entry's own example, so that the words do not change with the seed.
        summary = verdicts.summary_of(self.examples.get(example.key, example).violation)
        said = {"check": example.check, "summary": summary, "reason": entry.reason}
        return Known(id=example.id, bug=example.bug, **said)


def saved_regressions(folder: Path, plan: Plan) -> Iterator[RegressionCase]:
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
            yield RegressionCase(saved.check, saved.kind, saved.scenario, saved.bug)


def regressions_in(baseline: Baseline, path: Path) -> Iterator[RegressionCase]:
    for entry in baseline.entries:
        try:
            scenario = Scenario.model_validate(entry.witness)
        except ValidationError as error:
            raise BadFile(
                f"in {path}, the witness of {entry.id} is not a valid scenario "
                f"({first_problem(error)}). Mend the entry, or delete it."
            ) from None
        check, kind, bug, *_ = *entry.id.split("/"), "", ""
        yield RegressionCase(check, kind, scenario, bug or None, entry)


def play_regressions(
    plan: Plan, regressed: RegressionResults, totals: Totals, on_progress: Progress
) -> None:
    """Only errors go into the totals."""
    convicting = {clause.id for clause in plan.clauses if clause.convicts}
    in_scope = {clause.id for suite in plan.suites for clause in plan.clauses_of(suite)}
    # As in a replay, no other violation may hide the one that is sought.
    runner = Runner(
        plan.target, plan.profile, plan.clauses, keep_symptoms=True, catalogue=plan.catalogue
    )
    tried: dict[Key, list[Scenario]] = defaultdict(list)
    with frozen_wall_clock():
        for case in plan.regressions:
            if on_progress(0) or totals.abandoned:
                return
            key = Key(case.check, case.kind, case.bug or "")
            is_answered = key in regressed.examples or case.scenario in tried[key]
            if not case.entry and (is_answered or case.check not in in_scope):
                continue
            tried[key].append(case.scenario)
            judged = runner.examine(case.scenario)
            played = Totals()
            played.add("regressions", judged)
            for error in judged.errors:
                totals.add_error(error, case.scenario)
            shown = (it for it in played.examples.values() if it.key[:2] == key[:2])
            example = next(shown, None) if case.check in convicting else None
            if example:
                regressed.examples.setdefault(example.key, replace(example, occurrences=0))
            elif judged.unjudged:
                totals.unjudged.add(case.check)
            if not (entry := case.entry):
                continue
            # An entry that names no bug of today's catalogue is for whichever its example shows.
            if example and (example.bug == case.bug or not plan.catalogue.get(case.bug)):
                regressed.excusing.setdefault(example.bug or example.id, entry)
                if example.bug and not case.bug:
                    regressed.by_id[example.id] = entry
            elif why := plan.why_withdrawn(plain_id(entry.id), case.scenario, plan.profile):
                regressed.others.append(Withdrawn(id=entry.id, why=why))
            else:
                is_unclear = judged.refusal is not None or judged.errors or case.unmended
                regressed.others.append(outcome_of(entry, None if is_unclear else False))
                if case.unmended and case.bug:
                    regressed.excusing.setdefault(case.bug, entry)
