"""The command line's grammar. It imports little, so that `--help` is quick."""

import signal
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from ..harness.render.words import line
from .reducers_grammar import reducers
from .terminal import Terminal
from .usage import UsageError

# As in the report's model, which is too heavy to import for `--help`.
_EXIT_USAGE, _EXIT_UNTESTED = 2, 3
_MAX_JOBS = 256

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})

Json = Annotated[
    Path | None,
    typer.Option("--json", metavar="FILE", readable=False, help="Also write the result as JSON."),
]
Target = Annotated[
    str,
    typer.Option(
        metavar="T",
        help="The engine: reference, langgraph, langgraph-js, a Python module or file "
        "(with an optional :attr), or 'cmd:COMMAND'.",
    ),
]
Profile = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The dialect to allow: spec, langgraph-python or langgraph-js. "
        "A built-in target defaults to its own, any other to spec.",
    ),
]


@app.callback(invoke_without_command=True)
def stepstorm(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version and exit.")] = False,
) -> None:
    """Conformance and chaos testing for LangGraph-style graph engines.

    Exit codes: 0 clean, 1 findings, 2 wrong usage or input, 3 could not test.
    """
    if version:
        from importlib import metadata

        typer.echo(f"stepstorm {metadata.version('stepstorm')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        typer.echo(context.get_help())
        raise typer.Exit(_EXIT_USAGE)


@app.command()
def run(
    target: Target = "reference",
    suite: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Run only this suite. Repeat it for several."),
    ] = None,
    profile: Profile = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Repeat an earlier run. Picked if not given.")
    ] = None,
    examples: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Scenarios for each suite, in place of its default."),
    ] = None,
    jobs: Annotated[
        int,
        typer.Option(
            metavar="N", min=1, max=_MAX_JOBS, help="Processes to use, for the same result."
        ),
    ] = 1,
    json: Json = None,
) -> int:
    """Test an engine on generated graphs and faults, and shrink what fails."""
    from . import commands

    return commands.run(target, suite or [], profile, seed, examples, jobs, json)


app.command()(reducers)


@app.command()
def replay(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", readable=False, help="A file that `run` saved.")
    ],
    target: Annotated[
        str | None,
        typer.Option(
            metavar="T", help="The engine to play it on. Defaults to the file's, if it is built in."
        ),
    ] = None,
    profile: Profile = None,
    json: Json = None,
) -> int:
    """Play a saved finding again. Exits 1 if it shows, and 0 if it does not."""
    from . import commands, reducers_commands

    if reducers_commands.is_replay(file):
        return reducers_commands.replay(file, target, profile, json)
    return commands.replay(file, target, profile, json)


@app.command()
def export(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", readable=False, help="A file that `run` saved.")
    ],
) -> int:
    """Print a finding as a script that needs only its engine, and exits 1 if the bug shows."""
    from . import exporting, reducers_commands

    if reducers_commands.is_replay(file):
        return reducers_commands.export(file)
    return exporting.export(file)


@app.command()
def clauses(
    json: Json = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print the clause reference as Markdown.")
    ] = False,
) -> int:
    """List every clause by suite, and the rules that have none."""
    from . import commands

    return commands.clauses(json, markdown)


@app.command()
def explain(
    clause: Annotated[str, typer.Argument(metavar="CLAUSE", help="A clause's or a finding's id.")],
) -> int:
    """Say what one clause demands, and why."""
    from . import commands

    return commands.explain(clause)


@app.command()
def check_adapter(target: Target) -> int:
    """Check a target's adapter on fixed scenarios, so that its bugs are not laid on the engine."""
    from . import adapter_commands

    return adapter_commands.check_adapter(target)


@app.command()
def serve(target: Target = "reference") -> int:
    """Offer a target over the adapter protocol, on stdin and stdout."""
    from . import adapter_commands

    return adapter_commands.serve(target)


def exit_code_of(arguments: Sequence[str]) -> int:
    command = typer.main.get_command(app)
    try:
        code: int = command.main(list(arguments), prog_name="stepstorm", standalone_mode=False)
    except UsageError as error:
        return _complain(str(error))
    except Exception as error:
        # Typer exports its own usage errors under no name that all of its versions share.
        if getattr(error, "exit_code", None) == _EXIT_USAGE and hasattr(error, "format_message"):
            path = getattr(getattr(error, "ctx", None), "command_path", "stepstorm")
            return _complain(f"{_sentence(error.format_message())} See `{path} --help`.")
        from ..harness.targets.target import AdapterFault

        if isinstance(error, AdapterFault):
            _complain(*str(error).split("\n"))
            return _EXIT_UNTESTED
        # Python's own exit code for this, 1, would read as findings.
        traceback.print_exc()
        return _EXIT_UNTESTED
    return _EXIT_UNTESTED if code == 128 + signal.SIGINT else code


def _sentence(text: str) -> str:
    return text if text.endswith((".", "?")) else f"{text}."


def _complain(message: str, *evidence: str) -> int:
    rows = (line(f"  {row}") for row in evidence)
    Terminal(stderr=True).show([line(("stepstorm: ", "bold red"), message), *rows])
    return _EXIT_USAGE


def main() -> None:
    sys.exit(exit_code_of(sys.argv[1:]))
