"""What a scripted function hands back to the engine."""

from typing import Any

from ..model.graph import Result, Route, Tool
from ..model.history import Sent, Values, token_label
from .api import EngineApi
from .frames import Frame
from .policies import given, timeout_policy
from .schemas import message_update, update_for
from .values import as_json

Outcome = tuple[Any, Values]
"""What to return to the engine, and the fields of the Ended event that describes it."""

INVALID_RESULTS: dict[str, Any] = {
    "none": None,
    "list": ["text"],
    "empty-list": [],
    "string": "text",
    "empty-string": "",
    "one": 1,
    "zero": 0,
    "true": True,
    "false": False,
}


def result_outcome(api: EngineApi, frame: Frame, result: Result, seen: Values) -> Outcome:
    if result.form in INVALID_RESULTS:
        return INVALID_RESULTS[result.form], {"form": result.form}
    if result.form == "message":
        return api.model_message([]), {"form": result.form}
    update = update_for(frame.token, result.keys, result.text)
    if not result.silent:
        update["log"] = [frame.token]
    if result.messages:
        update["messages"] = message_update(api, frame.token, result.messages)
    goto, fields = route_outcome(api, frame, result.goto, laps_of(seen, frame.label))
    fields |= {"form": result.form, "writes": as_json(update), "to_parent": result.to_parent}
    if result.form == "update" and not result.goto and not result.to_parent:
        return update, fields
    command = api.lib.Command
    if result.to_parent:
        return command(graph=command.PARENT, update=update, goto=goto), fields
    if result.form == "commands":
        return [command(update=update), command(goto=goto)], fields
    return command(update=update, goto=goto), fields


def tool_outcome(api: EngineApi, token: str, call_id: str, tool: Tool) -> Outcome:
    update, fields = {"log": [token]}, {"writes": {"value": token}}
    if tool.reply in ("command", "unpaired-command"):
        answered = call_id if tool.reply == "command" else "another-call"
        update["messages"] = [api.tool_message(token, answered)]
    return token if tool.reply == "text" else api.lib.Command(update=update), fields


def route_outcome(api: EngineApi, frame: Frame, routes: tuple[Route, ...], laps: int) -> Outcome:
    """The first route that applies. Sends are numbered across all the routes."""
    first_send = 0
    for route in routes:
        if route.laps is None or laps < route.laps:
            break
        first_send += len(route.sends)
    else:
        return [], {}
    sends = []
    for number, dispatch in enumerate(route.sends, first_send):
        key = f"{frame.label}:{number}"
        payload = {"sent": key, "by": frame.token, "text": dispatch.text}
        sends.append(Sent(node=dispatch.node, key=key, payload=payload, timeout=dispatch.timeout))
    packets = [
        api.lib.Send(s.node, dict(s.payload), **given(timeout=timeout_policy(api, s.timeout)))
        for s in sends
    ]
    goto = [*route.to, *packets]
    return goto[0] if len(goto) == 1 else goto, {"goto": route.to, "sends": tuple(sends)}


def laps_of(seen: Values, label: str, except_for: str | None = None) -> int:
    return sum(token_label(token) == label and token != except_for for token in seen.get("log", ()))
