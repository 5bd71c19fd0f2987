"""The command line's own words, cut into the pieces that other formats quote."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from ..documents import AnyReport, lines_of
from .words import inert

_WIDTH = 100
_LISTS = ("findings", "advice", "errors", "reducers", "trials")
_NOT_IN_XML = re.compile(r"[\ufffe\uffff]")


def visible(text: str) -> str:
    """The text on one line, with whatever a document may not hold, or would hide, spelled out."""
    return _NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], inert(text))


def printed(report: AnyReport) -> str:
    return _text(_rows(report))


def printed_for(report: AnyReport, field: str, item: object) -> str:
    """What the command prints for one of its `findings`, `advice` or `errors`.

    The text of a report that holds the item once parts from that of a report without it where the
    item begins, and from that of a report that holds it twice where the item ends.
    """
    bare = {name: () for name in _LISTS if hasattr(report, name)} | {"baseline": None}

    def rows(times: int) -> Iterator[str]:
        return _rows(report.model_copy(update=bare | {field: (item,) * times}))

    once = list(_shared(rows(1), rows(2)))
    return _text(once[len(list(_shared(once, rows(0)))) :])


def without(text: str, pieces: Iterable[str]) -> str:
    for piece in pieces:
        text = text.replace(piece, "", 1)
    return text.strip("\n")


def _text(rows: Iterable[str]) -> str:
    return "\n".join(rows).strip("\n")


def _shared(one: Iterable[str], other: Iterable[str]) -> Iterator[str]:
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
    return (row for row, _ in pairs)


def _rows(report: AnyReport) -> Iterator[str]:
    return (visible(line.plain).rstrip() for line in lines_of(report, _WIDTH))
