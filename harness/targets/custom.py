"""A user's own target: a command, a Target object, or a module with the StateGraph API."""

import inspect
import shlex
from collections.abc import Iterable
from dataclasses import replace
from types import ModuleType
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ..annotations import signature_of
from ..model.capabilities import CAPABILITIES, Capability
from ..model.coherence import incoherence
from ..model.history import History
from ..model.scenario import Scenario
from ..usercode.specs import load_spec, users_errors
from .discovery import api_of, has_state_graph
from .stategraph import StateGraphTarget
from .stdio import StdioTarget
from .target import (
    AdapterAbandoned,
    AdapterFault,
    Target,
    TargetUnavailable,
    capabilities_of,
    refuse_if_lacking,
)

COMMAND_PREFIX = "cmd:"

_MAX_FAULTS = 3
_HISTORY: TypeAdapter[History] = TypeAdapter(History)


def stategraph_target(
    engine: object,
    *,
    name: str | None = None,
    version: str | None = None,
    lacks: Iterable[Capability] = (),
) -> Target:
    """A target for a module with the StateGraph API. `lacks` adds to the gaps that are found."""
    api = api_of(engine, name or getattr(engine, "__name__", type(engine).__name__))
    capabilities = api.capabilities - _known(lacks, api.name)
    return StateGraphTarget(replace(api, version=version or api.version, capabilities=capabilities))


def load_custom(option: str) -> Target:
    """May raise BadSpec, TargetUnavailable or AdapterFault."""
    if option.startswith(COMMAND_PREFIX):
        return StdioTarget(_words(option.removeprefix(COMMAND_PREFIX)))
    found = load_spec(option)
    with users_errors(f"loading {option}", but=TargetUnavailable):
        return _target_in(found, option)


def _words(command: str) -> list[str]:
    try:
        if words := shlex.split(command):
            return words
        problem = "it is empty"
    except ValueError as error:
        problem = str(error).lower()
    raise TargetUnavailable(
        f"cannot read the command {command!r}: {problem}. Write it as 'cmd:node adapter.js'."
    )


def _target_in(found: Any, spec: str) -> Target:
    if isinstance(found, ModuleType):
        found = getattr(found, "target", found)
    if _is_factory(found):
        found = found()
    if isinstance(found, StateGraphTarget | StdioTarget):
        return found
    if all(hasattr(found, part) for part in ("name", "version", "run")):
        return _Checked(found)
    if has_state_graph(found):
        return stategraph_target(found, name=None if isinstance(found, ModuleType) else spec)
    raise TargetUnavailable(
        f"{spec} is no engine. Name a module that has StateGraph, "
        "or an object that has name, version and run(scenario)."
    )


def _is_factory(found: Any) -> bool:
    if not (inspect.isclass(found) or inspect.isroutine(found)) or has_state_graph(found):
        return False
    try:
        signature_of(found).bind()
    except (TypeError, ValueError):
        return False
    return True


def _known(names: Iterable[str], owner: str) -> frozenset[str]:
    given = frozenset(names)
    if unknown := sorted(given.difference(CAPABILITIES)):
        raise TargetUnavailable(
            f"{owner} names the unknown capability {unknown[0]!r}. "
            f"Choose from: {', '.join(CAPABILITIES)}."
        )
    return given


class _Checked:
    """Holds a user's Target to what is asked of an adapter program."""

    def __init__(self, target: Target) -> None:
        self.name, self.version = str(target.name), str(target.version)
        self.capabilities = _known(capabilities_of(target), self.name)
        self._target = target
        self._faults = 0

    def run(self, scenario: Scenario) -> History:
        refuse_if_lacking(self, scenario)
        events = self._target.run(scenario)
        try:
            history = _HISTORY.validate_python(events)
        except ValidationError as error:
            raise self._fault(f"no history: {error.errors()[0]['msg']}") from None
        if flaw := incoherence(scenario, history):
            position, problem = flaw
            evidence = "" if position is None else f"\nevent: {history[position]}"
            raise self._fault(f"an incoherent history: {problem}{evidence}")
        return history

    def _fault(self, returned: str) -> AdapterFault:
        self._faults += 1
        account = f"the adapter returned {returned}"
        if self._faults < _MAX_FAULTS:
            return AdapterFault(account)
        return AdapterAbandoned(f"the run ended early, after {_MAX_FAULTS} faults: {account}")
