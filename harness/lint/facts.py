"""Read a LangGraph graph into the facts that the known bugs are matched against."""

import inspect
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import replace
from itertools import permutations
from typing import Any

from ..model.facts import Act, Code, GraphFacts, NodeFacts
from ..usercode.graphs import function_in, is_a
from ..usercode.hints import code_of
from ..usercode.places import is_library
from ..usercode.structure import (
    START,
    Node,
    Policies,
    Structure,
    entrypoint_of,
    policies_of,
    structure_of,
)
from .acts import NODE_ERROR, ActReader, Note
from .analysis import Analysis
from .conditions import possible, together
from .problems import LintedGraph
from .results import FunctionInfo
from .source import definition_of, facts_of
from .state_checks import concurrent_update
from .values import UNKNOWN, Dict, Part, Unknown, Value


class FactReader:
    """It reads each graph and each task once."""

    def __init__(self, linted: Iterable[LintedGraph], held: Set[int]) -> None:
        """`held` has the ids of the objects that the user's code keeps."""
        self._held = held
        self._linted = {it.graph.structure.signature: it for it in linted}
        self._analyses: dict[int, Analysis | None] = {}
        self._known: dict[int, GraphFacts | None] = {}
        self._tasks: dict[object, Code | None] = {}
        self.called: list[Any] = []
        """The graphs that a node of another one runs."""
        self.files: set[str] = set()
        """Those that hold a function that was read."""

    def graph(self, graph: Any) -> GraphFacts | None:
        """None while it is being read: a graph may call itself."""
        if id(graph) not in self._known:
            self._known[id(graph)] = None
            if structure := structure_of(graph):
                facts = self._wired(structure)
            else:
                facts = GraphFacts(nodes=(self._node(entrypoint_of(graph), ()),))
            saver = getattr(graph, "checkpointer", None)
            has_saver = None if saver is None else saver is not False
            is_kept = id(getattr(graph, "builder", graph)) in self._held
            self._known[id(graph)] = replace(facts, checkpointer=has_saver, keeps_builder=is_kept)
        return self._known[id(graph)]

    def _wired(self, structure: Structure) -> GraphFacts:
        linted = self._linted.get(structure.signature) or LintedGraph(
            Analysis(structure, self._analyses), (), (), None, is_root=False
        )
        beside: dict[str, set[str]] = defaultdict(set)
        for tasks in linted.steps.parallel:
            for one, other in permutations(tasks, 2):
                if (
                    other.name not in beside[one.name]
                    and together(one.needs, other.needs) != "never"
                ):
                    beside[one.name].add(other.name)
        clashing = {name for it in concurrent_update(linted) if it and it.sure for name in it.nodes}
        nodes = (
            replace(
                self._node(info.node, structure.keys),
                beside=frozenset(beside[name]),
                later=linted.graph.after(name),
                writes=frozenset(it.key for it in info.writes if not it.if_set),
                updates=_writes(info.function),
                handler_only_routes=_only_routes(info.node.handler, info.handler),
                clashes=name in clashing,
                joins=any(
                    name in it.sources and name in linted.graph.after(other)
                    for it in structure.joins
                    for other in it.sources
                ),
            )
            for name, info in linted.graph.nodes.items()
        )
        return GraphFacts(
            nodes=tuple(nodes),
            has_breakpoints=structure.breakpoints,
            untracked=frozenset(name for name, key in structure.keys.items() if not key.saved),
            inputs=frozenset(structure.inputs),
        )

    def _node(self, node: Node, keys: Iterable[str]) -> NodeFacts:
        entries = [Part(Unknown(repr(key), frozenset({key})), key, if_set=True) for key in keys]
        state: Value = Dict(entries) if entries else UNKNOWN
        return NodeFacts(
            name=node.name,
            body=Code() if node.action is None else self._code(node.action, state, node.policies),
            handler=node.handler and self._code(node.handler, state, node.handler_policies),
            routers=tuple(self._code(it.action, state, Policies()) for it in node.routers),
            has_default_handler=node.has_default_handler,
            has_breakpoint=node.has_breakpoint,
            is_entry=node.name == START,
        )

    def _task(self, task: Any) -> Code | None:
        key = getattr(task.func, "definition", task.func), id(task.retry_policy)
        if key not in self._tasks:
            self._tasks[key] = None  # A task may call itself.
            self._tasks[key] = self._code(task.func, UNKNOWN, policies_of(task))
        return self._tasks[key]

    def _code(self, action: Any, given: Value, policies: Policies) -> Code:
        reader = ActReader(FunctionInfo(), lambda graph, given: UNKNOWN)
        reader.result(action, [given], error=NODE_ERROR)
        function = function_in(action) or action
        if code := code_of(function):
            self.files.add(code.co_filename)
        acts: dict[Note, Act] = {}
        for note in reader.notes:
            before = [it for it in acts if possible(it.passed_on | note.path)]
            beside = tuple(acts[it] for it in before if it in note.running)
            after = tuple(acts[it] for it in before)
            acts[note] = Act(note.kind, after, beside, self._inner(note), note.caught)
        retrying = [policy for policy in policies.retry if policy.max_attempts > 1]
        by_default = any(it.retry_on is type(it)().retry_on for it in retrying)
        return Code(
            acts=tuple(acts.values()),
            is_async=inspect.iscoroutinefunction(function),
            retry="default rule" if by_default else "own rule" if retrying else None,
            has_timeout=policies.timeout is not None,
            is_cached=policies.cache is not None,
            is_tool_node=is_a(action, "ToolNode"),
            is_prebuilt=bool(
                code and "<locals>" in code.co_qualname and is_library(code.co_filename)
            ),
        )

    def _inner(self, note: Note) -> Code | GraphFacts | None:
        if note.thing is None:
            return None
        if note.kind == "task":
            return self._task(note.thing)
        if (inner := self.graph(note.thing)) is not None:
            self.called.append(note.thing)
        return inner


def _writes(function: FunctionInfo | None) -> bool:
    return function is not None and bool(function.writes or function.unread)


def _only_routes(action: Any, function: FunctionInfo | None) -> bool:
    if function is None or not function.routes or _writes(function):
        return False
    code = code_of(function_in(action) or action)
    definition = definition_of(code) if code else None
    return definition is not None and not facts_of(definition).has_effects
