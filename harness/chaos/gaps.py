"""Tells of the work that no path got done, so that a sweep cannot pass for want of trying."""

from collections.abc import Iterator

from ..report.words import clipped
from . import skipped
from .fault_free import was_made_up
from .log import Inconclusive
from .session import Session
from .settings import ABSENT
from .workarounds import culprit

_ERROR_LENGTH = 160


def tell_gaps(session: Session) -> None:
    inconclusive = session.fault_free[0].inconclusive
    untested = (*_never_returned(session), *_skipped(session))
    inconclusive += [it for it in untested if it not in inconclusive]


def _never_returned(session: Session) -> Iterator[Inconclusive]:
    """A node that only ever raised on what stepstorm made up has not been tested."""
    logs = (runs[0] for runs in session.runs.values() if runs[0].finished)
    returned = {attempt.node for log in logs for attempt in log.attempts_that("returned")}
    failed = {
        it.node: it
        for log in session.failed_runs[::-1]
        if was_made_up(log) and (it := culprit(log))
    }
    for node in sorted(failed.keys() - returned):
        yield Inconclusive(
            "end",
            f"With no fault injected, {failed[node].where} raised {failed[node].error}, "
            "and it returned on no path. Mend it, name what it needs in --input, "
            "or give the model's answers with --stubs or --cassette.",
        )


def _skipped(session: Session) -> Iterator[Inconclusive]:
    """It is only noted if the user chose the input or the answers, or if other work was tested."""
    logs = [runs[0] for runs in session.runs.values() if runs[0].finished]
    settings, notes = session.settings, session.fault_free[0].notes
    answers = settings.stubs or settings.cassette or settings.allow_hosts or settings.resume
    is_bare = settings.input is ABSENT and not answers
    has_effects = any("duplicate-effect" in session.played[it.point].exercised for it in logs)
    none_returned = all(error for log in logs for _, error in log.tool_ends)
    gaps = {
        f"the tool {name}": (f"raised {clipped(error, _ERROR_LENGTH)}", none_returned)
        for name, error in skipped.always_failed(logs).items()
    }
    for who, places, is_all in skipped.unsent(logs):
        why = f"{gaps[who][0]}, and " if who in gaps else ""
        is_void = is_all and (who.startswith("the tool") or not has_effects)
        gaps[who] = f"{why}never sent its {places}", is_void
    for who, (what, is_void) in gaps.items():
        if is_bare and is_void:
            yield Inconclusive(
                "effects",
                f"On what stepstorm made up, {who} {what}. Set what it needs, name real ids in "
                "--input, or give the answers that it needs with --stubs.",
            )
        else:
            notes.add(f"Not tested: all of {who}, which {what}.")
