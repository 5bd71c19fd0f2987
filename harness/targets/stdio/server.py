"""The adapter's side of the protocol, for any Target in this process."""

import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from typing import BinaryIO

from ...model.replay import brief_history
from ...sim import frozen_wall_clock
from ..target import Target, TargetUnavailable, Unsupported, capabilities_of
from . import messages as m


def serve(load: Callable[[], Target], requests: BinaryIO, replies: BinaryIO) -> None:
    """Answer until `requests` ends. May raise BadLine, or TargetUnavailable once that is sent."""

    def say(*lines: bytes) -> None:
        replies.writelines(lines)
        replies.flush()

    messages = (m.decode(line, m.FROM_HOST) for line in requests)
    if (first := next(messages, None)) is None:
        return
    if not isinstance(first, m.HostHello):
        raise m.BadLine("'run' where 'hello' was due")
    try:
        target = load()
    except TargetUnavailable as error:
        say(m.encode(type="unavailable", message=str(error)))
        raise
    identity = {"name": target.name, "version": target.version}
    capabilities = sorted(capabilities_of(target))
    say(m.encode(type="hello", protocol=m.PROTOCOL, **identity, capabilities=capabilities))
    with frozen_wall_clock():
        for message in messages:
            if not isinstance(message, m.Run):
                raise m.BadLine("'hello' after the handshake")
            say(*_answer(target, message))


def _answer(target: Target, request: m.Run) -> list[bytes]:
    case = request.case
    try:
        events = brief_history(target.run(request.scenario))
        lines = [m.encode(type="event", case=case, event=event) for event in events]
    except Unsupported as refusal:
        return [m.encode(type="unsupported", case=case, reason=str(refusal))]
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A leaked cancellation is no Exception.
        traceback.print_exc()
        return [m.encode(type="error", case=case, message=f"{type(error).__name__}: {error}")]
    return [*lines, m.encode(type="end", case=case)]


@contextmanager
def reserved_stdout() -> Iterator[BinaryIO]:
    """The real stdout, while all that the engine prints, even from C, goes to stderr."""
    sys.stdout.flush()
    with os.fdopen(os.dup(1), "wb") as real, redirect_stdout(sys.stderr):
        os.dup2(2, 1)
        try:
            yield real
        finally:
            os.dup2(real.fileno(), 1)
