"""The dialects of the engines that we know. A defect never goes in here."""

from ..harness.model.profile import Profile

SPEC = Profile(name="spec")

LANGGRAPH_PYTHON = Profile(
    name="langgraph-python",
    default_retry="by-class",
    jitter_passes_cap=True,
    warns_on_retry=False,
    thread_id_needs_store=False,
    blocking_times_out=False,
    sync_nodes_take_timeouts=False,
    default_recursion_limit=10_007,
    limit_needs_spare_step=True,
    ignored_returns=frozenset({"none", "message"}),
    updates_show_private_keys=True,
    validates_state="pydantic-on-read",
    tool_pairing="always",
    tool_errors_propagate=True,
    repeated_answer_moves_on=True,
)

LANGGRAPH_JS = Profile(
    name="langgraph-js",
    jitter_passes_cap=True,
    thread_id_needs_store=False,
    heartbeat_needs_timeout=True,
    limit_needs_spare_step=True,
    ignored_returns=frozenset({"none", "message", "empty-string", "zero", "false"}),
    updates_show_private_keys=True,
    tool_pairing="never",
    repeated_answer_moves_on=True,
)

PROFILES = {profile.name: profile for profile in (SPEC, LANGGRAPH_PYTHON, LANGGRAPH_JS)}
