"""The secrets that a replay file lacks: where they stood, and how they are put back."""

import copy
import json
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..redaction import HIDDEN, SECRETS
from .report import Hidden
from .values import grouped

Place = tuple[str | int, ...]

_USERS_DATA = ("input", "later_inputs", "context", "config", "resume", "stubs")
_OPTIONS = {
    "graph": "--target SPEC",
    "old_graph": "--from SPEC",
    "later_inputs": "--input JSON for each turn",
    "stubs": "--stubs FILE|SPEC",
    "reset": "--reset URL",
    "ledger": "--ledger URL",
    "resume": "--resume VALUE for each answer",
    "allow_hosts": "--allow-host HOST:PORT",
    "allow_writes": "--allow-write PATH",
    "allow_programs": "--allow-program NAME",
}
_WRAPPED = "**********"
"""What pydantic saves in place of a SecretStr."""


def without_secrets(settings: Mapping[str, Any]) -> tuple[dict[str, Any], list[Hidden]]:
    safe = {
        name: SECRETS.data(value) if name in _USERS_DATA else SECRETS.document(value)
        for name, value in settings.items()
    }
    return safe, [
        Hidden(place=place, variable=SECRETS.variable_holding(value))
        for place, value in _differences(dict(settings), safe, ())
    ]


def _differences(whole: Any, safe: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    if isinstance(safe, dict) and safe.keys() == whole.keys():
        for key in safe:
            yield from _differences(whole[key], safe[key], (*place, key))
    elif isinstance(safe, list):
        for index, item in enumerate(safe):
            yield from _differences(whole[index], item, (*place, index))
    elif safe == _WRAPPED or (isinstance(safe, str | dict) and safe != whole):
        yield place, whole


def marked(value: Any, place: Place) -> Iterator[Hidden]:
    """For a file that does not list what it lacks."""
    if isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from marked(part, (*place, key))
    elif isinstance(value, str) and HIDDEN in value:
        yield Hidden(place=place)


def lacking(hidden: Sequence[Hidden], given: Mapping[str, Any]) -> list[Hidden]:
    """Those that the options do not give."""
    return [each for each in hidden if not _gives(given, each.place)]


def _gives(given: Any, place: Place) -> bool:
    """Objects are merged key by key. Anything else is replaced whole."""
    if not place or not isinstance(given, Mapping):
        return bool(given != HIDDEN)
    return place[0] in given and _gives(given[place[0]], place[1:])


def restored(
    settings: Mapping[str, Any], hidden: Sequence[Hidden], given: Mapping[str, Any]
) -> dict[str, Any]:
    whole = copy.deepcopy(dict(settings))
    for each in lacking(hidden, given):
        assert each.variable
        holder(whole, each.place)[each.place[-1]] = os.environ[each.variable]
    merged: dict[str, Any] = _merged(whole, given)
    return merged


def holder(settings: Any, place: Place) -> Any:
    """The object or list that has this place. May raise LookupError or TypeError."""
    *outer, last = place
    for step in outer:
        settings = settings[step]
    if last not in (range(len(settings)) if isinstance(settings, list) else dict.keys(settings)):
        raise LookupError(place)
    return settings


def _merged(saved: Any, given: Any) -> Any:
    if saved in (HIDDEN, _WRAPPED):
        SECRETS.add(given)  # Its name may not say so, and the replay may fail before it is sent.
    if not isinstance(saved, dict) or not isinstance(given, Mapping):
        return given
    kept = {key: part for key, part in saved.items() if HIDDEN not in key}
    return kept | {key: _merged(saved.get(key), part) for key, part in given.items()}


def name_of(hidden: Hidden) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in hidden.place)
    return "".join(steps)[1:] + (f" (${hidden.variable})" if hidden.variable else "")


def option_for(name: str, settings: Mapping[str, Any], missing: Sequence[Hidden]) -> str | None:
    """What gives this setting's missing values on the command line, if anything can."""
    if name not in ("input", "context", "config"):
        return _OPTIONS.get(name)
    places = [each.place[1:] for each in missing if each.place[0] == name]
    if not places:
        return f"--{name} JSON"
    example = json.dumps(_example(settings[name], places), ensure_ascii=False)
    return f"--{name} {shlex.quote(example)}"


def _example(saved: Any, places: Sequence[Place]) -> Any:
    if not isinstance(saved, dict) or not all(places):
        return saved
    inner = grouped((place[0], place[1:]) for place in places)
    return {key: _example(saved[key], rest) for key, rest in inner.items()}
