"""Plausible values for a field, by its name, its format and its description.

A tool may hand any of them to a shell, a file system or a database, so none can do harm there.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..values import GENERATED
from .records import SOURCE_URL, Json
from .wording import examples_in, listed_in, range_in, ranked


@dataclass(frozen=True, slots=True)
class Field:
    path: str
    name: str = ""
    """In snake case. An item of a list has the list's."""
    depth: int = 0
    index: int = 0
    """Tells the items of a list apart."""
    about: str = ""
    schema: Json = field(default_factory=dict)
    kind: str = "string"

    @property
    def description(self) -> str:
        return str(self.schema.get("description") or self.about)

    def is_like(self, words: str) -> bool:
        """Does its name end in one of the words, or in the plural?"""
        return bool(re.search(rf"(?:^|_)(?:{words})s?$", self.name))


_ID = "id|number|no|ref|reference|sku"
_AMOUNT = "amount|price|total|cost|budget|cent|usd|dollar"
_SCORE = "score|confidence|rating|grade|probability|relevance|quality|risk|priority|severity"
_PROCESS = "pid|process_id"
_FILE = "file|file_?name|file_?path|path"
_FOLDER = "dir|directory|folder|(dir|directory|folder)_(path|name)|cwd"
_DAY, _LATER_DAY = "2035-01-15", "2035-01-17"
_UUID = "00000000-0000-4000-8000-00000000000"

_FORMATS = {
    "date": _DAY,
    "date-time": f"{_DAY}T10:00:00Z",
    "time": "10:00:00",
    "duration": "PT1H",
    "email": "user@example.com",
    "hostname": "example.com",
    "uuid": f"{_UUID}1",
    "uuid4": f"{_UUID}1",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "byte": "ZXhhbXBsZQ==",
    **dict.fromkeys(("uri", "url", "uri-reference", "iri"), SOURCE_URL),
}
# What is run or opened never comes from a description's examples.
_ACTS = {
    "command|cmd|script|shell": "echo example",
    "sql|sql_query|statement": "SELECT 1",
    "python|python_code|source_code|snippet": "print(1)",
    "import": "import json",
    "expression|expr|formula|equation": "2 + 2",
    "pattern|glob|regex": "stepstorm-example",
    _FOLDER: "stepstorm-example",
    _FILE: "stepstorm-example.txt",
}
_TEXTS = {
    "e?mail|email_address|^to|cc|recipient|sender|attendee": _FORMATS["email"],
    "url|uri|link|website|endpoint": SOURCE_URL,
    "phone|phone_number|mobile": "+12025550123",
    "host|hostname|domain": "example.com",
    "ip|ip_address": _FORMATS["ipv4"],
    "uuid|guid": _FORMATS["uuid"],
    "dob|birth|birth_?da(te|y)": "1990-01-15",
    "datetime|timestamp|at": f"{_DAY}T10:00:00",
    "date|date_(from|to)|^day|deadline|check_?(in|out)": _DAY,
    "time": "10:00",
    "timezone|tz": "UTC",
    "currency|currency_code": "USD",
    "country|country_code": "US",
    "lang|language|locale|language_code": "en",
    "zip|zip_?code|postal_code|postcode": "10001",
    "airport|airport_code": "SFO",
    "city|location|destination|origin|place": "Paris",
    "address": "1 Main Street",
    "ticker|symbol": "AAPL",
    "user_?name|table|table_name|key|slug|tag|channel|branch": "example",
    _AMOUNT: "25",
}
_NUMBERS = {
    _PROCESS: 2**22 + 1,  # No process has it.
    _AMOUNT: 25,
    "year": 2035,
    "age": 30,
    "lat|latitude": 48.85,
    "lon|lng|longitude": 2.35,
    "offset|index|skip": 0,
    f"{_ID}|page|second|timeout|delay|quantity|qty": 1,
}


def alternatives(field: Field) -> list[tuple[str, Any]]:
    """What a router may branch on, although the schema has no enum. Each has a name."""
    if field.kind == "string":
        words = listed_in(field.description) if not _act(field) else []
        return [(word, word) for word in ranked(words)] if len(words) > 1 else []
    if not field.is_like(_SCORE):
        return []
    said = range_in(field.description) or ((0, 1) if field.kind == "number" else (1, 10))
    low, high = _bounds(field)
    low, high = (said[0] if low is None else low), (said[1] if high is None else high)
    return [("high", _typed(field, high)), ("low", _typed(field, low))]


def extremes(field: Field) -> list[tuple[str, Any]]:
    """A large amount often needs an approval."""
    if field.kind == "string" or not field.is_like(_AMOUNT):
        return []
    return [("large", _typed(field, min(_bounds(field)[1] or 10**5, 10**5)))]


def usual(field: Field) -> Iterator[Any]:
    return _texts(field) if field.kind == "string" else _numbers(field)


def is_prose(field: Field) -> bool:
    return field.kind == "string" and not any(_particular(field))


def seen(field: Field, texts: Sequence[str]) -> Iterator[Any]:
    """Values for it in a conversation, in the order of the texts."""
    noun = re.escape(re.sub(rf"_?({_ID})s?$", "", field.name)).replace("_", "[_ ]?")
    name, between = (
        re.escape(field.name).replace("_", "[_ ]?"),
        r"""\\?["']?\s*(?:[:=#]|is)?\s*\\?["']?""",
    )
    if field.is_like(f"{_PROCESS}|phone_number"):
        return
    if field.is_like(_ID):
        token = r"((?=[\w-]{0,63}\d)\w[\w-]{0,63})(?![\w-])"
        patterns = [rf"\b{name}{between}#?{token}", rf"\b{noun or 'id'}{between}{token}"]
        patterns += [
            rf"""["']id["']: ?["']?{token}""",
            r"(?<![\w-])([a-z]{1,8}[-_]?\d{1,8})(?![\w-])",
        ]
    elif field.is_like(_AMOUNT):
        number = r"(\d{1,7}(?:\.\d\d?)?)\b(?!,\d)"
        patterns = [rf"\b{name}{between}\$?{number}", rf"[$€£]{number}"]
    elif _FORMATS["email"] in _particular(field):
        patterns = [r"\b(\w[\w.+-]{0,63}@[\w-]+(?:\.[\w-]+)+)"]
    elif SOURCE_URL in _particular(field):
        patterns = [r"(https?://[\w./%:-]*[\w/])"]
    else:
        return
    for pattern in patterns:
        for text in texts:
            values = [it for it in re.findall(f"(?i){pattern}", text) if _is_for(field, it)]
            for value in values[field.index :][:1]:
                yield from if_harmless(field, value)


def if_harmless(field: Field, value: str) -> list[Any]:
    if _act(field) or field.is_like(_PROCESS) or not _is_for(field, value):
        return []
    return [value if field.kind == "string" else _typed(field, float(value))]


def files_seen(field: Field, texts: Sequence[str]) -> list[str]:
    """For a tool that only reads, since a made-up file is not there."""
    names = (re.findall(r"(?<!\S)(\w[\w/-]*\.[a-z]{2,4})(?![\w/@-])", text) for text in texts)
    return [name for found in names for name in found] if field.is_like(_FILE) else []


def _is_for(field: Field, value: str) -> bool:
    if field.kind != "string":
        return bool(re.fullmatch(r"\d{1,15}(\.\d+)?", value))
    is_uuid = str(field.schema.get("format")).startswith("uuid")
    return not is_uuid or bool(GENERATED.fullmatch(value))


def _texts(field: Field) -> Iterator[str]:
    for known in _particular(field):
        yield (
            re.sub("^example$|^user(?=@)|article$", rf"\g<0>{field.index + 1}", known)
            if field.index
            else known
        )
    text = f"example {re.sub('[^a-z]+', ' ', field.name).strip() or 'text'}"
    text += f" {field.index + 1}" * bool(field.index)
    least, most = field.schema.get("minLength", 0), field.schema.get("maxLength")
    yield (text + " example" * -((len(text) - least) // 8))[:most].strip().ljust(least, "x")


def _particular(field: Field) -> Iterator[str]:
    if act := _act(field):
        is_absolute = act.startswith("stepstorm") and "absolute" in field.description.lower()
        yield "/tmp/" * is_absolute + act
        return
    is_later = field.index or re.search(r"(^|_)(end|to|until|return|out|checkout)(_|$)", field.name)
    known = [_FORMATS.get(field.schema.get("format", ""))]
    if re.search(r"(?i)YYYY-MM-DD(?![T ]HH)", field.description):
        known.append(_DAY)
    elif re.search(r"(?i)YYYY-MM-DD HH:MM(?!:)", field.description):
        known.append(f"{_DAY} 10:00")
    elif re.search(r"(?i)\bISO\b.*(time|8601)|time.*\bISO\b", f"{field.name} {field.description}"):
        known.append(_DAY if field.is_like("date") else _TEXTS["datetime|timestamp|at"])
    given = field.schema.get("examples")
    examples = [*(given if isinstance(given, list) else ()), *examples_in(field.description)]
    known += [it for it in examples if re.fullmatch(r"\w[\w ,.@:+-]*", str(it))][field.index :]
    known += [text for words, text in _TEXTS.items() if field.is_like(words)]
    if field.is_like(_ID):
        known.append(str(1001 + field.index))
    yield from (
        it.replace(_DAY, _LATER_DAY) if is_later else it for it in known if isinstance(it, str)
    )


def _act(field: Field) -> str | None:
    about = f"{field.path} {field.description}".lower()
    if field.is_like("query|code|input") and re.search(
        "sql|python|repl(?![a-z])|bash|shell", about
    ):
        return (
            "SELECT 1"
            if "sql" in about
            else "echo example"
            if re.search("bash|shell", about)
            else "print(1)"
        )
    if field.name == "code" and re.search("block|source|function|script|execute|run", about):
        return "print(1)"
    if field.name == "path" and re.search("directory|folder", about) and "file" not in about:
        return _ACTS[_FOLDER]
    return next((text for words, text in _ACTS.items() if field.is_like(words)), None)


def _numbers(field: Field) -> Iterator[float]:
    known = next((number for words, number in _NUMBERS.items() if field.is_like(words)), 2)
    low, high = _bounds(field)
    inside = [] if low is None or high is None else [(low + high) / 2]
    for number in (field.schema.get("default"), known + field.index, *inside, low, high):
        if isinstance(number, int | float):
            yield _typed(field, number)


def _bounds(field: Field) -> tuple[float | None, float | None]:
    step = 1 if field.kind == "integer" else 0.01

    def bound(name: str, inward: float) -> Any:
        beyond: Any = field.schema.get(f"exclusive{name.title()}")
        return beyond + inward if type(beyond) in (int, float) else field.schema.get(name)

    return bound("minimum", step), bound("maximum", -step)


def _typed(field: Field, number: float) -> float:
    return int(number) if field.kind == "integer" or number == int(number) else number
