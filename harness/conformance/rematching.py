"""Match the findings of a report that was made without the catalogue, from their histories."""

from contextlib import suppress

from ..model.bug import Catalogue
from ..model.clause import Violation
from ..model.record import changed
from ..model.trace import trace_of
from ..report.bare import BareBug, BareFinding, BareReport
from .report import RunFinding


def rematched(report: BareReport, catalogue: Catalogue) -> BareReport:
    """It stays uncatalogued: its search kept one example of an id, which may have hidden bugs."""
    findings = tuple(changed(it, bug=it.bug or _bug_of(it, catalogue)) for it in report.findings)
    bugs = tuple(BareBug(**dict(bug.report(catalogue.engine))) for bug in catalogue.bugs)
    return changed(report, findings=findings, bugs=bugs, catalogued=False)


def _bug_of(bare: BareFinding, catalogue: Catalogue) -> str | None:
    # A trimmed or edited history can trip a trigger in any way. Such a finding goes by its id.
    with suppress(Exception):
        it = RunFinding.model_validate(dict(bare), extra="ignore")
        violation = Violation(it.kind, it.expected, it.observed, it.events)
        return catalogue.match(trace_of(it.scenario, it.history), it.check, violation)
    return None
