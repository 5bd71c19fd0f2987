"""A store or a table answers as a service does: a node that runs again may find its own write."""

from collections.abc import Callable
from zlib import crc32

from ...endpoints import identity_of
from ...values import GENERATED
from ...wire.messages import Request
from ..exchanges import ExchangeRecorder


def note_read(recorder: ExchangeRecorder, asked: str, concerns: Callable[[Request], bool]) -> None:
    """What it was told follows from the trial's writes that concern it, so those are counted."""
    log, attempt = recorder.log, recorder.attempt
    caller = recorder.caller()
    asked = f"{attempt.superstep} {caller and caller.tool.name} {GENERATED.sub('', asked)}"
    digest = crc32(asked.encode(errors="replace"))
    nth = log.count("read", attempt.seq, digest)
    done = (sent.request for sent in log.exchanges if sent.answer)
    if changes := len({(identity_of(it), it.headers.get("item")) for it in done if concerns(it)}):
        log.reads.add((attempt.node, f"{digest} #{nth}", changes))
