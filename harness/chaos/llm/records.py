"""A model's request and its reply, the same for every provider."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal

from ..wire.messages import Generated, Request

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Tool:
    name: str
    description: str = ""
    schema: Json = field(default_factory=dict)
    is_strict: bool = False
    """The provider sees to it that the arguments fit the schema."""


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    name: str
    arguments: Any = None
    unparsed: str | None = None
    """The text of the arguments, if that is not JSON."""

    @property
    def text(self) -> str:
        return json.dumps(self.arguments) if self.unparsed is None else self.unparsed


def call_from(id: Any, name: str, text: str) -> Call:
    try:
        return Call(str(id or ""), name, json.loads(text or "{}"))
    except ValueError:
        return Call(str(id or ""), name, unparsed=text)


@dataclass(frozen=True, slots=True)
class Message:
    role: str
    """`system`, `user`, `assistant` or `tool`. Each result of a tool is a message of its own."""
    text: str = ""
    calls: tuple[Call, ...] = ()
    answers: str = ""
    """The id of the call whose result it is."""


@dataclass(frozen=True, slots=True)
class Prompt:
    model: str
    messages: Sequence[Message]
    tools: Sequence[Tool] = ()
    tool_choice: Literal["auto", "required", "none"] = "auto"
    only: Sequence[str] = ()
    """The tools that may be called, if not all."""
    is_parallel: bool = True
    output: Tool | None = None
    """The schema of the text, with its name."""
    wants_json: bool = False
    searches: bool = False
    """It offers the provider's own web search."""
    earlier: str = ""
    """Names the start of the conversation, if the provider keeps that."""

    def texts(self, *roles: str) -> list[str]:
        return [message.text for message in self.messages if message.role in roles]

    @property
    def tokens(self) -> int:
        """It counts no characters, since a date in the prompt must not change the answer."""
        return 8 + sum(len(message.text.split()) + 4 for message in self.messages)


@dataclass(frozen=True, slots=True)
class Reply:
    id: str
    text: str = ""
    calls: tuple[Call, ...] = ()
    has_searched: bool = False
    is_cut: bool = False
    """It ends at the token limit."""

    @property
    def tokens(self) -> int:
        return len(self.text.split()) + 10 * len(self.calls)


@dataclass(frozen=True, slots=True)
class Provider:
    """One wire format. Each function is given the request and its body."""

    parse: Callable[[Request, Json], Prompt]
    objections: Callable[[Request, Json, Prompt], Iterator[str]]
    """What the real one would refuse it for. A wrong one is a false alarm, so each is certain."""
    error: Callable[[str], Json]
    render: Callable[[Request, Json, Prompt, Reply], Generated]
    read: Callable[[list[Json]], Reply]
    """Given an answer's document, or those of its stream. It raises if they have another form."""
    call_prefix: str = "call_"
    parses_arguments: bool = False
    """It delivers them as an object, so that a client never gets text that is not JSON."""


CREATED = 1_700_000_000
SOURCE_URL, SOURCE_TITLE, SEARCHED = "https://example.com/article", "example.com", "example query"


def document(body: object, status: int = 200) -> Generated:
    return Generated.of(body, status)


def events(documents: Iterable[Json], *, named: bool = False, end: str = "") -> Generated:
    lines = (
        (f"event: {it['type']}\n" if named else "") + f"data: {json.dumps(it)}\n\n"
        for it in documents
    )
    return Generated(200, {"content-type": "text/event-stream"}, ("".join(lines) + end).encode())


def halves(text: str) -> list[str]:
    """Enough to make a client join pieces. Each further event would cost time in every trial."""
    middle = len(text) // 2
    return [half for half in (text[:middle], text[middle:]) if half]


def text_of(content: Any) -> str:
    """Of a string, or of a list of parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    text = content.get("text") if isinstance(content, Mapping) else content
    return text if isinstance(text, str) else ""


def tool_from(given: Json, schema_key: str) -> Tool:
    schema = given.get(schema_key)
    name, description = str(given.get("name") or ""), str(given.get("description") or "")
    is_strict = given.get("strict") is True
    return Tool(name, description, schema if isinstance(schema, dict) else {}, is_strict)


def is_drawn(id: object) -> bool:
    """As a provider draws one. A stub may well give "c1" to every call, which no provider would."""
    return isinstance(id, str) and len(id) > 24


def repeated(ids: Iterable[str]) -> str:
    return next((id for id, count in Counter(ids).items() if count > 1), "")


def answered_twice(messages: Sequence[Message]) -> str:
    """The id of a call that has two results in a row."""
    rows = (row for is_result, row in groupby(messages, lambda it: it.role == "tool") if is_result)
    return next(filter(None, (repeated(it.answers for it in row) for row in rows)), "")


def mismatch(messages: Sequence[Message]) -> tuple[list[str], str]:
    """The first calls that are not answered at once, or else the first result that has no call."""
    asked: list[str] = []
    answered: set[str] = set()
    for message in (*messages, Message("user")):
        if message.role != "tool":
            if waiting := [id for id in asked if id not in answered]:
                return waiting, ""
            asked, answered = [call.id for call in message.calls], set()
        elif message.answers in asked:
            answered.add(message.answers)
        else:
            return [], message.answers or "(none)"
    return [], ""
