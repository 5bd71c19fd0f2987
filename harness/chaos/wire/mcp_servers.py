"""Runs the MCP servers that the application speaks to over standard streams.

Each session has a process of its own, as it really would, since a server may remember things.
Starts are saved where no session could tell: a handshake and the listings that follow it are asked
for once, and a Python server is forked from an interpreter that has only imported the SDK.
"""

import os
import re
import select
import socket
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import takewhile
from typing import IO

from ...isolation import fork_server
from ...isolation.child import Program
from ...redaction import SECRETS
from ...sim import real_monotonic
from ..errors import Untestable
from .mcp import Launch, Piped, as_events, is_question, is_reply, is_upkeep, message_in
from .messages import Live, Response

_PATIENCE_SECONDS = 120
_EXIT_SECONDS = 2
"""What the SDK gives a server whose input it has closed."""
_KEPT_INTERPRETERS = 8
_CHUNK_BYTES = 2**16
_SHOWN_BYTES = 300
_PYTHON = re.compile(r"python[\d.]*")


class Servers:
    def __init__(self) -> None:
        self._unsent: dict[str, list[bytes]] = {}
        """Of each session that has needed no process yet."""
        self._running: dict[str, _Server] = {}
        self._openings: dict[tuple[Launch | bytes, ...], Response] = {}
        self._interpreters: dict[Launch, _Interpreter] = {}

    def send(self, request: Piped) -> Response:
        if (server := self._running.get(request.session)) is None:
            unsent = self._unsent.setdefault(request.session, [])
            if known := self._openings.get((request.launch, *unsent, request.body)):
                unsent.append(request.body)
                return known
            self._running[request.session] = server = self._start(request.launch)
            for line in unsent:
                server.repeat(line)
        lines = server.ask(request.body)
        answer = Live(
            200 if lines else 202, {"content-type": "text/event-stream"}, as_events(lines)
        )
        server.is_opening &= is_upkeep(request) and not any(
            map(is_question, map(message_in, lines))
        )
        if server.is_opening:
            self._openings[request.launch, *server.told] = answer
        return answer

    def leave(self, session: str) -> None:
        self._unsent.pop(session, None)
        if server := self._running.pop(session, None):
            server.end()

    def release(self) -> None:
        for session in [*self._unsent, *self._running]:
            self.leave(session)
        for number, (launch, kept) in enumerate(reversed(list(self._interpreters.items()))):
            if kept.has_stray or number >= _KEPT_INTERPRETERS:
                self._interpreters.pop(launch).close()

    def close(self) -> None:
        while self._interpreters:
            self._interpreters.popitem()[1].close()

    def _start(self, launch: Launch) -> "_Server":
        SECRETS.learn([list(launch.command), dict(launch.environment)])
        try:
            if not (command := _forking(launch)):
                return _Server(launch, None)
            kept = self._interpreters.get(launch)
            if kept is None or not kept.program.is_ours:  # A fork of the sweep starts its own.
                self._interpreters[launch] = kept = _Interpreter(launch, command)
            return _Server(launch, kept)
        except OSError as error:
            raise Untestable(
                f"the MCP server {launch.command[0]} could not be started ({error}). "
                "Check its command."
            ) from None


def _forking(launch: Launch) -> list[str] | None:
    """The command for an interpreter that forks it. Only on Linux is a fork safe."""
    program, *words = launch.command
    flags = list(takewhile(("-u", "-B").__contains__, words))
    first, *_ = *words[len(flags) :], ""
    is_python = _PYTHON.fullmatch(os.path.basename(program)) and re.fullmatch(r"-m|.*\.py", first)
    if not is_python or sys.platform != "linux":
        return None
    return [program, *flags, fork_server.__file__, *words[len(flags) :]]


def _started(launch: Launch, command: Sequence[str], **streams: object) -> Program:
    return Program(command, dict(launch.environment), cwd=launch.folder, **streams)


class _Interpreter:
    def __init__(self, launch: Launch, command: list[str]) -> None:
        self.has_stray = False
        """One of its forks did not end when told to, and can only be stopped with it."""
        with ExitStack() as resources:
            self.line, theirs = map(resources.enter_context, socket.socketpair())
            self.errors = resources.enter_context(tempfile.TemporaryFile("ab+"))
            program = _started(launch, command, stdin=theirs, stderr=self.errors)
            self.program = resources.enter_context(program)
            theirs.close()
            self.close = resources.pop_all().close


class _Server:
    """The process of one session."""

    def __init__(self, launch: Launch, interpreter: _Interpreter | None) -> None:
        self.told: list[bytes] = []
        self.is_opening = True
        """It has been told nothing that could change what it lists."""
        self._launch, self._interpreter = launch, interpreter
        self._owed: list[object] = []
        self._lines: list[bytes] = []
        self._rest = b""
        with ExitStack() as resources:
            its_input, self._input = map(resources.enter_context, _pipe())
            self._output, its_output = map(resources.enter_context, _pipe())
            if interpreter:
                self._errors = interpreter.errors
                self._errors.truncate(0)
                socket.send_fds(interpreter.line, [b"."], [its_input.fileno(), its_output.fileno()])
            else:
                self._errors = resources.enter_context(tempfile.TemporaryFile("ab+"))
                streams = {"stdin": its_input, "stdout": its_output, "stderr": self._errors}
                resources.enter_context(_started(launch, launch.command, **streams))
            its_input.close()
            its_output.close()
            self._resources = resources.pop_all()

    def ask(self, line: bytes) -> list[bytes]:
        """What it says, up to its reply or a question of its own."""
        message, lines = self._tell(line), []
        is_awaited = is_question(message) or (is_reply(message) and bool(self._owed))
        while is_awaited:
            lines.append(self._lines.pop(0) if self._lines else self._read_line())
            said = message_in(lines[-1])
            if is_reply(said) and said["id"] in self._owed:
                self._owed.remove(said["id"])
            is_awaited = not is_question(said) and (
                message["id"] in self._owed if is_question(message) else not is_reply(said)
            )
        return lines

    def repeat(self, line: bytes) -> None:
        """The client has had the reply already."""
        if is_question(self._tell(line)):
            while not is_reply(message_in(said := self._read_line())):
                self._lines.append(said)
            self._owed.clear()

    def end(self) -> None:
        """It may save things on its way out."""
        with self._resources:
            self._input.close()
            deadline = real_monotonic() + _EXIT_SECONDS
            try:
                while self._read(deadline):
                    pass
            except TimeoutError:
                if self._interpreter:
                    self._interpreter.has_stray = True

    def _tell(self, line: bytes) -> dict[str, object]:
        self.told.append(line)
        if is_question(message := message_in(line)):
            self._owed.append(message["id"])
        with suppress(BrokenPipeError):  # The end of its output will tell.
            self._input.write(line + b"\n")
        return message

    def _read_line(self) -> bytes:
        deadline = real_monotonic() + _PATIENCE_SECONDS
        try:
            while b"\n" not in self._rest:
                if not (data := self._read(deadline)):
                    raise self._trouble("ended before it had answered")
                self._rest += data
        except TimeoutError:
            raise self._trouble(f"did not answer within {_PATIENCE_SECONDS} s") from None
        line, _, self._rest = self._rest.partition(b"\n")
        return line.strip()

    def _read(self, deadline: float) -> bytes:
        left = deadline - real_monotonic()
        if left <= 0 or not select.select([self._output], [], [], left)[0]:
            raise TimeoutError
        return self._output.read(_CHUNK_BYTES)

    def _trouble(self, what: str) -> Untestable:
        self._errors.seek(0)
        *_, last = b"", *self._errors.read().strip().splitlines()
        said = f" Its last words were: {last[:_SHOWN_BYTES].decode(errors='replace')}" * bool(last)
        name = self._launch.url.rpartition("/")[2]
        return Untestable(f"the MCP server {name} {what}. Check that it runs by itself.{said}")


def _pipe() -> tuple[IO[bytes], IO[bytes]]:
    read, write = os.pipe()
    return open(read, "rb", 0), open(write, "wb", 0)
