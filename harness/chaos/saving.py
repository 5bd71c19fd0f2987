"""Writes a finding's replay file."""

import hashlib
from pathlib import Path

from ..report.files import write_json
from . import trust
from .hidden import without_secrets
from .judge.violation import Violation
from .log import Log
from .report import ChaosReplay
from .session import Session


def save_replay(session: Session, violation: Violation, log: Log, folder: Path) -> str:
    point, secrets = log.point, session.stage.secrets
    settings, unsaved = session.settings.portable()
    if log.questions:
        settings.setdefault("resume", list(log.answers))
    if not any(fault.real_signal for fault in point.faults):
        settings = {
            name: settings[name] for name in settings if name not in ("process", "checkpointer")
        }
    safe, hidden = without_secrets(settings)
    unsaved += dict.fromkeys(str(each.place[0]) for each in hidden)
    replay = ChaosReplay(
        finding=secrets.text(violation.id),
        summary=secrets.text(violation.summary),
        point=secrets.document(point),
        settings=safe,
        unsaved=tuple(unsaved),
        hidden=tuple(hidden),
        find_point_by_id=secrets.document(point) != point,
    )
    mark = hashlib.blake2b(ascii((session.stage.app.label, replay.finding)).encode(), digest_size=3)
    path = folder / "findings" / f"{violation.check}-{mark.hexdigest()}.json"
    write_json(path, replay.model_dump(mode="json"))
    trust.remember(replay)
    return path.as_posix()
