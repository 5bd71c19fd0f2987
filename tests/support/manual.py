"""The README and the pages of docs/, read as examples to test. Pages are named from the root."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md"))]

_FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_INTRODUCES_A_FILE = re.compile(r"`(\w+\.py)`:\n\n\Z")


@dataclass(frozen=True)
class Block:
    language: str
    text: str
    line: int
    file: str | None
    """The name under which the paragraph before says to save it."""


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def prose_of(page):
    return _FENCED.sub("", text_of(page))


def all_blocks(page):
    text, found = text_of(page), []
    for fenced in _FENCED.finditer(text):
        before = text[: fenced.start()]
        named = _INTRODUCES_A_FILE.search(before)
        found.append(Block(fenced[1], fenced[2], before.count("\n") + 2, named and named[1]))
    return found


def blocks(page, language):
    return [block.text for block in all_blocks(page) if block.language == language]


def is_excerpt(shown, printed):
    """`...` stands for anything."""
    return bool(re.search(re.escape(shown).replace(r"\.\.\.", ".*"), printed, re.DOTALL))
