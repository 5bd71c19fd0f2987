"""One finding: the rule, what broke it, and the command that shows it again."""

from collections.abc import Iterator

from rich.cells import cell_len
from rich.text import Text

from ...model.history import MICROS_PER_SECOND
from ...model.report import Finding
from ...report.words import inert, line, plural, wrapped
from .scenario import scenario_rows
from .timeline import timeline

_MAX_COLUMN = 24


def finding_lines(finding: Finding, replay_command: str | None, width: int) -> Iterator[Text]:
    """Without a command, this is the replay itself, and how the search went is beside the point."""
    yield line(("FAIL ", "bold red"), (finding.id, "bold"))
    yield from wrapped(line("  "), finding.rule, width)
    yield line()
    yield from wrapped(line(("  expected  ", "green")), finding.expected, width)
    yield from wrapped(line(("  observed  ", "red")), finding.observed, width)
    yield line()
    yield line(("  Scenario", "bold"), (_origin(finding) if replay_command else "", "dim"))
    yield from _scenario_lines(finding, width)
    yield line()
    yield line(("  Timeline", "bold"), ("  in virtual seconds", "dim"))
    yield from _timeline_lines(finding, width)
    if replay_command:
        yield line()
        yield line(("  Replay", "bold"))
        yield line("    ", (replay_command, "cyan"))


def _origin(finding: Finding) -> str:
    if not finding.occurrences:
        return "  of an earlier finding; this run's search did not meet it"
    shrunk = (
        f"shrunk in {plural(finding.shrink_runs, 'run')}" if finding.shrink_runs else "as found"
    )
    return f"  {shrunk}; the search met this in {plural(finding.occurrences, 'scenario')}"


def _scenario_lines(finding: Finding, width: int) -> Iterator[Text]:
    rows = list(scenario_rows(finding.scenario))
    column = _column([subject for subject, _ in rows])
    for subject, text in rows:
        yield from wrapped(line("    ", (_padded(subject, column), "cyan")), text, width)


def _timeline_lines(finding: Finding, width: int) -> Iterator[Text]:
    entries = list(timeline(finding.history, finding.events))
    times = ["" if e.at is None else f"{e.at / MICROS_PER_SECOND:.3f}" for e in entries]
    digits, column = max(map(len, times), default=0), _column([entry.who for entry in entries])
    for time, entry in zip(times, entries, strict=True):
        style = "bold red" if entry.offending else "dim" if entry.at is None else ""
        lead = line(
            ("  > " if entry.offending else "    ", style),
            (f"{time:>{digits}}  ", style or "dim"),
            (_padded(entry.who, column), style or "cyan"),
        )
        yield from wrapped(lead, entry.what, width, style)


def _column(names: list[str]) -> int:
    return min(max((cell_len(inert(name)) for name in names), default=0), _MAX_COLUMN)


def _padded(name: str, column: int) -> str:
    return name + " " * (max(column - cell_len(inert(name)), 0) + 2)
