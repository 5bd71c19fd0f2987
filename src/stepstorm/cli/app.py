"""The command line's grammar. It imports little, so that `--help` is quick."""

import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..harness.errors import EXIT_USAGE
from ..harness.isolation import scope
from ..harness.redaction import redact_standard_streams
from .chaos_grammar import (
    CALL,
    OUTSIDE,
    AllowHost,
    AllowProgram,
    AllowWrite,
    Config,
    Context,
    Ledger,
    OldGraph,
    Reset,
    Resume,
    Stubs,
    chaos,
)
from .config import configured_defaults
from .exits import run_command
from .help import Command
from .options import MAX_JOBS, GraphSpec, Seed, file_option, with_outputs
from .reducers_grammar import reducers

if TYPE_CHECKING:
    from .outputs import Outputs


app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
command = partial(app.command, cls=Command)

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
        help="The differences to allow: spec, langgraph-python or langgraph-js. "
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
        raise typer.Exit(EXIT_USAGE)
    name = context.invoked_subcommand
    context.default_map = {name: configured_defaults(Path.cwd(), name, context)}


@command()
@with_outputs("run")
def run(
    outputs: "Outputs",
    target: Target = "reference",
    suite: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Run only this suite."),
    ] = None,
    profile: Profile = None,
    seed: Seed = None,
    examples: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Scenarios for each suite, in place of its default."),
    ] = None,
    time_budget: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Search for this long, as in 90s, 30m or 2h."),
    ] = None,
    shard: Annotated[
        str | None,
        typer.Option(metavar="I/N", help="Do one of N parts. `stepstorm report` merges them."),
    ] = None,
    jobs: Annotated[
        int,
        typer.Option(
            metavar="N", min=1, max=MAX_JOBS, help="Processes to use, for the same result."
        ),
    ] = 1,
    process: Annotated[
        bool,
        typer.Option(help="Crash and drain with a real SIGKILL and SIGTERM."),
    ] = False,
) -> int:
    """Test an engine on generated graphs and faults, and shrink what fails."""
    from . import commands

    choices = {
        "target": target,
        "suites": suite or [],
        "profile": profile,
        "seed": seed,
        "examples": examples,
        "process": process,
        "shard": shard,
        "time_budget": time_budget,
    }
    return commands.run(choices, jobs, outputs)


command()(chaos)
command()(reducers)


@command()
@with_outputs("lint")
def lint(
    outputs: "Outputs",
    spec: GraphSpec = None,
) -> int:
    """Find the mistakes that a graph's structure shows, without running a node."""
    from . import lint_commands

    return lint_commands.lint(spec, outputs)


@command()
@with_outputs()
def replay(
    outputs: "Outputs",
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", readable=False, help="A file that `run`, `chaos` or `reducers` saved."
        ),
    ],
    target: Annotated[
        str | None,
        typer.Option(
            metavar="T",
            help="The engine to play it on. Defaults to the file's, if it is built in. "
            "For a finding of `chaos` or `reducers`: the SPEC of other code.",
        ),
    ] = None,
    profile: Profile = None,
    allow_host: AllowHost = None,
    allow_write: AllowWrite = None,
    allow_program: AllowProgram = None,
    reset: Reset = None,
    input: Annotated[
        list[str] | None,
        typer.Option(
            metavar="JSON|@FILE",
            help="The input of the next turn, or the secrets that it lacks.",
            rich_help_panel=CALL,
        ),
    ] = None,
    context: Context = None,
    config: Config = None,
    resume: Resume = None,
    stubs: Stubs = None,
    ledger: Ledger = None,
    old_graph: OldGraph = None,
    trust: Annotated[
        bool,
        typer.Option(
            "--trust",
            help="Obey a file that `chaos` saved on another machine.",
            rich_help_panel=OUTSIDE,
        ),
    ] = False,
) -> int:
    """Play a saved finding again.

    Exits 1 if it shows, and 0 if it does not.
    """
    from . import commands

    settings = {
        "allow_hosts": allow_host,
        "allow_writes": allow_write,
        "allow_programs": allow_program,
        "reset": reset,
        "input": input,
        "context": context,
        "config": config,
        "resume": resume,
        "stubs": stubs,
        "ledger": ledger,
        "old_graph": old_graph,
    }
    return commands.replay(file, target, profile, outputs, settings, trust)


@command()
def export(
    file: Annotated[
        Path,
        typer.Argument(
            metavar="FILE", readable=False, help="A file that `run` or `reducers` saved."
        ),
    ],
) -> int:
    """Print a finding as a script for a bug report.

    The script needs only its engine, and exits 1 if the bug shows.
    """
    from . import commands

    return commands.export(file)


@command()
@with_outputs()
def report(
    outputs: "Outputs",
    files: Annotated[
        list[Path],
        typer.Argument(metavar="RESULT.json...", readable=False, help="Files that --json wrote."),
    ],
) -> int:
    """Show saved reports in any format, and merge the shards of a run.

    Exits as the worst of them did.
    """
    from . import report_commands

    return report_commands.report(files, outputs)


@command()
def diff(
    old: Annotated[
        Path, typer.Argument(metavar="OLD.json", readable=False, help="The earlier report.")
    ],
    new: Annotated[
        Path, typer.Argument(metavar="NEW.json", readable=False, help="The later report.")
    ],
) -> int:
    """Say what an upgrade fixes, breaks and leaves untested.

    Exits 1 if it breaks something.
    """
    from . import report_commands

    return report_commands.diff(old, new)


@command()
def clauses(
    json: Annotated[Path | None, file_option("--json", "Also write the list as JSON.")] = None,
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print the clause reference as Markdown.")
    ] = False,
) -> int:
    """List every clause by suite, and the rules that have none."""
    from . import commands

    return commands.clauses(json, markdown)


@command()
def bugs() -> int:
    """List the known bugs of LangGraph and LangGraph JS, worst first."""
    from . import commands

    return commands.bugs()


@command()
def explain(
    name: Annotated[
        str,
        typer.Argument(
            metavar="CLAUSE|BUG", help="The id of a clause, a known bug or a finding of `run`."
        ),
    ],
) -> int:
    """Say what a clause demands, or what a known bug breaks and how to avoid it."""
    from . import commands

    return commands.explain(name)


@command()
def check_adapter(target: Target) -> int:
    """Check a target's adapter, so that its bugs are not blamed on the engine."""
    from . import adapter_commands

    return adapter_commands.check_adapter(target)


@command()
def serve(target: Target = "reference") -> int:
    """Offer a target over the adapter protocol, on stdin and stdout."""
    from . import adapter_commands

    return adapter_commands.serve(target)


def exit_code_of(arguments: Sequence[str]) -> int:
    return run_command(app, arguments)


def main() -> None:
    redact_standard_streams()
    scope.process_is_ours = True
    sys.exit(exit_code_of(sys.argv[1:]))
