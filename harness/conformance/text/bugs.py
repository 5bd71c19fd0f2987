"""The catalogue of known bugs: as a listing, and one bug in full."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from rich.text import Text

from ...model.bug import Bug, Seen
from ...report.blocks import Facts
from ...report.terminal import facts_lines
from ...report.words import joined, line, plural, wrapped

Releases = Mapping[str, Sequence[str]]
"""By engine, the releases that each bug was tried on."""


def listing_lines(bugs: Sequence[Bug], width: int) -> Iterator[Text]:
    """They come worst first."""
    for harm, own in groupby(bugs, lambda bug: bug.harm):
        yield line((harm, "bold"))
        for bug in own:
            where = joined((f"{it.engine} {joined(it.versions)}" for it in bug.seen), "; ")
            yield line((f"  {bug.id}", "cyan"), (f"  {where}", "dim"))
            yield from wrapped(line("    "), bug.title, width)
        yield line()
    yield line(f"{plural(len(bugs), 'known bug')}. For one: stepstorm explain BUG")
    yield line("For those that your graph can meet: stepstorm lint")


def explanation_lines(bug: Bug, releases: Releases, width: int) -> Iterator[Text]:
    yield line((bug.id, "bold"))
    yield from (line(), *wrapped(line(), bug.title, width, "bold"), line())
    said = ("harm", "trigger", "cause", "workaround")
    yield from facts_lines(width, Facts([(label, getattr(bug, label)) for label in said]))
    for seen in bug.seen:
        yield from (line(), line((seen.engine, "bold")))
        yield from _on_engine(seen, releases.get(seen.engine, ()), width)
    for engine in (name for name in releases if not bug.on(name)):
        yield from (line(), line((engine, "bold")))
        yield from facts_lines(width, Facts([("not seen on", joined(releases[engine]))]))


def _on_engine(seen: Seen, tried: Sequence[str], width: int) -> Iterator[Text]:
    rows = (
        ("seen on", joined(seen.versions)),
        ("not seen on", joined(it for it in tried if it not in seen.versions)),
        ("trigger", seen.trigger or ""),
        ("workaround", seen.workaround or ""),
    )
    links = Facts([("upstream", url) for url in seen.upstream], verbatim=True)
    return facts_lines(width, Facts(rows), links)
