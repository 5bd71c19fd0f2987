"""Scenarios like a finding's whose scripts would be plainer. The engine says if they will do."""

from collections.abc import Iterator
from contextlib import suppress

from pydantic import BaseModel

from ...model import graph as g
from ...model.record import changed
from ...model.replay import brief
from ...model.scenario import Scenario
from .pace import has_races, rewritten


def plainer_scenarios(scenario: Scenario) -> Iterator[Scenario]:
    """With sync calls, with functions that write nothing, or both. The plainest comes first."""
    # A loop counts its laps in what its nodes write.
    loops = any(route.laps for graph in scenario.graph.all_graphs() for route in graph.routes())
    for base in [scenario] if loops else [rewritten(scenario, _silent), scenario]:
        variants = [base.options] if base is not scenario else []
        if not has_races(scenario):
            variants.insert(0, changed(base.options, sync_calls=True))
        for options in variants:
            with suppress(ValueError):  # Not every scenario can be had in each way.
                yield Scenario.model_validate(brief(base.model_copy(update={"options": options})))


def _silent(part: BaseModel) -> dict[str, object]:
    return {"silent": True} if isinstance(part, g.Result) else {}
