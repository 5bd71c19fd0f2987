"""The built-in model stands in for a stub or a cassette that was not written for a request."""

from dataclasses import fields, replace

from .. import llm
from ..choices import Choices, leaving_out
from ..llm.digests import label
from ..llm.spoiling import renewed
from ..log import Log
from ..wire.messages import Generated, Live, Request, Response, Unforeseen


def chats_at(request: Request, log: Log) -> list[llm.Chat]:
    """The thread's earlier ones with this model, if the user answers for it."""
    sent = (it for turn in log.turns for it in turn.exchanges if it.request.url == request.url)
    named = (it for it in sent if not isinstance(it.answer, Generated))
    return list(filter(None, (llm.chat_in(it.request, it.normal or it.answer) for it in named)))


def marked(request: Request) -> Unforeseen:
    return Unforeseen(**{it.name: getattr(request, it.name) for it in fields(Request)})


def answer(request: Request, before: list[llm.Chat], log: Log) -> Response | None:
    """It makes no call that the user's own answers have not, since a listed host may be behind."""
    if not before or not (prompt := llm.prompt_in(request, before[-1].answer)):
        return None
    called = {call.name: call.arguments for chat in before for call in chat.reply.calls}
    unused = dict(leaving_out(label(it.name)) for it in prompt.tools if it.name not in called)
    choices = Choices(unused, step=log.choices.step, turns=log.choices.turns)
    made_up = llm.answer(request, choices, before[-1].provider)
    if not (chat := llm.chat_in(request, made_up)) or not chat.reply.calls:
        return made_up
    calls = (replace(it, arguments=called.get(it.name, it.arguments)) for it in chat.reply.calls)
    return chat.answered_with(replace(chat.reply, calls=tuple(calls)))


def with_unused_ids(request: Request, answer: Response) -> Response:
    """A stub may give every call one id, which does no harm until a thread has two of them."""
    if isinstance(answer, Live) or not (chat := llm.chat_in(request, answer)):
        return answer
    used = [call.id for message in chat.prompt.messages for call in message.calls]
    calls = tuple(
        replace(it, id=renewed(it.id, len(used))) if it.id in used else it
        for it in chat.reply.calls
    )
    reply = replace(chat.reply, id=f"{chat.reply.id}-{len(used)}", calls=calls)
    return answer if calls == chat.reply.calls else chat.answered_with(reply)
