"""What a reducer does besides break a law: it reaches outside its process, or never returns."""

from dataclasses import dataclass

from .attempts import Attempt
from .bench import Bench
from .explanations import EFFECTS, HANGS, Explanation
from .isolation import finish, publish
from .places import definition, place_of
from .progress import Progress
from .report import Evidence
from .scripts import call_script
from .statements import Cause, Statement
from .steps import MAX_GROWTH
from .subject import Subject
from .values import thaw


@dataclass
class Incidents:
    subject: Subject
    bench: Bench
    progress: Progress

    def listen(self) -> None:
        steps = self.bench.steps
        self.bench.on_attempt = self._attempt
        steps.endless = self.progress.endless
        steps.on_endless, steps.on_swollen = self._endless, self._swollen
        steps.start_timer()

    def _attempt(self, attempt: Attempt) -> None:
        progress, what = self.progress, attempt.refusal.attempt
        progress.is_hindered = True
        if self.bench.arguments and not attempt.by_import:
            cause = Cause(attempt.refusal.kind, attempt.statement)
            self._add("no-effects", f"tries to {what}", EFFECTS, cause)
        elif not progress.is_incomplete:
            progress.is_incomplete = True
            place = attempt.statement and place_of(attempt.statement)
            where = f" at {place.file}:{place.line}" if place else ""
            progress.note(
                f"Making, copying or saving its values, or an import, tried to {what}{where}, "
                "which was refused. Import what it needs at the top of its module, and pass "
                "plain states and updates to stepstorm.check_reducers."
            )
            publish(progress)

    def _endless(self, loop: Statement | None) -> None:
        self.progress.is_hindered = True
        self._add("terminates", "never leaves a loop", HANGS, Cause("loop", loop))

    def _swollen(self, loop: Statement | None) -> None:
        words = f"did not return within {MAX_GROWTH >> 20} MiB of memory"
        self.progress.is_hindered = True
        self.progress.note(f"It {words}.")
        self._add("terminates", words, HANGS, Cause("loop", loop))
        finish((self.progress, None))

    def _add(self, check: str, summary: str, words: Explanation, cause: Cause) -> None:
        if not self.progress.has(check, cause) and self.bench.arguments:
            state, update = map(thaw, self.bench.arguments)
            script = call_script(self.subject, state, update, guarded=check == "no-effects")
            evidence = incident(self.subject, check, summary, words)
            source = place_of(cause.statement) if cause.statement else evidence.source
            update = {"counterexample": script, "source": source}
            self.progress.add(evidence.model_copy(update=update), cause)


def incident(subject: Subject, check: str, summary: str, words: Explanation) -> Evidence:
    return Evidence.model_validate(
        {
            "id": f"{check}/{subject.name}",
            "check": check,
            "summary": f"{subject.name} {summary}",
            "reducer": subject.name,
            "source": definition(subject),
            "consequence": words.consequence,
            "fix": words.fix,
        }
    )
