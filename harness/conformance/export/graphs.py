"""A script's functions, and the statements that build its graphs from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...model import graph as g
from ...model.history import Values
from ...targets.policies import given
from ...targets.wiring import breakpoints, builder_calls
from .functions import FunctionWriter
from .language import Language
from .outline import Function, Subgraph, identifiers, parts_of
from .timeline import DEFAULT_HANDLER

_ENDS = {g.START: "START", g.END: "END"}


def definitions(lang: Language, checkpointer: str | None) -> tuple[list[str], list[str]]:
    """The source of each function, and that of each graph."""
    parts = list(parts_of(lang.repro.scenario.graph, lang.sync))
    names = identifiers(parts)
    functions = (FunctionWriter(lang, names, p) for p in parts if isinstance(p, Function))
    graphs = (_GraphWriter(lang, names, p) for p in parts if isinstance(p, Subgraph))
    return [f.source() for f in functions], ["\n".join(w.lines(checkpointer)) for w in graphs]


class _Name(str):
    """An identifier, among arguments that are data."""


@dataclass(frozen=True, slots=True)
class _GraphWriter:
    """Gives `builder_calls` names and source, where the player gives it objects."""

    lang: Language
    names: dict[str, str]
    part: Subgraph

    def lines(self, checkpointer: str | None) -> Iterator[str]:
        lang, graph, name = self.lang, self.part.graph, self.names[self.part.prefix]
        options, is_root = lang.repro.scenario.options, not self.part.prefix
        if graph.entrypoint:
            made = lang.entrypoint(graph.nodes[0], self.node(graph.nodes[0]), checkpointer)
            yield lang.say("define", name="graph", value=made)
            return
        builder = "builder" if is_root else lang.say("builder", graph=name)
        yield lang.say("define", name=builder, value=lang.builder(graph))
        for method, arguments, keywords in builder_calls(graph, self):
            if ends := keywords.pop("destinations", None):
                ends = lang.say("tuple", items=lang.literal(ends)[1:-1])
            named = {lang.say("destinations"): ends, **keywords}
            yield lang.call(f"{builder}.{method}", *map(self._argument, arguments), **named)
        cache = "cache" if options.cache else None
        compiled = lang.call(
            f"{builder}.compile",
            checkpointer=checkpointer if is_root and not options.nested else None,
            cache=cache,
            **breakpoints(graph),
        )
        if options.compile_twice:
            yield compiled
        if is_root and options.nested:
            outer = lang.call(f"{lang.call('StateGraph', 'Outer')}.add_node", '"outer"', compiled)
            yield lang.say("define", name="outer", value=outer)
            wired = lang.call("outer.add_edge", "START", '"outer"')
            compiled = lang.call(f"{wired}.compile", checkpointer=checkpointer, cache=cache)
        yield lang.say("define", name=name, value=compiled)

    def node(self, node: g.Node) -> str:
        return self._name(node.name)

    def router(self, router: g.Router, node: str) -> str:
        return self._name(f"{node}:router")

    def policies(self, policies: g.Policies, node: str | None) -> Values:
        handler, cache = f"{node}:handler" if node else DEFAULT_HANDLER, policies.cache
        return given(
            retry_policy=self.lang.retry(policies.retry),
            timeout=self.lang.timeout(policies.timeout),
            error_handler=policies.handler and self._name(handler),
            cache_policy=cache and self.lang.call("CachePolicy", ttl=cache.ttl_s),
        )

    def _name(self, site: str) -> str:
        return _Name(self.names[self.part.prefix + site])

    def _argument(self, value: Any) -> str:
        if isinstance(value, _Name):
            return value
        return _ENDS.get(str(value)) or self.lang.literal(value)
