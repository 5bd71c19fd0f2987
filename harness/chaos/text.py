"""What `chaos` says of each finding and piece of advice: in full, and on one screen."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from rich.text import Text

from ..model.history import MICROS_PER_SECOND
from ..report.blocks import Facts, FindingText, Paragraph, Timeline, finding_text, replay_block
from ..report.bugs import BugText
from ..report.outline import Outline
from ..report.terminal import bug_lines, finding_lines
from ..report.timeline import Lane, LaneEvent, Lanes, TimelineRow, abridged
from ..report.words import command, joined, line, plural, some_of, wrapped
from .closing import caveat_of, closing_lines, opening_of
from .faults import Point
from .report import Advice, ChaosReport, Event, Finding, links_of

_MAX_EVENTS = 14
_BRIEF_EVENTS = 6
_BRIEF_PLACES = 3
# How many are told on one screen. The others are only named.
_BRIEF_FINDINGS = 3
_BRIEF_REMARKS = 4
_NAMED = 6
_HEADING = 90
_OUTER_NODES = re.compile(r"^(?=.{25}).*/")
"""Of a name that is too long for its column."""


def chaos_outline(report: ChaosReport) -> Outline:
    return Outline(
        report,
        "chaos",
        f"chaos {report.graph}",
        joined((plural(report.scenarios, "trial"), report.target.title, f"seed {report.seed}")),
        partial(closing_lines, report),
        [_finding_text(finding, report) for finding in report.findings],
        [_advice_text(advice) for advice in report.advice],
        opening=opening_of(report),
        brief=partial(_brief, report),
        caveat=caveat_of(report),
        bugs=report.bugs,
    )


def _brief(report: ChaosReport, width: int) -> Iterator[Text]:
    # An engine's bug is told by its commonest finding. The application's own come first.
    seen = {finding.id: len(finding.trials) for finding in report.findings}
    leading = {max(bug.findings, key=seen.__getitem__): bug for bug in report.failing_bugs}
    findings = [it for it in report.findings if not it.bug or it.id in leading][:_BRIEF_FINDINGS]
    advice = report.advice[: _BRIEF_REMARKS - len(findings)]
    for finding in findings:
        text = _finding_text(finding, report, _BRIEF_EVENTS if finding is findings[0] else 0)
        if bug := leading.get(finding.id):
            yield from (*bug_lines(BugText(bug, [text]), width), line())
        else:
            yield from (*finding_lines("FAIL", text, width), line())
    if others := [it for it in report.findings if it not in findings]:
        for finding in others[:_NAMED]:
            cause = f"engine bug {finding.bug}" if finding.bug else finding.place
            yield line(("FAIL ", "bold red"), (finding.id, "bold"), f"  {cause}".rstrip())
        if rest := others[_NAMED:]:
            yield line(f"And {plural(len(rest), 'more finding')}.")
        yield line()
    for remark in advice:
        yield from finding_lines("ADVICE", _advice_text(remark, is_brief=True), width)
    if ids := [remark.id for remark in report.advice[len(advice) :]]:
        yield from wrapped(line(("More advice: ", "bold yellow")), f"{some_of(ids, 4)}.", width)
    yield from [line()] if report.advice else []
    yield from closing_lines(report, width, is_brief=True)


def _where(remark: Advice) -> str:
    return joined((remark.node and f"node {remark.node}", remark.place), "  ")


def _seen(remark: Advice) -> list[tuple[str, str]]:
    seen = joined((plural(len(remark.trials), "trial"), *remark.trials[:1]), ", first ")
    return [("fault", remark.fault), ("seen in", seen)]


def _advice_text(advice: Advice, is_brief: bool = False) -> FindingText:
    nodes = some_of(advice.nodes, _NAMED if is_brief else len(advice.nodes))
    places = some_of(advice.places, _BRIEF_PLACES if is_brief else len(advice.places))
    where = joined((nodes and f"node{'s' * (len(advice.nodes) > 1)} {nodes}", places), "  ")
    rows = [("fix", advice.remedy), ("engine bug", advice.bug or "")]
    if len(advice.nodes + advice.places) > 2 and len(advice.check + where) > _HEADING:
        where, rows = "", [("in", where), *rows]
    elif not where:
        where = _where(advice)
    said = Paragraph(advice.summary), Facts(rows)
    return finding_text(advice, advice.check, where, *said, details=[Facts(_seen(advice))])


def _finding_text(finding: Finding, report: ChaosReport, events: int = _MAX_EVENTS) -> FindingText:
    rows, fix = list(_timeline(finding.timeline, events)), finding.remedy
    for bug in (it for it in report.bugs if it.id == finding.bug):  # It stands beneath those.
        fix = fix.removeprefix(bug.workaround).removesuffix(links_of(bug)).strip()
    return finding_text(
        finding,
        finding.check,
        _where(finding),
        Paragraph(finding.summary),
        Facts([("fix", fix), *_seen(finding)[: 2 if events else 1]]),
        Timeline(rows, partial(_lanes, finding.timeline)) if events else None,
        replay_block(finding.replay and command("replay", finding.replay)),
    )


def _timeline(events: Sequence[Event], room: int) -> Iterator[TimelineRow]:
    """The marked events, and as many around them as there is room for."""
    rows = _lanes([event for event in events if event.text != "starts" or event.marked]).rows
    rows = [replace(row, who=_OUTER_NODES.sub(".../", row.who)) for row in rows]
    anchors = [*[index for index, row in enumerate(rows) if row.marked][:4], len(rows) - 1]
    by_distance = sorted(range(len(rows)), key=lambda i: min(abs(i - at) for at in anchors))
    shown = {-1, *by_distance[:room], len(rows)}
    # To say that one event was left out takes a row too.
    return abridged(rows, shown | {index + 1 for index in shown if index + 2 in shown})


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


def point_lines(points: Sequence[Point]) -> Iterator[Text]:
    column = max(len(point.id) for point in points)
    for point in points:
        yield line(f"{point.id:<{column}}  ", (point.description, "dim"))
