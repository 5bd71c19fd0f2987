"""A replay file names code to run and hosts to reach, so one from elsewhere is not just obeyed."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path

from ..isolation.scope import unguarded
from .report import ChaosReplay


def remember(replay: ChaosReplay) -> None:
    """This user has run a sweep with these settings. If that cannot be noted, `replay` asks."""
    with unguarded(), suppress(OSError):
        mark = _mark(replay)
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()


def is_remembered(replay: ChaosReplay) -> bool:
    return os.path.exists(_mark(replay))


def _mark(replay: ChaosReplay) -> Path:
    """It rests on no secret's value, which a hash would give away to anyone who can guess."""
    variables = [(each.place, each.variable) for each in replay.hidden if each.variable]
    settings = [replay.settings, variables] if variables else replay.settings
    # Not beside the replay file, where it would travel with it.
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
    return Path(cache, "stepstorm", "swept", digest)
