"""The grammar of `stepstorm reducers`. It imports little, so that `--help` is quick."""

from pathlib import Path
from typing import Annotated

import typer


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
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Repeat an earlier run. Picked if not given.")
    ] = None,
    examples: Annotated[
        int | None, typer.Option(metavar="N", help="Cases for each reducer, in place of 400.")
    ] = None,
    json: Annotated[
        Path | None,
        typer.Option(
            "--json", metavar="FILE", readable=False, help="Also write the result as JSON."
        ),
    ] = None,
) -> int:
    """Check that your own reducers are safe to replay."""
    from . import reducers_commands

    return reducers_commands.reducers(specs, require or [], seed, examples, json)
