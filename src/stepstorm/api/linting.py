"""`lint` as a function."""

import os
from functools import partial

from ..harness.lint.loading import graphs_of
from ..harness.lint.project import lint_project
from ..harness.lint.report import LintReport
from ..harness.lint.run import lint_graphs
from ..harness.model.record import changed
from ..harness.redaction import SECRETS
from ..harness.usercode.environment import told_environment
from ..harness.usercode.project import default_spec, project_of
from ..properties.bugs.catalogue import BUGS
from ..properties.bugs.exposure import exposures_of
from ..properties.bugs.versions import nearest_tried


def lint(graph: object = None) -> LintReport:
    """Check a graph's structure, list the engine's known bugs that it can meet, and run no node.

    `graph` is a builder, a compiled graph, a function that makes either, a module, or a SPEC.
    The default is the current folder's langgraph.json.
    """
    given = os.fspath(graph) if isinstance(graph, os.PathLike) else graph
    given = default_spec() if given is None else given
    with told_environment(given):
        if not (project := project_of(given)):
            return _lint(given)
        from ..harness.chaos.offline import offline  # It imports each HTTP client.

        with offline():
            return lint_project(project, str(given), _lint)


def _lint(given: object) -> LintReport:
    graphs, files = graphs_of(given)
    SECRETS.learn_modules()
    report = lint_graphs(graphs, files, given, partial(exposures_of, BUGS))
    tried = nearest_tried(report.target.name, report.target.version)
    stand_ins = () if report.target.version in tried else tried
    return SECRETS.document(changed(report, bugs_as_of=stand_ins))
