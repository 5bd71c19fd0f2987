"""The features that an engine may lack, and which of them a scenario needs.

Every target must run nodes, edges, joins, routers and reducers, and let a call be aborted.
"""

from collections.abc import Collection, Iterator
from typing import Literal, get_args

from . import graph as g
from .calls import ACTIONS, Call, Options, options_set
from .policies import Retry
from .scenario import Scenario

Capability = Literal[
    "store",  # a checkpointer, `get_state`, and resuming
    "sqlite",
    "edit",  # `update_state`
    "retry",
    "retry-classes",  # an error class as `retry_on`
    "timeouts",  # and heartbeats
    "handlers",
    "defaults",  # `set_node_defaults`
    "cache",
    "drain",
    "interrupts",
    "breakpoints",
    "commands",
    "sends",
    "subgraphs",
    "tasks",  # and entrypoints
    "tools",
    "messages",
    "untracked",
    "streams",
    "state-classes",  # dataclass and pydantic state
    "mid-writes",  # a state write in the middle of an attempt
    "callbacks",
    "sync-bodies",
    "sync-calls",
]
CAPABILITIES: tuple[Capability, ...] = get_args(Capability)

_Needs = Iterator[tuple[Capability | None, object]]
"""Each capability with whether it is needed."""

_OF_STEP: dict[str, Capability] = {
    "drain": "drain",
    "ask": "interrupts",
    "spawn": "tasks",
    "nest": "subgraphs",
    "tools": "tools",
}
_OF_SIGNAL: dict[g.SignalKind, Capability] = {
    "heartbeat": "timeouts",
    "stream": "streams",
    "write": "mid-writes",
    "task": "tasks",
    "callback": "callbacks",
}
_UNTRACKED = frozenset({"scratch", "loose"})


def needs(scenario: Scenario) -> frozenset[Capability]:
    """What it takes to play the scenario itself. Its comparison run is another scenario."""
    store = scenario.store
    found: list[tuple[Capability | None, object]]
    found = [("store", store), ("sqlite", store and store.kind == "sqlite")]
    found += _of_options(scenario.options)
    found += (need for call in scenario.calls for need in _of_call(call))
    found += (need for graph in scenario.graph.all_graphs() for need in _of_graph(graph))
    found += (need for step in scenario.graph.all_steps() for need in _of_step(step))
    return frozenset(name for name, is_needed in found if name and is_needed)


def lacking(scenario: Scenario, capabilities: Collection[str]) -> list[Capability]:
    """What the scenario needs beyond these capabilities, in alphabetical order."""
    return sorted(name for name in needs(scenario) if name not in capabilities)


def _of_options(record: Call | Options) -> _Needs:
    return ((option.needs, True) for _, option, _ in options_set(record))


def _of_call(call: Call) -> _Needs:
    yield from _of_options(call)
    yield ACTIONS[call.action].needs, True
    yield "drain", call.cut and call.cut.kind == "drain"
    yield "untracked", _UNTRACKED.intersection(call.keys)


def _of_graph(graph: g.Graph) -> _Needs:
    yield "state-classes", graph.state != "typed-dict"
    yield "tasks", graph.entrypoint
    yield "sends", any(route.sends for route in graph.routes())
    yield "timeouts", any(graph.timeouts())
    yield "breakpoints", graph.has_breakpoints()
    defaults = graph.defaults
    yield "defaults", defaults.retry or defaults.timeout or defaults.handler or defaults.cache
    owners: tuple[g.Policies, ...] = (*graph.nodes, defaults)
    for owner in owners:
        yield from _of_retry(owner.retry)
        yield "handlers", owner.handler
        yield "cache", owner.cache
    for body in graph.bodies():
        result = body.result
        yield "sync-bodies", body.sync
        yield "streams", body.linger_ms is not None
        yield "commands", result.goto or result.to_parent or result.form in ("command", "commands")
        yield "messages", result.messages or result.form == "message"
        yield "untracked", _UNTRACKED.intersection(result.keys)


def _of_step(step: g.Step) -> _Needs:
    if step.do in _OF_STEP:
        yield _OF_STEP[step.do], True
    if isinstance(step, g.Signal):
        yield _OF_SIGNAL[step.kind], True
    elif isinstance(step, g.Spawn):
        for task in step.tasks:
            yield from _of_retry(task.retry)
    elif isinstance(step, g.UseTools):
        yield "commands", any(tool.reply != "text" for tool in step.tools)


def _of_retry(retry: Retry | None) -> _Needs:
    yield "retry", retry
    yield "retry-classes", retry and retry.retry_on == "app-class"
