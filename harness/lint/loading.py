"""From a SPEC, a module or a factory to the graphs that it holds."""

import inspect
from typing import Any

from ..usercode.graphs import unwrapped
from ..usercode.loading import find_graphs, made_beside
from ..usercode.specs import split_spec, users_code
from ..usercode.structure import structure_of


def graphs_of(given: object) -> tuple[dict[str, Any], list[str]]:
    """The builders and compiled graphs by name, and the files that may have wired them."""
    sources = find_graphs(given)
    homes = (home for it in sources.values() for home in (it.module, inspect.getmodule(it.found)))
    files = [file for home in homes if (file := getattr(home, "__file__", None))]
    graphs = {name: unwrapped(source.read()) for name, source in sources.items()}
    first = next(iter(sources.values()))
    if first.module and not first.is_factory and _names_a_module(given):
        for name, made in made_beside(first.module).items():
            # The module may hold what its factory made, under any name.
            held = [_nodes_of(*each) for each in graphs.items()]
            if _nodes_of(name, graph := unwrapped(made)) not in held:
                graphs[name] = graph
    return graphs, files


def _nodes_of(name: str, graph: Any) -> set[str]:
    structure = users_code(f"compiling {name}", lambda: structure_of(graph))
    return set(structure.nodes) if structure else set()


def _names_a_module(given: object) -> bool:
    return inspect.ismodule(given) or (isinstance(given, str) and split_spec(given)[1] is None)
