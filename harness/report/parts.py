"""Joins the reports of a project's graphs."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from ..model.record import changed
from .records import CheckResult

C = TypeVar("C", bound=CheckResult)

_WORST_FIRST = ("fail", "inconclusive", "pass", "not-exercised")


def named(id: str, graph: str | None) -> str:
    """`CHECK/GRAPH/SUBJECT`. A project's only graph is named too, or a second would change it."""
    check, slash, subject = id.partition("/")
    return id if graph is None else f"{check}/{graph}{slash}{subject}"


def unnamed(id: str, graph: str | None) -> str | None:
    """The reverse of `named`. None if the id is another graph's."""
    check, _, rest = id.partition("/")
    if graph is None:
        return id
    return check + rest.removeprefix(graph) if f"{rest}/".startswith(f"{graph}/") else None


def merged_checks(parts: Iterable[Sequence[C]]) -> tuple[C, ...]:
    merged: dict[str, C] = {}
    for check in (check for part in parts for check in part):
        if earlier := merged.get(check.id):
            worst = min(earlier.verdict, check.verdict, key=_WORST_FIRST.index)
            check = changed(check, verdict=worst, exercised=earlier.exercised + check.exercised)
        merged[check.id] = check
    return tuple(merged.values())
