"""What a baseline or a replay file may hold as a finding, although no run reports it as one."""

from ..harness.model.profile import Profile
from ..harness.model.scenario import Scenario

_STARTS_A_TURN = ("input.update/ran", "input.update/skipped")


def why_withdrawn(finding: str, witness: Scenario, profile: Profile) -> str | None:
    """Asked if the example convicts no more. None means that the engine has changed, not we."""
    if finding == "interrupt.duplicate-resume/reused" and profile.repeated_answer_moves_on:
        return f"it is allowed by the profile {profile.name}"
    if finding not in _STARTS_A_TURN and any(call.action == "update" for call in witness.calls):
        return "what becomes of the update in a Command(update=...) input is unspecified"
    return None
