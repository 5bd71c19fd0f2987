"""What the writers ask of a language, and the expressions that they build from it in any."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from string import Template
from typing import Any, ClassVar

from ...model import graph as g
from ...model.calls import Call
from ...model.policies import ErrorSpec, Retry, Timeout
from ...targets.schemas import LIST_KEYS, VOTE, keys_used
from .layout import indented, listed
from .notes import LIMITS, Note
from .outline import Function
from .phrases import PHRASES
from .reproduction import Reproduction

OPENAI_CLASSES = {
    400: "BadRequestError",
    401: "AuthenticationError",
    403: "PermissionDeniedError",
    404: "NotFoundError",
    409: "ConflictError",
    422: "UnprocessableEntityError",
    429: "RateLimitError",
    500: "InternalServerError",
}
_INFO = {"attempt": "node_attempt", "first_attempt_at": "node_first_attempt_time"}
_ERROR_PHRASES = ("class", "origin", "cause", "elapsed")


@dataclass(frozen=True)
class Language(ABC):
    """Strings are source, and other values are data. All users' text passes through `literal`."""

    repro: Reproduction
    sync: bool = False
    """Whether what is being written is sync."""

    ID: ClassVar[str]
    """The field that holds this language's name in an entry of `model/calls.py`."""
    INDENT: ClassVar[str]
    STATES: ClassVar[Mapping[str, str]]
    """The name of each kind of state's schema."""

    @abstractmethod
    def phrase(self, name: str) -> str: ...

    @abstractmethod
    def literal(self, value: Any) -> str: ...

    @abstractmethod
    def record(self, entries: Mapping[str, object], base: str | None = None) -> str:
        """A dict or an object, on top of the entries of `base`. None is left out."""

    @abstractmethod
    def call(self, function: str, /, *arguments: str, **keywords: object) -> str:
        """Names are given as Python has them. None is left out."""

    @abstractmethod
    def time(self, ms: int | None) -> float | None: ...

    @abstractmethod
    def function(self, function: Function, name: str, body: list[str]) -> str: ...

    @abstractmethod
    def start_task(self, task: g.Task, site: str, name: str) -> str: ...

    @abstractmethod
    def entrypoint(self, node: g.Node, name: str, checkpointer: str | None) -> str: ...

    @abstractmethod
    def builder(self, graph: g.Graph) -> str: ...

    @abstractmethod
    def schema(self, name: str, kind: str, keys: Mapping[str, bool]) -> str:
        """A kind of state with these keys. One that is False takes any value whole."""

    def name(self, python: str) -> str:
        return python

    def call_in_order(self, function: str, /, *arguments: str, **keywords: object) -> str:
        """For a function that in JS takes further arguments, and no object of options."""
        return self.call(function, *arguments, **keywords)

    def graph_method(self, name: str) -> str:
        return f"graph.{name}"

    def say(self, phrase: str, /, **parts: object) -> str:
        """One of `PHRASES`, filled in. A list is a block of statements."""
        for name, part in parts.items():
            if isinstance(part, list):
                parts[name] = indented(part, self.INDENT)
        return Template(self.phrase(phrase)).substitute(parts)

    def code(self, value: object) -> str:
        return value if isinstance(value, str) else self.literal(value)

    def optional(self, value: Any) -> str | None:
        return None if value in (None, ()) else self.literal(value)

    def prefixed(self, text: str, token: str) -> str:
        """`token` is a string literal or a variable."""
        if token.startswith('"'):
            return self.literal(text)[:-1] + token[1:]
        return f"{self.literal(text)} + {token}" if text else token

    def update(self, token: str, writer: g.Result | Call) -> str:
        """Engines apply keys in the order written, and only the client writes its log first."""
        entries = {"log": f"[{token}]"} if isinstance(writer, Call) else {}
        for key in writer.keys:
            value = self.prefixed(f"{writer.text}{key}=", token)
            value = self.literal(VOTE) if key == "votes" else value
            entries[key] = f"[{value}]" if key in LIST_KEYS else value
        if isinstance(writer, g.Result) and not writer.silent:
            entries["log"] = f"[{token}]"
        if writer.messages:
            entries["messages"] = listed(self._message(edit, token) for edit in writer.messages)
        return self.record(entries)

    def _message(self, edit: g.MessageEdit, token: str) -> str:
        content, id = self.prefixed(edit.text, token), self.literal(f"id-{edit.id}")
        if edit.form == "remove":
            return self.call("RemoveMessage", id=id)
        if edit.form == "tuple":
            return self.say("tuple message", content=content)
        return self.record({"role": '"user"', "content": content, "id": id if edit.id else None})

    def schemas(self) -> dict[str, str]:
        """Every schema that a script might use, by name."""
        keys, found = dict.fromkeys(keys_used(self.repro.scenario), True), {}
        public = {key: True for key in keys if key != "private"}
        for kind, name in self.STATES.items():
            found[name] = self.schema(name, kind, keys)
            found[f"Public{name}"] = self.schema(f"Public{name}", kind, public)
        return found | {"Outer": self.schema("Outer", "outer", {k: k == "echo" for k in keys})}

    def error(self, spec: ErrorSpec, message: str) -> str:
        text = self.literal(message)
        if spec.type in ("http", "quota"):
            error, attributes = self._status_error(spec, text), {}
        else:
            error, attributes = self.call(spec.type, text), self.attributes(spec)
            for phrase in filter(PHRASES.get, (spec.type, f"{spec.client} {spec.type}")):
                error = self.say(phrase, text=text, detail=self.literal(spec.message))
        attributes[self.say("cause")] = spec.cause and self.error(spec.cause, message)
        return self.call("having", error, **attributes) if any(attributes.values()) else error

    def attributes(self, spec: ErrorSpec) -> dict[str, object]:
        status, code = spec.response_status, self.optional(spec.nested_code or None)
        return {
            "status": spec.status,
            "code": self.optional(spec.code or None),
            "response": status and self.say("object", name="status", value=status),
            "error": code and self.say("object", name="code", value=code),
        }

    def _status_error(self, spec: ErrorSpec, text: str) -> str:
        code = "insufficient_quota" if spec.type == "quota" else None
        status = 429 if code else spec.status or 500
        return self.say(
            "openai http" if code else f"{spec.client} http",
            text=text,
            status=status,
            side="REQUEST" if status < 500 else "RESPONSE",
            name=OPENAI_CLASSES.get(min(status, 500)) or self.say("other status"),
            code=self.literal(code),
            body=self.literal(code and {"code": code}),
        )

    def retry(self, retry: Retry | None) -> str | None:
        if retry is None:
            return None
        retry_on = None if retry.retry_on == "default" else self.say(f"retry on {retry.retry_on}")
        if retry_on and retry.retry_on != "app-class":
            notes = map(self.note, self.repro.watches("consulted"))
            retry_on = self.say("predicate", value=self.say("or").join((*notes, retry_on)))
        return self.call("RetryPolicy", **retry.keywords(self.time), retry_on=retry_on)

    def timeout(self, timeout: Timeout | None) -> str | None:
        if timeout is None or timeout.bare:
            return repr(self.time(timeout.run_ms)) if timeout else None
        return self.call(
            "TimeoutPolicy",
            run_timeout=self.time(timeout.run_ms),
            idle_timeout=self.time(timeout.idle_ms),
            refresh_on=None if timeout.refresh_on == "auto" else self.literal(timeout.refresh_on),
        )

    def note(self, note: Note, *values: str) -> str:
        return self.call("note", *([self.literal(note.words)] if note.words else []), *values)

    def take(self, note: Note, state: str = "state") -> str:
        """The statement that takes a note, as a function starts or ends, or after a call."""
        if note.topic in ("runs", "finishes"):
            return self.note(note)
        value = self._value(note, state)
        if note.topic in ("state", "next", "open"):
            value = self.say("read_state", value=value)
        taking = self.note(note, value)
        return self.say("at run", nth=note.nth, note=taking) if note.topic == "wait" else taking

    def _value(self, note: Note, state: str) -> str:
        detail, given = note.detail, self.say("error")
        match note.topic:
            case "read" | "result":
                return self._key(state if note.topic == "read" else "now.result", detail)
            case "state" if self.repro.scenario.graph.entrypoint:  # It has none until it returns.
                return self._key(self.say("values if any"), detail)
            case "state":
                return self._key("saved.values", detail)
            case "given":
                return (
                    f"{given}.node" if detail == "node" else self._field(f"{given}.error", detail)
                )
            case "error":
                return self.say("note error", value=self._field("now.error", detail))
            case "claim" if detail in ("step", "context"):
                return self.say(f"claim {detail}")
            case "claim" | "kept":
                info = self.say("info", name=self.name(_INFO.get(detail, detail)))
                if note.topic == "kept":
                    return self.call("same_as_at_first", info)
                return info if detail == "attempt" else self.say("is set", value=info)
        phrase = "note stored" if note.topic == "had" else f"note {note.topic}"
        return self.say(phrase, detail=self.literal(detail), time=self.time(note.ms))

    def _key(self, state: str, key: str) -> str:
        return self.say(key if key == "messages" else "key", state=state, key=self.literal(key))

    def _field(self, error: str, name: str) -> str:
        kind = name if name in _ERROR_PHRASES else "limit" if name in LIMITS else "field"
        return self.say(f"error {kind}", error=error, name=self.name(name))
