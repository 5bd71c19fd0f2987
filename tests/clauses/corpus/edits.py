"""Small changes that turn a recording into the history of an engine that acts otherwise.

    drop 12 13              remove these events
    move 12 9               put event 12 before event 9, at that event's time
    copy 12 20              repeat event 12 before event 20, at that event's time
    delay 12 2000           add microseconds to the time of event 12 and all that follow
    set 12/error/type "X"   replace a part of an event with this JSON
    unset 12/values/log/0   remove an item or a key

The path of `set` and `unset` may also start with `scenario/` or `twin/`. Events are numbered afresh
after each edit.
"""

import json
from dataclasses import replace
from functools import reduce

from pydantic import TypeAdapter

from stepstorm.harness.model.history import Event
from stepstorm.harness.model.scenario import Scenario

_EVENT = TypeAdapter(Event)
_NOTHING = object()


def edited(recording, edit):
    verb, _, rest = edit.partition(" ")
    if verb == "set":
        path, _, value = rest.partition(" ")
        changes = _altered(recording, path.split("/"), json.loads(value))
    elif verb == "unset":
        changes = _altered(recording, rest.split("/"), _NOTHING)
    else:
        events = _REARRANGE[verb](list(recording.history), *map(int, rest.split()))
        changes = {"history": numbered(events)}
    return recording.model_copy(update=changes)


def numbered(events):
    return tuple(e if e.seq == seq else replace(e, seq=seq) for seq, e in enumerate(events))


def _drop(events, *positions):
    return [event for position, event in enumerate(events) if position not in positions]


def _copy(events, source, before):
    return [*events[:before], replace(events[source], at=events[before].at), *events[before:]]


def _move(events, source, before):
    return _drop(_copy(events, source, before), source + (before <= source))


def _delay(events, first, micros):
    return [*events[:first], *(replace(event, at=event.at + micros) for event in events[first:])]


_REARRANGE = {"drop": _drop, "copy": _copy, "move": _move, "delay": _delay}


def _altered(recording, path, value):
    if path[0] == "scenario":
        document = _put(recording.scenario.model_dump(mode="json"), path[1:], value)
        return {"scenario": Scenario.model_validate(document)}
    part, position, *within = path if path[0] == "twin" else ("history", *path)
    events = list(getattr(recording, part))
    document = _put(_EVENT.dump_python(events[int(position)], mode="json"), within, value)
    events[int(position)] = _EVENT.validate_python(document)
    return {part: tuple(events)}


def _put(document, path, value):
    holder = reduce(lambda outer, step: outer[_key(outer, step)], path[:-1], document)
    if value is _NOTHING:
        del holder[_key(holder, path[-1])]
    else:
        holder[_key(holder, path[-1])] = value
    return document


def _key(holder, step):
    return int(step) if isinstance(holder, list) else step
