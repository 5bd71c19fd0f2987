"""Write reports/: every verdict on the pinned engines, which takes long runs, and the bug page."""

import os
import sys
from contextlib import chdir
from tempfile import TemporaryDirectory

import bug_page
from known_findings import BASELINES
from node_side import JS_FOLDER

import stepstorm
from stepstorm.harness.report.markdown import table

VERDICTS = bug_page.PAGE.with_name("verdicts.md")
SEED = 1

_SIGNS = {"pass": "✅", "fail": "❌", "differs": "🔸"}


def main():
    with TemporaryDirectory() as scratch, chdir(JS_FOLDER):
        options = {"seed": SEED, "jobs": os.cpu_count() or 1, "folder": scratch}
        reports = {
            engine: stepstorm.run(engine, baseline=BASELINES.get(engine), **options)
            for engine in ("reference", *BASELINES)
        }
    for engine, report in reports.items():
        unchecked = report.baseline and report.baseline.unchecked
        if report.exit_code or report.interrupted or unchecked:
            sys.exit(
                f"Nothing is published, because the run on {engine} did not show just its known "
                f"bugs. See why with `stepstorm run --target {engine} --seed {SEED}`, "
                "and its --baseline."
            )
    VERDICTS.write_text(verdicts(list(reports.values())), encoding="utf-8")
    bug_page.write()


def verdicts(reports):
    by_clause = {}
    for report in reports:
        for clause in report.clauses:
            cell = f"{_SIGNS.get(clause.verdict, '⚪')} {clause.verdict}"
            by_clause.setdefault((f"`{clause.id}`", clause.suite), []).append(cell)
    engines = (f"{report.target.name} {report.target.version}" for report in reports)
    rows = [(*key, *cells) for key, cells in by_clause.items()]
    return (
        f"# Verdicts\n\n`make reports` writes this page. Each engine played "
        f"{reports[0].scenarios:,} scenarios on seed {SEED}, under its own profile and the\n"
        "[baseline](../fixtures/baselines) that ships for it. The failures come from the "
        "[known bugs](README.md).\n`differs` marks a dialect, which fails no run. "
        "[Clauses](../docs/clauses.md) has each rule.\n\n"
        f"{table(('Clause', 'Suite', *engines), rows)}\n"
    )


if __name__ == "__main__":
    main()
