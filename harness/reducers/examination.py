"""Tries every law on one reducer."""

import dis
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from types import BuiltinFunctionType

from ..redaction import SECRETS
from ..report.words import clipped
from .bench import Raised
from .causes import Variations, mutations
from .clock import real_sleep
from .clues import Clues
from .explanations import explained
from .hash_seeds import Unavailable
from .isolation import publish
from .laws import REPEATS, Breach, Laws, Vacuous
from .places import culprit, definition, place_of
from .progress import Progress
from .recipes import Case, holds_set
from .report import Evidence, Law, Observation
from .scripts import script_of
from .shrinking import shrunk
from .statements import Cause
from .subject import Subject
from .values import thaw

Check = Callable[[Case], Breach | None]

_MAX_SHOWN = 400
_HELPER_CASES = 100
_LARGE = 200
_MANY_SEEDS = range(1, 3000)
_SAMPLING_CASES = 6
# freezegun cannot reach these, or a clock function that was bound before it started.
_UNFROZEN_NAMES = {"ctime", "asctime"}
_CLOCK_FUNCTIONS = {"time", "time_ns", "monotonic", "now", "utcnow"}
_HASHING_NAMES = {"set", "frozenset", "hash", "keys", "items", "getpid"}


@dataclass
class Examination:
    subject: Subject
    laws: Laws
    clues: Clues
    progress: Progress
    _refusal: str = ""

    def run(self, cases: list[Case], more: Callable[[], list[Case]]) -> None:
        """`more` calls the reducer, and so must not come first."""
        laws, progress, variations = self.laws, self.progress, Variations(self.laws)
        found, count = self._search(laws.deterministic, cases)
        varied = more()
        cases = cases + varied
        progress.cases = len(cases)
        if not found:
            found, others = self._search(laws.deterministic, varied)
            count += others
        self._determinism(cases, found, count, variations)
        self._judge("no-mutation", laws.no_mutation, cases)
        # A state that no run reaches, such as an unsorted one, says nothing about these laws.
        # But some reducers only ever change what the graph's input put there.
        likely = [case for case in cases if not case.unlikely]
        reached = [case for case in likely if case.reachable]
        real = reached if any(map(self._leaves_the_start, reached)) else likely
        self._judge("round-trip", laws.round_trip, real)
        if any(case.states_only for case in cases):
            self._judge("associative", laws.associative, real)
        else:
            progress.statuses["associative"] = "not-applicable"
        self._judge("order-independent", laws.order_independent, real)
        self._judge("idempotent", laws.idempotent, real)
        if found := self._search(laws.raises, real)[0]:
            self._record("raises", shrunk(found, partial(self._failing, laws.raises)))
        self._other_causes(cases, real, variations)
        laws.bench.was_refused()
        untested = [law for law, status in progress.statuses.items() if status == "not-tested"]
        if untested and not progress.notes and not progress.is_hindered:
            progress.note(
                f"No input got through {', '.join(untested)}{self._refusal}. Make the type hints "
                "more precise, or pass states and updates to stepstorm.check_reducers."
            )

    def _other_causes(self, cases: list[Case], real: list[Case], variations: Variations) -> None:
        """A baseline excuses one bug, so the first must not hide a second."""
        laws, progress = self.laws, self.progress
        if progress.statuses["deterministic"] == "broken":
            for cause, case, breach in variations.among(cases, _sample(cases)):
                if not progress.has("deterministic", cause):
                    self._record("deterministic", (case, breach), cause)
        if progress.statuses["no-mutation"] == "broken":
            for case in sorted(cases, key=lambda case: case.size):
                for cause, _, breach in mutations(laws, case):
                    if not progress.has("no-mutation", cause):
                        failing = partial(self._failing, partial(self._mutation_by, cause))
                        self._record("no-mutation", shrunk((case, breach), failing), cause)
        is_broken = progress.statuses["round-trip"] == "broken"
        if is_broken and (found := self._search(self._new_round_trip, real)[0]):
            found = shrunk(found, partial(self._failing, self._new_round_trip))
            self._record("round-trip", found, Cause(found[1].kind))

    def _mutation_by(self, cause: Cause, case: Case) -> Breach | None:
        return next((it.breach for it in mutations(self.laws, case) if it.cause == cause), None)

    def _new_round_trip(self, case: Case) -> Breach | None:
        breach = self.laws.round_trip(case)
        return None if breach and self.progress.has("round-trip", Cause(breach.kind)) else breach

    def _leaves_the_start(self, case: Case) -> bool:
        with suppress(Raised):
            state = self.laws.bench.fold(*self.laws.last(case, 1))
            return bool(thaw(state)) and not self.laws.bench.same(state, case.start.saved)
        return False

    def _determinism(
        self,
        cases: list[Case],
        found: tuple[Case, Breach] | None,
        count: int,
        variations: Variations,
    ) -> None:
        laws = self.laws
        thorough = partial(laws.deterministic, repeats=REPEATS)
        sampling = partial(laws.under_seeds, _MANY_SEEDS)
        if found:
            found = shrunk(found, partial(self._failing, partial(laws.deterministic, repeats=10)))
        elif found := self._search(thorough, cases[20:200:30])[0]:
            found = shrunk(found, partial(self._failing, thorough))
        elif found := self._search(sampling, cases[::-1], _SAMPLING_CASES)[0]:
            seeded = partial(laws.under_seeds, [found[1].settings[1]])
            found = shrunk(found, partial(self._failing, seeded))
        elif count:
            try:
                found = self._after_a_second(cases) or self._in_other_processes(cases)
            except Unavailable as reason:
                count, self.progress.needs_no_helpers = 0, not self._may_hash(cases)
                self.progress.note(
                    "It held in one process, but could not be tried under other hash seeds "
                    f"({reason}). Define it at the top of a module that can be imported twice."
                )
        self._settle("deterministic", found, count, found and variations.first(*found))
        laws.noisy = found is not None
        laws.bench.any_order = found is not None and found[1].kind == "hash-seed"

    def _may_hash(self, cases: list[Case]) -> bool:
        """Whether its code, its constants or its inputs have a set, a hash or a view of a dict."""
        opcodes = {it.opname for code in self.clues.codes for it in dis.get_instructions(code)}
        if self.clues.names & _HASHING_NAMES or "BUILD_SET" in opcodes:
            return True
        sets = any(isinstance(it, set | frozenset) for it in self.clues.objects)
        return sets or any(holds_set(it) for case in cases for it in (case.start, *case.updates))

    def _after_a_second(self, cases: list[Case]) -> tuple[Case, Breach] | None:
        bound = {it.__name__ for it in self.clues.objects if isinstance(it, BuiltinFunctionType)}
        if not (self.clues.names & _UNFROZEN_NAMES or bound & _CLOCK_FUNCTIONS):
            return None
        for case in cases[20:]:
            with suppress(Raised):
                if self._leaves_the_start(case):
                    return self._search(partial(self.laws.after, partial(real_sleep, 1)), [case])[0]
        return None

    def _in_other_processes(self, cases: list[Case]) -> tuple[Case, Breach] | None:
        failing = list(self.laws.across_hash_seeds(_sample(cases)))
        smallest = min(failing, key=lambda found: found[0].size, default=None)
        return smallest and shrunk(smallest, self.laws.across_hash_seeds)

    def _judge(self, law: Law, check: Check, cases: list[Case]) -> None:
        found, count = self._search(check, cases)
        found, cause = found and shrunk(found, partial(self._failing, check)), None
        if found and law == "no-mutation":
            cause = next((it.cause for it in mutations(self.laws, found[0])), Cause("mutation"))
        elif found and law == "round-trip":
            cause = Cause(found[1].kind)
        self._settle(law, found, count, cause)

    def _settle(
        self, law: Law, found: tuple[Case, Breach] | None, count: int, cause: Cause | None
    ) -> None:
        self.progress.exercised[law] = count
        self.progress.statuses[law] = "broken" if found else "holds" if count else "not-tested"
        if found:
            self._record(law, found, cause)
        publish(self.progress)

    def _search(
        self, check: Check, cases: list[Case], enough: float = math.inf
    ) -> tuple[tuple[Case, Breach] | None, int]:
        """The first breach, and how many cases tested the law."""
        count = 0
        for case in cases:
            try:
                breach = check(case)
            except Raised as raised:
                self._refusal = f" (it raises {clipped(SECRETS.data(str(raised)), _MAX_SHOWN)})"
            except Vacuous:
                pass
            else:
                count += 1
                if breach:
                    return (case, breach), count
            if count >= enough:
                break
        return None, count

    @staticmethod
    def _failing(check: Check, cases: Sequence[Case]) -> Iterator[tuple[Case, Breach]]:
        for case in cases:
            with suppress(Raised, Vacuous):
                if breach := check(case):
                    yield case, breach

    def _record(self, law: str, found: tuple[Case, Breach], cause: Cause | None = None) -> None:
        (case, breach), subject = found, self.subject
        words = explained(law, breach)
        hidden = [SECRETS.text(value, words_too=True) for value in breach[1:3]]
        values: Iterable[tuple[str, str]] = zip(words.labels, hidden, strict=True)
        seen = place_of(cause.statement) if cause and cause.statement else None
        evidence = {
            "id": f"{law}/{subject.name}",
            "check": law,
            "summary": f"{subject.name} {words.summary}",
            "reducer": subject.name,
            "source": seen
            or culprit(self.laws, law, case, breach, self.clues)
            or definition(subject),
            "counterexample": script_of(subject, law, case, breach, self.laws.serializer),
            "observed": [
                Observation(label=label, value=clipped(value, _MAX_SHOWN))
                for label, value in values
                if label
            ],
            "consequence": words.consequence,
            "fix": words.fix,
        }
        self.progress.add(Evidence.model_validate(evidence), cause)


def _sample(cases: list[Case]) -> list[Case]:
    """For other processes. Order shows where there are several items, and so in larger cases."""
    ranked = sorted(cases, key=lambda case: case.size)
    large = [case for case in ranked if case.size > _LARGE]
    usual = ranked[: len(ranked) - len(large)]
    stride = max(1, len(usual) // _HELPER_CASES)
    return list(dict.fromkeys(cases[:20] + usual[::stride] + usual[-20:] + large[::3]))
