"""Finds out whether a run failed or differed because a checkpoint gave a value back changed.

Most such changes do no harm, so the run is played again with those values kept as they were.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from .judge.checks import Judgement, judge
from .judge.resumes import resumed_handlers
from .judge.unserializable import is_refused
from .log import ERROR, Log

Names = frozenset[str]


@dataclass(frozen=True, slots=True)
class ChangedValues:
    play: Callable[[Log], Log]
    _cleared: set[tuple[Names, Names]] = field(default_factory=set)
    """Findings that stayed although these values were kept."""

    def explain_failure(self, log: Log) -> None:
        """After an interrupt, or in a later turn, even a fault-free run reads saved state."""
        is_plain = not (log.point.faults or log.kept_whole or log.forgotten or log.is_alone)
        if is_plain and not log.finished and (log.earlier or len(log.calls) > 1):
            log.harmed_by = _needed(_changed(log), lambda names: self._again(log, names).finished)

    def explain_symptoms(self, played: Judgement) -> bool:
        view, log = played.view, played.log
        checks = [check for check in played.failed if check.is_symptom]
        question = frozenset(it.id for it in played.findings), _changed(log)

        def mends(names: Names) -> bool:
            # The final state is read from a checkpoint too, so the comparison run must keep them.
            base = replace(view.base, log=self._again(view.base.log, names))
            base.log.later = view.base.log.later
            again = replace(view, log=self._again(log, names), fewer=[*view.fewer[:-1], base])
            return again.log.all_fired and not judge(again, checks, set()).findings

        if checks and question not in self._cleared:
            log.harmed_by = _needed(question[1], mends)
            self._cleared.update([] if log.harmed_by else [question])
        return bool(log.harmed_by)

    def errors_needed(self, played: Judgement, judged: Callable[[Log], Judgement]) -> Names:
        """The violations that go if a resumed handler gets its node's error as that was raised."""
        log = played.log
        # Other advice may come and go with the mere wording of the error.
        ids = {it.id for it in played.violations if not it.is_advice or it.check == "cannot-resume"}
        if not (ids and resumed_handlers(log)):
            return frozenset()
        if log.point.faults[-1].real_signal:  # What only a real process shows would go anyway.
            ids &= {it.id for it in judged(self._again(log, frozenset())).violations}
        again = self._again(log, frozenset([ERROR]))
        is_fair = again.all_fired and not again.inconclusive
        return frozenset(ids - {it.id for it in judged(again).violations} if is_fair else ())

    def _again(self, log: Log, names: Names) -> Log:
        faults = (it.model_copy(update={"real_signal": False}) for it in log.point.faults)
        blank = Log(log.point.with_faults(*faults), log.seed, log.answers, kept_whole=names)
        return self.play(replace(blank, allowance=log.allowance, usual=log.usual))


def _changed(log: Log) -> Names:
    return frozenset(() if is_refused(log) else (it.name for it in log.unsaved))


def _needed(names: Names, mends: Callable[[Names], bool]) -> Names:
    if not names or not mends(names):
        return frozenset()
    for name in sorted(names):
        if len(names) > 1 and mends(names - {name}):
            names -= {name}
    return names
