"""From a SPEC, a module or a factory to the graphs that it holds."""

import inspect
from typing import Any

from ..usercode.graphs import unwrapped
from ..usercode.loading import find_graphs


def graphs_of(given: object) -> tuple[dict[str, Any], list[str]]:
    """The builders and compiled graphs by name, and the files that may have wired them."""
    sources = find_graphs(given)
    homes = (home for it in sources.values() for home in (it.module, inspect.getmodule(it.found)))
    files = [file for home in homes if (file := getattr(home, "__file__", None))]
    return {name: unwrapped(source.read()) for name, source in sources.items()}, files
