"""Spoils a model's answer, whoever gave it, and mends it when the application asks again."""

import re
from collections.abc import Callable
from dataclasses import replace

from ...sim.world import watchdog_paused
from ..endpoints import key_of
from ..faults import NO_FAULT
from ..judge.models import is_model_call
from ..llm import Chat, chat_in, objection_to, prompt_in, reply_in
from ..llm.digests import label
from ..llm.records import Prompt, Reply
from ..llm.spoiling import reworded, spoiled
from ..log import Exchange, Log
from ..values import GENERATED
from ..wire.messages import Generated, Live, Request, Response
from ..wire.unfinished import More, Unfinished

Serve = Callable[[Request], Response]

_PATIENCE_SECONDS = 120
_ASKS_TO_GO_ON = re.compile(r"(?i)\b(continue|go on|carry on|resume|left off)\b")


def answer(sent: Exchange, log: Log, serve: Serve) -> Response:
    bad = to_mend(sent, log)
    normal = _mended(bad, sent, serve) if bad else _unheard(sent, log) or serve(sent.request)
    if sent.fault.is_bad_answer:
        worse = _spoiled(sent, log, normal := _whole(normal, serve))
        sent.normal = normal if worse or bad else None
        return worse or normal
    if bad and not sent.disturbed:
        sent.normal = normal
    if sent.fault.name == "reworded":
        chat = chat_in(sent.request, normal := _whole(normal, serve))
        return chat.answered_with(reworded(chat.reply, sent.seq)) if chat else normal
    return normal


def _unheard(sent: Exchange, log: Log) -> Response | None:
    """A scripted model goes on to its next answer only when the application has had this one."""
    given = [it for it in log.exchanges if it.answer and it.request.url == sent.request.url]
    if not (given and given[-1].disturbed and is_model_call(last := given[-1])):
        return None
    is_scripted = not (last.normal or isinstance(last.answer, Generated | Live))
    is_again = last.request.body == sent.request.body and last.status < 400
    return last.answer if is_scripted and is_again else None


def to_mend(sent: Exchange, log: Log) -> Exchange | None:
    """The bad answer after which this request asks for the same thing once more."""
    latest = (it for it in reversed(log.exchanges) if it.normal)
    bad = next(latest, None) if log.point.has_bad_answer else None
    if not (bad and bad.fault.is_bad_answer and bad.fault.name != "doubled"):
        return None
    first = chat_in(bad.request, bad.answer) if bad.request.url == sent.request.url else None
    again = first and prompt_in(sent.request, bad.answer)
    if not (first and again) or _asks_for(first.prompt) != _asks_for(again):
        return None
    is_told = any(
        it.answers == call.id != "" for it in again.messages for call in first.reply.calls
    )
    goes_on = bad.attempt.node == sent.attempt.node and _goes_on(first.prompt, again)
    return bad if (is_told or goes_on) and not _was_acted_on(bad, sent, log) else None


def _asks_for(prompt: Prompt) -> object:
    return {label(it.name) for it in prompt.tools}, prompt.tool_choice == "none", prompt.output


def _goes_on(first: Prompt, again: Prompt) -> bool:
    """Instructions may change as a conversation grows. Without that, they set another task."""

    def starts_alike(*roles: str) -> bool:
        texts = (" ".join(each.texts(*roles)) for each in (first, again))
        before, now = (GENERATED.sub("", it).split() for it in texts)
        return now[: len(before)] == before

    has_grown = len(again.messages) > len(first.messages)
    return starts_alike("user", "assistant", "tool") and (has_grown or starts_alike("system"))


def _was_acted_on(bad: Exchange, sent: Exchange, log: Log) -> bool:
    """The application may make do with a bad answer. To give the good one would then pay twice."""
    reply = reply_in(bad.request, bad.normal)
    sound = [call.id for call in reply.calls[:-1] if call.id] if reply else []
    return any(
        it.request.method not in ("GET", "HEAD") and it.status < 400 and not is_model_call(it)
        for it in log.exchanges
        if bad.seq < it.seq < sent.seq
        if not any(id == it.tool.id or id in str(key_of(it.request)) for id in sound)
    )


def _mended(bad: Exchange, sent: Exchange, serve: Serve) -> Response:
    """The answer that was withheld, so that a stub or a cassette goes on from where it was."""
    assert bad.normal
    if isinstance(bad.normal, Generated) and objection_to(sent.request):
        return serve(sent.request)
    if not (chat := chat_in(sent.request, bad.normal)):
        return bad.normal
    rest = _still_due(chat, bad)
    return bad.normal if rest == chat.reply else chat.answered_with(rest)


def _still_due(chat: Chat, bad: Exchange) -> Reply:
    reply, messages = chat.reply, chat.prompt.messages
    done = {call.id for message in messages for call in message.calls if call.id}
    calls = (*(it for it in reply.calls[:-1] if it.id not in done), *reply.calls[-1:])
    said = reply_in(bad.request, bad.answer)
    cut = said.text if said and said.is_cut and not reply.calls else ""
    is_shown = cut and any(cut.strip() in text for text in chat.prompt.texts("assistant"))
    goes_on = is_shown and (
        messages[-1].role == "assistant" or _ASKS_TO_GO_ON.search(messages[-1].text)
    )
    return replace(reply, calls=calls, text=reply.text.removeprefix(cut if goes_on else ""))


def _spoiled(sent: Exchange, log: Log, normal: Response) -> Response | None:
    index = max(n for n in log.fired if log.point.faults[n].kind == sent.fault.name)
    fault, chat = log.point.faults[index], chat_in(sent.request, normal)
    if chat and (reply := spoiled(chat, fault.kind, fault.breaks_schema, sent.nth)):
        return chat.answered_with(reply)
    # A real model has said something else this time, and it does not lend itself.
    sent.fault = NO_FAULT
    if log.fired[index] is sent:
        log.lifted.add(index)
        del log.fired[index]
    return None


def _whole(answer: Response, serve: Serve) -> Response:
    """A real model's stream may still be going on."""
    body, silent = answer.body, 0
    with watchdog_paused():
        while isinstance(answer, Unfinished) and silent < _PATIENCE_SECONDS:
            answer = serve(More(handle=answer.handle, seconds=1))
            body, silent = body + answer.body, silent + (not answer.body)
    return replace(answer, body=body) if isinstance(answer, Live) else answer
