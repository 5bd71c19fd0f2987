"""How a command ends: its exit codes, and the error for wrong usage."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import TypeVar

from .redaction import RedactedError

T = TypeVar("T")

EXIT_CLEAN = 0
EXIT_FINDINGS = 1
EXIT_USAGE = 2
EXIT_UNTESTED = 3

_MAX_LISTED = 20
_SECONDS_IN = {"": 1, "s": 1, "m": 60, "h": 3600}


class UsageError(RedactedError):
    """Wrong usage or input. The message is one line with the cause and the remedy."""


def choose(
    noun: str, name: str, known: Mapping[str, T], lister: str = "`stepstorm clauses` lists"
) -> T:
    if name in known:
        return known[name]
    listed = len(known) <= _MAX_LISTED
    nearest = get_close_matches(name.lower(), known, n=1, cutoff=0.5 if listed else 0)
    guess = f" Did you mean {nearest[0]!r}?" if nearest else ""
    rest = f"Choose from: {', '.join(known)}." if listed else f"{lister} them all."
    raise UsageError(f"unknown {noun} {name!r}.{guess} {rest}")


def seconds_in(budget: str | float) -> float:
    parts = re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*([smh]?)\s*", str(budget).lower())
    if not parts or not float(parts[1]):
        raise UsageError(f"{budget!r} is no time budget. Write it as 90s, 30m or 2h.")
    return float(parts[1]) * _SECONDS_IN[parts[2]]
