"""Writes a finding's replay file."""

from pathlib import Path

from ..redaction import SECRETS
from ..report.files import save_as
from . import trust
from .hidden import without_secrets
from .judge.violation import Violation
from .log import Log
from .report import ChaosReplay
from .session import Session


def save_replay(session: Session, violation: Violation, log: Log, folder: Path) -> str:
    point = log.point
    settings, unsaved = session.settings.portable()
    if log.interrupts:
        settings.setdefault("resume", list(log.answers))
    if not any(fault.real_signal for fault in point.faults):
        settings = {
            name: settings[name] for name in settings if name not in ("process", "checkpointer")
        }
    safe, hidden = without_secrets(settings)
    unsaved += dict.fromkeys(str(each.place[0]) for each in hidden)
    replay = ChaosReplay(
        finding=SECRETS.text(violation.id),
        summary=SECRETS.text(violation.summary),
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
