"""Runs a command, and turns however it ends into a message and an exit code."""

import signal
import sys
import traceback
from collections.abc import Sequence

import typer

from ..harness.errors import UsageError
from ..harness.redaction import SECRETS
from ..harness.report.words import line
from .terminal import Terminal

# As in the report's model, which is too heavy to import for `--help`.
EXIT_USAGE, _EXIT_UNTESTED = 2, 3


def run_command(app: typer.Typer, arguments: Sequence[str]) -> int:
    SECRETS.learn(list(arguments))
    command = typer.main.get_command(app)
    try:
        code: int = command.main(list(arguments), prog_name="stepstorm", standalone_mode=False)
    except UsageError as error:
        return _complain(str(error))
    except Exception as error:
        # Typer exports its own usage errors under no name that all of its versions share.
        if getattr(error, "exit_code", None) == EXIT_USAGE and hasattr(error, "format_message"):
            path = getattr(getattr(error, "ctx", None), "command_path", "stepstorm")
            problem = _sentence(SECRETS.data(error.format_message()))
            return _complain(f"{problem} See `{path} --help`.")
        from ..harness.targets.target import AdapterFault

        if isinstance(error, AdapterFault):
            _complain(*str(error).split("\n"))
            return _EXIT_UNTESTED
        # Python's own exit code for this, 1, would read as findings.
        SECRETS.learn_frames(traceback.walk_tb(error.__traceback__))
        sys.stderr.write(SECRETS.data(traceback.format_exc()))
        return _EXIT_UNTESTED
    return _EXIT_UNTESTED if code == 128 + signal.SIGINT else code


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."


def _complain(message: str, *evidence: str) -> int:
    rows = (line(f"  {row}") for row in evidence)
    Terminal(stderr=True).show([line(("stepstorm: ", "bold red"), message), *rows])
    return EXIT_USAGE
