"""The targets that have a name on the command line. Nothing is imported until one is loaded."""

from collections.abc import Callable
from dataclasses import dataclass

from .stategraph import StateGraphTarget
from .target import Target, TargetUnavailable


@dataclass(frozen=True, slots=True)
class BuiltinTarget:
    profile: str
    load: Callable[[], Target]


def _reference() -> Target:
    from .reference import API

    return StateGraphTarget(API)


def _langgraph() -> Target:
    try:
        from .langgraph import API
    except (ImportError, AttributeError) as error:
        raise TargetUnavailable(
            f"the target 'langgraph' needs LangGraph 1.2 or later ({error}); "
            "install stepstorm's 'langgraph' extra, or run: pip install 'langgraph>=1.2'"
        ) from error
    return StateGraphTarget(API)


def _langgraph_js() -> Target:
    from .langgraph_js import load

    return load()


TARGETS = {
    "reference": BuiltinTarget("spec", _reference),
    "langgraph": BuiltinTarget("langgraph-python", _langgraph),
    "langgraph-js": BuiltinTarget("langgraph-js", _langgraph_js),
}
