"""`StateGraph`: declares a graph and compiles it into a plan."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Generic, Self, TypeVar, get_origin

from . import plan
from .bodies import Body, as_body
from .cache import CachePolicy, InMemoryCache
from .compiled import CompiledGraph
from .constants import END, HANDLER_PREFIX, START
from .plan import NO_POLICIES, Join, Node, Plan, Policies, Router
from .record import Record, record
from .retry import RetryOption, as_policies, either
from .schema import Schema, read_schema
from .session import Breakpoints
from .state import StateLayout
from .timeouts import TimeoutOption, as_timeout

StateT = TypeVar("StateT")


@record
class _Declared(Record):
    body: Body
    reads: Schema
    policies: Policies
    destinations: tuple[str, ...]
    defer: bool
    metadata: Mapping[str, Any] | None


def _own_name(action: Any) -> str:
    return str(getattr(action, "name", None) or getattr(action, "__name__", type(action).__name__))


class StateGraph(Generic[StateT]):
    """A graph whose nodes read a shared state and return updates to it."""

    def __init__(
        self,
        state_schema: type[StateT],
        context_schema: type[Any] | None = None,
        *,
        input_schema: type[Any] | None = None,
        output_schema: type[Any] | None = None,
    ) -> None:
        self._schemas: dict[Any, Schema] = {}
        self._state = self._add_schema(state_schema)
        self._input = self._use_schema(input_schema)
        self._output = self._use_schema(output_schema)
        self._context_schema = context_schema
        self._defaults = NO_POLICIES
        self._nodes: dict[str, _Declared] = {}
        self._edges: dict[str, list[str]] = {}
        self._routers: dict[str, list[Router]] = {}
        self._joins: dict[str, list[Join]] = {}

    def add_node(
        self,
        node: Any,
        action: Any = None,
        *,
        defer: bool = False,
        metadata: Mapping[str, Any] | None = None,
        input_schema: type[Any] | None = None,
        retry_policy: RetryOption = None,
        cache_policy: CachePolicy | None = None,
        error_handler: Any = None,
        destinations: Iterable[str] | None = None,
        timeout: TimeoutOption = None,
        retry: RetryOption = None,
    ) -> Self:
        """Add `action` under the name `node`, or a function under its own name."""
        if not isinstance(node, str):
            node, action = _own_name(node), node
        self._check_name(node)
        body = as_body(action, "node")
        reads = self._use_schema(input_schema or body.schema)
        policies = self._policies(either(retry_policy, retry), timeout, cache_policy, error_handler)
        ends = tuple(destinations or ())
        self._nodes[node] = _Declared(body, reads, policies, ends, defer, metadata)
        return self

    def set_node_defaults(
        self,
        *,
        retry_policy: RetryOption = None,
        cache_policy: CachePolicy | None = None,
        error_handler: Any = None,
        timeout: TimeoutOption = None,
    ) -> Self:
        """Set policies for every node that has none of its own, added before or after."""
        given = self._policies(retry_policy, timeout, cache_policy, error_handler)
        self._defaults = plan.resolve_policies(given, self._defaults)
        return self

    def add_edge(self, start_key: str | Sequence[str], end_key: str) -> Self:
        """Run `end_key` after `start_key`; given a list, after all of them."""
        sources = (start_key,) if isinstance(start_key, str) else tuple(start_key)
        if END in sources or end_key == START or not sources:
            raise ValueError(
                f"No edge can lead from {start_key!r} to {end_key!r}. "
                "Edges leave START or a node, and reach a node or END."
            )
        if isinstance(start_key, str):
            self._edges.setdefault(start_key, []).append(end_key)
            return self
        join = Join(f"{'|'.join(sources)}:{end_key}", sources, end_key)
        for source in sources:
            self._joins.setdefault(source, []).append(join)
        return self

    def add_conditional_edges(
        self, source: str, path: Any, path_map: Mapping[Any, str] | Sequence[str] | None = None
    ) -> Self:
        """After `source`, let `path` choose node names or Sends."""
        body = as_body(path, "router")
        if path_map is not None and not isinstance(path_map, Mapping):
            path_map = {name: name for name in path_map}
        reads = self._use_schema(body.schema)
        self._routers.setdefault(source, []).append(Router(body, reads, path_map))
        return self

    def add_sequence(self, nodes: Iterable[Any]) -> Self:
        """Add functions or (name, function) pairs, each with an edge to the next."""
        previous = None
        for entry in nodes:
            self.add_node(*(entry if isinstance(entry, tuple) else (entry,)))
            name = next(reversed(self._nodes))
            if previous is not None:
                self.add_edge(previous, name)
            previous = name
        if previous is None:
            raise ValueError("The sequence is empty. Pass at least one node.")
        return self

    def set_entry_point(self, key: str) -> Self:
        return self.add_edge(START, key)

    def set_conditional_entry_point(
        self, path: Any, path_map: Mapping[Any, str] | Sequence[str] | None = None
    ) -> Self:
        return self.add_conditional_edges(START, path, path_map)

    def set_finish_point(self, key: str) -> Self:
        return self.add_edge(key, END)

    def compile(
        self,
        checkpointer: Any = None,
        *,
        cache: InMemoryCache | None = None,
        store: Any = None,
        interrupt_before: Breakpoints = None,
        interrupt_after: Breakpoints = None,
        name: str | None = None,
    ) -> CompiledGraph:
        """Check the graph and resolve its defaults. The builder stays as it is."""
        self._check_wiring()
        nodes = {START: Node(START, None, self._input, NO_POLICIES, None, *self._exits(START))}
        for key, declared in self._nodes.items():
            nodes[key] = self._compile_node(key, declared)
        layout = StateLayout(self._schemas.values(), self._input, self._output)
        return CompiledGraph(
            Plan(nodes, layout, self._context_schema),
            checkpointer=checkpointer,
            cache=cache,
            store=store,
            interrupt_before=interrupt_before,
            interrupt_after=interrupt_after,
            name=name or "StateGraph",
        )

    def _compile_node(self, name: str, declared: _Declared) -> Node:
        reads, own = declared.reads, declared.policies
        policies = plan.resolve_policies(own, self._defaults)
        handler = None
        if policies.handler is not None:
            handler = Node(
                plan.handler_name(name),
                policies.handler,
                self._schemas.get(policies.handler.schema, reads),
                plan.handler_policies(own, self._defaults),
            )
        edges, routers, joins = self._exits(name)
        return Node(
            name,
            declared.body,
            reads,
            policies,
            handler,
            edges,
            routers,
            joins,
            declared.defer,
            declared.metadata,
            declared.destinations,
        )

    def _exits(self, name: str) -> tuple[tuple[str, ...], tuple[Router, ...], tuple[Join, ...]]:
        declared = self._routers.get(name)
        routers = tuple(map(self._with_private_keys, declared)) if declared else ()
        return tuple(self._edges.get(name, ())), routers, tuple(self._joins.get(name, ()))

    def _with_private_keys(self, router: Router) -> Router:
        """A router that names no schema may need whatever its node has read or written."""
        if len(self._schemas) == 1 or router.body.schema or router.reads.kind != "typeddict":
            return router
        every = {key: ch for each in self._schemas.values() for key, ch in each.channels.items()}
        return router._replace(reads=router.reads._replace(channels=every))

    def _policies(
        self, retry: RetryOption, timeout: TimeoutOption, cache: CachePolicy | None, handler: Any
    ) -> Policies:
        if retry is None and timeout is None and cache is None and handler is None:
            return NO_POLICIES
        if cache is not None and not isinstance(cache, CachePolicy):
            raise TypeError(f"cache_policy got {cache!r}. Pass a CachePolicy.")
        body = None if handler is None else as_body(handler, "handler")
        if body is not None and body.schema is not None:
            self._use_schema(body.schema)
        return Policies(as_policies(retry), as_timeout(timeout), cache, body)

    def _use_schema(self, cls: Any) -> Schema:
        return self._add_schema(cls) if cls else self._state

    def _add_schema(self, cls: Any) -> Schema:
        cls = get_origin(cls) or cls  # A generic schema with its parameters filled in.
        if cls not in self._schemas:
            self._schemas[cls] = read_schema(cls)
        return self._schemas[cls]

    def _check_name(self, name: str) -> None:
        if not name:
            raise ValueError("This node has no name. Call add_node('name', action).")
        if name in self._nodes:
            raise ValueError(f"There is already a node named {name!r}. Choose another name.")
        if name in (START, END) or name.startswith(HANDLER_PREFIX) or "|" in name or ":" in name:
            raise ValueError(f"The node name {name!r} is reserved or holds '|' or ':'. Rename it.")

    def _check_wiring(self) -> None:
        if START not in self._edges and START not in self._routers:
            raise ValueError("The graph has no entry point. Add one: add_edge(START, 'node').")
        named = [*self._edges, *self._routers, *self._joins]
        named += [target for targets in self._edges.values() for target in targets]
        named += [join.target for joins in self._joins.values() for join in joins]
        named += [target for node in self._nodes.values() for target in node.destinations]
        for routers in self._routers.values():
            named += [target for router in routers for target in (router.path_map or {}).values()]
        for name in named:
            if name not in self._nodes and name not in (START, END):
                raise ValueError(
                    f"An edge or destination names the unknown node {name!r}. "
                    f"Add it, or use one of {list(self._nodes)}."
                )
