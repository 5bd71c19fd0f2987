"""The grammar of `stepstorm chaos`. It imports little, so that `--help` is quick."""

from typing import Annotated, Any

import typer

from .options import Baseline, Html, Json, Junit, Markdown, UpdateBaseline, seed_of
from .outputs import Outputs

AllowHost = Annotated[
    list[str] | None,
    typer.Option(
        metavar="HOST:PORT",
        help="A test service that chaos may send repeated writes to. Repeat it for several.",
    ),
]
AllowWrite = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATH",
        help="A file or folder that chaos may change many times. Repeat it for several.",
    ),
]
AllowProgram = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        help="A program that chaos may start many times. Repeat it for several.",
    ),
]
Reset = Annotated[
    str | None,
    typer.Option(
        metavar="URL|SPEC", help="A URL to POST to, or a function, before each chaos trial."
    ),
]


def _several(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=f"{help} Repeat it for several.")


Resume = Annotated[list[str] | None, _several("--resume", "VALUE", "The next interrupt's answer.")]
Stubs = Annotated[
    str | None,
    typer.Option(metavar="FILE|SPEC", help="Answers for requests, in place of a service."),
]
Ledger = Annotated[
    str | None,
    typer.Option(metavar="URL|SPEC", help="Lists the effects that were really committed."),
]
Context = Annotated[
    str | None, typer.Option(metavar="JSON|@FILE", help="The graph's runtime context.")
]
Config = Annotated[str | None, typer.Option(metavar="JSON|@FILE", help="The config of each call.")]


def chaos(
    spec: Annotated[
        str,
        typer.Argument(metavar="SPEC", help="A module or .py file, with an optional :attr."),
    ],
    input: Annotated[str, typer.Option(metavar="JSON|@FILE", help="The graph's input.")],
    allow_host: AllowHost = None,
    allow_write: AllowWrite = None,
    allow_program: AllowProgram = None,
    reset: Reset = None,
    resume: Resume = None,
    stubs: Stubs = None,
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
    ledger: Ledger = None,
    invariant: Annotated[
        list[str] | None, _several("--invariant", "SPEC", "A check of each finished trial.")
    ] = None,
    context: Context = None,
    config: Config = None,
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
    from ..api.gating import open_gate
    from .sweeping import chaos_command

    options = {
        "graph": spec,
        "input": input,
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
    gate = open_gate("chaos", baseline, update_baseline)
    return chaos_command(options, fault or [], listing, Outputs(json, junit, html, markdown), gate)
