"""A story laid out in pixels.

Most events share their instant with many others, and waits range from a millisecond to hours. So
the axis is the order of events: each has a column, and where time passes there is a labelled band
of a fixed width.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from math import ceil

from rich.cells import cell_len

from ..model.history import MICROS_PER_MS, MICROS_PER_SECOND
from .story import Beat, Lane, Span, Story
from .wording import visible
from .words import duration

MAX_BEATS = 2000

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
    beat: Beat
    x: int
    y: int
    number: int
    """Among the marked beats, from 1; otherwise 0."""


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


@dataclass(frozen=True, slots=True)
class Chart:
    width: int
    top: int
    bottom: int
    height: int
    tracks: list[Track]
    start: str
    bands: list[Band]
    bars: list[Bar]
    points: list[Point]

    @property
    def scrolls(self) -> bool:
        return self.width > _ROOM

    @property
    def focus(self) -> tuple[int, int]:
        """The part to scroll to, from and to: the last marked beat, and what fits before it."""
        last = max((point.x for point in self.points if point.number), default=0)
        end = min(last + _ROOM // 5, self.width)
        return max(end - _ROOM * 3 // 4, 0), end

    @property
    def symbols(self) -> set[str]:
        """What the legend has to explain."""
        styles = {word for bar in self.bars for word in bar.span.style.split()}
        return styles | {point.beat.glyph for point in self.points}


def chart(story: Story) -> Chart | None:
    if not 0 < len(story.beats) <= MAX_BEATS:
        return None
    xs, bands, width = _axis(story.beats)
    rows = _rows(story, xs)
    depths: dict[str, int] = defaultdict(int)
    for beat, row in rows.items():
        depths[beat.lane] = max(depths[beat.lane], row)
    top = _HEAD + (_BANNER if any(beat.banner for beat in story.beats) else 0)
    tracks, bottom = {}, top
    for key, lane in story.lanes.items():
        height = max((depths[key] + 1) * _ROW, _name_height(lane))
        tracks[key] = Track(lane, bottom, height + 2 * _LANE_PADDING)
        bottom += tracks[key].height

    def y(beat: Beat) -> int:
        row = rows.get(beat.owner or beat, 0)
        return tracks[beat.lane].y + _LANE_PADDING + row * _ROW + _ROW // 2

    numbers = {beat: n for n, beat in enumerate((b for b in story.beats if b.marked), 1)}
    points = [Point(beat, xs[beat], y(beat), numbers.get(beat, 0)) for beat in story.beats]
    marks: dict[int, list[int]] = defaultdict(list)
    for point in points:
        if point.beat.glyph or point.number:
            marks[point.y].append(point.x)
    bars = [
        _bar(span, xs, y(span.first), marks[y(span.first)]) for span in story.spans if span.style
    ]
    start = clock(story.beats[0].at)
    return Chart(width, top, bottom, bottom + _FOOT, [*tracks.values()], start, bands, bars, points)


def clock(at: int) -> str:
    return f"{at / MICROS_PER_SECOND:.3f}".rstrip("0").rstrip(".") + "s"


def _name_height(lane: Lane) -> int:
    """Labels differ in their middle as often as at their end, so a long one wraps."""
    lines = min(ceil(cell_len(visible(lane.name)) / _NAME_LETTERS), _NAME_LINES)
    return (lines + bool(lane.note)) * _NAME_LINE


def _axis(beats: list[Beat]) -> tuple[dict[Beat, int], list[Band], int]:
    waits = {after: after.at - before.at for before, after in pairwise(beats)}
    room = _ROOM - 2 * _MARGIN - _BAND * sum(wait > 0 for wait in waits.values())
    room -= _MARKED_COLUMN * sum(beat.marked for beat in beats)
    column = min(max(room / sum(beat.weight for beat in beats), _COLUMN[0]), _COLUMN[1])
    xs, bands, x = {}, [], float(_MARGIN)
    for beat in beats:
        if waits.get(beat, 0) > 0:
            bands.append(Band(round(x), _BAND, f"+{_rounded(waits[beat])}", clock(beat.at)))
            x += _BAND
        width = max(column * beat.weight, _MARKED_COLUMN if beat.marked else 0)
        # What a heavy beat gets beyond one column lies to its right, where its label goes.
        xs[beat] = round(x + min(width, max(column, _MARKED_COLUMN)) / 2)
        x += width
    return xs, bands, round(x) + _MARGIN


def _rounded(micros: int) -> str:
    ms = micros / MICROS_PER_MS
    return duration(round(ms)) if ms >= 1 else f"{micros}µs"


def _rows(story: Story, xs: dict[Beat, int]) -> dict[Beat, int]:
    """Spans that overlap in one lane, such as an attempt that outstays its timeout, are stacked."""
    rows: dict[Beat, int] = {}
    ends: dict[str, list[int]] = defaultdict(list)
    # A wait has no row of its own: it starts in that of the attempt before it.
    for span in sorted((s for s in story.spans if not s.first.owner), key=lambda s: xs[s.first]):
        taken = ends[span.first.lane]
        row = next((i for i, end in enumerate(taken) if end < xs[span.first]), len(taken))
        taken[row : row + 1] = [xs[span.last]]
        rows[span.first] = row
        if span.last.lane == span.first.lane:
            rows.setdefault(span.last, row)
    return rows


def _bar(span: Span, xs: dict[Beat, int], y: int, marks: list[int]) -> Bar:
    x, end = xs[span.first], xs[span.last]
    # A label may not run into a mark on its bar.
    start = x + (_CLEARANCE + 3 if span.first.marked else 0)
    room = min([end + 3, *(mark - _CLEARANCE for mark in marks if x < mark <= end)]) - start
    label = next((label for label in span.labels if len(label) * _LETTER <= room), "")
    return Bar(span, x, y, end - x, label, start)
