"""Plays a saved finding again."""

import json
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..model.record import changed
from ..redaction import HIDDEN, SECRETS
from ..report.parts import named, unnamed
from ..report.words import joined, some_of
from ..usercode.project import graph_name
from . import hidden, trust
from .api import Chaos
from .errors import BadSetting
from .report import ChaosReplay, ChaosReport, Hidden, without_digests

_MAX_NAMED = 20
_POWERS = (
    *("graph", "allow_hosts", "allow_writes", "allow_programs", "reset", "stubs", "cassette"),
    *("effects", "ledger", "invariants", "checkpointer", "old_graph"),
)


def replay(
    kind: type[Chaos], saved: ChaosReplay, path: Path, overrides: Mapping[str, Any], trusted: bool
) -> ChaosReport:
    """The report has the saved finding if it shows again, and no other."""
    secrets = _secrets_of(saved, path)
    lacking = hidden.lacking(secrets, overrides)
    _refuse_if_incomplete(saved, path, lacking, overrides)
    chaos = kind(**hidden.restored(saved.settings, secrets, overrides))
    if not trusted and not trust.is_remembered(saved):
        powers = {name: saved.settings[name] for name in _POWERS if name in saved.settings}
        powers |= {"environment": [each.variable for each in lacking]} if lacking else {}
        raise BadSetting(
            f"{path} was edited or comes from elsewhere, and names code to run and hosts to "
            f"reach: {json.dumps(powers, ensure_ascii=False)}. If you accept those, pass --trust."
        )
    if chaos.graphs:
        spec = chaos.settings.graph
        raise BadSetting(f"{spec} has several graphs. Name one, as --target {spec}:NAME.")
    point = saved.point.id if saved.find_point_by_id else saved.point
    report = chaos.sweep([point], folder=None)
    own = unnamed(saved.finding, graph_name(saved.settings.get("graph"))) or saved.finding
    sought = SECRETS.text(named(own, graph_name(chaos.settings.graph)))
    # A name gains a digest when its node gains a statement.
    alike = [it for it in report.findings if without_digests(it.id) == without_digests(sought)]
    same = [it for it in report.findings if sought in (it.id, it.group)] or alike
    others = [f"Also seen: {finding.id}." for finding in report.findings if finding not in same]
    gone = [] if same or report.untested else [f"{saved.finding} does not show any more."]
    findings = tuple(changed(finding, replay=path.as_posix()) for finding in same)
    report = changed(report, findings=findings, notes=(*gone, *others), replayed=path.as_posix())
    return report.with_bugs(report.bugs)


def _refuse_if_incomplete(
    saved: ChaosReplay, path: Path, lacking: Sequence[Hidden], overrides: Mapping[str, Any]
) -> None:
    missing = [each for each in lacking if not (each.variable and os.environ.get(each.variable))]
    objects = [name for name in saved.unsaved if name not in (*saved.settings, *overrides)]
    names = dict.fromkeys([*(str(each.place[0]) for each in missing), *objects])
    if not names:
        return
    options = [hidden.option_for(name, saved.settings, missing) for name in names]
    remedy = (
        f"Repeat the sweep with --fault {shlex.quote(saved.point.id)}, "
        "or pass that id to Chaos.run."
    )
    if all(options):
        add = joined(options, " ")
        add += f", with the real value in place of each {HIDDEN}" if HIDDEN in add else ""
        variables = joined(dict.fromkeys(each.variable for each in missing))
        add = f"Set {variables}, or add {add}." if variables else f"Add {add}."
        remedy = f"{add} {remedy.replace('Repeat', 'Or repeat')}" if objects else add
    what = some_of([*map(hidden.name_of, missing), *objects], _MAX_NAMED)
    kinds = joined((missing and "credentials", objects and "Python objects"), " and ")
    raise BadSetting(f"{path} lacks {what}: {kinds} are never saved. {remedy}")


def _secrets_of(saved: ChaosReplay, path: Path) -> Sequence[Hidden]:
    try:
        for each in saved.hidden:
            hidden.holder(saved.settings, each.place)
    except (LookupError, TypeError):
        raise BadSetting(
            f"{path} is not a valid replay file (hidden: a place that its settings do not have). "
            "Give one that `stepstorm chaos` saved."
        ) from None
    return saved.hidden or [
        each for name in saved.unsaved for each in hidden.marked(saved.settings.get(name), (name,))
    ]
