"""What the runner needs of an engine under test."""

from typing import Protocol

from ..model.history import History
from ..model.scenario import Scenario


class TargetUnavailable(Exception):
    """The target cannot be loaded. The message is one line with the cause and the remedy."""


class Unsupported(Exception):
    """The target lacks a feature that this scenario uses."""


class Target(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str: ...

    def run(self, scenario: Scenario) -> History:
        """Play the scenario on virtual time, ignoring its twin. May raise Unsupported."""
