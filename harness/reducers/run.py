"""Examines reducers one by one, each in a fork of its own, and gathers the report."""

import os
import tempfile
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

from ..model.clause import Verdict
from ..model.replay import TargetId
from ..model.report import HarnessError
from ..redaction import SECRETS
from ..report.words import joined
from ..usercode.specs import split_spec
from .alphabets import realistic_texts
from .clues import clues_of
from .explanations import HANGS
from .hash_seeds import Helpers, started
from .incidents import incident
from .isolation import Ended, OutOfTime, Unfinished, isolated
from .places import definition
from .pools import pool_of
from .progress import Progress
from .report import (
    ALWAYS_REQUIRED,
    INCIDENTS,
    LAWS,
    Law,
    LawResult,
    ReducerResult,
    ReducersReport,
    Status,
)
from .serializers import langgraph_serializer
from .shapes import TEXT, list_of
from .statements import Cause
from .subject import Options, Serializer, Subject
from .work import Work


@dataclass
class _Inquiry:
    """A reducer, and the latest word on it."""

    subject: Subject
    progress: Progress = field(default_factory=Progress)
    unreached: Status = "not-tested"
    """The status of the laws that it did not get to."""
    is_over: bool = False

    def hear(self, progress: Progress) -> None:
        self.progress = progress

    def give_up(self, note: str, unreached: Status = "not-tested") -> None:
        self.progress.note(note)
        self.progress.is_incomplete, self.unreached = True, unreached


def examine_all(
    subjects: Sequence[Subject], options: Options, reference: Serializer, specs: Sequence[str] = ()
) -> ReducersReport:
    """Ctrl-C ends the work, and is told in the report."""
    inquiries, errors, interrupted = [_Inquiry(subject) for subject in subjects], [], False
    default = langgraph_serializer() or reference
    try:
        with (
            tempfile.TemporaryDirectory(prefix="stepstorm-", ignore_cleanup_errors=True) as made,
            started(
                [split_spec(it)[0] for it in specs], scratch := os.path.realpath(made)
            ) as helpers,
        ):
            _warm_up(options.seed)
            for inquiry in inquiries:
                try:
                    _examine(inquiry, options, helpers, scratch, (default, reference))
                except Exception as error:
                    *frames, last = "".join(traceback.format_exception(error)).strip().splitlines()
                    source = inquiry.subject.name
                    errors.append(HarnessError(source=source, error=last, frames=tuple(frames)))
                    inquiry.give_up(f"The harness failed: {last}")
                inquiry.is_over = True
    except KeyboardInterrupt:
        interrupted = True
    for inquiry in inquiries:
        if not inquiry.is_over:
            inquiry.give_up("The run was interrupted before it was fully tested.")
    required = {*ALWAYS_REQUIRED, *options.require, *INCIDENTS}
    results = [_result(inquiry, required) for inquiry in inquiries]
    evidence = [it for inquiry in inquiries for it in inquiry.progress.evidence()]
    names = joined(result.name for result in results if result.incomplete)
    report = ReducersReport(
        seed=options.seed,
        scenarios=sum(result.cases for result in results),
        target=TargetId(name=default.name, version=default.version),
        specs=tuple(specs),
        clauses=tuple(_law_result(law, results, law in required) for law in LAWS),
        findings=tuple(it for it in evidence if it.check in required),
        advice=tuple(it for it in evidence if it.check not in required),
        reducers=tuple(results),
        errors=tuple(errors),
        untested=f"{names} could not be fully tested." if names else None,
        interrupted=interrupted,
    )
    return SECRETS.document(report)


def _warm_up(seed: int) -> None:
    """What is slow only the first time is done once, for all forks."""
    realistic_texts(seed)
    pool_of(list_of(TEXT), seed)


def _examine(
    inquiry: _Inquiry,
    options: Options,
    helpers: Helpers,
    scratch: str,
    serializers: tuple[Serializer, Serializer],
) -> None:
    subject = inquiry.subject
    if subject.obstacle:
        return inquiry.give_up(subject.obstacle)
    clues = clues_of(subject.function)
    default = serializers[(clues.messages_engine or "").startswith("stepstorm")]
    serializer = next((it.serializer for it in subject.fields if it.serializer), default)
    work, chosen = Work(subject, clues, options, serializer, helpers, scratch), None
    try:
        while True:
            do = partial(work.do, inquiry.progress, chosen)
            inquiry.progress, chosen = isolated(do, options.seconds, inquiry.hear)
            if chosen is None:
                return None
    except Ended:
        inquiry.progress.is_hindered = True
        inquiry.progress.note("It ended the process.")
        evidence = incident(subject, "terminates", "ended the process", HANGS)
        inquiry.progress.add(evidence, Cause("exit"))
    except OutOfTime:
        inquiry.give_up(
            f"It was not done within {options.seconds:g} seconds, so it is slow or it waits for "
            "something. Give it fewer --examples, or a longer --time-limit.",
            "inconclusive",
        )
        helpers.start()
    except Unfinished as reason:
        inquiry.give_up(f"It was not done when {reason}. Run it again.", "inconclusive")
        helpers.start()


def _result(inquiry: _Inquiry, required: set[str]) -> ReducerResult:
    subject, progress = inquiry.subject, inquiry.progress
    laws = {law: progress.statuses.get(law, inquiry.unreached) for law in LAWS}
    if progress.is_hindered:
        if not progress.notes:
            progress.note("Some of its calls were refused or cut off, so no law is known to hold.")
        laws |= {law: "inconclusive" for law in LAWS if laws[law] in ("holds", "not-tested")}
    needed = required - {"deterministic"} if progress.needs_no_helpers else required
    return ReducerResult(
        name=subject.name,
        laws=laws,
        exercised=progress.exercised,
        cases=progress.cases,
        spec=subject.spec,
        keys=tuple(field.name for field in subject.fields),
        source=definition(subject),
        serializer=progress.serializer,
        notes=tuple(progress.notes),
        incomplete=progress.is_incomplete
        or any(law in needed and laws[law] == "not-tested" for law in LAWS),
    )


def _law_result(law: Law, results: list[ReducerResult], required: bool) -> LawResult:
    statuses = {result.laws[law] for result in results}
    verdict: Verdict = "pass" if "holds" in statuses else "not-exercised"
    if "broken" in statuses:
        verdict = "fail" if required else "differs"
    elif "inconclusive" in statuses:
        verdict = "inconclusive"
    exercised = sum(result.exercised.get(law, 0) for result in results)
    return LawResult(id=law, verdict=verdict, exercised=exercised, required=required)
