"""Where a model could answer badly, or differently when it is asked again."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace

from ..model.record import changed
from .faults import KINDS, Fault, Point
from .judge.flaws import flaws_in
from .judge.models import asked_twice, is_model_call, mistake_in
from .llm import Chat, chat_in
from .llm import spoiling as spoil
from .log import Exchange, Log
from .wire.messages import Live

_FORMS = [
    (kind.name, breaks_schema)
    for kind in KINDS.values()
    if kind.is_bad_answer
    for breaks_schema in ((False, True) if kind.name == "bad-arguments" else (False,))
]
_SIGNED = re.compile(rb'"(signature|thoughtSignature|reasoning_content|encrypted_content)"')


def bad_answers(exchanges: list[Exchange], log: Log) -> Iterator[Fault]:
    if log.point.has_bad_answer:  # What one reveals gets the other faults.
        return
    chats = _chats(log)
    talkers = {sent.attempt.node for sent, chat in chats.items() if not chat.reply.calls}
    answered = {it.answers for chat in chats.values() for it in chat.prompt.messages}
    for sent in filter(chats.__contains__, exchanges):
        chat = chats[sent]
        # An agent that is seen to end its loop with text would only end it sooner.
        is_loop = sent.attempt.node in talkers and (chat.prompt.tools or answered - {""})
        may_talk = chat.reply.calls and chat.prompt.tool_choice != "required" and is_loop
        for kind, breaks_schema in _FORMS:
            reply = (
                None if kind == "prose" and may_talk else spoil.spoiled(chat, kind, breaks_schema)
            )
            if reply and not (reply.calls and _is_checked_later(chat, chats)):
                yield _at(sent, kind=kind, breaks_schema=breaks_schema)


def revealed(log: Log, is_sound: bool) -> dict[Hashable, Point]:
    """Only a trial tells whether a model is asked again. Those with one key would show the same."""
    point = log.point
    if point.has_bad_answer:
        bad, mended = log.struck, [it for it in log.exchanges if it.normal and not it.disturbed]
        is_plain = len(point.faults) == 1 and not point.has_new_message
        if is_plain and isinstance(bad, Exchange) and not point.faults[0].lasting:
            calls = {it.attempt.call for it in mended}  # A resume is not the application's loop.
            key = bad.attempt.node, mistake_in(bad)
            is_due = bad.attempt.call in calls and not _harms_the_history(log)
            return {key: lasting(point)} if is_due else {}
    faults = reworded(log.exchanges, log) if is_sound else {}
    return {key: point.with_faults(*point.faults, fault) for key, fault in faults.items()}


def _harms_the_history(log: Log) -> bool:
    """If one bad answer does, more of them would only tell of the same cause again."""
    flaws = (it for turn in (log, *log.later) for it in flaws_in(turn))
    return any(it.is_open_call or it.kind == "empty-message" for it in flaws)


def lasting(point: Point) -> Point:
    return point.with_faults(*point.faults[:-1], changed(point.faults[-1], lasting=True))


def reworded(exchanges: list[Exchange], log: Log) -> dict[Hashable, Fault]:
    """Where a request is asked again, although something was done with its first answer."""
    if any(fault.leaves_the_script for fault in log.point.faults):
        return {}
    faults: dict[Hashable, Fault] = {}
    for first, again in asked_twice(log):
        between = (it for it in log.exchanges if first.seq < it.seq < again.seq and it.answer)
        acts = (it for it in between if it.request.method != "GET" and not is_model_call(it))
        done = frozenset(it.endpoint for it in acts)
        if done and again in exchanges and _can_differ(again, _chats(log)):
            key = again.attempt.node, done, first.attempt.task == again.attempt.task
            faults.setdefault(key, _at(again, kind="reworded"))
    return faults


def _can_differ(sent: Exchange, chats: dict[Exchange, Chat]) -> bool:
    if sent not in chats or _is_checked_later(chats[sent], chats):
        return False
    reply = chats[sent].reply
    return replace(spoil.reworded(reply, ""), id=reply.id) != reply


def _chats(log: Log) -> dict[Exchange, Chat]:
    found = ((it, chat_in(it.request, it.answer)) for it in log.exchanges if not it.disturbed)
    return {sent: chat for sent, chat in found if chat}


def _is_checked_later(chat: Chat, chats: dict[Exchange, Chat]) -> bool:
    """A real provider knows its own calls by a signature, or keeps them, and refuses others."""
    is_kept = any(it.prompt.earlier for it in chats.values())
    return isinstance(chat.answer, Live) and (is_kept or bool(_SIGNED.search(chat.answer.body)))


def _at(sent: Exchange, **what: object) -> Fault:
    place = {"nodes": (sent.attempt.node,), "endpoint": sent.endpoint, "nth": sent.nth}
    return Fault.model_validate({"moment": "request", **place, **what})
