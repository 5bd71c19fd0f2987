"""What state, input and output schemas let in and let out."""

from collections.abc import Iterator

from ...harness.model.clause import HELD, Check, Clause, Dialect, expect, violation
from ...harness.model.history import Moment, Streamed
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import CallView, ScopeRun
from ..shared.checks.supersteps import (
    Superstep,
    finished,
    log_of,
    strings_in,
    supersteps,
    writes_of,
)


def schema_kinds(trace: Trace, profile: Profile) -> Iterator[Check]:
    """State works alike whether it is declared as a TypedDict, a dataclass or a pydantic model.

    Whatever a node writes, to a plain key or through a reducer, can be read after its superstep.
    """
    for step in supersteps(trace):
        after, kind = step.after, step.scope_run.graph.state
        for key in ("log", "tally", "echo", "note"):
            if after and after.shows(key) and step.whole and (writers := step.writing(key)):
                due = {value for writer in writers for value in strings_in(writes_of(writer)[key])}
                found = after.values.get(key)
                expected = f"{key} of a {kind} state holds {sorted(due)}"
                readable = due <= set(strings_in(found))
                yield expect(readable, "unreadable", expected, f"{found}", after.event)


def validation(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Input and updates must fit the schema: a string for an integer key fails the run.

    In the dialect `pydantic-on-read` only a pydantic state is checked, when a node is to read it.
    """
    for call in trace.calls:
        if "mistyped" in call.began.writes and not trace.scenario.graph.entrypoint:
            yield from _misfit(profile, call.root, call.began.writes["mistyped"], call.began)
    for step in supersteps(trace):
        if len(writers := step.writing("mistyped")) == 1 and step.whole:
            value = writes_of(writers[0])["mistyped"]
            yield from _misfit(profile, step.scope_run, value, writers[0].ended)


def _misfit(
    profile: Profile, scope_run: ScopeRun, value: str, at: Moment | None
) -> Iterator[Check]:
    strict, modelled = profile.validates_state == "always", scope_run.graph.state == "pydantic"
    nodes = (task_run.first.began for task_run in scope_run.task_runs if task_run.role == "node")
    reader = next((began for began in nodes if began.seen.get("mistyped") == value), None)
    returned = finished(scope_run) and value in strings_in(scope_run.value)
    error = scope_run.error
    if (reader or returned) and (strict or (modelled and reader)):
        observed = f"{reader.label} read it" if reader else "the run returned it"
        yield violation("accepted", f"{value} is refused", observed, at, reader or scope_run.end)
    elif reader or returned:
        yield Dialect("only a pydantic state is validated, and only when a node reads it")
    elif error and "mistyped" in error.message and not scope_run.culprits:
        expected = f"the profile leaves a {scope_run.graph.state} state unchecked"
        yield expect(strict or modelled, "refused", expected, error.message, at, scope_run.end)


def input_schema(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Input keys that are not in the input schema are dropped, and the others go through."""
    graph = trace.scenario.graph
    barred = ("unknown", "private") if graph.narrow_io else ("unknown",)
    for call in trace.calls:
        writes = call.began.writes
        extras = {writes[key] for key in barred if key in writes}
        readers = (s.first.began for s in call.root.task_runs if s.role == "node")
        first = next((began for began in readers if began.key is None), None)
        if call.began.action != "start" or graph.entrypoint or not (extras and first):
            continue
        if leaked := extras.intersection(strings_in(first.seen)):
            yield violation("let-in", f"{min(leaked)} is dropped", f"{first.label} read it", first)
        else:
            token = writes["log"][0]
            arrived = token in log_of(first.seen)
            yield expect(arrived, "lost", f"{first.label} reads {token}", f"{first.seen}", first)


def output_schema(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A graph that is invoked returns the keys of its output schema, and no others."""
    options = trace.scenario.options
    for scope_run in dict.fromkeys(step.scope_run for step in _writing_privately(trace)):
        plainly_invoked = scope_run.kind != "root" or not (options.stream or options.nested)
        if plainly_invoked and finished(scope_run):
            keys = sorted(scope_run.value or ())
            limited = "private" not in keys and "log" in keys
            yield expect(limited, "wrong-keys", "log, and not private", f"{keys}", scope_run.end)


def private_keys(trace: Trace, profile: Profile) -> Iterator[Check]:
    """Nodes can pass each other a key that is in neither the input nor the output schema."""
    for step in _writing_privately(trace):
        after, writers = step.after, step.writing("private")
        if after and step.following and step.whole and step.settled:
            due, found = writes_of(writers[0])["private"], after.values.get("private")
            yield expect(found == due, "lost", f"private is {due}", f"{found}", after.event)


def _writing_privately(trace: Trace) -> Iterator[Superstep]:
    steps = supersteps(trace)
    return (step for step in steps if step.scope_run.graph.narrow_io and step.writing("private"))


def values_leak(trace: Trace, profile: Profile) -> Iterator[Check]:
    """An output schema does not filter a values stream: private keys show in it."""
    for value, chunk in _chunks_of_private_writes(trace, "values"):
        shown = "private" in chunk.chunk
        yield expect(shown, "hidden", f"the chunk shows {value}", f"{sorted(chunk.chunk)}", chunk)


def updates_leak(trace: Trace, profile: Profile) -> Iterator[Check]:
    """An updates stream leaves out the keys that the output schema hides.

    In the dialect `updates_show_private_keys` it shows every key that was written.
    """
    for value, chunk in _chunks_of_private_writes(trace, "updates"):
        shown = value in strings_in(chunk.chunk)
        if not profile.updates_show_private_keys:
            yield expect(not shown, "shown", "no private key", f"the chunk shows {value}", chunk)
        elif shown:
            yield Dialect("an updates stream shows private keys")
        else:
            yield violation("hidden", f"by the profile, it shows {value}", "it does not", chunk)


def _chunks_of_private_writes(trace: Trace, mode: str) -> Iterator[tuple[str, Streamed]]:
    """Each private value, with the first chunk that shows its writer's token."""
    if trace.scenario.options.only_log or trace.scenario.options.nested:
        return
    for step in _writing_privately(trace):
        for writer in step.writing("private") if step.scope_run.kind == "root" else ():
            chunks = (c for c in _state_chunks(step.scope_run.call) if c.mode == mode)
            chunk = next((c for c in chunks if writer.token in strings_in(c.chunk)), None)
            if chunk:
                yield writes_of(writer)["private"], chunk


def _state_chunks(call: CallView) -> list[Streamed]:
    return [c for c in call.streamed if c.mode != "custom" and not c.from_subgraph]


def output_keys(trace: Trace, profile: Profile) -> Iterator[Check]:
    """With explicit output keys, neither the result nor any stream of state shows another key."""
    if not trace.scenario.options.only_log:
        return
    for step in supersteps(trace):
        call = step.scope_run.call
        others = {
            value
            for writer in step.writers
            for key, written in writes_of(writer).items()
            if key not in ("log", "messages", "unknown")
            for value in strings_in(written)
        }
        if not (
            others and step.completed and step.scope_run.kind == "root" and call.how == "returned"
        ):
            continue
        outputs = [*((c.chunk, c) for c in _state_chunks(call)), (call.root.value, call.ended)]
        leaks = [(v, event) for shown, event in outputs for v in strings_in(shown) if v in others]
        if leaks:
            yield violation("shown", "only log comes out", leaks[0][0], leaks[0][1])
        else:
            yield HELD


CLAUSES = (
    Clause("state.schema-kinds", "state", "documented", schema_kinds),
    Clause("state.validation", "state", "documented", validation),
    Clause("schema.input", "state", "documented", input_schema),
    Clause("schema.output", "state", "documented", output_schema),
    Clause("schema.private", "state", "documented", private_keys),
    Clause("schema.values-leak", "state", "observed", values_leak),
    Clause("schema.updates-leak", "state", "documented", updates_leak),
    Clause("schema.output-keys", "state", "documented", output_keys),
)
