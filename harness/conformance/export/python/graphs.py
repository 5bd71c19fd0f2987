"""State schemas and builders, in Python."""

from collections.abc import Iterator
from dataclasses import dataclass

from ....model import graph as g
from ....targets.schemas import keys_used
from ....targets.wiring import destinations_of
from ..outline import Subgraph
from ..plan import Plan
from ..story import DEFAULT_HANDLER
from . import spelling as py
from .spelling import INDENT, called, literal

_APPENDING = "Annotated[list[str], operator.add]"
_TYPES = {
    "log": _APPENDING,
    "draft": _APPENDING,
    "echo": _APPENDING,
    "votes": _APPENDING,
    "brittle": "Annotated[list[str], broken_reducer]",
    "tally": "Annotated[dict[str, int], add_to_tally]",
    "messages": "Annotated[list, add_messages]",
    "scratch": "Annotated[str | None, UntrackedValue(str)]",
    "loose": "Annotated[str | None, UntrackedValue(str, guard=False)]",
    "mistyped": "int | None",
}
_CLASSES = {"typed-dict": "State", "dataclass": "DataState", "pydantic": "ModelState"}


def schemas(plan: Plan) -> dict[str, str]:
    """Every state class that a script might use, by name."""
    keys = keys_used(plan.scenario)
    public = tuple(key for key in keys if key != "private")
    classes = {}
    for kind, name in _CLASSES.items():
        classes[name] = _schema(name, kind, keys)
        classes[f"Public{name}"] = _schema(f"Public{name}", kind, public)
    fields = (f"{INDENT}{key}: {_APPENDING if key == 'echo' else 'Any'}" for key in keys)
    return classes | {"Outer": "\n".join(("class Outer(TypedDict, total=False):", *fields))}


def _schema(name: str, kind: str, keys: tuple[str, ...]) -> str:
    lines = {
        "typed-dict": [f"class {name}(TypedDict, total=False):"],
        "dataclass": ["@dataclass", f"class {name}:"],
        "pydantic": [f"class {name}(BaseModel):"],
    }[kind]
    for key in keys:
        annotation = _TYPES.get(key, "str | None")
        empty = next((e for e in ("list", "dict") if annotation.startswith(f"Annotated[{e}")), None)
        maker = "field" if kind == "dataclass" else "Field"
        default = f" = {maker}(default_factory={empty})" if empty else " = None"
        lines.append(f"{INDENT}{key}: {annotation}{'' if kind == 'typed-dict' else default}")
    return "\n".join(lines)


@dataclass(frozen=True, slots=True)
class GraphWriter:
    plan: Plan
    names: dict[str, str]
    part: Subgraph

    def lines(self, saver: str | None) -> Iterator[str]:
        graph, options = self.part.graph, self.plan.scenario.options
        is_root, cache = not self.part.prefix, "cache" if options.cache else None
        if graph.entrypoint:
            node = graph.nodes[0]
            decorate = called("entrypoint", checkpointer=saver, **self._policies(node, ""))
            yield f"graph = {decorate}({self.names[node.name]})"
            return
        state = _CLASSES[graph.state]
        narrow = f"Public{state}" if graph.narrow_io else None
        yield f"builder = {called('StateGraph', state, input_schema=narrow, output_schema=narrow)}"
        yield from self._nodes()
        yield from self._edges()
        before = [node.name for node in graph.nodes if node.pause_before]
        after = [node.name for node in graph.nodes if node.pause_after]
        compiled = called(
            "builder.compile",
            checkpointer=saver if is_root and not options.nested else None,
            cache=cache,
            interrupt_before=literal(before) if before else None,
            interrupt_after=literal(after) if after else None,
        )
        if options.compile_twice:
            yield compiled
        if is_root and options.nested:
            yield f'outer = StateGraph(Outer).add_node("outer", {compiled})'
            compiled = called(
                'outer.add_edge(START, "outer").compile', checkpointer=saver, cache=cache
            )
        yield f"{self.names[self.part.prefix]} = {compiled}"

    def _nodes(self) -> Iterator[str]:
        graph, prefix = self.part.graph, self.part.prefix
        order, unset = graph.defaults.order, self._policies(graph.defaults, DEFAULT_HANDLER)
        if unset and order == "first":
            yield called("builder.set_node_defaults", **unset)
            unset = {}
        for node in graph.nodes:
            ends = None if node.undeclared else destinations_of(graph, node)
            yield called(
                "builder.add_node",
                literal(node.name),
                self.names[prefix + node.name],
                destinations=ends and f"({literal(ends)[1:-1]},)",
                **self._policies(node, f"{node.name}:handler"),
            )
            if unset and order == "split":
                yield called("builder.set_node_defaults", **dict([unset.popitem()]))
        if unset:
            yield called("builder.set_node_defaults", **unset)

    def _policies(self, policies: g.Policies, handler: str) -> dict[str, str]:
        arguments = {
            "retry_policy": py.retry_policy(policies.retry, self.plan),
            "timeout": py.timeout_policy(policies.timeout),
            "error_handler": policies.handler and self.names[self.part.prefix + handler],
            "cache_policy": policies.cache and called("CachePolicy", ttl=policies.cache.ttl_s),
        }
        return {name: code for name, code in arguments.items() if code}

    def _edges(self) -> Iterator[str]:
        graph, prefix = self.part.graph, self.part.prefix
        for name in graph.entry:
            yield f"builder.add_edge(START, {literal(name)})"
        if graph.entry_router:
            yield f"builder.add_conditional_edges(START, {self.names[f'{prefix}{g.START}:router']})"
        for node in graph.nodes:
            source = literal(node.name)
            for name in node.next:
                yield f"builder.add_edge({source}, {'END' if name == g.END else literal(name)})"
            if node.router:
                router = self.names[f"{prefix}{node.name}:router"]
                yield f"builder.add_conditional_edges({source}, {router})"
        for join in graph.joins:
            yield f"builder.add_edge({literal(join.sources)}, {literal(join.target)})"
