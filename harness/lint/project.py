"""Lints each graph of a project on its own, so that no id depends on what else the file lists."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..model.record import changed
from ..report.parts import merged_checks, named
from ..usercode.project import Project
from ..usercode.specs import BadSpec
from .bugs import merged_bugs
from .report import LintReport


def lint_project(project: Project, spec: str, lint: Callable[[str], LintReport]) -> LintReport:
    reports, troubles = {}, {}
    for name, own in project.specs().items():
        try:
            reports[name] = lint(own)
        except BadSpec as bad:
            troubles[name] = bad
    if not reports:
        raise next(iter(troubles.values()))
    return changed(
        next(iter(reports.values())),
        spec=spec,
        scenarios=sum(it.scenarios for it in reports.values()),
        nodes=sum(it.nodes for it in reports.values()),
        clauses=merged_checks([it.clauses for it in reports.values()]),
        findings=_remarks({name: it.findings for name, it in reports.items()}),
        advice=_remarks({name: it.advice for name, it in reports.items()}),
        bugs=merged_bugs(
            changed(bug, nodes=tuple(f"{name}/{node}" for node in bug.nodes))
            for name, it in reports.items()
            for bug in it.bugs
        ),
        unread=(
            *(f"{name}/{node}" for name, it in reports.items() for node in it.unread),
            *(name for name, it in reports.items() if not it.scenarios),  # An entrypoint.
        ),
        partly_explored=tuple(name for name, it in reports.items() if it.partly_explored),
        unloaded=tuple(f"{name}: {trouble}" for name, trouble in troubles.items()),
    )


def _remarks(by_graph: Mapping[str, Sequence[Any]]) -> tuple[Any, ...]:
    return tuple(
        changed(it, id=named(it.id, name), graph=(name, *it.graph))
        for name, remarks in by_graph.items()
        for it in remarks
    )
