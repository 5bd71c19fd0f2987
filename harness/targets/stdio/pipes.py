"""Lines to and from an adapter's process, within limits of time and size."""

import os
import selectors
import weakref
from collections.abc import Mapping, Sequence
from typing import IO

from ...isolation.child import GRACE_SECONDS, POLL_SECONDS, Ended, Program, elapsed

MAX_LINE_BYTES = 8 * 2**20
MAX_TURN_BYTES = 64 * 2**20
"""On stdout and stderr together, in answer to one line."""

_CHUNK_BYTES = 2**16
_STDERR_BYTES_KEPT = 2**12


class Broke(Exception):
    """The message says what the adapter did, and reads on from "the adapter"."""


class Pipes:
    def __init__(self, command: Sequence[str], env: Mapping[str, str] | None) -> None:
        self.program = Program(command, env)
        self.close = weakref.finalize(self, self.program.wait, GRACE_SECONDS)
        self._stderr = b""
        process = self.program.process
        assert process.stdin and process.stdout and process.stderr
        self._stdin, self._stdout = process.stdin, process.stdout
        self._outputs = [process.stdout, process.stderr]
        self._unsent, self._unread = b"", bytearray()
        self._seconds = self._deadline = 0.0
        self._received = 0
        os.set_blocking(self._stdin.fileno(), False)

    @property
    def unfinished_line(self) -> bytes:
        return bytes(self._unread)

    def send(self, line: bytes, seconds: float) -> None:
        """Begin a turn, which must be over in this many seconds."""
        self._unsent, self._received = self._unsent + line, 0
        self._seconds, self._deadline = seconds, elapsed() + seconds

    def receive(self) -> bytes:
        while (end := self._unread.find(b"\n")) < 0:
            self._check_limits()
            # Asked first, so that whatever it wrote before it ended is read below.
            code = self.program.process.poll()
            if not self._exchange(POLL_SECONDS if code is None else 0) and code is not None:
                raise Broke(str(Ended(code)))
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return line

    def kill(self) -> bytes:
        """End it now, and give the last of its stderr."""
        if not self.program.is_ours:
            return b""
        with self.program:
            self._unsent = b""
            self._exchange(0)
        return self._stderr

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
                selector.register(output, selectors.EVENT_READ, output)
            if self._unsent:
                selector.register(self._stdin, selectors.EVENT_WRITE, self._stdin)
            ready = selector.select(seconds)
        for key, _ in ready:
            if key.data is self._stdin:
                self._write()
            else:
                self._read(key.data)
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
            if (
                len(self._stderr) > _STDERR_BYTES_KEPT
            ):  # By the dots, a secret's end is still known.
                self._stderr = b"..." + self._stderr[-_STDERR_BYTES_KEPT:]
