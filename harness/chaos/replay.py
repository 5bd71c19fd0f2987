"""Plays a saved finding again."""

import json
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..runner.files import first_problem, refuse_newer_format
from . import trust
from .api import Chaos
from .errors import BadSetting
from .report import ChaosReplay, ChaosReport

_FORMAT = 1
_POWERS = (
    *("graph", "allow_hosts", "allow_writes", "allow_programs", "reset", "stubs", "cassette"),
    *("effects", "ledger", "invariants", "checkpointer"),
)


def replay(
    document: object, path: Path, overrides: Mapping[str, Any], *, trusted: bool
) -> ChaosReport:
    """The report has the saved finding if it shows again, and no other."""
    saved = _validated(document, path)
    if lacking := [name for name in saved.unsaved if name not in overrides]:
        raise BadSetting(
            f"{path} does not hold the whole of {', '.join(lacking)}: credentials and "
            "Python objects are never saved. Repeat the sweep with "
            f"--fault {shlex.quote(saved.point.id)}, or pass that id to Chaos.run."
        )
    chaos = Chaos(**{**saved.settings, **overrides})
    if not trusted and not trust.is_remembered(saved.settings):
        named = {name: saved.settings[name] for name in _POWERS if name in saved.settings}
        raise BadSetting(
            f"{path} was edited or comes from elsewhere, and names code to run and hosts to "
            f"reach: {json.dumps(named, ensure_ascii=False)}. If you accept those, pass --trust."
        )
    report = chaos.sweep([saved.point], folder=None)
    same = [finding for finding in report.findings if finding.id == saved.finding]
    others = [f"Also seen: {finding.id}." for finding in report.findings if finding not in same]
    gone = [] if same or report.untested else [f"{saved.finding} does not show any more."]
    findings = tuple(finding.model_copy(update={"replay": path.as_posix()}) for finding in same)
    return report.model_copy(
        update={"findings": findings, "notes": (*gone, *others), "replayed": path.as_posix()}
    )


def _validated(document: object, path: Path) -> ChaosReplay:
    refuse_newer_format(path, document, _FORMAT)
    try:
        saved = ChaosReplay.model_validate(document)
        problem = next(
            (
                f"settings.{name}: missing"
                for name in ("graph", "input")
                if name not in (*saved.settings, *saved.unsaved)
            ),
            None,
        )
    except ValidationError as error:
        problem = first_problem(error)
    if problem:
        raise BadSetting(
            f"{path} is not a valid replay file ({problem}). Give one that `stepstorm chaos` saved."
        )
    return saved
