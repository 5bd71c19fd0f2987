"""The laws. Each looks at one case, and returns how it was broken, or None if it held.

One that raises `Raised` or `NotTested` was not tested by that case.
"""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from ..calls.caller import Caller, Prevented, Raised
from ..calls.clock import CLOCKS, real_sleep
from ..calls.hash_seeds import SEEDS, Helpers, Mode, Unavailable
from ..calls.statements import Cause
from ..calls.tracing import Outcome
from ..calls.values import MASKED, Snapshot, form_of, masked, restore, same, shown, snapshot
from ..inputs.expressions import Case
from ..reducer import Serializer

REPEATS = 100


class NotTested(Exception):
    """The case says nothing about the law."""


class Violation(NamedTuple):
    case: Case
    kind: str
    one: str
    """What came out one way, as text. `other` is what came out the other way."""
    other: str
    settings: tuple[int, ...] = ()
    """The two clocks or seeds that disagree, the clock at which it mutates, or how many updates."""
    cause: Cause | None = None


@dataclass
class Laws:
    caller: Caller
    serializer: Serializer
    helpers: Helpers
    reads_calendar: bool
    noisy: bool = False
    """Whether equal calls are known to give unequal results."""
    _reached: dict[tuple[Case, int], Snapshot] = field(default_factory=dict)

    @property
    def other_clocks(self) -> Sequence[int]:
        return (2, 1, *range(3, len(CLOCKS) if self.reads_calendar else 0))

    def last(self, case: Case, count: int = 1) -> list[Snapshot]:
        """The last `count` updates, after the state that the ones before them lead to."""
        if len(case.updates) < count:
            raise NotTested
        saved = [update.saved for update in case.updates]
        if (case, count) not in self._reached:
            self._reached[case, count] = self.caller.reduce(case.start.saved, *saved[:-count])
        return [self._reached[case, count], *saved[-count:]]

    def finite(self, case: Case) -> tuple[Snapshot, Snapshot]:
        """The last call's arguments. It is tried first, as a traced call's steps go uncounted."""
        state, update = self.last(case)
        self._outcome(state, update)
        return state, update

    def _outcome(self, state: Snapshot, *updates: Snapshot) -> tuple[Snapshot, Raised | None]:
        try:
            return self.caller.reduce(state, *updates), None
        except Prevented:
            raise
        except Raised as raised:
            return snapshot(_Words(f"raises {raised}")), raised

    def deterministic(self, case: Case, repeats: int = 1) -> Violation | None:
        clocks = [("clock", n, 0) for n in self.other_clocks]
        return self._again(case, [*[("calls", 0, 0)] * repeats, ("random", 0, 1), *clocks])

    def under_seeds(self, seeds: Sequence[int], case: Case) -> Violation | None:
        """A reducer that samples may go the other way only once in a thousand calls."""
        self.caller.reduce(*self.last(case))
        if random.getstate() == random.Random(self.caller.seed).getstate():
            raise NotTested
        return self._again(case, (("random", 0, seed) for seed in seeds))

    def after_a_second(self, case: Case) -> Violation | None:
        return self._again(case, [("pause", 0, 0)])

    def _again(self, case: Case, changes: Iterable[tuple[str, int, int]]) -> Violation | None:
        """Repeats the last call after each change: its kind, the clock and the random seed."""
        state, update = self.last(case)
        first, raised = self._outcome(state, update)
        for kind, clock, seed in changes:
            if kind == "pause":
                real_sleep(1)
            with self.caller.at(clock, seed):
                again, refused = self._outcome(state, update)
            if bool(raised) != bool(refused) or not (raised or self.caller.same(first, again)):
                return _violation(case, kind, first, again, (0, clock or seed))
        if raised:
            raise raised
        return None

    def across_hash_seeds(self, cases: Iterable[Case], mode: Mode = "plain") -> Iterator[Violation]:
        for case, (first, *others) in self.in_helpers(cases, mode).items():
            for seed, other in zip(SEEDS[1:], others, strict=True):
                if not self.alike(first, other):
                    yield Violation(case, "hash-seed", first.text, other.text, (SEEDS[0], seed))
                    break

    def in_helpers(self, cases: Iterable[Case], mode: Mode) -> dict[Case, list[Outcome]]:
        """Each one's outcomes. All at once, since a request costs far more than a call."""
        caller, calls = self.caller, {}
        for case in cases:
            if not case.has_sentinel:  # It would not be itself in another process.
                with suppress(Raised):
                    calls[case] = self.finite(case) if caller.steps.endless else self.last(case)
        if not (saved := [(state, update) for state, update in calls.values()]):
            return {}
        arguments = [(restore(state), restore(update)) for state, update in saved]
        answers = self.helpers.answers((caller.function, caller.ignore_ids), arguments, mode)
        for index, attempt in (it for answer in answers for it in answer.attempts):
            caller.arguments = None if index is None else saved[index]
            caller.on_attempt(attempt)
        caller.arguments = None
        rows = zip(calls, *(it.outcomes for it in answers), strict=True)
        found = {case: outcomes for case, *outcomes in rows if None not in outcomes}
        for case, outcomes in found.items():
            if answers[0].skipped and not any(it.value for it in outcomes):
                with suppress(Raised):  # It may well raise here too.
                    caller.reduce(*calls[case])
                    raise Unavailable(f"there its import raised {answers[0].skipped}")
        return found

    def alike(self, one: Outcome, other: Outcome) -> bool:
        if same(one.form, other.form):
            return True
        equal, left, right = self.caller.equal, one.value, other.value
        return bool(equal and left and right and equal(restore(left), restore(right)))

    def no_mutation(self, case: Case, side: str | None = None) -> Violation | None:
        state, update = self.last(case)
        refusals = []
        for clock in (0, 2):
            copies = (restore(state), restore(update))
            # A `DeltaChannel` makes a new list for each batch, so only the writes in it matter.
            given = (copies[0], copy(copies[1])) if case.batched else copies
            try:
                with self.caller.at(clock, seed=clock):
                    self.caller.call(state, update, copies=given)
            except Raised as raised:
                refusals.append(raised)
                continue
            for kind, old, new in (("state", state, copies[0]), ("update", update, copies[1])):
                if side in (None, kind) and self.changed(old, new):
                    return Violation(case, kind, shown(restore(old)), shown(new), (clock,))
        if len(refusals) == 2:
            raise refusals[0]
        return None

    def changed(self, old: Snapshot, new: Any) -> bool:
        form = partial(form_of, ignore_ids=self.caller.ignore_ids, ordered=True)
        return snapshot(new) != old and not same(form(restore(old)), form(new))

    def round_trip(self, case: Case) -> Violation | None:
        state, *updates = self.last(case, min(2, len(case.updates)))
        self.caller.reduce(state, *updates)
        try:
            loaded = snapshot(self.serializer.trip(restore(state)))
        except Exception as error:
            # Repeated products get that large, and real states do not. Nor do they hold a
            # sentinel that was put where the reducer does not look for it.
            if self.caller.was_refused() or "64-bit" in str(error) or case.has_sentinel:
                raise NotTested from None
            words = (shown(restore(state)), f"raises {Raised(error)}")
            return Violation(case, "unsavable", *words, cause=Cause("unsavable"))

        def go_on(count: int, start: Snapshot) -> Snapshot:
            return self._outcome(start, *updates[:count])[0]

        for count in range(1, len(updates) + 1) if loaded != state else ():
            unbroken, resumed = (partial(go_on, count, start) for start in (state, loaded))
            if violation := self._compare(case, "changed", unbroken, resumed):
                return violation._replace(settings=(count,), cause=Cause("changed"))
        return None

    def associative(self, case: Case) -> Violation | None:
        f, (s, a, b) = self.caller.reduce, self.last(case, 2)
        if not case.states_only or restore(a) is None:
            raise NotTested
        return self._compare(case, "grouping", lambda: f(s, a, b), lambda: f(s, f(a, b)))

    def order_independent(self, case: Case) -> Violation | None:
        f, (s, a, b) = self.caller.reduce, self.last(case, 2)
        return self._compare(case, "order", lambda: f(s, a, b), lambda: f(s, b, a))

    def idempotent(self, case: Case) -> Violation | None:
        f, (s, a) = self.caller.reduce, self.last(case)
        # `add_messages` gives a message its id in place, so a second call would know it.
        if self.caller.ignore_ids and form_of(restore(once := f(s, a))) != self.caller.form(once):
            raise NotTested
        return self._compare(case, "repeat", lambda: f(s, a), lambda: f(s, a, a))

    def batching_invariant(self, case: Case) -> Violation | None:
        """If any two batches can be joined, then so can any number."""
        f, (s, a, b) = self.caller.reduce, self.last(case, 2)
        if not all(isinstance(restore(it), list) and restore(it) for it in (a, b)):
            raise NotTested
        both = snapshot(restore(a) + restore(b))

        def replayed() -> Snapshot:
            return f(s, both) if case.guessed else self._outcome(s, both)[0]

        return self._compare(case, "batching", lambda: f(s, a, b), replayed)

    def _compare(
        self, case: Case, kind: str, one: Callable[[], Snapshot], other: Callable[[], Snapshot]
    ) -> Violation | None:
        """What varies between equal calls is one finding already, so it does not count again."""
        left, right, form = one(), other(), self.caller.form
        if self.caller.same(left, right):
            return None
        if self.noisy:
            steady = masked(form(left), form(one())), masked(form(right), form(other()))
            if MASKED in steady:
                raise NotTested
            if same(*steady, any_order=self.caller.any_order):
                return None
        return _violation(case, kind, left, right)


class _Words(str):
    __repr__ = str.__str__


def _violation(
    case: Case, kind: str, one: Snapshot, other: Snapshot, settings: tuple[int, ...] = ()
) -> Violation:
    return Violation(case, kind, shown(restore(one)), shown(restore(other)), settings)
