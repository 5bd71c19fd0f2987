"""What the runner needs of an engine under test."""

from collections.abc import Collection
from typing import Protocol

from ..model.capabilities import CAPABILITIES, lacking
from ..model.history import History
from ..model.scenario import Scenario


class TargetUnavailable(Exception):
    """The target cannot be loaded. The message is one line with the cause and the remedy."""


class Unsupported(Exception):
    """The target lacks a feature that this scenario uses."""


class OutOfTime(Exception):
    """A limit in real seconds cut a scenario short. A faster machine might have finished it."""


class AdapterFault(Exception):
    """An adapter broke its contract, so its engine was not judged. Later lines are evidence."""


class AdapterAbandoned(AdapterFault):
    """An adapter has misbehaved so often that the run must end."""


class Target(Protocol):
    """An engine under test.

    It may also have `capabilities`, a collection of names; without that it claims them all.
    """

    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str: ...

    def run(self, scenario: Scenario) -> History:
        """Play the scenario on virtual time, ignoring its `twin`. May raise Unsupported."""


def capabilities_of(target: Target) -> Collection[str]:
    return getattr(target, "capabilities", CAPABILITIES)


def refuse_if_lacking(target: Target, scenario: Scenario) -> None:
    capabilities = capabilities_of(target)
    if len(capabilities) < len(CAPABILITIES) and (missing := lacking(scenario, capabilities)):
        raise Unsupported(f"{target.name} lacks {', '.join(missing)}")
