"""How soon the default search meets each known finding of the pinned engines, seed by seed.

Nothing is replayed: the examples of the known bugs only say which ids to look for.
"""

import math
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from dataclasses import asdict, dataclass
from itertools import repeat
from pathlib import Path
from statistics import median
from typing import Annotated

import typer
from known_findings import scenarios

from benchmarks import results
from stepstorm.api.engines import planned
from stepstorm.harness.conformance.work import judge_all
from stepstorm.harness.model.clause import Violation

ENGINES = ("langgraph", "langgraph-js")
JS_PROJECT = Path(__file__).parents[1] / "js"


@dataclass(frozen=True, slots=True)
class Search:
    seed: int
    scenarios: int
    harness_errors: int
    first: dict[str, int]
    """By finding: the scenarios played, up to and including the first that showed it."""
    hits: dict[str, int]


def search(engine, seed, suites=(), examples=None):
    first, hits, played, errors = {}, Counter(), 0, 0
    with chdir(JS_PROJECT), planned(engine, suites, None, seed, examples) as plan:
        convicting = {clause.id for clause in plan.clauses if clause.convicts}
        for played, judged in enumerate(judge_all(plan), 1):
            shown = {
                f"{clause}/{check.kind}"
                for clause in convicting.intersection(judged.checks)
                for check in judged.checks[clause]
                if isinstance(check, Violation)
            }
            first = dict.fromkeys(shown, played) | first
            hits.update(shown)
            errors += len(judged.errors)
    return Search(seed, played, errors, dict(sorted(first.items())), dict(sorted(hits.items())))


def summary(finding, searches):
    """A seed that missed the finding counts as endless, so misses cannot flatter the median."""
    middle = median(each.first.get(finding, math.inf) for each in searches)
    return {
        "seeds": sum(finding in each.first for each in searches),
        "median_scenarios": None if middle == math.inf else middle,
        "median_hits": median(each.hits.get(finding, 0) for each in searches),
    }


def measurement(known, searches):
    unknown = sorted({finding for each in searches for finding in each.first}.difference(known))
    return {
        "known": {finding: summary(finding, searches) for finding in known},
        "unknown": {finding: summary(finding, searches) for finding in unknown},
        "searches": [asdict(each) for each in searches],
    }


def page(engine, measured):
    seeds = [each["seed"] for each in measured["searches"]]
    rows = [
        f"| `{finding}`{note} | {row['seeds']} | {row['median_scenarios'] or 'never'} "
        f"| {row['median_hits']:g} |"
        for group, note in (("known", ""), ("unknown", " (not stored)"))
        for finding, row in measured[group].items()
    ]
    lines = [
        f"# First detection on {engine}",
        "",
        f"`make detection` writes this page from the default search on seeds {seeds[0]} to "
        f"{seeds[-1]}. Scenarios are counted in the order of a default run, suite after suite.",
        "",
        "| Finding | Seeds that found it | Median scenarios to the first | Median hits in a run |",
        "| --- | --- | --- | --- |",
        *rows,
    ]
    return "\n".join(lines) + "\n"


def main(
    engines: Annotated[list[str] | None, typer.Argument()] = None,
    first_seed: int = 1,
    seeds: int = 10,
    jobs: int = 2,
):
    for engine in engines or ENGINES:
        with ProcessPoolExecutor(jobs) as pool:
            searches = list(pool.map(search, repeat(engine), range(first_seed, first_seed + seeds)))
        measured = measurement(list(scenarios(engine)), searches)
        results.save(f"detection-{engine}", measured)
        text = page(engine, measured)
        (results.FOLDER / f"detection-{engine}.md").write_text(text, encoding="utf-8")
        reliable = sum(row["seeds"] >= 0.9 * seeds for row in measured["known"].values())
        print(
            f"{engine}: {reliable} of {len(measured['known'])} known findings on 9 seeds in 10, "
            f"and {len(measured['unknown'])} that are not stored"
        )


if __name__ == "__main__":
    typer.run(main)
