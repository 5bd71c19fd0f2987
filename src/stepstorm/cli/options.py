"""The options that several commands share. It imports little, so that `--help` is quick."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..api.seeds import CI_SEED
from ..harness.report.formats import FORMATS

if TYPE_CHECKING:
    from ..harness.model.baseline import Command

Handler = Callable[..., int]

_FILES = "Files"
_OUTPUTS = {"json": "Also write the result as JSON."} | {
    name: text for name, (_, text) in FORMATS.items()
}

MAX_JOBS = 256
GraphSpec = Annotated[
    str | None,
    typer.Argument(
        metavar="[SPEC]",
        help="Your graphs: langgraph.json (the default), langgraph.json:NAME, module[:attr] or "
        "file.py[:attr]. A graph may be a builder, compiled, or a function that makes one.",
    ),
]


def file_option(flag: str, text: str) -> Any:
    return typer.Option(flag, metavar="FILE", readable=False, help=text, rich_help_panel=_FILES)


Seed = Annotated[
    str | None,
    typer.Option(
        metavar="N|random",
        help=f"Repeat an earlier run. The default is {CI_SEED} under CI, and elsewhere random.",
    ),
]
_BASELINE = file_option("--baseline", "Pass on the findings in this file, and fail on new ones.")
_UPDATE = typer.Option(
    "--update-baseline",
    help="Write what is found to the baseline, and drop what no longer shows.",
    rich_help_panel=_FILES,
)


def with_outputs(baseline_of: "Command | None" = None) -> Callable[[Handler], Handler]:
    """Gives a command a flag for each format, and passes it all of them as `outputs`."""
    flags = [
        _parameter(name, Annotated[Path | None, file_option(f"--{name}", text)])
        for name, text in _OUTPUTS.items()
    ]
    if baseline_of:
        flags.append(_parameter("baseline", Annotated[Path | None, _BASELINE]))
        flags.append(_parameter("update_baseline", Annotated[bool, _UPDATE], False))

    def decorate(command: Handler) -> Handler:
        @wraps(command, assigned=("__name__", "__doc__"))
        def with_flags(**given: Any) -> int:
            from .outputs import Outputs

            outputs = Outputs({name: path for name in _OUTPUTS if (path := given.pop(name))})
            if baseline_of:
                baseline, update = given.pop("baseline"), given.pop("update_baseline")
                outputs = outputs.with_baseline(baseline_of, baseline, update)
            return command(outputs, **given)

        _, *own = inspect.signature(command).parameters.values()
        with_flags.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        return with_flags

    return decorate


def _parameter(name: str, annotation: Any, default: object = None) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, annotation=annotation, default=default)
