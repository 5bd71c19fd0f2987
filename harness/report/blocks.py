"""The text of a finding, in no format yet. The terminal and the HTML page each draw these blocks.

Markdown and JUnit quote what the terminal draws.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from .diagram import Diagram
from .records import ADAPTER, HarnessError, Remark, bug_of, group_of
from .timeline import Lanes, TimelineRow
from .words import plural

Row = tuple[str, str]
"""A label, and what is said of it."""


@dataclass(frozen=True, slots=True)
class Paragraph:
    text: str


@dataclass(frozen=True, slots=True)
class Facts:
    rows: Sequence[Row]
    """Those with nothing to say are not shown."""
    verbatim: bool = False
    """Values are never wrapped."""


@dataclass(frozen=True, slots=True)
class Code:
    text: str
    title: str = ""


@dataclass(frozen=True, slots=True)
class Scenario:
    note: str
    rows: Sequence[Row]
    diagrams: Callable[[], Sequence[Diagram]]
    """A function, as is `Timeline.lanes`, since only the page needs it."""


@dataclass(frozen=True, slots=True)
class Timeline:
    rows: Sequence[TimelineRow]
    """The few events that a reader needs."""
    lanes: Callable[[], Lanes | None]


@dataclass(frozen=True, slots=True)
class Replay:
    command: str


Block = Paragraph | Facts | Code | Scenario | Timeline | Replay
Kind = Literal["FAIL", "ADVICE", "HARNESS ERROR"]


@dataclass(frozen=True, slots=True, eq=False)
class FindingText:
    """Of a finding, a piece of advice or a harness error."""

    id: str
    check: str
    summary: str
    title: str
    subtitle: str
    blocks: Sequence[Block]
    details: Sequence[Block] = ()
    """More, for the page, which has the room."""
    group: str | None = None
    bug: str | None = None
    gist: str = ""
    """What was observed. With it, the terminal gives only the summary and the replay command
    beneath the finding's bug."""


def finding_text(
    remark: Remark, title: str, subtitle: str, *blocks: Block | None, details: Sequence[Block] = ()
) -> FindingText:
    about = (remark.id, remark.check, remark.summary, title, subtitle)
    return FindingText(*about, [*filter(None, blocks)], details, group_of(remark), bug_of(remark))


def replay_block(command: str | None) -> Replay | None:
    return Replay(command) if command else None


def error_text(error: HarnessError, replay: str | None = None) -> FindingText:
    account, *evidence = error.error.split("\n") if error.source == ADAPTER else [error.error]
    evidence += (f"at {frame}" for frame in error.frames)
    code = Code("\n".join(evidence)) if evidence else None
    said: tuple[Block | None, ...] = (Paragraph(account), code, replay_block(replay))
    count = f"in {plural(error.occurrences, 'scenario')}" if error.occurrences > 1 else ""
    return FindingText(error.source, "", error.error, error.source, count, [*filter(None, said)])
