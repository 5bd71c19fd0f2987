"""Reads what nodes and routers return into writes and routes."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import Any

from .commands import Command, Send
from .constants import END, START
from .errors import InvalidUpdateError
from .outcome import DONE, Outcome
from .plan import Plan, Router
from .state import StateLayout, Write

logger = logging.getLogger("stepstorm.engine.routing")


def read_return(returned: Any, name: str, plan: Plan) -> Outcome:
    layout = plan.layout
    if type(returned) is dict:
        return Outcome(DONE, layout.with_message_ids(layout.writes_in(returned) or ()))
    is_list = isinstance(returned, (list, tuple)) and any(isinstance(x, Command) for x in returned)
    writes: list[Write] = []
    routes: list[str | Send] = []
    to_parent: list[Command[Any]] = []
    for part in returned if is_list else [returned]:
        if not isinstance(part, Command):
            writes += required_writes(part, name, layout)
        elif part.graph == Command.PARENT:
            to_parent.append(part)
        elif part.graph is None:
            writes += command_writes(part, name, layout)
            routes += known_routes(as_list(part.goto), name, plan)
        else:
            raise InvalidUpdateError(
                f"{name!r} returned Command(graph={part.graph!r}). Use Command.PARENT or None."
            )
    return Outcome(DONE, layout.with_message_ids(writes), routes, to_parent)


def required_writes(update: Any, name: str, layout: StateLayout) -> list[Write]:
    writes = layout.writes_in(update)
    if writes is None:
        raise InvalidUpdateError(
            f"{name!r} gave {update!r:.80} as its update. Every path must return a dict of state "
            "keys ({} for no change) or a Command.",
            "INVALID_GRAPH_NODE_RETURN_VALUE",
        )
    return writes


def command_writes(command: Command[Any], name: str, layout: StateLayout) -> list[Write]:
    update = command.update
    if update is None:
        return []
    if isinstance(update, (list, tuple)) and all(_is_pair(item) for item in update):
        return [(key, value) for key, value in update if key in layout.channels]
    return required_writes(update, name, layout)


def _is_pair(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], str)


def as_list(choice: Any) -> Sequence[Any]:
    if isinstance(choice, (set, frozenset)):
        return sorted(choice, key=repr)
    return choice if isinstance(choice, (list, tuple)) else [choice]


def router_routes(router: Router, choice: Any, name: str, plan: Plan) -> list[str | Send]:
    targets = as_list(choice)
    if router.path_map is not None:
        try:
            targets = [t if isinstance(t, Send) else router.path_map[t] for t in targets]
        except (KeyError, TypeError):
            raise InvalidUpdateError(
                f"The router after {name!r} returned {choice!r:.80}, which its path map lacks. "
                f"Return one of {list(router.path_map)}."
            ) from None
    return known_routes(targets, name, plan)


def known_routes(targets: Sequence[Any], name: str, plan: Plan) -> list[str | Send]:
    routes: list[str | Send] = []
    for target in targets:
        if isinstance(target, Send):
            if target.node not in plan.nodes or target.node == START:
                raise InvalidUpdateError(
                    f"{name!r} made a Send to {target.node!r}, which is no node. "
                    f"Use one of {list(plan.nodes)[1:]}."
                )
            routes.append(target)
        elif not isinstance(target, str) or target == START:
            raise InvalidUpdateError(
                f"{name!r} routed to {target!r:.80}. Use a node's name, a Send or END."
            )
        elif target in plan.nodes:
            routes.append(target)
        elif target != END:
            logger.warning("%r routed to the unknown node %r, which is ignored.", name, target)
    return routes
