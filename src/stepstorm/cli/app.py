"""The command line's grammar. It imports little, so that `--help` is quick."""

import signal
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from ..harness.render.words import line
from .config import configured_defaults
from .options import Baseline, Html, Json, Junit, Markdown, Seed, UpdateBaseline, seed_of
from .outputs import Outputs
from .reducers_grammar import reducers
from .terminal import Terminal
from .usage import UsageError

# As in the report's model, which is too heavy to import for `--help`.
_EXIT_USAGE, _EXIT_UNTESTED = 2, 3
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
AllowHost = Annotated[
    list[str] | None,
    typer.Option(
        metavar="HOST:PORT",
        help="A test service that chaos may send repeated writes to. Repeat it for several.",
    ),
]
Reset = Annotated[
    str | None,
    typer.Option(
        metavar="URL|SPEC", help="A URL to POST to, or a function, before each chaos trial."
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
    from . import commands
    from .gating import open_gate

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
    reset: Reset = None,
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

    services = {"allow_hosts": allow_host, "reset": reset}
    outputs = Outputs(json, junit, html, markdown)
    return commands.replay(file, target, profile, outputs, services, trust)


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
    from .gating import open_gate
    from .linting import lint_command

    gate = open_gate("lint", baseline, update_baseline)
    return lint_command(spec, Outputs(json, junit, html, markdown), gate)


def _several(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{help} Repeat it for several.")


@app.command()
def chaos(
    spec: Annotated[
        str,
        typer.Argument(metavar="SPEC", help="A module or .py file, with an optional :attr."),
    ],
    input: Annotated[str, typer.Option(metavar="JSON|@FILE", help="The graph's input.")],
    allow_host: AllowHost = None,
    reset: Reset = None,
    resume: Annotated[
        list[str] | None, _several("--resume", "VALUE", "The next interrupt's answer.")
    ] = None,
    stubs: Annotated[
        str | None,
        typer.Option(metavar="FILE|SPEC", help="Answers for requests, in place of a service."),
    ] = None,
    cassette: Annotated[
        str | None, typer.Option(metavar="FILE", help="Answers that vcrpy recorded.")
    ] = None,
    read: Annotated[
        list[str] | None, _several("--read", "'POST /path'", "A request that changes nothing.")
    ] = None,
    write: Annotated[
        list[str] | None, _several("--write", "'GET /path'", "A request that has an effect.")
    ] = None,
    effect: Annotated[
        list[str] | None, _several("--effect", "SPEC", "A function that has an effect.")
    ] = None,
    ledger: Annotated[
        str | None,
        typer.Option(metavar="URL|SPEC", help="Lists the effects that were really committed."),
    ] = None,
    invariant: Annotated[
        list[str] | None, _several("--invariant", "SPEC", "A check of each finished trial.")
    ] = None,
    context: Annotated[
        str | None, typer.Option(metavar="JSON|@FILE", help="The graph's runtime context.")
    ] = None,
    config: Annotated[
        str | None, typer.Option(metavar="JSON|@FILE", help="The config of each call.")
    ] = None,
    durability: Annotated[
        str | None, typer.Option(metavar="MODE", help="sync, async or exit, as in production.")
    ] = None,
    process: Annotated[
        bool,
        typer.Option(help="Repeat crashes and drains with real signals in a child."),
    ] = False,
    checkpointer: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help="Makes the saver for --process, in place of SQLite."),
    ] = None,
    fault: Annotated[list[str] | None, _several("--fault", "ID", "Run only this trial.")] = None,
    listing: Annotated[
        bool, typer.Option("--list", help="Print the fault points, and inject none.")
    ] = False,
    all_points: Annotated[
        bool, typer.Option(help="Fault every turn of a loop, not a sample.")
    ] = False,
    keep_modules: Annotated[bool, typer.Option(help="Import the application only once.")] = False,
    seed: Annotated[
        str, typer.Option(metavar="N|random", help="Seeds scheduling and the `random` module.")
    ] = "0",
    json: Json = None,
    junit: Junit = None,
    html: Html = None,
    markdown: Markdown = None,
    baseline: Baseline = None,
    update_baseline: UpdateBaseline = False,
) -> int:
    """Inject faults into your own graph, resume it, and compare what it did."""
    from .gating import open_gate
    from .sweeping import chaos_command

    options = {
        "graph": spec,
        "input": input,
        "allow_hosts": allow_host,
        "reset": reset,
        "resume": resume,
        "stubs": stubs,
        "cassette": cassette,
        "reads": read,
        "writes": write,
        "effects": effect,
        "ledger": ledger,
        "invariants": invariant,
        "context": context,
        "config": config,
        "durability": durability,
        "process": process,
        "checkpointer": checkpointer,
        "all_points": all_points,
        "keep_modules": keep_modules,
        "seed": seed_of(seed),
    }
    gate = open_gate("chaos", baseline, update_baseline)
    return chaos_command(options, fault or [], listing, Outputs(json, junit, html, markdown), gate)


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
