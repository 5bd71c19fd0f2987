"""What the writers ask of a language, and the expressions that they build from it in any."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count
from string import Template
from typing import Any, ClassVar

from ...model import graph as g
from ...model.calls import Call
from ...model.policies import ErrorSpec, Retry, Timeout
from ...targets.schemas import LIST_KEYS, VOTE
from .layout import indented, listed
from .notes import COUNTED, Note
from .outline import Function
from .phrases import PHRASES
from .reproduction import Reproduction, Trigger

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
_ENDS = {g.START: "START", g.END: "END"}
_LISTS = {
    "finishes": "finished",
    "cancelled": "stopped",
    "answers": "received",
    "got": "received",
    "warnings": "logged",
}
"""What a script calls the list that a note adds to, if not `runs` or `seen`."""


@dataclass(frozen=True)
class Language(ABC):
    """Strings are source, and other values are data. All users' text passes through `literal`."""

    repro: Reproduction
    sync: bool = False
    """Whether what is being written is sync."""
    variables: dict[object, tuple[str, str]] = field(default_factory=dict)
    """Those that the functions written so far share, by purpose: the name and its declaration."""

    ID: ClassVar[str]
    """The field that holds this language's name in an entry of `model/calls.py`."""
    INDENT: ClassVar[str]
    MARGIN: ClassVar[int]
    """The columns that every statement may lose, to indentation and a semicolon."""
    PLAIN_ERROR: ClassVar[str]
    """A built-in class that the default retry rule retries, as it does AppError."""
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
    def start_task(self, task: g.Task, name: str) -> str: ...

    @abstractmethod
    def entrypoint(self, node: g.Node, name: str, checkpointer: str | None) -> str: ...

    @abstractmethod
    def builder(self, graph: g.Graph) -> str: ...

    @abstractmethod
    def schema(self, name: str, kind: str, keys: Mapping[str, bool]) -> str:
        """A kind of state with these keys. One that is False takes any value whole."""

    @abstractmethod
    def run(self, work: str, number: int, is_kept: bool) -> list[str]:
        """Make that call, survive the errors that it may end with, and perhaps keep `result`."""

    @abstractmethod
    def negated(self, test: str) -> str: ...

    @property
    def is_langgraph(self) -> bool:
        """Or a fork of it. An engine that we know nothing of is written for as if it were one."""
        return not self.repro.imports or "dispatch_custom_event" in self.repro.imports

    @property
    def names_nodes_itself(self) -> bool:
        """Whether `add_node` takes a function alone."""
        return False

    @property
    def outer_state(self) -> str:
        return "Outer" if self.repro.keys else self.say("ready-made state")

    def name(self, python: str) -> str:
        return python

    def is_lambda(self, source: str) -> bool:
        """Whether a function is written where it is used."""
        return "\n" not in source and not source.startswith("const ")

    def declared(self, statements: list[str]) -> list[str]:
        return statements

    def function_name(self, site: str) -> str:
        return self.name(self.repro.names.of(site))

    def node(self, prefix: str, name: str) -> str:
        return _ENDS.get(name) or self.literal(self.repro.names.node(prefix, name))

    def error_class(self, name: str) -> str:
        return self.PLAIN_ERROR if name == "AppError" and not self.repro.has_own_error else name

    def variable(self, purpose: object, name: str, phrase: str, **parts: object) -> str:
        """The name of the one variable with that purpose. The phrase declares it."""
        if purpose not in self.variables:
            name = self.unused_name(name)
            self.variables[purpose] = name, self.say(phrase, name=name, **parts)
        return self.variables[purpose][0]

    def unused_name(self, name: str) -> str:
        taken = {name for name, _ in self.variables.values()}
        numbered = (self.name(f"{name}{n}" if n > 1 else name) for n in count(1))
        free = next(each for each in numbered if each not in taken)
        self.variables[free] = free, ""
        return free

    def list_for(self, note: Note) -> str:
        name = _LISTS.get(note.topic, "runs" if note.topic == "runs" else "seen")
        return self.variable(note, name, "new list")

    def recorded(self, note: Note) -> str:
        """What a note inside a function has found by the end."""
        name = self.list_for(note)
        return self.say("length", list=name) if note.topic in COUNTED else name

    def fault(self, trigger: Trigger) -> str:
        """The statements that set a fault off, now or after its writes and its delay."""
        cut, kinds = trigger.cut, []
        if cut.kind == "drain" or (cut.kind != "abort" and self.repro.scenario.store):
            kinds.append(str(cut.kind))
        kinds += ["abort"] if self.repro.cancels(cut) else []
        reason = self.optional(cut.reason) or ""
        steps = [self.say(f"fault {kind}", reason=reason) for kind in kinds]
        if cut.at.delay_ms:
            time = self.time(cut.at.delay_ms)
            steps = [self.say("later", time=time, function=self.thunk(steps))]
        if cut.at.saves:
            steps = [self.say("after writes", n=cut.at.saves, function=self.thunk(steps))]
        settling = self.say("let the engine save") if trigger.follows_a_save else ""
        return "\n".join(filter(None, (settling, *steps)))

    def thunk(self, expressions: list[str]) -> str:
        value = expressions[0] if len(expressions) == 1 else listed(expressions)
        return self.say("thunk", value=value)

    def faults_at_start(self, number: int) -> list[str]:
        starting = (it for it in self.repro.triggers if it.call == number and it.site is None)
        return list(map(self.fault, starting))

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

    def first_state(self) -> str:
        """What a subgraph is invoked with."""
        return self.record({self.repro.log: "[]"})

    def update(self, token: str, writer: g.Result | Call) -> str:
        """Engines apply keys in the order written, and only the client writes its log first."""
        log, is_read = self.repro.log, self.repro.reads_state
        is_empty = token == '"input"' and not is_read
        entries = {log: "[]" if is_empty else f"[{token}]"} if isinstance(writer, Call) else {}
        for key in writer.keys:
            value = self.prefixed(f"{writer.text}{key}=", token)
            value = self.literal(VOTE) if key == "votes" else value
            entries[key] = f"[{value}]" if key in LIST_KEYS else value
        # Unless it is read, a write matters only in how a checkpointer saves it.
        if (
            isinstance(writer, g.Result)
            and not writer.silent
            and (is_read or self.repro.scenario.store)
        ):
            entries[log] = f"[{token}]"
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
        keys, found = dict.fromkeys(self.repro.keys, True), {}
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
            kind = self.error_class(spec.type)
            error, attributes = self.call(kind, text), self.attributes(spec)
            for phrase in filter(PHRASES.get, (kind, f"{spec.client} {kind}")):
                error = self.say(phrase, text=text, detail=self.literal(spec.message))
        attributes[self.say("cause")] = spec.cause and self.error(spec.cause, message)
        having = "having" if error.startswith("new DOMException") else self.say("having")
        return self.call(having, error, **attributes) if any(attributes.values()) else error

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
            for note in self.repro.watches("consulted"):
                retry_on = self.say("noted", list=self.list_for(note), value=retry_on)
            retry_on = self.say("predicate", value=retry_on)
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
