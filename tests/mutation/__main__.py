"""python -m mutation [engine|clauses] [PATTERN]...

Results are kept in build/mutation between runs, so a part of the mutants can be tried again.
They are saved to reports/measurements once every mutant has one.
"""

import argparse
import os
import subprocess
import sys
from importlib import import_module

from benchmarks.results import save

from . import report, workspace
from .excuses import read_excuses
from .mutants import mutants_of

_NAMES = ("engine", "clauses")


def _arguments():
    parser = argparse.ArgumentParser(prog="python -m mutation", description=__doc__)
    add = parser.add_argument
    add("name", nargs="?", choices=_NAMES, help="both, if left out")
    add("patterns", nargs="*", help="ends of mutants' names, such as 'retry.*' or 'x_wait__*'")
    add("--survivors", action="store_true", help="try only those neither killed nor excused")
    add("--list", action="store_true", help="try none, and list the survivors with no excuse")
    add("--children", type=int, default=1, help="how many mutants to try at a time")
    return parser.parse_intermixed_args()


def _measure(measurement, options):
    commit = report.commit()
    workspace.enter(measurement, options.children)
    excuses = read_excuses(measurement.excuses)
    alive = [m for source in measurement.sources() for m in mutants_of(source) if not m.dead]
    tried = [mutant for mutant in alive if mutant.fate != "not tried"]
    if options.list:
        for mutant in tried:
            if mutant.key not in excuses and workspace.is_named(mutant.name, options.patterns):
                print(f"{mutant.key[0]} {mutant.name.rpartition('_')[2]}: {mutant.change}")
    else:
        spared = {m.name for m in tried if m.key in excuses} if options.survivors else ()
        again = {"only_survivors": options.survivors, "spared": spared}
        if not workspace.choose(measurement, options.patterns, **again):
            print("No mutant to try.")
        else:
            workspace.run(measurement, options.children)
    results = report.results(measurement)
    print(report.summary(results))
    if not options.list and not results["all"]["not tried"]:
        conditions = {
            "commit": commit,
            "every mutant tried at this commit": not (options.survivors or options.patterns),
            "cpu seconds": round(sum(os.times()[:4])),
        }
        save(f"mutation-{measurement.name}", conditions | results)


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
