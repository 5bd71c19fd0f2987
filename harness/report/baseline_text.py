"""What a baseline made of a run, as text."""

from collections.abc import Iterator

from rich.text import Text

from ..model.baseline import BaselineResult, Stale
from .words import joined, line, wrapped


def baseline_lines(result: BaselineResult | None, width: int) -> Iterator[Text]:
    if result is None:
        return
    sections = {
        "Known": [known.id for known in result.known if known.id not in result.added],
        "Not checked": result.unchecked,
        "Added": result.added,
        "Dropped": result.dropped,
    }
    for title, names in sections.items():
        if names:
            yield from wrapped(line((f"{title}: ", "bold")), ", ".join(names), width, "dim")
    for entry in result.withdrawn:
        yield from wrapped(
            line(("No longer a finding: ", "bold")), f"{entry.id}: {entry.why}", width
        )
    yield from map(stale_line, result.stale)
    counts = (
        f"{len(result.known)} known",
        result.added and f"{len(result.added)} of them added",
        result.dropped and f"{len(result.dropped)} dropped",
        result.unchecked and f"{len(result.unchecked)} not checked",
        result.withdrawn and f"{len(result.withdrawn)} withdrawn, which --update-baseline drops",
        result.stale and f"{len(result.stale)} stale, which --update-baseline drops",
    )
    headline = ("Stale baseline", "bold red") if result.stale else ("Baseline", "bold")
    yield line(headline, f" {result.file}: {joined(counts)}")


def stale_line(stale: Stale) -> Text:
    return line(("STALE ", "bold red"), stale.id, " no longer shows. Drop its entry.")
