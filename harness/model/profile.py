"""The values in which engines may legitimately differ. The defaults are the specification's."""

from dataclasses import dataclass
from typing import Literal

from .graph import InvalidForm


@dataclass(frozen=True, slots=True, kw_only=True)
class Profile:
    name: str
    default_retry: Literal["by-blocklist", "by-class"] = "by-blocklist"
    jitter_passes_cap: bool = False
    warns_on_retry: bool = True
    thread_id_needs_store: bool = True
    heartbeat_needs_timeout: bool = False
    blocking_times_out: bool = True
    sync_nodes_take_timeouts: bool = True
    default_recursion_limit: int = 25
    limit_needs_spare_step: bool = False
    ignored_returns: frozenset[InvalidForm] = frozenset()
    updates_show_private_keys: bool = False
    validates_state: Literal["always", "pydantic-on-read"] = "always"
    tool_pairing: Literal["if-messages", "always", "never"] = "if-messages"
    tool_errors_propagate: bool = False
    repeated_answer_moves_on: bool = False
