"""Which column each value of an SQL statement is for."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

_STATEMENT = re.compile(r"\s*(?:insert|update|replace|merge|with|select|alter|create)\s", re.I)
_SLOT = r"\?\d{0,4}|%s|%\(\w{1,80}\)s|(?<!:)[$:]\w{1,80}"
_TOKEN = re.compile(rf"'(?:[^']|'')*+'?|{_SLOT}|\w+|[(),=]")
_INSERT = re.compile(r"(?i)\binto\s{1,40}[^\s(]{1,200}\s{0,40}\(([^()]*+)\)\s*+values\b")
_ROWS = (list, tuple, dict)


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
    given = next((part for part in parts if type(part) in _ROWS and part), None)
    if not text or not given:
        return
    turn, names = count(1), {}
    for column, token in _values(text):
        if not token[0].startswith("'"):
            label = token[0].removesuffix("s") if token[0][0] == "%" else token[0]
            names[label.strip("?$:%()") or str(next(turn))] = column
    is_many = type(given) is not dict and all(type(row) in _ROWS for row in given)
    for row in given if is_many else [given]:
        labelled = row.items() if type(row) is dict else enumerate(row, start=1)
        yield from ((names.get(str(label), ""), value) for label, value in labelled)
