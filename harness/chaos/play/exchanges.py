"""Logs each request and each other action, and applies the fault that strikes it."""

import json
import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from ..app.places import UsersCode
from ..declarations import declared_in
from ..endpoints import endpoint_of, ids_issued, key_of, route_of
from ..errors import Untestable
from ..faults import ERROR_BODY, MESSAGE, NO_FAULT
from ..log import Attempt, Exchange, Inconclusive, Log, ToolCall
from ..settings import Settings
from ..stand_in.sites import with_readers
from ..values import leaves
from ..wire.messages import CALL, Action, Delivery, Request, Responder, Response
from ..wire.patterns import matches
from . import bad_answers
from .attempts import AttemptRecorder, Running
from .injector import Injector
from .sessions import goes_unlogged

_SHORTEST_KEY_PART = 4
named_call: ContextVar[Exchange | None] = ContextVar("stepstorm_named_call", default=None)
"""The call of a function that the user named as an effect, while it runs."""
running_tool: ContextVar[tuple[Attempt, ToolCall] | None] = ContextVar(
    "stepstorm_tool", default=None
)
"""With the attempt that runs it. A graph inside a tool has attempts of its own."""


class Caller(NamedTuple):
    """Noted early, since an async client's caller has left the stack when its request is sent."""

    running: Running
    place: str
    stack: frozenset[tuple[str, int]]
    tool: ToolCall


@dataclass(frozen=True, slots=True)
class ExchangeRecorder:
    """For one process of a trial."""

    log: Log
    settings: Settings
    code: UsersCode
    attempts: AttemptRecorder
    injector: Injector
    serve: Callable[[Request], Response]

    @property
    def attempt(self) -> Attempt:
        running = self.attempts.running()
        assert running
        return running.attempt

    def connect(self) -> Responder:
        return partial(self._respond, self.caller(), with_readers(self.code.holds))

    def caller(self) -> Caller | None:
        """None if an import or a factory is asking, and no node."""
        if (running := self.attempts.running()) is None:
            return None
        inside = running_tool.get()
        tool = inside[1] if inside and inside[0] is running.attempt else ToolCall()
        return Caller(running, self.code.caller(running.task.function), self.code.trail(), tool)

    def begin(self, caller: Caller, request: Request) -> Exchange:
        self.injector.check_alive()
        log, running = self.log, caller.running
        endpoint, key = endpoint_of(request, log.issued), key_of(request)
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
            place=caller.place,
            sent=time.monotonic(),
            key_parts=frozenset(parts),
            stack=caller.stack,
            tool=caller.tool,
            route=route,
            nth_on_route=log.count("route", running.attempt.node, route),
            declared=log.declared,
        )
        log.exchanges.append(exchange)
        if call := named_call.get():
            call.inner += (exchange,)
        self.injector.at_exchange(exchange)
        return exchange

    def begin_action(self, action: Action, error: Callable[[str], Exception]) -> Exchange:
        """A fault strikes before the act, since nothing tells when it is over."""
        caller = self.caller()
        assert caller
        exchange = self.begin(caller, action)
        if exchange.fault.delays:
            exchange.fault = NO_FAULT
        if exchange.fault.prevents:
            raise error(MESSAGE)
        self.injector.stop(exchange.fault)
        return exchange

    def cannot_judge(self, action: Action, what: str) -> None:
        if call := named_call.get():  # Then it is that call's effect, and cannot repeat.
            call.inner += (replace(call, request=action, answer=Response.of(None), inner=()),)
        else:
            self.log.inconclusive += unless_declared(self.settings, action, what)

    def _respond(
        self, caller: Caller | None, add_readers: Callable[[Request], Request], request: Request
    ) -> Delivery:
        self.injector.check_alive()
        request = add_readers(request)
        try:
            if goes_unlogged(self.log, request, caller is not None) or caller is None:
                return Delivery(self._answer(request), on_more=partial(self._learn, request))
            delivery = self._deliver(exchange := self.begin(caller, request))
        except Untestable:
            return Delivery(None, "reset", self.log.latency)
        heard = partial(self._take, exchange)
        return replace(
            delivery, delay=self.log.latency, on_end=partial(end, exchange), on_more=heard
        )

    def _take(self, exchange: Exchange, answer: Response) -> None:
        exchange.answer = answer
        self.log.issued |= ids_issued(answer)
        self._learn(exchange.request, answer)

    def _learn(self, request: Request, answer: Response) -> None:
        self.log.declared.update(declared_in(request, answer))

    def _deliver(self, exchange: Exchange) -> Delivery:
        fault = exchange.fault
        if fault.prevents:
            return Delivery(_refusal(fault.status) if fault.status else None, fault.ending)
        self._take(exchange, answer := bad_answers.answer(exchange, self.log, self.serve))
        self.injector.stop(fault)
        spread = exchange.delay * (len(answer.events()) if fault.name == "steady" else 1)
        return Delivery(answer, fault.ending, spread=spread)

    def _answer(self, request: Request) -> Response:
        self._learn(request, answer := self.serve(request))
        return answer


def _refusal(status: int) -> Response:
    refusal, advice = Response.of(ERROR_BODY, status), {"retry-after": "1"} if status == 429 else {}
    return replace(refusal, headers={**refusal.headers, **advice})


def unless_declared(settings: Settings, action: Request, what: str) -> list[Inconclusive]:
    """`what` continues "The application"."""
    if settings.ledger or any(matches(pattern, action) for pattern in settings.reads):
        return []
    name = repr(f"{action.method} {action.url if isinstance(action, Action) else action.path}")
    judge = f"--write {name} if it has an effect, " if action.method == "RUN" else ""
    reason = (
        f"The application {what}, and what that changes cannot be judged. Pass {judge}"
        f"--read {name} if a repeat does no harm, or name the function that does it with --effect."
    )
    return [Inconclusive("effects", reason)]


def describe(exchange: Exchange, content: Any, can_repeat: bool, **marks: str) -> Action:
    assert isinstance(exchange.request, Action)
    body = json.dumps(content).encode()
    exchange.request = replace(exchange.request, body=body, can_repeat=can_repeat, headers=marks)
    return exchange.request


def commit(exchange: Exchange) -> None:
    exchange.answer = Response.of(None)
    end(exchange)


def end(exchange: Exchange) -> None:
    exchange.ended = time.monotonic()
