"""The grammar of `stepstorm chaos`. It imports little, so that `--help` is quick."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..api.seeds import seed_of
from .options import MAX_JOBS, GraphSpec, with_outputs

if TYPE_CHECKING:
    from .outputs import Outputs

CALL = "How your graph is called"
OUTSIDE = "What your graph may reach"
_JUDGING = "What counts as an effect, and as harm"
_FAULTS = "Which faults are tried"

Text = str | None
Texts = list[str] | None


def _option(heading: str, metavar: str | None, help: str, *flags: str, **limits: Any) -> Any:
    return typer.Option(*flags, metavar=metavar, help=help, rich_help_panel=heading, **limits)


Context = Annotated[Text, _option(CALL, "JSON|@FILE", "The graph's runtime context.")]
Config = Annotated[Text, _option(CALL, "JSON|@FILE", "The config of each call.")]
Resume = Annotated[Texts, _option(CALL, "VALUE", "The next interrupt's answer.")]
Stubs = Annotated[
    Text, _option(OUTSIDE, "FILE|SPEC", "Answers for requests, in place of a service.")
]
AllowHost = Annotated[
    Texts, _option(OUTSIDE, "HOST:PORT", "A test service that chaos may send repeated writes to.")
]
AllowWrite = Annotated[
    Texts, _option(OUTSIDE, "PATH", "A file or folder that chaos may change many times.")
]
AllowProgram = Annotated[
    Texts, _option(OUTSIDE, "NAME", "A program that chaos may start many times.")
]
Reset = Annotated[
    Text, _option(OUTSIDE, "URL|SPEC", "A URL to POST to, or a function, before each chaos trial.")
]
Ledger = Annotated[
    Text, _option(_JUDGING, "URL|SPEC", "Lists the effects that were really committed.")
]
OldGraph = Annotated[
    Text, _option(_FAULTS, "SPEC", "The graph that began the threads now in flight.", "--from")
]


@with_outputs("chaos")
def chaos(
    outputs: "Outputs",
    spec: GraphSpec = None,
    input: Annotated[
        Texts,
        _option(CALL, "JSON|@FILE", "The input of the next turn. By default one is made up."),
    ] = None,
    context: Context = None,
    config: Config = None,
    resume: Resume = None,
    durability: Annotated[
        Text, _option(CALL, "MODE", "sync, async or exit, as in production.")
    ] = None,
    keep_modules: Annotated[bool, _option(CALL, None, "Import the application only once.")] = False,
    stubs: Stubs = None,
    cassette: Annotated[Text, _option(OUTSIDE, "FILE", "Answers that vcrpy recorded.")] = None,
    allow_host: AllowHost = None,
    allow_write: AllowWrite = None,
    allow_program: AllowProgram = None,
    reset: Reset = None,
    read: Annotated[
        Texts, _option(_JUDGING, "'POST /path'", "A request that changes nothing.")
    ] = None,
    write: Annotated[
        Texts, _option(_JUDGING, "'GET /path'", "A request that has an effect.")
    ] = None,
    effect: Annotated[Texts, _option(_JUDGING, "SPEC", "A function that has an effect.")] = None,
    ledger: Ledger = None,
    invariant: Annotated[
        Texts, _option(_JUDGING, "SPEC", "A check of each finished trial.")
    ] = None,
    old_graph: OldGraph = None,
    fault: Annotated[Texts, _option(_FAULTS, "ID", "Run only this trial.")] = None,
    listing: Annotated[
        bool, _option(_FAULTS, None, "Print the fault points, and inject none.", "--list")
    ] = False,
    all_points: Annotated[
        bool, _option(_FAULTS, None, "Fault every turn of a loop, not a sample.")
    ] = False,
    process: Annotated[
        bool, _option(_FAULTS, None, "Repeat crashes and drains with real signals in a child.")
    ] = False,
    checkpointer: Annotated[
        Text, _option(_FAULTS, "SPEC", "Makes the checkpointer for --process, in place of SQLite.")
    ] = None,
    seed: Annotated[
        str, _option(_FAULTS, "N|random", "Seeds scheduling and the `random` module.")
    ] = "0",
    time_budget: Annotated[
        Text, _option(_FAULTS, "TIME", "Stop after this long, as in 90s. The likeliest go first.")
    ] = None,
    jobs: Annotated[
        int | None,
        _option(
            _FAULTS, "N", "Processes to use. By default, all that is safe.", min=1, max=MAX_JOBS
        ),
    ] = None,
    verbose: Annotated[
        bool,
        typer.Option("--verbose", "-v", help="Show every finding, all advice and all coverage."),
    ] = False,
) -> int:
    """Inject faults into your own graph, resume it, and compare what it did."""
    from . import chaos_commands

    options = {
        "graph": spec,
        "input": input,
        "old_graph": old_graph,
        "allow_hosts": allow_host,
        "allow_writes": allow_write,
        "allow_programs": allow_program,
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
    sweep = {"only": fault or [], "jobs": jobs, "time_budget": time_budget}
    return chaos_commands.chaos(options, sweep, listing, replace(outputs, brief=not verbose))
