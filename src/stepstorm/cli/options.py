"""The options that several commands share. It imports little, so that `--help` is quick."""

import os
import secrets
from pathlib import Path
from typing import Annotated, Any

import typer

from ..harness.errors import UsageError

CI_SEED = 1
_PICKED_SEEDS = 1_000_000
_FILES = "Reports and baselines"


def _file(flag: str, text: str) -> Any:
    return typer.Option(flag, metavar="FILE", readable=False, help=text, rich_help_panel=_FILES)


Json = Annotated[Path | None, _file("--json", "Also write the result as JSON.")]
Junit = Annotated[Path | None, _file("--junit", "Also write JUnit XML.")]
Html = Annotated[Path | None, _file("--html", "Also write a page that works offline.")]
Markdown = Annotated[Path | None, _file("--markdown", "Also write Markdown, for a job summary.")]
Baseline = Annotated[
    Path | None, _file("--baseline", "Pass on the findings in this file, and fail on new ones.")
]
UpdateBaseline = Annotated[
    bool,
    typer.Option(
        "--update-baseline",
        help="Write what is found to the baseline, and drop what no longer shows.",
        rich_help_panel=_FILES,
    ),
]
Seed = Annotated[
    str | None,
    typer.Option(
        metavar="N|random",
        help=f"Repeat an earlier run. The default is {CI_SEED} under CI, and elsewhere random.",
    ),
]


def is_left_to_chance(seed: int | str | None) -> bool:
    """Under CI the default is fixed, so that a gate cannot turn red by chance."""
    under_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    return seed == "random" or (seed is None and not under_ci)


def seed_of(given: int | str | None) -> int:
    if is_left_to_chance(given):
        return secrets.randbelow(_PICKED_SEEDS)
    try:
        return CI_SEED if given is None else int(given)
    except ValueError:
        raise UsageError(f"{given!r} is no seed. Give --seed a whole number, or random.") from None
