"""LangGraph for Python, found in the same way as any fork of it."""

import langgraph.graph

from ..model.capabilities import CAPABILITIES
from .discovery import api_of

API = api_of(langgraph, "langgraph")

# The SQLite saver is a package of its own. Any other gap means that this LangGraph is too old.
if missing := sorted(set(CAPABILITIES) - API.capabilities - {"sqlite"}):
    raise ImportError(f"version {API.version} lacks {', '.join(missing)}")
