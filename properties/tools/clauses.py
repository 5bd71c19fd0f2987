"""ToolNode: each tool call gets its answer, and none is left open."""

from collections.abc import Iterator
from typing import Any

from ...harness.model.clause import HELD, Check, Clause, Dialect, expect, violation
from ...harness.model.graph import Tool
from ...harness.model.history import Values
from ...harness.model.memo import once
from ...harness.model.profile import Profile
from ...harness.model.trace import Trace
from ...harness.model.views import Attempt, ScopeRun
from ..shared.checks.outcomes import ended_freely, judgeable_scope_runs, outcome_text


def _tool_rounds(trace: Trace) -> Iterator[tuple[ScopeRun, list[Attempt]]]:
    """Each ToolNode call that returned or raised of its own accord, with its tools' runs."""
    for scope_run in judgeable_scope_runs(trace):
        ended = scope_run.kind == "tools" and scope_run.how in ("returned", "raised")
        if ended and ended_freely(scope_run):
            yield scope_run, [task_run.last for task_run in scope_run.task_runs]


def _reply(tool: Attempt) -> str | None:
    """What the tool answered with, if it got that far."""
    returned = tool.ended and tool.ended.how == "returned" and not tool.cancelled
    return tool.script.reply if returned and isinstance(tool.script, Tool) else None


def _objects(value: Any) -> Iterator[Values]:
    """A ToolNode returns an update, a Command, or a list of both, so look at any depth."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _objects(item)


def _answers(scope_run: ScopeRun, tool: Attempt) -> list[Values]:
    return once(_answers_by_call, scope_run).get(f"call{tool.began.index}", [])


def _answers_by_call(scope_run: ScopeRun) -> dict[str, list[Values]]:
    answers: dict[str, list[Values]] = {}
    for found in _objects(scope_run.value):
        answers.setdefault(str(found.get("tool_call_id")), []).append(found)
    return answers


def _passed_on(scope_run: ScopeRun, tool: Attempt) -> bool:
    return repr([tool.token]) in once(_logs_passed_on, scope_run)


def _logs_passed_on(scope_run: ScopeRun) -> set[str]:
    return {repr(found.get("log")) for found in _objects(scope_run.value)}


def _must_be_refused(tool: Attempt, profile: Profile) -> bool:
    if _reply(tool) == "unpaired-command":
        return profile.tool_pairing != "never"
    return _reply(tool) == "bare-command" and profile.tool_pairing == "always"


def pairing(trace: Trace, profile: Profile) -> Iterator[Check]:
    """A tool's Command that updates the messages must hold the ToolMessage for its own call.

    LangGraph for Python demands that message of every Command; LangGraph JS of none.
    """
    for scope_run, tools in _tool_rounds(trace):
        for tool in tools:
            if _reply(tool) not in ("unpaired-command", "bare-command"):
                continue
            due, accepted = _must_be_refused(tool, profile), _passed_on(scope_run, tool)
            others = (other for other in tools if other is not tool)
            if not accepted and any(o.failure or _must_be_refused(o, profile) for o in others):
                continue
            yield _paired(scope_run, tool, due=due, accepted=accepted)


def _paired(scope_run: ScopeRun, tool: Attempt, *, due: bool, accepted: bool) -> Check:
    if due == accepted:
        expected = f"the Command of {tool.label} is {'refused' if due else 'passed on'}"
        kind = "accepted" if accepted else "refused"
        return violation(kind, expected, outcome_text(scope_run), tool.ended, scope_run.end)
    if due == (_reply(tool) == "unpaired-command"):
        return HELD
    if due:
        return Dialect("a Command needs a ToolMessage even if it leaves the messages alone")
    return Dialect("a Command may leave its tool call unanswered")


def tool_node(trace: Trace, profile: Profile) -> Iterator[Check]:
    """ToolNode answers each of several calls, passes Commands on, and turns errors into messages.

    In LangGraph for Python a tool's own error propagates by default.
    """
    for scope_run, tools in _tool_rounds(trace):
        if any(_reply(tool) in ("unpaired-command", "bare-command") for tool in tools):
            continue
        failed = [tool for tool in tools if tool.failure]
        if scope_run.how == "returned":
            yield from _each_answered(scope_run, tools, profile)
        elif failed and profile.tool_errors_propagate:
            yield Dialect("a tool's error propagates, and does not become a ToolMessage")
        else:
            events = (*(tool.ended for tool in failed), scope_run.end)
            yield violation("raised", "a message for each call", outcome_text(scope_run), *events)


def _each_answered(scope_run: ScopeRun, tools: list[Attempt], profile: Profile) -> Iterator[Check]:
    step = scope_run.parent.script.steps[scope_run.slot] if scope_run.parent else None
    called = len(getattr(step, "tools", ()))
    yield expect(
        len(tools) == called, "skipped", f"{called} tools run", f"{len(tools)}", scope_run.end
    )
    for tool in tools:
        answers, events = _answers(scope_run, tool), (tool.ended, scope_run.end)
        contents = [answer["content"] for answer in answers]
        if tool.failure and profile.tool_errors_propagate:
            yield violation("error", "the tool's error propagates", f"{contents}", *events)
        elif tool.failure:
            marked = [answer["status"] for answer in answers] == ["error"]
            yield expect(
                marked, "error", "one ToolMessage marked as an error", f"{answers}", *events
            )
        elif _reply(tool):
            holds = contents == [tool.token]
            yield expect(holds, "answer", f"the answer {tool.token}", f"{contents}", *events)
        if _reply(tool) == "command":
            expected = f"the Command of {tool.label} is passed on"
            yield expect(_passed_on(scope_run, tool), "command", expected, "it is gone", *events)


CLAUSES = (
    Clause("tool.pairing", "tools", "documented", pairing),
    Clause("tool.node", "tools", "documented", tool_node),
)
