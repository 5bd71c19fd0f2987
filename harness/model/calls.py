"""The table of what a client can do: its actions, and the options of its calls.

A new action is a row of `ACTIONS`. A new option is a field with an `Option` on it: of `Call` if
it is for one call, of `Options` if it is for all. The scenario's schema, `capabilities.needs`,
the Python player, the JS adapter and the exporter all read them here.
"""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, model_validator

from .graph import Key, MessageEdit
from .record import Count, Millis, Name, Positive, Record

if TYPE_CHECKING:
    from .capabilities import Capability

StreamMode = Literal["values", "updates", "custom"]
CutKind = Literal["crash", "abort", "drain", "store-error", "store-outage"]
Place = Literal["configurable", "config", "keyword", "attribute"]
"""JS takes Python's keywords in the config. An attribute is one of the compiled graph."""


@dataclass(frozen=True, slots=True)
class ClientAction:
    meaning: str
    words: str
    """What the client does, in a timeline."""
    sends: Literal["input", "answers", "last-answers", "command", "update", "nothing"]
    needs: "Capability | None" = None
    python: str | None = None
    """The method that takes the config, then what is sent. None invokes or streams the graph."""
    js: str | None = None
    goto_as: str | None = None
    """The method's keyword for the call's `goto`. In JS that is the last argument."""
    reads_states: bool = False
    """The method changes nothing, and yields states. The call's result is their `logs`."""


@dataclass(frozen=True, slots=True)
class Option:
    """What a field does unless it is None, False or empty."""

    place: Place | None = None
    """Where the engine is given it. None if the field only needs a capability."""
    python: str = ""
    """Its name there. A field that ends in `_ms` reaches Python in seconds."""
    js: str = ""
    needs: "Capability | None" = None
    value: Any = None
    """Passed in place of the field's own value."""
    made: Literal["run-id", "context"] | None = None
    """Or passed in its place: what the client makes anew for each call."""
    only_with: Literal["store", "stream"] | None = None
    misplaced_by: str | None = None
    """The flag of `Options` that moves it under `configurable`."""


ACTIONS = {
    "start": ClientAction("sends plain input.", "starts", "input"),
    "resume": ClientAction(
        "answers what the last call asked, or sends None if it asked nothing. If the last input "
        "never reached the store, it sends input again.",
        "resumes",
        "answers",
    ),
    "repeat": ClientAction(
        "sends the latest answers again, by interrupt id.", "repeats", "last-answers"
    ),
    "update": ClientAction(
        "sends a Command with an update, and `goto` if given.", "updates", "command", "commands"
    ),
    "edit": ClientAction(
        "calls `update_state`, as the node in `goto` if given.",
        "edits",
        "update",
        needs="edit",
        python="update_state",
        js="updateState",
        goto_as="as_node",
    ),
}
if TYPE_CHECKING:
    Action = str
else:
    Action = Literal[tuple(ACTIONS)]


class Anchor(Record):
    """A moment in one call, named by an event so that it survives shrinking."""

    label: str | None = None
    """The function whose start or end to wait for; None is the start of the call."""
    edge: Literal["start", "end"] = "start"
    nth: Positive = 1
    saves: Count = 0
    """Then let this many boundaries pass. Each write has two: before it and after it."""
    delay_ms: Millis = 0


class Cut(Record):
    """An outside fault. A `store-error` fails the next write, an outage the rest of the call's."""

    kind: CutKind = "crash"
    at: Anchor = Anchor()
    reason: str | None = None


class Call(Record):
    __doc__ = "One thing that the client does.\n\n" + "\n".join(
        textwrap.fill(f"{name:7} {action.meaning}", 90, subsequent_indent=" " * 8)
        for name, action in ACTIONS.items()
    )

    action: Action = "start"
    cut: Cut | None = None
    keys: tuple[Key, ...] = ()
    messages: Annotated[tuple[MessageEdit, ...], Option(needs="messages")] = ()
    text: str = ""
    goto: Name | None = None
    answer: Literal["all", "first", "last", "none"] = "all"
    values: tuple[JsonValue, ...] = ()
    """Answers to give in turn, in place of unique tokens."""
    by_id: bool = False
    """Address a lone answer by interrupt id too."""
    with_update: Annotated[bool, Option(needs="commands")] = False
    """Have the answering Command append to the log as well."""
    new_thread: bool = False
    same_input: bool = False
    same_control: bool = False
    context: Annotated[bool, Option("keyword", "context", "context", made="context")] = False
    wait_ms: Millis = 0


class Options(Record):
    durability: Annotated[
        Literal["sync", "async", "exit"] | None,
        Option("keyword", "durability", "durability", only_with="store"),
    ] = None
    sync_calls: Annotated[bool, Option(needs="sync-calls")] = False
    stream: Annotated[
        tuple[StreamMode, ...], Option("keyword", "stream_mode", "streamMode", needs="streams")
    ] = ()
    """Stream in these modes in place of invoking."""
    stream_subgraphs: Annotated[
        bool, Option("keyword", "subgraphs", "subgraphs", needs="subgraphs", only_with="stream")
    ] = False
    only_log: Annotated[bool, Option("keyword", "output_keys", "outputKeys", value=("log",))] = (
        False
    )
    max_concurrency: Annotated[
        Positive | None, Option("config", "max_concurrency", "maxConcurrency")
    ] = None
    recursion_limit: Annotated[
        Annotated[int, Field(ge=0, le=1000)] | None,
        Option("config", "recursion_limit", "recursionLimit", misplaced_by="misplace_limit"),
    ] = 40
    misplace_limit: bool = False
    nested: Annotated[bool, Option(needs="subgraphs")] = False
    """Make the compiled graph the only node of an outer graph."""
    compile_twice: bool = False
    cache: Annotated[bool, Option(needs="cache")] = False
    run_id: Annotated[bool, Option("config", "run_id", "runId", made="run-id")] = False
    idle_thread_id: bool = False
    """Configure a thread id although there is no checkpointer."""
    stagger: Count = 0
    """Unless 0, picks a delay of under 50 ms for the start of each node."""

    @model_validator(mode="after")
    def _pauses_can_be_seen(self) -> Self:
        if self.stream == ("custom",):
            raise ValueError("a custom stream hides pauses: add 'values' or 'updates'")
        if self.sync_calls and ("custom" in self.stream or self.stream_subgraphs):
            raise ValueError("sync calls stream 'values' and 'updates' of the root graph only")
        return self


@cache
def options_of(kind: type[Call | Options]) -> dict[str, Option]:
    marks = ((name, mark) for name, field in kind.model_fields.items() for mark in field.metadata)
    return {name: mark for name, mark in marks if isinstance(mark, Option)}


def options_set(record: Call | Options) -> Iterator[tuple[str, Option, Any]]:
    """Each field's name, entry and value. A limit of 0 counts as set."""
    for name, option in options_of(type(record)).items():
        value = getattr(record, name)
        if value is not None and value is not False and value != ():
            yield name, option, value
