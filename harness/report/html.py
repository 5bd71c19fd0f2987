"""One HTML file that needs nothing else, and runs no script."""

from collections.abc import Sequence
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ..documents import AnyReport
from .cards import card
from .chart import clock
from .matrix import matrices
from .outline import outlines, stale_words, tally
from .wording import visible
from .words import plural


def html(reports: Sequence[AnyReport]) -> str:
    found = outlines(reports)
    anchors = {
        id(item): f"r{column}-{number}"
        for column, outline in enumerate(found, 1)
        for number, item in enumerate((*outline.findings, *outline.advice), 1)
    }
    page = _environment().get_template("page.html")
    return page.render(
        outlines=found, matrices=matrices(found), anchor=lambda item: anchors[id(item)]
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
    environment.globals.update(card=card, stale_words=stale_words, tally=tally)
    environment.filters.update(clock=clock, lines=_lines, plural=plural)
    return environment


def _shown(value: object) -> object:
    """Every value passes through here, so no template can forget to spell out a control code."""
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _lines(text: str) -> Markup:
    return Markup("\n").join(map(visible, text.split("\n")))
