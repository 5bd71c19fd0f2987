"""What it takes to make a Python engine a target. See docs/adapters.md."""

from .harness.model import history as events
from .harness.model.capabilities import CAPABILITIES, Capability, needs
from .harness.model.history import History
from .harness.model.scenario import Scenario
from .harness.targets.custom import stategraph_target
from .harness.targets.target import AdapterFault, Target, TargetUnavailable, Unsupported

__all__ = [
    "CAPABILITIES",
    "AdapterFault",
    "Capability",
    "History",
    "Scenario",
    "Target",
    "TargetUnavailable",
    "Unsupported",
    "events",
    "needs",
    "stategraph_target",
]
