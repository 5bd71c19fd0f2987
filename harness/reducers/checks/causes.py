"""Looks past the first case that breaks a law, for each statement that breaks it."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from ..calls.caller import Raised
from ..calls.hash_seeds import SEEDS, Unavailable
from ..calls.statements import Cause, Statement
from ..calls.tracing import Outcome, controlled_call, in_common, origins
from ..calls.values import restore, snapshot
from ..inputs.expressions import Case
from .laws import Laws, Violation

_CASES_PER_READ = 60
_MAX_TRACED_SIZE = 60
_LARGE_BYTES, _BYTES_FOR_LARGE = 2**11, 2**19
_LOOKS_PER_CASE = 1000
_CAUSE_KINDS = {"calls": ("entropy", "calls"), "pause": ("calls",)}


def mutations(laws: Laws, case: Case) -> list[Violation]:
    """Steps through the call, and looks at the arguments after each statement."""
    first = None
    with suppress(Raised):
        first = laws.no_mutation(case)
    if first is None:
        return []
    caller, (state, update) = laws.caller, laws.last(case)
    copies, saved = (restore(state), restore(update)), [state, update]
    found: dict[Statement | None, str] = {}
    visits: Counter[Statement | None] = Counter()
    # A look costs as much as the arguments are large, and a loop over them has as many turns.
    enough = max(3, _LOOKS_PER_CASE // case.size)

    def on_step(last: Statement | None, now: Statement | None) -> None:
        visits[now] += 1
        if min(visits[last], visits[now]) <= enough:
            for index, side in enumerate(("state", "update")):
                if laws.changed(saved[index], copies[index]):
                    saved[index] = snapshot(copies[index])
                    if visits[last] <= enough:
                        found.setdefault(last, side)

    with caller.at(first.settings[0], first.settings[0]), suppress(Raised):
        caller.call(state, update, caller.own.stepper(on_step), copies=copies)
    return [
        violation._replace(cause=Cause("mutation", statement))
        for statement, side in (found or {None: first.kind}).items()
        # There is none if the change was undone.
        if (violation := first if side == first.kind else laws.no_mutation(case, side))
    ]


class Variations:
    """Why the results of equal calls differ. Each source is varied while the others are held."""

    def __init__(self, laws: Laws) -> None:
        self._laws = laws
        self._tries: Counter[Cause] = Counter()
        self._found: dict[Cause, Violation] = {}
        self._unsure: dict[Cause, Violation] = {}

    def first(self, violation: Violation) -> Cause:
        """The cause of the violation that the search met. It goes unnamed if it shows no more."""
        reads = self._in_this_process(violation.case)
        if violation.kind == "hash-seed":
            self._in_other_processes([violation.case])
        kinds = _CAUSE_KINDS.get(violation.kind, (violation.kind,))
        known = (*self._found, *(it for it in reads if it.kind == violation.kind))
        return next((it for it in known if it.kind in kinds), Cause(kinds[-1]))

    def among(self, cases: Sequence[Case], sample: Sequence[Case]) -> list[Violation]:
        """Only the `sample` goes to other processes."""
        kept, wanted = [], set(sample)
        left = _BYTES_FOR_LARGE  # A reducer's memory may grow until a small case has a huge result.
        for case in sorted(cases, key=lambda case: case.size):
            size = 0
            with suppress(Raised):
                size = len(self._laws.caller.reduce(*self._laws.last(case)))
            if size <= _LARGE_BYTES or (left := left - size) >= 0:
                self._in_this_process(case)
                kept += [case] if case in wanted else []
        self._in_other_processes(kept)
        sure = {cause.kind for cause in self._found}
        # Where two calls part depends on the case, so one such statement stands for all.
        ranked = sorted(self._unsure, key=lambda it: (not it.statement, (it.statement or ())[:2]))
        unsure = {it.kind: self._unsure[it] for it in reversed(ranked) if it.kind not in sure}
        return [*self._found.values(), *unsure.values()]

    def _in_this_process(self, case: Case) -> tuple[Cause, ...]:
        laws = self._laws
        with suppress(Raised):
            call = partial(controlled_call, laws.caller, *laws.finite(case))
            usual = [call(), call()]
            if is_noisy := not laws.alike(*usual):
                usual += [call(), call()]
                small = case.size <= _MAX_TRACED_SIZE and self._may_try(Cause("calls"))
                traced = [call(traced=True), call(traced=True)] if small else []
                self._follow(Violation(case, "calls", usual[0].text, usual[1].text), traced)
            for read in usual[0].reads:
                if read in self._found or not self._may_try(read):
                    continue
                for setting in laws.other_clocks if read.kind == "clock" else range(1, 6):
                    varied = [call(varied=(read, setting)) for _ in range(4 if is_noisy else 1)]
                    if not laws.alike(in_common(usual), in_common(varied)):
                        kind = "calls" if read.kind == "entropy" else read.kind
                        texts = (usual[0].text, varied[0].text)
                        self._found[read] = Violation(case, kind, *texts, (0, setting), read)
                        break
            return usual[0].reads
        return ()

    def _may_try(self, cause: Cause) -> bool:
        """Each of the first cases, and then every tenth."""
        self._tries[cause] += 1
        return self._tries[cause] <= _CASES_PER_READ or self._tries[cause] % 10 == 0

    def _in_other_processes(self, cases: Sequence[Case]) -> None:
        with suppress(Unavailable):
            differing = list(self._laws.across_hash_seeds(cases, "steady"))
            small = [it.case for it in differing if it.case.size <= _MAX_TRACED_SIZE]
            traced = self._laws.in_helpers(small, "trace")
            for it in differing:
                seeds = it.settings if it.case in traced else ()
                self._follow(it, [traced[it.case][SEEDS.index(seed)] for seed in seeds])

    def _follow(self, violation: Violation, pair: Sequence[Outcome]) -> None:
        statements, is_sure = origins(pair[0].trace, pair[1].trace) if pair else (set(), False)
        into = self._found if is_sure and statements else self._unsure
        for cause in [Cause(violation.kind, it) for it in sorted(statements) or (None,)]:
            into.setdefault(cause, violation._replace(cause=cause))
