"""Which exchanges were with a model."""

from ..llm.routes import is_model_request, may_be_to_a_gateway
from ..log import Exchange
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
