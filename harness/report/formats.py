"""The files that a report can be written as, beside its own JSON. Each has a flag of its name.

It imports little, so that `--help` is quick.
"""

from pathlib import Path
from pkgutil import resolve_name

FORMATS = {
    "junit": ("junit:junit", "Also write JUnit XML."),
    "html": ("page.html:html", "Also write a page that works offline."),
    "markdown": ("markdown:markdown", "Also write Markdown, for a job summary."),
}
"""The function in this package that makes the text from outlines and a path, and the help."""


def text_of(name: str, outlines: object, path: Path) -> str:
    text: str = resolve_name(f"{__package__}.{FORMATS[name][0]}")(outlines, path)
    return text
