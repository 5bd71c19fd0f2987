"""A chaos report for the terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from rich.text import Text

from ..report.words import command, joined, line, plural, some_of, wrapped
from .faults import Point
from .report import Advice, ChaosReport, Event, Finding, Outcome

_MAX_EVENTS = 14
_OUTCOMES: dict[Outcome, str] = {
    "recovered": "recovered",
    "compensated": "compensated",
    "failed-loudly": "failed loudly",
    "hung": "hung",
    "inconclusive": "inconclusive",
    "finding": "with a finding",
}


def report_lines(report: ChaosReport, width: int) -> Iterator[Text]:
    for finding in report.findings:
        yield from _finding(finding, width)
        yield line()
    for advice in report.advice:
        yield _heading("ADVICE", "yellow", advice)
        yield from wrapped(line("  "), f"{advice.summary} {advice.remedy}", width)
    if report.advice:
        yield line()
    if report.replayed:
        yield from map(line, report.notes)
    elif len(report.trials) > 1 or not report.untested:
        for text in _coverage(report):
            yield from wrapped(line(), text, width)
    for reason in report.inconclusive:
        yield from wrapped(line(("INCONCLUSIVE ", "bold yellow")), reason, width)
    if report.untested:
        yield untested_line(report.untested)
    elif report.findings:
        yield line((f"{plural(len(report.findings), 'finding')}.", "bold red"))
    elif report.inconclusive:
        unsure = [check.id for check in report.clauses if check.verdict == "inconclusive"]
        yield line((f"No findings, but no verdict on {joined(unsure)}.", "bold yellow"))
    else:
        yield line(("No findings.", "bold green"))


def untested_line(reason: str) -> Text:
    return line(("Could not test: ", "bold red"), reason)


def point_lines(points: Sequence[Point]) -> Iterator[Text]:
    column = max(len(point.id) for point in points)
    for point in points:
        yield line(f"{point.id:<{column}}  ", (point.description, "dim"))


def _heading(word: str, colour: str, entry: Advice) -> Text:
    where = joined((entry.node and f"node {entry.node}", entry.place), "   ")
    return line(
        (f"{word} ", f"bold {colour}"), (entry.check, "bold"), f"   {where}" if where else ""
    )


def _finding(finding: Finding, width: int) -> Iterator[Text]:
    yield _heading("FAIL", "red", finding)
    yield from wrapped(line("  "), f"{finding.summary} {finding.remedy}", width)
    yield from wrapped(line(("  fault    ", "dim")), finding.fault, width)
    yield from _timeline(finding.timeline)
    yield line(
        ("  seen in  ", "dim"), f"{plural(len(finding.trials), 'trial')}, first {finding.trials[0]}"
    )
    if finding.replay:
        yield line(("  replay   ", "dim"), command("replay", finding.replay))


def _timeline(events: Sequence[Event]) -> Iterator[Text]:
    """The marked events, and as many around them as there is room for."""
    events = [event for event in events if event.text != "starts" or event.marked]
    marked = [index for index, event in enumerate(events) if event.marked]
    anchors = [*marked[:4], len(events) - 1]
    by_distance = sorted(range(len(events)), key=lambda i: min(abs(i - at) for at in anchors))
    chosen = sorted(by_distance[:_MAX_EVENTS])
    column = max((len(events[index].node) for index in chosen), default=0)
    for before, index in zip([-1, *chosen], chosen, strict=False):
        if index > before + 1:
            yield line((f"{'':14}... {plural(index - before - 1, 'event')}", "dim"))
        event = events[index]
        text = f"{event.node:<{column}}  {event.text}" if event.node else event.text
        yield line(
            (f"  {'>' if event.marked else ' '} {event.at:7.3f}s  ", "dim"),
            (text, "bold" if event.marked else ""),
        )


def _coverage(report: ChaosReport) -> Iterator[str]:
    trials = report.trials[1:]
    outcomes = Counter(trial.outcome for trial in trials)
    unfired = [trial.id for trial in trials if trial.outcome == "not-fired"]
    counts = joined(f"{outcomes[key]} {word}" for key, word in _OUTCOMES.items() if outcomes[key])
    yield f"{plural(len(trials), 'fault')} tried, {len(trials) - len(unfired)} fired" + (
        f": {counts}." if counts else "."
    )
    virtual, real = report.virtual_seconds, report.real_seconds
    yield f"They covered {virtual:,.0f} virtual seconds in {real:.1f} real ones."
    for label, writes in (("Writes", True), ("Reads", False)):
        rows = [
            endpoint.name + ("" if _is_plain(endpoint.layer) else f" (by {endpoint.layer})")
            for endpoint in report.endpoints
            if endpoint.writes == writes
        ]
        if rows:
            yield f"{label}: {some_of(rows, 12)}."
    unexercised = [check.id for check in report.clauses if check.verdict == "not-exercised"]
    for label, items in (
        ("Never fired", unfired),
        ("Nothing to check for", unexercised),
        ("Masked, since it varies by itself", report.masked),
    ):
        if items:
            yield f"{label}: {some_of(items, 8)}."
    yield f"Nodes never reached: {some_of(report.unreached, 12) or 'none'}."
    yield from report.notes


def _is_plain(layer: str) -> bool:
    return layer == "its method" or layer.startswith("status")
