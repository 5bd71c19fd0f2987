"""A timeline laid out in pixels.

Most events share their instant with many others, and waits range from a millisecond to hours. So
the axis is the order of events: each has a column, and where time passes there is a labelled band
of a fixed width.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

from rich.cells import cell_len

from ...model.history import MICROS_PER_MS, MICROS_PER_SECOND
from ..timeline import Lane, LaneEvent, Lanes, Span
from ..words import duration, visible

MAX_EVENTS = 2000

_ROOM = 940
"""The width that a chart fits if it can. A longer one scrolls."""
_MARGIN = 14
_COLUMN = (13, 50)
_MARKED_COLUMN = 20
_BAND = 46
_HEAD = 44
_BANNER = 16
_FOOT = 20
_ROW = 26
_LANE_PADDING = 5
_NAME_LETTERS, _NAME_LINES, _NAME_LINE = 25, 3, 14
_LETTER = 6.7
_CLEARANCE = 8


@dataclass(frozen=True, slots=True)
class Point:
    event: LaneEvent
    x: int
    y: int
    number: int
    """Among the marked events, from 1; otherwise 0."""


@dataclass(frozen=True, slots=True)
class Bar:
    span: Span
    x: int
    y: int
    width: int
    label: str
    label_x: int


@dataclass(frozen=True, slots=True)
class Band:
    x: int
    width: int
    passed: str
    then: str


@dataclass(frozen=True, slots=True)
class Track:
    lane: Lane
    y: int
    height: int


class Chart:
    def __init__(self, lanes: Lanes) -> None:
        events = lanes.events
        xs, self.bands, self.width = _axis(events)
        rows = _rows(lanes, xs)
        self.start = clock(events[0].at)
        self.top = self.bottom = _HEAD + (_BANNER if any(event.banner for event in events) else 0)
        tracks = {}
        for key, lane in lanes.lanes.items():
            depth = max((row for event, row in rows.items() if event.lane == key), default=0)
            height = max((depth + 1) * _ROW, _name_height(lane)) + 2 * _LANE_PADDING
            tracks[key] = Track(lane, self.bottom, height)
            self.bottom += height
        self.tracks, self.height = list(tracks.values()), self.bottom + _FOOT

        def y(event: LaneEvent) -> int:
            row = rows.get(event.owner or event, 0)
            return tracks[event.lane].y + _LANE_PADDING + row * _ROW + _ROW // 2

        numbers = {event: n for n, event in enumerate((it for it in events if it.marked), 1)}
        self.points = [Point(event, xs[event], y(event), numbers.get(event, 0)) for event in events]
        marks: dict[int, list[int]] = defaultdict(list)
        for point in self.points:
            if point.event.glyph or point.number:
                marks[point.y].append(point.x)
        spans = (span for span in lanes.spans if span.style)
        self.bars = [_bar(span, xs, y(span.first), marks[y(span.first)]) for span in spans]

    @property
    def scrolls(self) -> bool:
        return self.width > _ROOM

    @property
    def focus(self) -> tuple[int, int]:
        """The part to scroll to, from and to: the last marked event, and what fits before it."""
        last = max((point.x for point in self.points if point.number), default=0)
        end = min(last + _ROOM // 5, self.width)
        return max(end - _ROOM * 3 // 4, 0), end

    @property
    def symbols(self) -> set[str]:
        """What the legend has to explain."""
        styles = {word for bar in self.bars for word in bar.span.style.split()}
        return styles | {point.event.glyph for point in self.points}


def chart(lanes: Lanes) -> Chart | None:
    return Chart(lanes) if 0 < len(lanes.events) <= MAX_EVENTS else None


def clock(at: int) -> str:
    return f"{at / MICROS_PER_SECOND:.3f}".rstrip("0").rstrip(".") + "s"


def _name_height(lane: Lane) -> int:
    """Labels differ in their middle as often as at their end, so a long one wraps."""
    lines = min(ceil(cell_len(visible(lane.name)) / _NAME_LETTERS), _NAME_LINES)
    return (lines + bool(lane.note)) * _NAME_LINE


def _axis(events: list[LaneEvent]) -> tuple[dict[LaneEvent, int], list[Band], int]:
    waits = {after: after.at - before.at for before, after in pairwise(events)}
    room = _ROOM - 2 * _MARGIN - _BAND * sum(wait > 0 for wait in waits.values())
    room -= _MARKED_COLUMN * sum(event.marked for event in events)
    column = min(max(room / sum(event.weight for event in events), _COLUMN[0]), _COLUMN[1])
    xs, bands, x = {}, [], float(_MARGIN)
    for event in events:
        if waits.get(event, 0) > 0:
            bands.append(Band(round(x), _BAND, f"+{_rounded(waits[event])}", clock(event.at)))
            x += _BAND
        width = max(column * event.weight, _MARKED_COLUMN if event.marked else 0)
        # What a heavy event gets beyond one column lies to its right, where its label goes.
        xs[event] = round(x + min(width, max(column, _MARKED_COLUMN)) / 2)
        x += width
    return xs, bands, round(x) + _MARGIN


def _rounded(micros: int) -> str:
    ms = micros / MICROS_PER_MS
    return duration(round(ms)) if ms >= 1 else f"{micros}µs"


def _rows(lanes: Lanes, xs: dict[LaneEvent, int]) -> dict[LaneEvent, int]:
    """Spans that overlap in one lane, such as an attempt that outstays its timeout, are stacked."""
    rows: dict[LaneEvent, int] = {}
    ends: dict[str, list[int]] = defaultdict(list)
    # A wait has no row of its own: it starts in that of the attempt before it.
    for span in sorted((s for s in lanes.spans if not s.first.owner), key=lambda s: xs[s.first]):
        taken = ends[span.first.lane]
        row = next((i for i, end in enumerate(taken) if end < xs[span.first]), len(taken))
        taken[row : row + 1] = [xs[span.last]]
        rows[span.first] = row
        if span.last.lane == span.first.lane:
            rows.setdefault(span.last, row)
    return rows


def _bar(span: Span, xs: dict[LaneEvent, int], y: int, marks: list[int]) -> Bar:
    x, end = xs[span.first], xs[span.last]
    # A label may not run into a mark on its bar.
    start = x + (_CLEARANCE + 3 if span.first.marked else 0)
    room = min([end + 3, *(mark - _CLEARANCE for mark in marks if x < mark <= end)]) - start
    label = next((label for label in span.labels if len(label) * _LETTER <= room), "")
    return Bar(span, x, y, end - x, label, start)
