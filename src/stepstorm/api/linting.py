"""`lint` as a function."""

import os

from ..harness.lint.loading import graphs_of
from ..harness.lint.project import lint_project
from ..harness.lint.report import LintReport
from ..harness.lint.run import lint_graphs
from ..harness.redaction import SECRETS
from ..harness.usercode.environment import told_environment
from ..harness.usercode.project import default_spec, project_of


def lint(graph: object = None) -> LintReport:
    """Check a graph's structure, and run none of its nodes.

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
    spec = given if isinstance(given, str) else None
    return SECRETS.document(lint_graphs(graphs, files, spec))
