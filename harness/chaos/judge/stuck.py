"""stuck: a run that never ends, or a thread on which every resume or later turn fails."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from ...report.words import listed
from ..log import Attempt, Exchange, Log
from ..turns import is_chat, is_history
from ..values import leaves
from ..wire.messages import Generated, Invented
from .flaws import is_refused_for_its_history
from .histories import new_flaws
from .models import is_model_call
from .state import concurrent_updates
from .views import View
from .violation import Violation, shown

_MANY_POLLS = 50
_SHORTEST_WORD = 4
_CODING_ERRORS = (
    *("AttributeError", "IndexError", "InvalidUpdateError", "KeyError", "NameError"),
    *("TypeError", "UnboundLocalError", "ValidationError", "ZeroDivisionError"),
)
_BOUND = "Bound each loop, and release each lock that a failed attempt holds, in `finally`."
_KEEP = "Keep what a later step needs in the state, and treat 'already done' as success."
_REBUILD = (
    "If a node needs a cached connection or the like, let it make that anew when it is missing."
)
_RELEASE = (
    "Release a lock, a lease or a flag in `finally`, and let the thread that holds one take it "
    "again, since a crash releases nothing. Treat 'already done' as success."
)
_IN_FINALLY = "Send {} in `finally`, or in the error handler of each node that runs before it."
_GIVES_BACK = re.compile(r"(?i)delete|unlock|release|close|stop|destroy|terminate|rollback")
_RESET = (
    "Reset the key in the turn's first node, since a later node that would clear it may never run. "
    "Check a value before it is saved."
)
_VALIDATE = (
    "Check a model's answer before it is saved, and ask again if it is unusable, as with "
    "with_structured_output(...).with_retry(). Let each turn get past a bad value that is saved."
)
_IF_MEANT = "If the thread is meant to end there, as at a quota, leave it. Otherwise: "
_REPEATABLE = "Let each node work on what earlier turns have left, as well as on a new thread."


def stuck_threads(view: View) -> Iterator[Violation]:
    log, last = view.log, view.log.calls[-1]
    if log.emptied:
        yield from _after_good_turns(view)
    elif last.how == "stuck":
        found = _found(log, view, f"The run never ends: {last.detail}.", _BOUND)
        # A loop that a model keeps going ends at the recursion limit.
        yield replace(found, is_advice=log.is_endless and log.point.has_bad_answer)
    elif log.point.faults:
        later = [*_in_later_turns(view)]
        is_resumed = not (log.point.has_new_message or log.point.has_bad_answer)
        if last.how == "raised" and is_resumed and view.base.log.finished:
            yield from _on_resume(view, later)
        else:
            yield from later


def has_lasting_harm(view: View) -> bool:
    later = view.log.later
    return bool(later) and (
        len(_failures(view)) > 1 or any(it.turn is later[-1] for it in new_flaws(view))
    )


def _on_resume(view: View, later: list[Violation]) -> Iterator[Violation]:
    log = view.log
    if is_refused_for_its_history(log) and any(it.is_open_call for it in new_flaws(view)):
        return
    summary = harm = f"With the fault gone, each resume still fails with {_error(log)}."
    remedy, culprit = _KEEP, culprit_in(log)
    if refusal := _refusal(culprit, log):
        summary += f" The service refuses {refusal.endpoint} after the first attempt's work."
        remedy = _RELEASE
    elif culprit and log.point.faults[-1].kind in ("crash", "drain") and not view.absorbed:
        summary += " It runs in a new process, without what the old one held in memory."
        remedy = f"{_REBUILD} {_KEEP}"
    found = replace(_found(log, view, summary, remedy), harm=harm)
    # Once it has handled a failure, an application may refuse to go on by design.
    if view.absorbed and not _is_unintended(culprit, log):
        yield replace(found.as_advice(summary, _KEEP), check="cannot-resume", harm=harm)
    else:  # The later turns tell more of the same cause.
        yield next((it for it in later if it.id == found.id and not it.is_advice), found)


def _failures(view: View) -> list[Log]:
    """The later turns with which the thread ends in failure, where they work without the fault."""
    usual = view.base.log.later
    if not usual or not all(it.finished for it in usual):
        return []
    return [*takewhile(_has_failed, reversed(view.log.later))][::-1]


def _has_failed(turn: Log) -> bool:
    """A fake model whose script has ended says nothing about the thread."""
    last = turn.calls[-1]
    is_faked = not any(is_model_call(sent) for it in turn.turns for sent in it.exchanges)
    return last.how in ("raised", "stuck") and not (last.is_out_of_answers and is_faked)


def _is_deliberate(turn: Log) -> bool:
    return (culprit_in(turn) or turn.calls[-1]).is_deliberate


def _in_later_turns(view: View) -> Iterator[Violation]:
    log, failures = view.log, _failures(view)
    usual = view.base.log.later[:1]
    once = [it for it in log.later[:1] if _has_failed(it) and usual and usual[0].finished]
    turn = next(iter(failures or once), None)
    if not turn or is_refused_for_its_history(turn) or any(concurrent_updates(view)):
        return
    is_lasting = len(failures) > 1 or turn.calls[-1].how == "stuck"
    left, remedy = _what_is_left(turn, view)
    how = "never ends" if turn.calls[-1].how == "stuck" else "fails"
    which = "The thread no longer works: every later turn" if is_lasting else "The next turn"
    found = _found(turn, view, f"{which} {how} with {_error(turn)}.{left}", remedy)
    # Another input may rightly need the work of the turn that the fault has spoiled.
    is_due = log.later[0].is_generated or turn.input == log.input or bool(log.leftovers)
    is_handled = view.absorbed and log.finished and not log.point.has_bad_answer
    is_own = _is_deliberate(turn) and not _refusal(culprit_in(turn), turn)
    is_meant = is_own and (is_handled or _is_used_up(turn, view))
    found = replace(found, remedy=_IF_MEANT + remedy) if is_meant else found
    yield replace(found, is_advice=not (is_lasting and is_due) or bool(is_meant))


def _is_used_up(turn: Log, view: View) -> bool:
    """Is the obstacle a count that each good turn raises too, so that it only came sooner?"""
    usual = view.base.log.later[0]
    if not isinstance(usual.state, dict):
        return False
    ours, before, after = turn.began_with, usual.began_with, usual.state
    others = [key for key, it in ours.items() if it != before.get(key)]
    named = [key for it in view.log.leftovers for key in it.keys]
    keys = named or [key for key in others if not is_history(ours[key])]
    return bool(keys) and all(
        _has_grown(before.get(key), it.get(key)) for key in keys for it in (ours, after)
    )


def _has_grown(before: object, after: object) -> bool:
    if isinstance(before, dict) and isinstance(after, dict):
        return any(_has_grown(it, after.get(key)) for key, it in before.items())
    if isinstance(before, bool) or not isinstance(before, int | float):
        return False
    return isinstance(after, int | float) and after > before


def _what_is_left(turn: Log, view: View) -> tuple[str, str]:
    """A sentence on what stands in the turn's way, and the remedy."""
    log = view.log
    keys = [key for it in log.leftovers for key in it.keys]
    if not keys and (refusal := _refusal(culprit_in(turn), turn)):
        return f" What the fault left at the service makes it refuse {refusal.endpoint}.", _RELEASE
    done = {it.endpoint for it in view.commits}
    undone = [*dict.fromkeys(it.endpoint for it in view.base.commits if it.endpoint not in done)]
    if not keys and done and undone and not log.point.has_bad_answer:
        return f" The faulted turn began its writes, but never came to {undone[-1]}.", _RELEASE
    if not keys and not is_chat(log):  # No replay has named them.
        usual = view.base.log.later[0].began_with
        others = (key for key, it in turn.began_with.items() if it != usual.get(key))
        keys = [key for key in others if not view.mask.covers((key,))]
        remedy = f"{_RESET} {_RELEASE}"
    else:
        remedy = _RESET if keys else _RELEASE
    return _saved(keys, turn), _VALIDATE if log.point.has_bad_answer else remedy


def _saved(keys: list[str], turn: Log) -> str:
    values = [f"{key!r} as {shown(turn.began_with.get(key), 40)}" for key in keys]
    return f" An earlier turn has left {listed(values, 'and', 3)} in the state." if keys else ""


def _after_good_turns(view: View) -> Iterator[Violation]:
    """If it fails without the saved state too, a service may just refuse the same order twice."""
    log, culprit = view.log, culprit_in(view.log)
    assert log.emptied
    if not (log.emptied.finished and _has_failed(log)) or is_refused_for_its_history(log):
        return
    keys = [key for it in log.leftovers for key in it.keys]
    summary = (
        f"With no fault, turn {log.point.turn} fails with {_error(log)}, although the same input "
        f"works on a new thread.{_saved(keys, log)}"
    )
    is_meant = _is_deliberate(log) or _refusal(culprit, log)
    is_a_job = log.is_generated and not any(map(is_chat, log.earlier))
    remedy = _IF_MEANT * bool(is_meant or is_a_job) + (_RESET if keys else _REPEATABLE)
    found = _found(log, view, summary, remedy)
    yield replace(found, is_advice=bool(is_meant) or is_a_job or _may_be_our_doing(keys, log))


def _may_be_our_doing(keys: list[str], log: Log) -> bool:
    """Could it have choked on a made-up answer, or on a guess for an interrupt?"""

    def made_up(turns: list[Log]) -> list[bytes]:
        answers = (sent.answer for turn in turns for sent in turn.exchanges)
        return [it.body for it in answers if isinstance(it, Generated | Invented)]

    if not keys:
        return bool(made_up([log]) or (log.is_generated and log.interrupts))
    values = [log.began_with[key] for key in keys if not is_history(log.began_with[key])]
    texts = {it for _, it in leaves(values) if isinstance(it, str) and len(it) >= _SHORTEST_WORD}
    said = b" ".join(made_up(log.earlier))
    is_of_a_type = log.calls[-1].detail.startswith(("AttributeError", "TypeError"))
    return not is_of_a_type and any(it.encode(errors="replace") in said for it in texts)


def _found(turn: Log, view: View, summary: str, remedy: str) -> Violation:
    """A resume and a later turn that meet the same obstacle give the same id."""
    if turn.calls[-1].how == "stuck":
        culprit = next(reversed(turn.attempts_that("running")), None)
        if turn.is_endless and turn is view.log:
            culprit = view.faulted or culprit
        asked = Counter(sent.endpoint for sent in turn.exchanges if sent.attempt is culprit)
        detail = "".join(f"/{name}" for name, count in asked.most_common(1) if count > _MANY_POLLS)
    elif refusal := _refusal(culprit := culprit_in(turn), turn):
        detail = f"/{view.statement(refusal)}"
        if release := _skipped_release(refusal, view):
            summary += f" The turn that met the fault never sent {release}."
            detail, remedy = f"{detail}/not-released", _IN_FINALLY.format(release)
    else:
        detail = f"/{culprit.error.partition(':')[0]}" if culprit else ""
    node, place = (culprit.node, culprit.place) if culprit else ("", "")
    found = Violation(node or "graph", node, place, summary, remedy, (turn.calls[-1].seq,))
    return replace(found, detail=detail, parts=view.trigger)


def _skipped_release(refusal: Exchange, view: View) -> str:
    """The write that usually gives back what is now refused, if the code had a chance to send it.

    A crash or a lost response leaves a lock held too, but calls for another remedy.
    """
    log, taken = view.log, [it for it in view.commits if it.endpoint == refusal.endpoint]
    if not (taken and taken[0].heard) or any(it.how in ("crashed", "hung") for it in log.calls):
        return ""
    sent = {it.endpoint for it in log.exchanges}
    unsent = (it for it in view.base.commits if it.endpoint not in sent)
    return next((it.endpoint for it in unsent if _GIVES_BACK.search(it.endpoint)), "")


def _error(turn: Log) -> str:
    return shown(turn.calls[-1].detail, 200)


def culprit_in(turn: Log) -> Attempt | None:
    failed = [it for it in turn.attempts_that("raised") if it.call == len(turn.calls) - 1]
    return min(failed, key=lambda attempt: attempt.ended_seq, default=None)


def _refusal(culprit: Attempt | None, turn: Log) -> Exchange | None:
    return next((it for it in turn.exchanges if it.attempt is culprit and it.status >= 400), None)


def _is_unintended(culprit: Attempt | None, log: Log) -> bool:
    """Is it a failure that nobody means: a bug on the path that the fault led to?"""
    # The engine itself refuses to go on, or a service does.
    if culprit is None or _refusal(culprit, log):
        return True
    # A resumed handler may get another class of error than it first got, so the first counts too.
    first = next(a for a in log.attempts if a.node == culprit.node and a.how == "raised")
    is_injected = first.struck or any(s.attempt is first and s.disturbed for s in log.exchanges)
    errors = (culprit.error, (culprit if is_injected else first).error)
    return all(error.startswith(_CODING_ERRORS) for error in errors)
