"""Apply every check to a graph and its subgraphs, and report."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from importlib import metadata
from itertools import product
from typing import Any

from ..model.clause import Verdict
from ..model.facts import Exposure
from ..model.replay import TargetId
from ..report.words import command
from ..usercode.graphs import engine_of
from ..usercode.places import is_library, shortest
from ..usercode.specs import users_code
from ..usercode.structure import structure_of
from . import echoes, routing_checks, state_checks
from .analysis import Analysis
from .bugs import bugs_met
from .problems import Check, LintedGraph, Problem
from .report import CheckResult, LintFinding, LintReport, Location

CHECKS: dict[str, Check] = {
    "concurrent-update": state_checks.concurrent_update,
    "mixed-routing": routing_checks.mixed_routing,
    "undeclared-destination": routing_checks.undeclared_destination,
    "unknown-destination": routing_checks.unknown_destination,
    "uneven-join": routing_checks.uneven_join,
    "join-never-completes": routing_checks.join_never_completes,
    "echoed-update": echoes.echoed_update,
    "endless-loop": routing_checks.endless_loop,
    "cache-missing": state_checks.cache_missing,
    "private-key-streamed": state_checks.private_key_streamed,
}


def lint_graphs(
    graphs: Mapping[str, Any],
    files: Sequence[str],
    given: object,
    exposures: Callable[[TargetId], Sequence[Exposure]],
) -> LintReport:
    """`graphs` are builders and compiled graphs by name. `files` may hold their wiring."""
    spec = given if isinstance(given, str) else None
    all_linted = list(_with_subgraphs(graphs, tuple(files)))
    findings: dict[str, LintFinding] = {}
    advice: dict[str, LintFinding] = {}
    exercised: Counter[str] = Counter()
    for linted, (name, check) in product(all_linted, CHECKS.items()):
        for problem in check(linted):
            exercised[name] += 1
            if problem:
                finding = _finding(name, problem, linted, spec)
                (findings if problem.sure else advice).setdefault(finding.id, finding)
    verdicts: dict[str, Verdict] = {n: "pass" if exercised[n] else "not-exercised" for n in CHECKS}
    verdicts |= {it.check: "inconclusive" for it in advice.values()}
    verdicts |= {it.check: "fail" for it in findings.values()}
    unread = (
        "/".join((*linted.path, name))
        for linted in all_linted
        for name, info in linted.graph.nodes.items()
        if info.unread or any(route.target is None for route in info.routes)
    )
    target = _engine_of(next(iter(graphs.values())))
    on_it = {name: graph for name, graph in graphs.items() if engine_of(graph) == target.name}
    bugs, with_checkpointer = bugs_met(exposures(target), on_it, all_linted, files, given)
    return LintReport(
        scenarios=len(all_linted),
        target=target,
        spec=spec,
        nodes=sum(len(linted.graph.nodes) - 1 for linted in all_linted),
        clauses=tuple(
            CheckResult(id=n, verdict=verdicts[n], exercised=exercised[n]) for n in CHECKS
        ),
        findings=tuple(findings.values()),
        advice=tuple(it for it in advice.values() if it.id not in findings),
        bugs=bugs,
        bugs_with_checkpointer=with_checkpointer,
        unread=tuple(dict.fromkeys(unread)),
        partly_explored=tuple(
            "/".join(s.path) or "the graph" for s in all_linted if not s.steps.complete
        ),
    )


def _with_subgraphs(graphs: Mapping[str, Any], files: tuple[str, ...]) -> Iterator[LintedGraph]:
    """Each graph once: a module often holds a builder, its graph and their subgraphs."""
    known: dict[int, Analysis | None] = {}
    analyses = {
        name: Analysis(structure, known)
        for name, graph in graphs.items()
        if (structure := users_code(f"compiling {name}", partial(structure_of, graph)))
    }
    roots = _roots(analyses)
    for name, root in roots.items():
        top = (name,) if len(roots) > 1 else ()
        everywhere = [file for file in files if not is_library(file)]
        everywhere += [file for graph in root.family for file in graph.files]
        for graph, (path, has_cache) in root.family.items():
            own_first = tuple(dict.fromkeys((*graph.files, *everywhere)))
            yield LintedGraph(graph, top + path, own_first, has_cache, is_root=graph is root)


def _roots(analyses: Mapping[str, Analysis]) -> dict[str, Analysis]:
    """Without the subgraphs, the builders that were compiled, and the second compilations."""
    structures = [analysis.structure for analysis in analyses.values()]
    compiled = [structure.identity for structure in structures if structure.has_cache is not None]
    nested = [
        inner.structure.identity
        for outer in analyses.values()
        for inner in outer.family
        if inner.structure.identity != outer.structure.identity
    ]
    roots: dict[object, tuple[str, Analysis]] = {}
    for name, analysis in analyses.items():
        identity, has_cache = analysis.structure.identity, analysis.structure.has_cache
        if identity not in nested and (has_cache is not None or identity not in compiled):
            roots.setdefault((analysis.structure.signature, has_cache), (name, analysis))
    return dict(roots.values())


def _engine_of(graph: object) -> TargetId:
    name = engine_of(graph)
    installed = metadata.distributions(name="stepstorm" if name == "reference" else name)
    return TargetId(name=name, version=next((found.version for found in installed), "unknown"))


def _finding(check: str, problem: Problem, linted: LintedGraph, spec: str | None) -> LintFinding:
    place = problem.place
    others = dict.fromkeys(other for other in problem.related if other and other != place)
    return LintFinding(
        id="/".join((check, *linted.path, problem.subject)),
        check=check,
        summary=problem.summary,
        replay=spec and command("lint", spec),
        remedy=problem.remedy,
        graph=linted.path,
        nodes=problem.nodes,
        keys=problem.keys,
        parts=problem.parts,
        file=shortest(place.file) if place else None,
        line=place.line if place else None,
        related=tuple(Location(file=shortest(it.file), line=it.line) for it in others),
    )
