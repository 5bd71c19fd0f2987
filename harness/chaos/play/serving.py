"""Finds the answer to each request, whether a node, an import or an exit hook sent it."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from ...sim import Stuck, world
from .. import credentials, llm, stand_in
from ..app.stubs import Stubs
from ..endpoints import endpoint_of, identity_of
from ..errors import Untestable
from ..faults import FAULT_FREE
from ..guard import SweepGuard
from ..llm.routes import is_model_request
from ..log import Inconclusive, Log
from ..settings import Settings
from ..wire import mcp_stubs, services
from ..wire.mcp import is_message, is_upkeep
from ..wire.messages import Delivery, Request, Response
from ..wire.relay import Relay
from ..wire.unfinished import Aside
from ..wire.waiting import Waits
from . import takeover
from .exchanges import unless_declared
from .inventions import ENDLESS_POLLS, POLLED

# Traces and usage counts may repeat.
_TELEMETRY = re.compile(
    r"(smith\.langchain\.com|posthog\.com|sentry\.io|langfuse\.com)/|/v1/traces$"
)


@dataclass(frozen=True, slots=True)
class Services:
    settings: Settings
    stubs: Stubs
    guard: SweepGuard
    ask_parent: services.Source | None = None
    """In a child process, the parent answers, so that stubs and cassettes keep their memory."""
    inconclusive: list[Inconclusive] = field(default_factory=list)
    relay: Relay = field(default_factory=Relay)

    def serve(self, log: Log, request: Request) -> Response:
        credentials.learn_request(request)
        try:
            named = self._unforeseen(log, request) if log.is_unforeseen else self._ask(log, request)
            if isinstance(named, Response):
                return named
            if unlisted := mcp_stubs.unanswered(request):
                raise unlisted
            generated = None
            with suppress(*[Untestable] * log.is_unforeseen):
                generated = llm.answer(request, log.choices)
            if not generated and named is None:
                raise services.refusal_of(request)
        except Untestable as trouble:
            self.guard.troubles.append(str(trouble))
            raise
        self.guard.has_invented = True
        return generated or self._invent(log, request)

    def _ask(self, log: Log, request: Request) -> services.Answer:
        return self.ask_parent(request) if self.ask_parent else self.ask_named(log, request)

    def _unforeseen(self, log: Log, request: Request) -> services.Answer:
        """What the user named was not written for it, so a gap there is no error."""
        before = takeover.chats_at(request, log)
        try:
            named = self._ask(log, takeover.marked(request) if before else request)
        except services.StubFailed:
            named = mcp_stubs.failure_for(request) if is_message(request) else None
        if isinstance(named, Response):
            return takeover.with_unused_ids(request, named)
        return takeover.answer(request, before, log) or ...

    def ask_named(self, log: Log, request: Request) -> services.Answer:
        return services.answer(request, self.stubs.sources(log.played), self.guard, self.relay)

    def waits(self, log: Log) -> Waits:
        """For the answers that go on, and the servers that run, in one process."""

        def attend(aside: Aside) -> Response | None:
            with suppress(Untestable):
                return self.serve(log, aside)
            return None

        return Waits(attend, log.waited)

    def respond_outside_trials(self, whence: str, request: Request) -> Delivery:
        """Nothing tells how often such a request would be sent, so a write cannot be judged."""
        is_harmless = (
            is_upkeep(request) or is_model_request(request) or _TELEMETRY.search(request.url)
        )
        if request.method not in ("GET", "HEAD") and not is_harmless:
            what = f"sent {request.method} {request.path} from {whence}"
            found = unless_declared(self.settings, request, what)
            self.inconclusive.extend(it for it in found if it not in self.inconclusive)
        try:
            return Delivery(self.serve(Log(FAULT_FREE, self.settings.seed, ()), request))
        except Untestable:
            return Delivery(None, "reset")

    def _invent(self, log: Log, request: Request) -> Response:
        if (
            log.choices.step.is_heard
            and log.count("invented", identity_of(request)) > ENDLESS_POLLS
        ):
            log.is_endless = True
            world.give_up(Stuck("livelock", f"{endpoint_of(request, log.issued)}: {POLLED}"))
        return stand_in.answer(request, log)
