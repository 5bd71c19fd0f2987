"""What a timeline shows, before anything has a position: beats in lanes, and spans between them."""

from dataclasses import dataclass, field

from ..conformance.text.timeline import Entry


@dataclass(frozen=True, slots=True, eq=False)
class Beat:
    at: int
    """Virtual microseconds."""
    lane: str
    text: str
    glyph: str = ""
    """The name of a shape in the page. The ends of a span need none."""
    banner: str = ""
    """What happens to the whole run is a line across all lanes, with this word above it."""
    marked: bool = False
    weight: float = 1
    """Its share of the axis."""
    owner: "Beat | None" = None
    """The start of the span that it belongs to."""


@dataclass(frozen=True, slots=True)
class Span:
    first: Beat
    last: Beat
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


@dataclass(slots=True)
class Story:
    lanes: dict[str, Lane] = field(default_factory=dict)
    """By a key of their own, since a node may be called `store`."""
    beats: list[Beat] = field(default_factory=list)
    """In order."""
    spans: list[Span] = field(default_factory=list)
    gist: list[Entry] = field(default_factory=list)
    """The few events that a reader needs."""

    @property
    def entries(self) -> list[Entry]:
        return [Entry(b.at, self.lanes[b.lane].name, b.text, b.marked) for b in self.beats]
