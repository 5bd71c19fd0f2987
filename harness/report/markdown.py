"""GitHub's Markdown, for a job summary: the verdict first, and the details folded."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import groupby

from .blocks import FindingText, Kind
from .marks import Tone
from .matrix import Matrix, Row, matrices
from .outline import Check, Outline, tally
from .terminal import printed, printed_closing
from .words import clipped, joined, plural, visible

MAX_BYTES = 900_000
"""GitHub drops a step's summary whole past 1 MiB. This leaves room for what else the step adds."""

_GITHUB_LIMIT = 2**20
_MAX_CELL = 300
_MAX_TEXT = 20_000
_MAX_ROWS = 500
_SIGNS: dict[Tone, str] = {
    "good": "✅",
    "bad": "❌",
    "known": "📌",
    "warn": "🔸",
    "untested": "⚪",
    "broken": "⚠️",
}
# Escapes do not stop GitHub from making links, mentions, emoji and formulas of text. Code does.
_PLAIN_WORD = re.compile(r"""[("']?[^\W_]+(?:[-'][^\W_]+|(?<=\d)[.,]\d+)*[)"']?[,.:;?]?""")


def markdown(outlines: Sequence[Outline], after: int = 0) -> str:
    """`after` is how many bytes the summary holds already."""
    kept, size, left_out = [], after, 0
    for part in _parts(outlines):
        cost = len(part.encode()) + 2
        if size + cost > MAX_BYTES:
            left_out += 1
        else:
            kept.append(part)
            size += cost
    if left_out:
        cut = f"**{plural(left_out, 'more part')} did not fit** in a job summary."
        kept.append(f"{cut} The HTML and JSON reports hold everything.")
    # A blank line ends whatever block the earlier text left open.
    text = ("\n\n" if after else "") + "\n\n".join(kept) + "\n"
    return text if after + len(text.encode()) <= _GITHUB_LIMIT else ""


def _parts(found: Sequence[Outline]) -> Iterator[str]:
    """In order of importance, since the last are the first to be left out."""
    yield "## stepstorm"
    yield _table(("Tested", "Result", "Checks", "Work"), map(_verdict_row, found))
    for outline in found:
        yield from _troubles(outline)
    for matrix in matrices(found):
        yield from _matrix(matrix)
    for outline in found:
        yield from _details(outline)


def _verdict_row(outline: Outline) -> tuple[str, ...]:
    counts = joined(f"{count:,} {mark.word}" for mark, count in tally(outline.finest))
    result = f"{_SIGNS[outline.tone]} **{outline.headline}**"
    return _prose(outline.title), result, counts or "none", _prose(outline.facts)


def _troubles(outline: Outline) -> Iterator[str]:
    if outline.tone == "good":
        return
    yield f"### {_SIGNS[outline.tone]} {_prose(outline.title)}: {outline.headline}"
    if outline.tone == "broken":
        yield _fenced(printed_closing(outline))
    rows = [
        *(("finding", _code(item.id), _prose(item.summary)) for item in outline.findings),
        *(
            ("stale", _code(entry.id), _prose(outline.stale_words("It")))
            for entry in outline.baseline.stale
        ),
        *(("harness error", _code(item.id), _prose(item.summary)) for item in outline.errors),
    ]
    if rows:
        yield _table(("Kind", "Id", "What happened"), rows)


def _matrix(matrix: Matrix) -> Iterator[str]:
    def table(rows: Iterable[Row]) -> str:
        head = (matrix.noun.capitalize(), "Suite", *(_prose(o.title) for o in matrix.columns))
        return _table(head, ((_code(r.id), _prose(r.suite), *map(_cell, r.cells)) for r in rows))

    if not matrix.rows:
        return
    yield f"### {matrix.noun.capitalize()}s of `stepstorm {matrix.command}`"
    if notable := [row for row in matrix.rows if not row.held]:
        yield table(notable)
    if held := [row for row in matrix.rows if row.held]:
        yield _folded(matrix.held_words, table(held))


def _cell(check: Check) -> str:
    return f"{_SIGNS[check.mark.tone]} {check.mark.word}"


def _details(outline: Outline) -> Iterator[str]:
    yield f"### {_prose(outline.title)} in detail"
    if outline.laws:
        by_reducer = groupby(outline.laws, lambda law: law.suite)
        head = ("Reducer", *dict.fromkeys(law.id for law in outline.laws))
        yield _table(head, ((_code(name), *map(_cell, laws)) for name, laws in by_reducer))
    yield from (_item("Finding", "FAIL", item) for item in outline.findings)
    yield from (_item("Harness error", "HARNESS ERROR", item) for item in outline.errors)
    yield from (_item("Advice", "ADVICE", item) for item in outline.advice)
    if known := outline.baseline.known:
        rows = ((_code(k.id), _prose(k.reason), _prose(k.summary)) for k in known)
        table = _table(("Id", "Reason", "What happened"), rows)
        yield _folded(plural(len(known), "known finding"), table)
    if unchecked := outline.baseline.unchecked:
        table = _table(("Id",), ((_code(name),) for name in unchecked))
        yield _folded("Baseline entries that this run could neither confirm nor refute", table)
    if outline.tone != "broken":
        yield _folded("What was covered", _fenced(printed_closing(outline)))


def _item(noun: str, kind: Kind, item: FindingText) -> str:
    name = escape(clipped(visible(item.id), _MAX_CELL))
    return _folded(f"{noun} <code>{name}</code>", _fenced(printed(kind, item)))


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def _table(head: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    rows = list(body)
    lines = (
        "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |"
        for row in (head, ["---"] * len(head), *rows[:_MAX_ROWS])
    )
    rest = f"\n\nAnd {len(rows) - _MAX_ROWS:,} more." if len(rows) > _MAX_ROWS else ""
    return "\n".join(lines) + rest


def _prose(text: str) -> str:
    """Words as they are, and as code whatever might be markup."""
    words = clipped(visible(text), _MAX_CELL).split(" ")
    runs = groupby(filter(None, words), lambda word: bool(_PLAIN_WORD.fullmatch(word)))
    return " ".join(" ".join(run) if plain else _code(" ".join(run)) for plain, run in runs)


def _code(text: str) -> str:
    text = clipped(visible(text), _MAX_CELL)
    ticks, pad = _unused_ticks(text), " " if text.strip("` ") != text or not text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def _fenced(text: str) -> str:
    # Backticks that are indented by four spaces cannot end the block.
    text = re.sub(r"(?m)^ {0,3}(?=```)", "    ", clipped(text, _MAX_TEXT))
    return f"```text\n{text}\n```"


def _unused_ticks(text: str) -> str:
    """The shortest run of backticks that the text does not hold."""
    held = {len(run) for run in re.findall("`+", text)}
    return "`" * next(n for n in range(1, len(text) + 2) if n not in held)
