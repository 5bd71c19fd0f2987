"""All that touches the user's code for one reducer. It runs in a fork, under the guard."""

import tempfile
from dataclasses import dataclass
from functools import partial
from random import Random

from hypothesis.errors import HypothesisException

from .attempts import guarded
from .bench import Bench
from .cases import Source, cases_of, unnamed
from .clues import Clues
from .examination import Examination
from .exploring import explored
from .guessing import Layout
from .hash_seeds import Helpers
from .incidents import Incidents
from .laws import Laws
from .probing import accepted
from .progress import Progress
from .readings import Reading, readings_of
from .recipes import Case, Leaf
from .subject import Options, Serializer, Subject

Chosen = list[tuple[int, Layout]]

_CALENDAR = {"now", "utcnow", "today", "localtime", "gmtime", "strftime"}
_NO_HINTS = (
    "Nothing says what it takes. Add type hints to its two parameters, name a state schema that "
    "uses it, or pass states and updates to stepstorm.check_reducers."
)


@dataclass(frozen=True)
class Work:
    subject: Subject
    clues: Clues
    options: Options
    serializer: Serializer
    helpers: Helpers
    scratch: str

    def do(self, progress: Progress, chosen: Chosen | None) -> tuple[Progress, Chosen | None]:
        """If it had to probe, it stops there, and returns the inputs to go on with in a new fork.

        That way a reducer with a memory starts the laws with none.
        """
        subject, clues, options = self.subject, self.clues, self.options
        with guarded(tempfile.mkdtemp(dir=self.scratch)) as sentry:
            bench = Bench(subject.function, sentry, bool(clues.messages_engine), options.equal)
            Incidents(subject, bench, progress).listen()
            try:
                readings = self._readings(bench, progress)
                if chosen is None and (len(readings) > 1 or any(r.has_holes for r in readings)):
                    with bench.clock.in_use():
                        return progress, accepted(readings, bench, clues, options.seed)
                if readings:
                    self._try_laws(bench, progress, readings, chosen or [(0, Layout("str"))])
                return progress, None
            finally:
                bench.was_refused()

    def _readings(self, bench: Bench, progress: Progress) -> list[Reading]:
        try:
            readings = readings_of(self.subject, self.clues, self.options)
        except Exception as error:
            if not bench.was_refused() and not isinstance(error, HypothesisException):
                raise
            remedy = "Pass states and updates to stepstorm.check_reducers."
            progress.note(f"Its inputs cannot be generated ({error}). {remedy}")
            return []
        if not readings:
            progress.note(_NO_HINTS)
        return readings

    def _try_laws(
        self, bench: Bench, progress: Progress, readings: list[Reading], chosen: Chosen
    ) -> None:
        clues, options = self.clues, self.options
        laws = Laws(bench, self.serializer, self.helpers, bool(clues.names & _CALENDAR))
        sources = [Source(readings[index], layout) for index, layout in chosen]
        states_only = sources[0].reading.update_is_state
        given = [
            Case(Leaf(state), (Leaf(update),), states_only=states_only)
            for state, update in options.pairs
        ]
        written = cases_of(sources, clues, options.seed, options.examples)
        chance = Random(options.seed)
        more = partial(explored, laws, clues.codes, written, chance, options.examples)
        progress.serializer = self.serializer.name
        with bench.clock.in_use():
            examination = Examination(self.subject, laws, clues, progress)
            examination.run([*given, *written], lambda: more() + unnamed(written))
