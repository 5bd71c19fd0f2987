"""The difference between two reports, as text. What breaks comes last, to stay on the screen."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from ..errors import EXIT_UNTESTED
from .bare import BareFinding, BareReport
from .diff import Diff
from .words import joined, line, plural, wrapped


def diff_lines(diff: Diff, width: int) -> Iterator[Text]:
    yield line((f"From {_run(diff.old)} to {_run(diff.new)}", "bold"))
    yield line()
    yield from _names("Still failing", [finding.id for finding in diff.remaining], width)
    yield from _findings("Fixes", "green", diff.fixed, width)
    yield from _names("Leaves untested", diff.untested, width)
    changes = [f"{name} ({old} to {new})" for name, old, new in diff.changed]
    yield from _names("Changes, without failing", changes, width)
    yield from _findings("Fails, and was not tested before", "yellow", diff.uncovered, width)
    yield from _findings("Breaks", "red", diff.broken, width)
    for caveat in _caveats(diff):
        yield from wrapped(line(), caveat, width, "yellow")
    if diff.exit_code == EXIT_UNTESTED:
        headline = ("Could not compare", "bold magenta")
    elif diff.broken:
        headline = (f"Breaks {len(diff.broken)}", "bold red")
    else:
        headline = ("Breaks nothing", "bold green")
    counts = (f"fixes {len(diff.fixed)}", f"leaves {len(diff.untested)} untested")
    yield line(headline, f": {joined(counts)}, of {plural(diff.compared, 'clause')} in both runs")


def _run(report: BareReport) -> str:
    return f"{report.target.title} (seed {report.seed})"


def _names(title: str, names: Sequence[str], width: int) -> Iterator[Text]:
    if names:
        yield line((f"{title} ({len(names)})", "bold"))
        yield from wrapped(line("  "), ", ".join(names), width)
        yield line()


def _findings(
    title: str, colour: str, findings: Sequence[BareFinding], width: int
) -> Iterator[Text]:
    if not findings:
        return
    yield line((f"{title} ({len(findings)})", f"bold {colour}"))
    for finding in findings:
        yield line("  ", (finding.id, colour))
        yield from wrapped(line("    "), finding.summary, width, "dim")
        if finding.replay_command:
            yield line("    ", (finding.replay_command, "cyan"))
    yield line()


def _caveats(diff: Diff) -> Iterator[str]:
    if diff.old.seed != diff.new.seed and (diff.broken or diff.fixed):
        yield (
            "The seeds differ, so a rare finding may be in one report by chance. "
            "Replay it on the other engine to be sure."
        )
    if (diff.old.baseline is None) != (diff.new.baseline is None) and (diff.broken or diff.fixed):
        yield (
            "Only one run had a baseline and played its examples, so the other may have missed "
            "a rare finding. Give both the same --baseline."
        )
    if diff.old.profile and diff.new.profile and diff.old.profile != diff.new.profile:
        yield f"The profiles differ: {diff.old.profile} and {diff.new.profile}."
    for name, report in (("old", diff.old), ("new", diff.new)):
        if report.is_partial:
            yield f"The {name} run was cut short or had harness errors, so it may lack findings."
