"""The grammar of `stepstorm reducers`. It imports little, so that `--help` is quick."""

from typing import Annotated

import typer

from .options import Baseline, Html, Json, Junit, Markdown, Seed, UpdateBaseline, seed_of
from .outputs import Outputs


def reducers(
    specs: Annotated[
        list[str],
        typer.Argument(
            metavar="SPEC...",
            help="A function, module, state schema or graph: module[:attr] or file.py[:attr].",
        ),
    ],
    require: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LAW",
            help="Also fail on associative, order-independent or idempotent. Repeatable.",
        ),
    ] = None,
    all_functions: Annotated[
        bool,
        typer.Option(
            "--all-functions",
            help="Also try a module's functions of two arguments that no state or graph declares.",
        ),
    ] = False,
    seed: Seed = None,
    examples: Annotated[
        int | None, typer.Option(metavar="N", help="Cases for each reducer, in place of 400.")
    ] = None,
    time_limit: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="When to give a reducer up as inconclusive, in place of 120."
        ),
    ] = None,
    json: Json = None,
    junit: Junit = None,
    html: Html = None,
    markdown: Markdown = None,
    baseline: Baseline = None,
    update_baseline: UpdateBaseline = False,
) -> int:
    """Check that your own reducers are safe to replay."""
    from ..api.gating import open_gate
    from ..api.reducers import options_of
    from . import reducers_commands

    outputs = Outputs(json, junit, html, markdown)
    gate = open_gate("reducers", baseline, update_baseline)
    options = options_of(require or [], seed_of(seed), examples, time_limit)
    return reducers_commands.reducers(specs, all_functions, options, outputs, gate)
