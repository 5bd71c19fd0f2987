"""Checks that a decoded checkpoint has the parts that a run relies on."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ..commands import Command, Interrupt, Send
from ..constants import ERROR, GENERATION, GOTO, INTERRUPT, PARENT, RESUME

_ID = re.compile(r"\d+-\w+")
_CHANNELS = {
    ERROR: BaseException,
    GENERATION: int,
    GOTO: str | Send,
    INTERRUPT: tuple,
    PARENT: Command,
    RESUME: dict,
}


def check_shape(
    checkpoint: Mapping[str, Any],
    metadata: Mapping[str, Any],
    pending: Iterable[tuple[str, str, Any]],
) -> None:
    """Raises KeyError, TypeError and the like, which the caller reports as damage."""
    if not _ID.fullmatch(checkpoint["id"]):
        raise ValueError(f"its id is {checkpoint['id']!r:.80}")
    _expect("ts", checkpoint["ts"], int | float)
    _expect("channel_values", checkpoint["channel_values"], dict)
    _expect("step", metadata["step"], int)
    _expect("source", metadata["source"], str)
    for key in ("next", "ran"):
        _expect_list(key, checkpoint[key], str)
    _expect_list("deferred", checkpoint.get("deferred", []), str)
    _expect_list("sends", checkpoint.get("sends", []), Send)
    for arrived in checkpoint.get("joins", {}).values():
        _expect_list("joins", arrived, str)
    for _, channel, value in pending:
        _expect("a channel's name", channel, str)
        _expect(channel, value, _CHANNELS.get(channel, object))
        if channel == INTERRUPT:
            _expect_list(channel, list(value), Interrupt)


def _expect(name: str, value: Any, kind: Any) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} holds a {type(value).__name__}")


def _expect_list(name: str, values: Any, kind: type) -> None:
    _expect(name, values, list)
    for value in values:
        _expect(name, value, kind)
