"""The functions and calls that a script has in either language."""

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from ...model import graph as g
from ...model import history as h
from ...model.scenario import Call
from .choice import CannotExport
from .plan import Plan
from .story import DEFAULT_HANDLER

LIST_KEYS = ("log", "draft", "echo", "votes", "brittle")
VOTE = "aye"
OPENAI_CLASSES = {
    400: "BadRequestError",
    401: "AuthenticationError",
    403: "PermissionDeniedError",
    404: "NotFoundError",
    409: "ConflictError",
    422: "UnprocessableEntityError",
    429: "RateLimitError",
    500: "InternalServerError",
}
_STAGGER_MS = 50

Script = g.Body | g.Router | g.Task | g.Tool


@dataclass(frozen=True, slots=True)
class Function:
    site: str
    role: h.Role
    script: Script
    graph: g.Graph
    sync: bool
    node: g.Node | None = None
    """The node that it is, handles or routes from."""

    @property
    def gets_sends(self) -> bool:
        sends = (send.node for route in self.graph.routes() for send in route.sends)
        return self.role in ("node", "handler") and bool(self.node and self.node.name in sends)

    @property
    def laps(self) -> tuple[str, int]:
        """Whose entries in the log count its laps, and how many of them are this lap's own."""
        if self.role != "router" or self.node is None:
            return self.site, 0
        return self.site.removesuffix(":router"), int(not self.node.result.silent)

    def children(self, slot: int) -> list[str]:
        """The sites of that step's tasks or tools, or the prefix of those in its subgraph."""
        step, earlier = self.script.steps[slot], self.script.steps[:slot]
        if isinstance(step, g.Nest):
            nests = sum(isinstance(other, g.Nest) for other in earlier)
            return [f"{self.site}:{nests + 1}|" if nests else f"{self.site}|"]
        role = "task" if isinstance(step, g.Spawn) else "tool"
        first = 1 + sum(len(_helpers(other)) for other in earlier if other.do == step.do)
        return [f"{self.site}:{role}{first + n}" for n in range(len(_helpers(step)))]

    def question(self, slot: int) -> str:
        asks = sum(isinstance(step, g.Ask) for step in self.script.steps[: slot + 1])
        return f"{self.site}?{asks}"


@dataclass(frozen=True, slots=True)
class Subgraph:
    prefix: str
    graph: g.Graph


def _helpers(step: g.Step) -> tuple[g.Task | g.Tool, ...]:
    return step.tasks if isinstance(step, g.Spawn) else getattr(step, "tools", ())


def parts_of(graph: g.Graph, sync: bool, prefix: str = "") -> Iterator[Function | Subgraph]:
    """Each function and graph, after those that it uses. The root graph comes last."""
    functions = []
    if router := graph.entry_router:
        functions.append(Function(f"{prefix}{g.START}:router", "router", router, graph, sync))
    for node in graph.nodes:
        site = prefix + node.name
        functions.append(Function(site, "node", node, graph, sync or node.sync, node))
        if handler := node.handler:
            own = Function(f"{site}:handler", "handler", handler, graph, sync or handler.sync, node)
            functions.append(own)
        if node.router:
            functions.append(Function(f"{site}:router", "router", node.router, graph, sync, node))
    if handler := graph.defaults.handler:
        site = prefix + DEFAULT_HANDLER
        functions.append(Function(site, "handler", handler, graph, sync or handler.sync))
    for function in functions:
        yield from _with_children(function)
    yield Subgraph(prefix, graph)


def _with_children(function: Function) -> Iterator[Function | Subgraph]:
    for slot, step in enumerate(function.script.steps):
        if isinstance(step, g.Nest):
            yield from parts_of(step.graph, function.sync, *function.children(slot))
        elif helpers := _helpers(step):
            role: h.Role = "task" if isinstance(step, g.Spawn) else "tool"
            for site, child in zip(function.children(slot), helpers, strict=True):
                yield from _with_children(
                    Function(site, role, child, function.graph, function.sync)
                )
    yield function


def identifiers(parts: Iterable[Function | Subgraph]) -> dict[str, str]:
    """By site or prefix. Each ends in its role, so none is a keyword or a helper's name."""
    names: dict[str, str] = {}
    for part in parts:
        if isinstance(part, Subgraph):
            key, words = part.prefix, f"{part.prefix} subgraph" if part.prefix else "graph"
        else:
            key, words = part.site, f"{part.site} node" if part.role == "node" else part.site
        name = re.sub(r"^(?=\d)", "n", "_".join(re.findall(r"[A-Za-z0-9]+", words))[-60:])
        name = name if "_" in name or not key else f"the_{name}"
        taken = names.values()
        names[key] = next(
            n for k in range(len(names) + 1) if (n := f"{name}{k or ''}") not in taken
        )
    return names


def check_countable(plan: Plan, function: Function) -> None:
    """The harness counts passes and laps for each Send. A script can, in the Send's own target."""
    steps = [step for step in function.script.steps if isinstance(step, g.Passing)]
    counts = any(step.skip or step.times for step in steps)
    laps = any(route.laps for route in getattr(function.script, "routes", ()))
    shared = any(len(story.labels_at(function.site)) > 1 for story in plan.stories)
    if (counts or laps) and shared and function.role not in ("node", "handler"):
        raise CannotExport(f"{function.site!r} counts its runs separately for several Sends")


def stagger_ms(plan: Plan, function: Function) -> int:
    stagger = plan.scenario.options.stagger
    if not stagger or function.role != "node" or function.sync:
        return 0
    label = min(plan.contrast.faulty.labels_at(function.site), default=function.site)
    return round(zlib.crc32(f"{stagger}{label}".encode()) % _STAGGER_MS * plan.factor)


@dataclass(frozen=True, slots=True)
class Turn:
    """One call of the client, as both engines' runs had it."""

    number: int
    call: Call
    thread: int
    token: str
    """What its input or update writes."""
    answers: tuple[Any, ...] | None
    """Its lone bare answer, or none. None if it depends on what the engine asked."""
    resends: Call | None
    """The start to make again if that never reached the store."""


def turns_of(plan: Plan) -> Iterator[Turn]:
    calls, thread, token, start = plan.scenario.calls, 0, "", Call()
    repeats = any(call.action == "repeat" for call in calls)
    for number, call in enumerate(calls, 1):
        thread += call.new_thread or plan.scenario.store is None or not thread
        sent = [(s, e) for s in plan.stories for e in s.events(h.CallBegan, number)]
        lost = call.action != "start" and any(began.action == "start" for _, began in sent)
        if call.action == "start":
            token, start = token if call.same_input and token else f"input {number}", call
        name = "edit" if call.action == "edit" else "update"
        given = [story.retold(list(began.answers.values())) for story, began in sent]
        plain = not repeats and not any(began.by_id for _, began in sent)
        answers = tuple(given[0]) if given and plain and given[0] == given[-1] else None
        own = token if call.action == "start" else f"{name} {number}"
        yield Turn(number, call, thread, own, answers, start if lost else None)


def always_fails(step: g.Step) -> bool:
    return isinstance(step, g.Fail) and not step.skip and step.times is None


def openai_class(status: int) -> str | None:
    return OPENAI_CLASSES.get(min(status, 500))


def foreseen_errors(plan: Plan) -> set[str]:
    ends = (end for story in plan.stories for end in story.events(h.CallEnded))
    return {end.error.type for end in ends if end.error}
