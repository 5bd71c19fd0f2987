"""Draws an outline and its blocks as lines for a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from ..model.baseline import BaselineResult, Stale
from ..model.history import MICROS_PER_SECOND
from . import blocks
from .blocks import Block, FindingText, Kind
from .outline import Outline
from .timeline import TimelineRow
from .words import TEXT_WIDTH, inert, joined, line, visible, wrapped

_KINDS: dict[Kind, str] = {"FAIL": "red", "ADVICE": "yellow", "HARNESS ERROR": "magenta"}
_LABELS = {"expected": "green", "observed": "red"}
_MAX_COLUMN = 24


def report_lines(outline: Outline, width: int, *, brief: bool = False) -> Iterator[Text]:
    """The details come first, so that the verdict is what stays on the screen."""
    if outline.opening:
        yield from (*wrapped(line(), outline.opening, width, "bold yellow"), line())
    if brief and outline.brief:
        yield from outline.brief(width)
        yield from _baseline_lines(outline.report.baseline, width)
    else:
        yield from remark_lines(outline, width)
        yield from _closing_lines(outline, width)


def remark_lines(outline: Outline, width: int) -> Iterator[Text]:
    first = "ADVICE" if outline.advice_first else "FAIL"
    for kind, text in sorted(outline.remarks, key=lambda remark: remark[0] != first):
        yield from (*finding_lines(kind, text, width), line())


def printed(kind: Kind, text: FindingText) -> str:
    """What the terminal shows, for a file to quote."""
    return _quoted(finding_lines(kind, text, TEXT_WIDTH))


def printed_closing(outline: Outline) -> str:
    return _quoted(_closing_lines(outline, TEXT_WIDTH))


def _quoted(lines: Iterable[Text]) -> str:
    return "\n".join(visible(each.plain).rstrip() for each in lines).strip("\n")


def _closing_lines(outline: Outline, width: int) -> Iterator[Text]:
    yield from outline.closing(width)
    yield from _baseline_lines(outline.report.baseline, width)


def finding_lines(kind: Kind, text: FindingText, width: int) -> Iterator[Text]:
    subtitle = text.subtitle and f"  {text.subtitle}"
    yield line((f"{kind} ", f"bold {_KINDS[kind]}"), (text.title, "bold"), subtitle)
    facts = [it for it in text.blocks if isinstance(it, blocks.Facts)]
    labels = [label for it in facts for label, said in it.rows if said]
    column = _column(labels + ["replay" for it in text.blocks if isinstance(it, blocks.Replay)])
    follows_section = False
    for block in text.blocks:
        is_section = isinstance(block, blocks.Code | blocks.Scenario | blocks.Timeline)
        if is_section or follows_section:
            yield line()
        yield from _block_lines(block, column, width)
        follows_section = is_section


def _block_lines(block: Block, column: int, width: int) -> Iterator[Text]:
    match block:
        case blocks.Paragraph(text):
            yield from wrapped(line("  "), text, width)
        case blocks.Facts(rows, verbatim):
            for label, text in (row for row in rows if row[1]):
                lead = line("  ", (_padded(label, column), _LABELS.get(label, "dim")))
                yield from [lead + line(text)] if verbatim else wrapped(lead, text, width)
        case blocks.Code(text):
            yield from (line(f"    {row}") for row in text.split("\n"))
        case blocks.Scenario(note, rows):
            yield line(("  Scenario", "bold"), (note and f"  {note}", "dim"))
            subjects = _column([subject for subject, _ in rows])
            for subject, text in rows:
                yield from wrapped(line("    ", (_padded(subject, subjects), "cyan")), text, width)
        case blocks.Timeline(events):
            yield line(("  Timeline", "bold"), ("  in virtual seconds", "dim"))
            yield from _timeline_lines(events, width)
        case blocks.Replay(command):
            yield line("  ", (_padded("replay", column), "dim"), (command, "cyan"))


def _timeline_lines(rows: Sequence[TimelineRow], width: int) -> Iterator[Text]:
    times = ["" if row.at is None else f"{row.at / MICROS_PER_SECOND:.3f}" for row in rows]
    digits, column = max(map(len, times), default=0), _column([row.who for row in rows])
    for time, row in zip(times, rows, strict=True):
        style = "bold red" if row.marked else "dim" if row.at is None else ""
        lead = line(
            ("  > " if row.marked else "    ", style),
            (f"{time:>{digits}}  ", style or "dim"),
            (_padded(row.who, column), style or "cyan"),
        )
        yield from wrapped(lead, row.what, width, style)


def _column(names: list[str]) -> int:
    return min(max((cell_len(inert(name)) for name in names), default=0), _MAX_COLUMN)


def _padded(name: str, column: int) -> str:
    return name + " " * (max(column - cell_len(inert(name)), 0) + 2)


def _baseline_lines(result: BaselineResult | None, width: int) -> Iterator[Text]:
    if result is None:
        return
    sections = {
        "Known": [known.id for known in result.known if known.id not in result.added],
        "Not checked": result.unchecked,
        "Added": result.added,
        "Dropped": result.dropped,
    }
    for title, names in sections.items():
        if names:
            yield from wrapped(line((f"{title}: ", "bold")), ", ".join(names), width, "dim")
    for entry in result.withdrawn:
        lead = line(("No longer a finding: ", "bold"))
        yield from wrapped(lead, f"{entry.id}: {entry.why}", width)
    yield from map(stale_line, result.stale)
    counts = (
        f"{len(result.known)} known",
        result.added and f"{len(result.added)} of them added",
        result.dropped and f"{len(result.dropped)} dropped",
        result.unchecked and f"{len(result.unchecked)} not checked",
        result.withdrawn and f"{len(result.withdrawn)} withdrawn, which --update-baseline drops",
        result.stale and f"{len(result.stale)} stale, which --update-baseline drops",
    )
    headline = ("Stale baseline", "bold red") if result.stale else ("Baseline", "bold")
    yield line(headline, f" {result.file}: {joined(counts)}")


def stale_line(stale: Stale) -> Text:
    return line(("STALE ", "bold red"), stale.id, " no longer shows. Drop its entry.")
