"""State schemas and builders, in JavaScript."""

from collections.abc import Iterator
from dataclasses import dataclass

from ....model import graph as g
from ....targets.schemas import keys_used
from ....targets.wiring import destinations_of
from ..outline import LIST_KEYS, Subgraph
from ..plan import Plan
from ..story import DEFAULT_HANDLER
from . import spelling as js
from .spelling import INDENT, called, fields, literal

_UNTRACKED = ("scratch", "loose")
_NAMES = {"typed-dict": "State", "dataclass": "AnnotatedState", "pydantic": "ZodState"}


@dataclass(frozen=True, slots=True)
class _Key:
    type: str
    reducer: str | None = None
    update: str = ""
    empty: str = "() => []"


def _key(name: str) -> _Key:
    texts = "z.array(z.string())"
    if name in LIST_KEYS:
        return _Key(texts, "brokenReducer" if name == "brittle" else "append", texts)
    return {
        "messages": _Key("z.array(z.any())", "messagesStateReducer", "z.array(z.any())"),
        "tally": _Key("z.record(z.string(), z.number())", "addToTally", "z.string()", "() => ({})"),
        "mistyped": _Key("z.number()"),
    }.get(name, _Key("z.string()"))


def _field(kind: str, name: str) -> str:
    key = _key(name)
    if kind == "dataclass":
        return called("Annotation", reducer=key.reducer, default=key.reducer and key.empty)
    if name in _UNTRACKED:
        return called("new UntrackedValue", key.type, guard=name == "scratch")
    if key.reducer is None:
        return f"{key.type}.optional()"
    if kind == "pydantic":
        reducer = fields(fn=key.reducer, schema=f"{key.update}.optional()")
        return called("withLangGraph", f"{key.type}.optional()", reducer=reducer, default=key.empty)
    if name == "messages":
        return "MessagesValue"
    value = f"{key.type}.default({key.empty})"
    update = None if key.update == key.type else key.update
    return called("new ReducedValue", value, inputSchema=update, reducer=key.reducer)


def _schema(name: str, kind: str, keys: dict[str, str]) -> str:
    maker = {"dataclass": "Annotation.Root", "pydantic": "z.object"}.get(kind, "new StateSchema")
    lines = (f"{INDENT}{key}: {field}," for key, field in keys.items())
    return "\n".join((f"const {name} = {maker}({{", *lines, "});"))


def _kind(graph: g.Graph, keys: tuple[str, ...]) -> str:
    """Only a StateSchema has untracked values, and an Annotation has no types at run time."""
    untyped = graph.state == "dataclass" and "mistyped" in keys
    return "typed-dict" if untyped or any(key in _UNTRACKED for key in keys) else graph.state


def schemas(plan: Plan) -> dict[str, str]:
    """Every schema that a script might use, by name."""
    keys, found = keys_used(plan.scenario), {}
    for kind, name in _NAMES.items():
        every = {key: _field(kind, key) for key in keys}
        public = {key: field for key, field in every.items() if key != "private"}
        found[name] = _schema(name, kind, every)
        found[f"Public{name}"] = _schema(f"Public{name}", kind, public)
    outer = {key: _field("dataclass", key) if key == "echo" else "Annotation()" for key in keys}
    return found | {"Outer": _schema("Outer", "dataclass", outer)}


@dataclass(frozen=True, slots=True)
class GraphWriter:
    plan: Plan
    names: dict[str, str]
    part: Subgraph

    def statements(self, saver: str | None) -> Iterator[str]:
        graph, options = self.part.graph, self.plan.scenario.options
        is_root, cache = not self.part.prefix, "cache" if options.cache else None
        if graph.entrypoint:
            node = graph.nodes[0]
            timeout = js.timeout_policy(node.timeout)
            about = fields(name=literal(node.name), checkpointer=saver, timeout=timeout)
            yield f"const graph = entrypoint({about}, {self.names[node.name]})"
            return
        state = _NAMES[_kind(graph, keys_used(self.plan.scenario))]
        if graph.narrow_io:
            state = fields(state=state, input=f"Public{state}", output=f"Public{state}")
        builder = "builder" if is_root else f"{self.names[self.part.prefix]}_builder"
        yield f"const {builder} = new StateGraph({state})"
        yield from (f"{builder}.{method}" for method in (*self._nodes(), *self._edges()))
        before = [node.name for node in graph.nodes if node.pause_before]
        after = [node.name for node in graph.nodes if node.pause_after]
        compiled = called(
            f"{builder}.compile",
            checkpointer=saver if is_root and not options.nested else None,
            cache=cache,
            interruptBefore=literal(before) if before else None,
            interruptAfter=literal(after) if after else None,
        )
        if options.compile_twice:
            yield compiled
        if is_root and options.nested:
            yield f'const outer = new StateGraph(Outer).addNode("outer", {compiled})'
            compiled = called(
                'outer.addEdge(START, "outer").compile', checkpointer=saver, cache=cache
            )
        yield f"const {self.names[self.part.prefix]} = {compiled}"

    def _nodes(self) -> Iterator[str]:
        graph, prefix = self.part.graph, self.part.prefix
        order, unset = graph.defaults.order, self._policies(graph.defaults, DEFAULT_HANDLER)
        if unset and order == "first":
            yield called("setNodeDefaults", **unset)
            unset = {}
        for node in graph.nodes:
            ends = None if node.undeclared else destinations_of(graph, node)
            yield called(
                "addNode",
                literal(node.name),
                self.names[prefix + node.name],
                ends=ends and literal(ends),
                **self._policies(node, f"{node.name}:handler"),
            )
            if unset and order == "split":
                yield called("setNodeDefaults", **dict([unset.popitem()]))
        if unset:
            yield called("setNodeDefaults", **unset)

    def _policies(self, policies: g.Policies, handler: str) -> dict[str, str]:
        options = {
            "retryPolicy": js.retry_policy(policies.retry, self.plan.watches("consulted")),
            "timeout": js.timeout_policy(policies.timeout),
            "errorHandler": policies.handler and self.names[self.part.prefix + handler],
            "cachePolicy": policies.cache and fields(ttl=policies.cache.ttl_s),
        }
        return {name: code for name, code in options.items() if code}

    def _edges(self) -> Iterator[str]:
        graph, prefix = self.part.graph, self.part.prefix
        for name in graph.entry:
            yield f"addEdge(START, {literal(name)})"
        if graph.entry_router:
            yield f"addConditionalEdges(START, {self.names[f'{prefix}{g.START}:router']})"
        for node in graph.nodes:
            source = literal(node.name)
            for name in node.next:
                yield f"addEdge({source}, {'END' if name == g.END else literal(name)})"
            if node.router:
                yield f"addConditionalEdges({source}, {self.names[f'{prefix}{node.name}:router']})"
        for join in graph.joins:
            yield f"addEdge({literal(join.sources)}, {literal(join.target)})"
