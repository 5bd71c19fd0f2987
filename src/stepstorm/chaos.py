"""Chaos for your own graph, from Python. See docs/chaos.md."""

from .api.sweeping import Chaos
from .harness.chaos.errors import Untestable
from .harness.chaos.faults import Point
from .harness.chaos.report import ChaosReport
from .harness.chaos.trial import Run, Trial, Write
from .harness.chaos.wire.messages import Request, Response
from .harness.usercode.specs import BadSpec

__all__ = [
    "BadSpec",
    "Chaos",
    "ChaosReport",
    "Point",
    "Request",
    "Response",
    "Run",
    "Trial",
    "Untestable",
    "Write",
]
