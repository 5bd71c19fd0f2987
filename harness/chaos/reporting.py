"""Gathers a session's trials into a report, merged by cause and free of credentials."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ..model.clause import Verdict
from ..model.replay import TargetId
from ..redaction import SECRETS
from ..report.words import plural
from .attribution import Attribution
from .judge.advice import Sighting, by_cause
from .judge.checks import Check, Judgement
from .judge.duplicates import NEEDS_SYNC
from .judge.senders import senders_in
from .judge.timeline import timeline
from .judge.violation import Violation
from .log import Log
from .paths import uncalled_tools
from .plan import by_route
from .report import ADVICE_FOR, NOT_TESTED, Advice, ChaosReport, CheckResult, Finding, TrialSummary
from .saving import save_replay
from .session import Session
from .values import grouped, path_text
from .wire.messages import Generated, Invented

_TOLD = ("check", "remedy", "node", "place", "id", "bug")


def causes_in(
    session: Session, trials: Sequence[Judgement], folder: str | Path | None, bugs: Attribution
) -> tuple[tuple[Finding, ...], tuple[Advice, ...]]:
    """With a folder, each finding gets a replay file there."""
    usual = {played.log: played.view.normalizer.fault_free for played in trials}
    as_found = [(it, played.log) for played in trials for it in played.violations]
    by_id, sightings = grouped((it.id, (it, log)) for it, log in as_found), bugs.sightings(trials)
    causes = grouped((it.id, (it, log)) for it, log in sightings if not it.is_advice).values()
    findings = []
    for alike in causes:
        violation, log = alike[0]
        replay = save_replay(session, violation, log, Path(folder)) if folder else ""
        # A baseline's entry must not depend on whose bug it is.
        found = [each for each in by_id[violation.id] if not each[0].is_advice]
        fields = _told(violation, alike) | _extent(found, usual[found[0][1]])
        fields |= (
            _spread([it for it in alike if it[0].bug == violation.bug]) if violation.bug else {}
        )
        events = timeline(log, violation.marks)
        findings.append(Finding(**SECRETS.document(fields), replay=replay, timeline=events))
    sure = [
        next(it for it, _ in by_id[finding.id] if not it.is_advice) for (finding, _), *_ in causes
    ]
    needless = {(ADVICE_FOR.get(it.check), it.subject) for it in sure}
    needless |= {(NEEDS_SYNC, it.node) for it in sure if it.check == "duplicate-effect"}
    left = [
        (it, log)
        for it, log in sightings
        if it.is_advice and (it.check, it.subject) not in needless
    ]
    advice = (_told(it, alike) | _spread(alike) for it, alike in by_cause(left))
    return tuple(findings), tuple(Advice(**SECRETS.document(fields)) for fields in advice)


def _told(violation: Violation, sightings: list[Sighting]) -> dict[str, Any]:
    seen_in = list(dict.fromkeys(log.point.id for _, log in sightings))
    fields = {name: getattr(violation, name) for name in _TOLD} | {
        "summary": violation.whole_summary
    }
    return fields | {"fault": sightings[0][1].point.description, "trials": seen_in}


def _spread(sightings: list[Sighting]) -> dict[str, Any]:
    nodes = dict.fromkeys(it.node for it, _ in sightings if it.node)
    places = dict.fromkeys(it.place for it, _ in sightings if it.place)
    return {"nodes": list(nodes), "places": list(places)}


def _extent(sightings: list[Sighting], fault_free: Log) -> dict[str, Any]:
    """What a baseline needs to know a bug again. Hosts are counted, since addresses change."""
    first, log = sightings[0]
    # What shows with no fault shows in most trials, and owes nothing to their faults.
    own = [it for it, each in sightings if log.point.faults or not each.point.faults]
    parts = {part for it in own for part in it.parts}
    counts = Counter(endpoint for endpoint, _ in {host for it in own for host in it.hosts})
    more = {f"{it} at {n} hosts" for it in counts for n in range(2, counts[it] + 1)}
    senders = [it for it in senders_in(fault_free, log) if it.name in first.id or it.name in parts]
    statements = {f"{digest} {sender.name}" for sender in senders for digest in sender.digests}
    return {"group": first.group, "parts": sorted(parts | more), "statements": sorted(statements)}


def report_of(
    session: Session,
    trials: Sequence[Judgement],
    folder: str | Path | None,
    bugs: Attribution,
    **fields: Any,
) -> ChaosReport:
    app = session.app
    findings, advice = causes_in(session, trials, folder, bugs)
    reached = {attempt.node for played in trials for attempt in played.log.attempts}
    points = [played.log.point for played in trials]
    masked = session.normalizer.masks["state", ""].paths if session.fault_free else ()
    own_notes = sorted({note for played in session.played.values() for note in played.log.notes})
    turns = [log for runs in session.runs.values() for log in runs[0].turns]
    texts = {
        "graph": app.label,
        "trials": [_summary(played).model_dump() for played in trials],
        "endpoints": list(_endpoints(trials)),
        "nodes": list(app.nodes),
        "turns": max((turn.point.turn for turn in turns), default=1),
        "next_input": next((SECRETS.data(it.input) for it in turns if it.is_generated), None),
        "paths": [point.id for point in points if point.choices and not point.faults],
        "unreached": [node for node in app.nodes if node not in reached],
        "uncalled_tools": uncalled_tools(it.log for it in trials if not it.log.point.faults),
        "masked": sorted(map(path_text, masked)),
        "gaps": [note for note in own_notes if note.startswith(NOT_TESTED)],
        "notes": [*own_notes, *_notes(session)],
        "inconclusive": sorted({d.reason for played in trials for d in played.log.inconclusive}),
        **fields,
    }
    return ChaosReport(
        seed=session.settings.seed,
        scenarios=len(trials),
        target=TargetId(name=app.engine.api.name, version=app.engine.api.version),
        clauses=tuple(_result(check, trials, findings) for check in session.checks),
        findings=findings,
        advice=advice,
        virtual_seconds=round(sum(played.log.seconds for played in trials), 3),
        **SECRETS.document(texts),
    ).with_bugs(bugs.bug(it.bug) for it in (*findings, *advice) if it.bug)


def _summary(played: Judgement) -> TrialSummary:
    return TrialSummary(
        id=played.log.point.id,
        fault=played.log.point.description,
        outcome=played.outcome,
        findings=tuple(finding.id for finding in played.findings),
        virtual_seconds=round(played.log.seconds, 3),
        alias=None if (alias := by_route(played.log).id) == played.log.point.id else alias,
    )


def _result(check: Check, trials: Sequence[Judgement], findings: Sequence[Finding]) -> CheckResult:
    exercised = sum(check.name in played.exercised for played in trials)
    verdict: Verdict = "pass" if exercised else "not-exercised"
    if any(it.about in check.needs for played in trials for it in played.log.inconclusive):
        verdict = "inconclusive"
    if any(finding.check == check.name for finding in findings):
        verdict = "fail"
    return CheckResult(id=check.name, verdict=verdict, exercised=exercised)


def _endpoints(trials: Sequence[Judgement]) -> Iterator[dict[str, Any]]:
    rules = {it: played.view.rules for played in trials for it in played.log.exchanges}
    answered = ((it.endpoint, it) for played in trials for it in played.log.exchanges if it.answer)
    for name, exchanges in grouped(answered).items():
        row = {"name": name, **rules[exchanges[0]].access(exchanges[0])._asdict()}
        for sent in exchanges:
            if isinstance(sent.answer, Generated | Invented):
                by = "model" if isinstance(sent.answer, Generated) else "stand-in"
                row |= {"answered_by": by, "host": urlsplit(sent.request.url).hostname or ""}
                break
        yield row


def _notes(session: Session) -> Iterator[str]:
    settings = session.settings
    if session.fault_free and not session.fault_free[0].finished:
        yield "Not tested: any fault, because the fault-free run does not finish."
    if settings.ledger:
        yield "The ledger decided which effects happened."
    elif not session.guard.kernel:
        yield (
            "Not observed: what native code does, apart from well-known drivers. "
            "The command line guards that too, on Linux."
        )
    yield from session.app.notes()
    if session.planner.skipped:
        repeats = plural(session.planner.skipped, "repeat")
        yield f"Not tested: {repeats} of a node, request or checkpoint write. Pass --all-points."
    if not session.app.reimports:
        yield "Not tested: the loss of module-level variables, since the modules stayed loaded."
    if not settings.process and not settings.checkpointer:
        yield "Not tested: a real SIGKILL or SIGTERM. Pass --process."
    elif count := sum(f.real_signal for point in session.played for f in point.faults):
        saver = "your checkpointer" if settings.checkpointer else "SQLite"
        yield f"A real SIGKILL or SIGTERM stopped {plural(count, 'trial')}, on {saver}."
