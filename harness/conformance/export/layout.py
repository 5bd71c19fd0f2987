"""Lay source text out, in either language."""

import re
import textwrap
from collections.abc import Iterable
from itertools import pairwise

from .reproduction import Reproduction

WIDTH = 100
WATCHING = "The rest only makes the calls, keeps the notes and compares them."
_LONGEST_SUMMARY = 600
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')
_COMMENT = re.compile(r'""".*?"""|(?:^|\s)(?:#|//)[^\n]*', re.DOTALL)


def header(repro: Reproduction, mark: str, usage: str) -> str:
    replay = repro.replay
    seen = f"Seen on {replay.target.name} {replay.target.version}: {repro.summary}"
    retimed = repro.seconds and repro.scenario.graph != replay.scenario.graph
    paragraphs = (
        f"{replay.check}: {repro.rule}",
        textwrap.shorten(seen, _LONGEST_SUMMARY) + " (waits are rescaled below)" * bool(retimed),
        f"{usage} It exits 1 if the bug shows, 0 if it does not, and 2 if the script itself broke.",
    )
    # A line break of any kind would end the comment, and make code of what follows.
    safe = ("".join(c if c.isprintable() else " " for c in text) for text in paragraphs)
    plain = (re.sub(r"stepstorm(\.\w+)*\.(?=\w)", "", text) for text in safe)
    wrapped = (textwrap.indent(textwrap.fill(text, WIDTH - 3), f"{mark} ") for text in plain)
    return f"\n{mark}\n".join(wrapped)


def predictions(repro: Reproduction) -> list[tuple[str, str, list[str]]]:
    """The name, meaning and lines of a script's two constants."""
    return [
        ("EXPECTED", "What the notes below record on an engine without the bug:", repro.expected),
        ("FAULTY", "What they record when the bug shows:", repro.faulty),
    ]


def names_in(code: str) -> set[str]:
    """The free-standing identifiers of some code, without the words of its strings."""
    bare = _COMMENT.sub("", _STRING.sub("''", code.replace('"""', "\0")).replace("\0", '"""'))
    return set(re.findall(r"(?<![\w])(?<![^.]\.)[A-Za-z_]\w*", bare))


def listed(items: Iterable[str]) -> str:
    return f"[{', '.join(items)}]"


def indented(statements: Iterable[str], by: str) -> str:
    return textwrap.indent("\n".join(filter(None, statements)), by)


def wrapped(line: str) -> list[str]:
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
    margin, step = line[: len(line) - len(line.lstrip())], "  " if line.endswith(";") else "    "
    comma = "," if items[1:] else ""
    inner = (part for item in items if item for part in wrapped(f"{margin}{step}{item}{comma}"))
    return [line[: cuts[0] + 1], *inner, margin + line[cuts[-1] :]]


def tidied(code: str) -> str:
    return "\n".join(part for line in code.split("\n") for part in wrapped(line))


def quoted_lines(name: str, literals: list[str], indent: str) -> str:
    """A list of string literals, in single quotes where that spares escapes."""
    plain = [
        "'" + text[1:-1].replace('\\"', '"') + "'"
        if '\\"' in text and "'" not in text and "\\\\" not in text
        else text
        for text in literals
    ]
    if len(plain) < 2:
        return f"{name} = [{''.join(plain)}]"
    return "\n".join((f"{name} = [", *(f"{indent}{text}," for text in plain), "]"))
