"""`lint` as a function."""

import os

from ..harness.lint.loading import graphs_of
from ..harness.lint.report import LintReport
from ..harness.lint.run import lint_graphs
from ..harness.redaction import SECRETS


def lint(graph: object) -> LintReport:
    """Check a graph's structure, and run none of its nodes.

    `graph` is a builder, a compiled graph, a function that makes either, a module, or a SPEC.
    """
    given = os.fspath(graph) if isinstance(graph, os.PathLike) else graph
    graphs, files = graphs_of(given)
    SECRETS.learn_modules()
    spec = given if isinstance(given, str) else None
    return SECRETS.document(lint_graphs(graphs, files, spec))
