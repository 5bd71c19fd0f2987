"""Logs what the application does by other means than HTTP, and notes what cannot be judged."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ...faults import MESSAGE, NO_FAULT
from ...log import Attempt, Exchange, Inconclusive, Log
from ...settings import Settings
from ...wire.messages import Action, Request, Response
from ...wire.patterns import matches
from ..exchanges import ExchangeRecorder, end, named_call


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


@dataclass(frozen=True, slots=True)
class Actions:
    """For one process of a trial."""

    log: Log
    settings: Settings
    exchanges: ExchangeRecorder

    @property
    def attempt(self) -> Attempt:
        running = self.exchanges.attempts.running()
        assert running
        return running.attempt

    def cannot_judge(self, action: Action, what: str) -> None:
        if call := named_call.get():  # Then it is that call's effect, and cannot repeat.
            call.inner += (replace(call, request=action, answer=Response.of(None), inner=()),)
        else:
            found = unless_declared(self.settings, action, what)
            self.log.inconclusive += [it for it in found if it not in self.log.inconclusive]

    def begin(self, action: Action, error: Callable[[str], Exception]) -> Exchange:
        """A fault strikes before the act, since nothing tells when it is over."""
        caller = self.exchanges.caller()
        assert caller
        exchange = self.exchanges.begin(caller, action)
        if exchange.fault.delays:
            exchange.fault = NO_FAULT
        if exchange.fault.prevents:
            raise error(MESSAGE)
        self.exchanges.injector.stop(exchange.fault)
        return exchange


def describe(exchange: Exchange, content: Any, can_repeat: bool, **marks: str) -> Action:
    assert isinstance(exchange.request, Action)
    body = json.dumps(content).encode()
    exchange.request = replace(exchange.request, body=body, can_repeat=can_repeat, headers=marks)
    return exchange.request


def commit(exchange: Exchange) -> None:
    exchange.answer = Response.of(None)
    end(exchange)
