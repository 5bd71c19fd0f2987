"""GitHub's Markdown, for a job summary: the verdict first, and the details folded."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import count, groupby
from pathlib import Path

from .blocks import FindingText, Kind
from .bugs import BugText, is_link, known_without_bug, reason_for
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
_CODE_SPAN = re.compile(r"(?<!\S)(\(?)`([^`]+)`((?:'s)?\)?[,.:;?]?)(?!\S)")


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
    return prose(outline.title), result, counts or "none", prose(outline.facts)


def _troubles(outline: Outline) -> Iterator[str]:
    if outline.tone == "good" and not outline.possible:
        return
    yield f"### {_SIGNS[outline.tone]} {prose(outline.title)}: {outline.headline}"
    if outline.tone == "broken":
        yield _fenced(printed_closing(outline))
    noun = "unknown finding" if outline.catalogued else "finding"
    rows = [(noun, it.id, it.summary) for it in outline.loose]
    rows += (("stale", it.id, outline.stale_words(it.id, "It")) for it in outline.baseline.stale)
    rows += (("harness error", it.id, it.summary) for it in outline.errors)
    if rows:
        cells = ((kind, _code(name), prose(said)) for kind, name, said in rows)
        yield table(("Kind", "Id", "What happened"), cells)
    yield from map(_bug, outline.failing)
    if outline.possible:
        yield "The graph can meet these bugs of its engine. They do not change the result."
        yield from map(_bug, outline.possible)


def _bug(text: BugText) -> str:
    bug = text.bug
    links = joined(f"<{url}>" if is_link(url) else _code(url) for url in bug.upstream)
    rows = [("bug", _code(bug.id)), ("harm", prose(bug.harm))]
    rows += ((label, _with_code(said)) for label, said in text.rows)
    rows.append(("upstream", links))
    items = [f"- **{label.capitalize()}:** {said}" for label, said in rows if said]
    if text.findings:
        items.append("- **Findings:**")
        items += (f"  - {_code(it.id)}: {prose(it.summary)}" for it in text.findings)
    return "\n".join((f"#### {_with_code(bug.title or bug.id, _MAX_CELL)}", "", *items))


def _matrix(matrix: Matrix) -> Iterator[str]:
    def of(rows: Iterable[Row]) -> str:
        head = (matrix.noun.capitalize(), "Suite", *(prose(o.title) for o in matrix.columns))
        return table(head, ((_code(r.id), prose(r.suite), *map(_cell, r.cells)) for r in rows))

    yield f"### {matrix.noun.capitalize()}s of `stepstorm {matrix.command}`"
    if notable := [row for row in matrix.rows if not row.held]:
        yield of(notable)
    if held := [row for row in matrix.rows if row.held]:
        yield _folded(matrix.held_words, of(held))


def _cell(check: Check) -> str:
    return f"{_SIGNS[check.mark.tone]} {check.mark.word}"


def _details(outline: Outline) -> Iterator[str]:
    yield f"### {prose(outline.title)} in detail"
    if outline.laws:
        by_reducer = groupby(outline.laws, lambda law: law.suite)
        head = ("Reducer", *dict.fromkeys(law.id for law in outline.laws))
        yield table(head, ((_code(name), *map(_cell, laws)) for name, laws in by_reducer))
    yield from (_remark(kind, item) for kind, item in outline.remarks)
    if bugs := outline.baseline.bugs:
        said = (
            (it, (it.harm, it.title, it.workaround, reason_for(it, outline.baseline)))
            for it in bugs
        )
        cells = ((_code(it.id), *map(_with_code, words)) for it, words in said)
        columns = ("Bug", "Harm", "What breaks", "Workaround", "Reason")
        yield _folded(plural(len(bugs), "known bug"), table(columns, cells))
    if known := known_without_bug(outline.baseline):
        rows = ((_code(k.id), prose(k.reason), prose(k.summary)) for k in known)
        head = ("Id", "Reason", "What happened")
        yield _folded(plural(len(known), "known finding"), table(head, rows))
    if unchecked := outline.baseline.unchecked:
        ids = table(("Id",), ((_code(name),) for name in unchecked))
        yield _folded("Baseline entries that this run could neither confirm nor refute", ids)
    if outline.tone != "broken":
        yield _folded("What was covered", _fenced(printed_closing(outline)))


def _remark(kind: Kind, item: FindingText) -> str:
    name, bug = (escape(clipped(visible(it or ""), _MAX_CELL)) for it in (item.id, item.bug))
    noun = "Finding" if kind == "FAIL" else kind.capitalize()
    heading = f"{noun} <code>{name}</code>" + (bug and f" of the bug <code>{bug}</code>")
    return _folded(heading, _fenced(printed(kind, item)))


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


def prose(text: str, limit: int = _MAX_CELL) -> str:
    """Words as they are, and as code whatever might be markup."""
    words = clipped(visible(text), limit).split(" ")
    runs = groupby(filter(None, words), lambda word: bool(_PLAIN_WORD.fullmatch(word)))
    return " ".join(" ".join(run) if plain else _code(" ".join(run)) for plain, run in runs)


def _with_code(text: str, limit: int = _MAX_TEXT) -> str:
    """Prose in which what stands between backticks is code, as in the catalogue."""
    rest = clipped(visible(text), limit)
    parts: list[str] = []
    while span := _CODE_SPAN.search(rest):
        parts += (prose(rest[: span.start()], limit), f"{span[1]}{_code(span[2])}{span[3]}")
        rest = rest[span.end() :]
    return joined((*parts, prose(rest, limit)), " ")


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
