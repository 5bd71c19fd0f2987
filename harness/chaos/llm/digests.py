"""What a prompt says, apart from what differs between two runs that do the same work."""

import hashlib
import re
from collections.abc import Iterable
from functools import lru_cache

_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_CALENDAR = re.compile(
    rf"\b(?:{_DAY} (?:of )?{_MONTH}|{_MONTH}(?:\.? +{_DAY})?"
    r"|(?:\d\d? ?)?[ap]m|morning|afternoon|evening|night"
    r"|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
    r"|(?:date)?time\([\d, ]+|\d+ ?(?:m?s|sec(?:ond)?s?))\b",
    re.IGNORECASE,
)
_WORD = re.compile(r"\w+(?:[-.:/+]+\w+)*")
_VARYING = re.compile(
    r"\d{4}|\d\D+\d"  # More than one small number.
    r"|(?:^|[-_.:/])[0-9a-fA-F]{4,}(?:$|[-_.:/])"
    r"|(?:[A-Z]{2}[a-z].*){2}|\d[A-Za-z]{3}"  # Random letters.
)
_CONSONANTS = "bcdfghjklmnpqrtvwxz"
"""They spell no word that an application could look for."""


@lru_cache(256)
def steady(text: str) -> str:
    """Its words, with a 0 for each id, date, time and duration."""
    words = _WORD.findall(_CALENDAR.sub("0", text))
    return " ".join("0" if len(word) > 64 or _VARYING.search(word) else word for word in words)


def digest(texts: Iterable[str]) -> str:
    """In hex. The order of the words does not count, since parallel work ends in any order."""
    words = sorted(word for text in texts for word in steady(text).split())
    return hashed(*words)


def hashed(*parts: object) -> str:
    text = "\0".join(map(str, parts))
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=10).hexdigest()


def spelled(hexadecimal: str) -> str:
    """As a word, which neither `steady` nor the judge takes for a generated id."""
    return "z" + "".join(
        _CONSONANTS[it % len(_CONSONANTS)] for it in bytes.fromhex(hexadecimal)[:7]
    )


def label(name: str) -> str:
    """For a choice's name. LangChain ends the name of an untitled schema with random digits."""
    return re.sub(r"(?<=^response_format)_[0-9a-f]{4}$", "", name)
