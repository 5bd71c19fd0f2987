"""One HTML file that needs nothing else."""

from collections.abc import Sequence
from html import escape

from ..documents import AnyReport
from .outline import outlines
from .wording import printed, visible


def html(reports: Sequence[AnyReport]) -> str:
    parts = (
        f"<h2>{escape(visible(o.title))}: {o.headline}</h2><pre>{escape(printed(o.report))}</pre>"
        for o in outlines(reports)
    )
    return f'<!doctype html><meta charset="utf-8"><title>stepstorm</title>{"".join(parts)}\n'
