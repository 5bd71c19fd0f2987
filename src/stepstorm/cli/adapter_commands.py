"""The commands for the authors of adapters. Each returns its exit code."""

import sys

from ..api.targets import load_target, opened
from ..fixtures.adapter_checks import ADAPTER_CHECKS
from ..harness.conformance.adapter_checks import check_lines, exit_code, run_checks
from ..harness.errors import EXIT_CLEAN, UsageError
from ..harness.targets.stdio import server
from ..harness.targets.stdio.messages import BadLine
from ..harness.targets.target import TargetUnavailable, capabilities_of
from .terminal import Terminal


def check_adapter(option: str) -> int:
    with opened(option) as target:
        results = run_checks(target, ADAPTER_CHECKS)
    subject = f"{target.name} {target.version}"
    Terminal().show(check_lines(subject, capabilities_of(target), results))
    return exit_code(results)


def serve(option: str) -> int:
    try:
        with server.reserved_stdout() as replies:
            server.serve(lambda: load_target(option), sys.stdin.buffer, replies)
    except TargetUnavailable as error:
        raise UsageError(str(error)) from None
    except BadLine as bad:
        raise UsageError(
            f"the host sent {bad}. Use this command as --target 'cmd:stepstorm serve ...'."
        ) from None
    except BrokenPipeError:  # The host has left.
        pass
    return EXIT_CLEAN
