"""The files that a report can be written as. Each has a flag of its name.

It imports little, so that `--help` is quick.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .outline import Outline


@dataclass(frozen=True, slots=True)
class Format:
    help: str
    text: Callable[[Sequence["Outline"], Path], str]


def _json(outlines: Sequence["Outline"], path: Path) -> str:
    from .files import json_text

    return json_text(outlines[0].report.model_dump(mode="json"))


def _junit(outlines: Sequence["Outline"], path: Path) -> str:
    from .junit import junit

    return junit(outlines)


def _html(outlines: Sequence["Outline"], path: Path) -> str:
    from .page.html import html

    return html(outlines)


def _markdown(outlines: Sequence["Outline"], path: Path) -> str:
    from .files import is_step_summary
    from .markdown import markdown

    is_shared = is_step_summary(path) and path.is_file()
    return markdown(outlines, after=path.stat().st_size if is_shared else 0)


FORMATS = {
    "json": Format("Also write the result as JSON.", _json),
    "junit": Format("Also write JUnit XML.", _junit),
    "html": Format("Also write a page that works offline.", _html),
    "markdown": Format("Also write Markdown, for a job summary.", _markdown),
}
