"""Write reports/README.md: every verdict on the pinned engines, and each finding's script."""

import os
import sys
from contextlib import chdir
from tempfile import TemporaryDirectory

from known_findings import BASELINES, ROOT, baseline_of, script_of
from node_side import JS_FOLDER

import stepstorm
from stepstorm.harness.report.baselines import baseline_text

PAGE = ROOT / "reports" / "README.md"
SEED = 1

_INTRODUCTION = f"""# Published results

`make reports` writes this page. Each engine had the default run on seed {SEED}, with the
[baseline](../fixtures/baselines) that ships for it, which holds a scenario for each known finding.

Each finding links to a script that was written without stepstorm, needs only its engine, and exits
1 for as long as the bug shows. One bug can have several findings. To see them with timelines, run
`stepstorm run --target langgraph --html findings.html`.
"""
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
                f"findings. See why with `stepstorm run --target {engine} --seed {SEED}`, "
                "and its --baseline."
            )
    for engine, path in BASELINES.items():
        path.write_text(baseline_text(_reworded(engine, reports[engine])), encoding="utf-8")
    parts = (_INTRODUCTION, *map(findings, BASELINES), verdicts(list(reports.values())))
    PAGE.write_text("\n".join(parts), encoding="utf-8")


def _reworded(engine, report):
    """The baseline, with what each entry's scenario has just shown as its reason."""
    baseline, shown = baseline_of(engine), {it.id: it.summary for it in report.baseline.known}
    entries = (it.model_copy(update={"reason": shown[it.id]}) for it in baseline.entries)
    return baseline.model_copy(update={"entries": tuple(entries)})


def findings(engine):
    baseline = baseline_of(engine)
    rows = [
        (f"[`{it.id}`](../{script_of(engine, it.id)})", f"`` {it.reason} ``".replace("|", r"\|"))
        for it in baseline.entries
    ]
    table = _table(("Finding and script", "What happened"), rows)
    return f"## {baseline.made_on}: {len(rows)} findings\n\n{table}"


def verdicts(reports):
    by_clause = {}
    for report in reports:
        for clause in report.clauses:
            cell = f"{_SIGNS.get(clause.verdict, '⚪')} {clause.verdict}"
            by_clause.setdefault((f"`{clause.id}`", clause.suite), []).append(cell)
    engines = (f"{report.target.name} {report.target.version}" for report in reports)
    table = _table(("Clause", "Suite", *engines), [(*k, *cells) for k, cells in by_clause.items()])
    return (
        f"## Verdicts\n\nEach engine played {reports[0].scenarios:,} scenarios, under its own "
        "profile. `differs` marks a dialect, which fails no run.\n"
        f"[Clauses](../docs/clauses.md) has each rule.\n\n{table}"
    )


def _table(head, rows):
    return "".join(f"| {' | '.join(cells)} |\n" for cells in (head, ["---"] * len(head), *rows))


if __name__ == "__main__":
    main()
