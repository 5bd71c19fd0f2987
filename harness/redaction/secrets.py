"""Learns the secrets that this process holds, and hides them."""

import base64
import json
import os
import re
import sys
import traceback
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, TextIO, TypeVar, cast

from .known import Entry, KnownValues
from .names import HIDDEN, Grade, grade_of, grade_on_the_wire, is_id_name, is_secret, is_words
from .patterns import Span, named, unmistakable
from .walking import fields, is_users, items, json_in, leaves

T = TypeVar("T")

_SCHEME = re.compile(r"(?i)(bearer|basic|token|bot|apikey|key) (\S+)")
_COOKIE = re.compile(r"(?<![^;\s])([^=;\s]++)=([^;\s]+)")
_ASSIGNMENT = re.compile(r"(?m)^ *+(?:export )?(\w+) *= *+([^\r\n]*)")
_IN_ENDPOINT = re.compile(r"\b[A-Z]{3,7} (?:/\S*)?/$")
_MAX_DEPTH = 100
_MAX_VARIABLES = 5_000
_MAX_VARIABLE_TEXT = 10_000
_QUOTED_FIELDS = ("code", "error", "frames", "message", "target_option")
"""In stepstorm's own records, these hold someone else's words."""


class Secrets:
    """There are two strengths of hiding.

    `text` and `document` are for stepstorm's own words, and take out only what cannot be anything
    but a secret. `data` is for what users and their code supply, where a name is evidence too.
    """

    def __init__(self) -> None:
        self._known = KnownValues()
        self._environment: dict[str, str] = {}
        self._libraries: set[str] = set()
        self._seen: set[int] = set()

    def __contains__(self, value: str) -> bool:
        self._learn_environment()
        return value in self._known

    def add(self, secret: object) -> None:
        """This is a secret, whatever it is called."""
        self.learn(secret, Grade.ALWAYS)

    def add_suspect(self, value: str) -> None:
        """This is a secret unless it turns out to be an id."""
        self._known.add(value, is_certain=False)

    def add_public(self, names: Iterable[str]) -> None:
        """These are in the open, as a node's name is, even if a weak password equals one."""
        self._known.public.update(names)

    def entries(self) -> set[Entry]:
        """What a worker process must tell its parent, which writes the report."""
        return self._known.entries()

    def update(self, entries: Iterable[Entry]) -> None:
        self._known.update(entries)

    def learn(self, value: object, grade: Grade = Grade.NO) -> None:
        """Note the secrets in any value, so that they are hidden wherever else they turn up."""
        for leaf in leaves(value, grade, None):
            self._note(*leaf)

    def learn_headers(self, headers: Mapping[str, str]) -> None:
        for name, lines in headers.items():
            for line in lines.split("\n"):
                if not name.endswith("cookie"):
                    self._note(name, grade_on_the_wire(name), line)
                    continue
                for cookie, value in _COOKIE.findall(line)[: 1 if name == "set-cookie" else None]:
                    grade = Grade.USUALLY if grade_on_the_wire(cookie) else Grade.MAYBE
                    self._note("", grade, value)

    def learn_variables(self, variables: Mapping[str, object]) -> None:
        own = {name: value for name, value in variables.items() if not name.startswith("__")}
        for name, grade, text in leaves(own, Grade.NO, _MAX_VARIABLES):
            if len(text) <= _MAX_VARIABLE_TEXT and not _is_marker(grade, text):
                self._note(name, grade, text)

    def learn_source(self, source: str) -> None:
        for start, end, grade in (*unmistakable(source), *named(source)):
            if not _is_marker(grade, source[start:end]):
                self._keep(source[start:end], grade)

    def learn_frames(self, frames: Iterable[tuple[FrameType, int]]) -> None:
        for frame, _ in frames:
            if is_users(frame.f_globals):
                self.learn_variables(dict(frame.f_locals))

    def learn_modules(self) -> None:
        """The constants and settings of the user's modules, and the `.env` that they may read."""
        for name in sys.modules.keys() - self._libraries:
            module = sys.modules.get(name)
            is_module = issubclass(type(module), ModuleType)
            variables = object.__getattribute__(module, "__dict__") if is_module else {}
            if not is_users(variables):
                self._libraries.add(name)
            elif self.is_new(variables["__file__"]):
                self.learn_variables(dict(variables))
        with suppress(OSError):
            for file in filter(Path.is_file, Path.cwd().glob(".env*")):
                if self.is_new(file):
                    for name, value in _ASSIGNMENT.findall(file.read_text(errors="replace")):
                        self.learn({name: value.partition(" #")[0].strip().strip("'\"")})

    def variable_holding(self, secret: object) -> str | None:
        """The environment variable that has this value."""
        self._learn_environment()
        names = [name for name, value in self._environment.items() if value == secret]
        return max(sorted(names), key=grade_of, default=None)

    def text(self, text: str, *, words_too: bool = False) -> str:
        """With `words_too`, known secrets go even if they are short, or plain words."""
        self._learn_environment()
        return self._text(text, words_too)

    def document(self, record: T) -> T:
        """One of stepstorm's own records, as a model or as JSON. Its form stays as it is."""
        self._learn_environment()
        self._record(record, "")  # What one field gives away may also stand in an earlier one.
        hidden: T = self._record(record, "")
        return hidden

    def data(self, value: Any, under: Iterable[str] = ()) -> Any:
        """A user's JSON value, or a text such as a command, a line of source or a message.

        `under` has the keys that lead to it, if it is a part of a larger value.
        """
        grade = Grade.NO
        for name in under:
            grade = grade_of(name, grade)
        self._learn_environment()
        self.learn(value, grade)
        return self._data(value, grade, 0)

    def error(self, error: BaseException) -> str:
        """An exception on one line. The variables of the code that raised it say what to hide."""
        self.learn_frames(traceback.walk_tb(error.__traceback__))
        return " ".join(self.data(f"{type(error).__name__}: {error}").split()).removesuffix(":")

    def _learn_environment(self) -> None:
        """Each time, since an application may load more of it at any moment."""
        if (now := dict(os.environ)) != self._environment:
            before, self._environment = self._environment, now
            for name, value in now.items() - before.items():
                self.learn({name: value})

    def is_new(self, source: Hashable) -> bool:
        """Whether it is yet to be read. The same values come again in trial after trial."""
        is_new = hash(source) not in self._seen
        self._seen.add(hash(source))
        return is_new

    def _note(self, name: str, grade: Grade, text: str) -> None:
        if not self.is_new((name, grade, text)):
            return
        if is_secret(grade, text):
            self._keep(text, grade)
        elif is_id_name(name):
            self._known.public.add(text)
        for start, end, grade in (*unmistakable(text), *named(text)):
            self._keep(text[start:end], grade)
        if basic := re.search(r"\bBasic ([A-Za-z0-9+/]{4,}=*)", text):
            with suppress(ValueError):
                user, colon, password = base64.b64decode(basic[1]).decode().partition(":")
                self._keep(colon and (password or user), Grade.ALWAYS)

    def _keep(self, secret: str, grade: Grade) -> None:
        scheme = _SCHEME.fullmatch(secret)
        self._known.add(scheme[2] if scheme else secret.strip(), is_certain=grade > Grade.MAYBE)

    def _text(self, text: str, words_too: bool, more: Iterable[Span] = ()) -> str:
        spans = [*self._known.spans(text, words_too=words_too), *unmistakable(text), *more]
        parts: list[str] = []
        position = 0
        for start, end, grade in sorted(spans):
            if grade > Grade.MAYBE or text[start:end] not in self._known.public:
                if start > position or not parts:
                    parts += [text[position:start], _mask(text, start, end)]
                position = max(position, end)
        return "".join([*parts, text[position:]])

    def _data(self, value: Any, grade: Grade, depth: int) -> Any:
        if depth > _MAX_DEPTH:
            return HIDDEN
        if isinstance(value, Mapping):
            return {
                self._record(key, ""): self._data(part, own, depth + 1)
                for key, own, part in fields(value, grade)
            }
        if isinstance(value, list | tuple):
            return [self._data(item, own, depth + 1) for own, item in items(value, grade)]
        if type(value) is int:
            is_known = 10**5 <= value < 10**30 and str(value) in self._known
            return HIDDEN if is_known or (grade and is_secret(grade, str(value))) else value
        if not isinstance(value, str):
            return value
        if is_secret(grade, value) and (grade > Grade.MAYBE or value in self._known):
            return HIDDEN
        if (inner := json_in(value)) is not None:
            hidden = self._data(inner, grade, depth + 1)
            return self._text(value if hidden == inner else json.dumps(hidden), False)
        return self._text(value, True, named(value))

    def _record(self, value: Any, field: str) -> Any:
        if field == "scenario":  # Generated, and of no use unless it is exact.
            return value
        if type(value) is str:
            if field not in _QUOTED_FIELDS:
                return self._text(value, False)
            self.learn(value)
            return self._text(value, True, named(value))
        if type(value) in (list, tuple):
            return type(value)(self._record(item, field) for item in value)
        if isinstance(value, dict):
            return {self._record(key, ""): self._record(part, key) for key, part in value.items()}
        if hasattr(value, "model_copy"):
            parts = ((name, part, self._record(part, name)) for name, part in value)
            changes = {name: new for name, old, new in parts if new != old}
            return value.model_copy(update=changes) if changes else value
        return value


def _mask(text: str, start: int, end: int) -> str:
    """An endpoint's name has `*` for a segment that varies, so ids do not depend on the value."""
    before, after = text[max(0, start - 200) : start], text[end : end + 1]
    return "*" if after in "/#, " and _IN_ENDPOINT.search(before) else HIDDEN


def _is_marker(grade: Grade, value: str) -> bool:
    """In code, a `token` that is a plain word is a marker, or a piece of a text."""
    return grade is Grade.USUALLY and is_words(value) and not is_secret(Grade.MAYBE, value)


SECRETS = Secrets()
"""One for the process, since a secret that one part learns may be printed by any other."""


class RedactedError(Exception):
    """An error whose message is for the user, and so holds no secret."""

    def __init__(self, message: str = "") -> None:
        cause = sys.exception()
        if cause and f"{type(cause).__name__}(" in message:  # It quotes the user's error.
            SECRETS.learn_frames(traceback.walk_tb(cause.__traceback__))
            message = message.replace(repr(cause), SECRETS.data(repr(cause)))
        super().__init__(SECRETS.text(message))


def redact_standard_streams() -> None:
    """For the rest of the process, since exit hooks print too."""
    sys.stdout, sys.stderr = (
        stream and cast(TextIO, RedactedStream(stream)) for stream in (sys.stdout, sys.stderr)
    )


class RedactedStream:
    """For whatever else in the process prints."""

    def __init__(self, stream: TextIO) -> None:
        self.underlying = stream

    def write(self, text: str) -> int:
        if text.strip():
            # The code that prints may be a module that is not yet through its import.
            SECRETS.learn_frames(traceback.walk_stack(sys._getframe()))
        self.underlying.write(SECRETS.data(text))
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.underlying, name)
