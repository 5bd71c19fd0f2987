"""Conformance and chaos testing for LangGraph-style graph engines.

`stepstorm.run(...)` and `stepstorm.replay(...)` do what the commands do, and return the report.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .cli.api import UsageError, replay, run
    from .cli.linting import lint

__all__ = ["UsageError", "lint", "replay", "run"]


def __getattr__(name: str) -> object:
    # Lazy, so that `stepstorm.engine` and `stepstorm --help` do not pay for Hypothesis.
    if name == "__version__":
        from importlib.metadata import version

        return version("stepstorm")
    if name == "lint":
        from .cli.linting import lint

        return lint
    if name in __all__:
        from .cli import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
