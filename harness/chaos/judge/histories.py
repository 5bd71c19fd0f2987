"""dangling-tool-call and refused-history: a model is sent a history that its API rejects."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ..conversations import histories_in, unanswered
from ..faults import KINDS
from ..llm import reply_in
from ..llm.records import repeated
from ..log import Attempt, Exchange, Log
from ..wire.messages import document_in
from .flaws import Flaw, flaws_in, saved_flaws
from .models import is_model_call
from .state import concurrent_updates
from .views import View
from .violation import Violation, shown


class Cause(NamedTuple):
    subject: str
    what: str
    remedy: str


_REPAIR = (
    "Before each model call, add a ToolMessage with status='error' for each call that has no "
    "answer. For create_agent, deepagents' PatchToolCallsMiddleware does that."
)
_UNANSWERED = Cause(
    "messages",
    "The call of the tool {name} has no answer.",
    "Answer every tool call with a tool message, also when the tool or its node fails.",
)
_AT_THE_END = _UNANSWERED._replace(
    remedy="Answer it with a tool message before the graph ends, even if the tool is never run."
)
_STOPPED = Cause(
    "new-message",
    "When a run is stopped or fails during the call of the tool {name}, and a new message comes "
    "in place of a resume, the call is left with no answer.",
    _REPAIR,
)
_QUESTION = Cause(
    "open-interrupt",
    "When a new message comes while an interrupt waits for its answer, the pending call of the "
    "tool {name} is left with no answer.",
    f"Send the message as Command(resume=...) while an interrupt is open. Or: {_REPAIR}",
)
_UNPARSED = Cause(
    "invalid-tool-calls",
    "When the arguments of a call of {name} are not JSON (malformed, or cut off at the token "
    "limit), the call gets no answer.",
    "LangChain puts such a call into invalid_tool_calls, which ToolNode and tools_condition pass "
    "over. Answer each with a ToolMessage with status='error', and ask the model again.",
)
_MISFIT = Cause(
    "bad-arguments",
    "When the arguments of a call of {name} do not fit its schema, the call gets no answer.",
    "Catch the error, and answer with a ToolMessage with status='error', as ToolNode's "
    "handle_tool_errors does.",
)
_UNKNOWN = Cause(
    "unknown-tool",
    "When the model calls a tool that does not exist, such as {name}, the call gets no answer.",
    "Answer it with a ToolMessage with status='error' that lists the tools, as ToolNode does.",
)
_PARALLEL = Cause(
    "parallel-calls",
    "When the model makes several tool calls at once, not all are answered: {name} has no answer.",
    "Answer each of tool_calls and not only the first, also beside a hand-off. "
    "Or pass parallel_tool_calls=False to bind_tools.",
)
_OTHERS = {
    "stray-result": Cause(
        "result-without-call",
        "A tool result has lost the message with its call, as when a history is trimmed or "
        "summarised between the two.",
        "Cut only before a human message, as trim_messages does with start_on='human'.",
    ),
    "empty-message": Cause(
        "empty-message",
        "An empty answer of the model stays in the history, as an assistant message with no "
        "content and no tool calls.",
        "Anthropic and Gemini refuse that. Do not save an empty AIMessage, or leave it out of "
        "each request, as in a wrap_model_call middleware.",
    ),
    "other": Cause(
        "messages",
        "The history breaks a rule of the model's API: {name}.",
        "Mend the messages before they are saved, or before each model call.",
    ),
}


def asks_a_model(view: View) -> bool:
    turns = (*view.log.turns, view.normalizer.fault_free)
    return any(is_model_call(sent) for turn in turns for sent in turn.exchanges)


def has_tool_calls(view: View) -> bool:
    turns = (view.log, *view.log.later)
    bodies = (
        document_in(it.request.body) for t in turns for it in t.exchanges if is_model_call(it)
    )
    states = (state for turn in turns for state in (turn.began_with, turn.state))
    return any(any(histories_in(it)) for values in (states, bodies) for it in values)


def dangling_tool_calls(view: View) -> Iterator[Violation]:
    log, flaws = view.log, [it for it in new_flaws(view) if it.is_open_call]
    is_unplanned = log.point.has_bad_answer or log.point.has_new_message
    if not flaws or (is_unplanned and any(concurrent_updates(view))):
        return
    cause = _cause(flaws[0], view)
    found = _violation(cause, flaws, view, _culprit(flaws[0], cause, view))
    if cause.subject == "messages" and view.absorbed:
        found = replace(found, detail=f"/{found.node}")
    found = replace(found, parts=frozenset([f"the tool {flaws[0].name}"]))
    # An open call that no model and no person brought about is wrong whoever accepts it.
    is_given_to_a_fake = any(it.histories_given - {"answered"} for it in log.later)
    is_plain = cause.subject == "messages" or (not flaws[0].sent and is_given_to_a_fake)
    is_own = not is_unplanned or (is_plain and not log.point.has_bad_answer)
    yield found if is_own or _lasts(flaws, log) else replace(found, is_advice=True)


def refused_histories(view: View) -> Iterator[Violation]:
    log, flaws = view.log, [it for it in new_flaws(view) if not it.is_open_call]
    for kind, cause in _OTHERS.items():
        alike = [it for it in flaws if it.kind == kind]
        # In the first turn, such a refusal is for how the model was set up.
        if not alike or (kind == "other" and not (log.earlier or log.point.faults)):
            continue
        sent = alike[0].sent
        assert sent
        if kind != "other" or sent.status >= 400 or not _repeats_an_id(log):
            is_sure = _lasts(alike, log) if log.point.faults else alike[0].is_refused
            yield replace(_violation(cause, alike, view, sent.attempt), is_advice=not is_sure)


def new_flaws(view: View) -> list[Flaw]:
    """Those that the comparison run has too are told there."""
    flaws = _flaws(view)
    known = {it.likeness for base in view.fewer for it in _flaws(base, True)} if flaws else ()
    return [it for it in flaws if it.likeness not in known]


def _flaws(view: View, is_whole: bool = False) -> list[Flaw]:
    log, point = view.log, view.log.point
    is_over = log.finished or point.has_bad_answer or point.has_new_message
    later = [it for turn in log.later for it in flaws_in(turn)] if is_over else []
    if not (point.faults or is_whole):  # The next turn has a fault-free run of its own.
        left = {name for it in histories_in(log.state) for name in unanswered(it).values()}
        later = [it for it in later if it.is_open_call and it.name in left]
    is_last = log.is_generated and not (point.faults or is_whole)
    saved = [*saved_flaws(log)] if is_over and not (is_last or asks_a_model(view)) else []
    return [*flaws_in(log), *later, *saved]


def _lasts(flaws: list[Flaw], log: Log) -> bool:
    """Is the last turn that was tried still refused?"""
    return any(it.is_refused and it.turn in log.later[-1:] for it in flaws)


def _repeats_an_id(log: Log) -> bool:
    """A stub may give each of its answers the same ids, which no provider would."""
    replies = (reply_in(it.request, it.answer) for turn in log.turns for it in turn.exchanges)
    ids = (id for it in replies if it for id in (it.id, *(call.id for call in it.calls)))
    return bool(repeated(filter(None, ids)))


def _cause(flaw: Flaw, view: View) -> Cause:
    log = view.log
    for bad in (it for it in log.exchanges if it.fault.is_bad_answer):
        if cause := _cause_in(bad, flaw, log):
            return cause
    # With a fake model, the flaw is in what the turn itself has saved.
    if not log.finished and (flaw.turn is not log or (log.point.has_new_message and not flaw.sent)):
        return _QUESTION if log.point.faults[-1].kind == "question" else _STOPPED
    if flaw.kind == "open-sibling" and not log.point.faults:
        return _PARALLEL._replace(subject="messages")
    is_left_at_the_end = flaw.turn is not log or not flaw.sent or log.earlier
    return _AT_THE_END if is_left_at_the_end and not log.point.faults else _UNANSWERED


def _cause_in(bad: Exchange, flaw: Flaw, log: Log) -> Cause | None:
    """None if the run merely failed during a tool call, as it might for any reason."""
    reply = reply_in(bad.request, bad.answer)
    if not reply or flaw.name not in [call.name for call in reply.calls]:
        return None
    if bad.fault.name == "doubled":
        refused = (it for it in log.exchanges if it.status >= 400 and not is_model_call(it))
        return None if any(refused) and not log.finished else _PARALLEL
    if bad.fault.name == "unknown-tool":
        return _UNKNOWN
    return _MISFIT if reply.calls[-1].unparsed is None else _UNPARSED


def _culprit(flaw: Flaw, cause: Cause, view: View) -> Attempt:
    """The handler that took over, or else what failed, or else the last node to have its say."""
    log = view.log
    done = [a for a in log.attempts_that("returned") if not flaw.seq or a.ended_seq < flaw.seq]
    if cause is _QUESTION:
        done = log.attempts_that("paused")[:1] or done
    handler = next((attempt for attempt in done if attempt.is_handler), None)
    attempts = done or log.attempts or flaw.turn.attempts
    return handler or view.faulted or attempts[-1]


def _violation(cause: Cause, flaws: list[Flaw], view: View, culprit: Attempt) -> Violation:
    first, log = flaws[0], view.log
    who = "The next turn" if first.turn is not log else first.sent and first.sent.attempt.node
    where = f"{who} sends that history to the model" if first.sent else "That history is saved"
    if _lasts(flaws, log) and log.point.faults:
        where += ", and every later turn is refused"
    elif first.is_refused:
        where += ", and is refused"
    summary = f"{cause.what.format(name=shown(first.name, 200))} {where}."
    place = culprit.place or view.faulted_at[1]
    if any(it.lasting and KINDS[it.kind].is_bad_answer for it in log.point.faults):
        # Whoever has added a retry should see that one bad answer no longer does this.
        cause = cause._replace(subject=f"{cause.subject}/retries-used-up")
        summary = f"The model is asked again, but the last try is kept if all are bad. {summary}"
    return Violation(cause.subject, culprit.node, place, summary, cause.remedy, (first.seq,))
