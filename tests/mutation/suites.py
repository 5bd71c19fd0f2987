"""Tries a mutant of the engine on those scenarios of a default run that reach its line.

Only a clause or a harness error kills. A history that is the unmutated engine's has passed
already, so it is not judged again.
"""

import ast
import heapq
from contextlib import ExitStack
from functools import reduce
from itertools import chain, islice
from operator import attrgetter, or_

from mutmut.mutation.trampoline import set_mutant_under_test
from mutmut.runners.harness import TestRunner
from mutmut.state import state
from mutmut.stats import SUSPICIOUS_EXIT_CODE
from mutmut.utils.format_utils import mangled_name_from_mutant_name

from stepstorm.harness.conformance.runner import Runner
from stepstorm.harness.conformance.totals import digest_of
from stepstorm.harness.model.scenario import Scenario, twin_of
from stepstorm.harness.sim import frozen_wall_clock

from . import corpus
from .child import KILLED, NO_TESTS, SURVIVED, limit_time, note_kill, proven_killers
from .measurement import ROOT
from .workspace import results_of

_SCENARIOS = 600
"""The most that one mutant is tried on."""
_BORROWED_KILLERS = 5
_SPARE_SECONDS, _SECONDS_PER_EVENT = 0.5, 0.005
"""The CPU time after which a scenario counts as hung: over thirty times what it needs."""
_SET_UP_EVENTS = 20
"""What a scenario costs before its first event."""
_CLEAN_STRIDE = 40


class Suites(TestRunner):
    def __init__(self, measurement):
        sources = measurement.sources()
        self._corpus = corpus.load([source.name for source in sources])
        self._numbers = {entry.name: n for n, entry in enumerate(self._corpus.entries)}
        self._for_life = ExitStack()
        self._plan = self._for_life.enter_context(corpus.default_run())
        self._for_life.enter_context(frozen_wall_clock())
        self._reaching = dict(chain.from_iterable(map(self._reach_of_mutants, sources)))

    def _reach_of_mutants(self, source):
        """For each mutant, a bit for each scenario that runs the statement that it changes."""
        module = ast.parse((ROOT / source).read_text(encoding="utf-8"))
        spans = [(n.lineno, n.end_lineno) for n in ast.walk(module) if isinstance(n, ast.stmt)]
        for name, changed in results_of(source).source_span_by_key.items():
            around = [s for s in spans if s[0] <= changed.start_line <= changed.end_line <= s[1]]
            first, last = min(around, key=lambda span: span[1] - span[0])
            lines = ((source.name, line) for line in range(first, last + 1))
            yield name, reduce(or_, (self._corpus.reaching.get(line, 0) for line in lines))

    def run_stats(self, *, tests):
        """To mutmut the suites are one test. `run_tests` chooses by line, which mutmut cannot."""
        state().duration_by_test["suites"] = 0
        for function in map(mangled_name_from_mutant_name, self._reaching):
            state().tests_by_mangled_function_name[function].add("suites")
        return SURVIVED

    def run_clean_tests(self, *, tests):
        sample = self._corpus.entries[::_CLEAN_STRIDE]
        return int(any(self._failure(e) or not self._is_as_drawn(e) for e in sample))

    def run_forced_fail(self):
        return int(any(map(self._failure, self._corpus.entries)))

    def run_tests(self, *, mutant_name, tests):
        if not self._reaching[mutant_name]:
            return NO_TESTS
        for entry in islice(self._in_order(mutant_name), _SCENARIOS):
            limit_time(_SPARE_SECONDS + _SECONDS_PER_EVENT * entry.events)
            if self._is_as_drawn(entry):
                continue
            if found := self._failure(entry):
                set_mutant_under_test("")
                if self._failure(entry):  # Then something other than the mutant is to blame.
                    return SUSPICIOUS_EXIT_CODE
                note_kill(mutant_name, entry.name, found[0])
                return KILLED
        return SURVIVED

    def _in_order(self, mutant):
        entries, mask = self._corpus.entries, self._reaching[mutant]
        killers = (self._numbers[name] for name in proven_killers(mutant) if name in self._numbers)
        yield from islice((entries[n] for n in killers if mask >> n & 1), _BORROWED_KILLERS)
        reaching = [entry for n, entry in enumerate(entries) if mask >> n & 1]
        orders = (_most_varied_first(reaching, attrgetter(bits)) for bits in ("traits", "clauses"))
        tried = set()
        for entry in chain.from_iterable(zip(*orders, strict=True)):
            if entry.name not in tried:
                tried.add(entry.name)
                yield entry

    def _is_as_drawn(self, entry):
        scenario = Scenario.model_validate_json(entry.scenario)
        twin, play = twin_of(scenario), self._plan.target.run
        try:
            return digest_of(play(scenario) + (play(twin) if twin else ())) == entry.digest
        except BaseException:  # The runner will meet it too, and say whose it is.
            return False

    def _failure(self, entry):
        plan = self._plan
        suite = next(suite for suite in plan.suites if suite.name == entry.suite)
        runner = Runner(plan.target, plan.profile, plan.clauses_of(suite))
        return corpus.failure_of(runner.examine(Scenario.model_validate_json(entry.scenario)))


def _most_varied_first(entries, bits_of):
    """Next comes the one with the most new bits for its cost. Then all bits are new again."""

    def worth_of(entry, seen):
        return (bits_of(entry) & ~seen).bit_count() / (_SET_UP_EVENTS + entry.events)

    while entries:
        seen = 0
        queue = [(-worth_of(entry, seen), entry) for entry in entries]
        heapq.heapify(queue)
        entries = []
        while queue:
            _, entry = heapq.heappop(queue)
            worth = worth_of(entry, seen)
            if seen and not worth:
                entries.append(entry)
            elif queue and worth < -queue[0][0]:
                heapq.heappush(queue, (-worth, entry))
            else:
                seen |= bits_of(entry)
                yield entry
