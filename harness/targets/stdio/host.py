"""The host's side of the protocol: a Target that is another program."""

import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from ...model.coherence import incoherence
from ...model.history import Event, History
from ...model.scenario import Scenario
from ...redaction import SECRETS
from ..target import (
    AdapterAbandoned,
    AdapterFault,
    TargetUnavailable,
    Unsupported,
    refuse_if_lacking,
)
from . import messages as m
from .pipes import Broke, Pipes

MAX_RESTARTS = 2
MAX_ERRORS_IN_A_ROW = 20
MAX_EVENTS = 100_000
TIMEOUT_VARIABLE = "STEPSTORM_ADAPTER_TIMEOUT"

_DEFAULT_SECONDS = 20.0
_START_UP_FACTOR = 2


class AdapterError(Exception):
    """An adapter said that it could not play one scenario."""


class StdioTarget:
    """Starts the program and shakes hands. May raise TargetUnavailable or AdapterFault.

    A forked copy starts a program of its own. `env` replaces the program's environment.
    """

    def __init__(self, command: Sequence[str], *, env: Mapping[str, str] | None = None) -> None:
        if os.name != "posix":
            raise TargetUnavailable("adapter programs need Linux or macOS. On Windows, use WSL.")
        SECRETS.learn([list(command), dict(env or {})])
        self._command, self._env, self._seconds = tuple(command), env, _seconds_allowed()
        self._case = self._faults = self._errors_in_a_row = 0
        self._abandoned: str | None = None
        self._pipes = self._start()
        with self._supervised("at start-up"):
            self._hello = self._shake_hands()
        self.name, self.version = self._hello.name, self._hello.version
        self.capabilities = frozenset(self._hello.capabilities)

    def run(self, scenario: Scenario) -> History:
        if self._abandoned:
            raise AdapterAbandoned(self._abandoned)
        refuse_if_lacking(self, scenario)
        self._case += 1
        with self._supervised(f"in case {self._case}"):
            history, last = self._play(scenario)
        self._errors_in_a_row = self._errors_in_a_row + 1 if isinstance(last, m.Failure) else 0
        if isinstance(last, m.Refusal):
            raise Unsupported(last.reason)
        if isinstance(last, m.Failure):
            if self._errors_in_a_row >= MAX_ERRORS_IN_A_ROW:
                raise self._abandon(f"{MAX_ERRORS_IN_A_ROW} errors in a row: {last.message}")
            raise AdapterError(last.message)
        return history

    def close(self) -> None:
        """End the program and all that it started. Another `run` starts it again."""
        self._pipes.close()

    def _start(self) -> Pipes:
        try:
            return Pipes(self._command, self._env)
        except OSError as error:
            raise TargetUnavailable(
                f"cannot start {self._command[0]!r}: {error.strerror}. "
                "Give a program on the PATH, or the path of an executable file."
            ) from None

    def _shake_hands(self) -> m.Hello:
        hello = m.encode(type="hello", protocol=m.PROTOCOL)
        self._pipes.send(hello, self._seconds * _START_UP_FACTOR)
        answer = self._pipes.receive()
        if isinstance(answer, m.Unavailable):
            raise TargetUnavailable(answer.message)
        if not isinstance(answer, m.Hello):
            raise Broke(f"sent {answer.type!r} where 'hello' was due")
        return answer

    def _play(self, scenario: Scenario) -> tuple[History, m.End | m.Refusal | m.Failure]:
        if not self._pipes.program.is_ours:
            self._pipes = self._start()
            if self._shake_hands() != self._hello:
                raise Broke("changed its hello when it was started again")
        pipes, spelled_out = self._pipes, scenario.model_dump(mode="json")
        pipes.send(m.encode(type="run", case=self._case, scenario=spelled_out), self._seconds)
        events: list[Event] = []
        lines: list[bytes] = []
        while isinstance(answer := self._answer(), m.Witnessed):
            events.append(answer.event)
            lines.append(pipes.line)
            if len(events) > MAX_EVENTS:
                raise Broke(f"flooded stdout with over {MAX_EVENTS:,} events")
        history = tuple(events)
        if isinstance(answer, m.End) and (flaw := incoherence(scenario, history)):
            position, problem = flaw
            pipes.line = pipes.line if position is None else lines[position]
            raise Broke(f"sent an incoherent history: {problem}")
        return history, answer

    def _answer(self) -> m.Witnessed | m.End | m.Refusal | m.Failure:
        answer = self._pipes.receive()
        if isinstance(answer, m.Hello | m.Unavailable):
            raise Broke(f"sent {answer.type!r} after the handshake")
        if answer.case != self._case:
            raise Broke(f"answered the wrong case, {answer.case}")
        return answer

    @contextmanager
    def _supervised(self, when: str) -> Iterator[None]:
        """After a turn that went wrong, nothing more that the program says can be trusted."""
        try:
            yield
        except Broke as broke:
            account = "\n".join((f"{when}, the adapter {broke}", *self._pipes.kill()))
            raise self._fault(account) from None
        except BaseException as error:
            self._pipes.program.stop()
            if isinstance(error, TargetUnavailable) and self._case:
                raise self._fault(f"{when}, the adapter would not start again: {error}") from None
            raise

    def _fault(self, account: str) -> AdapterFault:
        self._faults += 1
        if self._faults > MAX_RESTARTS:
            return self._abandon(f"{MAX_RESTARTS} restarts: {account}")
        return AdapterFault(account)

    def _abandon(self, after: str) -> AdapterAbandoned:
        self.close()
        self._abandoned = f"the run ended early, after {after}"
        return AdapterAbandoned(self._abandoned)


def _seconds_allowed() -> float:
    text = os.environ.get(TIMEOUT_VARIABLE)
    try:
        seconds = float(text) if text else _DEFAULT_SECONDS
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise TargetUnavailable(f"{TIMEOUT_VARIABLE} is {text!r}. Set it to a number of seconds.")
    return seconds
