"""Whether an installed release has a bug, though only a few releases were tried."""

import re

from ...harness.model.bug import Bug
from .releases import RELEASES


def nearest_tried(engine: str, version: str) -> tuple[str, ...]:
    """The tried releases that stand for it: itself, or else its neighbour on each side.

    A version that has no number counts as the newest.
    """
    tried, own = RELEASES.get(engine, ()), _numbers(version)
    older = [release for release in tried if not own or _numbers(release) <= own]
    newer = [release for release in tried if own and _numbers(release) >= own]
    return tuple(dict.fromkeys((*older[-1:], *newer[:1])))


def has_bug(bug: Bug, engine: str, version: str) -> bool:
    """A bug that came or went between two tried releases counts for all that lie between."""
    seen = bug.on(engine)
    return seen is not None and not set(seen.versions).isdisjoint(nearest_tried(engine, version))


def _numbers(version: str) -> tuple[int, ...]:
    found = re.match(r"(\d+)\.(\d+)(?:\.(\d+))?", version)
    return tuple(map(int, found.groups("0"))) if found else ()
