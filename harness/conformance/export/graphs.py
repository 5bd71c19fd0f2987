"""A script's functions, and the statements that build its graphs from them."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from ...model import graph as g
from ...model.history import Values
from ...targets.policies import given
from ...targets.wiring import breakpoints, builder_calls
from .functions import FunctionWriter
from .language import Language
from .layout import WIDTH, listed
from .outline import DEFAULT_HANDLER, Function, Subgraph, parts_of


def definitions(lang: Language, checkpointer: str | None) -> tuple[list[str], list[str]]:
    """The source of each function that is not written in place, and that of each graph."""
    parts = list(parts_of(lang.repro.scenario.graph, lang.sync))
    sources = {p.site: FunctionWriter(lang, p).source() for p in parts if isinstance(p, Function)}
    inline = {site: _Code(text) for site, text in sources.items() if lang.is_lambda(text)}
    graphs = (_GraphWriter(lang, inline, p) for p in parts if isinstance(p, Subgraph))
    functions = [text for site, text in sources.items() if site not in inline]
    return functions, ["\n".join(writer.lines(checkpointer)) for writer in graphs]


class _Code(str):
    """Source, among arguments that are data."""


@dataclass(frozen=True, slots=True)
class _GraphWriter:
    """Gives `builder_calls` names and source, where the player gives it objects."""

    lang: Language
    inline: dict[str, _Code]
    part: Subgraph

    def lines(self, checkpointer: str | None) -> Iterator[str]:
        lang, graph, options = self.lang, self.part.graph, self.lang.repro.scenario.options
        if graph.entrypoint:
            made = lang.entrypoint(graph.nodes[0], self.node(graph.nodes[0]), checkpointer)
            yield lang.say("define", name="graph", value=made)
            return
        name, cache = lang.function_name(self.part.prefix), "cache" if options.cache else None
        is_root, is_wrapped = not self.part.prefix, not self.part.prefix and options.nested
        pauses = {key: self._argument(nodes) for key, nodes in breakpoints(graph).items()}
        saver = checkpointer if is_root and not is_wrapped else None
        last = lang.call(".compile", checkpointer=saver, cache=cache, **pauses)
        yield from self._built(
            "inner" if is_wrapped else name, lang.builder(graph), self._calls(), last
        )
        if is_wrapped:
            wiring = (
                lang.call(".add_node", '"inner"', "inner"),
                lang.call(".add_edge", "START", '"inner"'),
            )
            last = lang.call(".compile", checkpointer=checkpointer, cache=cache)
            yield from self._built(
                name, lang.call("StateGraph", lang.outer_state), [[*wiring]], last
            )

    def _built(self, name: str, first: str, groups: list[list[str]], last: str) -> Iterator[str]:
        """A chain of calls, which a new line takes up where it grows too long."""
        lang, twice = self.lang, self.lang.repro.scenario.options.compile_twice
        builder = "builder" if name == "graph" else lang.say("builder", graph=lang.name(name))

        def fits(line: str) -> bool:
            return lang.is_langgraph and len(line) <= WIDTH - lang.MARGIN

        chain = first + "".join(call for group in groups for call in group)
        if not twice and fits(whole := lang.say("define", name=name, value=chain + last)):
            yield whole
            return
        lines = [lang.say("define", name=builder, value=first)]
        for group in groups:
            for calls in ["".join(group)] if fits(builder + "".join(group)) else group:
                if fits(lines[-1] + calls):
                    lines[-1] += calls
                else:
                    lines.append(builder + calls)
        yield from lines
        yield from [builder + last] if twice else []
        yield lang.say("define", name=name, value=builder + last)

    def _calls(self) -> list[list[str]]:
        """The builder's calls. An edge follows the last of its nodes to be added."""
        lang, calls = self.lang, []
        added = {g.START: 0, g.END: 0}
        for place, (method, arguments, keywords) in enumerate(
            builder_calls(self.part.graph, self), 1
        ):
            if method == "add_node":
                added[arguments[0]] = place
            elif ends := [it for it in _flat(arguments) if not isinstance(it, _Code)]:
                # LangGraph applies a node's edges in the order given, which this leaves alone.
                place = max(added[end] for end in ends) or place
                place = added[f"{ends[0]}>"] = max(place, added.get(f"{ends[0]}>", 0))
            if targets := keywords.pop("destinations", None):
                targets = lang.say("tuple", items=self._argument(targets)[1:-1])
            written = list(map(self._argument, arguments))
            if method == "add_node" and lang.names_nodes_itself and written[0] == f'"{written[1]}"':
                del written[0]
            named = {lang.say("destinations"): targets, **keywords}
            calls.append((place, lang.call(f".{method}", *written, **named)))
        ordered = sorted(calls, key=lambda call: call[0])
        return [[text for _, text in group] for _, group in groupby(ordered, lambda call: call[0])]

    def node(self, node: g.Node) -> str:
        return self._function(node.name)

    def router(self, router: g.Router, node: str) -> str:
        return self._function(f"{node}:router")

    def policies(self, policies: g.Policies, node: str | None) -> Values:
        handler, cache = f"{node}:handler" if node else DEFAULT_HANDLER, policies.cache
        return given(
            retry_policy=self.lang.retry(policies.retry),
            timeout=self.lang.timeout(policies.timeout),
            error_handler=policies.handler and self._function(handler),
            cache_policy=cache and self.lang.call("CachePolicy", ttl=cache.ttl_s),
        )

    def _function(self, own: str) -> str:
        site = self.part.prefix + own
        return self.inline.get(site) or _Code(self.lang.function_name(site))

    def _argument(self, value: Any) -> str:
        if isinstance(value, list | tuple):
            return listed(map(self._argument, value))
        return value if isinstance(value, _Code) else self.lang.node(self.part.prefix, value)


def _flat(arguments: list[Any]) -> list[str]:
    return [name for it in arguments for name in (it if isinstance(it, list) else [it])]
