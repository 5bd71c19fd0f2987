"""What LangGraph's server gives a project's graph and its factory, without the server."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self
from uuid import UUID, uuid5

from .project import Project

_ASSISTANTS = UUID("6ba7b821-9dad-11d1-80b4-00c04fd430c8")
_USER = "user-1"


class Fields(dict[str, Any]):
    """Code reads the server's user and context by key, and by attribute."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]


@dataclass(frozen=True, slots=True)
class ServerRuntime:
    """It has what `langgraph_sdk.runtime.ServerRuntime` documents, whose classes are private."""

    store: Any
    context: Any
    user: Any
    access_context: str = "threads.create_run"

    @property
    def execution_runtime(self) -> Self:
        return self

    def ensure_user(self) -> Any:
        return self.user or _user()


def configurable_of(project: Project, run: str = "") -> dict[str, Any]:
    """For its one graph. Each `run` has an id of its own."""
    name = next(iter(project.graphs))
    assistant = uuid5(_ASSISTANTS, name)
    return {
        "graph_id": name,
        "assistant_id": str(assistant),
        "run_id": str(uuid5(assistant, run)),
        "user_id": _USER,
        "langgraph_auth_user": _user() if project.has_auth else None,
        "langgraph_auth_user_id": _USER if project.has_auth else "",
        "langgraph_auth_permissions": [],
    }


def under(config: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """The config, with these keys where its `configurable` lacks them."""
    return {**config, "configurable": {**defaults, **config.get("configurable", {})}}


def _user() -> Fields:
    return Fields(identity=_USER, display_name=_USER, is_authenticated=True, permissions=[])
