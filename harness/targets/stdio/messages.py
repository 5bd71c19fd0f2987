"""The lines of the adapter protocol."""

import json
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from ...model.capabilities import Capability
from ...model.history import Event
from ...model.record import Record
from ...model.scenario import Scenario

PROTOCOL = 1

Label = Annotated[str, Field(min_length=1, max_length=200)]
Message = TypeVar("Message")


class HostHello(Record):
    """The host's first line."""

    type: Literal["hello"]
    protocol: Literal[1]


class Run(Record):
    """Play this scenario. Every field is spelled out, defaults too."""

    type: Literal["run"]
    case: int
    scenario: Scenario


class Hello(Record):
    """The answer to the host's hello."""

    type: Literal["hello"]
    protocol: Literal[1]
    name: Label
    version: Label
    capabilities: tuple[Capability, ...]


class Unavailable(Record):
    """In place of hello: the engine cannot be loaded. One line, with the cause and the remedy."""

    type: Literal["unavailable"]
    message: str


class Witnessed(Record):
    """One event of the history. Fields that have their defaults may be left out."""

    type: Literal["event"]
    case: int
    event: Event


class End(Record):
    """The history is complete."""

    type: Literal["end"]
    case: int


class Refusal(Record):
    """In place of end: the engine lacks something that this scenario uses."""

    type: Literal["unsupported"]
    case: int
    reason: str


class Failure(Record):
    """In place of end: the adapter itself failed. An engine's error is an event instead."""

    type: Literal["error"]
    case: int
    message: str


HostMessage = HostHello | Run
AdapterMessage = Hello | Unavailable | Witnessed | End | Refusal | Failure

FROM_HOST: TypeAdapter[HostMessage] = TypeAdapter(
    Annotated[HostMessage, Field(discriminator="type")]
)
FROM_ADAPTER: TypeAdapter[AdapterMessage] = TypeAdapter(
    Annotated[AdapterMessage, Field(discriminator="type")]
)


class BadLine(Exception):
    """The message says what the line is, and reads on from "sent"."""


def encode(**message: Any) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def decode(line: bytes, sender: TypeAdapter[Message]) -> Message:
    try:
        # Not pydantic's parser, which refuses the lone surrogates that payloads may hold.
        document = json.loads(line.decode())
    except (ValueError, RecursionError):
        document = None
    if not isinstance(document, dict) or "type" not in document:
        raise BadLine("a line that is no protocol message (logs belong on stderr)")
    spoken = document.get("protocol")
    if document["type"] == "hello" and isinstance(spoken, int) and spoken > PROTOCOL:
        raise BadLine(
            f"a hello in protocol {spoken}, and this stepstorm speaks {PROTOCOL} "
            "(upgrade stepstorm)"
        )
    try:
        return sender.validate_python(document)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"][1:])) or "type"
        raise BadLine(f"an invalid message ({place}: {problem['msg']})") from None
