"""Sum up the coverage that the tests left, and fail below the floor. `--save` keeps the result."""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path, PurePath

from benchmarks.results import save
from coverage import Coverage, __version__

_COUNTS = {
    "lines": "num_statements",
    "covered_lines": "covered_lines",
    "branches": "num_branches",
    "covered_branches": "covered_branches",
}


def totals(summaries):
    """coverage.py's own total is the one of lines and branches together."""
    counts = Counter()
    for summary in summaries:
        counts.update({ours: summary[theirs] for ours, theirs in _COUNTS.items()})

    def percent(*kinds):
        whole = sum(counts[kind] for kind in kinds)
        covered = sum(counts[f"covered_{kind}"] for kind in kinds)
        return 10_000 * covered // whole / 100 if whole else 100.0  # Never rounded up.

    shares = {"lines": percent("lines"), "branches": percent("branches")}
    return {**counts, "percent": {**shares, "together": percent("lines", "branches")}}


def results_of(files):
    packages = defaultdict(list)
    for name, file in sorted(files.items()):
        packages["/".join(PurePath(name).parent.parts[:2])].append(file["summary"])
    return {
        "coverage": __version__,
        "total": totals(file["summary"] for file in files.values()),
        "packages": {name: totals(summaries) for name, summaries in packages.items()},
    }


def shortfalls(results, floor):
    return [kind for kind, share in results["total"]["percent"].items() if share < floor]


def _table(results):
    yield f"{'':24}" + "".join(f"{kind:>10}" for kind in results["total"]["percent"])
    for name, row in (*results["packages"].items(), ("total", results["total"])):
        yield f"{name:24}" + "".join(f"{share:9.2f}%" for share in row["percent"].values())


def main(arguments):
    coverage = Coverage()
    coverage.combine(strict=True)
    coverage.save()
    details = Path(coverage.get_option("json:output"))
    coverage.json_report()
    results = results_of(json.loads(details.read_bytes())["files"])
    print(*_table(results), sep="\n")
    if "--save" in arguments:
        save("coverage", results)
    floor = coverage.get_option("report:fail_under")
    if kinds := shortfalls(results, floor):
        sys.exit(f"Under {floor:g}%: {', '.join(kinds)}. `coverage report` shows what is missing.")


if __name__ == "__main__":
    main(sys.argv[1:])
