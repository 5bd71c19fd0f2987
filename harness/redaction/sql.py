"""Which column each value of an SQL statement is for."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

_STATEMENT = re.compile(r"\s*(?:insert|update|replace|merge|with|select|alter|create)\s", re.I)
_SLOT = r"\?\d{0,4}|%s|[$:]\d{1,4}"
_TOKEN = re.compile(rf"'(?:[^']|'')*+'?|{_SLOT}|\w+|[(),=]")
_INSERT = re.compile(r"(?i)\binto\s{1,40}[^\s(]{1,200}\s{0,40}\(([^()]*+)\)\s*+values\b")


def _values(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each literal and placeholder, after the name of its column if that shows."""
    insert = _INSERT.search(text)
    columns = insert[1].split(",") if insert else []
    name, depth, place = "", 0, 0
    for token in _TOKEN.finditer(text, insert.end() if insert else 0):
        word = token[0]
        if word in "(),":
            depth += {"(": 1, ")": -1}.get(word, 0)
            place = place + (word == "," and depth == 1) if depth else 0
        elif word[0] in "'?%$:":
            yield columns[place].strip() if depth > 0 and place < len(columns) else name, token
        elif word != "=":
            name = word


def literals(text: str) -> Iterator[tuple[str, int, int]]:
    """The column, start and end of each string that is written into an INSERT."""
    for column, token in _values(text) if _INSERT.search(text) else ():
        if token[0].startswith("'"):
            yield column, token.start() + 1, token.end() - 1


def bound(parts: Sequence[Any]) -> Iterator[tuple[str, Any]]:
    """If a statement and its parameters are among these, each parameter after its column."""
    text = next((part for part in parts if type(part) is str and _STATEMENT.match(part)), "")
    given = next((part for part in parts if type(part) in (list, tuple) and part), None)
    if not text or not given:
        return
    turn = count()
    slots = [
        (column, int(token[0][1:]) - 1 if token[0][1:].isdigit() else next(turn))
        for column, token in _values(text)
        if not token[0].startswith("'")
    ]
    names = {place: column for column, place in slots}
    for row in given if all(type(row) in (list, tuple) for row in given) else [given]:
        yield from ((names.get(place, ""), value) for place, value in enumerate(row))
