"""Makes a value of the expected shape: by its name, by the request, and by the code's tests."""

import hashlib
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from pydantic import PydanticUserError, TypeAdapter

from ..choices import Choose
from ..llm.schemas import value_for
from .shapes import Lacking, Shape

_DEEPEST = 12
_FAILURE = re.compile(r"(^|_)(err|errors?|error_\w+|exception|failure|failed_\w+|warnings?)$")
_NEXT_PAGE = re.compile(r"(^|_)(next|cursor|has_more|has_next|continuation)(_|$)")
_GOOD = re.compile(
    r"ok|succe\w+|complete\w*|done|finished|ready|active|approved|paid|confirmed", re.IGNORECASE
)
_BAD = re.compile(r"fail\w*|error\w*|cancel\w*|declined|denied|expired|rejected", re.IGNORECASE)
_WAITING = re.compile(r"pending|queued|running|processing|in.progress|new|open|unpaid", re.I)
_LISTS = re.compile(r"(?<![su])s$|^data$|list$")
# The first that fits the name, in snake case. In a text, {} stands for an id.
_BY_NAME: dict[str, Any] = {
    r"status_code$": 200,
    r"(^|_)(id|uuid|sid|ref|reference|key|token|secret|number|code|sku|ts|hash)$": "{}",
    r"(^|_)(status|state)$": "succeeded",
    r"^(is|has|can)_|^(ok|success|valid|available|in_stock|eligible|approved|active)$": True,
    r"(^|_)(url|uri|link|href|location)$": "{origin}/invented/{}",
    r"email$": "someone@example.com",
    r"(^|_)date$": "2099-01-01",
    r"_at$|(^|_)(time|timestamp)$": "2099-01-01T00:00:00+00:00",
    r"currency$": "usd",
    r"base64$": "aW52ZW50ZWQ=",
    r"(^|_)(expires_in|ttl)$": 3600,
    r"(^|_)(balance|limit|remaining|stock)$": 1_000_000,
    r"(^|_)(count|pages?|quantity|qty|score|confidence|rate|rank|version|size)$": 1,
    r"(^|_)(amount|price|total|cost|cents|fee|sum|value|age|temp\w*|lat\w*|lon\w*|lng)(_|$)": 10,
}
_RECORD = ("id", "status", "name", "title", "url", "content", "text")


@dataclass(slots=True)
class Maker:
    """Of one answer."""

    seed: str
    origin: str
    said: Mapping[str, Any]
    """The request's own fields, which a service tends to give back."""
    variables: Mapping[str, Any]
    """Those of the calling code, by their source."""
    words: list[str]
    """Those of the request that the code may use as keys."""
    choose: Choose
    is_first: bool
    """Of this attempt's requests from the same code. Only the first page has anything on it."""
    written: set[str]
    """The stems in the paths that were written to since this was first asked."""
    is_about_them: bool
    is_usual: bool = True
    shows_write: bool = False
    unmatched: list[str] = field(default_factory=list)
    """The places of tests that no invented value can pass."""

    def value(self, shape: Shape, path: tuple[str, ...] = ()) -> Any:
        return self.tested(shape, path, self._untested(shape, path))

    def id(self, *path: str) -> str:
        """Comparisons pass over hex digits, should the request differ from run to run."""
        digest = hashlib.blake2b(ascii([self.seed, path]).encode(), digest_size=7).hexdigest()
        return f"inv_a{digest}0"

    def record(self, *path: str, names: tuple[str, ...] = _RECORD) -> dict[str, Any]:
        return {name: self._named((*path, name)) for name in names}

    def _untested(self, shape: Shape, path: tuple[str, ...]) -> Any:
        name = _snake(path[-1]) if path else ""
        if _FAILURE.search(name) or len(path) > _DEEPEST:
            return [] if shape.item or shape.kind is list else None
        if shape.equals:
            source, place = shape.equals
            if source in self.variables:
                return self.variables[source]
            self.unmatched += [] if name in self.said else [place]
        if path and (shape.example or shape.alias):
            return shape.example or self._named(path, shape.alias)
        if shape.model:
            with suppress(PydanticUserError):
                schema = TypeAdapter(shape.model).json_schema()
                made = value_for(schema, name, lambda *_: 0)
                read = {key: it for key, it in shape.fields.items() if key in made and it.tests}
                return made | {
                    key: self.tested(it, (*path, key), made[key]) for key, it in read.items()
                }
        if shape.fields or shape.any_field or shape.kind is dict:
            made = {key: self.value(it, (*path, key)) for key, it in shape.fields.items()}
            if shape.any_field:
                made = (
                    dict.fromkeys(self._keys(shape), self.value(shape.any_field, (*path, "*")))
                    | made
                )
            made = {key: it for key, it in made.items() if it is not Lacking.ABSENT}
            return made if shape.fields or shape.any_field else self.record(*path)
        if shape.kind is not str and (shape.item or shape.kind is list):
            return [self.value(shape.item or Shape(), (*path, str(n))) for n in range(shape.length)]
        if not path or (name.isdigit() and not shape.kind and not shape.tests):
            return self.record(*path)
        for value in (self.said.get(path[-1]), self._named(path), self.id(*path), 1, True):
            kinds = (int, float) if shape.kind in (int, float) else (shape.kind or type(value),)
            if value is not None and type(value) in kinds:
                return None if _NEXT_PAGE.search(name) and not shape.kind else value
        return None

    def _keys(self, shape: Shape) -> list[str]:
        held = [str(self.variables[it]) for it in sorted(shape.keys) if it in self.variables]
        return held + self.words * (len(held) < len(shape.keys)) or ["invented"]

    def _named(self, path: tuple[str, ...], alias: str = "") -> Any:
        name = _snake(path[-1])
        for word, (pattern, value) in product((name, alias), _BY_NAME.items()):
            if re.search(pattern, word):
                return (
                    value.format(self.id(*path), origin=self.origin)
                    if isinstance(value, str)
                    else value
                )
        return [self.record(*path)] if _LISTS.search(name) else f"Invented {name} {self.id(*path)}"

    def tested(self, shape: Shape, path: tuple[str, ...], usual: Any) -> Any:
        """The value with which the code gets furthest. Those for other branches are choices."""
        if not shape.tests:
            return usual
        is_page = self.is_first and isinstance(usual, list)
        tests = [it for it in shape.tests if not (is_page and it.aim.reason == "loop")]
        values = [usual, *(value for test in tests for value in test.values)]
        values = [_empty(usual) if it is Lacking.EMPTY else it for it in values]
        if path == ("HTTP",):  # Other statuses are faults.
            values = [it for it in values if it in (200, 201, 202, 204, 404)]
        elif path and _FAILURE.search(_snake(path[-1])):
            return Lacking.ABSENT if Lacking.ABSENT in values else usual

        def misses(value: Any, *reasons: str) -> int:
            aimed = (it for it in tests if it.aim.reason in reasons)
            return sum(it.outcome(value) != it.aim.outcome for it in aimed)

        def rank(value: Any) -> tuple[object, ...]:
            is_bad, is_good = _is(_BAD, value), _is(_GOOD, value) and value is not usual
            is_named = isinstance(value, str) and bool(value) and value is not usual
            is_apt = is_named and not _is(_WAITING, value)
            return (
                misses(value, "error", "loop"),
                is_bad,
                misses(value, "work"),
                not is_good,
                not is_apt,
            )

        ways: dict[tuple[bool, ...], Any] = {}
        for value in sorted(values, key=rank):
            ways.setdefault(tuple(it.outcome(value) for it in tests if it.is_users), value)
        best, *others = ways.values()
        options = [best, *(it for it in others if rank(it)[0] == rank(best)[0])]
        labels = [_label(it, usual) for it in options]
        index = self.choose(".".join(path), labels) if len(options) > 1 else 0
        self.is_usual &= not index
        for value in ways.values():
            if self._shows_write(path, options[index], value):
                self.shows_write, self.is_usual = True, False
                return value
        return options[index]

    def _shows_write(self, path: tuple[str, ...], before: Any, after: Any) -> bool:
        """Code that looks before it writes counts on seeing its own write."""
        was_missing, is_there = _is_missing(before), not _is_missing(after)
        if after is before or not is_there or _is(_BAD, after):
            return False
        if was_missing and stems_in(" ".join(path[-1:])) & self.written:
            return True
        if isinstance(after, str) and stems_in(after) & self.written:
            return True
        is_thing = isinstance(after, list | dict) or path[-1:] in (("HTTP",), ("exists",), ("id",))
        return self.is_about_them and ((was_missing and is_thing) or _is(_WAITING, before))


def stems_in(text: str) -> set[str]:
    """Enough of each word for `refunded` to meet `/refunds`."""
    words = re.findall(r"[a-z]{3,}", _snake(text))
    stems = {"pay" if re.match("pay|paid|charg", word) else word[:4] for word in words}
    return stems - {"api", "rest", "inv", "inve"}


def _is_missing(value: Any) -> bool:
    return not value or value is Lacking.ABSENT or value == 404


def _is(words: re.Pattern[str], value: Any) -> bool:
    return isinstance(value, str) and bool(words.fullmatch(value))


def _empty(usual: Any) -> Any:
    return type(usual)() if isinstance(usual, list | dict | int) else None


def _label(value: Any, usual: Any) -> str:
    if value is usual and not isinstance(value, int):
        return "other"
    return "empty" if value in ([], {}, None, "", Lacking.ABSENT) else str(value)


def _snake(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[- ]", "_", name).lower()
