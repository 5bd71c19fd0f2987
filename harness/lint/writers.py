"""Which nodes may write a key in one superstep. `reducers` asks, before it speaks of order."""

from collections import defaultdict
from itertools import combinations
from typing import Any

from ..usercode.structure import structure_of
from .analysis import Analysis
from .conditions import together
from .state_checks import writers_of
from .supersteps import Supersteps


class ParallelWriters:
    """It reads each graph once."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, dict[str, set[str]]]] = {}

    def __call__(self, graph: Any, key: str) -> list[str]:
        if id(graph) not in self._known:
            self._known[id(graph)] = graph, _by_key(graph)
        return sorted(self._known[id(graph)][1][key])


def _by_key(graph: Any) -> dict[str, set[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    try:
        structure = structure_of(graph)
    except Exception:  # An unfinished builder has reducers, but no supersteps.
        return found
    if structure is None:
        return found
    analysis = Analysis(structure, {})
    for tasks in Supersteps(analysis).parallel:
        # The results of tools keep the order of the model's calls.
        own = (task for task in tasks if not analysis.nodes[task.name].function.runs_tools)
        for one, other in combinations([w for task in own for w in writers_of(analysis, task)], 2):
            is_rival = one.task is not other.task and one.write.key == other.write.key
            if is_rival and together(one.needs, other.needs) != "never":
                found[one.write.key] |= {one.task.name, other.task.name}
    return found
