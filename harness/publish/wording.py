"""The command line's own words, cut into the pieces that other formats quote."""

import re
from collections.abc import Iterable
from itertools import takewhile

from rich.text import Text

from ..chaos import text as chaos_text
from ..chaos.report import ChaosReport
from ..documents import AnyReport
from ..lint.report import LintReport
from ..lint.text import lint_lines
from ..reducers.report import ReducersReport
from ..render.reducers import reducers_lines
from ..render.report import report_lines
from ..render.words import inert

_WIDTH = 100
_LISTS = ("findings", "advice", "errors")
_NOT_IN_XML = re.compile(r"[\ufffe\uffff]")


def visible(text: str) -> str:
    """The text on one line, with whatever a document may not hold, or would hide, spelled out."""
    return _NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], inert(text))


def printed(report: AnyReport) -> str:
    return _text(_rows(report))


def printed_for(report: AnyReport, field: str, item: object) -> str:
    """What the command prints for one of its `findings`, `advice` or `errors`.

    Each command prints these before its summary. So a report that holds the item once and one that
    holds it twice read the same up to the item's end, and no further.
    """
    bare = {name: () for name in _LISTS if hasattr(report, name)} | {"baseline": None}
    once, twice = (_rows(report.model_copy(update=bare | {field: (item,) * n})) for n in (1, 2))
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(once, twice, strict=False))
    return _text(row for row, _ in shared)


def without(text: str, pieces: Iterable[str]) -> str:
    for piece in pieces:
        text = text.replace(piece, "", 1)
    return text.strip("\n")


def _text(rows: Iterable[str]) -> str:
    return "\n".join(rows).strip("\n")


def _rows(report: AnyReport) -> list[str]:
    return [visible(line.plain).rstrip() for line in _lines(report)]


def _lines(report: AnyReport) -> Iterable[Text]:
    match report:
        case ReducersReport():
            return reducers_lines(report, _WIDTH)
        case LintReport():
            return lint_lines(report, _WIDTH)
        case ChaosReport():
            return chaos_text.report_lines(report, _WIDTH)
        case _:
            return report_lines(report, _WIDTH)
