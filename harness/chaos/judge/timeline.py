"""A trial's log as lines to read."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from ...redaction import SECRETS
from ...report.words import clipped, joined
from ..endpoints import key_of
from ..llm import objection_to
from ..log import Attempt, Exchange, Log
from ..report import Event
from ..wire.mcp import is_message
from ..wire.messages import CALL, Action, document_in, documents_in
from ..wire.operations import payload_of
from .models import is_model_call
from .violation import shown

_CALL_ENDS = {
    "finished": "the run ends normally",
    "paused": "the run pauses",
    "raised": "the run fails",
    "aborted": "the run is cancelled",
    "drained": "the run drains",
    "crashed": "the process dies",
    "hung": "the run hangs, and the process is killed",
    "stuck": "the run is stuck",
}
_REPLY_FIELDS = (
    *("choices", "candidates", "output", "message", "delta"),
    *("content", "content_block", "parts", "tool_calls"),
)


def timeline(log: Log, marks: tuple[int, ...] = ()) -> tuple[Event, ...]:
    struck = {faulted.seq for faulted in log.fired.values() if faulted}
    seqs = {it: {row[0] for row in _rows(it)} for it in log.turns if it is not log}
    # Another turn is shown if the harm lies there, or if it came in place of a resume.
    due = [it for it in seqs if seqs[it].intersection(marks)]
    due += log.later[: log.point.has_new_message]
    turns = [it for it in log.turns if it is log or it in due]
    rows = (row for it in turns for row in _rows(it, is_alone=len(turns) == 1))
    return tuple(
        Event(at=round(at, 3), node=node, text=text, marked=seq in marks or seq in struck)
        for seq, at, node, text in sorted(rows)
    )


def _rows(log: Log, is_alone: bool = True) -> Iterator[tuple[float, float, str, str]]:
    if log.point.turn > 1 and not is_alone:
        starts = [(it.seq, it.began) for it in log.attempts] + [(it.seq, it.at) for it in log.calls]
        yield starts[0][0] - 0.5, starts[0][1], "", f"turn {log.point.turn} begins, with new input"
    tries: dict[str, int] = {}
    # An error is spelled out once, where it is raised.
    passed_on = {(attempt.parent, attempt.error) for attempt in log.attempts_that("raised")}
    told = {attempt.error for attempt in log.attempts_that("raised")}
    for attempt in log.attempts:
        tries[attempt.task] = number = tries.get(attempt.task, 0) + 1
        start = "starts" if number == 1 else f"starts attempt {number}"
        yield attempt.seq, attempt.began, attempt.node, start
        if (ending := _ending(attempt)) and (attempt, attempt.error) not in passed_on:
            yield attempt.ended_seq, attempt.ended, attempt.node, clipped(SECRETS.data(ending), 160)
    for sent in log.exchanges:
        yield sent.seq, sent.sent, sent.attempt.node, _exchange(sent)
    for call in log.calls:
        detail = call.detail.partition(":")[0] if call.detail in told else call.detail
        text = joined((_CALL_ENDS[call.how], clipped(SECRETS.data(detail), 160)), ": ")
        yield call.seq, call.at, "", text + ("" if call is log.calls[-1] else "; it is resumed")


def _ending(attempt: Attempt) -> str:
    if attempt.timed_out and attempt.how != "running":
        return f"hits its {attempt.timed_out} limit"
    if attempt.mutated:
        return f"has changed {', '.join(attempt.mutated)} in place"
    return {"raised": f"raises {attempt.error}", "cancelled": "is cancelled"}.get(attempt.how, "")


def _exchange(sent: Exchange) -> str:
    request, key = sent.request, key_of(sent.request)
    url = urlsplit(SECRETS.text(request.url))
    query = SECRETS.text(url.query, words_too=True)
    is_http = request.method != CALL and not isinstance(request, Action)
    target = SECRETS.text(request.url) if not is_http else joined((url.path, query), "?")
    body = request.body and shown(document_in(request.body), 60)
    if is_message(request):  # Its envelope would leave no room for the tool and its arguments.
        target, body = sent.endpoint.partition(" ")[2], shown(payload_of(request), 60)
    keyed = key and f"key {clipped(SECRETS.text(key.value), 24)}"
    note = sent.fault.shown or ("(not awaited)" if sent.ended is None else "")
    if sent.answer is None:
        fate = sent.fault.shown if sent.fault.prevents else "no answer"
    else:
        fate = joined((sent.answer.status if is_http else "done", note), " ")
    if is_model_call(sent):  # Each request holds the whole conversation, and begins alike.
        reply = _reply(sent) if sent.status == 200 else ""
        fate = joined((reply, note), " ") if reply else fate
        if sent.status == 200 and objection_to(sent.request, sent.answer):
            fate += " (a real provider would refuse this request)"
        return f"{request.method} {clipped(url.path, 80)}  -> {fate}"
    return joined((f"{request.method} {clipped(target, 80)}", body, keyed, f"-> {fate}"), "  ")


def _reply(sent: Exchange) -> str:
    """What a model called or said, in any provider's form, streamed or not."""
    documents = documents_in(sent.answer) if sent.answer else []
    # A stream of the Responses API ends with the whole response.
    whole = [it["response"] for it in documents if isinstance(it, dict) and "response" in it]
    parts = list(_parts(whole[-1:] or documents))
    if calls := [text for kind, text in parts if kind == "call"]:
        return f"the model calls {clipped(joined(calls), 80)}"
    text = "".join(text for _, text in parts)
    return text and f"the model says {shown(text, 34)}"


def _parts(value: Any) -> Iterator[tuple[str, str]]:
    match value:
        case list():
            for item in value:
                yield from _parts(item)
        case (
            {"function": {"name": str(name)}}
            | {"functionCall": {"name": str(name)}}
            | {"type": "function_call" | "tool_use", "name": str(name)}
        ):
            yield from [("call", name)] if name else []
        case dict():
            for key in value.keys() & {"content", "text"}:
                yield from [("text", value[key])] if isinstance(value[key], str) else []
            yield from _parts([value[key] for key in _REPLY_FIELDS if key in value])
