"""Apply every check to a graph and its subgraphs, and report."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib import metadata
from typing import Any

from ..model.clause import Verdict
from ..model.replay import TargetId
from ..report.words import command
from ..usercode.graphs import engine_of
from ..usercode.places import Place, is_library, shortest
from ..usercode.specs import users_code
from ..usercode.structure import structure_of
from . import loop_checks, routing_checks, setup_checks, state_checks
from .analysis import Analysis
from .remarks import Check, Remark, Subject
from .report import CheckResult, LintFinding, LintReport, Location
from .values import Choices

CHECKS: dict[str, Check] = {
    "concurrent-update": state_checks.concurrent_update,
    "mixed-routing": routing_checks.mixed_routing,
    "undeclared-destination": routing_checks.undeclared_destination,
    "unknown-destination": routing_checks.unknown_destination,
    "uneven-join": routing_checks.uneven_join,
    "join-never-completes": routing_checks.join_never_completes,
    "echoed-update": state_checks.echoed_update,
    "endless-loop": loop_checks.endless_loop,
    "cache-missing": setup_checks.cache_missing,
    "private-key-streamed": setup_checks.private_key_streamed,
}


def lint_graphs(graphs: Mapping[str, Any], files: Sequence[str], spec: str | None) -> LintReport:
    """`graphs` are builders and compiled graphs by name. `files` may hold their wiring."""
    subjects = list(_subjects(graphs, tuple(files)))
    remarks: dict[str, tuple[bool, LintFinding]] = {}
    exercised: Counter[str] = Counter()
    for subject in subjects:
        for name, check in CHECKS.items():
            for remark in check(subject):
                exercised[name] += 1
                if remark:
                    finding = _finding(name, remark, subject, spec)
                    if remark.sure or finding.id not in remarks:
                        remarks[finding.id] = remark.sure, finding
    findings = tuple(finding for sure, finding in remarks.values() if sure)
    advice = tuple(finding for sure, finding in remarks.values() if not sure)

    def verdict(name: str) -> Verdict:
        if any(finding.check == name for finding in findings):
            return "fail"
        if any(finding.check == name for finding in advice):
            return "inconclusive"
        return "pass" if exercised[name] else "not-exercised"

    return LintReport(
        scenarios=len(subjects),
        target=_engine_of(next(iter(graphs.values()))),
        spec=spec,
        nodes=sum(len(subject.graph.nodes) - 1 for subject in subjects),
        clauses=tuple(
            CheckResult(id=n, verdict=verdict(n), exercised=exercised[n]) for n in CHECKS
        ),
        findings=findings,
        advice=advice,
        unread=tuple(name for subject in subjects for name in _unread(subject)),
        partly_explored=tuple(
            "/".join(s.path) or "the graph" for s in subjects if not s.steps.complete
        ),
    )


def _subjects(graphs: Mapping[str, Any], files: tuple[str, ...]) -> Iterator[Subject]:
    """Each graph once: a module often holds a builder, its graph and their subgraphs."""
    known: dict[int, Analysis | None] = {}
    choices = Choices()
    shapes = {
        name: users_code(f"compiling {name}", partial(structure_of, graph))
        for name, graph in graphs.items()
    }
    roots = _roots(
        {name: Analysis(shape, known, choices) for name, shape in shapes.items() if shape}
    )
    for name, root in roots.items():
        top = (name,) if len(roots) > 1 else ()
        family = list(_descendants(root, top, root.shape.has_cache, []))
        everywhere = [file for file in files if not is_library(file)]
        everywhere += [file for _, graph, _ in family for file in graph.files]
        for path, graph, has_cache in family:
            own_first = tuple(dict.fromkeys((*graph.files, *everywhere)))
            yield Subject(graph, path, own_first, has_cache, is_root=graph is root)


def _roots(analyses: Mapping[str, Analysis]) -> dict[str, Analysis]:
    """Without the subgraphs, the builders that were compiled, and the second compilations."""
    shapes = [analysis.shape for analysis in analyses.values()]
    compiled = [shape.identity for shape in shapes if shape.has_cache is not None]
    nested = [
        inner.shape.identity
        for outer in analyses.values()
        for _, inner, _ in _descendants(outer, (), None, [])
        if inner.shape.identity != outer.shape.identity
    ]
    roots: dict[object, tuple[str, Analysis]] = {}
    for name, analysis in analyses.items():
        shape = analysis.shape
        if shape.identity in nested or (shape.has_cache is None and shape.identity in compiled):
            continue
        actions = tuple(id(node.action) for node in shape.nodes.values())
        roots.setdefault((shape.identity, shape.has_cache, actions), (name, analysis))
    return dict(roots.values())


def _descendants(
    graph: Analysis, path: tuple[str, ...], has_cache: bool | None, seen: list[Analysis]
) -> Iterator[tuple[tuple[str, ...], Analysis, bool | None]]:
    seen.append(graph)
    has_cache = graph.shape.has_cache or has_cache  # A subgraph uses its parent's.
    yield path, graph, has_cache
    for name, conduct in graph.nodes.items():
        for inner in conduct.subgraphs:
            if inner not in seen:
                yield from _descendants(inner, (*path, name), has_cache, seen)


def _unread(subject: Subject) -> Iterator[str]:
    for name, conduct in subject.graph.nodes.items():
        routes = (route for behaviour in conduct.behaviours for route in behaviour.routes)
        if any(a.unread for a in conduct.actors) or any(r.target is None for r in routes):
            yield "/".join((*subject.path, name))


def _engine_of(graph: object) -> TargetId:
    name = engine_of(graph)
    installed = metadata.distributions(name="stepstorm" if name == "reference" else name)
    return TargetId(name=name, version=next((found.version for found in installed), "unknown"))


def _finding(check: str, remark: Remark, subject: Subject, spec: str | None) -> LintFinding:
    place = remark.place and _location(remark.place)
    others = dict.fromkeys(other for other in remark.related if other and other != remark.place)
    return LintFinding(
        id="/".join((check, *subject.path, remark.subject)),
        check=check,
        summary=remark.summary,
        replay=spec and command("lint", spec),
        remedy=remark.remedy,
        graph=subject.path,
        nodes=remark.nodes,
        keys=remark.keys,
        parts=remark.parts,
        file=place.file if place else None,
        line=place.line if place else None,
        related=tuple(map(_location, others)),
    )


def _location(place: Place) -> Location:
    return Location(file=shortest(place.file), line=place.line)
