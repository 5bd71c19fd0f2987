"""The report of a command that is interrupted before it has one of its own."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ..harness.model.replay import TargetId
from .interruption import INTERRUPTION
from .options import seed_of
from .outputs import Outputs

if TYPE_CHECKING:
    from ..harness.documents import AnyReport


def begin_work(command: str, choices: Mapping[str, Any], outputs: Outputs) -> None:
    """From here on a signal stops the command, and `outputs` are written all the same."""
    INTERRUPTION.begin(lambda: outputs.deliver(_empty_report(command, choices)))


def _empty_report(command: str, choices: Mapping[str, Any]) -> "AnyReport":
    from ..harness.chaos.report import ChaosReport
    from ..harness.model.report import Report
    from ..harness.reducers.report import ReducersReport

    target = TargetId(name=choices.get("target", "unknown"), version="")
    shared: dict[str, Any] = {"seed": seed_of(choices["seed"]), "scenarios": 0, "target": target}
    if command == "run":
        return Report(command="run", profile=choices["profile"] or "unknown", digest="", **shared)
    if command == "chaos":
        return ChaosReport(graph=choices["graph"], **shared)
    return ReducersReport(clauses=(), findings=(), advice=(), reducers=(), **shared)
