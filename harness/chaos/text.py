"""What `chaos` says: the text of each finding, what was covered, and the outcome."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from rich.text import Text

from ..model.history import MICROS_PER_SECOND
from ..report.blocks import Facts, FindingText, Paragraph, Timeline, finding_text, replay_block
from ..report.outline import Outline
from ..report.timeline import Lane, LaneEvent, Lanes, TimelineRow, abridged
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


def chaos_outline(report: ChaosReport) -> Outline:
    return Outline(
        report,
        "chaos",
        f"chaos {report.graph}",
        joined((plural(report.scenarios, "trial"), report.target.title, f"seed {report.seed}")),
        partial(_closing, report),
        [_finding_text(finding) for finding in report.findings],
        [_finding_text(advice) for advice in report.advice],
    )


def _finding_text(remark: Advice) -> FindingText:
    where = joined((remark.node and f"node {remark.node}", remark.place), "  ")
    text = partial(finding_text, remark, remark.check, where, Paragraph(remark.summary))
    seen = joined((plural(len(remark.trials), "trial"), *remark.trials[:1]), ", first ")
    fix, trial = [("fix", remark.remedy)], [("fault", remark.fault), ("seen in", seen)]
    if not isinstance(remark, Finding):
        return text(Facts(fix), details=[Facts(trial)])
    timeline = Timeline(list(_timeline(remark.timeline)), partial(_lanes, remark.timeline))
    replay = replay_block(remark.replay and command("replay", remark.replay))
    return text(Facts(fix + trial), timeline, replay)


def _timeline(events: Sequence[Event]) -> Iterator[TimelineRow]:
    """The marked events, and as many around them as there is room for."""
    rows = _lanes([event for event in events if event.text != "starts" or event.marked]).rows
    anchors = [*[index for index, row in enumerate(rows) if row.marked][:4], len(rows) - 1]
    by_distance = sorted(range(len(rows)), key=lambda i: min(abs(i - at) for at in anchors))
    return abridged(rows, by_distance[:_MAX_EVENTS])


def _lanes(events: Sequence[Event]) -> Lanes:
    nodes = {event.node: Lane(event.node, is_task=True) for event in events if event.node}
    drawn = [
        LaneEvent(round(it.at * MICROS_PER_SECOND), it.node, it.text, _glyph(it), marked=it.marked)
        for it in events
    ]
    return Lanes({"": Lane("client"), **nodes}, drawn)


def _glyph(event: Event) -> str:
    """A report gives these events in words only. Words that are not known get a plain dot."""
    if not event.node:
        return "end"
    if event.text.startswith("starts"):
        return "start"
    if event.text.startswith(("raises ", "hits its ")):
        return "error"
    return "request" if "  -> " in event.text else "other"


def _closing(report: ChaosReport, width: int) -> Iterator[Text]:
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


def _coverage(report: ChaosReport) -> Iterator[str]:
    trials = report.trials[1:]
    outcomes = Counter(trial.outcome for trial in trials)
    unfired = [trial.id for trial in trials if trial.outcome == "not-fired"]
    counts = joined(f"{outcomes[key]} {word}" for key, word in _OUTCOMES.items() if outcomes[key])
    tried = f"{plural(len(trials), 'fault')} tried, {len(trials) - len(unfired)} fired"
    yield f"{joined((tried, counts), ': ')}."
    virtual, real = report.virtual_seconds, report.real_seconds
    yield f"They covered {plural(round(virtual), 'virtual second')} in {real:.1f} real ones."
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
