"""Logs what the application does by other means than HTTP, and notes what cannot be judged."""

import json
import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ..log import Attempt, Doubt, Exchange, Log
from ..settings import Settings
from ..wire.messages import Action, Request, Response
from ..wire.patterns import matches
from .exchanges import Exchanges, charged_to_named_call, end
from .injector import Injector
from .witness import MESSAGE, Witness

EFFECT_CHECKS = ("duplicate-effect", "lost-effect")


def doubts_about(settings: Settings, action: Request, what: str) -> list[Doubt]:
    """`what` continues "The application"."""
    if settings.ledger or any(matches(pattern, action) for pattern in settings.reads):
        return []
    name = repr(f"{action.method} {action.url if isinstance(action, Action) else action.path}")
    judge = f"--write {name} if it has an effect, " if action.method == "RUN" else ""
    reason = (
        f"The application {what}, and what that changes cannot be judged. Pass {judge}"
        f"--read {name} if a repeat does no harm, or name the function that does it with --effect."
    )
    return [Doubt(EFFECT_CHECKS, reason)]


class Actions:
    """For one process of a trial."""

    def __init__(
        self,
        log: Log,
        settings: Settings,
        witness: Witness,
        exchanges: Exchanges,
        injector: Injector,
    ) -> None:
        self._witness = witness
        self.log = log
        self._settings = settings
        self._exchanges = exchanges
        self._injector = injector
        self._thread = threading.get_ident()

    def attempt(self) -> Attempt | None:
        """The one that acts. None for an import, a factory or a thread."""
        if threading.get_ident() != self._thread:
            return None
        running = self._witness.running()
        return running.attempt if running else None

    def doubt(self, action: Action, what: str) -> None:
        doubts = [] if charged_to_named_call(action) else doubts_about(self._settings, action, what)
        self.log.doubts += [doubt for doubt in doubts if doubt not in self.log.doubts]

    def is_declared_write(self, action: Action) -> bool:
        return any(matches(pattern, action) for pattern in self._settings.writes)

    def begin(self, action: Action, error: Callable[[str], Exception]) -> Exchange:
        """A fault strikes before the act, since nothing tells when it is over."""
        running, place = self._exchanges.caller()
        assert running
        exchange, fault = self._exchanges.begin(running, place, action)
        if exchange.fault in ("slow", "steady"):
            exchange.fault = ""
        if exchange.fault in ("error", "outage"):
            raise error(MESSAGE)
        self._injector.stop(fault)
        return exchange


def describe(exchange: Exchange, content: Any, can_repeat: bool, **marks: str) -> Action:
    assert isinstance(exchange.request, Action)
    body = json.dumps(content).encode()
    exchange.request = replace(exchange.request, body=body, can_repeat=can_repeat, headers=marks)
    return exchange.request


def commit(exchange: Exchange) -> None:
    exchange.answer = Response.of(None)
    end(exchange)
