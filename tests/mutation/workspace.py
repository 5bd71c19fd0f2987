"""Runs mutmut on a copy of the package under build/. mutmut's internals are pinned by version."""

import json
import os
import shutil
import sys
from fnmatch import fnmatch
from pathlib import Path
from unittest import mock

from mutmut import __main__ as mutmut
from mutmut.configuration import reset_config
from mutmut.mutation.data import SourceFileMutationData
from mutmut.workers.isolation import ForkRunner

from .child import KILLED, SKIPPED, TIMED_OUT
from .measurement import ROOT

PACKAGE = Path("src/stepstorm")
MUTATED = Path("mutants")

# Each child limits its own time. mutmut's limit must never come due: it signals a process id
# even if its child has long ended and another process has that id.
_NEVER = 10**7


def enter(measurement, children):
    """Moves into the measurement's workspace, and makes the mutants of files that have changed."""
    folder = ROOT / "build" / "mutation" / measurement.name
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    sources = [PACKAGE / source for source in measurement.sources()]

    def left_out(parent, names):
        inside = Path(parent).relative_to(ROOT)
        return [name for name in names if name == "__pycache__" or inside / name in sources]

    shutil.copytree(ROOT / PACKAGE, MUTATED / PACKAGE, ignore=left_out, dirs_exist_ok=True)
    for source in sources:
        source.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / source, source)
    settings = {
        "source_paths": [str(source) for source in sources],
        "timeout_constant": _NEVER,
        "timeout_multiplier": 1,
        "use_git_change_detection": False,
        "track_dependencies": False,
    }
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    Path("pyproject.toml").write_text("[tool.mutmut]\n" + "".join(lines))
    reset_config()  # Importing mutmut has read the settings of the folder that we started in.
    with mutmut.CatchOutput():
        mutmut.create_mutants(children)


def results_of(source):
    results = SourceFileMutationData(path=PACKAGE / source)
    results.load()
    return results


def is_named(name, patterns):
    return not patterns or any(fnmatch(name, f"*{pattern}") for pattern in patterns)


def choose(measurement, patterns, *, only_survivors):
    """Clears the results of the mutants to try, since mutmut tries those without one."""
    chosen = 0
    for source in measurement.sources():
        results = results_of(source)
        for name, code in results.exit_code_by_key.items():
            settled = only_survivors and code in (KILLED, TIMED_OUT)
            if is_named(name, patterns) and not settled:
                results.exit_code_by_key[name] = None
                chosen += 1
            elif code is None:
                results.exit_code_by_key[name] = SKIPPED
        results.save()
    return chosen


def run(measurement, children):
    # Which test calls which function is found anew: mutmut would miss a change in a test's helper.
    (MUTATED / "mutmut-stats.json").unlink(missing_ok=True)

    def runner(_):
        tests = measurement.tests()
        imported = Path(sys.modules["stepstorm"].__file__)
        if not imported.is_relative_to(MUTATED.resolve()):
            sys.exit(f"the tests import {imported}, and not the mutated copy")
        return ForkRunner(children, tests)

    with mock.patch.object(mutmut, "get_mutant_runner", runner):
        mutmut.run.callback((), max_children=children)
