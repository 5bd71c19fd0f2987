"""The command line's grammar. It imports little, so that `--help` is quick."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from ..harness.isolation import scope
from ..harness.redaction import redact_standard_streams
from .chaos_grammar import (
    AllowHost,
    AllowProgram,
    AllowWrite,
    Config,
    Context,
    Ledger,
    Reset,
    Resume,
    Stubs,
    chaos,
)
from .config import configured_defaults
from .exits import EXIT_USAGE, run_command
from .options import Baseline, Html, Json, Junit, Markdown, Seed, UpdateBaseline
from .outputs import Outputs
from .reducers_grammar import reducers

_MAX_JOBS = 256

app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})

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
        raise typer.Exit(EXIT_USAGE)
    name = context.invoked_subcommand
    context.default_map = {name: configured_defaults(Path.cwd(), name, context)}


@app.command()
def run(
    target: Target = "reference",
    suite: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Run only this suite. Repeat it for several."),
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
            metavar="N", min=1, max=_MAX_JOBS, help="Processes to use, for the same result."
        ),
    ] = 1,
    process: Annotated[
        bool,
        typer.Option(help="Crash and drain with a real SIGKILL and SIGTERM."),
    ] = False,
    json: Json = None,
    junit: Junit = None,
    html: Html = None,
    markdown: Markdown = None,
    baseline: Baseline = None,
    update_baseline: UpdateBaseline = False,
) -> int:
    """Test an engine on generated graphs and faults, and shrink what fails."""
    from ..api.gating import open_gate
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
    gate = open_gate("run", baseline, update_baseline)
    return commands.run(choices, jobs, Outputs(json, junit, html, markdown), gate)


app.command()(reducers)


@app.command()
def replay(
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", readable=False, help="A file that `run` or `chaos` saved."),
    ],
    target: Annotated[
        str | None,
        typer.Option(
            metavar="T",
            help="The engine to play it on. Defaults to the file's, if it is built in. "
            "For a finding of `chaos`: the SPEC of another graph.",
        ),
    ] = None,
    profile: Profile = None,
    allow_host: AllowHost = None,
    allow_write: AllowWrite = None,
    allow_program: AllowProgram = None,
    reset: Reset = None,
    input: Annotated[
        str | None,
        typer.Option(metavar="JSON|@FILE", help="The graph's input, or the secrets that it lacks."),
    ] = None,
    context: Context = None,
    config: Config = None,
    resume: Resume = None,
    stubs: Stubs = None,
    ledger: Ledger = None,
    trust: Annotated[
        bool, typer.Option("--trust", help="Obey a file that `chaos` saved on another machine.")
    ] = False,
    json: Json = None,
    junit: Junit = None,
    html: Html = None,
    markdown: Markdown = None,
) -> int:
    """Play a saved finding again. Exits 1 if it shows, and 0 if it does not."""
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
    }
    outputs = Outputs(json, junit, html, markdown)
    return commands.replay(file, target, profile, outputs, settings, trust)


@app.command()
def export(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", readable=False, help="A file that `run` saved.")
    ],
) -> int:
    """Print a finding as a script that needs only its engine, and exits 1 if the bug shows."""
    from ..api import exporting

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
def lint(
    spec: Annotated[
        str,
        typer.Argument(metavar="SPEC", help="A module or .py file, with an optional :attr."),
    ],
    json: Json = None,
    junit: Junit = None,
    html: Html = None,
    markdown: Markdown = None,
    baseline: Baseline = None,
    update_baseline: UpdateBaseline = False,
) -> int:
    """Find the mistakes that a graph's structure shows, without running a node."""
    from ..api.gating import open_gate
    from ..api.linting import lint_command

    gate = open_gate("lint", baseline, update_baseline)
    return lint_command(spec, Outputs(json, junit, html, markdown), gate)


app.command()(chaos)


@app.command()
def report(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="RESULT.json...", readable=False, help="Files that --json wrote."),
    ],
    json: Json = None,
    junit: Junit = None,
    html: Html = None,
    markdown: Markdown = None,
) -> int:
    """Merge the shards of a run, and show saved reports in any format. Exits as they did."""
    from . import reporting

    return reporting.report(files, Outputs(json, junit, html, markdown))


@app.command()
def diff(
    old: Annotated[Path, typer.Argument(metavar="OLD.json", readable=False)],
    new: Annotated[Path, typer.Argument(metavar="NEW.json", readable=False)],
) -> int:
    """Say what an upgrade fixes, breaks and leaves untested. Exits 1 if it breaks something."""
    from . import reporting

    return reporting.diff(old, new)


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
    return run_command(app, arguments)


def main() -> None:
    redact_standard_streams()
    scope.process_is_ours = True
    sys.exit(exit_code_of(sys.argv[1:]))
