"""Every clause and suite. The command line and the clause reference both read these lists."""

from collections.abc import Iterator
from importlib import import_module
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

from ..harness.model.clause import EVERY_SUITE, Clause, Omission
from ..harness.model.suite import Suite
from . import clauses, strategies

_ORDER = (
    *("retry", "idle-timeout", "reducers", "handlers", "resume"),
    *("drain", "tasks", "subgraphs", "state", "routing", "limits", "tools", "options"),
    *("collisions", "corners", "swarm"),
    EVERY_SUITE,
)


def _collected(package: ModuleType, table: str) -> Iterator[Any]:
    """The rows of a table that any module of the package may define."""
    for module in sorted(found.name for found in iter_modules(package.__path__)):
        yield from getattr(import_module(f"{package.__name__}.{module}"), table, ())


CLAUSES: tuple[Clause, ...] = tuple(
    sorted(_collected(clauses, "CLAUSES"), key=lambda clause: _ORDER.index(clause.suite))
)
OMISSIONS: tuple[Omission, ...] = tuple(_collected(clauses, "OMISSIONS"))
SUITES: tuple[Suite, ...] = tuple(
    sorted(_collected(strategies, "SUITES"), key=lambda suite: _ORDER.index(suite.name))
)
