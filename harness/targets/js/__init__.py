"""The LangGraph JS adapter. Its modules are package data; `langgraph_js.py` starts them."""

import json
from dataclasses import asdict

from ...model.calls import ACTIONS, Call, Options, options_of
from ...model.capabilities import CAPABILITIES
from ..results import INVALID_RESULTS


def table_argument() -> str:
    """The adapter's one command-line argument: the tables that both players read, as JSON."""
    table = {
        "capabilities": [name for name in CAPABILITIES if name != "sync-calls"],
        "actions": ACTIONS,
        "options": options_of(Options),
        "call": options_of(Call),
        "invalid_results": INVALID_RESULTS,
    }
    return json.dumps(table, default=asdict)
