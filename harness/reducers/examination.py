"""Tries every law on one reducer. This is what runs in the fork."""

import math
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from types import BuiltinFunctionType, FrameType

from ..render.words import clipped
from .bench import Raised, elapsed
from .clues import Clues
from .explanations import HANGS, explained
from .hash_seeds import Unavailable
from .laws import REPEATS, Breach, Laws, Vacuous
from .places import culprit, definition, innermost_own
from .recipes import Case
from .report import Evidence, Law, Observation, Status
from .scripts import call_script, script_of
from .shrinking import shrunk
from .subject import Subject
from .values import Snapshot, thaw

Check = Callable[[Case], Breach | None]

_SECONDS_PER_LAW = 20
_MAX_SHOWN = 400
_HELPER_CASES = 100
_LARGE = 200
_MANY_SEEDS = range(1, 3000)
_SAMPLING_CASES = 6
# freezegun cannot reach these, or a clock function that was bound before it started.
_UNFROZEN_NAMES = {"ctime", "asctime"}
_CLOCK_FUNCTIONS = {"time", "time_ns", "monotonic", "now", "utcnow"}


@dataclass
class Examination:
    subject: Subject
    laws: Laws
    clues: Clues
    statuses: dict[Law, Status] = field(default_factory=dict)
    exercised: dict[Law, int] = field(default_factory=dict)
    evidence: list[Evidence] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _refusal: str = ""

    def run(self, cases: list[Case], more: Callable[[], list[Case]]) -> int:
        """Returns the number of cases. `more` calls the reducer, and so must not come first."""
        laws = self.laws
        found, count = self._search(laws.deterministic, cases)
        varied = more()
        cases = cases + varied
        if not found:
            found, others = self._search(laws.deterministic, varied)
            count += others
        self._determinism(cases, found, count)
        self._judge("no-mutation", laws.no_mutation, cases)
        # A state that no run reaches, such as an unsorted one, says nothing about these laws.
        # But some reducers only ever change what the graph's input put there.
        reached = [case for case in cases if case.reachable]
        real = reached if any(map(self._leaves_the_start, reached)) else cases
        self._judge("round-trip", laws.round_trip, real)
        if any(case.states_only for case in cases):
            self._judge("associative", laws.associative, real)
        else:
            self.statuses["associative"] = "not-applicable"
        self._judge("order-independent", laws.order_independent, real)
        self._judge("idempotent", laws.idempotent, real)
        if found := self._search(laws.raises, real)[0]:
            self._record("raises", shrunk(found, partial(self._failing, laws.raises)))
        if untested := [law for law, status in self.statuses.items() if status == "not-tested"]:
            self.notes = self.notes or [
                f"No input got through {', '.join(untested)}{self._refusal}. Make the type hints "
                "more precise, or pass states and updates to stepstorm.check_reducers."
            ]
        return len(cases)

    def _leaves_the_start(self, case: Case) -> bool:
        with suppress(Raised):
            state = self.laws.bench.fold(*self.laws.last(case, 1))
            return bool(thaw(state)) and not self.laws.bench.same(state, case.start.saved)
        return False

    def _determinism(
        self, cases: list[Case], found: tuple[Case, Breach] | None, count: int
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
            found = self._after_a_second(cases) or self._in_other_processes(cases)
        self._settle("deterministic", found, 0 if self.notes and not found else count)
        laws.noisy = found is not None
        laws.bench.any_order = found is not None and found[1].kind == "hash-seed"

    def _after_a_second(self, cases: list[Case]) -> tuple[Case, Breach] | None:
        bound = {it.__name__ for it in self.clues.objects if isinstance(it, BuiltinFunctionType)}
        if not (self.clues.names & _UNFROZEN_NAMES or bound & _CLOCK_FUNCTIONS):
            return None
        for case in cases[20:]:
            with suppress(Raised):
                if self._leaves_the_start(case):
                    return self._search(partial(self.laws.after, partial(time.sleep, 1)), [case])[0]
        return None

    def _in_other_processes(self, cases: list[Case]) -> tuple[Case, Breach] | None:
        # Order shows where there are several items, and so in the larger cases.
        ranked = sorted(cases, key=lambda case: case.size)
        large = [case for case in ranked if case.size > _LARGE]
        usual = ranked[: len(ranked) - len(large)]
        stride = max(1, len(usual) // _HELPER_CASES)
        sample = list(dict.fromkeys(cases[:20] + usual[::stride] + usual[-20:] + large[::3]))
        try:
            failing = list(self.laws.across_hash_seeds(sample))
            smallest = min(failing, key=lambda found: found[0].size, default=None)
            return smallest and shrunk(smallest, self.laws.across_hash_seeds)
        except Unavailable as reason:
            self.notes.append(
                f"It held in one process, but could not be tried under other hash seeds ({reason})."
                " Define it at the top of a module that can be imported twice."
            )
            return None

    def _judge(self, law: Law, check: Check, cases: list[Case]) -> None:
        found, count = self._search(check, cases)
        self._settle(law, found and shrunk(found, partial(self._failing, check)), count)

    def _settle(self, law: Law, found: tuple[Case, Breach] | None, count: int) -> None:
        self.exercised[law] = count
        self.statuses[law] = "broken" if found else "holds" if count else "not-tested"
        if found:
            self._record(law, found)

    def _search(
        self, check: Check, cases: list[Case], enough: float = math.inf
    ) -> tuple[tuple[Case, Breach] | None, int]:
        """The first breach, and how many cases tested the law."""
        count, deadline = 0, elapsed() + _SECONDS_PER_LAW
        for case in cases:
            try:
                breach = check(case)
            except Raised as raised:
                self._refusal = f" (it raises {clipped(str(raised), _MAX_SHOWN)})"
            except Vacuous:
                pass
            else:
                count += 1
                if breach:
                    return (case, breach), count
            if count >= enough or elapsed() > deadline:
                break
        return None, count

    @staticmethod
    def _failing(check: Check, cases: Sequence[Case]) -> Iterator[tuple[Case, Breach]]:
        for case in cases:
            with suppress(Raised, Vacuous):
                if breach := check(case):
                    yield case, breach

    def _record(self, law: str, found: tuple[Case, Breach]) -> None:
        (case, breach), subject = found, self.subject
        words = explained(law, breach)
        values: Iterable[tuple[str, str]] = zip(words.labels, breach[1:3], strict=True)
        self.evidence.append(
            Evidence.model_validate(
                {
                    "id": f"{law}/{subject.name}",
                    "check": law,
                    "summary": f"{subject.name} {words.summary}",
                    "reducer": subject.name,
                    "source": culprit(self.laws, law, case, breach, self.clues)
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
            )
        )


def cut_off(
    subject: Subject, state: Snapshot, update: Snapshot, frame: FrameType | None
) -> Evidence:
    place = innermost_own(traceback.walk_stack(frame)) if frame else None
    code = call_script(subject, thaw(state), thaw(update))
    return hang(subject).model_copy(
        update={"counterexample": code, "source": place or definition(subject)}
    )


def hang(subject: Subject) -> Evidence:
    return Evidence(
        id=f"terminates/{subject.name}",
        check="terminates",
        summary=subject.name,
        reducer=subject.name,
        source=definition(subject),
        consequence=HANGS.consequence,
        fix=HANGS.fix,
    )
