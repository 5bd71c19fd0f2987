"""What a timeline shows: a few rows for the terminal, and every event in its lane for the page."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from .words import plural


@dataclass(frozen=True, slots=True)
class TimelineRow:
    """One event, or with `at` None a run of events that are left out."""

    at: int | None
    """Virtual microseconds."""
    who: str
    what: str
    marked: bool = False


def abridged(rows: Sequence[TimelineRow], shown: Container[int]) -> Iterator[TimelineRow]:
    """The rows at the positions that are `shown`, and one for each gap."""
    for is_shown, positions in groupby(range(len(rows)), shown.__contains__):
        run = [rows[position] for position in positions]
        yield from run if is_shown else [TimelineRow(None, "...", plural(len(run), "event"))]


@dataclass(frozen=True, slots=True, eq=False)
class LaneEvent:
    at: int
    lane: str
    text: str
    glyph: str = ""
    """The name of a shape in the page. The ends of a span need none."""
    banner: str = ""
    """What happens to the whole run is a line across all lanes, with this word above it."""
    marked: bool = False
    weight: float = 1
    """Its share of the axis."""
    owner: "LaneEvent | None" = None
    """The start of the span that it belongs to."""


@dataclass(frozen=True, slots=True)
class Span:
    first: LaneEvent
    last: LaneEvent
    style: str
    """Without one it only keeps its place free."""
    text: str
    labels: tuple[str, ...] = ()
    """The first that fits is written on it."""


@dataclass(frozen=True, slots=True)
class Lane:
    name: str
    note: str = ""
    is_task: bool = False


@dataclass(frozen=True, slots=True)
class Lanes:
    lanes: dict[str, Lane]
    """By a key of their own, since a node may be called `client`."""
    events: list[LaneEvent]
    """In order."""
    spans: list[Span] = field(default_factory=list)

    @property
    def rows(self) -> list[TimelineRow]:
        return [TimelineRow(e.at, self.lanes[e.lane].name, e.text, e.marked) for e in self.events]
