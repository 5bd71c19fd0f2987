"""What the page shows of one finding or piece of advice."""

from dataclasses import dataclass, replace

from ..chaos import report as chaos
from ..chaos.lanes import chaos_story
from ..conformance.text.lanes import run_story
from ..conformance.text.scenario import Row, scenario_rows
from ..lint.report import LintFinding
from ..model.report import Finding, Report
from ..model.trace import trace_of
from ..reducers.report import Evidence
from .chart import Chart, chart
from .diagram import Diagram, diagrams
from .outline import Item, Outline
from .story import Story
from .words import command, joined, plural


@dataclass(frozen=True, slots=True)
class Card:
    lead: str
    teaser: str
    """What stands beside its id while it is folded."""
    facts: tuple[Row, ...] = ()
    """Those with nothing to say are not shown."""
    code: str = ""
    values: tuple[Row, ...] = ()
    replay: str = ""
    scenario: tuple[Row, ...] = ()
    diagrams: tuple[Diagram, ...] = ()
    story: Story | None = None

    @property
    def chart(self) -> Chart | None:
        return chart(self.story) if self.story else None


def card(outline: Outline, item: Item) -> Card:
    record, plain = item.record, Card(item.summary, item.summary)
    match record:
        case Finding() if isinstance(outline.report, Report):
            return _run_card(outline.report, record)
        case Evidence():
            source = record.source
            where = f"{source.file}:{source.line}  {source.code}" if source else ""
            return replace(
                plain,
                facts=(("where", where), ("why", record.consequence), ("fix", record.fix)),
                code=record.counterexample or "",
                values=tuple((seen.label, seen.value) for seen in record.observed),
                replay=record.replay_command or "",
            )
        case LintFinding():
            where = f"{record.file}:{record.line}" if record.file else ""
            related = joined(f"{place.file}:{place.line}" for place in record.related)
            facts = (("where", where), ("see", related), ("fix", record.remedy))
            return replace(plain, facts=facts, replay=record.replay or "")
        case chaos.Advice():
            return _chaos_card(plain, record)
        case _:
            return plain


def _run_card(report: Report, finding: Finding) -> Card:
    target = ("--target", report.target_option) if report.target_option else ()
    is_counted = finding.occurrences and not report.replayed
    seen = plural(finding.occurrences, "scenario") if is_counted else ""
    plain = Card(
        lead=finding.rule,
        teaser=finding.summary,
        facts=(("expected", finding.expected), ("observed", finding.observed), ("seen in", seen)),
        replay=command("replay", finding.replay, *target),
        scenario=tuple(scenario_rows(finding.scenario)),
    )
    try:
        trace = trace_of(finding.scenario, finding.history)
    except (LookupError, ValueError):
        # The history of a report that someone trimmed may not fit its scenario.
        return plain
    offending = frozenset(finding.events)
    drawn = tuple(diagrams(trace, offending))
    return replace(plain, diagrams=drawn, story=run_story(trace, offending))


def _chaos_card(plain: Card, advice: chaos.Advice) -> Card:
    facts = (
        ("where", joined((advice.node and f"node {advice.node}", advice.place))),
        ("fault", advice.fault),
        ("fix", advice.remedy),
        ("seen in", plural(len(advice.trials), "trial")),
    )
    if not isinstance(advice, chaos.Finding):
        return replace(plain, facts=facts)
    replay = advice.replay and command("replay", advice.replay)
    return replace(plain, facts=facts, replay=replay, story=chaos_story(advice.timeline))
