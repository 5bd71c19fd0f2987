"""GitHub's Markdown, for a job summary: the verdict first, and the details folded."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import count, groupby
from pathlib import Path

from .files import is_step_summary
from .outline import Check, Matrix, Outline, Row, Tone, matrices, tally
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


def markdown(outlines: Sequence[Outline], path: Path) -> str:
    # Earlier commands of a GitHub step may have filled a part of its summary.
    after = path.stat().st_size if is_step_summary(path) and path.is_file() else 0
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
    yield table(("Tested", "Result", "Checks", "Work"), map(_verdict_row, found))
    for outline in found:
        yield from _troubles(outline)
    for matrix in matrices(found):
        yield from _matrix(matrix)
    for outline in found:
        yield from _details(outline)


def _verdict_row(outline: Outline) -> tuple[str, ...]:
    counts = joined(f"{n:,} {mark.word}" for mark, n in tally(outline.finest))
    result = f"{_SIGNS[outline.tone]} **{outline.headline}**"
    return _prose(outline.title), result, counts or "none", _prose(outline.facts)


def _troubles(outline: Outline) -> Iterator[str]:
    if outline.tone == "good":
        return
    yield f"### {_SIGNS[outline.tone]} {_prose(outline.title)}: {outline.headline}"
    if outline.tone == "broken":
        yield _fenced(printed_closing(outline))
    rows = [("finding", it.id, it.summary) for it in outline.findings]
    rows += (("stale", it.id, outline.stale_words("It")) for it in outline.baseline.stale)
    rows += (("harness error", it.id, it.summary) for it in outline.errors)
    if rows:
        cells = ((kind, _code(name), _prose(said)) for kind, name, said in rows)
        yield table(("Kind", "Id", "What happened"), cells)


def _matrix(matrix: Matrix) -> Iterator[str]:
    def of(rows: Iterable[Row]) -> str:
        head = (matrix.noun.capitalize(), "Suite", *(_prose(o.title) for o in matrix.columns))
        return table(head, ((_code(r.id), _prose(r.suite), *map(_cell, r.cells)) for r in rows))

    yield f"### {matrix.noun.capitalize()}s of `stepstorm {matrix.command}`"
    if notable := [row for row in matrix.rows if not row.held]:
        yield of(notable)
    if held := [row for row in matrix.rows if row.held]:
        yield _folded(matrix.held_words, of(held))


def _cell(check: Check) -> str:
    return f"{_SIGNS[check.mark.tone]} {check.mark.word}"


def _details(outline: Outline) -> Iterator[str]:
    yield f"### {_prose(outline.title)} in detail"
    if outline.laws:
        by_reducer = groupby(outline.laws, lambda law: law.suite)
        head = ("Reducer", *dict.fromkeys(law.id for law in outline.laws))
        yield table(head, ((_code(name), *map(_cell, laws)) for name, laws in by_reducer))
    for kind, item in outline.remarks:
        name = escape(clipped(visible(item.id), _MAX_CELL))
        noun = "Finding" if kind == "FAIL" else kind.capitalize()
        yield _folded(f"{noun} <code>{name}</code>", _fenced(printed(kind, item)))
    if known := outline.baseline.known:
        rows = ((_code(k.id), _prose(k.reason), _prose(k.summary)) for k in known)
        head = ("Id", "Reason", "What happened")
        yield _folded(plural(len(known), "known finding"), table(head, rows))
    if unchecked := outline.baseline.unchecked:
        ids = table(("Id",), ((_code(name),) for name in unchecked))
        yield _folded("Baseline entries that this run could neither confirm nor refute", ids)
    if outline.tone != "broken":
        yield _folded("What was covered", _fenced(printed_closing(outline)))


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>"


def table(head: Sequence[str], body: Iterable[Sequence[str]]) -> str:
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
    held = {len(run) for run in re.findall("`+", text)}
    ticks = "`" * next(n for n in count(1) if n not in held)
    pad = " " if text.strip("` ") != text or not text else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def _fenced(text: str) -> str:
    # Backticks that are indented by four spaces cannot end the block.
    text = re.sub(r"(?m)^ {0,3}(?=```)", "    ", clipped(text, _MAX_TEXT))
    return f"```text\n{text}\n```"
