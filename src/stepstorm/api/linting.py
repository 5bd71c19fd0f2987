"""`lint` as a function and as a command."""

import os
import sys
from contextlib import redirect_stdout

from ..cli.outputs import Outputs
from ..harness.errors import UsageError
from ..harness.lint.loading import graphs_of
from ..harness.lint.report import LintReport
from ..harness.lint.run import lint_graphs
from ..harness.redaction import SECRETS
from ..harness.usercode.specs import BadSpec, split_spec
from .gating import Gate


def lint(graph: object) -> LintReport:
    """Check a graph's structure, and run none of its nodes.

    `graph` is a builder, a compiled graph, a function that makes either, a module, or a SPEC.
    """
    given = os.fspath(graph) if isinstance(graph, os.PathLike) else graph
    try:
        graphs, files = graphs_of(given)
        SECRETS.learn_modules()
        spec = given if isinstance(given, str) else None
        return SECRETS.document(lint_graphs(graphs, files, spec))
    except BadSpec as error:
        raise UsageError(str(error)) from error.__cause__


def lint_command(spec: str, outputs: Outputs, gate: Gate | None) -> int:
    with redirect_stdout(sys.stderr):  # What the module prints is no part of the report.
        report = lint(spec)
    outputs.check(gate.path if gate else None, split_spec(spec)[0])
    if gate:
        report = gate.judged_lint(report)
    return outputs.deliver(report)
