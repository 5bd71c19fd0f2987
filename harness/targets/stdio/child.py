"""An adapter's process: bounded reads and writes, and an end that takes its children along."""

import os
import selectors
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from multiprocessing.util import Finalize
from typing import IO

from ...sim import real_monotonic

MAX_LINE_BYTES = 8 * 2**20
MAX_TURN_BYTES = 64 * 2**20
"""On stdout and stderr together, in answer to one line."""

_CHUNK_BYTES = 2**16
_STDERR_BYTES_KEPT = 2**12
_POLL_SECONDS = 0.1
_FAREWELL_SECONDS = 1.0

# It leads the adapter's process group, and kills the group once our end of its stdin closes.
# So nothing is left behind even if this process is killed outright.
_GUARD = ("/bin/sh", "-c", "read line; kill -s KILL 0")


class Broke(Exception):
    """The message says what the adapter did, and reads on from "the adapter"."""


class Child:
    def __init__(self, command: Sequence[str], env: Mapping[str, str] | None) -> None:
        pipe, null = subprocess.PIPE, subprocess.DEVNULL
        # A group of its own also keeps the terminal's Ctrl-C, which is for us to act on, from it.
        guard = subprocess.Popen(_GUARD, stdin=pipe, stdout=null, stderr=null, process_group=0)
        try:
            process = subprocess.Popen(
                command, 0, stdin=pipe, stdout=pipe, stderr=pipe, env=env, process_group=guard.pid
            )
        except BaseException:
            guard.communicate()
            raise
        assert process.stdin and process.stdout and process.stderr
        self.owner = os.getpid()
        self.stderr = b""
        """The end of what it has written there."""
        # Unlike atexit, this also runs when a worker process ends, and never in a forked copy.
        self.close = Finalize(self, _stop, (process, guard), exitpriority=0)
        self._process, self._stdin, self._stdout = process, process.stdin, process.stdout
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
        self._seconds, self._deadline = seconds, real_monotonic() + seconds

    def receive(self) -> bytes:
        while (end := self._unread.find(b"\n")) < 0:
            self._check_limits()
            # Asked first, so that whatever it wrote before it ended is read below.
            ended = self._process.poll() is not None
            if not self._exchange(0 if ended else _POLL_SECONDS) and ended:
                raise Broke(_ending(self._process.returncode))
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return line

    def kill(self) -> None:
        """End it now, keeping the last of its stderr."""
        self._process.kill()
        self._process.wait()
        self._unsent = b""
        self._exchange(0)
        self.close()

    def _check_limits(self) -> None:
        if len(self._unread) > MAX_LINE_BYTES:
            raise Broke(f"flooded stdout with a line of over {MAX_LINE_BYTES >> 20} MiB")
        if self._received > MAX_TURN_BYTES:
            raise Broke(f"flooded stdout or stderr with over {MAX_TURN_BYTES >> 20} MiB")
        if real_monotonic() > self._deadline:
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
            self.stderr += chunk
            if len(self.stderr) > _STDERR_BYTES_KEPT:  # By the dots, a secret's end is still known.
                self.stderr = b"..." + self.stderr[-_STDERR_BYTES_KEPT:]


def _ending(code: int) -> str:
    return f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}"


def _stop(process: "subprocess.Popen[bytes]", guard: "subprocess.Popen[bytes]") -> None:
    assert process.stdin and process.stdout and process.stderr
    try:
        process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_FAREWELL_SECONDS)
    finally:
        # The guard has not been waited for, so its number still names our group and no other.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(guard.pid, signal.SIGKILL)
        process.kill()
        process.wait()
        guard.communicate()
        process.stdout.close()
        process.stderr.close()
