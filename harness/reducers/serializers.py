"""The checkpoint serializers that a state may pass through."""

from importlib import metadata
from typing import Any

from .subject import Serializer

_LANGGRAPH_CODE = (
    "from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer",
    "serde = JsonPlusSerializer()",
    "saved = lambda value: serde.loads_typed(serde.dumps_typed(value))",
)


def langgraph_serializer(serde: Any = None) -> Serializer | None:
    """LangGraph's default, or a checkpointer's own. None if LangGraph is not installed."""
    try:
        from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

        version = metadata.version("langgraph")
    except ImportError:
        return None
    first, made, last = _LANGGRAPH_CODE
    if serde is None:
        serde = JsonPlusSerializer()
    else:
        made += "  # or graph.checkpointer.serde, which was tested"
    return Serializer(
        "langgraph",
        lambda value: serde.loads_typed(serde.dumps_typed(value)),
        version,
        (first, made, last),
    )
