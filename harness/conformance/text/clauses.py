"""The clause reference: as a listing, as JSON and as Markdown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.text import Text

from ...model.clause import EVERY_SUITE, Basis, Clause, Omission
from ...model.suite import Suite
from ...report.markdown import table
from ...report.words import line, plural, wrapped

BASES: dict[Basis, str] = {
    "documented": "The specification says so. A violation fails the run.",
    "invariant": "Any durable engine owes it. A violation fails the run.",
    "observed": "The engines merely agree on it. A violation is reported as `differs`.",
}


@dataclass(frozen=True, slots=True)
class Catalogue:
    clauses: Sequence[Clause]
    suites: Sequence[Suite]
    omissions: Sequence[Omission]

    def summary(self, suite: str) -> str:
        if suite == EVERY_SUITE:
            return "Checked on every history, whatever suite made it."
        return next((known.summary for known in self.suites if known.name == suite), "")

    def by_suite(self) -> Iterator[tuple[str, list[Clause]]]:
        names = (*(suite.name for suite in self.suites), *(c.suite for c in self.clauses))
        for name in dict.fromkeys(names):
            yield name, [clause for clause in self.clauses if clause.suite == name]


def listing_lines(catalogue: Catalogue, width: int) -> Iterator[Text]:
    ids = [*(c.id for c in catalogue.clauses), *(o.id for o in catalogue.omissions)]
    column = max(map(len, ids), default=0)
    for suite, clauses in catalogue.by_suite():
        yield from wrapped(line((f"{suite}  ", "bold")), catalogue.summary(suite), width)
        for clause in clauses:
            lead = line((f"  {clause.id:{column}}  ", "cyan"), (f"{clause.basis:10}  ", "dim"))
            yield from wrapped(lead, clause.rule, width)
        yield line()
    if catalogue.omissions:
        yield line(("Rules without a clause", "bold"))
        for omission in catalogue.omissions:
            lead = line((f"  {omission.id:{column}}  ", "cyan"))
            yield from wrapped(lead, omission.reason, width)
        yield line()
    yield line(f"{plural(len(catalogue.clauses), 'clause')}. For one: stepstorm explain CLAUSE")


def explanation_lines(entry: Clause | Omission, catalogue: Catalogue, width: int) -> Iterator[Text]:
    yield line((entry.id, "bold"))
    yield line()
    if isinstance(entry, Omission):
        yield from wrapped(line(("No clause checks this: ", "yellow")), entry.reason, width)
        return
    yield from map(line, entry.explanation.splitlines())
    yield line()
    yield from wrapped(line(("basis  ", "dim")), f"{entry.basis}. {BASES[entry.basis]}", width)
    summary = catalogue.summary(entry.suite)
    yield from wrapped(line(("suite  ", "dim")), f"{entry.suite}. {summary}", width)


def as_json(catalogue: Catalogue) -> dict[str, object]:
    def rows(items: Sequence[object], *keys: str) -> list[dict[str, object]]:
        return [{key: getattr(item, key) for key in keys} for item in items]

    return {
        "format": 1,
        "command": "clauses",
        "suites": rows(catalogue.suites, "name", "summary", "examples"),
        "clauses": rows(catalogue.clauses, "id", "suite", "basis", "rule", "explanation"),
        "omissions": rows(catalogue.omissions, "id", "reason"),
    }


def markdown_lines(catalogue: Catalogue) -> list[str]:
    parts = [
        "# Clauses",
        "`stepstorm clauses --markdown` prints this page. `stepstorm explain CLAUSE` says more\n"
        "about one clause.",
        table(("Basis", "Meaning"), BASES.items()),
    ]
    for suite, clauses in catalogue.by_suite():
        parts += (f"## {suite}", catalogue.summary(suite))
        if rows := [(f"`{clause.id}`", clause.basis, clause.rule) for clause in clauses]:
            parts.append(table(("Clause", "Basis", "Rule"), rows))
    if omitted := [(f"`{it.id}`", " ".join(it.reason.split())) for it in catalogue.omissions]:
        parts += ("## Rules without a clause", table(("Rule", "Reason"), omitted))
    return "\n\n".join(parts).split("\n")
