"""Where a model could answer badly, or differently when it is asked again."""

import re
from collections.abc import Iterator

from ..model.record import changed
from .endpoints import identity_of
from .faults import KINDS, Fault, Point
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


def reworded(log: Log) -> Iterator[Fault]:
    """At each node's first request that is asked again, although the first answer was acted on."""
    if any(fault.leaves_the_script for fault in log.point.faults):
        return
    chats, firsts, nodes = _chats(log), dict[object, Exchange](), set[str]()
    for again, chat in chats.items():
        first = firsts.setdefault((again.attempt.superstep, identity_of(again.request)), again)
        one, other = first.attempt, again.attempt
        is_redone = one is not other and (one.task == other.task or one.process != other.process)
        between = (it for it in log.exchanges if first.seq < it.seq < again.seq)
        has_acted = any(
            it.answer and it.request.method != "GET" for it in between if it not in chats
        )
        other_reply = spoil.reworded(chat.reply, "")
        can_differ = (other_reply.text, other_reply.calls) != (chat.reply.text, chat.reply.calls)
        is_due = is_redone and has_acted and can_differ and not _is_checked_later(chat, chats)
        if is_due and other.node not in nodes:
            nodes.add(other.node)
            yield _at(again, kind="reworded")


def lasting(point: Point) -> Point:
    return point.with_faults(*point.faults[:-1], changed(point.faults[-1], lasting=True))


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
