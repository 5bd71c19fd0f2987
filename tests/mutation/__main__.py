"""python -m mutation [engine|clauses] [PATTERN]...

Results are kept in build/mutation between runs, so a part of the mutants can be tried again.
They are saved to reports/measurements once every mutant has one.
"""

import argparse
import json
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.results import save

from . import report, workspace
from .mutants import mutants_of

_NAMES = ("engine", "clauses")
_LAST_RUN = Path("last-run.json")


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m mutation", description=__doc__)
    add = parser.add_argument
    add("name", nargs="?", choices=_NAMES, help="both, if left out")
    add("patterns", nargs="*", help="ends of mutants' names, such as 'retry.*' or 'x_wait__*'")
    add("--survivors", action="store_true", help="try only those not killed yet")
    add("--list", action="store_true", help="try none, and list the survivors")
    add("--children", type=int, default=1, help="how many mutants to try at a time")
    return parser.parse_intermixed_args()


def _list_survivors(measurement, patterns):
    for source in measurement.sources():
        for mutant in mutants_of(source):
            if mutant.survived and workspace.is_named(mutant.name, patterns):
                print(f"{mutant.name}: {mutant.change}")


def _try(measurement, options):
    commit = report.commit()
    if not workspace.choose(measurement, options.patterns, only_survivors=options.survivors):
        print("No mutant to try.")
        return
    workspace.run(measurement, options.children)
    last_run = {
        "commit": commit,
        "every mutant tried at this commit": not (options.survivors or options.patterns),
        "cpu seconds": round(sum(os.times()[:4])),
    }
    _LAST_RUN.write_text(json.dumps(last_run))


def _measure(measurement, options):
    workspace.enter(measurement, options.children)
    if options.list:
        _list_survivors(measurement, options.patterns)
    else:
        _try(measurement, options)
    results = report.results(measurement)
    print(report.summary(results))
    if _LAST_RUN.exists() and not results["all"]["not tried"]:
        save(f"mutation-{measurement.name}", json.loads(_LAST_RUN.read_text()) | results)


def main():
    options = _arguments()
    if options.name:
        _measure(import_module(f"mutation.{options.name}").MEASUREMENT, options)
        return
    # A process each, because each imports a mutated copy of its own.
    for name in _NAMES:
        subprocess.run([sys.executable, "-m", "mutation", name, *sys.argv[1:]], check=True)


if __name__ == "__main__":
    main()
