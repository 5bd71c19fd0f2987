"""Writes a finding's replay file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..redaction import SECRETS
from ..report.files import save_as
from ..report.parts import named
from ..usercode.project import graph_name
from ..usercode.server import under
from . import trust
from .arguments.made_up import MadeUp
from .deployments.trials import is_deployment
from .hidden import without_secrets
from .interrupts import answers_to_replay
from .judge.violation import Violation
from .log import Log
from .report import ChaosReplay
from .session import Session
from .settings import ABSENT
from .values import plain


def save_replay(session: Session, violation: Violation, log: Log, folder: Path) -> str:
    point = log.point
    settings, unsaved = session.settings.portable()
    if answers := answers_to_replay(log, session.normalizer.fault_free):
        settings.setdefault("resume", answers)
    if not any(fault.real_signal for fault in point.faults):
        settings = {
            name: settings[name] for name in settings if name not in ("process", "checkpointer")
        }
    if not is_deployment(point):  # The old tree may be gone by the time of the replay.
        settings.pop("old_graph", None)
        unsaved = [name for name in unsaved if name != "old_graph"]
    safe, hidden = without_secrets(settings)
    unsaved += dict.fromkeys(str(each.place[0]) for each in hidden)
    if session.settings.input is ABSENT:
        safe |= _made_up(session.settings.made_up, log, safe)
    graph = graph_name(session.settings.graph)
    replay = ChaosReplay(
        finding=SECRETS.text(named(violation.id, graph)),
        summary=SECRETS.text(violation.whole_summary),
        point=SECRETS.document(point),
        settings=safe,
        unsaved=tuple(unsaved),
        hidden=tuple(hidden),
        find_point_by_id=SECRETS.document(point) != point,
    )
    identity = (session.app.label, replay.finding)
    path = save_as(folder / "findings", violation.check, identity, replay)
    trust.remember(replay)
    return path


def _made_up(made_up: MadeUp, log: Log, settings: Mapping[str, Any]) -> dict[str, Any]:
    """So that the file outlasts a change in how values are made. They are no secrets."""
    configurable = plain(made_up.configurable_for(log))
    config = {"config": under(settings.get("config", {}), configurable)} if configurable else {}
    return {"input": made_up.input_for(log), **config}
