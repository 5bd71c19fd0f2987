"""Logs each request, and applies the fault that strikes it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any

from ..app.places import UsersCode
from ..declarations import declared_in
from ..endpoints import endpoint_of, ids_issued, key_of, route_of
from ..errors import Untestable
from ..faults import CALL, Fault
from ..log import Exchange, Log
from ..values import leaves
from ..wire.messages import Action, Delivery, Ending, Request, Responder, Response
from .footprints import Reach
from .injector import Injector
from .witness import MESSAGE, Running, Witness

ERROR_BODY = {"error": {"message": MESSAGE}}

_STATUSES = {"401": 401, "429": 429, "503": 503, "outage": 503}
_ENDINGS: dict[str, Ending] = {"hang": "hang", "truncated": "truncated", "lost": "closed"}
_SHORTEST_KEY_PART = 4
_named_call: ContextVar[Exchange | None] = ContextVar("stepstorm_named_call", default=None)


class Exchanges:
    def __init__(
        self,
        log: Log,
        witness: Witness,
        injector: Injector,
        code: UsersCode,
        serve: Callable[[Request], Response],
    ) -> None:
        self._log = log
        self._witness = witness
        self._injector = injector
        self._code = code
        self._serve = serve

    def dial(self) -> Responder:
        return partial(self._respond, *self.caller(), self._code.trail())

    def caller(self) -> tuple[Running | None, str]:
        running = self._witness.running()
        return running, self._code.caller(running.task.function) if running else ""

    def begin(
        self, running: Running, place: str, request: Request
    ) -> tuple[Exchange, Fault | None]:
        self._witness.check_alive()
        log, endpoint, key = self._log, endpoint_of(request, self._log.issued), key_of(request)
        # Any argument of a named function may turn out to be its key.
        keyed = key.value if key else request.body.decode() if request.method == CALL else ""
        texts = (str(leaf) for _, leaf in leaves(running.input)) if keyed else ()
        parts = (text for text in texts if len(text) >= _SHORTEST_KEY_PART and text in keyed)
        route = route_of(request, log.issued)
        exchange = Exchange(
            seq=log.count("event"),
            attempt=running.attempt,
            request=request,
            endpoint=endpoint,
            nth=log.count("request", running.attempt.node, endpoint),
            place=place,
            sent=time.monotonic(),
            key_parts=frozenset(parts),
            trail=self._code.trail(),
            route=route,
            nth_on_route=log.count("route", running.attempt.node, route),
            declared=log.declared,
        )
        log.exchanges.append(exchange)
        if call := _named_call.get():
            call.inner += (exchange,)
        fault = self._injector.at_exchange(exchange)
        exchange.fault = fault.kind if fault else ""
        return exchange, fault

    @contextmanager
    def watching(
        self, call: Exchange, function: Callable[..., Any], given: tuple[Any, ...]
    ) -> Iterator[None]:
        """Notes what a named function does, which tells whether it may repeat."""
        reach, token = (
            Reach(function, given, call.request.json(), self._code),
            _named_call.set(call),
        )
        try:
            yield
        finally:
            _named_call.reset(token)
        call.footprint = reach.footprint()

    def _respond(
        self,
        running: Running | None,
        place: str,
        trail: frozenset[tuple[str, int]],
        request: Request,
    ) -> Delivery:
        self._witness.check_alive()
        try:
            if running is None:  # An import or a factory is asking, not a node.
                return Delivery(self._answer(request))
            exchange, fault = self.begin(running, place, request)
            exchange.trail = trail  # An async client's caller has left the stack by now.
            delivery = self._deliver(exchange, fault)
        except Untestable:
            return Delivery(None, "reset", self._log.latency)
        return replace(delivery, delay=self._log.latency, on_end=partial(end, exchange))

    def _deliver(self, exchange: Exchange, fault: Fault | None) -> Delivery:
        if status := _STATUSES.get(exchange.fault):
            refusal = Response.of(ERROR_BODY, status)
            advice = {"retry-after": "1"} if status == 429 else {}
            return Delivery(replace(refusal, headers={**refusal.headers, **advice}))
        if exchange.fault == "reset":
            return Delivery(None, "reset")
        exchange.answer = answer = self._answer(exchange.request)
        self._log.issued |= ids_issued(answer)
        self._injector.stop(fault)
        spread = fault.seconds if fault else 0
        if exchange.fault == "steady":
            spread *= len(answer.events())
        return Delivery(answer, _ENDINGS.get(exchange.fault, "complete"), spread=spread)

    def _answer(self, request: Request) -> Response:
        answer = self._serve(request)
        self._log.declared.update(declared_in(request, answer))
        return answer


def charged_to_named_call(action: Action) -> bool:
    """Inside a named function, what cannot be judged is that call's effect, and cannot repeat."""
    if call := _named_call.get():
        done = replace(call, request=action, answer=Response.of(None), inner=())
        call.inner += (done,)
    return call is not None


def end(exchange: Exchange) -> None:
    exchange.ended = time.monotonic()
