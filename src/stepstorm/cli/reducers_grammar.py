"""The grammar of `stepstorm reducers`. It imports little, so that `--help` is quick."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..api.seeds import seed_of
from .options import Seed, with_outputs

if TYPE_CHECKING:
    from .outputs import Outputs


@with_outputs("reducers")
def reducers(
    outputs: "Outputs",
    specs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SPEC]...",
            help="A function, module, state schema or graph: module[:attr], file.py[:attr] or "
            "langgraph.json[:NAME]. The default is langgraph.json.",
        ),
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LAW",
            help="Also fail on associative, order-independent or idempotent. With "
            "batching-invariant, a bare function is tested as a DeltaChannel's.",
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
) -> int:
    """Check that your own reducers are safe to replay."""
    from ..api.reducers import options_of
    from . import reducers_commands

    options = options_of(require or [], seed_of(seed), examples, time_limit)
    return reducers_commands.reducers(specs or [], all_functions, options, outputs)
