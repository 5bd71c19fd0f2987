"""A test for each fault point of a graph."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from ..api.gating import open_gate
from ..api.sweeping import Chaos
from ..harness.chaos import api
from ..harness.chaos import gating as sweeps
from ..harness.chaos.closing import untested_line
from ..harness.chaos.errors import Untestable
from ..harness.chaos.faults import FAULT_FREE
from ..harness.chaos.settings import ABSENT, SEPARATOR
from ..harness.model.baseline import Baseline, Entry, is_stale
from ..harness.usercode.specs import BadSpec
from .items import TestFunction, excuse, fail, fail_with, one_item_each


def chaos_tests(
    graph: Any = None, input: Any = ABSENT, *, baseline: str | Path | None = None, **settings: Any
) -> TestFunction:
    """An item for each fault point, with the faults on the paths that it reveals.

    The arguments are those of `stepstorm.chaos.Chaos`. The graph runs fault-free during
    collection, since that is how its points are found.
    """
    whole = Chaos(graph, input, **settings)
    judges = {} if whole.graphs else _judges(whole, baseline, Untestable)
    for name, chaos in whole.graphs.items():
        own = _judges(chaos, baseline, Untestable, BadSpec)
        judges |= {f"{name}{SEPARATOR}{id}": judge for id, judge in own.items()}
    return one_item_each(list(judges), lambda name, request: judges[name]())


def _judges(
    chaos: api.Chaos, baseline: str | Path | None, *troubles: type[Exception]
) -> dict[str, Callable[[], None]]:
    """By the id of their point."""
    try:
        points = {point.id: point for point in chaos.points()}
    except troubles as trouble:  # An error in collection would stop every other test.
        return {FAULT_FREE.id: partial(fail, [untested_line(str(trouble))])}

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

    def judge(name: str) -> None:
        gate, is_faulty = open_gate("chaos", baseline), name != FAULT_FREE.id
        report = chaos.sweep([points[name]], follow=bool(points[name].faults))
        if is_faulty:  # What shows without a fault has its own item.
            own = tuple(f for f in report.findings if f.trials != (FAULT_FREE.id,))
            report = report.model_copy(update={"findings": own}).with_bugs(report.bugs)
        if gate:
            file, shows = gate.path.as_posix(), partial(still_shows, name)
            played = gate.with_examples_played(chaos, report)
            report = sweeps.excused_sweep(report, gate.redacted, file, shows, played)
        if report.exit_code:
            fail_with(report)
        excuse(report.baseline.known if report.baseline else ())
        if any(trial.id == name and trial.outcome == "not-fired" for trial in report.trials):
            pytest.skip("the fault never fired")

    return {name: partial(judge, name) for name in points}
