"""One HTML file that needs nothing else, and runs no script."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ..bugs import BugText, harm_rank, is_link, known_without_bug, reason_for
from ..outline import Outline, matrices, tally
from ..terminal import printed, printed_closing
from ..words import plural, visible
from .chart import chart, clock


def html(outlines: Sequence[Outline], path: Path) -> str:
    anchors = {
        item: f"r{column}-{number}"
        for column, outline in enumerate(outlines, 1)
        for number, item in enumerate((*outline.findings, *outline.advice), 1)
    }
    page = _environment().get_template("page.html")
    runs = [outline for outline in outlines if outline.command == "run" and outline.catalogued]
    bugs = {bug.id: bug for it in runs for bug in (*it.bugs, *it.baseline.bugs)}
    return page.render(
        outlines=outlines,
        matrices=matrices(outlines),
        anchor=anchors.get,
        runs=runs,
        compared=sorted(bugs.values(), key=harm_rank) if len(runs) > 1 else [],
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals.update(
        chart=chart, printed=printed, printed_closing=printed_closing, tally=tally
    )
    environment.globals.update(
        BugText=BugText, is_link=is_link, known_without_bug=known_without_bug, reason_for=reason_for
    )
    environment.filters.update(
        clock=clock,
        code_spans=_code_spans,
        lines=_lines,
        plural=plural,
        kind=lambda it: type(it).__name__,
    )
    return environment


def _shown(value: object) -> object:
    """Every value passes through here, so no template can forget to spell out a control code."""
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _lines(text: str) -> Markup:
    return Markup("\n").join(map(visible, text.split("\n")))


def _code_spans(text: str) -> Markup:
    """What the catalogue puts between backticks is code. All of it stays text."""
    parts = enumerate(re.split("`([^`]+)`", visible(text)))
    return Markup().join(Markup("<code>{}</code>").format(it) if n % 2 else it for n, it in parts)
