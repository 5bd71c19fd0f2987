"""Every suite and clause, found in the suites' folders."""

from ..harness.model.clause import EVERY_SUITE, Clause, Omission
from ..harness.model.suite import Suite
from .discovery import modules_in

# In the order in which they are run and listed.
_FOLDERS = (
    *("retry", "idle_timeout", "reducers", "handlers", "resume"),
    *("drain", "tasks", "subgraphs", "state", "routing", "limits", "tools", "options"),
    *("collisions", "corners", "swarm", EVERY_SUITE),
)
_MODULES = [module for folder in _FOLDERS for module in modules_in(folder)]

SUITES: tuple[Suite, ...] = tuple(m.SUITE for m in _MODULES if hasattr(m, "SUITE"))
CLAUSES: tuple[Clause, ...] = tuple(c for m in _MODULES for c in getattr(m, "CLAUSES", ()))
OMISSIONS: tuple[Omission, ...] = tuple(
    o for m in sorted(_MODULES, key=lambda m: m.__name__) for o in getattr(m, "OMISSIONS", ())
)
