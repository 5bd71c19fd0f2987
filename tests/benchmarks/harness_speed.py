"""Measure the harness's own cost: its share of a run, the growth of checking, and `--help`."""

import argparse

from . import overhead, results, startup
from .owners import ENGINE

_PARTS = ("run", "checking", "help")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=_PARTS, help="measure only this")
    parser.add_argument("--examples", type=int, help="scenarios a suite, in place of its default")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--repeats", type=int, default=5, help="checks of each long history")
    options = parser.parse_args(arguments)
    parts, measured = options.part or _PARTS, {}
    if "run" in parts:  # First, so that it pays for its own imports.
        measured["run"] = overhead.measure(options.seed, options.examples)
        _print_run(measured["run"])
    if "checking" in parts:
        measured["checking"] = _checking(options.repeats)
    if "help" in parts:
        measured["help"] = startup.measure()
        _print_help(measured["help"])
    if options.part or options.examples:
        print("Only a whole measurement is saved.")
    else:
        results.save("harness-speed", measured)
    return measured


def _print_run(run):
    total = sum(run["seconds"].values())
    print(f"{run['scenarios']:,} scenarios on LangGraph, without shrinking")
    for owner, seconds in run["seconds"].items():
        side = "engine" if owner in ENGINE else "harness"
        print(f"  {side:<9}{owner:<44}{seconds:7.2f} s{seconds / total:7.1%}")
    print(f"  The run takes {run['ratio']:.2f} times the engine's own time.\n", flush=True)


def _checking(repeats):
    # Imported here, because the run must find nothing of stepstorm loaded.
    from .checking import measure
    from .long_histories import WORKLOADS

    print(f"{'Checking ten times as many':<40}  events  seconds    time  memory   calls")
    rows = []
    for workload in WORKLOADS:
        rows.append(row := measure(workload, repeats))
        print(
            f"  {row['workload']:<38}{row['events'][1]:8,}{row['seconds'][1]:9.2f}"
            f"{row['time_ratio']:7.1f}x{row['memory_ratio']:7.1f}x{row['calls_ratio']:7.1f}x",
            flush=True,
        )
    print()
    return rows


def _print_help(usage):
    heavy = [package for package, loaded in usage["imports"].items() if loaded]
    among = " and ".join(heavy) or f"neither {' nor '.join(usage['imports'])}"
    print(f"--help takes {usage['seconds']:.2f} s and imports {among}.")


if __name__ == "__main__":
    main()
