"""Which exchanges were with a model, and which of them asked it again."""

from collections.abc import Iterator
from itertools import takewhile

from ..endpoints import identity_of
from ..llm import chat_in
from ..llm.routes import is_model_request, may_be_to_a_gateway
from ..log import Exchange, Log
from ..wire.messages import Generated, documents_in


def is_model_call(exchange: Exchange) -> bool:
    if isinstance(exchange.answer, Generated) or is_model_request(exchange.request):
        return True
    answer = exchange.answer if may_be_to_a_gateway(exchange.request) else None
    for document in documents_in(answer) if answer else ():
        match document:
            case {"choices": [{"message": {}} | {"delta": {}}, *_]}:
                return True
            case {"stop_reason": _, "content": _}:
                return True
    return False


def following(asked: Exchange, log: Log) -> Iterator[Exchange]:
    """What was sent after a model's answer, until a model was next asked."""
    later = (it for it in log.exchanges if it.seq > asked.seq)
    return takewhile(lambda it: not is_model_call(it), later)


def asked_twice(log: Log) -> Iterator[tuple[Exchange, Exchange]]:
    """A request whose answer was heard, with its repeat by a retry or a resume."""
    firsts: dict[object, Exchange] = {}
    for again in (it for it in log.exchanges if it.heard and is_model_call(it)):
        first = firsts.setdefault((again.attempt.superstep, identity_of(again.request)), again)
        if first is not again and _is_redone(first, again, log):
            yield first, again


def _is_redone(first: Exchange, again: Exchange, log: Log) -> bool:
    """Unlike one of several samples, or the same question in a parallel task."""
    if first.attempt is again.attempt:
        return any(it.disturbed for it in log.exchanges if first.seq < it.seq < again.seq)
    pairs = zip(first.attempt.lineage(), again.attempt.lineage(), strict=True)
    return any(a is not b and (a.task == b.task or a.process != b.process) for a, b in pairs)


def mistake_in(bad: Exchange) -> str:
    """A call that parses goes round through the tools, whatever is wrong with it."""
    if (chat := chat_in(bad.request, bad.answer)) and chat.reply.calls:
        is_parsed = chat.provider.parses_arguments or chat.reply.calls[-1].unparsed is None
        return "tool-errors" if is_parsed else bad.fault.name
    return bad.fault.name
