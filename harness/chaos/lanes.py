"""The timeline of a `chaos` finding as a story, with a lane for each node."""

from collections.abc import Sequence
from itertools import groupby

from ..conformance.text.timeline import Entry
from ..model.history import MICROS_PER_SECOND
from ..report.story import Beat, Lane, Story
from ..report.words import plural
from .report import Event

_WHOLE_RUN = ""
_ALL_UP_TO = 20
_CONTEXT = 3


def chaos_story(events: Sequence[Event]) -> Story:
    story = Story({_WHOLE_RUN: Lane("the run")})
    for event in events:
        story.lanes.setdefault(event.node, Lane(event.node, is_task=True))
        at = round(event.at * MICROS_PER_SECOND)
        story.beats.append(Beat(at, event.node, event.text, _glyph(event), marked=event.marked))
    anchors = [*(i for i, event in enumerate(events) if event.marked), len(events) - 1]
    near = {anchor + step for anchor in anchors for step in range(-_CONTEXT, _CONTEXT + 1)}
    every = story.entries
    for shown, run in groupby(range(len(events)), lambda i: i in near or len(events) <= _ALL_UP_TO):
        entries = [every[index] for index in run]
        story.gist += entries if shown else [Entry(None, "...", plural(len(entries), "event"))]
    return story


def _glyph(event: Event) -> str:
    """A report gives these events in words only. Words that are not known get a plain dot."""
    if event.node == _WHOLE_RUN:
        return "end"
    if event.text.startswith("starts"):
        return "start"
    if event.text.startswith(("raises ", "hits its ")):
        return "error"
    return "request" if "  -> " in event.text else "other"
