"""Draws an outline and its blocks as lines for a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len
from rich.text import Text

from ..model.history import MICROS_PER_SECOND
from . import blocks
from .blocks import Block, FindingText, Kind
from .bugs import BugText, by_bug, known_count, known_without_bug
from .outline import Outline
from .timeline import TimelineRow
from .words import TEXT_WIDTH, clipped, inert, joined, line, visible, wrapped

_KINDS: dict[Kind, str] = {"FAIL": "red", "ADVICE": "yellow", "HARNESS ERROR": "magenta"}
_LABELS = {"expected": "green", "observed": "red", "workaround": "green"}
_MAX_SUMMARY = 240
_MAX_COLUMN = 24


def report_lines(outline: Outline, width: int, *, brief: bool = False) -> Iterator[Text]:
    """The details come first, so that the verdict is what stays on the screen."""
    if outline.opening:
        yield from (*wrapped(line(), outline.opening, width, "bold yellow"), line())
    if brief and outline.brief:
        yield from outline.brief(width)
        yield from _baseline_lines(outline, width)
    else:
        yield from remark_lines(outline, width)
        yield from _closing_lines(outline, width)


def remark_lines(outline: Outline, width: int, *, in_full: bool = False) -> Iterator[Text]:
    def each(kind: Kind, texts: Sequence[FindingText]) -> Iterator[Text]:
        for text in texts:
            yield from (*finding_lines(kind, text, width), line())

    yield from each("ADVICE", outline.advice if outline.advice_first else ())
    yield from _found_lines(outline, outline.findings, width, in_full)
    yield from each("HARNESS ERROR", outline.errors)
    yield from each("ADVICE", () if outline.advice_first else outline.advice)
    for bug in outline.possible:
        yield from (*bug_lines(bug, width, outline.bug_noun), line())


def _found_lines(
    outline: Outline, findings: Sequence[FindingText], width: int, in_full: bool
) -> Iterator[Text]:
    loose, bugs = by_bug(outline.bugs, findings)
    for text in loose:
        yield from (*finding_lines("FAIL", text, width), line())
    for bug in bugs:
        yield from (*bug_lines(bug, width, outline.bug_noun, in_full=in_full), line())


def bug_lines(
    text: BugText, width: int, noun: str = "engine bug", *, in_full: bool = False
) -> Iterator[Text]:
    bug, colour = text.bug, "red" if text.findings else "yellow"
    yield line((f"{noun.upper()} ", f"bold {colour}"), (bug.id, "bold"), (f"  {bug.harm}", colour))
    yield from wrapped(line("  "), bug.title, width, "bold")
    yield from facts_lines(width, *bug_facts(text))
    for finding in text.findings:
        if in_full or not finding.gist:
            yield from (line(), *finding_lines("FAIL", finding, width))
            continue
        yield line(("  FAIL ", "red"), finding.id)
        yield from wrapped(line(" " * 7), clipped(finding.summary, _MAX_SUMMARY), width, "dim")
        replays = (it for it in finding.blocks if isinstance(it, blocks.Replay))
        yield from (line((f"       {it.command}", "cyan")) for it in replays)


def printed(kind: Kind, text: FindingText) -> str:
    """What the terminal shows, for a file to quote."""
    return _quoted(finding_lines(kind, text, TEXT_WIDTH))


def printed_findings(outline: Outline, findings: Sequence[FindingText]) -> str:
    """In full, each beneath its bug."""
    return _quoted(_found_lines(outline, findings, TEXT_WIDTH, in_full=True))


def printed_bug(outline: Outline, bug: BugText) -> str:
    return _quoted(bug_lines(bug, TEXT_WIDTH, outline.bug_noun))


def printed_closing(outline: Outline) -> str:
    return _quoted(_closing_lines(outline, TEXT_WIDTH))


def _quoted(lines: Iterable[Text]) -> str:
    return "\n".join(visible(each.plain).rstrip() for each in lines).strip("\n")


def _closing_lines(outline: Outline, width: int) -> Iterator[Text]:
    yield from outline.closing(width)
    yield from _baseline_lines(outline, width)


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


def bug_facts(text: BugText) -> tuple[blocks.Facts, blocks.Facts]:
    links = [("upstream", url) for url in text.bug.upstream]
    return blocks.Facts(text.rows), blocks.Facts(links, verbatim=True)


def facts_lines(width: int, *facts: blocks.Facts) -> Iterator[Text]:
    column = _column([label for it in facts for label, _ in it.rows])
    for block in facts:
        yield from _block_lines(block, column, width)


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


def _baseline_lines(outline: Outline, width: int) -> Iterator[Text]:
    if (result := outline.report.baseline) is None:
        return
    sections = {
        "Known bugs": [bug.id for bug in result.bugs],
        "Known": [it.id for it in known_without_bug(result) if it.id not in result.added],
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
    yield from (stale_line(outline, entry.id) for entry in result.stale)
    counts = (
        known_count(result),
        result.added and f"{len(result.added)} {'added' if result.bugs else 'of them added'}",
        result.dropped and f"{len(result.dropped)} dropped",
        result.unchecked and f"{len(result.unchecked)} not checked",
        result.withdrawn and f"{len(result.withdrawn)} withdrawn, which --update-baseline drops",
        result.stale and f"{len(result.stale)} stale, which --update-baseline drops",
    )
    headline = ("Stale baseline", "bold red") if result.stale else ("Baseline", "bold")
    yield line(headline, f" {result.file}: {joined(counts)}")


def stale_line(outline: Outline, entry_id: str) -> Text:
    return line(
        ("STALE ", "bold red"), f"{entry_id} {outline.why_stale(entry_id)}. Drop its entry."
    )
