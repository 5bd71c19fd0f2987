"""Names that say what each function of a script does."""

import re
from collections.abc import Iterable, Sequence
from itertools import count

from ...model import graph as g
from ...targets.frames import interrupt_label
from .outline import Function, Subgraph, parts_of

_BY_ROLE = {
    "nest": "call_subgraph run_subgraph use_subgraph ask_subgraph",
    "spawn": "call_task run_task use_task await_task",
    "tools": "call_tools run_tools use_tools await_tools",
    "drain": "request_drain drain shut_down begin_drain",
    "ask": "ask_user confirm get_approval review wait_for_user",
    "flaky": "flaky call_flaky_api unreliable at_first_fails",
    "fail": "failing broken raises_error throws always_fails",
    "hang": "hangs stuck blocked waits_forever",
    "sleep": "slow busy long_running takes_long",
    "parent": "hand_off escalate return_to_parent back_to_parent",
    "sends": "fan_out dispatch spread assign_work",
    "plain": "fetch plan report summarize write_up collect analyze load verify",
}
"""The first that applies counts. Each has words from all over the alphabet, the best first."""
_BY_PLACE = {"handler": "on_error recover fall_back", "router": "route choose_next decide"}
_LABEL = re.compile(r"[a-z]\d*")
"""A node name that a generator made up. Any other is the user's, and stays."""
_MOST_TO_ORDER = 8


class Names:
    def __init__(self, graph: g.Graph) -> None:
        parts = list(parts_of(graph, sync=False))
        self.functions = {part.site: part for part in parts if isinstance(part, Function)}
        self._nodes: dict[str, str] = {}
        self._names: dict[str, str] = {}
        for part in reversed(parts):
            if isinstance(part, Subgraph):
                self._name_nodes(part)
                self._add(part.prefix, "subgraph" if part.prefix else "graph")
        for site, function in self.functions.items():
            if function.role != "node":
                options = _names_for(function)
                self._add(
                    site, next((n for n in options if n not in self._names.values()), options[0])
                )
        asks = [
            interrupt_label(site, function.script.steps, slot)
            for site, function in self.functions.items()
            for slot, step in enumerate(function.script.steps)
            if isinstance(step, g.Ask)
        ]
        self._names |= {ask: f"question {number}" for number, ask in enumerate(asks, 1)}

    def of(self, site: str) -> str:
        """The identifier of a function or a graph, or the text of an interrupt."""
        return self._names.get(site, site)

    def node(self, prefix: str, name: str) -> str:
        return self._nodes.get(prefix + name, name)

    def node_near(self, site: str, name: str | None) -> str | None:
        """For a node or task named without its graph. That of `site` is the likeliest."""
        mark, own = re.findall(r"(?s)^(__\w+?__|)(.*)", name or "")[0]
        near = self.functions[site].prefix if site in self.functions else ""
        prefixes = (near, *(function.prefix for function in self.functions.values()))
        nodes = (self._nodes.get(prefix + own) for prefix in prefixes)
        tasks = (self.of(it) for it in self.functions if it.endswith(f":{own}"))
        return next((mark + new for new in (*nodes, *tasks) if new), name)

    def _add(self, site: str, name: str) -> str:
        numbered = (f"{name}_{number}" if number > 1 else name for number in count(1))
        self._names[site] = next(it for it in numbered if it not in self._names.values())
        return self._names[site]

    def _name_nodes(self, part: Subgraph) -> None:
        """Engines order the nodes of a superstep by name, so the new names sort as the old did."""
        nodes = sorted(part.graph.nodes, key=lambda node: node.name)
        taken = {*self._names.values(), *(node.name for node in nodes)}
        choices = [
            [word for word in _words(node) if word not in taken]
            if _LABEL.fullmatch(node.name)
            else [node.name]
            for node in nodes
        ]
        chosen = _ascending(choices) if len(nodes) <= _MOST_TO_ORDER else None
        for place, node in enumerate(nodes):
            site, word = part.prefix + node.name, _words(node)[0]
            if not _LABEL.fullmatch(node.name):
                self._nodes[site] = node.name
                self._add(site, word)
            else:
                numbered = f"step{place + 1:0{len(str(len(nodes)))}}_{word}"
                self._nodes[site] = self._add(site, chosen[place] if chosen else numbered)


def _ascending(choices: Sequence[Iterable[str]], after: str = "") -> list[str] | None:
    if not choices:
        return []
    for word in choices[0]:
        if word > after and (rest := _ascending(choices[1:], word)) is not None:
            return [word, *rest]
    return None


def _words(script: g.Script) -> list[str]:
    does = {"flaky" if isinstance(s, g.Fail) and s.times else s.do for s in script.steps}
    if "block" in does:
        does.add("sleep")
    if isinstance(script, g.Body) and script.result.to_parent:
        does.add("parent")
    if isinstance(script, g.Body) and any(route.sends for route in script.result.goto):
        does.add("sends")
    return _BY_ROLE[next((role for role in _BY_ROLE if role in does), "plain")].split()


def _names_for(function: Function) -> list[str]:
    if function.role in _BY_PLACE:
        return _BY_PLACE[function.role].split()
    words = (re.sub(r"^\w+_task$", "outer", word) for word in _words(function.script))
    return [f"{word.removeprefix('call_')}_{function.role}" for word in words]
