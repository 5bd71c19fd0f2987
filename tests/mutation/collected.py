"""Runs pytest for mutmut, from one collection that every mutant's process inherits.

mutmut's own runner starts pytest anew for each mutant, which costs far more than the tests do.
"""

import sys
from itertools import zip_longest
from time import process_time

import pytest
from _pytest.config import _prepareconfig
from _pytest.runner import runtestprotocol
from mutmut.runners.harness import TestRunner
from mutmut.state import state

from .child import KILLED, SURVIVED, limit_time, note_kill, proven_killers
from .measurement import ROOT

_OPTIONS = ("--tb=native", "--assert=plain", "--capture=no", "-p", "no:cacheprovider", "-qq")
_SLOWDOWN, _SPARE_SECONDS = 10, 1


class CollectedOnce(TestRunner):
    def __init__(self, *paths):
        config = _prepareconfig([*_OPTIONS, *(str(ROOT / path) for path in paths)])
        config._do_configure()
        session = pytest.Session.from_config(config)
        config.hook.pytest_sessionstart(session=session)
        self._items = {item.nodeid: item for item in session.perform_collect()}
        if session.testsfailed:
            sys.exit(f"pytest cannot collect {' '.join(paths)}: run it alone to see why")

    def run_stats(self, *, tests):
        """Runs every test on the unmutated code, and notes the functions that each calls."""
        stats = state()
        stats._stats.clear()
        for item, following in _with_next(list(self._items.values())):
            start = process_time()
            if failure := _failure(item, following):
                print(f"{item.nodeid} fails with no mutant:\n{failure.longreprtext}")
                return KILLED
            stats.duration_by_test[item.nodeid] = process_time() - start
            for function in stats._stats:
                stats.tests_by_mangled_function_name[function].add(item.nodeid)
            stats._stats.clear()
        return SURVIVED

    def run_clean_tests(self, *, tests):
        """`run_stats` has just passed them."""
        return SURVIVED

    def run_forced_fail(self):
        reaching = set().union(*state().tests_by_mangled_function_name.values())
        quickest_first = sorted(reaching, key=state().duration_by_test.get)
        return int(any(_failure(self._items[test], None) for test in quickest_first))

    def run_tests(self, *, mutant_name, tests):
        proven = [test for test in proven_killers(mutant_name) if test in tests]
        # File by file, so that a module's fixtures are set up once.
        rest = sorted((test for test in tests if test not in proven), key=_file_of)
        for item, following in _with_next([self._items[test] for test in (*proven, *rest)]):
            limit_time(_SPARE_SECONDS + _SLOWDOWN * state().duration_by_test[item.nodeid])
            if _failure(item, following):
                note_kill(mutant_name, item.nodeid, "failed test")
                return KILLED
        return SURVIVED


def _file_of(test):
    return test.partition("::")[0]


def _with_next(items):
    return zip_longest(items, items[1:])


def _failure(item, following):
    reports = runtestprotocol(item, log=False, nextitem=following)
    return next((report for report in reports if report.failed), None)
