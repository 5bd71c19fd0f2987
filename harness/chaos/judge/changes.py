"""How two pieces of plain data differ, and what a difference says."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..play.exchanges import ERROR_BODY
from ..values import ITEM, Path, leaves

ABSENT: Any = type("Absent", (), {"__repr__": lambda self: "absent"})()

TROUBLE = re.compile(
    r"abort|cancel|could ?n.?t|declin|defer|degrad|drain|error|exception|fail|incomplete|interrupt"
    r"|partial|paus|pending|refus|reject|retry|review|skip|sorry|stopped|time[d_ ]*out|unable"
    r"|unavailable|unknown|unsent|warn",
    re.IGNORECASE,
)
_NOTHING = {"none", "null", "nan"}


@dataclass(frozen=True, slots=True)
class Change:
    path: Path
    before: Any
    after: Any

    @property
    def admits_trouble(self) -> bool:
        """Does it say, in so many words, that something went wrong?"""
        if self.after in (ERROR_BODY, ERROR_BODY["error"]):  # An error was taken for a result.
            return bool(TROUBLE.search(" ".join(self.path)))
        if isinstance(self.after, bool):
            return self.before is True or bool(self.after and TROUBLE.search(self.path[-1]))
        return any(TROUBLE.search(word) for word in _words(self.after) - _words(self.before))

    @property
    def is_news(self) -> bool:
        """Does it say anything new? Less, fewer and none are what silent loss looks like."""
        before, after = self.before, self.after
        if after is ABSENT or after in (None, "", [], {}):
            return False
        if after in (ERROR_BODY, ERROR_BODY["error"]):
            return self.admits_trouble
        if isinstance(after, str) and isinstance(before, str):
            return bool(_words(after) - _words(before)) or _counts_failures(before, after)
        if type(after) in (int, float) and type(before) in (int, float):
            return bool(after > before)
        return True


def _counts_failures(before: str, after: str) -> bool:
    """As do "1 sent, 1 failed" and "sent 1 of 2", in the words of a run in which all went well."""
    if " " not in after:
        return False
    old, new = (map(float, re.findall(r"\d+", text)) for text in (before, after))
    shares = re.findall(r"(\d+) ?(?:of|out of|/) ?(\d+)", after)
    has_risen = any(later > earlier for earlier, later in zip(old, new, strict=False))
    return has_risen or any(part != whole for part, whole in shares)


def _words(value: Any) -> set[str]:
    texts = (leaf for _, leaf in leaves(value) if isinstance(leaf, str))
    return {word for text in texts for word in re.findall(r"[^\W\d_]+", text.lower())} - _NOTHING


def canonical(value: Any) -> str:
    """Equal for equal data, in whichever order its lists are: parallel work ends in any order."""
    if isinstance(value, dict):
        return (
            "{"
            + ",".join(f"{json.dumps(key)}:{canonical(value[key])}" for key in sorted(value))
            + "}"
        )
    if isinstance(value, list):
        return "[" + ",".join(sorted(map(canonical, value))) + "]"
    return json.dumps(float(f"{value:.9g}") if isinstance(value, float) else value)


def changes(before: Any, after: Any, path: Path = ()) -> Iterator[Change]:
    if isinstance(before, dict) and isinstance(after, dict) and after != ERROR_BODY:
        for key in before | after:
            # A model that has been through a checkpoint writes the None that it first left out.
            if before.get(key) is not None or after.get(key) is not None:
                yield from changes(before.get(key, ABSENT), after.get(key, ABSENT), (*path, key))
    elif isinstance(before, list) and isinstance(after, list):
        gone, new = _unmatched(before, after), _unmatched(after, before)
        # From the end, because the last item of a log or a chat is the one that sums it up.
        while gone or new:
            old, other = (items.pop() if items else ABSENT for items in (gone, new))
            yield from changes(old, other, (*path, ITEM))
    elif before is ABSENT or after is ABSENT or canonical(before) != canonical(after):
        yield Change(path or ("",), before, after)


def _unmatched(items: list[Any], others: list[Any]) -> list[Any]:
    spare = Counter(map(canonical, others))
    unmatched = []
    for item in items:
        spare[text := canonical(item)] -= 1
        if spare[text] < 0:
            unmatched.append(item)
    return unmatched
