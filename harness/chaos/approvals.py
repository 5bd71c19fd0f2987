"""The interrupts that say how they are to be answered: LangChain's approvals and Agent Inbox's."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from .llm.schemas import value_for
from .values import leaves

_WORDS = "Go ahead as you think best."
# Agent Inbox's types of response, the most willing first, and the flag that allows each.
_INBOX = {
    "accept": "allow_accept",
    "edit": "allow_edit",
    "response": "allow_respond",
    "ignore": "allow_ignore",
}


@dataclass(frozen=True, slots=True)
class Question:
    action: str
    decisions: dict[str, Any]
    """Those worth trying, by their type. The first lets the run go on, if any does."""


@dataclass(frozen=True, slots=True)
class Approval:
    questions: list[Question]
    answer: Callable[[list[Any]], Any]
    """Makes the value to resume with, from one decision for each question."""
    may_want_no_list: bool = False
    """Agent Inbox sends a list, but an application's own client may send a lone response."""


def approval_in(interrupt: Any) -> Approval | None:
    approval = _read(interrupt.value, getattr(interrupt, "response_schema", None))
    is_whole = approval and approval.questions and all(it.decisions for it in approval.questions)
    return approval if is_whole else None


def _read(value: Any, schema: Any) -> Approval | None:
    match value:
        case {"action_requests": [*actions], "review_configs": [*configs]}:
            questions = [_reviewed(action, _allowed(action, configs)) for action in actions]
            return Approval(questions, lambda decisions: {"decisions": decisions})
        case {"type": "tool_approval"}:
            allowed = [leaf for path, leaf in leaves(schema) if path[-2:] == ("type", "const")]
            return Approval([_reviewed(value, allowed)], lambda decisions: decisions[0])
        case {"type": "mcp_elicitation", "tool_name": tool, "requests": [*requests]}:
            keys = [request["key"] for request in requests]
            questions = [_elicited(tool, request) for request in requests]
            return Approval(questions, lambda it: {"responses": dict(zip(keys, it, strict=True))})
        case {"action_request": _}:
            return _read([value], schema)
        case [*requests]:
            return Approval(list(map(_in_inbox, requests)), list, len(requests) == 1)
    return None


def _allowed(action: Any, configs: Iterable[Any]) -> list[Any]:
    for config in configs:
        match action, config:
            case {"name": name}, {"action_name": of, "allowed_decisions": [*allowed]} if of == name:
                return allowed
    return []


def _reviewed(action: Any, allowed: list[Any]) -> Question:
    """The middleware itself carries out an edit or a response, so one yes and one no will do."""
    if not allowed:
        return Question("", {})
    name = action.get("name")
    details: dict[str, dict[str, Any]] = {
        "approve": {},
        "edit": {"edited_action": {"name": name, "args": action.get("args")}},
        "respond": {"message": _WORDS},
        "reject": {},
    }
    kinds = [kind for kind in details if kind in allowed]
    tried = [kind for kind in kinds if kind in (kinds[0], "reject")]
    return Question(str(name), {kind: {"type": kind, **details[kind]} for kind in tried})


def _elicited(tool: str, request: Mapping[str, Any]) -> Question:
    form = request.get("requested_schema")
    content = value_for(form, tool, lambda name, options: 0) if form else None
    accepted = {"action": "accept", "content": content}
    return Question(tool, {"accept": accepted, "decline": {"action": "decline"}})


def _in_inbox(request: Any) -> Question:
    """The application has code of its own for each type of response."""
    match request:
        case {"action_request": {"action": name} as action, "config": Mapping() as config}:
            args = {"edit": action, "response": _WORDS}
            kinds = (kind for kind, flag in _INBOX.items() if config.get(flag))
            return Question(str(name), {it: {"type": it, "args": args.get(it)} for it in kinds})
    return Question("", {})
