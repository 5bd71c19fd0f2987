"""A test for each fault point of a graph."""

from functools import partial
from pathlib import Path
from typing import Any

import pytest

from ..api.gating import open_gate
from ..harness.chaos import gating as sweeps
from ..harness.chaos.api import Chaos
from ..harness.chaos.errors import Untestable
from ..harness.chaos.faults import FAULT_FREE
from ..harness.chaos.text import untested_line
from ..harness.model.baseline import Baseline, Entry, is_stale
from .items import TestFunction, excuse, fail, fail_with, one_item_each


def chaos_tests(
    graph: Any, input: Any, *, baseline: str | Path | None = None, **settings: Any
) -> TestFunction:
    """An item for each fault point, with the faults on the paths that it reveals.

    The arguments are those of `stepstorm.chaos.Chaos`. The graph runs fault-free during
    collection, since that is how its points are found.
    """
    chaos = Chaos(graph, input, **settings)
    try:
        points = {point.id: point for point in chaos.points()}
    except Untestable as trouble:  # An error in collection would stop every other test.
        reason = untested_line(str(trouble))
        return one_item_each([FAULT_FREE.id], lambda name, request: fail([reason]))

    def still_shows(name: str, entry: Entry) -> bool | None:
        """One item answers for each entry. As on the command line, a whole sweep refutes it."""
        if name != [*sweeps.first_faults(entry, list(points.values())), FAULT_FREE][0].id:
            return None
        whole = chaos.sweep(folder=None)
        if any(finding.id == entry.id for finding in whole.findings):
            return None
        own = Baseline(command="chaos", entries=(entry,))
        shows = partial(sweeps.entry_shows, whole, False)
        return (
            False if is_stale(sweeps.excused_sweep(whole, own, "", shows, whole).baseline) else None
        )

    def judge(name: str, request: pytest.FixtureRequest) -> None:
        gate, is_faulty = open_gate("chaos", baseline), name != FAULT_FREE.id
        report = chaos.sweep([points[name]], follow=is_faulty)
        if is_faulty:  # What shows without a fault has its own item.
            own = tuple(f for f in report.findings if f.trials != (FAULT_FREE.id,))
            report = report.model_copy(update={"findings": own})
        if gate:
            file, shows = gate.path.as_posix(), partial(still_shows, name)
            played = gate.with_examples_played(chaos, report)
            report = sweeps.excused_sweep(report, gate.redacted, file, shows, played)
        if report.exit_code:
            fail_with(report)
        excuse(report.baseline.known if report.baseline else ())
        if any(trial.id == name and trial.outcome == "not-fired" for trial in report.trials):
            pytest.skip("the fault never fired")

    return one_item_each(list(points), judge)
