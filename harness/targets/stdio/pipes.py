"""Messages to and from an adapter's process, within limits of time and size."""

import os
import selectors
import weakref
from collections.abc import Mapping, Sequence
from functools import partial
from typing import IO

from ...isolation.child import GRACE_SECONDS, POLL_SECONDS, Ended, Program, elapsed
from ...redaction import SECRETS
from .messages import FROM_ADAPTER, AdapterMessage, BadLine, decode

MAX_LINE_BYTES = 8 * 2**20
MAX_TURN_BYTES = 64 * 2**20
"""On stdout and stderr together, in answer to one line."""

_CHUNK_BYTES = 2**16
_STDERR_BYTES_KEPT = 2**12
_BYTES_REDACTED = 2**16
_LINE_SHOWN = 300
_STDERR_LINES_SHOWN = 12


class Broke(Exception):
    """The message says what the adapter did, and reads on from "the adapter"."""


class Pipes:
    def __init__(self, command: Sequence[str], env: Mapping[str, str] | None) -> None:
        self.program = Program(command, env)
        self.close = weakref.finalize(self, self.program.wait, GRACE_SECONDS)
        self.line = b""
        """The one to show if the adapter is at fault: as a rule the last, finished or not."""
        self._stderr = b""
        process = self.program.process
        assert process.stdin and process.stdout and process.stderr
        self._stdin, self._stdout = process.stdin, process.stdout
        self._outputs = [process.stdout, process.stderr]
        self._unsent, self._unread = b"", bytearray()
        self._seconds = self._deadline = 0.0
        self._received = 0
        os.set_blocking(self._stdin.fileno(), False)

    def send(self, line: bytes, seconds: float) -> None:
        """Begin a turn, which must be over in this many seconds."""
        self._unsent, self._received = self._unsent + line, 0
        self._seconds, self._deadline = seconds, elapsed() + seconds

    def receive(self) -> AdapterMessage:
        try:
            while b"\n" not in self._unread:
                self._check_limits()
                # Asked first, so that whatever it wrote before it ended is read below.
                code = self.program.process.poll()
                if not self._exchange(POLL_SECONDS if code is None else 0) and code is not None:
                    raise Broke(str(Ended(code)))
        finally:
            line, _, self._unread = self._unread.partition(b"\n")
            self.line = bytes(line)
        try:
            return decode(self.line, FROM_ADAPTER)
        except BadLine as bad:
            raise Broke(f"sent {bad}") from None

    def kill(self) -> list[str]:
        """End it now, and give the evidence: the line, and the last of its stderr."""
        with self.program:
            self._unsent = b""
            if self.program.is_ours:
                self._exchange(0)
        line = [f"line: {_shown(_without_secrets(self.line))}"] if self.line else []
        rows = _without_secrets(self._stderr).splitlines()[-_STDERR_LINES_SHOWN:]
        return line + [f"stderr: {_shown(row)}" for row in rows]

    def _check_limits(self) -> None:
        if len(self._unread) > MAX_LINE_BYTES:
            raise Broke(f"flooded stdout with a line of over {MAX_LINE_BYTES >> 20} MiB")
        if self._received > MAX_TURN_BYTES:
            raise Broke(f"flooded stdout or stderr with over {MAX_TURN_BYTES >> 20} MiB")
        if elapsed() > self._deadline:
            raise Broke(
                f"did not finish its answer in {self._seconds:g} s (it must flush each line; "
                "if it is only slow, raise STEPSTORM_ADAPTER_TIMEOUT)"
            )

    def _exchange(self, seconds: float) -> bool:
        """Move the bytes that can move, and tell whether any could."""
        with selectors.DefaultSelector() as selector:
            for output in self._outputs:
                selector.register(output, selectors.EVENT_READ, partial(self._read, output))
            if self._unsent:
                selector.register(self._stdin, selectors.EVENT_WRITE, self._write)
            ready = selector.select(seconds)
        for key, _ in ready:
            key.data()
        return bool(ready)

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[os.write(self._stdin.fileno(), self._unsent) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:  # Its output and its exit code will say why.
            self._unsent = b""

    def _read(self, output: IO[bytes]) -> None:
        chunk = os.read(output.fileno(), _CHUNK_BYTES)
        self._received += len(chunk)
        if not chunk:
            self._outputs.remove(output)
        elif output is self._stdout:
            self._unread += chunk
        else:
            self._stderr += chunk
            if len(self._stderr) > _STDERR_BYTES_KEPT:  # By the dots, a secret's end is known.
                self._stderr = b"..." + self._stderr[-_STDERR_BYTES_KEPT:]


def _without_secrets(output: bytes) -> str:
    # Only the start of a flood is shown. By the dots, a secret that is cut is still known.
    head = output if len(output) <= _BYTES_REDACTED else output[:_BYTES_REDACTED] + b"..."
    text: str = SECRETS.data(head.decode(errors="backslashreplace"))
    return text


def _shown(line: str) -> str:
    return f"{line[:_LINE_SHOWN]}..." if len(line) > _LINE_SHOWN else line
