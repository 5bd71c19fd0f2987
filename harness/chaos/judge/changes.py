"""How two pieces of plain data differ, and what a difference says."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from os.path import commonprefix
from typing import Any

from ..faults import ERROR_BODY
from ..large import once_if_large
from ..values import ITEM, Path, leaves, unmatched

ABSENT: Any = type("Absent", (), {"__repr__": lambda self: "absent"})()

_NOTHING = {"None", "nan"}
"""As Python writes a missing value into a text."""
_MISSING = re.compile(rf"\b({'|'.join(sorted(_NOTHING))})\b", re.ASCII)
_LONGEST_SEARCHED = 2**14
_WORD = re.compile(r"[^\W\d_]+|[^\w\s\x00-\x7f]")
"""Letters, or a sign such as an emoji."""


@dataclass(frozen=True, slots=True)
class Change:
    path: Path
    before: Any
    after: Any

    @property
    def is_number(self) -> bool:
        return type(self.after) in (int, float) and type(self.before) in (int, float)

    @property
    def new_words(self) -> set[str]:
        return words_in(self.after) - words_in(self.before)

    @property
    def is_reworded(self) -> bool:
        """Is it another text, in more than its numbers and missing values?"""
        before, after = self.before, self.after
        if not (isinstance(before, str) and isinstance(after, str) and before and after):
            return False
        return after not in _NOTHING and _frame(before) != _frame(after)

    def only_drops(self, values: Iterable[str]) -> bool:
        """Is it the same text with a piece cut out, and one of the values in that piece?"""
        if len(self.before) > _LONGEST_SEARCHED:
            return False
        before, after = self.before, _MISSING.sub("", self.after)
        for value in sorted((it for it in values if it in before), key=lambda it: (-len(it), it)):
            before, after = before.replace(value, "\0"), after.replace(value, "\0")
        before, after = _frame(before), _frame(after)
        rest = after[len(commonprefix([before, after])) :]  # noqa: RUF071 (They are no paths.)
        is_cut = len(after) < len(before) and before.endswith(rest)
        return is_cut and after.count("\0") < before.count("\0")

    @property
    def is_news(self) -> bool:
        """Does it say anything new? Less, fewer and none are what silent loss looks like."""
        before, after = self.before, self.after
        if _is_empty(after):
            return False
        if after in (ERROR_BODY, ERROR_BODY["error"]):
            return _is_empty(before)  # Or else an error was taken for the result.
        if isinstance(after, str) and isinstance(before, str):
            return bool(self.new_words) or _counts_failures(before, after)
        return bool(after > before) if self.is_number else True


def _frame(text: str) -> str:
    return re.sub(r"\d+(\.\d+)?", "0", _MISSING.sub("0", text))


def _is_empty(value: Any) -> bool:
    return value is ABSENT or value in (None, "", [], {})


def _counts_failures(before: str, after: str) -> bool:
    """As do "1 sent, 1 failed" and "sent 1 of 2", in the words of a run in which all went well."""
    if is_token(after):
        return False
    old, new = ([float(n) for n in re.findall(r"\d+", text)] for text in (before, after))
    pairs = list(zip(old, new, strict=False))
    # Two numbers that agreed have come apart.
    has_parted = len(set(pairs)) > len({earlier for earlier, _ in pairs})
    return has_parted or any(later > earlier for earlier, later in pairs)


def is_token(value: Any) -> bool:
    """Such as an id, and no sentence."""
    return isinstance(value, str) and bool(re.fullmatch(r"[\w.:-]+", value, re.ASCII))


@once_if_large
def words_in(value: Any) -> set[str]:
    texts = (leaf for _, leaf in leaves(value) if isinstance(leaf, str))
    words = {word for text in texts for word in _WORD.findall(text)}
    return {word.lower() for word in words - _NOTHING}


@once_if_large
def canonical(value: Any) -> str:
    """Equal for equal data, in whichever order its lists are: parallel work ends in any order."""
    if isinstance(value, dict):
        fields = (f"{json.dumps(key)}:{canonical(value[key])}" for key in sorted(value))
        return "{" + ",".join(fields) + "}"
    if isinstance(value, list):
        return "[" + ",".join(sorted(map(canonical, value))) + "]"
    return json.dumps(float(f"{value:.9g}") if isinstance(value, float) else value)


def changes(before: Any, after: Any, path: Path = ()) -> Iterator[Change]:
    if before is after and before is not ABSENT:
        return
    if isinstance(before, dict) and isinstance(after, dict) and after != ERROR_BODY:
        for key in before | after:
            # A model that has been through a checkpoint writes the None that it first left out.
            if before.get(key) is not None or after.get(key) is not None:
                yield from changes(before.get(key, ABSENT), after.get(key, ABSENT), (*path, key))
    elif isinstance(before, list) and isinstance(after, list):
        gone, new = unmatched(before, after, canonical), unmatched(after, before, canonical)
        # From the end, because the last item of a log or a chat is the one that sums it up.
        while gone or new:
            old, other = (items.pop() if items else ABSENT for items in (gone, new))
            yield from changes(old, other, (*path, ITEM))
    elif before is ABSENT or after is ABSENT or canonical(before) != canonical(after):
        yield Change(path or ("",), before, after)
