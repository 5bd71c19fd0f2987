"""`lint`, once its arguments are parsed."""

import sys
from contextlib import redirect_stdout

from ..api import linting
from ..harness.usercode.project import default_spec
from ..harness.usercode.specs import split_spec
from .outputs import Outputs


def lint(given: str | None, outputs: Outputs) -> int:
    spec = default_spec() if given is None else given
    with redirect_stdout(sys.stderr):  # What the module prints is no part of the report.
        report = linting.lint(spec)
    outputs.check(split_spec(spec)[0])
    return outputs.deliver(outputs.gate.judged_lint(report) if outputs.gate else report)
