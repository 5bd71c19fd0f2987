"""Conformance and chaos testing for LangGraph-style graph engines.

These functions do what the commands do, and return the report.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .api.engines import replay, run
    from .api.linting import lint
    from .api.reducers import check_reducers
    from .harness.errors import UsageError

__all__ = ["UsageError", "check_reducers", "lint", "replay", "run"]

_HOMES = {
    "UsageError": "harness.errors",
    "check_reducers": "api.reducers",
    "lint": "api.linting",
    "replay": "api.engines",
    "run": "api.engines",
}


def __getattr__(name: str) -> object:
    # Lazy, so that `stepstorm.engine` and `stepstorm --help` do not pay for Hypothesis.
    if name == "__version__":
        from importlib.metadata import version

        return version("stepstorm")
    if name in __all__:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    if name in ("adapters", "chaos", "engine", "faults", "strategies", "testing"):
        return import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
