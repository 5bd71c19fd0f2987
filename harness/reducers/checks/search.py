"""Tries every law on one reducer, and shrinks the cases that break one."""

import dis
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from types import BuiltinFunctionType, FrameType
from typing import Any

from ...redaction import SECRETS
from ...report.words import clipped
from ..calls.caller import Raised
from ..calls.fork import publish
from ..calls.hash_seeds import Unavailable
from ..calls.loops import open_loops
from ..calls.statements import Cause
from ..calls.tracing import MAX_SHOWN
from ..calls.values import restore
from ..inputs.cases import CaseMaker
from ..inputs.code_facts import CodeFacts
from ..inputs.expressions import Case, Group, walk
from ..inputs.feedback import varied_cases
from ..inputs.shrinking import simpler_cases
from ..reducer import Reducer
from ..report import BATCHING, Law
from .causes import Variations, mutations
from .crashes import Check, Crashes
from .findings import Results, evidence_of
from .laws import REPEATS, Laws, NotTested, Violation

_MAX_SHRINKS = 60
_HELPER_CASES = 100
_LARGE = 200
_MANY_SEEDS = range(1, 3000)
_SAMPLING_CASES = 6
_REPEATED_CASES = 30
# freezegun cannot reach these, or a clock function that was bound before it started.
_UNFROZEN_NAMES = {"ctime", "asctime"}
_CLOCK_FUNCTIONS = {"time", "time_ns", "monotonic", "now", "utcnow"}
_HASHING_NAMES = {"set", "frozenset", "hash", "keys", "items", "getpid"}


@dataclass
class Search:
    reducer: Reducer
    laws: Laws
    facts: CodeFacts
    results: Results
    _refusal: Raised | None = None

    def run(self, given: list[Case], drawn: Mapping[Case, CaseMaker], examples: int) -> None:
        laws, results, variations = self.laws, self.results, Variations(self.laws)
        # This law comes first, while a reducer with a memory has seen nothing.
        found, count = self._first(laws.deterministic, [*given, *drawn])
        varied = varied_cases(drawn, self._covered, examples) if self.facts.codes else []
        cases = [*given, *drawn, *varied]
        results.cases = len(cases)
        found, more = (found, 0) if found else self._first(laws.deterministic, varied)
        self._determinism(cases, found, count + more, variations)
        self._try("no-mutation", laws.no_mutation, cases)
        # A state that no run reaches, such as an unsorted one, says nothing about these laws.
        # But some reducers only ever change what the graph's input put there.
        likely = [case for case in cases if not any(leaf.unlikely for leaf in case.leaves)]
        reached = [case for case in likely if case.reachable]
        real = reached if any(map(self._leaves_the_start, reached)) else likely
        self._try("round-trip", laws.round_trip, real)
        if any(case.states_only for case in cases):
            self._try("associative", laws.associative, real)
        else:
            results.statuses["associative"] = "not-applicable"
        self._try("order-independent", laws.order_independent, real)
        self._try("idempotent", laws.idempotent, real)
        results.accumulates = results.statuses["idempotent"] == "broken" and self._accumulates(real)
        if any(case.batched for case in cases):
            self._try(BATCHING, laws.batching_invariant, real)
        self._crashes(real)
        self._other_causes(cases, real, variations)
        laws.caller.was_refused()
        untested = [law for law, status in results.statuses.items() if status == "not-tested"]
        if untested and not results.notes and not results.is_hindered:
            error = self._refusal and clipped(SECRETS.data(str(self._refusal)), MAX_SHOWN)
            results.note(
                f"No input got through {', '.join(untested)}{f' (it raises {error})' * bool(error)}"
                ". Make the type hints more precise, or pass states and updates to "
                "stepstorm.check_reducers."
            )

    def _try(self, law: Law, check: Check, cases: list[Case]) -> None:
        found, count = self._first(check, cases)
        if (found := self._shrunk(found, check)) and law == "no-mutation":
            causes = (it.cause for it in mutations(self.laws, found.case))
            found = found._replace(cause=next(causes, Cause("mutation")))
        self._settle(law, found, count)

    def _accumulates(self, cases: list[Case]) -> bool:
        """Otherwise it means to drop what it has, and now and then fails to."""
        verdicts = self._verdicts(self.laws.idempotent, filter(self._changes_the_state, cases))
        broken = [bool(it) for it in islice(verdicts, _REPEATED_CASES)]
        return 3 * sum(broken) >= len(broken)

    def _changes_the_state(self, case: Case) -> bool:
        with suppress(Raised):
            state, update = self.laws.last(case)
            return not self.laws.caller.same(state, self.laws.caller.reduce(state, update))
        return False

    def _crashes(self, cases: list[Case]) -> None:
        """Each statement that raises on ordinary input, or else one piece of advice."""
        results = self.results
        for found, check in Crashes(self.laws, self.facts, cases).found():
            if found.kind == "raises":
                if not results.raises_on_ordinary_input:
                    self._record("raises", self._shrunk(found, check))
                break
            results.raises_on_ordinary_input = True
            if not results.has("raises", found.cause):
                self._record("raises", self._shrunk(found, check))

    def _determinism(
        self, cases: list[Case], found: Violation | None, count: int, variations: Variations
    ) -> None:
        """Looks harder if one repeat of each case has shown nothing."""
        laws = self.laws
        found = self._shrunk(found, partial(laws.deterministic, repeats=10))
        found = found or self._smallest(
            partial(laws.deterministic, repeats=REPEATS), cases[20:200:30]
        )
        sampled = self._verdicts(partial(laws.under_seeds, _MANY_SEEDS), cases[::-1])
        if not found and (found := next(filter(None, islice(sampled, _SAMPLING_CASES)), None)):
            found = self._shrunk(found, partial(laws.under_seeds, found.settings[1:]))
        try:
            if count and not found:
                found = self._after_a_second(cases) or self._in_other_processes(cases)
        except Unavailable as reason:
            count, self.results.needs_no_helpers = 0, not self._may_hash(cases)
            self.results.note(
                "It held in one process, but could not be tried under other hash seeds "
                f"({reason}). Define it at the top of a module that can be imported twice."
            )
        found = found and found._replace(cause=variations.first(found))
        self._settle("deterministic", found, count)
        laws.noisy = found is not None
        laws.caller.any_order = found is not None and found.kind == "hash-seed"

    def _after_a_second(self, cases: list[Case]) -> Violation | None:
        bound = {it.__name__ for it in self.facts.objects if isinstance(it, BuiltinFunctionType)}
        if not (self.facts.names & _UNFROZEN_NAMES or bound & _CLOCK_FUNCTIONS):
            return None
        one = islice(filter(self._leaves_the_start, cases[20:]), 1)
        return self._first(self.laws.after_a_second, one)[0]

    def _in_other_processes(self, cases: list[Case]) -> Violation | None:
        failing = self.laws.across_hash_seeds
        smallest = min(failing(_sample(cases)), key=lambda it: it.case.size, default=None)
        return _shrunk(smallest, failing)

    def _may_hash(self, cases: list[Case]) -> bool:
        """Whether its code, its constants or its inputs have a set, a hash or a view of a dict."""
        opcodes = {it.opname for code in self.facts.codes for it in dis.get_instructions(code)}
        inputs = (it for case in cases for it in walk(case.start, *case.updates))
        classes = {it.cls if isinstance(it, Group) else type(it.value) for it in inputs}
        has_set = {set, frozenset} & {*classes, *map(type, self.facts.objects)}
        return bool(has_set or self.facts.names & _HASHING_NAMES or "BUILD_SET" in opcodes)

    def _other_causes(self, cases: list[Case], real: list[Case], variations: Variations) -> None:
        """A baseline excuses one bug, so the first must not hide a second."""
        laws, results = self.laws, self.results

        def mutation_by(cause: Cause | None, case: Case) -> Violation | None:
            return next((it for it in mutations(laws, case) if it.cause == cause), None)

        def new_round_trip(case: Case) -> Violation | None:
            found = laws.round_trip(case)
            return None if found and results.has("round-trip", found.cause) else found

        if results.statuses["deterministic"] == "broken":
            for found in variations.among(cases, _sample(cases)):
                if not results.has("deterministic", found.cause):
                    self._record("deterministic", found)
        if results.statuses["no-mutation"] == "broken":
            for case in sorted(cases, key=lambda case: case.size):
                for found in mutations(laws, case):
                    if not results.has("no-mutation", found.cause):
                        check = partial(mutation_by, found.cause)
                        self._record("no-mutation", self._shrunk(found, check))
        if results.statuses["round-trip"] == "broken":
            self._record("round-trip", self._smallest(new_round_trip, real))

    def _leaves_the_start(self, case: Case) -> bool:
        with suppress(Raised):
            state = self.laws.caller.reduce(*self.laws.last(case))
            return bool(restore(state)) and not self.laws.caller.same(state, case.start.saved)
        return False

    def _covered(self, case: Case) -> frozenset[object]:
        """The instructions that the last call runs, since a line may hold several conditions."""
        own, seen = {id(code) for code in self.facts.codes}, set()

        def step(frame: FrameType, event: str, _: Any) -> Any:
            if id(frame.f_code) not in own:
                return None
            if event == "call":  # Python 3.13 wants both, or it reports only lines at first.
                frame.f_trace, frame.f_trace_opcodes = step, True
            seen.add((id(frame.f_code), frame.f_lasti))
            return step

        with suppress(Raised):  # It has still got somewhere.
            may_loop = any(map(open_loops, self.facts.codes))
            state, update = self.laws.finite(case) if may_loop else self.laws.last(case)
            self.laws.caller.call(state, update, step)
        return frozenset(seen)

    def _verdicts(self, check: Check, cases: Iterable[Case]) -> Iterator[Violation | None]:
        """One for each case that tests the law."""
        for case in cases:
            try:
                yield check(case)
            except Raised as raised:
                self._refusal = raised
            except NotTested:
                pass

    def _first(self, check: Check, cases: Iterable[Case]) -> tuple[Violation | None, int]:
        """The first violation, and how many cases tested the law."""
        count = 0
        for count, found in enumerate(self._verdicts(check, cases), 1):
            if found:
                return found, count
        return None, count

    def _shrunk(self, found: Violation | None, check: Check) -> Violation | None:
        return _shrunk(found, lambda cases: filter(None, self._verdicts(check, cases)))

    def _smallest(self, check: Check, cases: list[Case]) -> Violation | None:
        return self._shrunk(self._first(check, cases)[0], check)

    def _settle(self, law: Law, found: Violation | None, count: int) -> None:
        self.results.exercised[law] = count
        self.results.statuses[law] = "broken" if found else "holds" if count else "not-tested"
        self._record(law, found)
        publish(self.results)

    def _record(self, law: str, found: Violation | None) -> None:
        if found:
            evidence = evidence_of(self.reducer, law, found, self.laws.serializer)
            self.results.add(evidence, found.cause)


def _shrunk(
    found: Violation | None, failing: Callable[[Iterable[Case]], Iterator[Violation]]
) -> Violation | None:
    for _ in range(_MAX_SHRINKS):
        if not (better := found and next(failing(simpler_cases(found.case)), None)):
            break
        found = better
    return found


def _sample(cases: list[Case]) -> list[Case]:
    """For other processes. Order shows where there are several items, and so in larger cases."""
    ranked = sorted(cases, key=lambda case: case.size)
    large = [case for case in ranked if case.size > _LARGE]
    usual = ranked[: len(ranked) - len(large)]
    stride = max(1, len(usual) // _HELPER_CASES)
    return list(dict.fromkeys(cases[:20] + usual[::stride] + usual[-20:] + large[::3]))
