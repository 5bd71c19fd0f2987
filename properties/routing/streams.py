"""Streams show what was written: all of it, once, and in order."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

from ...harness.model.calls import StreamMode
from ...harness.model.clause import HELD, Check, Clause, expect, violation
from ...harness.model.history import Streamed
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ..shared.checks.supersteps import Superstep, author, log_of, strings_in, supersteps, writes_of

_Index = dict[Hashable, list[Streamed]]


def values(trace: Trace, profile: Profile) -> Iterator[Check]:
    """After each superstep that wrote, a values stream shows the state that the next one reads."""
    for step, chunks in _streamed_steps(trace, "values", lambda chunk: [len(log_of(chunk))]):
        writers, after = step.writing("log"), step.after
        if not (writers and after):
            continue
        alike = chunks.get(len(after.log), ())
        chunk = next((c for c in alike if log_of(c.chunk) == after.log), None)
        if chunk is None:
            yield violation("missing", f"a chunk with {after.log}", "none", after.event)
            continue
        keys = [] if trace.scenario.options.only_log else ["note", "tally"]
        odd = [key for key in keys if chunk.chunk.get(key) != after.values.get(key)]
        yield expect(not odd, "wrong-state", f"{after.values}", f"{chunk.chunk}", chunk)


def updates(trace: Trace, profile: Profile) -> Iterator[Check]:
    """An updates stream shows each node's update once, under the node's name."""
    keys = ["log"] if trace.scenario.options.only_log else ["log", "note", "tally"]
    for step, chunks in _streamed_steps(trace, "updates", strings_in):
        for writer in step.writing("log"):
            if writer.began.role != "node":
                continue
            own = chunks.get(writer.token, [])
            expected = f"one chunk for {writer.token}"
            if len(own) != 1:
                kind = "repeated" if own else "missing"
                yield violation(kind, expected, f"{len(own)}", writer.ended, *own)
                continue
            due = set(strings_in([writes_of(writer).get(key) for key in keys]))
            whole = due <= set(strings_in(own[0].chunk.get(writer.began.node)))
            expected = f"{writer.began.node} wrote {sorted(due)}"
            yield expect(whole, "wrong-update", expected, f"{own[0].chunk}", own[0])


def custom(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A custom stream shows all that a node gave its stream writer, once each and in order."""
    for step, chunks in _streamed_steps(trace, "custom", lambda chunk: [author(trace, chunk)]):
        for writer in step.writers:
            sent = [signal for signal in writer.signals if signal.kind == "stream"]
            due = [signal.value for signal in sent]
            found = [c.chunk for c in chunks.get(writer, ())]
            if found != due:
                yield violation("wrong-chunks", f"{due}", f"{found}", *sent)
            elif due:
                yield HELD


def _streamed_steps(
    trace: Trace, mode: StreamMode, keys_of: Callable[[Any], Iterable[Hashable]]
) -> Iterator[tuple[Superstep, _Index]]:
    """Each superstep, with its call's chunks under each of their keys.

    Only a call that returned is sure to have been read to its end.
    """
    options = trace.scenario.options
    if mode not in options.stream or options.nested:
        return
    chunks = {
        call.root: _indexed(call.streamed, mode, keys_of)
        for call in trace.calls
        if call.how == "returned" and call.orderly
    }
    yield from (
        (step, chunks[step.scope_run]) for step in supersteps(trace) if step.scope_run in chunks
    )


def _indexed(
    events: list[Streamed], mode: StreamMode, keys_of: Callable[[Any], Iterable[Hashable]]
) -> _Index:
    index: _Index = {}
    for event in events:
        # A custom chunk names its author, so the namespace that it came under does not matter.
        if event.mode == mode and (mode == "custom" or not event.from_subgraph):
            for key in set(keys_of(event.chunk)):
                index.setdefault(key, []).append(event)
    return index


CLAUSES = (
    Clause("stream.values", "routing", "invariant", values),
    Clause("stream.updates", "routing", "invariant", updates),
    Clause("stream.custom", "routing", "invariant", custom),
)
