"""Checks down the side, and a column for each report."""

from collections.abc import Sequence
from dataclasses import dataclass

from . import marks
from .outline import Check, Outline
from .words import plural


@dataclass(frozen=True, slots=True)
class Row:
    id: str
    suite: str
    cells: tuple[Check, ...]

    @property
    def held(self) -> bool:
        return all(cell.mark in (marks.PASS, marks.UNCONFIRMED) for cell in self.cells)


@dataclass(frozen=True, slots=True)
class Matrix:
    command: str
    columns: tuple[Outline, ...]
    suites: dict[str, list[Row]]

    @property
    def rows(self) -> list[Row]:
        return [row for rows in self.suites.values() for row in rows]

    @property
    def noun(self) -> str:
        return self.columns[0].noun

    @property
    def held_words(self) -> str:
        """What to call the rows that are folded away."""
        held = [row for row in self.rows if row.held]
        doubtful = any(cell.mark is marks.UNCONFIRMED for row in held for cell in row.cells)
        verb = "held, but unconfirmed" if doubtful else "passed"
        return f"{plural(len(held), self.noun)} that {verb}"


def matrices(outlines: Sequence[Outline]) -> list[Matrix]:
    """One for each command, since no two commands have a check in common."""
    commands = dict.fromkeys(outline.command for outline in outlines)
    return [_matrix(name, tuple(o for o in outlines if o.command == name)) for name in commands]


def _matrix(command: str, columns: tuple[Outline, ...]) -> Matrix:
    by_id = [{check.id: check for check in outline.checks} for outline in columns]
    homes = {check.id: check.suite for outline in columns for check in outline.checks}
    suites: dict[str, list[Row]] = {}
    for name, suite in homes.items():
        absent = Check(name, suite, marks.NOT_EXERCISED, 0, "It was no part of this run.")
        row = Row(name, suite, tuple(checks.get(name, absent) for checks in by_id))
        suites.setdefault(suite, []).append(row)
    return Matrix(command, columns, suites)
