"""A test for each fault point of a graph."""

from functools import partial
from pathlib import Path
from typing import Any

import pytest

from ..cli.gating import open_gate
from ..harness.chaos.api import Chaos
from ..harness.chaos.errors import Untestable
from ..harness.chaos.session import FAULT_FREE
from ..harness.chaos.text import untested_line
from ..harness.documents import lines_of
from ..harness.gate.baselines import chaos_entry_shows
from .items import TEXT_WIDTH, TestFunction, excuse, fail, one_item_each


def chaos_tests(
    graph: Any, input: Any, *, baseline: str | Path | None = None, **settings: Any
) -> TestFunction:
    """An item for each fault point, with the faults on the paths that it reveals.

    The arguments are those of `stepstorm.chaos.Chaos`. The graph runs fault-free during
    collection, since that is how its points are found.
    """
    chaos, gate = Chaos(graph, input, **settings), open_gate("chaos", baseline)
    try:
        points = {point.id: point for point in chaos.points()}
    except Untestable as trouble:  # An error in collection would stop every other test.
        reason = untested_line(str(trouble))
        return one_item_each([FAULT_FREE.id], lambda name, request: fail([reason]))

    def judge(name: str, request: pytest.FixtureRequest) -> None:
        report = chaos.sweep([points[name]], follow=name != FAULT_FREE.id)
        if gate:
            still_shows = partial(chaos_entry_shows, report, True)
            report = gate.judged(report, still_shows, lambda finding: None)
        if report.exit_code:
            fail(lines_of(report.model_copy(update={"advice": ()}), TEXT_WIDTH))
        excuse(report.baseline.known if report.baseline else ())
        if any(trial.id == name and trial.outcome == "not-fired" for trial in report.trials):
            pytest.skip("the fault never fired")

    return one_item_each(list(points), judge)
