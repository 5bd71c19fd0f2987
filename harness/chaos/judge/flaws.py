"""What is wrong with the histories that a thread's turns send to a model."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from ..conversations import calls_in, histories_in, unanswered
from ..llm import objection_to, prompt_in
from ..llm.records import Prompt, mismatch
from ..log import Exchange, Log
from ..wire.messages import document_in
from .models import is_model_call

_ABOUT_CALLS = re.compile(r"(?i)tool.?(call|use|result|message)")
_ABOUT_EMPTINESS = re.compile("non-empty|be empty|non-whitespace|got null")


@dataclass(frozen=True, slots=True)
class Flaw:
    kind: Literal["open-call", "open-sibling", "stray-result", "empty-message", "other"]
    """An open sibling is an open call in a message whose other calls were answered."""
    name: str
    """Of the open call's tool, or the provider's words for another flaw."""
    turn: Log
    seq: int
    sent: Exchange | None = None
    """None if the history is the saved one."""
    is_refused: bool = False
    """For certain: by the provider, or by the graph before it asks."""

    @property
    def is_open_call(self) -> bool:
        return self.kind.startswith("open")

    @property
    def likeness(self) -> tuple[str, str]:
        return self.kind.partition("-")[0], re.sub(r"\S*\d\S*", "", self.name)


def flaws_in(turn: Log) -> list[Flaw]:
    found = [it for sent in turn.exchanges if is_model_call(sent) for it in _sent(sent, turn)]
    last = turn.calls[-1]
    if last.how == "raised" and not found and _ABOUT_CALLS.search(last.detail):
        # `create_react_agent` checks the history itself, and sends nothing.
        return [Flaw(*it, turn, last.seq, is_refused=True) for it in _open(turn.began_with)]
    return found


def is_refused_for_its_history(turn: Log) -> bool:
    """Does that explain its failure? A stub accepts any history, so the turn may get further."""
    calls = len(turn.calls) - 1
    return any(
        it.is_refused and (not it.sent or (it.sent.status >= 400 and it.sent.attempt.call == calls))
        for it in flaws_in(turn)
    )


def saved_flaws(log: Log) -> Iterator[Flaw]:
    """For a model that makes no requests, only the saved history shows what it will get."""
    after = log.later[0] if log.later else None
    if after and after.finished and after.histories_given == {"answered"}:
        return  # It is mended, or left out, on its way to the model.
    state = log.state if log.finished else after and after.began_with
    for key, value in _keyed(state).items():
        if found := list(_open(value)):
            if after and after.finished:
                then = _keyed(after.state).get(key)
                is_kept = any(_open(then)) and _length(then) > _length(value)
                # A history that the input replaces is the caller's to keep.
                is_callers = _length(then) <= _length(value) and _keyed(log.input).get(key)
                found = found if is_kept or is_callers else []
            yield from (Flaw(*it, log, 0) for it in found)


def _keyed(state: Any) -> dict[str, Any]:
    return state if isinstance(state, dict) else {"": state}


def _length(value: Any) -> int:
    return sum(map(len, histories_in(value)))


def _open(value: Any) -> Iterator[tuple[Literal["open-call", "open-sibling"], str]]:
    for messages in histories_in(value):
        if waiting := unanswered(messages):
            asked = next(it for it in map(calls_in, messages) if it.keys() & waiting.keys())
            name = next(iter(waiting.values()))
            yield "open-sibling" if asked.keys() - waiting else "open-call", name


def _sent(sent: Exchange, turn: Log) -> Iterator[Flaw]:
    """One flaw, since a provider names only the first."""
    objection, at = objection_to(sent.request, sent.answer), (turn, sent.seq, sent)
    is_refused = bool(objection) or sent.status in (400, 422)
    prompt = prompt_in(sent.request, sent.answer)
    if found := next(_open(document_in(sent.request.body)), None):
        yield Flaw(found[0], found[1], *at, is_refused)
    elif prompt and _has_stray_result(prompt, bool(objection)):
        yield Flaw("stray-result", "", *at, is_refused)
    elif prompt and _has_empty_message(sent, prompt, objection, turn):
        yield Flaw("empty-message", "", *at, is_refused)
    elif objection:
        yield Flaw("other", objection.strip(), *at, is_refused)


def _has_stray_result(prompt: Prompt, is_objected_to: bool) -> bool:
    stray, asked = mismatch(prompt.messages)[1], {c.id for m in prompt.messages for c in m.calls}
    # Some servers pair them without ids, and some keep the start of the conversation.
    is_plain = stray not in (*asked, "(none)") and "" not in asked and not prompt.earlier
    return bool(stray) and (is_objected_to or is_plain)


def _has_empty_message(sent: Exchange, prompt: Prompt, objection: str, turn: Log) -> bool:
    """A message that holds only thoughts or an image has no text either."""
    was_spoiled = any(fault.kind == "empty" for fault in turn.trial.faults)
    if not (_ABOUT_EMPTINESS.search(objection) if objection else was_spoiled):
        return False
    said = (it for it in prompt.messages[:-1] if it.role == "assistant")
    given = document_in(sent.request.body).get("messages", ())
    has_no_blocks = any(it.get("role") == "assistant" and it.get("content") == [] for it in given)
    return has_no_blocks or any(not it.text.strip() and not it.calls for it in said)
