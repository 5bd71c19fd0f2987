"""Small pieces of prose and layout. Nothing here interprets the text that it is given."""

import json
import re
import shlex
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from rich.text import Text

from ..redaction import SECRETS

# Control characters, line separators, bidirectional overrides and lone surrogates.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NOT_IN_XML = re.compile(r"[\ufffe\uffff]")
_LONGEST_SECRET = 2**16

TEXT_WIDTH = 100


def inert(text: str) -> str:
    """The text on one line, with whatever a terminal would act on spelled out."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def visible(text: str) -> str:
    """The text on one line, with whatever a document may not hold, or would hide, spelled out."""
    return _NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], inert(text))


def line(*parts: str | tuple[str, str]) -> Text:
    """A line of plain parts and (text, style) parts."""
    return Text.assemble(*(inert(p) if isinstance(p, str) else (inert(p[0]), p[1]) for p in parts))


def wrapped(lead: Text, text: str, width: int, style: str = "") -> Iterator[Text]:
    """Text that continues under its own start."""
    rows = textwrap.wrap(inert(text), max(width - lead.cell_len, 30), break_on_hyphens=False)
    for number, row in enumerate(rows or [""]):
        yield (Text(" " * lead.cell_len) if number else lead) + line((row, style))


def command(*words: str) -> str:
    return shlex.join(("stepstorm", *words))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def clipped(text: str, limit: int) -> str:
    """Secrets go first, since a part of one could not be recognised afterwards."""
    if len(text) > limit:
        reach = limit + _LONGEST_SECRET  # What lies beyond cannot show, and may be megabytes.
        text = SECRETS.text(f"{text[:reach]}..." if len(text) > reach else text)
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def quoted(value: object, limit: int = 60) -> str:
    if isinstance(value, str):
        return json.dumps(clipped(value, limit), ensure_ascii=False)
    return clipped(json.dumps(value, ensure_ascii=False, default=str), limit)


def some_of(items: Sequence[str], limit: int) -> str:
    rest = len(items) - limit
    return ", ".join(items[:limit]) + (f" and {rest:,} more" if rest > 0 else "")


def listed(items: Sequence[str], conjunction: str, limit: int | None = None) -> str:
    """As in "a, b or c"."""
    if limit is not None and len(items) > limit:
        return some_of(items, limit)
    return joined((joined(items[:-1]), *items[-1:]), f" {conjunction} ")


def joined(parts: Iterable[object], separator: str = ", ") -> str:
    """The parts that are not empty, false or None."""
    return separator.join(str(part) for part in parts if part)


def duration(ms: float) -> str:
    return f"{ms:g}ms" if abs(ms) < 1000 else f"{ms / 1000:.10g}s"


def ordinal(number: int) -> str:
    suffix = {1: "st", 2: "nd", 3: "rd"}.get(0 if 11 <= number % 100 <= 13 else number % 10, "th")
    return f"{number}{suffix}"
