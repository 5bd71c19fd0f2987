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
_BYTES_REDACTED = 2**16
_LINE_SHOWN = 300
_STDERR_LINES_SHOWN = 12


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
        self._pipes: Pipes | None = None
        self._line = b""
        self._case = self._faults = self._errors_in_a_row = 0
        self._abandoned: str | None = None
        with self._supervised("at start-up"):
            self._hello = self._start()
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
        if self._pipes:
            self._pipes.close()
        self._pipes = None

    def _start(self) -> m.Hello:
        try:
            self._pipes = pipes = Pipes(self._command, self._env)
        except OSError as error:
            raise TargetUnavailable(
                f"cannot start {self._command[0]!r}: {error.strerror}. "
                "Give a program on the PATH, or the path of an executable file."
            ) from None
        pipes.send(m.encode(type="hello", protocol=m.PROTOCOL), self._seconds * _START_UP_FACTOR)
        answer = self._receive(pipes)
        if isinstance(answer, m.Unavailable):
            raise TargetUnavailable(answer.message)
        if not isinstance(answer, m.Hello):
            raise Broke(f"sent {answer.type!r} where 'hello' was due")
        return answer

    def _running(self) -> Pipes:
        is_ours = self._pipes and self._pipes.program.is_ours
        if not is_ours and self._start() != self._hello:
            raise Broke("changed its hello when it was started again")
        assert self._pipes
        return self._pipes

    def _play(self, scenario: Scenario) -> tuple[History, m.End | m.Refusal | m.Failure]:
        pipes, spelled_out = self._running(), scenario.model_dump(mode="json")
        pipes.send(m.encode(type="run", case=self._case, scenario=spelled_out), self._seconds)
        events: list[Event] = []
        lines: list[bytes] = []
        while isinstance(answer := self._answer(pipes), m.Witnessed):
            events.append(answer.event)
            lines.append(self._line)
            if len(events) > MAX_EVENTS:
                raise Broke(f"flooded stdout with over {MAX_EVENTS:,} events")
        history = tuple(events)
        if isinstance(answer, m.End) and (flaw := incoherence(scenario, history)):
            position, problem = flaw
            self._line = self._line if position is None else lines[position]
            raise Broke(f"sent an incoherent history: {problem}")
        return history, answer

    def _answer(self, pipes: Pipes) -> m.Witnessed | m.End | m.Refusal | m.Failure:
        answer = self._receive(pipes)
        if isinstance(answer, m.Hello | m.Unavailable):
            raise Broke(f"sent {answer.type!r} after the handshake")
        if answer.case != self._case:
            raise Broke(f"answered the wrong case, {answer.case}")
        return answer

    def _receive(self, pipes: Pipes) -> m.AdapterMessage:
        try:
            self._line = pipes.receive()
        except Broke:
            self._line = pipes.unfinished_line
            raise
        try:
            return m.decode(self._line, m.FROM_ADAPTER)
        except m.BadLine as bad:
            raise Broke(f"sent {bad}") from None

    @contextmanager
    def _supervised(self, when: str) -> Iterator[None]:
        """After a turn that went wrong, nothing more that the program says can be trusted."""
        try:
            yield
        except Broke as broke:
            stderr = self._kill()
            account = "\n".join((f"{when}, the adapter {broke}", *_evidence(self._line, stderr)))
            raise self._fault(account) from None
        except TargetUnavailable as error:
            self._kill()
            if self._case:
                raise self._fault(f"{when}, the adapter would not start again: {error}") from None
            raise
        except BaseException:
            self._kill()
            raise

    def _kill(self) -> bytes:
        pipes, self._pipes = self._pipes, None
        return pipes.kill() if pipes else b""

    def _fault(self, account: str) -> AdapterFault:
        self._faults += 1
        if self._faults > MAX_RESTARTS:
            return self._abandon(f"{MAX_RESTARTS} restarts: {account}")
        return AdapterFault(account)

    def _abandon(self, after: str) -> AdapterAbandoned:
        self.close()
        self._abandoned = f"the run ended early, after {after}"
        return AdapterAbandoned(self._abandoned)


def _evidence(line: bytes, stderr: bytes) -> Iterator[str]:
    if line:
        yield f"line: {_shown(_without_secrets(line))}"
    for row in _without_secrets(stderr).splitlines()[-_STDERR_LINES_SHOWN:]:
        yield f"stderr: {_shown(row)}"


def _without_secrets(output: bytes) -> str:
    # Only the start of a flood is shown. By the dots, a secret that is cut is still known.
    head = output if len(output) <= _BYTES_REDACTED else output[:_BYTES_REDACTED] + b"..."
    text: str = SECRETS.data(head.decode(errors="backslashreplace"))
    return text


def _shown(line: str) -> str:
    return f"{line[:_LINE_SHOWN]}..." if len(line) > _LINE_SHOWN else line


def _seconds_allowed() -> float:
    text = os.environ.get(TIMEOUT_VARIABLE)
    try:
        seconds = float(text) if text else _DEFAULT_SECONDS
    except ValueError:
        seconds = math.nan
    if not 0 < seconds < math.inf:
        raise TargetUnavailable(f"{TIMEOUT_VARIABLE} is {text!r}. Set it to a number of seconds.")
    return seconds
