"""Finds the secrets that are known, in each form that they take on their way through a program."""

import base64
import html
import json
import re
from bisect import bisect_left, insort
from collections.abc import Iterable, Iterator
from itertools import pairwise
from urllib.parse import quote, quote_plus, unquote

from .names import is_distinctive, is_words
from .patterns import Span

Entry = tuple[str, bool | None]
"""A value, and whether it is surely a secret. None for a public one."""

_SHORTEST = 4
"""A shorter secret is hidden only where its name shows."""
_EDGE = 4
_SHORTEST_PIECE = 6
_LONGEST_PIECE = 256
_ELLIPSIS = re.compile(r"\.{3,}|…")
_JOINED = re.compile(r"(?<=\w)|(?<=\w[./-])")
_CONTINUED = re.compile(r"\w|[./-]\w")
_DEFAULTS = frozenset(
    """password secret token test testing admin root user guest postgres mysql redis default local
    example dummy fake empty unused changeme approve approved accept confirm""".split()  # noqa: SIM905
)
"""Stand-ins that guard nothing, and that texts are full of."""


class KnownValues:
    """One pass over a text finds them all, however many there are."""

    def __init__(self) -> None:
        self._is_certain: dict[str, bool] = {}
        self._values: dict[str, str] = {}
        """Of each form."""
        self._lengths: dict[str, frozenset[int]] = {}
        """Of the forms that start with these characters."""
        self._tails: set[str] = set()
        self._forwards: list[str] = []
        self._backwards: list[str] = []
        self.public: set[str] = set()
        """Ids and names. A value among them is hidden only if it is surely a secret."""

    def __contains__(self, value: str) -> bool:
        return value in self._is_certain and (self._is_certain[value] or value not in self.public)

    def add(self, value: str, *, is_certain: bool) -> None:
        if len(value) < _SHORTEST or value.lower() in _DEFAULTS:
            return
        is_new, distinctive = value not in self._is_certain, is_distinctive(value)
        was_certain = self._is_certain.get(value, False)
        self._is_certain[value] = was_certain or (is_certain and distinctive)
        for form in _forms(value, distinctive) if is_new else ():
            if len(form) >= _SHORTEST and (not distinctive or is_distinctive(form)):
                self._values.setdefault(form, value)
                head = form[:_EDGE]  # A new set, since another thread may be reading the old.
                self._lengths[head] = self._lengths.get(head, frozenset()) | {len(form)}
                self._tails.add(form[-_EDGE:])
        if is_certain and distinctive and not was_certain:
            insort(self._forwards, value)
            insort(self._backwards, value[::-1])

    def entries(self) -> set[Entry]:
        return {*self._is_certain.items(), *((name, None) for name in self.public)}

    def update(self, entries: Iterable[Entry]) -> None:
        for value, is_certain in entries:
            if is_certain is None:
                self.public.add(value)
            else:
                self.add(value, is_certain=is_certain)

    def spans(self, text: str, *, words_too: bool) -> Iterator[Span]:
        """With `words_too`, also a secret that is short or a plain word, where it stands alone."""
        lengths, reached = self._lengths, 0
        for start in range(len(text) if lengths else 0):
            for length in lengths.get(text[start : start + _EDGE], ()):
                end = start + length
                is_likely = reached < end <= len(text) and text[end - _EDGE : end] in self._tails
                if is_likely and self._is_at(text, start, end, words_too):
                    reached = end
                    yield Span(start, end)
        yield from self._cut_short(text)

    def _is_at(self, text: str, start: int, end: int, words_too: bool) -> bool:
        form = text[start:end]
        if self._values.get(form, "") not in self:
            return False
        return is_distinctive(form) or (
            words_too and not _JOINED.match(text, start) and not _CONTINUED.match(text, end)
        )

    def _cut_short(self, text: str) -> Iterator[Span]:
        """pydantic and pytest leave the two ends of a long value, with dots between them."""
        dots = [found.span() for found in _ELLIPSIS.finditer(text)]
        for (_, start), (end, _) in pairwise([(0, 0), *dots, (len(text), 0)]) if dots else ():
            if end < len(text):
                size = _beginning(text[start:end][-_LONGEST_PIECE:], self._forwards)
                yield from [Span(end - size, end)] if size else ()
            if start:
                size = _beginning(text[start:end][:_LONGEST_PIECE][::-1], self._backwards)
                yield from [Span(start, start + size)] if size else ()


def _beginning(text: str, ordered: list[str]) -> int:
    """The length of the longest end of the text with which one of these begins."""
    for start in range(len(text) - _SHORTEST_PIECE + 1):
        piece = text[start:]
        place = bisect_left(ordered, piece)
        if place < len(ordered) and ordered[place].startswith(piece) and not is_words(piece):
            return len(piece)
    return 0


def _forms(value: str, distinctive: bool) -> set[str]:
    data = value.encode(errors="backslashreplace")
    forms = {value, " ".join(value.split()), unquote(value), html.escape(value), repr(data)[2:-1]}
    forms |= {quote(data, safe) for safe in ("", "/", "!$&'()*+,;=:@/?")} | {quote_plus(data)}
    escaped = {value}
    for _ in range(2):  # A body within an error's message is escaped twice.
        escaped = {form for text in escaped for form in _escapes(text)}
        forms |= escaped
    if distinctive:
        forms |= {value.lower(), value.upper()}
        forms |= {line.strip() for line in value.splitlines() if len(line) >= 40}
    if len(data) >= 6:
        forms |= {data.hex(), *_in_base64(data)}
    return forms


def _escapes(text: str) -> set[str]:
    in_json = json.dumps(text)[1:-1]
    in_python = (repr(text)[1:-1], repr(f'{text}"')[1:-2])
    unicode = json.dumps(text, ensure_ascii=False)[1:-1]
    return {in_json, in_json.replace("/", r"\/"), unicode, *in_python}


def _in_base64(data: bytes) -> Iterator[str]:
    """Alone, and at each of the three offsets that it can have within a longer text."""
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(data).decode()
        for offset in range(3):
            whole = encode(bytes(offset) + data).decode()
            yield whole[(offset * 4 + 2) // 3 : (offset + len(data)) * 4 // 3]
