"""`--help`, in the words that a user types. Typer's own shows Python's types and ranges."""

from itertools import groupby
from typing import Any

from typer.core import TyperCommand


class Command(TyperCommand):
    def get_short_help_str(self, limit: int = 0) -> str:
        """The first line, never cut short."""
        return (self.help or "").partition("\n")[0]

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        needed = (it for it in self.params if it.required)
        return [*map(_spelling, needed), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        headings = list(dict.fromkeys(map(_heading, self.params)))
        ordered = sorted(self.params, key=lambda it: headings.index(_heading(it)))
        for heading, parameters in groupby(ordered, _heading):
            with formatter.section(heading):
                formatter.write_dl([(_spelling(it), _meaning(it)) for it in parameters])


def _heading(parameter: Any) -> str:
    is_argument = parameter.param_type_name == "argument"
    return "Arguments" if is_argument else parameter.rich_help_panel or "Options"


def _spelling(parameter: Any) -> str:
    if parameter.param_type_name == "argument":
        return str(parameter.metavar)
    flags = " / ".join((*parameter.opts, *parameter.secondary_opts))
    return flags if parameter.is_flag else f"{flags} {parameter.metavar}"


def _meaning(parameter: Any) -> str:
    repeats = " Repeat it for several." if parameter.multiple else ""
    default = f" The default is {parameter.default}." if parameter.default else ""
    return f"{parameter.help}{repeats}{default}"
