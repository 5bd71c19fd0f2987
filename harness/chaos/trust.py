"""A replay file names code to run and hosts to reach, so one from elsewhere is not just obeyed."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any


def remember(settings: Mapping[str, Any]) -> None:
    """This user has run a sweep with these settings. If that cannot be noted, `replay` asks."""
    with suppress(OSError):
        mark = _mark(settings)
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()


def is_remembered(settings: Mapping[str, Any]) -> bool:
    return os.path.exists(_mark(settings))


def _mark(settings: Mapping[str, Any]) -> Path:
    # Not beside the replay file, where it would travel with it.
    cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()
    return Path(cache, "stepstorm", "swept", digest)
