"""The targets that have a name on the command line. Nothing is imported until one is loaded."""

from collections.abc import Callable
from dataclasses import dataclass

from ..faults import preload_clients
from .api import EngineApi
from .stategraph import StateGraphTarget
from .target import Target, TargetUnavailable


@dataclass(frozen=True, slots=True)
class BuiltinTarget:
    profile: str
    api: Callable[[], EngineApi]

    def load(self) -> Target:
        api = self.api()
        # A module first imported while the wall clock is frozen would keep the fake datetime.
        preload_clients()
        return StateGraphTarget(api)


def _reference() -> EngineApi:
    from .reference import API

    return API


def _langgraph() -> EngineApi:
    try:
        from .langgraph import API
    except (ImportError, AttributeError) as error:
        raise TargetUnavailable(
            f"the target 'langgraph' needs LangGraph 1.2 or later ({error}); "
            "install stepstorm's 'langgraph' extra, or run: pip install 'langgraph>=1.2'"
        ) from error
    return API


TARGETS = {
    "reference": BuiltinTarget("spec", _reference),
    "langgraph": BuiltinTarget("langgraph-python", _langgraph),
}
