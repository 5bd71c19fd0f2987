"""Runs a command, and turns however it ends into a message and an exit code."""

import signal
import sys
import traceback
from collections.abc import Sequence

import typer

from ..harness.errors import EXIT_UNTESTED, EXIT_USAGE, UsageError
from ..harness.redaction import SECRETS
from .terminal import complain


def run_command(app: typer.Typer, arguments: Sequence[str]) -> int:
    SECRETS.learn(list(arguments))
    command = typer.main.get_command(app)
    try:
        code: int = command.main(list(arguments), prog_name="stepstorm", standalone_mode=False)
    except UsageError as error:
        complain(str(error))
        return EXIT_USAGE
    except Exception as error:
        # Typer exports its own usage errors under no name that all of its versions share.
        if getattr(error, "exit_code", None) == EXIT_USAGE and hasattr(error, "format_message"):
            path = getattr(getattr(error, "ctx", None), "command_path", "stepstorm")
            problem = _sentence(SECRETS.data(error.format_message()))
            complain(f"{problem} See `{path} --help`.")
            return EXIT_USAGE
        from ..harness.targets.target import AdapterFault

        if isinstance(error, AdapterFault):
            complain(*str(error).split("\n"))
            return EXIT_UNTESTED
        # Python's own exit code for this, 1, would read as findings.
        SECRETS.learn_frames(traceback.walk_tb(error.__traceback__))
        sys.stderr.write(SECRETS.data(traceback.format_exc()))
        return EXIT_UNTESTED
    return EXIT_UNTESTED if code == 128 + signal.SIGINT else code


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."
