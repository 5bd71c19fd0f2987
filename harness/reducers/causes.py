"""Looks past the first case that breaks a law, for each statement that breaks it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import FrameType
from typing import Any, NamedTuple

from .bench import Raised
from .clock import CLOCKS
from .hash_seeds import SEEDS, Unavailable
from .laws import Breach, Laws, Vacuous
from .pinning import Pinned, pinned, steady
from .recipes import Case
from .statements import Cause, Statement, running
from .trails import origins
from .values import snapshot, thaw

_CASES_PER_READ = 60
_MAX_TRAILED_SIZE = 60
_LARGE_BYTES, _BYTES_FOR_LARGE = 2**11, 2**19
_LOOKS_PER_CASE = 1000
_BREACH_KINDS = {"entropy": "calls"}
_CAUSE_KINDS = {"calls": ("entropy", "calls"), "pause": ("calls",)}


class Shown(NamedTuple):
    cause: Cause
    case: Case
    breach: Breach


def mutations(laws: Laws, case: Case) -> list[Shown]:
    """Steps through the call, and looks at the arguments after each statement."""
    try:
        breach = laws.no_mutation(case)
    except (Raised, Vacuous):
        return []
    if breach is None:
        return []
    bench, (state, update) = laws.bench, laws.last(case, 1)
    arguments, saved = (thaw(state), thaw(update)), [state, update]
    found: dict[Statement | None, str] = {}
    visits: Counter[Statement | None] = Counter()
    # A look costs as much as the arguments are large, and a loop over them has as many turns.
    enough = max(3, _LOOKS_PER_CASE // case.size)
    last: Statement | None = None

    def step(frame: FrameType, event: str, _: Any) -> Any:
        nonlocal last
        if not bench.own.runs_in(frame):
            return None
        now = bench.own.statement(frame.f_back) if event == "return" else running(frame)
        if event in ("line", "return") and now != last:
            visits[now] += 1
            if min(visits[last], visits[now]) <= enough:
                for side, kind in enumerate(("state", "update")):
                    if laws.changed(saved[side], arguments[side]):
                        saved[side] = snapshot(arguments[side])
                        if visits[last] <= enough:
                            found.setdefault(last, kind)
            last = now
        return step

    with bench.at(breach.settings[0], breach.settings[0]), suppress(Raised):
        bench.call(state, update, *arguments, step)
    shown = []
    for statement, kind in (found or {None: breach.kind}).items():
        own = breach if kind == breach.kind else laws.no_mutation(case, (kind,))
        if own:  # Or the change was undone.
            shown.append(Shown(Cause("mutation", statement), case, own))
    return shown


class Variations:
    """Why the results of equal calls differ. Each source is varied while the others are held."""

    def __init__(self, laws: Laws) -> None:
        self._laws = laws
        self._tries: Counter[Cause] = Counter()
        self._found: dict[Cause, Shown] = {}
        self._unsure: dict[Cause, Shown] = {}

    def first(self, case: Case, breach: Breach) -> Cause:
        """The cause of the breach that the search met. It goes unnamed if it shows no more."""
        reads = self._in_this_process(case)
        if breach.kind == "hash-seed":
            self._in_other_processes([case])
        kinds = _CAUSE_KINDS.get(breach.kind, (breach.kind,))
        known = (*self._found, *(it for it in reads if it.kind == breach.kind))
        return next((it for it in known if it.kind in kinds), Cause(kinds[-1]))

    def among(self, cases: Sequence[Case], sample: Sequence[Case]) -> list[Shown]:
        """Only the `sample` goes to other processes."""
        kept, wanted = [], set(sample)
        for case in self._affordable(sorted(cases, key=lambda case: case.size)):
            self._in_this_process(case)
            kept += [case] if case in wanted else []
        self._in_other_processes(kept)
        sure = {cause.kind for cause in self._found}
        # Where two calls part depends on the case, so one such statement stands for all.
        ranked = sorted(self._unsure, key=lambda it: (not it.statement, (it.statement or ())[:2]))
        unsure = {it.kind: self._unsure[it] for it in reversed(ranked) if it.kind not in sure}
        return [*self._found.values(), *unsure.values()]

    def _affordable(self, cases: Sequence[Case]) -> Iterator[Case]:
        """A reducer's memory may grow until even a small case has a huge result."""
        left = _BYTES_FOR_LARGE
        for case in cases:
            size = 0
            with suppress(Raised):
                size = len(self._laws.bench.fold(*self._laws.last(case, 1)))
            if size <= _LARGE_BYTES or (left := left - size) >= 0:
                yield case

    def _in_this_process(self, case: Case) -> tuple[Cause, ...]:
        bench = self._laws.bench
        try:
            state, update = self._laws.finite(case)
            usual = [pinned(bench, state, update) for _ in range(2)]
            if is_noisy := not self._laws.alike(*usual):
                usual += [pinned(bench, state, update) for _ in range(2)]
                small = case.size <= _MAX_TRAILED_SIZE and self._may_try(Cause("calls"))
                pair = [pinned(bench, state, update, trailed=True) for _ in range(2 * small)]
                self._follow("calls", case, Breach("calls", usual[0].text, usual[1].text), pair)
            for read in usual[0].reads:
                for setting in self._settings(read):
                    varied = [pinned(bench, state, update, (read, setting))]
                    if is_noisy:
                        varied += [pinned(bench, state, update, (read, setting)) for _ in range(3)]
                    if not self._laws.alike(steady(usual), steady(varied)):
                        kind = _BREACH_KINDS.get(read.kind, read.kind)
                        breach = Breach(kind, usual[0].text, varied[0].text, (0, setting))
                        self._found[read] = Shown(read, case, breach)
                        break
        except Raised:
            return ()
        return usual[0].reads

    def _may_try(self, cause: Cause) -> bool:
        """Each of the first cases, and then every tenth."""
        self._tries[cause] += 1
        return self._tries[cause] <= _CASES_PER_READ or self._tries[cause] % 10 == 0

    def _settings(self, read: Cause) -> Sequence[int]:
        if read in self._found or not self._may_try(read):
            return ()
        if read.kind == "clock":
            return (2, 1, *range(3, len(CLOCKS) if self._laws.calendar else 0))
        return range(1, 6)

    def _in_other_processes(self, cases: Sequence[Case]) -> None:
        with suppress(Unavailable):
            differing = {case: (breach, n) for case, breach, n in self._differing(cases)}
            small = [case for case in differing if case.size <= _MAX_TRAILED_SIZE]
            trails = dict(self._laws.in_helpers(small, "trail")) if small else {}
            for case, (breach, other) in differing.items():
                pair = [trails[case][0], trails[case][other]] if case in trails else []
                self._follow("hash-seed", case, breach, pair)

    def _differing(self, cases: Sequence[Case]) -> Iterator[tuple[Case, Breach, int]]:
        for case, (first, *others) in self._laws.in_helpers(cases, "steady"):
            for index, other in enumerate(others, 1):
                if not self._laws.alike(first, other):
                    seeds = (SEEDS[0], SEEDS[index])
                    yield case, Breach("hash-seed", first.text, other.text, seeds), index
                    break

    def _follow(self, kind: str, case: Case, breach: Breach, pair: Sequence[Pinned]) -> None:
        statements, is_sure = origins(pair[0].trail, pair[1].trail) if pair else (set(), False)
        into = self._found if is_sure and statements else self._unsure
        for cause in [Cause(kind, it) for it in sorted(statements)] or [Cause(kind)]:
            into.setdefault(cause, Shown(cause, case, breach))
