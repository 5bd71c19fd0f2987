"""The fault-free runs: what the application does when nothing goes wrong."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from .errors import Untestable
from .faults import Point
from .interrupts import guesses
from .judge.masks import Normalizer
from .judge.unserializable import explains
from .judge.views import View
from .judge.violation import shown
from .log import Log
from .plan import reached_in
from .play.runner import Runner
from .play.timing import was_cut_short
from .wire.messages import Generated, Invented
from .workarounds import culprit

_A_SECOND_LATER = 1.457
# A minute, an hour and a day, each with some of every smaller unit.
_LATER = (61.457, 3_723.914, 90_185.371)


def first_run(
    runner: Runner, play: Callable[[Log], Log], path: Point, usual: Log | None = None
) -> Log:
    """With no answers given, it is the run whose guessed answer gets the most work done."""
    threads = own_threads()
    new_log = partial(Log, path, runner.settings.seed)
    log = play(new_log(usual.answers if usual else runner.settings.resume or (True,)))
    if log.calls[-1].how == "stuck" and own_threads() - threads:
        raise Untestable(
            "the graph waits for a thread of its own, which virtual time cannot follow. "
            "Use asyncio.to_thread or a ThreadPoolExecutor, or a fake for this test."
        )
    if log.finished and not log.attempts:
        raise Untestable("no node was seen to run. Check --input, and the graph's entry point.")
    if runner.settings.resume or not log.interrupts:
        return log
    others = list(guesses(runner.app.modules(), log, usual))
    runs = [log, *(play(new_log((guess,))) for guess in others)]
    normalizer = Normalizer(runner.settings, [log])
    best = max(
        runs,
        key=lambda run: (
            explains(run),  # Then the answer is not why it failed.
            run.finished,
            len(View(run, normalizer).signatures),
            len(reached_in(run)),
        ),
    )
    if best.finished:
        _tell_of_failed_work(best, [run for run in runs if run.calls[-1].how == "raised"])
    return best


def _tell_of_failed_work(best: Log, failed: list[Log]) -> None:
    """If what follows a yes fails, the guess that finishes is a no, which tests none of it."""
    further = [run for run in failed if reached_in(run) - reached_in(best)]
    if run := max(further, key=lambda run: len(reached_in(run)), default=None):
        answer, failure = shown(run.answers[0]), failure_of(run, guessed=True)
        best.notes.add(f"Not tested: the answer {answer} to interrupts, with which {failure}")
        best.inventions = run.inventions | best.inventions


def further_run(first: Log, number: int, is_shared: bool, play: Callable[[Log], Log]) -> Log:
    """It starts late, since what reads the clock must vary between the runs so that it is masked.

    The runs that only confirm a difference go furthest. An earlier start is used only if it is
    the time, and not chance, that made a run differ: a token may have expired.
    """

    def run(late: float) -> Log:
        log = Log(first.point, first.seed + 1000 * number, first.answers, now=late)
        log.latency *= 1 + number % 2
        return play(log)

    def agrees(log: Log) -> bool:
        return was_cut_short(log) or (log.finished and _course(log) == _course(first))

    far = [_LATER[(number - 1) % len(_LATER)]] if number > 1 or not is_shared else []
    starts = [*far, _A_SECOND_LATER, 0]
    if agrees(late := run(starts[0])):
        return late
    for start in starts[1:]:
        if agrees(log := run(start)):
            return log if agrees(run(start)) and not agrees(run(starts[0])) else late
    return late


def _course(log: Log) -> Counter[object]:
    attempts = ((attempt.node, attempt.how) for attempt in log.attempts)
    return Counter([*attempts, *((sent.endpoint, sent.status) for sent in log.exchanges)])


def own_threads() -> set[threading.Thread]:
    """The application's, as far as can be told."""
    others = set(threading.enumerate()) - {threading.current_thread()}
    return {thread for thread in others if not thread.name.startswith("stepstorm")}


def was_made_up(log: Log) -> bool:
    """Did stepstorm itself give any of the answers that set the run's course?"""
    answers = (sent.answer for sent in log.exchanges)
    return bool(log.point.choices) or any(isinstance(it, Generated | Invented) for it in answers)


def failure_of(log: Log, guessed: bool) -> str:
    last = log.calls[-1]
    if last.how == "paused" and not log.interrupts:
        return (
            "with no fault injected, the run comes back to a breakpoint for ever. "
            "Put into --input what a person would set there."
        )
    if last.how == "paused":
        return "with no fault injected, the interrupts never end. Answer them with --resume."
    where = f" in {attempt.where}" if (attempt := culprit(log)) else ""
    hint = "--input and --resume" if guessed and log.interrupts else "--input"
    return (
        f"the graph fails with no fault injected{where}: {last.detail}. "
        f"Check {hint}, and the services."
    )


def check_agreement(first: Log, other: Log, normalizer: Normalizer, has_reset: bool) -> None:
    """Values can be masked. A different route, or different writes, cannot."""
    remedy = (
        "Make its choices repeatable, for example with --stubs or --cassette for a model."
        if has_reset
        else "If a service remembers the first run, clear it with --reset."
    )
    if not other.finished:
        raise Untestable(f"the second fault-free run failed: {other.calls[-1].detail}. {remedy}")
    one, two = (Counter(_what_happened(log, normalizer)) for log in (first, other))
    for event in (one - two) + (two - one):
        raise Untestable(
            f"two fault-free runs differ in a way that cannot be masked: {event} "
            f"{_times(one[event])} in one, and {_times(two[event])} in the other. {remedy}"
        )


def _what_happened(log: Log, normalizer: Normalizer) -> Iterator[str]:
    yield from {f"the node {attempt.node} ran" for attempt in log.attempts_that("returned")}
    yield from (f"{effect.endpoint} took effect" for effect in View(log, normalizer).effects)


def _times(count: int) -> str:
    return {0: "never", 1: "once"}.get(count, f"{count} times")
