"""The laws. Each looks at one case, and returns how it was broken, or None if it held.

One that raises `Raised` or `Vacuous` was not tested by that case.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .bench import Bench, Prevented, Raised
from .clock import CLOCKS
from .hash_seeds import SEEDS, Helpers, Mode, Unavailable
from .pinning import Pinned
from .recipes import Case
from .subject import Serializer
from .values import MASKED, Snapshot, form_of, has_assigned_id, masked, same, shown, snapshot, thaw

REPEATS = 100


class Vacuous(Exception):
    """The case says nothing about the law."""


class Breach(NamedTuple):
    kind: str
    one: str
    """What came out one way, as text. `other` is what came out the other way."""
    other: str
    settings: tuple[int, ...] = ()
    """The two clocks or seeds that disagree, or the clock at which it mutates."""


@dataclass
class Laws:
    bench: Bench
    serializer: Serializer
    helpers: Helpers
    calendar: bool = False
    """Whether the reducer may read the date, and so is worth trying on many."""
    noisy: bool = False
    """Whether equal calls are known to give unequal results."""
    _reached: dict[tuple[Case, int], Snapshot] = field(default_factory=dict)

    def last(self, case: Case, count: int) -> list[Snapshot]:
        """The last `count` updates, after the state that the ones before them lead to."""
        if len(case.updates) < count:
            raise Vacuous
        saved = [update.saved for update in case.updates]
        if (case, count) not in self._reached:
            self._reached[case, count] = self.bench.fold(case.start.saved, *saved[:-count])
        return [self._reached[case, count], *saved[-count:]]

    def finite(self, case: Case) -> list[Snapshot]:
        """The last call's arguments. It is tried first, as a traced call's steps go uncounted."""
        arguments = self.last(case, 1)
        self._outcome(*arguments)
        return arguments

    def deterministic(self, case: Case, repeats: int = 1) -> Breach | None:
        clocks = [("clock", n, 0) for n in (2, 1, *range(3, len(CLOCKS) if self.calendar else 0))]
        state, update = self.last(case, 1)
        first, raised = self._outcome(state, update)
        trials = [("calls", 0, 0)] * repeats + [("random", 0, 1)]
        for kind, clock, seed in (*trials, *clocks):
            with self.bench.at(clock, seed):
                again, refused = self._outcome(state, update)
            if bool(raised) != bool(refused) or not (raised or self.bench.same(first, again)):
                return _breach(kind, first, again, (0, clock or seed))
        if raised:
            raise raised
        return None

    def under_seeds(self, seeds: Sequence[int], case: Case) -> Breach | None:
        """A reducer that samples may go the other way only once in a thousand calls."""
        state, update = self.last(case, 1)
        if not self.bench.draws(state, update):
            raise Vacuous
        first = self.bench.fold(state, update)
        for seed in seeds:
            with self.bench.at(seed=seed):
                again = self._outcome(state, update)[0]
            if not self.bench.same(first, again):
                return _breach("random", first, again, (0, seed))
        return None

    def after(self, pause: Callable[[], None], case: Case) -> Breach | None:
        first = self.bench.fold(*self.last(case, 1))
        pause()
        again = self.bench.fold(*self.last(case, 1))
        return None if self.bench.same(first, again) else _breach("pause", first, again)

    def _outcome(self, state: Snapshot, *updates: Snapshot) -> tuple[Snapshot, Raised | None]:
        try:
            return self.bench.fold(state, *updates), None
        except Prevented:
            raise
        except Raised as raised:
            return snapshot(_Words(f"raises {raised}")), raised

    def across_hash_seeds(self, cases: Sequence[Case]) -> Iterator[tuple[Case, Breach]]:
        for case, (first, *others) in self.in_helpers(cases, "plain"):
            for seed, other in zip(SEEDS[1:], others, strict=True):
                if not self.alike(first, other):
                    yield case, Breach("hash-seed", first.text, other.text, (SEEDS[0], seed))
                    break

    def in_helpers(self, cases: Sequence[Case], mode: Mode) -> list[tuple[Case, list[Pinned]]]:
        """Each one's outcomes. All at once, since a question costs far more than a call."""
        bench, calls = self.bench, {}
        for case in cases:
            # A sentinel would not be itself in another process.
            if not case.has_marker:
                with suppress(Raised):
                    calls[case] = self.finite(case) if bench.steps.endless else self.last(case, 1)
        saved = list(calls.values())
        arguments = [(thaw(state), thaw(update)) for state, update in saved]
        answers = self.helpers.answers((bench.function, bench.ignore_ids), arguments, mode)
        for index, attempt in (it for answer in answers for it in answer.attempts):
            bench.arguments = None if index is None else (saved[index][0], saved[index][1])
            bench.on_attempt(attempt)
        bench.arguments = None
        found = []
        for case, *outcomes in zip(calls, *(it.outcomes for it in answers), strict=True):
            if None in outcomes:
                continue
            if answers[0].skipped and not any(it.value for it in outcomes):
                with suppress(Raised):  # It may well raise here too.
                    bench.fold(*calls[case])
                    raise Unavailable(f"there its import raised {answers[0].skipped}")
            found.append((case, outcomes))
        return found

    def alike(self, one: Pinned, other: Pinned) -> bool:
        if same(one.form, other.form):
            return True
        equal = self.bench.equal
        return bool(
            equal and one.value and other.value and equal(thaw(one.value), thaw(other.value))
        )

    def no_mutation(self, case: Case, sides: Sequence[str] = ("state", "update")) -> Breach | None:
        before = self.last(case, 1)
        refusals = []
        for clock in (0, 2):
            try:
                with self.bench.at(clock, seed=clock):
                    after = self.bench.run(*before)[:2]
            except Raised as raised:
                refusals.append(raised)
                continue
            for kind, old, new in zip(("state", "update"), before, after, strict=True):
                if kind in sides and self.changed(old, new):
                    return Breach(kind, shown(thaw(old)), shown(new), (clock,))
        if len(refusals) == 2:
            raise refusals[0]
        return None

    def changed(self, old: Snapshot, new: Any) -> bool:
        if snapshot(new) == old:
            return False
        ignore_ids = self.bench.ignore_ids
        return not same(form_of(thaw(old), ignore_ids, True), form_of(new, ignore_ids, True))

    def round_trip(self, case: Case) -> Breach | None:
        state, *updates = self.last(case, min(2, len(case.updates)))
        self.bench.fold(state, *updates)
        try:
            restored = snapshot(self.serializer.trip(thaw(state)))
        except Exception as error:
            # Repeated products get that large, and real states do not. Nor do they hold a
            # sentinel that was put where the reducer does not look for it.
            if self.bench.was_refused() or "64-bit" in str(error) or case.has_marker:
                raise Vacuous from None
            return Breach("unsavable", shown(thaw(state)), f"raises {Raised(error)}")
        if restored == state:
            return None
        for count in range(1, len(updates) + 1):
            breach = self._compare(
                "changed",
                lambda: self.bench.fold(state, *updates[:count]),  # noqa: B023
                lambda: self._outcome(restored, *updates[:count])[0],  # noqa: B023
            )
            if breach:
                return breach._replace(settings=(count,))
        return None

    def associative(self, case: Case) -> Breach | None:
        state, a, b = self.last(case, 2)
        fold = self.bench.fold
        if not case.states_only or thaw(a) is None:
            raise Vacuous
        return self._compare("grouping", lambda: fold(state, a, b), lambda: fold(state, fold(a, b)))

    def order_independent(self, case: Case) -> Breach | None:
        state, a, b = self.last(case, 2)
        fold = self.bench.fold
        return self._compare("order", lambda: fold(state, a, b), lambda: fold(state, b, a))

    def idempotent(self, case: Case) -> Breach | None:
        state, a = self.last(case, 1)
        fold = self.bench.fold
        # The first fold gives such a message its id in place, so the second one would know it.
        if self.bench.ignore_ids and has_assigned_id(thaw(fold(state, a))):
            raise Vacuous
        return self._compare("repeat", lambda: fold(state, a), lambda: fold(state, a, a))

    def _compare(
        self, kind: str, one: Callable[[], Snapshot], other: Callable[[], Snapshot]
    ) -> Breach | None:
        """What varies between equal calls is one finding already, so it does not count again."""
        left, right = one(), other()
        if self.bench.same(left, right):
            return None
        if self.noisy:
            form = self.bench.form
            steady = masked(form(left), form(one())), masked(form(right), form(other()))
            if MASKED in steady:
                raise Vacuous
            if same(*steady, any_order=self.bench.any_order):
                return None
        return _breach(kind, left, right)

    def raises(self, case: Case) -> Breach | None:
        if case.guessed:
            raise Vacuous
        outcome, raised = self._outcome(*self.last(case, 1))
        if raised is None or isinstance(raised.error, MemoryError):
            return None
        return Breach(type(raised.error).__name__, "", shown(thaw(outcome)))


class _Words(str):
    __repr__ = str.__str__


def _breach(kind: str, one: Snapshot, other: Snapshot, settings: tuple[int, ...] = ()) -> Breach:
    return Breach(kind, shown(thaw(one)), shown(thaw(other)), settings)
