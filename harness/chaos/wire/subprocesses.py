"""asyncio's subprocesses on virtual time: an allowed program, or an MCP server on the wire."""

import asyncio
import os
import select
import signal
import sys
import uuid
from dataclasses import dataclass, field, replace
from subprocess import DEVNULL, PIPE
from typing import Any

from ...isolation.child import GRACE_SECONDS, Program
from ...isolation.scope import caller, unguarded
from ...sim.clock import real_monotonic, real_sleep
from ..faults import MESSAGE
from . import mcp
from .messages import Connect, Delivery
from .operations import STDIO
from .unfinished import Leave
from .waiting import Source, Waits

_CHUNK_BYTES = 2**16
_LOOK_SECONDS = 0.005
_LINGERING = 32
"""What a program has left in the background goes on, unless so many have ended since."""
_INTERNAL_ERROR = -32603
# A `Program` has a process group of its own, by which it is stopped.
_GROUPING = ("start_new_session", "process_group")


@dataclass(frozen=True, slots=True)
class Subprocesses:
    """Those of one process of a trial."""

    _connect: Connect
    _waits: Waits
    _started: list["_Running"] = field(default_factory=list)

    async def start(self, make_protocol: Any, *command: Any, **options: Any) -> tuple[Any, Any]:
        words, protocol = list(map(os.fsdecode, command)), make_protocol()
        options = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, **options}
        if caller(("asyncio", "anyio", "stepstorm")).startswith("mcp."):
            transport: _Subprocess = _Session(protocol, words, options, self._connect, self._waits)
        else:
            # The guard then treats it as it does a blocking one.
            sys.audit("stepstorm.start", options.get("executable"), words)
            for ended in [it for it in self._started if it.has_ended][:-_LINGERING]:
                self._started.remove(ended)
                ended.stop()
            self._started.append(transport := _Running(protocol, words, options, self._waits))
        protocol.connection_made(transport)
        return transport, protocol

    async def start_shell(self, make_protocol: Any, script: Any, **options: Any) -> tuple[Any, Any]:
        shell = options.pop("executable", None) or "/bin/sh"
        return await self.start(make_protocol, shell, "-c", script, **options | {"shell": False})

    def close(self) -> None:
        while self._started:
            self._started.pop().stop()


class _Pipe(asyncio.Transport):
    def __init__(self, owner: "_Subprocess", number: int) -> None:
        super().__init__()
        self._owner, self._number = owner, number
        self.is_paused = self.is_closed = False

    def write(self, data: Any) -> None:
        if not self.is_closed:
            self._owner.write(bytes(data))

    def can_write_eof(self) -> bool:
        return True

    def pause_reading(self) -> None:
        self.is_paused = True

    def resume_reading(self) -> None:
        self.is_paused = False

    def is_closing(self) -> bool:
        return self.is_closed

    def close(self) -> None:
        if not self.is_closed:
            self.is_closed = True
            self._owner.tell("pipe_connection_lost", self._number, None)
            self._owner.pipe_closed(self._number)

    abort = write_eof = close


class _Subprocess(asyncio.SubprocessTransport):
    def __init__(self, protocol: asyncio.SubprocessProtocol, options: dict[str, Any]) -> None:
        super().__init__()
        self._protocol, self._loop = protocol, asyncio.get_running_loop()
        streams = enumerate(options[name] for name in ("stdin", "stdout", "stderr"))
        self._pipes = {number: _Pipe(self, number) for number, it in streams if it == PIPE}
        self._code: int | None = None
        self._has_exited = asyncio.Event()

    def write(self, data: bytes) -> None:
        raise NotImplementedError

    def pipe_closed(self, number: int) -> None:
        raise NotImplementedError

    def tell(self, event: str, *arguments: object) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon(getattr(self._protocol, event), *arguments)

    def get_pipe_transport(self, fd: int) -> _Pipe | None:
        return self._pipes.get(fd)

    def get_returncode(self) -> int | None:
        return self._code

    def terminate(self) -> None:
        self.send_signal(signal.SIGTERM)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)

    async def _wait(self) -> int | None:
        """`asyncio.subprocess.Process.wait` calls it."""
        await self._has_exited.wait()
        return self._code

    def _exited(self, code: int) -> None:
        if self._code is None and not self._loop.is_closed():
            self._code = code
            self.tell("process_exited")
            self._loop.call_soon(self._has_exited.set)

    def _close_pipes(self) -> None:
        for pipe in self._pipes.values():
            pipe.close()


class _Running(_Subprocess, Source):
    """A real program, which is heard when the loop has nothing else to do."""

    def __init__(self, protocol: Any, words: list[str], options: dict[str, Any], waits: Waits):
        _Subprocess.__init__(self, protocol, options)
        Source.__init__(self, waits, repr(words), f"The program {os.path.basename(words[0])}")
        options = {name: it for name, it in options.items() if name not in _GROUPING}
        if options["stdin"] is None:  # To read the terminal from another group would suspend it.
            options["stdin"] = DEVNULL
        with unguarded():
            self._program = Program(words, **options)
        self._process = process = self._program.process
        streams = enumerate((process.stdin, process.stdout, process.stderr))
        self._files = {number: it for number, it in streams if it}
        for file in self._files.values():
            os.set_blocking(file.fileno(), False)
        self._waits, self._unsent, self._written = waits, bytearray(), 0
        self._listen()

    @property
    def told(self) -> int:
        return self._written

    def get_pid(self) -> int:
        return self._process.pid

    def write(self, data: bytes) -> None:
        self._unsent += data
        self._written += len(data)

    def pipe_closed(self, number: int) -> None:
        self._written += 1
        if number in self._files and not (number == 0 and self._unsent):
            self._files.pop(number).close()

    def send_signal(self, signal: int) -> None:
        if self._code is not None:
            raise ProcessLookupError
        self._written += 1
        with unguarded():
            self._process.send_signal(signal)

    def close(self) -> None:
        self._close_pipes()
        if self._code is None:
            self.kill()
            self._exited(self._process.wait())
        self.has_ended = True

    def stop(self) -> None:
        """One that nobody waited for gets a moment to finish."""
        deadline = real_monotonic() + GRACE_SECONDS
        self._close_pipes()
        while not self.has_ended and real_monotonic() < deadline:
            self.poll(_LOOK_SECONDS)
        self._program.stop()

    def poll(self, seconds: float) -> bool:
        code, files = self._process.poll(), self._files
        reading = [files[n] for n in (1, 2) if n in files and not self._pipes[n].is_paused]
        writing = [files[0]] if self._unsent and 0 in files else []
        is_news = code is not None and self._code is None
        patience = 0 if is_news else min(seconds, _LOOK_SECONDS)
        readable, writable, _ = select.select(reading, writing, [], patience)
        if writable:
            self._send()
        for number in [number for number in files if files[number] in readable]:
            self._receive(number)
        if is_news and not readable:
            if 0 in self._pipes:
                self._unsent.clear()
                self._pipes[0].close()
            self._exited(self._process.returncode)
        self.has_ended = self._code is not None and not files.keys() & {1, 2}
        return bool(readable) or is_news

    def _send(self) -> None:
        try:
            del self._unsent[: self._files[0].write(self._unsent[:_CHUNK_BYTES]) or 0]
        except BrokenPipeError:
            self._unsent.clear()
        if self._pipes[0].is_closed and not self._unsent:
            self._files.pop(0).close()

    def _receive(self, number: int) -> None:
        data = self._files[number].read(_CHUNK_BYTES)
        if not data:
            self._pipes[number].close()
            return
        self.received += len(data)
        self.tell("pipe_data_received", number, data)
        if len(data) < select.PIPE_BUF:  # Each piece costs turns, and a run has only so many.
            real_sleep(_LOOK_SECONDS)

    def _listen(self, *_: object) -> None:
        if not self.has_ended and self._program.is_ours:
            self._waits.arrival(self).add_done_callback(self._listen)


class _Session(_Subprocess):
    """With an MCP server. Each line is a request on the wire, and the relay runs the program."""

    def __init__(
        self,
        protocol: Any,
        words: list[str],
        options: dict[str, Any],
        connect: Connect,
        waits: Waits,
    ) -> None:
        super().__init__(protocol, options)
        environment = tuple((options.get("env") or os.environ).items())
        launch = mcp.Launch(tuple(words), environment, os.path.abspath(options.get("cwd") or "."))
        self._blank = mcp.Piped(STDIO, launch.url, session=uuid.uuid4().hex, launch=launch)
        self._connect, self._waits, self._rest = connect, waits, b""
        self._unanswered: dict[str, Delivery] = {}

    def get_pid(self) -> Any:
        """None, so that no real process is sent its signals."""

    def write(self, data: bytes) -> None:
        *lines, self._rest = (self._rest + data).split(b"\n")
        for line in lines:
            self._waits.note_request()
            delivery = self._connect()(replace(self._blank, body=line))
            if delivery.ending == "hang":
                self._waits.hanging.add(self)
            else:
                seconds = delivery.delay + delivery.spread
                self._loop.call_later(seconds, self._deliver, mcp.message_in(line), delivery)

    def pipe_closed(self, number: int) -> None:
        if number == 0:
            self._end(0)

    def send_signal(self, signal: int) -> None:
        self._end(-signal)

    def close(self) -> None:
        self._end(0)

    def _deliver(self, asked: dict[str, Any], delivery: Delivery) -> None:
        if self._code is not None:
            return
        answer, lines = delivery.response, []
        if delivery.ending != "complete":  # A pipe breaks only if the server dies.
            self._end(1)
        elif answer and answer.status < 300:
            lines = mcp.lines_in(answer)
            if mcp.is_question(asked):
                self._unanswered[repr(asked["id"])] = delivery
            # After a question of the server's, the reply comes in answer to another line.
            for reply in filter(mcp.is_reply, mcp.messages_in(answer)):
                if (first := self._unanswered.pop(repr(reply["id"]), delivery)) is not delivery:
                    first.on_more(answer)
        elif mcp.is_question(asked):
            lines = [mcp.line_of(asked["id"], error={"code": _INTERNAL_ERROR, "message": MESSAGE})]
        for line in lines:
            self.tell("pipe_data_received", 1, line + b"\n")
        delivery.on_end()

    def _end(self, code: int) -> None:
        if self._code is None and not self._loop.is_closed():
            self._waits.hanging.discard(self)
            self._exited(code)
            self._close_pipes()
            self._waits.attend(Leave(handle=self._blank.session))
