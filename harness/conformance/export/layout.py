"""Lay source text out, in either language."""

import re
import textwrap
from collections.abc import Iterable
from itertools import pairwise

WIDTH = 100
_LONGEST_PARAGRAPH = 6
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')
_COMMENT = re.compile(r'""".*?"""|(?:^|\s)(?:#|//)[^\n]*', re.DOTALL)


def header(lines: Iterable[str], mark: str) -> str:
    # A line break of any kind would end the comment, and make code of what follows.
    safe = ("".join(c if c.isprintable() else " " for c in text) for text in lines)
    wrap = textwrap.TextWrapper(WIDTH, f"{mark} ", f"{mark}   ", break_long_words=False)
    wrap.break_on_hyphens, wrap.max_lines = False, _LONGEST_PARAGRAPH
    return "\n".join(map(wrap.fill, safe))


def names_in(code: str) -> set[str]:
    """The free-standing identifiers of some code, without the words of its strings."""
    bare = _COMMENT.sub("", _STRING.sub("''", code.replace('"""', "\0")).replace("\0", '"""'))
    return set(re.findall(r"(?<![\w])(?<![^.]\.)[A-Za-z_]\w*", bare))


def listed(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def indented(statements: Iterable[str], by: str) -> str:
    return textwrap.indent("\n".join(filter(None, statements)), by)


def wrapped(line: str, step: str) -> list[str]:
    """Break a long statement at the commas of its last bracket."""
    masked = _STRING.sub(lambda string: "_" * len(string[0]), line).rstrip(";,")
    if len(line) <= WIDTH or masked[-1] not in ")]}" or "#" in masked or "//" in masked:
        return [line]
    cuts, depth = [len(masked) - 1], 0
    for place in reversed(range(len(masked))):
        depth += (masked[place] in ")]}") - (masked[place] in "([{")
        if depth == 0 or (depth == 1 and masked[place] == ","):
            cuts.insert(0, place)
        if depth == 0:
            break
    items = [line[left + 1 : right].strip() for left, right in pairwise(cuts)]
    # A last comma would make a tuple of a bracketed expression, and spoil a comprehension.
    if depth or not any(items) or re.search(r" for |lambda \w+,", masked):
        return [line]
    margin = line[: len(line) - len(line.lstrip())]
    comma = "," if items[1:] else ""
    inner = (
        part for item in items if item for part in wrapped(f"{margin}{step}{item}{comma}", step)
    )
    return [line[: cuts[0] + 1], *inner, margin + line[cuts[-1] :]]


def tidied(code: str, step: str) -> str:
    return "\n".join(part for line in code.split("\n") for part in wrapped(line, step))
