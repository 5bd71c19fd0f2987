"""`lint` as a function and as a command."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

from ..harness.lint.loading import graphs_of
from ..harness.lint.report import LintReport
from ..harness.lint.run import lint_graphs
from ..harness.lint.text import lint_lines
from ..harness.specs import BadSpec, split_spec
from .terminal import Terminal
from .usage import UsageError


def lint(graph: object) -> LintReport:
    """Check a graph's structure, and run none of its nodes.

    `graph` is a builder, a compiled graph, a function that makes either, a module, or a SPEC.
    """
    given = os.fspath(graph) if isinstance(graph, os.PathLike) else graph
    try:
        graphs, files = graphs_of(given)
        return lint_graphs(graphs, files, given if isinstance(given, str) else None)
    except BadSpec as error:
        raise UsageError(str(error)) from error.__cause__


def lint_command(spec: str, json: Path | None) -> int:
    from .commands import _OTHER_PATH, _check_writable, _write

    _check_writable(json, _OTHER_PATH)
    with redirect_stdout(sys.stderr):  # What the module prints is no part of the report.
        report = lint(spec)
    if json and os.path.realpath(json) == os.path.realpath(split_spec(spec)[0]):
        raise UsageError(f"the report would overwrite the graph's source, {json}. {_OTHER_PATH}")
    terminal = Terminal()
    try:
        if json:
            _write(json, report.model_dump(mode="json"))
    finally:
        terminal.show(lint_lines(report, terminal.text_width))
    return report.exit_code
